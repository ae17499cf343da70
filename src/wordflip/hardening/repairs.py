"""The repairs that `harden` tries, and the choice among them on validation rows."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from wordflip.errors import WordflipError

type Outcome = Literal["correct", "fallback", "wrong"]

_SPELLING_KINDS = {"typo", "spacing", "chat", "variant", "grammar", "disguise"}
REPAIRED_KINDS = {
    "characters": {*_SPELLING_KINDS, "homophone", "rephrase", "sound", "glyph", "split"},
    "embeddings": {"synonym", "rephrase", "chat", "variant", "grammar", "filler"},
    "bigrams": {"synonym", "rephrase", "filler", "homophone", "padding"},
    "normalizer": {"case", "punctuation", "spacing", "contraction", "chat", "variant", "filler"}
    | {"disguise"},
    "spelling": _SPELLING_KINDS,
}
"""The kinds of edit that each repair addresses. Augmentation addresses all."""
_WEIGHTED_REPAIRS = ("characters", "embeddings")
MAX_CLEAN_LOSS = 0.005
_MIN_WEIGHT, _MAX_WEIGHT = 0.5, 4
_MIN_PRECISE_ROW_COUNT = 1000
_CREDITS = {"correct": 1.0, "fallback": 0.5, "wrong": 0.0}


class Repair(BaseModel):
    """A combination of repairs. The default is the original model."""

    model_config = ConfigDict(frozen=True)

    characters: float = 0
    """The weight of added character n-grams, relative to the model's own features."""
    embeddings: float = 0
    """The weight of added word vectors."""
    bigrams: bool = False
    spelling: bool = False
    normalizer: bool = False
    augmentation: bool = False

    def add(self, name: str, value: float = True) -> Repair:
        return Repair.model_validate(self.model_dump() | {name: value})

    def __str__(self) -> str:
        names = [f"{k} ×{v:g}" if k in _WEIGHTED_REPAIRS else k for k, v in self if v]
        return " + ".join(names) or "original"


ORIGINAL = Repair()


class RowOutcomes(NamedTuple):
    clean: Outcome
    edited: Sequence[Outcome]

    @property
    def score(self) -> float:
        """The unedited text and the edited ones count alike."""
        return (_CREDITS[self.clean] + fmean(_CREDITS[o] for o in self.edited or [self.clean])) / 2


class Trial(BaseModel):
    """A repair's accuracy on the validation rows."""

    repair: Repair
    clean_accuracy: float | None = None
    edited_accuracy: float | None = None
    wrong_rate: float | None = None
    """Of unedited rows. It excludes those that get the fallback label."""
    objection: str | None = None
    """Why the repair cannot be chosen, whatever it gains on edited rows."""


class Selection(BaseModel):
    repair: Repair
    reason: str
    rows: int = 0
    """The number of validation rows."""
    weak_kinds: list[str] = []
    """The kinds that flipped the original model, which decide the repairs that are tried."""
    trials: list[Trial] = []


@dataclass
class RepairSelector:
    """Adds each repair in turn to the best combination so far, and keeps it if it gains."""

    validate: Callable[[Repair], Sequence[RowOutcomes]]
    skips_failures: bool = False
    """Whether an error means that a repair does not suit the pipeline, and is no outage."""
    _outcomes: dict[Repair, Sequence[RowOutcomes]] = field(default_factory=dict)
    _trials: dict[Repair, Trial] = field(default_factory=dict)

    def get_outcomes(self, repair: Repair) -> Sequence[RowOutcomes]:
        if repair not in self._outcomes:
            self._outcomes[repair] = self.validate(repair)
        return self._outcomes[repair]

    def select(self, names: Sequence[str], weak_kinds: Collection[str]) -> Selection:
        self._run_trial(best := ORIGINAL)
        for name in names:
            if name in _WEIGHTED_REPAIRS:
                # Their gain is on wording that validation rows lack, so only a loss excludes them.
                weighted = self._select_weight(best, name)
                best = weighted if self._is_better(weighted, best, -1) else best
            else:
                for repair in (best.add(name), ORIGINAL.add(name)):
                    best = repair if self._is_better(repair, best, 1) else best
        if not self._is_better(best, ORIGINAL, 1):
            best = ORIGINAL
        old, new, count = self._trials[ORIGINAL], self._trials[best], len(self._outcomes[best])
        reason = f"no repair beat the original on {count:,} validation rows"
        if best != ORIGINAL:
            reason = (
                f"on {count:,} validation rows, accuracy went from {old.clean_accuracy:.1%} to "
                f"{new.clean_accuracy:.1%} unedited, and from {old.edited_accuracy:.1%} to "
                f"{new.edited_accuracy:.1%} edited"
            )
        trials = list(self._trials.values())
        return Selection(
            repair=best, reason=reason, rows=count, weak_kinds=sorted(weak_kinds), trials=trials
        )

    def _select_weight(self, base: Repair, name: str) -> Repair:
        """Double or halve the weight while that gains."""
        weight = 1.0
        for factor in (2, 0.5):
            while _MIN_WEIGHT <= (other := weight * factor) <= _MAX_WEIGHT and self._is_better(
                base.add(name, other), base.add(name, weight), 0
            ):
                weight = other
            if weight != 1:
                break
        return base.add(name, weight)

    def _is_better(self, repair: Repair, other: Repair, margin: float) -> bool:
        """`margin` is the gain to exceed, in standard errors."""
        has_objection = [bool(self._run_trial(r).objection) for r in (other, repair)]
        if any(has_objection):
            return not has_objection[1]
        gain, error = self._estimate_gain(repair, other, lambda row: row.score)
        return gain > margin * error + 1e-9

    def _estimate_gain(
        self, repair: Repair, other: Repair, measure: Callable[[RowOutcomes], float]
    ) -> tuple[float, float]:
        pairs = zip(self.get_outcomes(repair), self.get_outcomes(other), strict=True)
        gaps = [float(measure(new) - measure(old)) for new, old in pairs]
        return fmean(gaps), stdev(gaps) / math.sqrt(len(gaps))

    def _run_trial(self, repair: Repair) -> Trial:
        if repair not in self._trials:
            try:
                rows = self.get_outcomes(repair)
            except WordflipError as error:
                if repair == ORIGINAL or not self.skips_failures:
                    raise
                self._trials[repair] = Trial(repair=repair, objection=str(error))
            else:
                self._trials[repair] = Trial(
                    repair=repair,
                    clean_accuracy=fmean(row.clean == "correct" for row in rows),
                    edited_accuracy=fmean(
                        fmean(o == "correct" for o in row.edited or [row.clean]) for row in rows
                    ),
                    wrong_rate=fmean(row.clean == "wrong" for row in rows),
                    objection=self._find_objection(repair),
                )
        return self._trials[repair]

    def _find_objection(self, repair: Repair) -> str | None:
        measures: dict[str, Callable[[RowOutcomes], float]] = {
            "loses clean accuracy": lambda row: row.clean == "correct",
            "gives more wrong labels": lambda row: row.clean != "wrong",
        }
        for objection, measure in measures.items():
            gain, error = self._estimate_gain(repair, ORIGINAL, measure)
            # A few hundred rows cannot resolve half a point.
            is_precise = len(self._outcomes[repair]) >= _MIN_PRECISE_ROW_COUNT
            if -gain > max(MAX_CLEAN_LOSS, 0 if is_precise else error) + 1e-9:
                return objection
        return None
