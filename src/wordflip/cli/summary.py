"""The closing summary of a run."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from rich.table import Table
from rich.text import Text

from wordflip.cli.report import print_report_path
from wordflip.cli.terminal import get_console, sanitize
from wordflip.runs.display import (
    MAX_DISPLAYED_FINDINGS,
    RATE_COLUMNS,
    create_excerpt,
    format_metrics,
    format_rate_table,
    format_row_heading,
    format_title,
    select_displayed_flips,
)
from wordflip.runs.findings import Finding, FindingExample
from wordflip.runs.rates import Rates
from wordflip.runs.results import Result
from wordflip.runs.run import Run
from wordflip.runs.summary import Summary

MAX_GROUP_ROWS, MAX_TRANSITIONS, MAX_LANGUAGES = 3, 3, 5


def print_run(run: Run) -> None:
    console = get_console()
    _print_findings(run.summary.findings)
    print_metrics(format_title(run.summary), format_metrics(run.summary))
    if not run.summary.is_replay:
        _print_breakdowns(run.summary)
    for flip in () if run.summary.findings else select_displayed_flips(run.flips):
        console.print(Text(f"\n{sanitize(format_row_heading(flip))}", "bold"))
        console.print(highlight_edits(flip))
    print_warnings(run.summary.warnings)
    settings = run.summary.settings
    if settings.get("from_label") and {"disguise", "padding"}.isdisjoint(settings.get("kinds", ())):
        console.print("\nFor a spam or abuse filter, also try --kinds default,disguise,padding.")
    if run.folder:
        print_report_path(run.folder)


def _print_findings(findings: Sequence[Finding]) -> None:
    if not findings:
        return
    table = Table.grid(padding=(0, 1))
    advised_kinds = set()
    for number, finding in enumerate(findings[:MAX_DISPLAYED_FINDINGS], 1):
        low, high = finding.interval
        title = Text.assemble(
            (sanitize(finding.title), "bold"), (f" ({low:.0%}–{high:.0%})", "dim")
        )
        example = finding.examples[0]
        heading = Text(sanitize(format_row_heading(example)), "dim")
        lines = [title, heading, highlight_edits(example)]
        if finding.kind not in advised_kinds:
            advised_kinds.add(finding.kind)
            lines.append(Text(f"Fix: {sanitize(finding.advice)}", "cyan"))
        table.add_row(f"{number}.", Text("\n").join(lines))
    shown = f", {MAX_DISPLAYED_FINDINGS} of {len(findings)}" * (len(findings) > table.row_count)
    get_console().print(Text(f"Findings{shown} (with 95% intervals)", "bold"), table, "")


def _print_breakdowns(summary: Summary) -> None:
    kinds = summary.kinds
    print_rate_table("Kind", {kind: rates for kind, rates in kinds.items() if rates.flipped})
    _print_list(
        "No flip", [kind for kind, rates in kinds.items() if rates.rows and not rates.flipped]
    )
    _print_list("No row to edit", [kind for kind, rates in kinds.items() if not rates.rows])
    if summary.languages.keys() - {"english"}:
        for name, usage in list(summary.languages.items())[:MAX_LANGUAGES]:
            _print_list(f"Kinds for {name} ({usage.rows:,} rows)", usage.kinds or ["none"])
    for heading, rates in [("Class", summary.classes), *summary.groups.items()]:
        print_rate_table(heading, rates, MAX_GROUP_ROWS)
    if len(summary.classes) > 2:
        counts = Counter(
            {
                f"{a} → {b}": n
                for a, targets in summary.transitions.items()
                for b, n in targets.items()
            }
        )
        _print_list(
            "Most flips", [f"{pair} ({n:,})" for pair, n in counts.most_common(MAX_TRANSITIONS)]
        )


def _print_list(heading: str, items: Sequence[str]) -> None:
    if items:
        get_console().print(Text.assemble((f"{heading}: ", "dim"), sanitize(", ".join(items))))


def print_rate_table(heading: str, rates: Mapping[str, Rates], max_rows: int | None = None) -> None:
    if not (rows := format_rate_table(rates, max_rows)):
        return
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column(Text(sanitize(heading)), overflow="fold")
    for name in RATE_COLUMNS:
        table.add_column(name, justify="right", no_wrap=True)
    for cells in rows:
        table.add_row(*(Text(sanitize(cell)) for cell in cells))
    get_console().print("", table)
    if len(rates) > len(rows):
        get_console().print(f"and {len(rates) - len(rows):,} more in the report", style="dim")


def print_metrics(heading: str, rows: Iterable[tuple[str, str]]) -> None:
    table = Table.grid(padding=(0, 2))
    for name, value in rows:
        table.add_row(Text(sanitize(name), "dim"), Text(sanitize(value)))
    get_console().print(Text(sanitize(heading), "bold"), table)


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        get_console().print(Text(f"\nWarning: {sanitize(warning)}", "yellow"))


def highlight_edits(flip: Result | FindingExample) -> Text:
    """Format each edit as [old → new], which is readable without colour."""
    text = Text()
    for kind, part in create_excerpt(flip):
        if kind == "before":
            text.append("[").append(sanitize(part), "red").append(" → ")
        elif kind == "after":
            text.append(sanitize(part), "bold green").append("]")
        else:
            text.append(sanitize(part))
    return text
