"""Metrics over several runs on the same rows: methods by budgets by seeds."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Self

from pydantic import BaseModel

from wordflip.errors import InputError, describe_error
from wordflip.runs.rates import Interval, Z, compute_wilson_interval, mean
from wordflip.runs.results import FORMAT_VERSION
from wordflip.runs.run import SUMMARY, Run
from wordflip.runs.summary import summarise
from wordflip.runs.validity import Inconclusive

COMPARISON, UNION = "comparison.json", "union"
QUALITY_METRICS = ("edit_rate", "similarity", "perplexity_change", "added_grammar_errors")


def get_directory_name(method: str, budget: int, seed: int) -> str:
    return re.sub(r"[^\w.+=-]", "_", f"{method}-{budget}-{seed}")


class Trial(BaseModel):
    """What a comparison keeps of one run, after its verdicts. It holds no row's text."""

    method: str
    budget: int
    seed: int
    flipped: dict[int, int]
    """The number of edits in each flipped row."""
    survived: list[int]
    unanswered: list[int] = []
    inconclusive: list[Inconclusive] = []
    notices: list[str] = []
    """The run's warnings that leave it conclusive."""
    rejected_count: int = 0
    """The rows that count as survived because verdicts reject all their flips."""
    from_label: str | None = None
    to_label: str | None = None
    misclassified: int
    errors: int = 0
    queries: int
    setup_queries: int
    quality: dict[str, float]

    @property
    def directory_name(self) -> str:
        return get_directory_name(self.method, self.budget, self.seed)

    @classmethod
    def from_run(cls, run: Run, method: str) -> Self:
        summary, results = run.summary, run.load_reviewed_results()
        reviewed = summary if results == run.results else summarise(results, summary)
        inconclusive_warnings = {entry.warning for entry in summary.inconclusive}
        return cls(
            method=method,
            budget=summary.settings["budget"],
            seed=summary.settings["seed"],
            flipped={r.row: len(r.edits) for r in results if r.status == "flipped"},
            survived=[result.row for result in results if result.status == "survived"],
            unanswered=[result.row for result in results if result.status == "unanswered"],
            inconclusive=summary.inconclusive,
            notices=[w for w in summary.warnings if w not in inconclusive_warnings],
            rejected_count=summary.flipped - reviewed.flipped,
            from_label=summary.settings.get("from_label"),
            to_label=summary.settings.get("to_label"),
            misclassified=summary.misclassified,
            errors=summary.errors,
            queries=summary.queries,
            setup_queries=summary.setup_queries,
            quality={q: reviewed[q] for q in QUALITY_METRICS if reviewed[q] is not None},
        )


class Cell(BaseModel):
    """One method at one budget, averaged over seeds."""

    method: str
    budget: int
    """For the union of all methods, the sum of their budgets."""
    attacked: int
    success_rate: float | None
    success_interval: Interval
    gap_to_best: float | None = None
    gap_interval: Interval | None = None
    """Paired by row, against the best method at this budget."""
    is_tied: bool = False
    """Whether it shares the highest success rate at this budget with another method."""
    variation: float | None
    """The coefficient of variation of the success rate over seeds."""
    paper_style_rate: float | None
    """Counts rows that were already misclassified as successes, as some papers do."""
    queries: float
    setup_queries: float
    quality: dict[str, float]


class Comparison(BaseModel):
    format_version: int = FORMAT_VERSION
    model: str
    complete: bool
    cells: list[Cell]
    trials: list[Trial]

    @property
    def conclusive(self) -> bool:
        return self.complete and not any(trial.inconclusive for trial in self.trials)

    @property
    def final_cells(self) -> list[Cell]:
        """The methods at the largest budget that the most methods ran at, best first."""
        by_budget = defaultdict(list)
        for cell in (cell for cell in self.cells if cell.method != UNION):
            by_budget[cell.budget].append(cell)
        return max(by_budget.values(), key=lambda cells: (len(cells), cells[0].budget))

    @property
    def conclusion(self) -> str:
        best, *others = cells = self.final_cells
        if best.success_rate is None:
            return "No row could be attacked"
        source, target = self.trials[0].from_label, self.trials[0].to_label
        result = (
            f"{best.success_rate:.1%} of {best.attacked:,} attacked "
            f"{f'“{source}” ' if source else ''}rows{f' to “{target}”' if target else ''} "
            f"within {best.budget:,} queries"
        )
        if best.is_tied:
            *names, last = (cell.method for cell in cells if cell.is_tied)
            conclusion = f"{', '.join(names)} and {last} tie: each flipped {result}"
        elif any(cell.gap_interval and cell.gap_interval[1] >= 0 for cell in others):
            conclusion = f"{best.method} flipped {result}, but is not clearly ahead"
        elif others and self.conclusive:
            conclusion = f"{best.method} leads: it flipped {result}"
        else:
            conclusion = f"{best.method} flipped {result}"
        return conclusion if self.conclusive else f"Inconclusive: {conclusion}"

    @property
    def warnings(self) -> list[str]:
        """One for each reason why a run is inconclusive, then the runs' other warnings."""
        by_reason = defaultdict(list)
        for trial in self.trials:
            for entry in trial.inconclusive:
                by_reason[entry.reason].append((trial, entry))
        warnings = [
            f"{1 + len(others)} of {len(self.trials)} runs are inconclusive, such as "
            f"{trial.method} at budget {trial.budget:,}: {entry.warning}"
            for (trial, entry), *others in by_reason.values()
        ] or ([] if self.complete else ["The comparison is incomplete: some rows did not finish."])
        warnings += dict.fromkeys(notice for trial in self.trials for notice in trial.notices)
        if reviewed := [trial for trial in self.trials if trial.rejected_count]:
            warnings.append(
                f"Verdicts reject {sum(t.rejected_count for t in reviewed):,} flipped rows in "
                f"{len(reviewed)} of {len(self.trials)} runs, and those count as survived. "
                "Review every run alike, or the unreviewed ones have an advantage."
            )
        return warnings


