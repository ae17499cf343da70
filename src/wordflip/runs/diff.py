"""Two runs, row by row."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from wordflip.data.label_sets import collect_members, get_members
from wordflip.errors import InputError
from wordflip.runs.comparison import estimate_mean_gap
from wordflip.runs.findings import FindingStatus
from wordflip.runs.rates import Interval, mean
from wordflip.runs.regression import (
    Observation,
    PairedRow,
    RegressionReport,
    RowObservations,
    Severity,
    compare_rows,
    observe_result,
)
from wordflip.runs.results import Result
from wordflip.runs.run import Run
from wordflip.runs.store import describe_differences
from wordflip.runs.suite import load_predicted_results
from wordflip.runs.validity import assess_diff
from wordflip.text import Input

DiffVerdict = Literal["better", "worse", "within chance", "inconclusive"]
_NEUTRAL_SETTINGS = ("seed", "limit", "label_map", "from_label", "flips_of", "id", "group_by")
"""Settings that do not change how hard a paired row is searched."""


class Diff(RegressionReport):
    """Rows are numbered as in the second run.

    `compared` counts the rows that both runs predicted and either tested. `inconclusive` has the
    first run's reasons, the second's, then those of the pairing.
    """

    verdict: DiffVerdict
    failure_rate_before: float
    """The fraction of compared rows that are flipped, misclassified or unanswered."""
    failure_rate_after: float
    failure_change_interval: Interval
    paired: int
    """Rows that both runs attacked. The success rates are over these."""
    rate_before: float | None
    rate_after: float | None
    change: float
    change_interval: Interval
    fixed: list[int]
    newly_flipped: list[int]
    newly_unanswered: list[int]
    newly_misclassified: list[int]
    no_longer_misclassified: list[int]
    row_keys: dict[int, str]
    """The `--id` and `--group-by` values of each compared row that has any."""
    findings: list[FindingStatus]
    """The findings of the first run."""
    warnings: list[str]


def diff_runs(before: Run, after: Run) -> Diff:
    old_rows, new_rows = _index_results(before), _index_results(after)
    old_labels = collect_members(
        [*(result.label for result in before.results), before.summary.fallback]
    )
    shared = [(old_rows[key], new) for key, new in new_rows.items() if key in old_rows]
    compared = [
        (old, _align_result(old, new, old_labels))
        for old, new in shared
        if old.tested or new.tested
    ]
    if not compared:
        raise InputError(
            "No text was tested in both runs. Give two runs on the same data, with the same "
            "--limit and --seed."
        )

    def select_rows(predicate: Callable[[Result, Result], bool]) -> list[int]:
        return [new.row for old, new in compared if predicate(old, new)]

    flips = [
        (old.status == "flipped", new.status == "flipped")
        for old, new in compared
        if old.attacked and new.attacked
    ]
    change, change_interval = estimate_mean_gap([new - old for old, new in flips])
    _, (low, high) = estimate_mean_gap([new.failed - old.failed for old, new in compared])
    row_count = min(sum(r.tested for r in rows.values()) for rows in (old_rows, new_rows))
    changed_settings = describe_differences(_describe_search(before), _describe_search(after))
    reasons = list(assess_diff(sum(old.tested for old, _ in compared), row_count, changed_settings))
    has_fallback = before.summary.fallback is not None
    paired_rows = list(_pair_rows(compared, before, after))
    report = compare_rows(paired_rows, has_fallback, "searched")
    if any(old.draws for old, _ in compared):
        # The draws vary less between runs than the searches do, so they show a smaller loss.
        drawn_rows = [
            replace(row, before=_select_drawn(row.before, old), after=_select_drawn(row.after, new))
            for row, (old, new) in zip(paired_rows, compared, strict=True)
        ]
        drawn_tests = compare_rows(drawn_rows, has_fallback, "drawn").tests
        report.tests += [test for test in drawn_tests if test.scope in ("edited", "kind")]
    report.inconclusive = [*before.summary.inconclusive, *after.summary.inconclusive, *reasons]
    return Diff(
        **dict(report),
        verdict=_choose_verdict(report, has_fewer_failures=high < 0),
        failure_rate_before=sum(old.failed for old, _ in compared) / len(compared),
        failure_rate_after=sum(new.failed for _, new in compared) / len(compared),
        failure_change_interval=(low, high),
        paired=len(flips),
        rate_before=mean([old for old, _ in flips]),
        rate_after=mean([new for _, new in flips]),
        change=change,
        change_interval=change_interval,
        fixed=select_rows(lambda old, new: old.status == "flipped" and new.status == "survived"),
        newly_flipped=select_rows(lambda old, new: not old.failed and new.status == "flipped"),
        newly_unanswered=select_rows(lambda old, new: new.unanswered and not old.unanswered),
        newly_misclassified=select_rows(
            lambda old, new: old.status != "misclassified" == new.status
        ),
        no_longer_misclassified=select_rows(
            lambda old, new: old.status == "misclassified" and new.correct
        ),
        row_keys={
            new.row: key for _, new in compared if (key := format_row_key(new.id, new.groups))
        },
        findings=list(_assess_findings(compared, before, after)),
        warnings=[
            *(reason.warning for reason in reasons),
            *report.list_notices(),
            *(
                f"In the {name} run: {reason.warning}"
                for name, run in (("first", before), ("second", after))
                for reason in run.summary.inconclusive
            ),
        ],
    )


def format_row_key(row_id: str | None, groups: Mapping[str, str]) -> str:
    values = [] if row_id is None else [row_id]
    return ", ".join([*values, *(f"{column}={value}" for column, value in groups.items())])


def _choose_verdict(report: RegressionReport, has_fewer_failures: bool) -> DiffVerdict:
    if report.inconclusive:
        return "inconclusive"
    if report.is_worse:
        return "worse"
    # Fewer fallbacks are no improvement if wrong labels took their place.
    has_more_wrong = any(
        test.outcome == "wrong" and test.kind is None and test.losses > test.gains
        for test in report.tests
    )
    return "better" if has_fewer_failures and not has_more_wrong else "within chance"


def _pair_rows(
    pairs: Sequence[tuple[Result, Result]], before: Run, after: Run
) -> Iterator[PairedRow]:
    old_kinds, new_kinds = (
        {result.row: {flip.kind for flip in result.flips} for result in run.results}
        for run in (before, after)
    )
    for old, new in pairs:
        # A flip that one run's verdicts reject is left out of both, or it would count as a change.
        rejected = (old_kinds[old.row] - {flip.kind for flip in old.flips}) | (
            new_kinds[new.row] - {flip.kind for flip in new.flips}
        )
        first = _observe_row(old, before.summary.fallback, rejected)
        second = _observe_row(new, after.summary.fallback, rejected)
        yield PairedRow(
            result=new,
            before=first,
            after=second,
            is_stable=old.status == "survived" and not old.rejections,
            has_fixed_flip=not second.clean.severity and bool(first.edited.keys() - second.edited),
        )


def _observe_row(result: Result, fallback: str | None, rejected: set[str]) -> RowObservations:
    clean, flips = observe_result(result, fallback)
    edited = {kind: flip for kind, flip in flips.items() if kind not in rejected}
    if result.status == "unanswered" or (result.flips and result.abstentions):
        # The kind of an unanswered edit is not stored, so it counts against each.
        unanswered = Observation(Severity.WRONG, result.text, None)
        edited |= dict.fromkeys(result.edit_counts or ["synonym"], unanswered)
    return RowObservations(clean, edited)


def _select_drawn(observations: RowObservations, result: Result) -> RowObservations:
    """Keep the kinds whose random draw flipped the row, or that may have had no answer."""
    items = observations.edited.items()
    edited = {k: o for k, o in items if result.draws.get(k) or o.prediction is None}
    return RowObservations(observations.clean, edited)


def _assess_findings(
    pairs: Sequence[tuple[Result, Result]], before: Run, after: Run
) -> Iterator[FindingStatus]:
    new_keys = {finding.key for finding in after.summary.findings}
    for finding in before.summary.findings:
        if not (rows := [new for old, new in pairs if finding.key in old.finding_keys]):
            continue
        remaining = sum(
            finding.key in row.finding_keys
            or (row.failed and row.status != "flipped")
            or any(
                finding.rule.matches(edit, row.label, row.text)
                for flip in row.flips
                for edit in flip.edits
            )
            for row in rows
        )
        # A search keeps one flip of a kind, so another of that kind may hide the rule's own.
        hidden_count = sum(any(f.kind == finding.kind for f in row.flips) for row in rows)
        yield FindingStatus(
            key=finding.key,
            title=finding.title,
            status="not fixed"
            if remaining or finding.key in new_keys
            else "unconfirmed"
            if 2 * hidden_count > len(rows)
            else "fixed",
            rows=len(rows),
            remaining=remaining,
        )


def _index_results(run: Run) -> dict[tuple[Input, int], Result]:
    """Keyed by text, since a row's number moves when its file is edited.

    The second part of a key separates rows that give one text different labels.
    """
    occurrences: Counter[Input] = Counter()
    indexed = {}
    for result in load_predicted_results(run):
        occurrences[result.text] += 1
        indexed[result.text, occurrences[result.text]] = result
    return indexed


def _align_result(old: Result, new: Result, old_labels: set[str]) -> Result:
    """Without a gold label the first run's prediction is the reference, as in `replay`."""
    comparable = not new.labelled and new.correct and old.correct
    if comparable and old_labels.issuperset(get_members(new.label)) and new.label != old.label:
        return replace(new, status="misclassified", label=old.label)
    return new


def _describe_search(run: Run) -> dict[str, Any]:
    settings = run.summary.settings.items()
    return {"method": run.summary.method} | {
        k: v for k, v in settings if k not in _NEUTRAL_SETTINGS
    }
