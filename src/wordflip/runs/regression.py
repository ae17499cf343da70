"""Paired tests of whether a model is worse than its baseline. `diff` and `replay` share them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

from pydantic import BaseModel

from wordflip.data.label_sets import Label, get_members
from wordflip.runs.findings import FindingStatus
from wordflip.runs.results import Result
from wordflip.runs.run import Run
from wordflip.runs.validity import Inconclusive
from wordflip.text import Input

ALPHAS = {"clean": 0.01, "edited": 0.002, "overall": 0.005, "kind": 0.005}
"""One-sided significance levels. That of "kind" is divided among the kinds."""
STABLE_ALPHA, MIN_STABLE_LOSSES, MIN_STABLE_ODDS = 0.002, 5, 0.05
CLEAN_EXPONENT, EDITED_EXPONENT = 5, 3
MAX_DRIFT_RATE = 0.1
"""Where gains cannot be observed, the largest fraction of rows that is credited in their place."""
LOST_FALLBACK_NOTICE = (
    "The baseline's fallbacks are all gone, and the model gives more wrong labels. Check its "
    "confidence threshold."
)

type EditSource = Literal["searched", "drawn", "held"]
type Scope = Literal["clean", "edited", "overall", "kind"]


class Severity(IntEnum):
    CORRECT = 0
    FALLBACK = 1
    WRONG = 2
    """Also no answer, so that abstaining never improves a test."""


class Observation(NamedTuple):
    severity: Severity
    text: Input
    prediction: Label | None


class RowObservations(NamedTuple):
    clean: Observation
    edited: Mapping[str, Observation]
    """By kind."""

    @property
    def worst_severity(self) -> Severity:
        if self.clean.severity:
            return self.clean.severity
        return max((o.severity for o in self.edited.values()), default=Severity.CORRECT)


@dataclass(frozen=True)
class PairedRow:
    result: Result
    """Gives the row's number, id, groups and label."""
    before: RowObservations
    after: RowObservations
    is_stable: bool
    """Whether the baseline's search changed no label, so the row is far from its boundary."""
    has_fixed_flip: bool

    def compute_change(self, scope: Scope, kind: str | None, level: Severity) -> int:
        """Positive for a loss, negative for a gain. Swapping the models negates it."""
        before, after = self.before.clean.severity, self.after.clean.severity
        if scope == "clean" or before or after:
            return (after >= level) - (before >= level) if scope in ("clean", "overall") else 0
        old, new = self.before.edited, self.after.edited
        if kind is None:
            return _count_failures(new, level) - _count_failures(old, level)
        return (kind in new and new[kind].severity >= level) - (
            kind in old and old[kind].severity >= level
        )


def _count_failures(observations: Mapping[str, Observation], level: Severity) -> int:
    return sum(observation.severity >= level for observation in observations.values())


class PairedTest(BaseModel):
    scope: Scope
    kind: str | None
    edits: EditSource
    outcome: Literal["failed", "wrong"]
    """The `--fallback` label counts as "failed", and not as "wrong"."""
    losses: int
    gains: int
    stable_losses: int
    p_value: float
    is_worse: bool


class RateChange(BaseModel):
    before: float
    after: float


class Regression(BaseModel):
    """A text on which the new model does worse than the baseline."""

    row: int
    id: str | None
    groups: dict[str, str]
    kind: str | None
    """None for the original text."""
    text: Input
    label: Label | None
    prediction: Label | None


class RegressionReport(BaseModel):
    compared: int
    tests: list[PairedTest]
    rates: dict[str, dict[str, RateChange]]
    """By "clean" or "edited", then by "wrong" or, with `--fallback`, "fallback"."""
    regressions: list[Regression]
    """One for each row that got worse, stable rows first."""
    inconclusive: list[Inconclusive] = []

    @property
    def is_worse(self) -> bool:
        return any(test.is_worse for test in self.tests)

    def list_notices(self) -> list[str]:
        """A small suite may have too few wrong labels for a lost threshold to fail a test."""
        wrong, fallback = self.rates["edited"]["wrong"], self.rates["edited"].get("fallback")
        if fallback and fallback.before > 0 == fallback.after and wrong.after > wrong.before:
            return [LOST_FALLBACK_NOTICE]
        return []


@dataclass(frozen=True, repr=False)
class Replay(Run):
    """A run whose rows are those with a saved flip."""

    comparison: RegressionReport | None = None
    """None if only the flips were replayed."""

    @property
    def findings(self) -> list[FindingStatus]:
        return self.summary.finding_statuses


def compare_rows(
    rows: Sequence[PairedRow], has_fallback: bool, edits: EditSource
) -> RegressionReport:
    """`edits` says how the edited texts were chosen.

    Those "searched" on each model, or "drawn" at random, give unbiased gains. Those that only
    "held" on the baseline can give none.
    """
    levels = [Severity.FALLBACK, *[Severity.WRONG] * has_fallback]
    return RegressionReport(
        compared=len(rows),
        tests=[test for level in levels for test in _run_tests(rows, level, edits)],
        rates=_compute_rates(rows, has_fallback),
        regressions=[
            regression
            for row in sorted(rows, key=lambda row: not row.is_stable)
            if (regression := _find_regression(row))
        ],
    )


