"""The fitted detector, and its file: JSON of counts and coefficients, so loading runs no code."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, model_validator

from wordflip.detection.lexicon import (
    SENTENCE_FEATURES,
    TEXT_FEATURES,
    WORD_FEATURES,
    Array,
    Counts,
    FeatureExtractor,
    Lexicon,
    Sample,
)
from wordflip.detection.surface import SURFACE_FEATURES, extract_surface_features, split_sentences
from wordflip.errors import InputError, describe_error
from wordflip.files import check_output, is_stream, resolve_path, write_output
from wordflip.languages import Tokenizer
from wordflip.runs.rates import Interval
from wordflip.text import Input

FALSE_POSITIVE_RATE = 0.05
_POOLED_FEATURES = 4
_VERSION_2_FEATURES = SENTENCE_FEATURES + SURFACE_FEATURES + 2
_WORD_SIZE = WORD_FEATURES + 1
_TEXT_SIZE = _POOLED_FEATURES + TEXT_FEATURES + _VERSION_2_FEATURES + 1
_TextModel = Annotated[list[FiniteFloat], Field(min_length=_TEXT_SIZE, max_length=_TEXT_SIZE)]
tokenize = Tokenizer(edit="both")


class Features(NamedTuple):
    words: Array
    """One row per word."""
    text: list[float]


class KindMetrics(BaseModel):
    flips: int
    auroc: float
    detection_rate: float
    detection_interval: Interval


class DetectionMetrics(BaseModel):
    """Each row's best flip against the unedited texts of the same set of source rows."""

    flips: int
    clean: int
    auroc: float
    paired_auroc: float
    """Against only the rows that flipped, which may be unusual before any edit."""
    detection_rate: float
    """At the threshold that flags 5% of these unedited texts."""
    detection_interval: Interval
    flagged_flips: float
    flagged_clean: float
    """Both at the detector's own threshold, which was set without these rows."""
    kinds: dict[str, KindMetrics] = {}
    """Over each row's flip of that kind."""


class Detector(BaseModel):
    format: Literal["wordflip detector 2"] = "wordflip detector 2"
    held_out: DetectionMetrics | None = None
    threshold: FiniteFloat
    word_model: list[FiniteFloat] = Field(min_length=_WORD_SIZE, max_length=_WORD_SIZE)
    text_model: _TextModel
    other_text_models: list[_TextModel] = []
    """There is one model for each kind of edit."""
    lexicon: Lexicon = Field(repr=False)

    @model_validator(mode="before")
    @classmethod
    def _migrate_format_1(cls, data: Any) -> Any:
        if not isinstance(data, dict) or data.get("format") != "wordflip detector 1":
            return data
        lexicon = Lexicon.hash_counts(Counts.model_validate(data.get("lexicon")))
        *weights, intercept = TypeAdapter(list[float]).validate_python(data.get("text_model"))
        text_model = [*weights, *[0.0] * _VERSION_2_FEATURES, intercept]
        return data | {
            "format": "wordflip detector 2",
            "lexicon": lexicon,
            "text_model": text_model,
        }

    def score(self, items: Iterable[Input]) -> list[float]:
        """From 0 to 1. A text above `threshold` is flagged."""
        return [self.score_sample(create_sample(item)) for item in items]

    def score_sample(self, sample: Sample) -> float:
        if not sample.words:
            return 0.0
        pooled = pool_features(self.word_model, extract_features(self.lexicon.extractor, sample))
        return float(predict_probability([self.text_model, *self.other_text_models], pooled))

    def save(self, path: str | Path) -> None:
        check_detector_output(path := resolve_path(path))
        write_output(path, self.model_dump_json() + "\n", None)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            return cls.model_validate_json(resolve_path(path).read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot read a detector from {path} ({describe_error(error)}). Give a file that "
                "`wordflip detect fit` wrote."
            ) from error


def check_detector_output(path: Path) -> None:
    """Refuse `path` if it holds anything but an earlier detector."""
    check_output(path, None)
    if not is_stream(path) and path.exists() and path.stat().st_size:
        try:
            Detector.load(path)
        except InputError:
            raise InputError(f"{path} exists and is no detector. Choose a new --out.") from None


def extract_words(item: Input) -> list[str]:
    return [word.lower() for word in tokenize(item).words]


def create_sample(item: Input) -> Sample:
    sentences = list(filter(None, map(extract_words, split_sentences(item))))
    return Sample(extract_words(item), sentences, extract_surface_features(item))


def extract_features(extractor: FeatureExtractor, sample: Sample) -> Features:
    table, totals = extractor.extract(sample.words)
    return Features(table, [*totals, *extractor.compare_sentences(sample), *sample.surface])


def pool_features(word_model: Sequence[float], features: Features) -> Array:
    """Return poolings of the per-word edit odds, the text's features, and the odds at its ends."""
    odds = np.exp(_compute_logits(word_model, features.words))
    surprise = np.log1p(odds)
    pools = np.log(odds.mean()), np.log(odds.max()), np.sqrt(surprise.sum()), surprise.mean()
    return np.array([*pools, *features.text, surprise[:2].max(), surprise[-2:].max()])


def predict_probability(models: Sequence[Sequence[float]], features: Array) -> Array:
    """Each model gives the odds of one kind of edit against none, so the odds add up."""
    odds = np.sum([np.exp(_compute_logits(model, features)) for model in models], axis=0)
    probabilities: Array = odds / (1 + odds)
    return probabilities


def _compute_logits(model: Sequence[float], features: Array) -> Array:
    """`model` contains the coefficients, then the intercept."""
    logits: Array = np.clip(features @ np.array(model[:-1]) + model[-1], -30, 30)
    return logits
