"""Refit a scikit-learn pipeline. The result does not depend on wordflip."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC
from sklearn.utils.validation import has_fit_parameter

from wordflip.candidates.kinds import SUBSTITUTION_KINDS
from wordflip.errors import InputError, ModelError, describe_error
from wordflip.hardening.augmented_data import AugmentedExample, Variant
from wordflip.hardening.features import (
    create_bigram_features,
    create_character_features,
    create_embedding_features,
)
from wordflip.hardening.normalizer import load_normalizer
from wordflip.hardening.trainer import Trainer, TrainingRound
from wordflip.settings.harden import HardenSettings
from wordflip.text import Input
from wordflip.victims import Victim
from wordflip.victims.predictions import OutputFormat
from wordflip.victims.sklearn import SklearnVictim

Array = NDArray[Any]
_LINEAR = (LogisticRegression, LinearSVC, RidgeClassifier, SGDClassifier)
_SCALE = 3  # Scaled-up differences with smaller weights do not affect the intercept.
_MAX_ROWS_PER_VARIANT = 4


class Refitter(Trainer):
    filename, from_scratch = "model.joblib", True

    def __init__(
        self, model: object, estimator: Any, victim: Victim, settings: HardenSettings, probe: Input
    ) -> None:
        """`estimator` is `model` loaded, and `probe` is one of its inputs."""
        super().__init__(victim, settings)
        self._model, self._victim = model, victim
        # A new search would validate on copies of its own training rows.
        self._estimator = getattr(estimator, "best_estimator_", estimator)
        try:
            self.identity += f" ({joblib.hash(clone(self._estimator))[:8]})"
        except Exception as error:  # Cloning and pickling can raise anything.
            raise InputError(
                f"Cannot copy and save this pipeline ({describe_error(error)}). Replace any lambda "
                "in it with a named function, or give its predict method to get a normalizer."
            ) from error
        self._given = estimator
        steps = self._estimator.steps if type(self._estimator) is Pipeline else []
        self._encoder = _CachedEncoder.detect(steps[0][1], probe) if len(steps) > 1 else None
        self.repair_names = ["augmentation"]
        if isinstance(probe, str) and not (steps and hasattr(steps[0][1], "transformers_")):
            features = ["characters", *["embeddings"] * (not self._encoder), "bigrams"]
            others = ["spelling", "normalizer", "augmentation"]
            self.repair_names = features + others if len(steps) > 1 else others

    def train(self, training: TrainingRound, path: Path) -> None:
        model = self._fit_model(training, is_final=True)
        if self._encoder:
            cached = (k for k, v in model.get_params().items() if v is self._encoder)
            model.set_params(**dict.fromkeys(cached, self._encoder.encoder))
        joblib.dump(model, path)

    def load_model(self, path: Path | None) -> object:
        spec = f"sklearn:{path}" if path else self._model
        if not self.wrapper:
            return spec
        if path:
            victim = SklearnVictim.load(str(path), OutputFormat(classes=self.classes))
            return self.wrapper.wrap_model(joblib.load(path), victim)
        return self.wrapper.wrap_model(self._given, self._victim)

    def create_candidate(self, training: TrainingRound, path: Path) -> Victim:
        try:
            model = self._fit_model(training, is_final=False)
        except Exception as error:  # The user's estimator can raise anything.
            raise ModelError(f"Training raised {describe_error(error)}.") from error
        victim = SklearnVictim(model, OutputFormat(classes=self.classes))
        victim.classes = self.classes  # A fold may lack a rare class.
        return self.wrapper.wrap_model(model, victim) if self.wrapper else victim

    def save_original(self, path: Path) -> None:
        joblib.dump(self._estimator, path)

    def _fit_model(self, training: TrainingRound, is_final: bool) -> Any:
        repair, model = training.repair, self._estimator
        if self._encoder:
            steps = [(model.steps[0][0], self._encoder), *model.steps[1:]]
            model = Pipeline(**model.get_params(deep=False) | {"steps": steps})
        model = clone(model)
        unseeded = (k for k, v in model.get_params().items() if v is None and "random_state" in k)
        model.set_params(**dict.fromkeys(unseeded, self._settings.seed))
        if repair.characters or repair.embeddings or repair.bigrams:
            _add_features(model, training)
        examples = self.select_trainable(training.examples)
        if not repair.augmentation:
            examples = [replace(example, variants={}) for example in examples]
        if not (repair.normalizer or repair.spelling):
            return self._fit_examples(model, examples)
        normalize = load_normalizer(training.render_normalizer(is_final))
        self._fit_examples(model, [_normalize_example(e, normalize) for e in examples])
        steps = model.steps if isinstance(model, Pipeline) else [("model", model)]
        first = _choose_step_name("normalizer", steps), FunctionTransformer(normalize).fit([""])
        return (type(model) if isinstance(model, Pipeline) else Pipeline)([first, *steps])

    def _fit_examples(self, model: Any, examples: Sequence[AugmentedExample]) -> Any:
        texts = [f.text for f in examples] + [text for f in examples for text in f.variants]
        counts = np.array([len(example.variants) for example in examples])
        sources = np.repeat(np.arange(len(examples)), counts)
        gold = np.array([self.encode_label(example.label) for example in examples])
        if self.is_multi_label:
            return model.fit(texts, np.concatenate([gold, gold[sources]]))
        gold = np.asarray(self._estimator.classes_)[gold]
        labels = np.concatenate([gold, gold[sources]])
        weights = np.concatenate([np.ones(len(examples)), 1 / counts[sources]])
        is_pipeline = isinstance(model, Pipeline) and len(model) > 1
        if not (is_pipeline and len(sources) and has_fit_parameter(model[-1], "sample_weight")):
            return model.fit(texts, labels)
        head = model[:-1]
        features = head.fit_transform(texts, labels)
        model.steps[:-1] = head.steps
        classifier = model[-1]
        configured = getattr(classifier, "class_weight", None)
        class_weights = _resolve_class_weights(configured, labels, weights)
        paired = np.flatnonzero([_is_paired(v) for e in examples for v in e.variants.values()])
        if type(classifier) in _LINEAR and len(paired) and (strength := self._settings.pairing):
            pairs = len(examples) + paired, sources[paired]
            features, labels, weights = _add_pairing_rows(
                sparse.csr_matrix(features), labels, weights, pairs, strength, class_weights
            )
        if class_weights:
            classifier.set_params(class_weight=class_weights)
        classifier.fit(features, labels, sample_weight=weights)
        if class_weights:
            classifier.set_params(class_weight=configured)
        return model


class _CachedEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Stands in for a frozen encoder, so that all fits together encode each text once."""

    def __init__(self, encoder: Any) -> None:
        self.encoder = encoder
        self.vectors_: dict[str, Array] = {}

    @classmethod
    def detect(cls, step: Any, probe: Input) -> Self | None:
        """A step is a frozen encoder if its output is dense, and the same after any fit."""
        try:
            expected = step.transform([probe])
            if not (isinstance(expected, np.ndarray) and expected.dtype.kind == "f"):
                return None
            actual = clone(step, safe=False).fit(["one", "two"]).transform([probe])
            is_frozen = expected.shape == actual.shape and np.allclose(expected, actual, atol=1e-5)
        except Exception:  # A step that needs real rows to fit is not frozen.
            return None
        return cls(step) if is_frozen else None

    def __sklearn_clone__(self) -> Self:
        return self

    def fit(self, texts: object, labels: object = None) -> Self:
        return self

    def transform(self, texts: Sequence[str]) -> Array:
        if missing := [text for text in dict.fromkeys(texts) if text not in self.vectors_]:
            self.vectors_.update(zip(missing, self.encoder.transform(missing), strict=True))
        return np.array([self.vectors_[text] for text in texts])


