"""Convert a model's output to labels. Every adapter uses these rules (docs/models.md)."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, NoReturn

from wordflip.data import normalize_label
from wordflip.data.label_sets import Label, LabelSet, get_members
from wordflip.errors import ModelError

LABEL_KEYS = ("label", "prediction", "predicted_label", "predicted_class")
_CONFIDENCE_KEYS = {"score", "scores", "confidence", "probability", "probabilities", "prob"}
_ERROR_KEYS = {"error", "errors", "detail", "message"}
_SUM_TOLERANCE = 0.05
"""How far from 1 the rounded probabilities of exclusive classes may sum."""


class PredictionError(ModelError):
    """No rule converts the model's output to a label."""


@dataclass(frozen=True)
class OutputFormat:
    """What is known about a model's output before it is read."""

    is_multi_label: bool = False
    """Whether each score is one label's own probability, and whole numbers are label IDs."""
    classes: Sequence[str] = ()
    """The names of an indicator row's columns."""
    data_label_count: int = 0

    def get_column_names(self, column_count: int) -> Sequence[Any]:
        if len(self.classes) == column_count:
            return self.classes
        if self.classes and self.is_multi_label:
            raise PredictionError(
                f"The model returned {column_count} columns, and --classes names "
                f"{len(self.classes)}. Name every column, in the model's order."
            )
        return range(column_count)

    def get_label_name(self, label_id: int) -> str:
        """An ID is an index into `classes`, unless it is one of them."""
        is_index = str(label_id) not in self.classes and 0 <= label_id < len(self.classes)
        return self.classes[label_id] if is_index else str(label_id)


UNDECLARED = OutputFormat()


def _reject_undeclared_label_set(source: str) -> NoReturn:
    """One row of scores or numbers does not show whether its labels are exclusive."""
    raise PredictionError(
        f"{source} looks multi-label. Give --multi-label to read label IDs, or every label whose "
        "probability is above 0.5. For other thresholds, return a list of names from a function."
    )


def reject_regression(source: str) -> NoReturn:
    raise PredictionError(
        f"Cannot read {source} as a label: it is a regression value or a single score. Wrap the "
        "model in a function that applies your threshold and returns a label."
    )


def parse_predictions(
    output: Any, text_count: int, output_format: OutputFormat = UNDECLARED
) -> list[Label | None]:
    """Return one label per text from the output for a batch."""
    rows = _split_rows(output, text_count)
    # A missing prediction would misalign later labels and produce false flips.
    if rows is None or len(rows) != text_count:
        actual = f"a {type(output).__name__}" if rows is None else f"{len(rows)} labels"
        raise PredictionError(
            f"The model returned {actual} for {text_count} texts. "
            "Return a list with one label per text, in order."
        )
    if output_format.is_multi_label:
        return [parse_prediction(row, output_format) for row in rows]
    if all(map(_is_float_index_and_confidence, rows)) and any(row[0] for row in rows):
        _reject_ambiguous_pair(rows[0])
    labels = [parse_prediction(row, output_format) for row in rows]
    if any(isinstance(label, LabelSet) for label in labels):
        declared = replace(output_format, is_multi_label=True)
        for row, label in zip(rows, labels, strict=True):
            if get_members(parse_prediction(row, declared)) != get_members(label):
                _reject_undeclared_label_set(_describe_prediction(row))
    return labels


def parse_prediction(prediction: Any, output_format: OutputFormat = UNDECLARED) -> Label | None:
    """Return the label of one prediction, or None for an abstention."""
    match value := _to_builtin(prediction):
        case float() if 0 < value < 1:
            return str(int(value > 0.5))
        case float() if not (value.is_integer() or math.isnan(value)):
            reject_regression(str(value))
        case Mapping():
            return _parse_mapping(value, output_format)
        case set() | frozenset():
            return _create_label_set(value)
        case list() | tuple():
            return _parse_sequence(value, output_format)
    if not isinstance(value, str | bytes | int | float | None):
        _reject_unknown(value)
    return normalize_label(value)


def select_top_label(labels: Sequence[Any], scores: Sequence[Any]) -> str | None:
    if len(labels) != len(scores) or not all(map(_is_number, scores)):
        _reject_unknown(scores)
    if any(map(math.isnan, scores)):
        return None
    return normalize_label(labels[scores.index(max(scores))]) if scores else None


def select_labels(
    labels: Sequence[Any], scores: Sequence[Any], threshold: float
) -> LabelSet | None:
    """Return the labels whose score is above `threshold`."""
    if len(labels) != len(scores) or not all(map(_is_number, scores)):
        _reject_unknown(scores)
    if any(map(math.isnan, scores)):
        return None
    return _create_label_set(y for y, s in zip(labels, scores, strict=True) if s > threshold)


