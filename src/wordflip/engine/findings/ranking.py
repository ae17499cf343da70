"""Selects the few rules that explain the most flips, as in SEARs (Ribeiro et al., 2018)."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from wordflip.data.label_sets import get_members
from wordflip.engine.confirmation import BATCH_DEPENDENT
from wordflip.engine.findings.measurement import Measurement, Measurements
from wordflip.runs.findings import Rule, list_rules
from wordflip.runs.rates import Interval, compute_wilson_interval
from wordflip.runs.results import Result

MAX_FINDINGS = 20
MIN_FLIP_COUNT = 2
MIN_SHARE = 0.9
"""A narrower rule replaces a wider one if it matches this fraction of the wider one's flips."""
CONDITION_WEIGHT = 0.85
"""Multiplies the score once for each condition, so that the simpler of two equal rules wins."""
FALLBACK_WEIGHT = 0.25
OTHER_KIND_WEIGHT, SAME_KIND_WEIGHT = 0.5, 0.02
"""The value of a flip in a row that an earlier finding flips. Another kind needs another fix."""


@dataclass(eq=False)
class Candidate:
    rule: Rule
    measurement: Measurement
    results: Mapping[int, Result]
    """The attacked rows."""

    @cached_property
    def rules_by_row(self) -> dict[int, list[Rule]]:
        """For each trial that flipped, all the rules that match its edit."""
        return {
            row: list_rules(self.measurement.flips[row].edit, self.results[row].text)
            for row, is_flip in self.measurement.trials.items()
            if is_flip
        }

    @property
    def flip_count(self) -> int:
        return len(self.rules_by_row)

    @property
    def rate(self) -> float:
        return self.flip_count / len(self.measurement.trials)

    @cached_property
    def interval(self) -> Interval:
        """A rule is selected for its flips, so the low end omits one (the winner's curse)."""
        trial_count = len(self.measurement.trials)
        return (
            compute_wilson_interval(self.flip_count - 1, trial_count - 1)[0],
            compute_wilson_interval(self.flip_count, trial_count)[1],
        )

    @property
    def reach(self) -> int:
        count = len(self.measurement.applicable_rows)
        return max(count, round(count * len(self.results) / self.measurement.scanned_count))

    @cached_property
    def score(self) -> float:
        conditions = (self.rule.before, self.rule.after, self.rule.position)
        return self.interval[0] * self.reach * CONDITION_WEIGHT ** (3 - conditions.count(None))

    @cached_property
    def flip_probabilities(self) -> dict[int, float]:
        measurement = self.measurement
        known = measurement.trials | dict.fromkeys(measurement.flips, True)
        return {row: known.get(row, self.rate) for row in measurement.applicable_rows}

    def list_matching_rows(self, rule: Rule) -> list[int]:
        """Return the rows whose trial flipped with an edit that `rule` also matches."""
        unlabelled = replace(rule, label=None)
        return [
            row
            for row, rules in self.rules_by_row.items()
            if unlabelled in rules and rule.label in (None, *get_members(self.results[row].label))
        ]

    def restrict_to_class(self) -> Candidate:
        """Return the rule within one class if nearly all flips are there, at a higher rate."""
        labels = Counter(
            y for row in self.rules_by_row for y in get_members(self.results[row].label)
        )
        [(label, count)] = labels.most_common(1) or [("", 0)]
        if count < MIN_SHARE * self.flip_count:
            return self
        rows = {row for row, result in self.results.items() if label in get_members(result.label)}
        narrow = Candidate(
            replace(self.rule, label=label), _select_rows(self.measurement, rows), self.results
        )
        return narrow if narrow.interval[0] > self.rate else self


def _select_rows(measurement: Measurement, rows: set[int]) -> Measurement:
    return Measurement(
        measurement.scanned_count,
        [row for row in measurement.applicable_rows if row in rows],
        {row: is_flip for row, is_flip in measurement.trials.items() if row in rows},
        {row: flip for row, flip in measurement.flips.items() if row in rows},
    )


class _Coverage:
    """How much of a candidate the findings selected so far leave unexplained."""

    def __init__(self, candidate: Candidate) -> None:
        self.candidate = candidate
        flips, rows = candidate.measurement.flips, candidate.rules_by_row
        self._weights = {r: 1 if flips[r].outcome == "wrong" else FALLBACK_WEIGHT for r in rows}
        self._uncovered = dict.fromkeys(rows, 1.0)
        self._uncovered_by_kind = dict.fromkeys(rows, 1.0)

    @property
    def is_explained(self) -> bool:
        return len(self._weights) < MIN_FLIP_COUNT

    def compute_gain(self) -> float:
        values = (
            weight * max(SAME_KIND_WEIGHT, self._uncovered_by_kind[row] * novelty)
            for row, weight in self._weights.items()
            for novelty in [max(OTHER_KIND_WEIGHT, self._uncovered[row])]
        )
        return self.candidate.score * sum(values) / self.candidate.flip_count

    def subtract(self, selected: Candidate) -> None:
        candidate = self.candidate
        is_same_kind = selected.rule.kind == candidate.rule.kind
        explained = candidate.list_matching_rows(selected.rule) if is_same_kind else []
        if explained and candidate.interval[0] > selected.interval[1]:
            return  # A wider rule with a lower rate does not explain this one.
        for row in explained:
            self._weights.pop(row, None)
        for row in self._weights:
            miss_probability = 1 - selected.flip_probabilities.get(row, 0)
            self._uncovered[row] *= miss_probability
            self._uncovered_by_kind[row] *= miss_probability if is_same_kind else 1


def rank_rules(measurements: Measurements, results: Mapping[int, Result]) -> list[Candidate]:
    """`results` holds the attacked rows. A row whose flips failed confirmation is left out."""
    rows = {row for row, result in results.items() if result.reason != BATCH_DEPENDENT}
    candidates = [
        Candidate(rule, _select_rows(m, rows), results) for rule, m in measurements.items()
    ]
    candidates = [c.restrict_to_class() for c in candidates if c.flip_count >= MIN_FLIP_COUNT]
    candidates = [c for c in candidates if not any(_replaces(other, c) for other in candidates)]
    remaining = [_Coverage(c) for c in candidates if not any(_absorbs(o, c) for o in candidates)]
    ranked: list[Candidate] = []
    while remaining and len(ranked) < MAX_FINDINGS:
        remaining.remove(best := max(remaining, key=_Coverage.compute_gain))
        ranked.append(best.candidate)
        for coverage in remaining:
            coverage.subtract(best.candidate)
        remaining = [coverage for coverage in remaining if not coverage.is_explained]
    return ranked


def _replaces(narrow: Candidate, wide: Candidate) -> bool:
    """Whether `wide` would claim more than was seen: only the edits of `narrow` flipped it."""
    narrow_rule, wide_rule = (replace(c.rule, label=None) for c in (narrow, wide))
    rules = next(iter(narrow.rules_by_row.values()))
    return (
        wide_rule in rules[: rules.index(narrow_rule)]
        and len(wide.list_matching_rows(narrow.rule)) >= MIN_SHARE * wide.flip_count
        and narrow.score >= wide.score / 2
    )


def _absorbs(wide: Candidate, narrow: Candidate) -> bool:
    """Whether `narrow` is one of several replacements of a word that flip about as often."""
    rule = narrow.rule
    return (
        rule.is_about_word
        and rule.after is not None
        and replace(wide.rule, label=None) == Rule(rule.kind, rule.before)
        and wide.rate >= narrow.rate / 2
    )