def _run_tests(
    rows: Sequence[PairedRow], level: Severity, edits: EditSource
) -> Iterator[PairedTest]:
    kinds = sorted({kind for row in rows for kind in (*row.before.edited, *row.after.edited)})
    scopes: list[tuple[Scope, str | None]] = [("clean", None)]
    if kinds:
        scopes += [("edited", None), ("overall", None)]
    if len(kinds) > 1:
        scopes += [("kind", kind) for kind in kinds]
    drift = min(sum(row.has_fixed_flip for row in rows), int(MAX_DRIFT_RATE * len(rows)))
    is_labelled = any(row.result.labelled for row in rows)
    correct_count = sum(not row.before.clean.severity for row in rows)
    stable_fraction = sum(row.is_stable for row in rows) / (correct_count or 1)
    for scope, kind in scopes:
        changes = [row.compute_change(scope, kind, level) for row in rows]
        losses, gains = sum(c > 0 for c in changes), sum(c < 0 for c in changes)
        stable_losses = sum(c > 0 and r.is_stable for c, r in zip(changes, rows, strict=True))
        if (edits == "held" and scope != "clean") or (
            not is_labelled and scope in ("clean", "overall")
        ):
            gains += drift
        p_value = compute_binomial_tail(losses, gains, odds=1)
        test_count = len(kinds) if kind else 1
        is_worse = p_value <= ALPHAS[scope] / test_count
        # A second search flips some stable rows by luck alone.
        can_test_stable = scope == "clean" or edits != "searched"
        if can_test_stable and losses > gains and stable_losses >= MIN_STABLE_LOSSES:
            odds = _estimate_stable_odds(stable_fraction, scope, len(kinds))
            is_worse |= (
                compute_binomial_tail(stable_losses, gains, odds) <= STABLE_ALPHA / test_count
            )
        yield PairedTest(
            scope=scope,
            kind=kind,
            edits=edits,
            outcome="wrong" if level == Severity.WRONG else "failed",
            losses=losses,
            gains=gains,
            stable_losses=stable_losses,
            p_value=p_value,
            is_worse=is_worse,
        )


def _estimate_stable_odds(stable_fraction: float, scope: Scope, kind_count: int) -> float:
    """Return how many stable rows a retraining loses for each gain, at most.

    Losses spread evenly would give `stable_fraction`. They fall near the boundary instead, and a
    search with more kinds flips more such rows. The exponents come from benchmarks/gate.py.
    """
    exponent = min(kind_count, CLEAN_EXPONENT if scope == "clean" else EDITED_EXPONENT)
    return max(MIN_STABLE_ODDS, stable_fraction**exponent)


def compute_binomial_tail(losses: int, gains: int, odds: float) -> float:
    """Return the probability of at least `losses`, if there are `odds` losses to each gain."""
    # Importing scipy.special for this sum would take longer than a whole replay.
    count = losses + gains
    constant = math.lgamma(count + 1) - count * math.log1p(odds)
    terms = (
        constant + k * math.log(odds) - math.lgamma(k + 1) - math.lgamma(count - k + 1)
        for k in range(losses, count + 1)
    )
    return min(1.0, sum(map(math.exp, terms)))


def _compute_rates(
    rows: Sequence[PairedRow], has_fallback: bool
) -> dict[str, dict[str, RateChange]]:
    severities = {
        "clean": [(row.before.clean.severity, row.after.clean.severity) for row in rows],
        "edited": [(row.before.worst_severity, row.after.worst_severity) for row in rows],
    }
    return {
        scope: {
            severity.name.lower(): RateChange(
                before=sum(before == severity for before, _ in pairs) / (len(rows) or 1),
                after=sum(after == severity for _, after in pairs) / (len(rows) or 1),
            )
            for severity in (Severity.WRONG, *[Severity.FALLBACK] * has_fallback)
        }
        for scope, pairs in severities.items()
    }


def _find_regression(row: PairedRow) -> Regression | None:
    candidates: list[tuple[str | None, Observation | None, Observation]]
    candidates = [(None, row.before.clean, row.after.clean)]
    if not row.before.clean.severity:
        candidates += [(k, row.before.edited.get(k), new) for k, new in row.after.edited.items()]
    for kind, old, new in candidates:
        if new.severity > (old.severity if old else Severity.CORRECT):
            return Regression(
                row=row.result.row,
                id=row.result.id,
                groups=row.result.groups,
                kind=kind,
                text=new.text,
                label=row.result.label,
                prediction=new.prediction,
            )
    return None


def get_severity(prediction: Label | None, label: Label | None, fallback: str | None) -> Severity:
    """All three are in one model's spelling."""
    if prediction is None:
        return Severity.WRONG
    if prediction == label:
        return Severity.CORRECT
    return Severity.FALLBACK if get_members(prediction) == [fallback] else Severity.WRONG


def observe_result(result: Result, fallback: str | None) -> RowObservations:
    """Return the observations of a row's original and of its flips."""

    def observe(text: Input, prediction: Label | None) -> Observation:
        return Observation(get_severity(prediction, result.label, fallback), text, prediction)

    flips = {flip.kind: observe(flip.adversarial, flip.adversarial_label) for flip in result.flips}
    return RowObservations(observe(result.text, result.predicted), flips)
