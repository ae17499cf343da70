"""A gate's checks as JUnit XML and as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from xml.etree import ElementTree

from wordflip.gate.checks import Check
from wordflip.runs.diff import Diff, format_row_key
from wordflip.runs.display import (
    MAX_DISPLAYED_FLIPS,
    RATE_COLUMNS,
    create_excerpt,
    format_metrics,
    format_rate,
    format_rate_table,
    format_title,
    select_displayed_flips,
)
from wordflip.runs.findings import Finding, FindingStatus
from wordflip.runs.regression import RegressionReport, Replay
from wordflip.runs.regression_display import (
    format_changed_rows,
    format_finding_status,
    format_regression,
    format_report_metrics,
)
from wordflip.runs.run import Run

MAX_FINDINGS = 10
type Subject = Run | Diff | None
"""None if the command did not finish."""


def format_junit(checks: Sequence[Check], subject: Subject) -> str:
    counts = {"tests": str(len(checks)), "failures": str(sum(not c.passed for c in checks))}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="wordflip", errors="0")
    for name, passed, detail in checks:
        case = ElementTree.SubElement(suite, "testcase", classname="wordflip", name=name)
        if passed:
            ElementTree.SubElement(case, "system-out").text = detail
        else:
            ElementTree.SubElement(case, "failure", message=detail).text = detail
    if subject:
        title, metrics, warnings = _describe_subject(subject)
        lines = [title, *map(": ".join, metrics), *warnings]
        ElementTree.SubElement(suite, "system-out").text = "\n".join(lines)
    ElementTree.indent(root)
    xml = ElementTree.tostring(root, "unicode")
    # These characters are invalid in XML, even when escaped.
    valid_xml = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", xml)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{valid_xml}\n'


def format_markdown(checks: Sequence[Check], subject: Subject) -> str:
    failed, passed = ([c for c in checks if c.passed is value] for value in (False, True))
    blocks = ["## wordflip" + (f": gate {'failed' if failed else 'passed'}" if checks else "")]
    # Only the detail of a command that stopped can quote the user's text.
    quote = str if subject else _format_code_span
    blocks.append("\n".join(f"- **FAIL**: {quote(check.detail)}" for check in failed))
    if subject:
        title, metrics, warnings = _describe_subject(subject)
        blocks += _format_code_span(title), *_format_findings(subject)
        if isinstance(subject, Diff):
            metrics += [(name, _format_cell(rows)) for name, rows in format_changed_rows(subject)]
        elif kinds := format_rate_table(subject.summary.kinds):
            rows = ([_format_cell(kind), *cells] for kind, *cells in kinds)
            blocks.append(_format_table(["Kind", *RATE_COLUMNS], rows))
        blocks.append(_format_table(["Figure", "Value"], metrics))
        blocks.append("\n".join(f"- pass: {check.detail}" for check in passed))
        blocks += (f"Warning: {_format_code_span(warning)}" for warning in warnings)
        blocks += _format_examples(subject)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _get_report(subject: Run | Diff) -> RegressionReport | None:
    if isinstance(subject, Diff):
        return subject
    return subject.comparison if isinstance(subject, Replay) else None


def _describe_subject(subject: Run | Diff) -> tuple[str, list[tuple[str, str]], list[str]]:
    """Return the title, the metrics and the warnings."""
    metrics = format_report_metrics(report) if (report := _get_report(subject)) else []
    if isinstance(subject, Diff):
        return f"diff: {subject.verdict}", metrics, subject.warnings
    summary = subject.summary
    return format_title(summary), metrics + format_metrics(summary), summary.warnings


def _format_findings(subject: Run | Diff) -> Iterator[str]:
    findings: Sequence[Finding | FindingStatus] = (
        subject.findings if isinstance(subject, Diff | Replay) else subject.summary.findings
    )
    for number, finding in enumerate(findings[:MAX_FINDINGS], 1):
        if isinstance(finding, FindingStatus):
            detail = f"{format_finding_status(finding)}."
        else:
            rate = format_rate(finding.rate, finding.interval)
            detail = f"{rate} of {finding.rows:,} rows. {_format_code_span(finding.advice)}"
        yield f"Finding {number}, {_format_code_span(finding.title)}: {detail}"


def _format_examples(subject: Run | Diff) -> Iterator[str]:
    if report := _get_report(subject):
        for regression in report.regressions[:MAX_DISPLAYED_FLIPS]:
            detail = _format_code_span(format_regression(regression))
            yield f"Row {regression.row} got worse: {detail}"
    templates = {"same": "{}", "before": "[{} → ", "after": "{}]"}
    for flip in select_displayed_flips(subject.flips if isinstance(subject, Run) else []):
        key = format_row_key(flip.id, flip.groups)
        change = _format_code_span(f"{key and f'[{key}] '}{flip.label} → {flip.adversarial_label}")
        diff = "".join(templates[kind].format(part) for kind, part in create_excerpt(flip))
        yield f"Row {flip.row}, {change}: {_format_code_span(diff)}"


def _format_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    header, *lines = (f"| {' | '.join(cells)} |" for cells in (columns, *rows))
    return "\n".join([header, "|---" * len(columns) + "|", *lines])


def _format_cell(text: str) -> str:
    """In a table, a pipe ends the cell even inside a code span, so a look-alike replaces it."""
    return _format_code_span(text.replace("|", "\N{BROKEN BAR}"))


def _format_code_span(text: str) -> str:
    """Quote `text` so that no link, image, mention or HTML takes effect."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    line = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text)
    return f"{fence} {line} {fence}"