def _create_label_set(labels: Iterable[Any]) -> LabelSet:
    members = list(map(_to_builtin, labels))
    if not all(isinstance(member, str | bytes | int | float) for member in members):
        _reject_unknown(members)
    return LabelSet(filter(None, map(normalize_label, members)))


def _split_rows(output: Any, text_count: int) -> list[Any] | None:
    if hasattr(output, "toarray"):
        output = output.toarray().astype(int)
    if hasattr(output, "columns"):
        columns = {name: output[name].to_list() for name in output.columns}
        output = columns if len(columns) > 1 else next(iter(columns.values()), None)
    elif hasattr(output, "tolist"):
        # A column vector holds one label a row, not sets of one.
        is_column = tuple(getattr(output, "shape", ()))[1:] == (1,)
        output = [row[0] for row in output.tolist()] if is_column else output.tolist()
    if isinstance(output, Mapping):
        columns = {name: _to_builtin(column) for name, column in output.items()}
        if columns and all(isinstance(c, list) and len(c) == text_count for c in columns.values()):
            rows = zip(*columns.values(), strict=True)
            return [dict(zip(columns, row, strict=True)) for row in rows]
        return [columns] if text_count == 1 else None
    if isinstance(output, str | bytes | set) or not isinstance(output, Iterable):
        return None
    items = [_to_builtin(item) for item in output]
    if isinstance(output, tuple) and _are_label_and_score_columns(items):
        return list(zip(*items, strict=True))
    return items


def _are_label_and_score_columns(items: list[Any]) -> bool:
    """Recognize `(labels, scores)` for a whole batch, as fastText returns it."""
    if len(items) != 2 or not all(isinstance(item, list | tuple) for item in items):
        return False
    labels, scores = (
        [x for cell in column for x in (cell if isinstance(cell, list | tuple) else [cell])]
        for column in items
    )
    return (
        len(items[0]) == len(items[1]) > 0
        and all(isinstance(label, str | int) for label in labels)
        and all(isinstance(score, float) for score in scores)
    )


def _parse_mapping(record: Mapping[Any, Any], output_format: OutputFormat) -> Label | None:
    for key in LABEL_KEYS:
        if key in record:
            return parse_prediction(record[key], output_format)
    match record:
        case {"labels": [*labels], "scores": [*scores]}:
            return _select_most_probable(labels, scores, output_format)
        case {"cats": dict(scores)}:  # spaCy; exclusive categories sum to 1.
            is_exclusive = not scores or abs(sum(scores.values()) - 1) <= _SUM_TOLERANCE
            if not (is_exclusive or output_format.is_multi_label):
                _reject_undeclared_label_set("A textcat_multilabel component")
            return _parse_mapping(scores, output_format)
        case {"logits": [*logits]} if output_format.is_multi_label:
            return select_labels(output_format.get_column_names(len(logits)), logits, 0)
        case {"logits": [_]}:
            reject_regression("the output of a head with one logit")
    if output_format.is_multi_label and all(map(_is_number, record.values())):
        return _select_most_probable(list(record), list(record.values()), output_format)
    fields = {k: v for k, v in record.items() if str(k).casefold() not in _CONFIDENCE_KEYS}
    if len(fields) == 1 and fields.keys().isdisjoint(_ERROR_KEYS):
        [value] = fields.values()
        if not isinstance(value, float) or (len(record) > 1 and value.is_integer()):
            return parse_prediction(value, output_format)
    values = list(record.values())
    if len(values) == 1 and isinstance(values[0], float):
        reject_regression(repr(record)[:80])
    if len(values) == 1 and isinstance(values[0], list | dict) and not fields:
        return parse_prediction(values[0], output_format)
    return _select_from_scores(list(record), values, record)


