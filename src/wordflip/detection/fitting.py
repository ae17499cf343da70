"""Train and evaluate a detector on a run's results."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from wordflip.data.label_sets import format_label
from wordflip.detection.lexicon import WORD_FEATURES, Array, Case, EditedSample, Lexicon
from wordflip.detection.model import (
    FALSE_POSITIVE_RATE,
    DetectionMetrics,
    Detector,
    Features,
    KindMetrics,
    create_sample,
    extract_features,
    extract_words,
    pool_features,
    predict_probability,
    tokenize,
)
from wordflip.edits import MIXED, get_substitution
from wordflip.runs.rates import compute_wilson_interval
from wordflip.runs.results import Flip, Result
from wordflip.text import get_field_names

_FOLDS = 7
_CLEAN_SAMPLE_RATE = 0.25
_MIN_KIND_FLIPS = 10  # Rarer kinds share one model.
_UNEDITED = ""


def build_case(result: Result, flips: Sequence[Flip]) -> Case:
    edited = [sample for sample in map(_create_edited_sample, flips) if sample.sample.words]
    return Case(format_label(result.predicted), create_sample(result.text), edited)


def _create_edited_sample(flip: Flip) -> EditedSample:
    # An edit can change the tokenization of adjacent words, so match by character offset.
    originals: dict[tuple[str, int], tuple[str, set[str]]] = {}
    shifts = dict.fromkeys(names := get_field_names(flip.adversarial), 0)
    for edit in flip.edits:
        old, new = get_substitution(edit)
        shifts[edit.field] += len(edit.after) - len(edit.before)
        end = edit.end + shifts[edit.field]
        # Padding is ordinary text, and its words would only be memorised.
        if edit.kind != "padding":
            indices = ((edit.field, index) for index in range(end - len(new), end))
            originals.update(dict.fromkeys(indices, (old, set(extract_words(old)))))
    sample, replaced = create_sample(flip.adversarial), {}
    for position, token in enumerate(tokenize(flip.adversarial).tokens):
        for index in range(token.start, token.end):
            original = originals.get((names[token.field], index))
            if original and sample.words[position] not in original[1]:
                replaced[position] = original[0]
    return EditedSample(flip.kind, sample, replaced)


def train(cases: Sequence[Case], language: str, seed: int) -> Detector:
    """Fit a word-level logistic regression, then a text-level one per kind on its outputs."""
    kinds, features, masks = zip(*_generate_examples(cases, language), strict=True)
    words, edits = np.concatenate([f.words for f in features]), np.concatenate(masks)
    word_model = [0.0] * (WORD_FEATURES + 1)
    if edits.any():  # Padding and capitals change no word.
        sampled = edits | (np.random.default_rng(seed).random(len(edits)) < _CLEAN_SAMPLE_RATE)
        sampled[edits.argmin()] = True
        word_model = _fit_logistic(words[sampled], edits[sampled])
    texts = np.array([pool_features(word_model, text) for text in features])
    counts = Counter[str](kinds)
    groups = np.array([k if not k or counts[k] >= _MIN_KIND_FLIPS else MIXED for k in kinds])
    is_clean = groups == _UNEDITED
    models = [
        _fit_logistic(texts[rows], ~is_clean[rows])
        for kind in np.unique(groups[~is_clean])
        for rows in [is_clean | (groups == kind)]
    ]
    return Detector(
        threshold=_compute_threshold(predict_probability(models, texts[is_clean])),
        word_model=word_model,
        text_model=models[0],
        other_text_models=models[1:],
        lexicon=Lexicon.from_cases(cases, language),
    )


def evaluate_detector(detector: Detector, cases: Sequence[Case]) -> DetectionMetrics:
    clean = np.array([detector.score_sample(case.original) for case in cases])
    best, by_kind = [], defaultdict(list)
    for case in cases:
        scores = [detector.score_sample(flip.sample) for flip in case.flips]
        best += scores[:1]
        for flip, score in zip(case.flips, scores, strict=True):
            by_kind[flip.kind].append(score)
    return DetectionMetrics(
        **_measure_detection(clean, best).model_dump(),
        clean=len(clean),
        paired_auroc=_measure_detection(clean[[bool(case.flips) for case in cases]], best).auroc,
        flagged_flips=float((np.array(best) > detector.threshold).mean()),
        flagged_clean=float((clean > detector.threshold).mean()),
        kinds={kind: _measure_detection(clean, by_kind[kind]) for kind in sorted(by_kind)},
    )


def _measure_detection(clean: Array, flips: Sequence[float]) -> KindMetrics:
    detected = int((np.array(flips) > _compute_threshold(clean)).sum())
    return KindMetrics(
        flips=len(flips),
        auroc=roc_auc_score([0] * len(clean) + [1] * len(flips), [*clean, *flips]),
        detection_rate=detected / len(flips),
        detection_interval=compute_wilson_interval(detected, len(flips)),
    )


def _generate_examples(cases: Sequence[Case], language: str) -> Iterator[tuple[str, Features, Any]]:
    """Yield each text's kind of edit, its out-of-fold features and its mask of edited words."""
    folds: dict[tuple[str, ...], int] = {}
    assigned = [(folds.setdefault(tuple(c.original.words), len(folds) % _FOLDS), c) for c in cases]
    for fold in sorted(set(folds.values())):
        extractor = Lexicon.from_cases((c for i, c in assigned if i != fold), language).extractor
        for case in (case for index, case in assigned if index == fold):
            for kind, sample, replaced in (EditedSample(_UNEDITED, case.original, {}), *case.flips):
                mask = np.isin(np.arange(len(sample.words)), list(replaced))
                yield kind, extract_features(extractor, sample), mask


def _fit_logistic(features: Array, targets: Any) -> list[float]:
    """Coefficients and intercept, with the scaling folded in."""
    scaler = StandardScaler()
    model = LogisticRegression(max_iter=1000).fit(scaler.fit_transform(features), targets)
    weights = model.coef_[0] / scaler.scale_
    return [*weights.tolist(), float(model.intercept_[0] - weights @ scaler.mean_)]


def _compute_threshold(clean: Array) -> float:
    return float(np.quantile(clean, 1 - FALSE_POSITIVE_RATE, method="higher"))
