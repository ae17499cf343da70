"""Lexical pre-transformation constraints, and neural validation of flips."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from operator import lt
from typing import NamedTuple

from wordflip.candidates.kinds import classify_respelling
from wordflip.candidates.vocabulary import get_frequencies, is_han
from wordflip.constraints.base import ConstraintViolation, FilteredOptions, Options
from wordflip.constraints.natural import chinese
from wordflip.constraints.natural.context_score import ContextScorer
from wordflip.constraints.natural.english import Sentence
from wordflip.constraints.natural.entailment import Entailment
from wordflip.constraints.natural.terms import FieldTerms
from wordflip.constraints.natural.thresholds import (
    INTERCHANGEABLE,
    RULE_CHECKED,
    UNLISTED,
    USER_PROVIDED,
    USER_TERM,
    IsUserProvided,
    Thresholds,
)
from wordflip.constraints.natural.window import EditWindow, extract_window
from wordflip.text import EditSet, Text

LOW_CONTEXT_SCORE = "a word does not fit its place"
MEANING_CHANGED = "the meaning changed"
EDITS_TOO_CLOSE = "edits are too close together"
LOW_JOINT_CONFIDENCE = "too many doubtful edits"

_MIN_JOINT_CONFIDENCE = 0.79
_CHINESE_CONFIDENCE = 0.95
_MIN_EDIT_DISTANCE = 3


class PendingEdit(NamedTuple):
    window: EditWindow
    thresholds: Thresholds


class EditScore(NamedTuple):
    confidence: float
    reason: str = ""


class NaturalConstraint:
    identity = "natural:4"
    """Change it when a rule or a threshold changes, so that earlier runs are not resumed."""

    def __init__(
        self, is_provided: IsUserProvided = lambda word, other: False, device: str | None = None
    ) -> None:
        self._is_provided, self.terms = is_provided, FieldTerms()
        self._scorer, self._entailment = ContextScorer(device), Entailment(device)

    def download_models(self, with_entailment: bool) -> None:
        self._scorer.network.download_files()
        if with_entailment:
            self._entailment.network.download_files()

    def filter_options(
        self, texts: Sequence[Text], options: Sequence[Options]
    ) -> list[FilteredOptions]:
        return list(map(self._filter_text, texts, options, strict=True))

    def _filter_text(self, text: Text, options: Options) -> FilteredOptions:
        sentence, filtered = Sentence(text, self._is_provided, self.terms), {}
        for position, candidates in options.items():
            if is_han(text.words[position]):
                accepted = chinese.filter_candidates(text, position, candidates, self._is_provided)
            else:
                accepted = sentence.filter_candidates(position, candidates)
            if accepted:
                filtered[position] = dict(sorted(accepted.items(), key=lambda item: -item[1]))
        return filtered

    def validate_flips(
        self, flips: Sequence[tuple[Text, EditSet]]
    ) -> list[ConstraintViolation | None]:
        violations, pending = [], {}
        for row, (text, edits) in enumerate(flips):
            english = self._collect_edits(text, edits)
            # Skip the models for flips that fail even at maximum confidence.
            bounds = {i: EditScore(edit.thresholds.max_confidence) for i, edit in english.items()}
            violations.append(_find_violation(text, edits, bounds))
            if not violations[row]:
                pending[row] = english
        unique = dict.fromkeys(edit for english in pending.values() for edit in english.values())
        scores = self._score_edits(list(unique))
        for row, english in pending.items():
            row_scores = {i: scores[edit] for i, edit in english.items()}
            violations[row] = _find_violation(*flips[row], row_scores)
        return violations

    def _collect_edits(self, text: Text, edits: EditSet) -> dict[int, PendingEdit]:
        """Return the English edits. Chinese edits need only the lexical rules."""
        sentence = Sentence(text, self._is_provided, self.terms)
        return {
            i: PendingEdit(
                extract_window(text, i, word), sentence.get_thresholds(i, word) or UNLISTED
            )
            for i, word in sorted(edits.items())
            if not is_han(text.words[i])
        }

    def _score_edits(self, pending: Sequence[PendingEdit]) -> dict[PendingEdit, EditScore]:
        scores = {e: EditScore(e.thresholds.max_confidence) for e in pending if _skips_models(e)}
        pending = [edit for edit in pending if edit not in scores]
        if not pending:
            return scores
        context_scores = self._scorer.compute_scores([edit.window for edit in pending])
        for edit, score in zip(pending, context_scores, strict=True):
            _, min_score, max_confidence, penalty_weight, _ = edit.thresholds
            reason = LOW_CONTEXT_SCORE if score < min_score else ""
            scores[edit] = EditScore(max_confidence - penalty_weight * (1 - score), reason)
        unverified = [e for e in pending if e.thresholds.entailment and not scores[e].reason]
        entailed = self._entailment.score_bidirectional([edit.window for edit in unverified])
        for edit, probabilities in zip(unverified, entailed, strict=True):
            if any(map(lt, sorted(probabilities), edit.thresholds.entailment, strict=False)):
                scores[edit] = EditScore(0, MEANING_CHANGED)
        return scores


def _skips_models(edit: PendingEdit) -> bool:
    """Detect edits that need no score, and user-provided words that the models cannot score."""
    if edit.thresholds in (INTERCHANGEABLE, RULE_CHECKED, USER_TERM):
        return True
    words = f"{edit.window.old} {edit.window.new}".lower().split()
    is_known = all(word in get_frequencies("en") for word in words)
    return edit.thresholds is USER_PROVIDED and not is_known


def _find_violation(
    text: Text, edits: EditSet, scores: Mapping[int, EditScore]
) -> ConstraintViolation | None:
    if reasons := {i: score.reason for i, score in scores.items() if score.reason}:
        return ConstraintViolation(next(iter(reasons.values())), list(reasons))
    if _has_adjacent_edits(text, edits):
        return ConstraintViolation(EDITS_TOO_CLOSE)
    # One invalid edit invalidates the flip, so confidences multiply.
    factors = (scores[i].confidence if i in scores else _CHINESE_CONFIDENCE for i in sorted(edits))
    return (
        ConstraintViolation(LOW_JOINT_CONFIDENCE)
        if math.prod(factors) < _MIN_JOINT_CONFIDENCE
        else None
    )


def _has_adjacent_edits(text: Text, edits: EditSet) -> bool:
    """Detect interacting edits, which per-edit scoring would miss."""
    words = text.words
    respelt = [
        i for i in sorted(edits) if is_han(words[i]) and classify_respelling(words[i], edits[i])
    ]
    return any(j - i < _MIN_EDIT_DISTANCE for i, j in pairwise(respelt)) or any(
        j - i < _MIN_EDIT_DISTANCE + 2 and edits[i] == edits[j] and words[i] != words[j]
        for i, j in pairwise(sorted(edits))
    )