def _parse_sequence(items: Sequence[Any], output_format: OutputFormat) -> Label | None:
    if all(isinstance(item, str) for item in items):
        return _create_label_set(items)
    if output_format.is_multi_label and all(map(_is_number, items)):
        if _are_label_ids(items, len(output_format.classes) or output_format.data_label_count):
            return _create_label_set(map(output_format.get_label_name, items))
        columns = output_format.get_column_names(len(items))
        return _select_most_probable(columns, items, output_format)
    match items:
        case [only] if not (output_format.is_multi_label and _get_label_and_score(only)):
            return parse_prediction(only, output_format)
        case [[*labels], [*scores]] if all(isinstance(label, str) for label in labels):
            return _select_most_probable(labels, scores, output_format)
        case [str() | None as label, int() | float()]:
            return normalize_label(label)
        # [1, 0.0] is two probabilities, which JSON encoders may write with an integer.
        case [int(label), float(score)] if isinstance(items, tuple) or not _are_one_and_zero(
            label, score
        ):
            return normalize_label(label)
        case [int(), int()] if isinstance(items, tuple):
            _reject_ambiguous_pair(items)
    pairs = [pair for item in items if (pair := _get_label_and_score(item))]
    if len(pairs) == len(items):
        return _select_most_probable([p[0] for p in pairs], [p[1] for p in pairs], output_format)
    columns = output_format.get_column_names(len(items))
    return _select_from_scores(columns if _is_indicator(items) else range(len(items)), items, items)


def _is_indicator(values: Sequence[Any]) -> bool:
    return all(isinstance(value, int) and value in (0, 1) for value in values)


def _are_label_ids(numbers: Sequence[Any], label_count: int) -> bool:
    """[0, 1] is an indicator row unless there are more than two labels."""
    if not all(type(number) is int for number in numbers):
        return False
    is_distinct = len(set(numbers)) == len(numbers)
    return not _is_indicator(numbers) or len(numbers) == 1 or (is_distinct and label_count > 2)


def _get_label_and_score(item: Any) -> tuple[Any, Any] | None:
    match item:
        case {"label": label, "score": score} | [str() | int() as label, float() as score]:
            return label, score
    return None


def _select_from_scores(labels: Sequence[Any], scores: Sequence[Any], source: Any) -> Label | None:
    if len(scores) < 2 or not all(map(_is_number, scores)):
        _reject_unknown(source)
    if _is_indicator(scores) and sum(scores) != 1:
        return select_labels(labels, scores, 0)
    return select_top_label(labels, scores)


def _select_most_probable(
    labels: Sequence[Any], scores: Sequence[Any], output_format: OutputFormat
) -> Label | None:
    """Select among ranked labels, whose probabilities sum to at most 1 if they are exclusive."""
    if output_format.is_multi_label:
        selected = select_labels(labels, scores, 0.5)
        if any(score < 0 or score > 1.001 for score in scores):
            raise PredictionError(
                f"{_describe_prediction(scores)} has a score outside 0 to 1. A multi-label model "
                'must return probabilities, {"logits": ...} or a list of labels.'
            )
        return selected
    label = select_top_label(labels, scores)
    if all(0 <= score <= 1.001 for score in scores) and sum(scores) > 1 + _SUM_TOLERANCE:
        _reject_undeclared_label_set("A prediction whose probabilities sum to more than 1")
    return label


def _to_builtin(value: Any) -> Any:
    """Convert arrays, tensors, series and result objects to built-in types, recursively."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Enum):
        return normalize_label(value)
    if isinstance(value, Mapping):
        return {key: _to_builtin(item) for key, item in value.items()}
    if hasattr(value, "to_dict") and getattr(value, "ndim", None) == 1:
        return _to_builtin(value.to_dict())
    if hasattr(value, "tolist"):
        return _to_builtin(value.tolist())
    for name in (*LABEL_KEYS, "cats"):
        if hasattr(value, name):
            return {name: _to_builtin(getattr(value, name))}
    if isinstance(value, list | tuple):
        items = map(_to_builtin, value)
        return list(items) if isinstance(value, list) else tuple(items)
    return None if normalize_label(value) is None else value  # pandas.NA is an abstention.


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def _are_one_and_zero(first: float, second: float) -> bool:
    """Whether two scores are the probabilities 1 and 0, up to rounding."""
    return first == 1 and 0 <= second < _SUM_TOLERANCE


def _is_float_index_and_confidence(row: Any) -> bool:
    """Recognize [2.0, 0.9], which an array makes of a class index and its confidence."""
    match row:
        case [float(index), float(confidence)]:
            return index.is_integer() and index >= 0 and _SUM_TOLERANCE < confidence <= 1
    return False


def _reject_ambiguous_pair(pair: Any) -> NoReturn:
    raise PredictionError(
        f"{_describe_prediction(pair)} could be two scores, or a label and its confidence. "
        "Return the label alone."
    )


def _reject_unknown(value: Any) -> NoReturn:
    raise PredictionError(
        f"Cannot read {repr(value)[:80]} as a label. Return a string, a whole number, a "
        "probability, or one score for each class."
    )


def _describe_prediction(value: Any) -> str:
    return f"The prediction {repr(value)[:80]}"
