"""The gate's checks. A low success rate counts only if the run is conclusive."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wordflip.gate.limits import OUTCOMES, list_failures
from wordflip.runs.display import format_rate
from wordflip.runs.rates import compute_wilson_interval
from wordflip.runs.regression import PairedTest, RegressionReport
from wordflip.runs.run import Run
from wordflip.runs.summary import Summary
from wordflip.runs.validity import InconclusiveReason
from wordflip.settings.gate import OVERALL, GateSettings


class Check(NamedTuple):
    name: str
    passed: bool
    detail: str


_PASS_DETAILS = {
    "rows tested": "Enough rows were tested in full.",
    "complete": "Every row finished.",
    "more than one label": "The model gave more than one label.",
    "answered": "The model gave a known label for most edited texts.",
}
_CHECK_NAMES = {
    InconclusiveReason.INCOMPLETE: "complete",
    InconclusiveReason.SINGLE_LABEL: "more than one label",
    InconclusiveReason.CONTROLS_CHANGED: "more than one label",
    InconclusiveReason.TARGET_NEVER_PREDICTED: "more than one label",
    InconclusiveReason.UNKNOWN_LABELS: "answered",
    InconclusiveReason.MOSTLY_UNANSWERED: "answered",
}
"""Every other reason fails "rows tested"."""
_SCOPE_NAMES = {"clean": "clean text", "edited": "edited text", "overall": "clean or edited text"}


def run_checks(run: Run, settings: GateSettings) -> list[Check]:
    summary = run.summary
    return [
        *_check_limits(summary, settings),
        *(_check_named_limit(run, *limit) for limit in settings.fail_above.items() if limit[0]),
        *_check_validity(summary),
        _check_reuse(summary),
    ]


def check_regression(report: RegressionReport) -> Iterator[Check]:
    """Yield a check for each test over all kinds, and for each kind that is worse."""
    for test in report.tests:
        if test.is_worse or test.scope in ("clean", "edited"):
            yield _describe_test(test)


def check_comparison_validity(report: RegressionReport) -> Check:
    if messages := " ".join(dict.fromkeys(entry.message for entry in report.inconclusive)):
        return Check("comparable", False, f"The comparison is inconclusive. {messages}")
    return Check("comparable", True, f"{report.compared:,} rows were compared.")


def _describe_test(test: PairedTest) -> Check:
    scope = f"{_format_name(test.kind)} edits" if test.kind else _SCOPE_NAMES[test.scope]
    if test.edits == "searched" and test.scope != "clean":
        scope += " in the worst case"
    outcome = "wrong labels" if test.outcome == "wrong" else "failures"
    verdict = "rose beyond chance" if test.is_worse else "did not rise beyond chance"
    return Check(
        f"{outcome} on {scope}",
        not test.is_worse,
        f"{outcome.capitalize()} on {scope} {verdict}: {test.losses:,} rows got worse "
        f"({test.stable_losses:,} that no edit had flipped), against {test.gains:,} credited "
        "as better.",
    )


def _check_named_limit(run: Run, name: str, maximum: float) -> Check:
    title = f"{_format_name(name)} {'rate' if name in OUTCOMES else 'success rate'}"
    if not (failures := list_failures(run, name)):
        return Check(title, False, f"The {title} is unknown, since no row tested it.")
    count, total = sum(failures), len(failures)
    rate = format_rate(count / total, compute_wilson_interval(count, total))
    return Check(
        title,
        count / total <= maximum,
        f"The {title} is {rate}, {count:,} of {total:,} rows; the most allowed is "
        f"{maximum * 100:g}%.",
    )


def _format_name(kind: str) -> str:
    """A plug-in chooses its kind's name, and a check's detail is not quoted in Markdown."""
    return re.sub(r"[^\w-]", "", kind)


def _check_limits(summary: Summary, settings: GateSettings) -> Iterator[Check]:
    accuracy = format_rate(summary.accuracy_under_attack, summary.accuracy_under_attack_interval)
    if (maximum := settings.fail_above.get(OVERALL)) is not None:
        rate = format_rate(summary.failure_rate, summary.failure_interval) or "unknown"
        also_counted = "misclassified and unanswered" if summary.is_replay else "unanswered"
        differs = summary.failure_rate != summary.success_rate
        name = f"success rate, counting {also_counted} rows," if differs else "success rate"
        yield Check(
            "success rate",
            summary.failure_rate is not None and summary.failure_rate <= maximum,
            f"The {name} is {rate}; the most allowed is {maximum * 100:g}%."
            + (accuracy and f" Accuracy under attack is {accuracy}."),
        )
    if (minimum := settings.min_accuracy) is not None:
        yield Check(
            "accuracy under attack",
            summary.accuracy_under_attack is not None and summary.accuracy_under_attack >= minimum,
            f"Accuracy under attack is {accuracy or 'unknown'}; "
            f"the least allowed is {minimum * 100:g}%.",
        )


def _check_validity(summary: Summary) -> Iterator[Check]:
    for name, pass_detail in _PASS_DETAILS.items():
        messages = " ".join(
            entry.message
            for entry in summary.inconclusive
            if _CHECK_NAMES.get(entry.reason, "rows tested") == name
        )
        detail = f"The run is inconclusive. {messages}" if messages else pass_detail
        yield Check(name, not messages, detail)


def _check_reuse(summary: Summary) -> Check:
    if count := summary.reused_answers:
        detail = f"{count:,} answers came from an earlier run. Choose a new --out."
        return Check("fresh answers", False, detail)
    return Check("fresh answers", True, "No answer came from an earlier run.")