def load_comparison(directory: Path) -> Comparison:
    """Read comparison.json, and update each trial from its run and that run's verdicts."""
    try:
        stored = Comparison.model_validate_json((directory / COMPARISON).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read {directory / COMPARISON} ({describe_error(error)}). Remove it, and run "
            "`wordflip compare` again."
        ) from error
    trials = [
        Trial.from_run(Run.load(path), trial.method)
        if ((path := directory / trial.directory_name) / SUMMARY).exists()
        else trial
        for trial in stored.trials
    ]
    return compare_trials(stored.model, trials)


def compare_trials(model: str, trials: Sequence[Trial]) -> Comparison:
    by_budget: dict[int, dict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        by_budget[trial.budget][trial.method].append(trial)
    cells = []
    for _, methods in sorted(by_budget.items()):
        ranked = sorted(
            map(create_cell, methods.values()), key=lambda c: (-_round_rate(c), c.method)
        )
        best, *others = ranked
        for cell in others:
            gap = estimate_paired_gap(methods[cell.method], methods[best.method])
            cell.gap_to_best, cell.gap_interval = gap
            if _round_rate(cell) == _round_rate(best):
                cell.is_tied = best.is_tied = True
        cells += ranked
        by_seed = defaultdict(list)
        for trial in (trial for seeds in methods.values() for trial in seeds):
            by_seed[trial.seed].append(trial)
        unions = [_merge_trials(same) for same in by_seed.values() if len(same) == len(methods)]
        if others and unions:
            cells.append(create_cell(unions))
    complete = not any(trial.errors for trial in trials)
    return Comparison(model=model, complete=complete, cells=cells, trials=list(trials))


def _round_rate(cell: Cell) -> float:
    """Equal rates can differ in their last bits, by the order of summation."""
    return round(cell.success_rate or 0, 12)


def create_cell(seeds: Sequence[Trial]) -> Cell:
    rows = _compute_flip_rates(seeds)
    successes, misclassified = sum(rows.values()), fmean(trial.misclassified for trial in seeds)
    counts = [len(trial.flipped) for trial in seeds]
    quality = {q: mean([t.quality[q] for t in seeds if q in t.quality]) for q in QUALITY_METRICS}
    return Cell(
        method=seeds[0].method,
        budget=seeds[0].budget,
        attacked=len(rows),
        success_rate=successes / len(rows) if rows else None,
        # More seeds are not more rows, so they do not narrow the interval.
        success_interval=compute_wilson_interval(successes, len(rows)),
        variation=stdev(counts) / fmean(counts) if len(counts) > 1 and any(counts) else None,
        paper_style_rate=(successes + misclassified) / (len(rows) + misclassified)
        if rows or misclassified
        else None,
        queries=fmean(trial.queries for trial in seeds),
        setup_queries=fmean(trial.setup_queries for trial in seeds),
        quality={name: value for name, value in quality.items() if value is not None},
    )


def estimate_paired_gap(first: Sequence[Trial], second: Sequence[Trial]) -> tuple[float, Interval]:
    """Return the gap in success rate on the rows that both attacked, and its 95% interval."""
    a, b = _compute_flip_rates(first), _compute_flip_rates(second)
    return estimate_mean_gap([a[row] - b[row] for row in a if row in b])


def estimate_mean_gap(gaps: Sequence[float]) -> tuple[float, Interval]:
    """Return the mean of paired differences, and its 95% interval.

    Two pseudo-rows (Agresti and Min) keep the interval from vanishing when few rows differ.
    """
    count = len(gaps) + 2
    centre = sum(gaps) / count
    half_width = Z * math.sqrt(((sum(gap * gap for gap in gaps) + 1) / count - centre**2) / count)
    return mean(gaps) or 0.0, (max(-1.0, centre - half_width), min(1.0, centre + half_width))


def _compute_flip_rates(seeds: Iterable[Trial]) -> Mapping[int, float]:
    """Return, for each attacked row, the fraction of seeds that flipped it."""
    outcomes: dict[int, list[bool]] = defaultdict(list)
    for trial in seeds:
        for row in (*trial.flipped, *trial.survived, *trial.unanswered):
            outcomes[row].append(row in trial.flipped)
    return {row: fmean(flips) for row, flips in outcomes.items()}


def _merge_trials(trials: Sequence[Trial]) -> Trial:
    flipped = {row: edits for trial in trials for row, edits in trial.flipped.items()}
    unanswered = {row for trial in trials for row in trial.unanswered} - set(flipped)
    return Trial(
        method=UNION,
        budget=sum(trial.budget for trial in trials),
        seed=trials[0].seed,
        flipped=flipped,
        survived=sorted(
            {row for trial in trials for row in trial.survived} - {*flipped, *unanswered}
        ),
        unanswered=sorted(unanswered),
        misclassified=trials[0].misclassified,
        queries=sum(trial.queries for trial in trials),
        setup_queries=sum(trial.setup_queries for trial in trials),
        quality={},
    )
