"""Restart a published search until it finds a valid flip.

The published searches have no edit cap, so an attempt can converge on a flip that exceeds it.
"""

import dataclasses
import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from wordflip.errors import InputError
from wordflip.methods.base import CONVERGED, MINIMAL, Example, Method, Search
from wordflip.methods.steps import count_edit_sets, try_the_rest
from wordflip.methods.steps.boundary import maximize_similarity
from wordflip.text import MASK, EditSet

# Limits on consecutive cache hits. The engine ends a search at 500.
MAX_ATTEMPT_CACHE_HITS = 60  # Restarts an attempt that has no valid flip.
MAX_CACHE_HITS = 300  # Ends all attempts.


def check_settings(method: Any, **limits: float) -> None:
    """Check that each numeric setting is above 0 and below its limit (default 100,000)."""
    for name, value in vars(method).items():
        limit = limits.get(name, 100_000)
        if not isinstance(value, bool) and not 0 < value < limit:
            raise InputError(
                f"The option {name} of {method.name} must be above 0 and below {limit}, "
                f"not {value}."
            )


class RestartingMethod(Method):
    maximizes_similarity: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_settings(self)

    @abstractmethod
    def attempt(self, example: Example) -> Search[None]:
        """Run the published search once."""

    def search(self, example: Example) -> Search[str]:
        reason = yield from run_with_restarts(example, self.attempt)
        if self.maximizes_similarity and (best := example.account.best) and len(best.edits) == 1:
            yield from maximize_similarity(example, best.edits)
        return reason


def run_with_restarts(example: Example, attempt: Callable[[Example], Search[None]]) -> Search[str]:
    """Run attempts until one ends with a valid flip, or finds one with a single edit."""
    account, narrowed, cache_hits = example.account, example, 0
    unqueried = _UnqueriedSets(example)
    while narrowed.options and cache_hits < MAX_CACHE_HITS and not account.best:
        search = attempt(narrowed)
        request, cache_hit_limit = next(search, None), cache_hits + MAX_ATTEMPT_CACHE_HITS
        min_size = query_limit = math.inf
        while request is not None:
            if not account.best and unqueried.must_enumerate(request):
                return (yield from try_the_rest(example, unqueried.was_queried))
            query_count = account.query_count
            answers = yield request
            if account.best and len(account.best.edits) == 1:
                return MINIMAL
            unqueried.mark_queried(request)
            for edits, _, flipped, _ in answers:
                if flipped and len(edits) < min_size and MASK not in edits.values():
                    # One query per edit to revert it, plus a tenth of the budget.
                    min_size = len(edits)
                    query_limit = account.query_count + min_size + example.budget // 10
                    if (
                        min_size == 1
                    ):  # It violates a constraint, and every attempt would converge on it.
                        narrowed, query_limit = (
                            _exclude_candidate(narrowed, *next(iter(edits.items()))),
                            -1,
                        )
            cache_hits += len(request)
            if account.query_count > query_count:
                cache_hits, cache_hit_limit = 0, MAX_ATTEMPT_CACHE_HITS
            stalled = not account.best and (
                cache_hits >= cache_hit_limit or account.query_count > query_limit
            )
            if stalled or cache_hits >= MAX_CACHE_HITS:
                break
            try:
                request = search.send(answers)
            except StopIteration:
                break
    return CONVERGED if account.best else (yield from try_the_rest(example, unqueried.was_queried))


def _exclude_candidate(example: Example, position: int, word: str) -> Example:
    options = {**example.options, position: [w for w in example.options[position] if w != word]}
    return dataclasses.replace(example, options={i: w for i, w in options.items() if w})


class _UnqueriedSets:
    """The allowed edit sets that no attempt has queried."""

    def __init__(self, example: Example) -> None:
        self.example = example
        self._total = count_edit_sets(example, example.budget) or math.inf
        self._queried: set[int] = set()

    def mark_queried(self, request: Sequence[EditSet]) -> None:
        self._queried.update(
            hash(frozenset(edits.items()))
            for edits in request
            if 0 < len(edits) <= self.example.cap and MASK not in edits.values()
        )

    def was_queried(self, edits: EditSet) -> bool:
        return hash(frozenset(edits.items())) in self._queried

    def must_enumerate(self, request: Sequence[EditSet]) -> bool:
        """Return whether the budget covers all unqueried sets now, but not after `request`."""
        surplus = self.example.account.remaining - (self._total - len(self._queried))
        # Masked queries proceed, since LimeAttack's ranking is part of its result.
        return 0 <= surplus < len(request) and MASK not in request[0].values()
