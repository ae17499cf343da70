"""Growing a pivot set by KL-LUCB (PivotAttack, section 4.1 and Algorithm 1)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from wordflip.methods.base import Example, Floats, Search
from wordflip.methods.pivot.bounds import (
    compute_exploration_rate,
    compute_lower_bound,
    compute_upper_bound,
)
from wordflip.text import MASK

Fraction = Annotated[float, Field(gt=0, lt=1)]
Count = Annotated[int, Field(ge=1)]
PositionSet = tuple[int, ...]
"""Token positions, in insertion order."""


@dataclass(frozen=True)
class BanditSettings:
    quota: Fraction = 0.8  # gamma; this and the next four are the paper's, Appendix E
    retention: Fraction = 0.85  # tau
    tolerance: Fraction = 0.9  # epsilon
    delta: Fraction = 0.85
    samples: Count = 5  # N
    mask_rate: Fraction = 0.5  # not given; as in Anchors
    beam: Count = 1  # above 1, the beam search that the paper leaves as future work
    culling: bool = True  # this and the next two are the ablations of Table 4
    bandit: bool = True
    tighten: bool = True


class MaskSampler:
    """All masked samples so far. Each counts for every set of words that it left unmasked."""

    def __init__(self, example: Example, rate: float, quota: int) -> None:
        self._example, self._rate, self._remaining = example, rate, quota
        self._maskable = np.array(example.maskable)
        self._unmasked = np.empty((0, example.visible), np.float32)
        self._retained = np.empty(0, np.float32)

    @property
    def is_exhausted(self) -> bool:
        return self._remaining <= 0

    def pull(self, sets: Sequence[PositionSet]) -> Search[None]:
        """Query one masked text per set, with that set's words unmasked."""
        sets = sets[: self._remaining]
        self._remaining -= len(sets)
        kept = np.ones((len(sets), self._example.visible), np.float32)
        draws = self._example.np_rng.random((len(sets), len(self._maskable)))
        kept[:, self._maskable] = draws >= self._rate
        for row, words in zip(kept, sets, strict=True):
            row[list(words)] = 1
        answers = yield [dict.fromkeys(np.flatnonzero(row == 0).tolist(), MASK) for row in kept]
        retained = np.array([answer.label == self._example.label for answer in answers], np.float32)
        self._unmasked, self._retained = (
            np.vstack([self._unmasked, kept]),
            np.append(self._retained, retained),
        )

    def count_retained(self, words: PositionSet) -> tuple[int, int]:
        """Return (label retained, total) over the samples that leave `words` unmasked."""
        matching = self._unmasked[:, list(words)].all(axis=1)
        return int(self._retained @ matching), int(matching.sum())

    def count_extensions(self, words: PositionSet) -> tuple[Floats, Floats]:
        """Return the same counts for `words` extended by each token position."""
        matching = self._unmasked[:, list(words)].all(axis=1).astype(np.float32)
        return (self._retained * matching) @ self._unmasked, matching @ self._unmasked


@dataclass(frozen=True)
class PivotResult:
    words: PositionSet
    estimates: Floats
    """By token position: the retention of the last set tried with that word in it."""
    trace: list[dict[str, Any]]


def find_pivot(
    example: Example, arms: Sequence[int], settings: BanditSettings
) -> Search[PivotResult]:
    """Run Algorithm 1, lines 1-10, after the culling of section 4.1.1."""
    masks = MaskSampler(
        example, settings.mask_rate, int(settings.quota * example.account.remaining)
    )
    beam: list[PositionSet] = [()]
    yield from masks.pull(beam * settings.samples)
    trace = [_build_trace_entry(example, masks, (), [], "start")]
    # Culling raises success in Table 4, so it skips only the bandit, not the row.
    if settings.culling and _is_certified(masks, (), settings):
        trace[-1]["outcome"] = "culled"
    parent: PositionSet = ()
    while trace[-1]["outcome"] in ("start", "too weak") and len(beam[0]) < len(arms):
        if beam[0]:
            yield from masks.pull(beam * settings.samples)
        ranked = yield from _select_best_sets(_Arms(example, masks, beam, arms), settings)
        beam, parent = ranked[: settings.beam], ranked[0][:-1]
        accepted = yield from _test_retention(masks, beam[0], settings)
        outcome = "accepted" if accepted else "quota spent" if masks.is_exhausted else "too weak"
        trace.append(_build_trace_entry(example, masks, beam[0], ranked[1:4], outcome))
    hits, trials = masks.count_extensions(parent)
    return PivotResult(beam[0], hits / np.maximum(trials, 1), trace)


