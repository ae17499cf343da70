"""The result and metrics of `harden`, stored as hardening.json."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Self

from pydantic import BaseModel

from wordflip.data.label_sets import Label, format_label, get_members
from wordflip.hardening.repairs import MAX_CLEAN_LOSS, Outcome, Selection
from wordflip.runs.comparison import estimate_mean_gap
from wordflip.runs.rates import Interval, Outcomes, Rates, compute_wilson_interval
from wordflip.runs.results import FORMAT_VERSION
from wordflip.runs.run import Run
from wordflip.runs.validity import Inconclusive

_TOLERANCE = 1e-9


class ClassRecall(BaseModel):
    label: str
    recall: float
    interval: Interval


def find_worst_class(outcomes: Mapping[str, Sequence[bool]]) -> ClassRecall:
    """`outcomes` holds, by label, whether each row was predicted correctly."""
    label, rows = min(sorted(outcomes.items()), key=lambda item: sum(item[1]) / len(item[1]))
    correct, total = sum(rows), len(rows)
    return ClassRecall(
        label=label, recall=correct / total, interval=compute_wilson_interval(correct, total)
    )


class RobustnessMetrics(BaseModel):
    """The metrics of one model on the held-out rows."""

    clean_accuracy: float
    """Over every held-out row, even if only some were attacked."""
    attacked: int
    flipped: int
    success_rate: float | None
    success_interval: Interval
    accuracy_under_attack: float | None
    inconclusive: list[Inconclusive] = []
    worst_class: ClassRecall | None = None
    """The class with the lowest recall on unedited rows."""
    everyday_rate: float | None = None
    everyday_interval: Interval | None = None
    kinds: dict[str, Rates] = {}
    wrong_rate: float | None = None
    """With `--fallback`: the unedited rows that get a wrong label other than the fallback."""
    fallback_rate: float | None = None
    outcomes: Outcomes | None = None
    """With `--fallback`: the same two rates over the attacked rows, unedited and edited."""

    @classmethod
    def from_run(
        cls, run: Run, labels: Sequence[Label], outcomes: Sequence[Outcome], has_fallback: bool
    ) -> Self:
        """`labels` and `outcomes` are those of every unedited held-out row."""
        by_label = defaultdict(list)
        for label, outcome in zip(labels, outcomes, strict=True):
            for name in get_members(label) or [format_label(label)]:
                by_label[name].append(outcome == "correct")
        clean = {
            "clean_accuracy": fmean(outcome == "correct" for outcome in outcomes),
            "worst_class": find_worst_class(by_label),
            "wrong_rate": outcomes.count("wrong") / len(outcomes) if has_fallback else None,
            "fallback_rate": outcomes.count("fallback") / len(outcomes) if has_fallback else None,
        }
        return cls.model_validate(
            {n: run.summary[n] for n in cls.model_fields.keys() - clean} | clean
        )


class Change(BaseModel):
    """After minus before, over the rows that both models were measured on."""

    value: float
    interval: Interval

    @classmethod
    def estimate(cls, gaps: Sequence[float]) -> Self:
        value, interval = estimate_mean_gap(gaps)
        return cls(value=value, interval=interval)


class KindChanges(BaseModel):
    success_rate: Change | None
    everyday_rate: Change | None
    wrong_rate: Change | None


class Changes(BaseModel):
    clean_accuracy: Change
    wrong_rate: Change
    kinds: dict[str, KindChanges]


def compute_changes(
    before: Run, after: Run, outcomes: Sequence[tuple[Outcome, Outcome]]
) -> Changes:
    pairs = zip(before.results, after.results, strict=True)
    attacked = [(old, new) for old, new in pairs if old.attacked and new.attacked]
    kinds = {}
    for kind in before.summary.kinds:
        # The outcome of each row's flip of this kind, before and after.
        flips = [
            [next((f.outcome for f in row.flips if f.kind == kind), None) for row in pair]
            for pair in attacked
            if kind in pair[0].edit_counts
        ]
        draws = [(old.draws.get(kind), new.draws.get(kind)) for old, new in attacked]
        gaps = {
            "success_rate": [bool(new) - bool(old) for old, new in flips],
            "everyday_rate": [b - a for a, b in draws if a is not None and b is not None],
            "wrong_rate": [(new == "wrong") - (old == "wrong") for old, new in flips],
        }
        kinds[kind] = KindChanges(**{k: Change.estimate(v) if v else None for k, v in gaps.items()})
    accuracy, wrong_rate = (
        Change.estimate([(new == outcome) - (old == outcome) for old, new in outcomes])
        for outcome in ("correct", "wrong")
    )
    return Changes(clean_accuracy=accuracy, wrong_rate=wrong_rate, kinds=kinds)


class Hardening(BaseModel):
    format_version: int = FORMAT_VERSION
    data: Path
    written: dict[str, int]
    """The lines of `data`, by origin."""
    model: Path | None = None
    normalizer: Path | None = None
    """For a model that cannot be retrained, the Python file to put in front of it."""
    findings: list[str] = []
    """The titles of the best findings on the model before the repair."""
    selection: Selection | None = None
    """The repair that was chosen, and the others that were tried."""
    held_out: int = 0
    held_out_rows: list[int] = []
    """Indices of the training rows that were left out of `data`."""
    is_refitted: bool = False
    """Whether `model` was fitted again with the held-out rows, once `after` was measured."""
    baseline: str | None = None
    """Which model `before` describes."""
    before: RobustnessMetrics | None = None
    after: RobustnessMetrics | None = None
    """Equals `before` if the original model stands."""
    changes: Changes | None = None
    """From `before` to `rejected` if there is one, and otherwise to `after`."""
    rejection: str | None = None
    """Why the original model stands. `model` is then an unchanged copy of it."""
    rejected: RobustnessMetrics | None = None
    model_calls: int = 0
    warnings: list[str] = []


def find_regression(
    before: RobustnessMetrics, after: RobustnessMetrics, changes: Changes
) -> str | None:
    """Why the retrained model is worse than the baseline, or None if it is not."""
    gain = (after.accuracy_under_attack or 0) - (before.accuracy_under_attack or 0)
    if gain < -_TOLERANCE:
        return "its accuracy under attack is lower"
    if before.clean_accuracy - after.clean_accuracy > gain + _TOLERANCE:
        return "it loses more clean accuracy than it gains under attack"
    if changes.clean_accuracy.interval[1] < 0:
        return "its clean accuracy is lower beyond chance"
    if changes.wrong_rate.interval[0] > 0:
        return "it gives more wrong labels on unedited rows, beyond chance"
    old, new = before.worst_class, after.worst_class
    # Both intervals count, since a class may have one held-out row.
    if old and new and new.recall < old.interval[0] and new.interval[1] < old.recall:
        return f"its recall of the class {new.label} is lower than any class's was"
    return None


def collect_warnings(before: RobustnessMetrics, after: RobustnessMetrics) -> list[str]:
    warnings = []
    if (drop := before.clean_accuracy - after.clean_accuracy) > MAX_CLEAN_LOSS + _TOLERANCE:
        warnings.append(
            f"Clean accuracy fell by {100 * drop:.1f} points, which is within chance. Give a "
            "larger --test to measure it, and all the model's training data."
        )
    if reasons := after.inconclusive or before.inconclusive:
        warnings += (f"The attack figures are inconclusive. {entry.warning}" for entry in reasons)
    elif not before.flipped:
        warnings.append("The attack flipped no row before hardening, so none can be prevented.")
    elif after.success_interval[1] >= before.success_interval[0]:
        warnings.append(
            "The two success rates' intervals do not show a fall. Give a larger --test."
        )
    return warnings
