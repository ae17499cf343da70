"""Replacing the pivot set, then the other words (PivotAttack, section 4.1.3)."""

import math
from dataclasses import dataclass

from wordflip.methods.base import FIRST_FLIP, MINIMAL, Example, Method, Search
from wordflip.methods.pivot.bandit import BanditSettings, Count, find_pivot
from wordflip.methods.steps import ask, random_edits
from wordflip.text import EditSet


@dataclass(frozen=True)
class Pivot(BanditSettings, Method):
    name = "pivot"

    tries: Count = 1  # candidates queried per word: Eq. 11 as printed; 50 queries all M
    pivot_set: bool = True  # this and the next two are the ablations of Table 3
    dynamic_cap: bool = True
    reuse: bool = True

    def search(self, example: Example) -> Search[str]:
        pivots, others = yield from self._rank_positions(example)
        edits = yield from self._substitute(example, pivots, others)
        edits = edits or (yield from self._resample(example, pivots + others))
        return MINIMAL if len(edits) == 1 else FIRST_FLIP

    def _rank_positions(self, example: Example) -> Search[tuple[list[int], list[int]]]:
        tokens = [i for i in example.positions if i < len(example.text)]
        pivot = yield from find_pivot(example, tokens or example.maskable, self)
        pivots = [i for i in pivot.words if i in example.options]
        if not self.pivot_set:
            pivots = example.rng.sample(example.positions, len(pivots))
        others = [i for i in example.positions if i not in pivots]
        example.rng.shuffle(others)
        if self.reuse:
            others.sort(key=lambda i: -pivot.estimates[i] if i in tokens else 0)
        example.notes.update(
            pivot_set=[example.text.words[i] for i in pivots],
            important=(pivots + others)[: max(5, len(pivots))],
            trace=pivot.trace,
        )
        return pivots, others

    def _substitute(
        self, example: Example, pivots: list[int], others: list[int]
    ) -> Search[EditSet | None]:
        """Substitute each word's most similar candidate in turn (Eq. 11), up to the cap."""
        kept: EditSet = {}
        for rank, position in enumerate(pivots + others):
            if len(kept) >= self._compute_cap(example):
                break
            trials = [{**kept, position: word} for word in example.options[position]]
            trials.sort(key=example.similarity, reverse=True)
            query_limit = max(1, example.account.remaining // max(1, len(pivots) - rank))
            for edits in trials[: min(self.tries, query_limit)]:
                if (yield from ask(edits)).valid:
                    return edits
            kept = trials[0]
        return None

    def _resample(self, example: Example, ranked: list[int]) -> Search[EditSet]:
        """Resample at the cap from a growing prefix of `ranked`. The paper has no such step."""
        extra_count, repeated = 0, False
        while True:
            cap, query_count, extra_count = (
                self._compute_cap(example),
                example.account.query_count,
                extra_count + 1,
            )
            top = ranked[: cap + extra_count]
            size = min(len(top), example.rng.randint(1, cap) if repeated else cap)
            edits = random_edits(example, example.rng.sample(top, size))
            if (yield from ask(edits)).valid:
                return edits
            repeated = example.account.query_count == query_count

    def _compute_cap(self, example: Example) -> int:
        """Eq. 13 in edits. h_max is the run's cap; h_base is half of it, and 10% at most."""
        base = min(0.1 * len(example.text), example.cap / 2)
        slack = example.account.remaining if self.dynamic_cap else 0
        return min(example.cap, max(1, math.floor(base + slack)))