class _Arms:
    """Each set of the beam enlarged by one word (GenerateCands), in a random order for ties."""

    def __init__(
        self,
        example: Example,
        masks: MaskSampler,
        beam: Sequence[PositionSet],
        positions: Sequence[int],
    ) -> None:
        self.masks, self._beam = masks, beam
        distinct = {
            frozenset((*words, i)): (b, i)
            for b, words in enumerate(beam)
            for i in positions
            if i not in words
        }
        self._parents, self._added = example.np_rng.permutation(list(distinct.values())).T

    def __getitem__(self, arm: int) -> PositionSet:
        return (*self._beam[self._parents[arm]], int(self._added[arm]))

    def rank(self) -> tuple[NDArray[np.intp], list[tuple[int, int]]]:
        """Return the arms by descending mean, with their hits and trials."""
        counts = np.array([self.masks.count_extensions(words) for words in self._beam])
        hits, trials = counts[self._parents, :, self._added].astype(int).T
        order = np.lexsort((-trials, -hits / np.maximum(trials, 1)))
        return order, list(zip(hits[order].tolist(), trials[order].tolist(), strict=True))


def _select_best_sets(arms: _Arms, settings: BanditSettings) -> Search[list[PositionSet]]:
    """Run BestCand as KL-LUCB: pull the least certain leader and its strongest challenger."""
    width = settings.beam
    for step in count(1):
        order, counts = arms.rank()
        if not settings.bandit or arms.masks.is_exhausted or len(order) <= width:
            break
        beta = compute_exploration_rate(len(order), step, settings.delta)
        lower = [compute_lower_bound(*pair, beta) for pair in counts[:width]]
        upper = {pair: compute_upper_bound(*pair, beta) for pair in set(counts[width:])}
        challenger = max(dict.fromkeys(counts[width:]), key=upper.__getitem__)
        if upper[challenger] - min(lower) <= settings.tolerance:
            break
        pulled = lower.index(min(lower)), counts.index(challenger, width)
        yield from arms.masks.pull([arms[order[rank]] for rank in pulled])
    return [arms[arm] for arm in order[: width + 3]]


def _test_retention(
    masks: MaskSampler, words: PositionSet, settings: BanditSettings
) -> Search[bool]:
    """Tighten the leader's bounds until they lie on one side of tau."""
    while settings.tighten and not masks.is_exhausted:
        hits, trials = masks.count_retained(words)
        if _is_certified(masks, words, settings):
            return True
        upper = compute_upper_bound(hits, trials, -math.log(settings.delta))
        if trials >= settings.samples and upper < settings.retention:
            return False
        yield from masks.pull([words])
    hits, trials = masks.count_retained(words)
    return trials > 0 and hits / trials >= settings.retention


def _is_certified(masks: MaskSampler, words: PositionSet, settings: BanditSettings) -> bool:
    """Eq. 5. The exploration rate of Eq. 9 would need over 70 pulls to certify anything."""
    hits, trials = masks.count_retained(words)
    bound = compute_lower_bound(hits, trials, -math.log(settings.delta))
    return trials >= settings.samples and bound >= settings.retention


def _build_trace_entry(
    example: Example,
    masks: MaskSampler,
    leader: PositionSet,
    challengers: Sequence[PositionSet],
    outcome: str,
) -> dict[str, Any]:
    def estimate(words: PositionSet) -> dict[str, Any]:
        hits, trials = masks.count_retained(words)
        retention = round(hits / trials, 2) if trials else None
        kept = [example.text.words[i] for i in words]
        return {"kept": kept, "retention": retention, "samples": trials}

    return {**estimate(leader), "outcome": outcome, "rivals": [estimate(r) for r in challengers]}
