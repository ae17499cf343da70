"""The run page's template context. It omits the text of rows that did not flip."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from wordflip.errors import InputError
from wordflip.reports.chart import build_run_axes
from wordflip.reports.flips import (
    compute_digest,
    serialize_finding,
    serialize_row,
    serialize_verdicts,
)
from wordflip.runs.display import format_metrics
from wordflip.runs.export import FORMULA, get_csv_columns
from wordflip.runs.rates import Rates, compute_group_rates, compute_rates
from wordflip.runs.regression_display import format_finding_status
from wordflip.runs.results import FORMAT_VERSION, Result
from wordflip.runs.run import Run
from wordflip.runs.summary import Summary
from wordflip.runs.verdicts import Verdicts

MAX_LENGTH_BINS, MAX_REASONS = 5, 8


def build_run_context(run: Run) -> dict[str, Any]:
    s, warnings = run.summary, list(run.summary.warnings)
    try:
        verdicts = run.load_verdicts()
    except InputError:
        verdicts = Verdicts()
        warnings.append("A verdicts file beside this report is unreadable or of another run.")
    findings = sorted(s.findings, key=lambda finding: verdicts.is_rejected(finding.key))
    length_bins = _assign_length_bins([result for result in run.results if result.attacked])
    breakdowns = _collect_breakdowns(run, length_bins)
    # A stored summary of format version 1 left skipped rows out of accuracy under attack.
    scored = [
        r
        for r in run.results
        if r.scored and (s.format_version > 1 or r.attacked or r.status == "misclassified")
    ]
    axes = build_run_axes(s.settings["budget"], s.success_interval[1])
    search = s.model, s.method, s.settings["budget"], s.settings.get("seed")
    data = {
        "formatVersion": FORMAT_VERSION,
        "digest": compute_digest([search, [result.text for result in run.results]]),
        "attacked": s.attacked,
        "judged": len(scored),
        "unanswered": s.unanswered,
        "correct": sum(r.status == "flipped" or not r.failed for r in scored),
        "outcomes": _count_unflipped_outcomes(run),
        "budgets": axes.budgets,
        "top": axes.axis_maximum,
        "breakdowns": {facet: _serialize_rates(rates) for facet, rates in breakdowns.items()},
        "groupColumns": list(s.groups),
        "columns": get_csv_columns(run.results),
        "formula": FORMULA,
        "verdicts": serialize_verdicts(verdicts),
        "findings": list(map(serialize_finding, findings)),
        "rows": [serialize_row(result, length_bins[result.row], findings) for result in run.flips],
    }
    return {
        "s": s,
        "findings": findings,
        "finding_statuses": [(f.title, format_finding_status(f)) for f in s.finding_statuses],
        "breakdowns": breakdowns,
        "figures": format_metrics(s),
        "settings": _format_settings(s),
        "warnings": warnings,
        "applied_verdicts": verdicts.describe(run.results),
        "skip_reasons": Counter(
            r.reason for r in run.results if r.status == "skipped" and not r.unanswered
        ).most_common(MAX_REASONS),
        "axes": axes,
        "violations": _count_violations(run.results),
        "data": data,
    }


def _assign_length_bins(attacked: Sequence[Result]) -> dict[int, str]:
    """Return each row's range of token counts, shortest first. The bins are of about equal size."""
    ranked = sorted(attacked, key=lambda result: result.tokens)
    if not (lengths := [result.tokens for result in ranked]):
        return {}
    count = max(1, min(MAX_LENGTH_BINS, len(lengths) // 8))
    ends = sorted({lengths[len(lengths) * n // count - 1] for n in range(1, count + 1)})
    starts = [lengths[0], *(end + 1 for end in ends[:-1])]
    names = [f"{a}–{b}" if a < b else str(b) for a, b in zip(starts, ends, strict=True)]
    return {result.row: names[bisect_left(ends, result.tokens)] for result in ranked}


def _collect_breakdowns(run: Run, length_bins: dict[int, str]) -> dict[str, Mapping[str, Rates]]:
    """Return the rates of each table, by the name of its facet in the script."""
    s = run.summary
    kinds = s.everyday_kinds or s.settings.get("kinds", [])
    lengths = compute_group_rates(run.results, lambda result: length_bins.get(result.row), kinds)
    kind_rates = s.kinds
    if not kind_rates and not s.is_replay:
        # Format version 1 did not record which rows each kind could edit.
        kind_rates = dict.fromkeys(s.flips_by_kind, compute_rates(run.results, ()))
    return {
        "kind": kind_rates,
        "class": s.classes,
        **{f"group{index}": rates for index, rates in enumerate(s.groups.values())},
        "length": {name: lengths[name] for name in length_bins.values()},
    }


def _serialize_rates(rates: Mapping[str, Rates]) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "rows": group.rows,
            "draws": group.draws,
            "everyday": group.everyday_rate,
            "everydayInterval": group.everyday_interval,
        }
        for name, group in rates.items()
        if group.rows
    ]


def _count_unflipped_outcomes(run: Run) -> dict[str, int] | None:
    """Return the part of the worst-case outcomes that no verdict can change."""
    if (outcomes := run.summary.outcomes) is None:
        return None
    flipped = Counter(result.edited_outcome for result in run.flips)
    return {
        "rows": outcomes.rows,
        "wrong": outcomes.edited.wrong.count - flipped["wrong"],
        "fallback": outcomes.edited.fallback.count - flipped["fallback"],
    }


def _format_settings(summary: Summary) -> list[tuple[str, str]]:
    def format_value(value: object) -> str:
        match value:
            case bool():
                return "yes" if value else "no"
            case Mapping():
                return "\n".join(f"{key} = {format_value(item)}" for key, item in value.items())
            case list() | tuple():
                return ", ".join(map(format_value, value))
        return "" if value is None else str(value)

    settings = summary.settings.items()
    return [(name.replace("_", "-"), text) for name, v in settings if (text := format_value(v))]


def _count_violations(results: Sequence[Result]) -> list[tuple[str, int, list[str]]]:
    """Return each violation reason, its row count and its most common single substitutions."""
    rows: Counter[str] = Counter()
    substitutions: dict[str, Counter[str]] = defaultdict(Counter)
    for result in (result for result in results if result.rejected):
        rows.update(dict.fromkeys((violation.reason for violation in result.rejected), 1))
        for violation in result.rejected:
            # Several edits cannot be attributed to one, and a long edit would disclose the row.
            if len(edits := violation.edits) == 1 and len(edits[0].before.split()) <= 2:
                substitutions[violation.reason][f"{edits[0].before} → {edits[0].after}"] += 1
    return [
        (reason, count, [substitution for substitution, _ in substitutions[reason].most_common(4)])
        for reason, count in rows.most_common(MAX_REASONS)
    ]
