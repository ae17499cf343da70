"""Rates and their 95% intervals, for a set of rows or for one kind of edit."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from statistics import fmean, variance

from pydantic import BaseModel

from wordflip.data.label_sets import Label, get_members, list_label_changes, require_label
from wordflip.edits import MIXED
from wordflip.runs.results import Outcome, Result

type Interval = tuple[float, float]
Z = 1.959964


class Rates(BaseModel):
    rows: int
    """The attacked rows. For a kind, those of them that it can edit."""
    flipped: int
    success_rate: float | None
    """The worst case: the fraction of rows in which the search found a flip."""
    success_interval: Interval
    draws: int
    everyday_rate: float | None
    """How often one edit, drawn at random, flips a row."""
    everyday_interval: Interval | None
    wrong: int | None = None
    """The part of `flipped` with a flip to a label other than the `--fallback` label."""
    wrong_rate: float | None = None
    wrong_interval: Interval | None = None


class Proportion(BaseModel):
    count: int
    rate: float | None
    interval: Interval


class OutcomeRates(BaseModel):
    wrong: Proportion
    fallback: Proportion


class Outcomes(BaseModel):
    """Each row counts once, under its worst outcome: a wrong label outranks the fallback."""

    label: str
    rows: int
    """The distinct rows that have an initial prediction."""
    clean: OutcomeRates
    edited: OutcomeRates
    """The worst case. It includes the rows that failed before any edit."""


def compute_outcomes(results: Iterable[Result], fallback: str) -> Outcomes:
    rows = [r for r in results if r.predicted is not None and r.duplicate_of is None]

    def create_proportion(count: int) -> Proportion:
        rate, interval = (
            count / len(rows) if rows else None,
            compute_wilson_interval(count, len(rows)),
        )
        return Proportion(count=count, rate=rate, interval=interval)

    clean, edited = (
        OutcomeRates(
            wrong=create_proportion(counts["wrong"]), fallback=create_proportion(counts["fallback"])
        )
        for counts in (
            Counter(r.clean_outcome for r in rows),
            Counter(r.edited_outcome for r in rows),
        )
    )
    return Outcomes(label=fallback, rows=len(rows), clean=clean, edited=edited)


def count_transitions(results: Iterable[Result]) -> dict[str, dict[str, int]]:
    """Count each row's best flip by its original and new label, the most frequent first."""
    counts = Counter(
        change
        for r in results
        if r.flips
        for change in list_label_changes(require_label(r.label), r.flips[0].adversarial_label)
    )
    transitions: dict[str, dict[str, int]] = {}
    for (source, target), count in counts.most_common():
        transitions.setdefault(source, {})[target] = count
    return transitions


def compute_rates(results: Iterable[Result], everyday_kinds: Collection[str]) -> Rates:
    """A random edit is of a kind drawn uniformly from the `everyday_kinds` that the row has."""
    attacked = [result for result in results if result.attacked]
    draws = [[hit for kind, hit in r.draws.items() if kind in everyday_kinds] for r in attacked]
    return _create_rates([r.flips[0].outcome if r.flips else None for r in attacked], draws)


def compute_group_rates(
    results: Iterable[Result], get_group: Callable[[Result], Label | None], kinds: Collection[str]
) -> dict[str, Rates]:
    groups = defaultdict(list)
    for result in results:
        for group in get_members(get_group(result)):
            groups[group].append(result)
    return {group: compute_rates(groups[group], kinds) for group in sorted(groups)}


def compute_kind_rates(results: Iterable[Result], kinds: Iterable[str]) -> dict[str, Rates]:
    flipped: dict[str, list[Outcome | None]] = defaultdict(list, {kind: [] for kind in kinds})
    draws = defaultdict(list)
    for result in (result for result in results if result.attacked):
        found = {flip.kind: flip.outcome for flip in result.flips}
        # Mixed edits are tried only on rows that no single kind has flipped.
        tried = [MIXED] if len(result.edit_counts) > 1 and not found else []
        for kind in dict.fromkeys([*result.edit_counts, *found, *tried]):
            flipped[kind].append(found.get(kind))
        for kind, hit in result.draws.items():
            draws[kind].append([hit])
    if not any(flipped.get(MIXED, ())):
        flipped.pop(MIXED, None)
    return {kind: _create_rates(outcomes, draws[kind]) for kind, outcomes in flipped.items()}


def _create_rates(outcomes: Sequence[Outcome | None], draws: Sequence[Sequence[bool]]) -> Rates:
    flipped, wrong = [o is not None for o in outcomes], [o == "wrong" for o in outcomes]
    row_rates = [sum(hits) / len(hits) for hits in draws if hits]
    rate, draw_count = mean(row_rates), sum(map(len, draws))
    interval = None
    if rate is not None:
        # One row's draws are correlated, so they count as between one trial and all of them.
        count: float = len(row_rates)
        if 1 < count < draw_count and (spread := variance(row_rates)):
            count = min(max(count, count * rate * (1 - rate) / spread), draw_count)
        interval = compute_wilson_interval(rate * count, count)
    return Rates(
        rows=len(flipped),
        flipped=sum(flipped),
        success_rate=mean(flipped),
        success_interval=compute_wilson_interval(sum(flipped), len(flipped)),
        draws=draw_count,
        everyday_rate=rate,
        everyday_interval=interval,
        wrong=sum(wrong),
        wrong_rate=mean(wrong),
        wrong_interval=compute_wilson_interval(sum(wrong), len(wrong)),
    )


def compute_wilson_interval(successes: float, trials: float) -> Interval:
    """Return Wilson's 95% interval, which keeps a positive width at 0 and at 100%."""
    if not trials:
        return 0.0, 1.0
    centre = (successes + Z * Z / 2) / (trials + Z * Z)
    half_width = (
        Z * math.sqrt(successes * (trials - successes) / trials + Z * Z / 4) / (trials + Z * Z)
    )
    return (centre - half_width if successes else 0.0), (
        centre + half_width if successes < trials else 1.0
    )


def mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None
