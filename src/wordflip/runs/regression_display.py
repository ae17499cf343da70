"""Formats a diff or a replay's comparison for the terminal and Markdown."""

from collections.abc import Sequence

from wordflip.runs.diff import Diff, format_row_key
from wordflip.runs.findings import FindingStatus
from wordflip.runs.rates import Interval
from wordflip.runs.regression import Regression, RegressionReport
from wordflip.text import get_fields

MAX_LISTED_ROWS, MAX_TEXT_LENGTH = 10, 300
_OUTCOME_NAMES = {"wrong": "Wrong or unanswered", "fallback": "Fallback"}


def format_report_metrics(report: RegressionReport) -> list[tuple[str, str]]:
    """Return (name, value) pairs, which contain none of the user's text."""
    edited = "clean or edited" if isinstance(report, Diff) else "clean or randomly edited"
    scope_names = {"clean": "clean", "edited": edited}
    metrics = [("Rows compared", f"{report.compared:,}")]
    metrics += [
        (f"{_OUTCOME_NAMES[outcome]}, {scope_names[scope]}", f"{r.before:.1%} → {r.after:.1%}")
        for scope, rates in report.rates.items()
        for outcome, r in rates.items()
    ]
    if not isinstance(report, Diff):
        return metrics
    d = report
    return [
        *metrics,
        (
            "Flipped, wrong or unanswered",
            _format_change(d.failure_rate_before, d.failure_rate_after, d.failure_change_interval),
        ),
        ("Rows attacked in both", f"{d.paired:,}"),
        ("Success rate", _format_change(d.rate_before, d.rate_after, d.change_interval)),
    ]


def format_changed_rows(diff: Diff) -> list[tuple[str, str]]:
    """Return (name, value) pairs, whose values may quote ids and group values."""

    def format_rows(rows: Sequence[int]) -> str:
        names = [f"{n} [{key}]" if (key := diff.row_keys.get(n)) else str(n) for n in rows]
        listed = ", ".join(names[:MAX_LISTED_ROWS] + ["…"] * (len(rows) > MAX_LISTED_ROWS))
        return f"{len(rows):,} (row{'s' * (len(rows) > 1)} {listed})" if rows else "0"

    return [
        ("Fixed", format_rows(diff.fixed)),
        ("Newly flipped", format_rows(diff.newly_flipped)),
        ("Newly unanswered", format_rows(diff.newly_unanswered)),
        ("Newly misclassified", format_rows(diff.newly_misclassified)),
        ("No longer misclassified", format_rows(diff.no_longer_misclassified)),
    ]


def format_finding_status(finding: FindingStatus) -> str:
    return f"{finding.status}, {finding.remaining:,} of {finding.rows:,} known flips remain"


def format_regression(regression: Regression) -> str:
    key = format_row_key(regression.id, regression.groups)
    text = " | ".join(get_fields(regression.text))
    return (
        f"{key and f'[{key}] '}{regression.kind or 'clean'}, {regression.label} → "
        f"{regression.prediction or 'no label'}: "
        f"{text[:MAX_TEXT_LENGTH]}{'…' * (len(text) > MAX_TEXT_LENGTH)}"
    )


def _format_change(before: float | None, after: float | None, interval: Interval) -> str:
    if before is None or after is None:
        return "not known"
    low, high = (100 * end for end in interval)
    change = f"{100 * (after - before):+.1f} points (paired 95% interval {low:+.1f} to {high:+.1f})"
    return f"{before:.1%} → {after:.1%}, {change}"
