"""Validation thresholds for English edits, by candidate source."""

from collections.abc import Callable
from typing import NamedTuple

type IsUserProvided = Callable[[str, str], bool]


class Thresholds(NamedTuple):
    pass_probability: float
    min_context_score: float
    max_confidence: float
    penalty_weight: float
    """confidence = max_confidence - penalty_weight * (1 - context score)."""
    entailment: tuple[float, ...] = ()
    """Minimum entailment probabilities in the weaker and the stronger direction."""


INTERCHANGEABLE = Thresholds(0.97, 0, max_confidence=0.96, penalty_weight=0)
"""A thesaurus entry that holds in all senses, so that no model needs to score it."""
RULE_CHECKED = Thresholds(0.9, 0, max_confidence=0.92, penalty_weight=0)
"""An entry other than a noun or verb, in its usual sense. The model rejects mostly valid ones."""
# Entailment is uninformative for thesaurus words, at twice the cost of the context score.
UNAMBIGUOUS = Thresholds(0.85, 0.7, max_confidence=0.97, penalty_weight=0.2)
SENSE_DEPENDENT = Thresholds(0.35, 0.86, max_confidence=0.95, penalty_weight=0.5)
UNLISTED = Thresholds(0.15, 0.88, max_confidence=0.9, penalty_weight=0.8, entailment=(0.9, 0.9))
USER_PROVIDED = Thresholds(0.9, 0.4, max_confidence=1, penalty_weight=0, entailment=(0, 0.5))
USER_TERM = Thresholds(1, 0, max_confidence=1, penalty_weight=0)
"""A user-provided name, phrase or jargon word, which the models cannot score."""
