"""Print what changed against a baseline."""

from collections.abc import Sequence

from wordflip.cli.summary import print_metrics, print_warnings
from wordflip.cli.terminal import get_console, sanitize
from wordflip.runs.diff import Diff
from wordflip.runs.display import MAX_DISPLAYED_FLIPS
from wordflip.runs.findings import FindingStatus
from wordflip.runs.regression import RegressionReport, Replay
from wordflip.runs.regression_display import (
    format_changed_rows,
    format_finding_status,
    format_regression,
    format_report_metrics,
)
from wordflip.runs.run import Run


def print_diff(heading: str, diff: Diff) -> None:
    print_metrics(heading, format_report_metrics(diff) + format_changed_rows(diff))
    _print_findings(diff.findings)
    _print_regressions(diff)
    print_warnings(diff.warnings)


def print_replay(run: Run) -> None:
    if not isinstance(run, Replay):
        return
    _print_findings(run.findings)
    if report := run.comparison:
        verdict = "worse" if report.is_worse else "not worse beyond chance"
        if report.inconclusive or run.summary.inconclusive:
            verdict = "inconclusive"
        get_console().print()
        print_metrics(f"Against the baseline: {verdict}", format_report_metrics(report))
        _print_regressions(report)


def _print_findings(findings: Sequence[FindingStatus]) -> None:
    if findings:
        get_console().print()
        print_metrics("Findings", [(f.title, format_finding_status(f)) for f in findings])


def _print_regressions(report: RegressionReport) -> None:
    for regression in report.regressions[:MAX_DISPLAYED_FLIPS]:
        line = sanitize(f"Row {regression.row} got worse: {format_regression(regression)}")
        get_console().print(f"\n{line}")