def _choose_step_name(name: str, steps: Iterable[tuple[str, Any]]) -> str:
    """A pipeline that was hardened before has these names already."""
    return _choose_step_name(f"{name}2", steps) if name in dict(steps) else name


def _add_features(model: Any, training: TrainingRound) -> None:
    """Put the repair's features beside those of all the steps before the classifier."""
    *own, classifier = model.steps
    parts, weights = [own[0] if len(own) == 1 else ("own", Pipeline(own))], {}
    repair, language = training.repair, training.normalizer.language
    texts = (str(example.text) for example in training.examples)
    for name, weight, create in (
        ("characters", repair.characters, partial(create_character_features, language)),
        ("embeddings", repair.embeddings, partial(create_embedding_features, language, texts)),
        ("bigrams", float(repair.bigrams), create_bigram_features),
    ):
        if weight:
            parts.append((_choose_step_name(name, parts), create()))
            weights[parts[-1][0]] = weight
    union = FeatureUnion(parts, transformer_weights=weights)
    model.steps = [(_choose_step_name("features", [classifier]), union), classifier]


def _normalize_example(example: AugmentedExample, normalize: Any) -> AugmentedExample:
    """Variants that the normalizer makes equal are fitted once."""
    text, *edited = normalize([example.text, *example.variants])
    variants = dict(zip(edited, example.variants.values(), strict=True))
    return replace(example, text=text, variants=variants)


def _is_paired(variant: Variant) -> bool:
    """Only a substitution has a second word whose weight should equal the first's."""
    return all(edit.kind in SUBSTITUTION_KINDS for edit in variant.edits)


def _resolve_class_weights(class_weight: Any, labels: Array, weights: Array) -> dict[Any, float]:
    """`class_weight` as numbers. Left to the estimator, "balanced" would count the pairing rows."""
    if not isinstance(class_weight, str):
        return dict(class_weight) if isinstance(class_weight, dict) else {}
    classes, indices = np.unique(labels, return_inverse=True)
    totals = np.bincount(indices, weights)
    return dict(zip(classes.tolist(), (totals.mean() / totals).tolist(), strict=True))


def _add_pairing_rows(
    features: Any,
    labels: Array,
    weights: Array,
    pairs: tuple[Array, Array],
    strength: float,
    class_weights: dict[Any, float],
) -> tuple[Any, Array, Array]:
    """Add each variant's difference from its original as a row of every class at once.

    A linear model loses least on such rows when the difference scores zero, that is, when a word
    and its replacement weigh alike. So this is logit pairing with no change to the estimator.
    """
    classes = np.unique(labels)
    step = math.ceil(len(classes) / _MAX_ROWS_PER_VARIANT)
    variants, sources = (indices[::step] for indices in pairs)
    # Alternating signs keep the intercept from absorbing the differences.
    scaling = sparse.diags(np.resize([1.0, -1.0], len(variants)) * _SCALE)
    differences = scaling @ (features[variants] - features[sources])
    per_class = weights[variants] * step * strength / _SCALE**2 / len(classes)
    # The estimator multiplies by class weights, and these rows must weigh alike in every class.
    pair_weights = [per_class / (class_weights.get(label) or 1) for label in classes.tolist()]
    return (
        sparse.vstack([features, *[differences] * len(classes)], format="csr"),
        np.concatenate([labels, np.repeat(classes, len(variants))]),
        np.concatenate([weights, *pair_weights]),
    )
