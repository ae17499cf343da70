"""A fitted scikit-learn pipeline, or anything else with `predict`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from wordflip.cache import digest_file
from wordflip.data import normalize_label
from wordflip.errors import InputError, describe_error, import_extra
from wordflip.plugins import add_import_directory
from wordflip.text import Input, get_field_names, get_fields
from wordflip.victims.function import FunctionVictim
from wordflip.victims.predictions import UNDECLARED, OutputFormat, reject_regression


class SklearnVictim(FunctionVictim):
    batch_size = 1024

    def __init__(self, model: Any, output_format: OutputFormat = UNDECLARED) -> None:
        """`model` is a pipeline, or a collection of one and its `MultiLabelBinarizer`."""
        pipeline, binarizer = split_binarizer(model)
        estimator = _get_step(pipeline, -1)
        if any(base.__name__ == "RegressorMixin" for base in type(estimator).__mro__):
            reject_regression(f"the output of {type(estimator).__name__}")
        if binarizer is not None or _is_multi_label(estimator):
            indices = list(map(str, range(len(getattr(estimator, "classes_", ())))))
            names = output_format.classes or _get_classes(binarizer) or indices
            output_format = replace(output_format, is_multi_label=True, classes=names)
        super().__init__(_make_predict_function(pipeline), output_format)
        self.identity = f"sklearn:{type(pipeline).__name__}"
        if binarizer is None and not _is_multi_label(estimator):
            self.classes = _get_classes(pipeline) or self.classes
        self.deterministic = self.batch_invariant = _is_sklearn(pipeline)

    @classmethod
    def load(cls, file: str, output_format: OutputFormat = UNDECLARED) -> Self:
        path = Path(file).expanduser()
        victim = cls(load_pipeline(path), output_format)
        victim.identity = f"sklearn:{path.name}@{digest_file(path)}"
        return victim


def load_pipeline(path: Path) -> Any:
    import joblib

    if not path.exists():
        raise InputError(f"There is no file {path}. Check the path.")
    # A pickle refers to the user's classes by module name.
    add_import_directory(Path.cwd())
    add_import_directory(path.resolve().parent)
    advice = "Save the whole fitted pipeline, vectoriser included, with joblib.dump."
    try:
        pipeline = joblib.load(path)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"{path} needs code that cannot be imported ({describe_error(error)}). Install that "
            "module, "
            "or put its .py file beside the model. Define classes and functions in a module, "
            "not in the training script (__main__)."
        ) from error
    except Exception as error:  # unpickling can raise anything
        raise InputError(f"Cannot load {path} ({describe_error(error)}). {advice}") from error
    if not hasattr(split_binarizer(pipeline)[0], "predict"):
        raise InputError(f"{path} contains a {type(pipeline).__name__}, not a model. {advice}")
    if hasattr(pipeline, "coef_") and _is_sklearn(pipeline):
        raise InputError(f"{path} contains a bare {type(pipeline).__name__}. {advice}")
    return pipeline


def _is_sklearn(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("sklearn.")


def _get_step(estimator: Any, index: int) -> Any:
    """Return the first (0) or last (-1) estimator inside any searches and nested pipelines."""
    if hasattr(estimator, "best_estimator_"):
        return _get_step(estimator.best_estimator_, index)
    if _is_sklearn(estimator) and hasattr(estimator, "steps"):
        return _get_step(estimator.steps[index][1], index)
    return estimator


def split_binarizer(model: Any) -> tuple[Any, Any]:
    """Return the pipeline, and the `MultiLabelBinarizer` beside it or in it, or None."""
    is_collection = isinstance(model, tuple | list | dict)
    if is_collection:
        parts = list(model.values() if isinstance(model, dict) else model)
    else:
        owners = (model, _get_step(model, -1))
        parts = [part for owner in owners for part in getattr(owner, "__dict__", {}).values()]
    binarizers = [part for part in parts if type(part).__name__ == "MultiLabelBinarizer"]
    pipelines = [part for part in parts if hasattr(part, "predict")] if is_collection else [model]
    return (pipelines[0], binarizers[0]) if binarizers and len(pipelines) == 1 else (model, None)


def _get_classes(estimator: Any) -> list[str]:
    return [normalize_label(name) or "" for name in getattr(estimator, "classes_", ())]


def _is_multi_label(estimator: Any) -> bool:
    label_binarizer = getattr(estimator, "_label_binarizer", None)  # MLP and ridge classifiers
    return bool(
        getattr(estimator, "multilabel_", False)
        or getattr(label_binarizer, "y_type_", None) == "multilabel-indicator"
        or getattr(estimator, "multi_target_strategy", None)  # SetFit
        or any(np.ndim(label) for label in getattr(estimator, "classes_", ()))
    )


def _make_predict_function(pipeline: Any) -> Callable[[list[Input]], Any]:
    """Return `predict`, adapted to take a table if the first step is a ColumnTransformer."""
    first_step = _get_step(pipeline, 0)
    if not hasattr(first_step, "transformers_"):
        return pipeline.predict  # type: ignore[no-any-return]
    names = np.asarray(getattr(first_step, "feature_names_in_", ()))
    if not names.size:
        return lambda inputs: pipeline.predict(np.array(list(map(get_fields, inputs)), object))
    pandas = import_extra("pandas", "pandas")
    empty_frame = pandas.DataFrame(columns=names)
    used: set[str] = set()
    for _, transformer, selector in first_step.transformers_:
        keys = [selector.start, selector.stop] if isinstance(selector, slice) else selector
        if transformer != "drop":
            by_name = any(isinstance(key, str) for key in np.ravel(keys))
            selected = (empty_frame.loc if by_name else empty_frame.iloc)[:, selector]
            used.update(selected.columns if selected.ndim == 2 else [selected.name])
    columns = [name for name in names.tolist() if name in used]

    def predict(inputs: list[Input]) -> Any:
        fields = list(get_field_names(inputs[0]))
        if len(columns) != len(fields):
            raise InputError(
                f"The pipeline's ColumnTransformer reads the columns {', '.join(columns)}, but "
                f"the data has only {' and '.join(fields)}. Wrap the pipeline in a function that "
                "builds its data frame, and pass that as py:FILE.py:FUNCTION."
            )
        order = fields if set(fields) == used else columns
        return pipeline.predict(pandas.DataFrame(map(get_fields, inputs), columns=order))

    return predict
