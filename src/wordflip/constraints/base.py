"""Types shared by constraints."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

type Options = Mapping[int, Sequence[str]]
type FilteredOptions = Mapping[int, Mapping[str, float]]
"""Accepted candidates by position, best first, with their pass probabilities."""


class ConstraintViolation(NamedTuple):
    reason: str
    positions: Sequence[int] = ()
    """Violating edits, which are not retried. Empty if only their combination violates."""
