"""Formats a run for the terminal, Markdown, notebooks and the report."""

from collections.abc import Mapping, Sequence
from html import escape

from wordflip.runs.findings import FindingExample
from wordflip.runs.rates import Interval, Outcomes, Rates
from wordflip.runs.results import Result
from wordflip.runs.summary import Summary
from wordflip.runs.visible import reveal_invisible
from wordflip.text import get_field_names, get_fields

MAX_DISPLAYED_FINDINGS, MAX_DISPLAYED_FLIPS, CONTEXT_LENGTH = 5, 5, 60
RATE_COLUMNS = ("Rows flipped", "Worst case (95%)", "Everyday (95%)")


def format_title(summary: Summary) -> str:
    return f"{summary.method} against {summary.model}"


def format_metrics(s: Summary) -> list[tuple[str, str]]:
    """Return (name, value) pairs, which contain none of the user's text."""
    others = {
        "misclassified": s.misclassified,
        "given no label": s.unanswered_originals,
        "repeats of another row": s.duplicates,
        "skipped": s.skipped - s.duplicates - s.unanswered_originals,
        "failed": s.errors,
    }
    other_counts = "".join(f", {n:,} {name}" for name, n in others.items() if n)
    success = (
        f"{format_rate(s.success_rate, s.success_interval)}, {s.flipped:,} of {s.attacked:,} rows"
    )
    verdict = "" if s.conclusive else "inconclusive"
    unanswered = f"{s.unanswered:,} rows lost their label to an edit" if s.unanswered else ""
    failure = (
        format_rate(s.failure_rate, s.failure_interval) if s.failure_rate != s.success_rate else ""
    )
    if s.is_replay:
        metrics = [
            ("Result", verdict),
            ("Saved flips", f"{s.flipped:,} still flip, {s.survived:,} fixed{other_counts}"),
            ("Still flipping", success if s.attacked else "no flip could be judged"),
            ("Unanswered", unanswered),
            ("Not fixed", failure),
            *(_format_outcomes(s.outcomes) if s.outcomes else ()),
            ("Queries", f"{s.model_calls:,} sent"),
        ]
        return [(name, value) for name, value in metrics if value]
    under_attack = format_rate(s.accuracy_under_attack, s.accuracy_under_attack_interval)
    any_change = format_rate(s.any_change_rate, s.any_change_interval)
    metrics = [
        ("Result", verdict),
        ("Rows", f"{s.attacked:,} attacked{other_counts}"),
        (
            "Clean accuracy",
            "not known" if s.clean_accuracy is None else format_rate(s.clean_accuracy),
        ),
        ("Success rate", success if s.attacked else "no row could be attacked"),
        ("Everyday rate", format_rate(s.everyday_rate, s.everyday_interval)),
        *(_format_outcomes(s.outcomes) if s.outcomes else ()),
        ("Unanswered", unanswered),
        ("Flipped or unanswered", failure),
        ("Any label change", any_change if s.rejections else ""),
        ("Accuracy under attack", under_attack),
        ("Edit rate", format_rate(s.edit_rate)),
        ("Similarity", "" if s.similarity is None else f"{s.similarity:.3f}"),
        ("Perplexity", "" if s.perplexity_change is None else f"{s.perplexity_change:+.0%}"),
        ("Grammar errors", "" if (g := s.added_grammar_errors) is None else f"{g:+.2f} a flip"),
        ("Queries", f"{s.queries:,} searching, {s.setup_queries:,} set-up, {s.model_calls:,} sent"),
        ("Usage", ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in s.usage.items())),
        *((role.title(), usage.format_cost()) for role, usage in s.assistants.items()),
        ("Time", f"{s.seconds['total']:.1f} s, {s.seconds['model']:.1f} s of it in the model"),
    ]
    return [(name, value) for name, value in metrics if value]


def _format_outcomes(outcomes: Outcomes) -> list[tuple[str, str]]:
    clean, edited = outcomes.clean, outcomes.edited
    return [
        (
            name,
            f"{format_range(a.rate, a.interval)} clean, {format_range(b.rate, b.interval)} edited",
        )
        for name, a, b in (
            ("Wrong label", clean.wrong, edited.wrong),
            ("Fallback", clean.fallback, edited.fallback),
        )
    ]


def format_range(rate: float | None, interval: Interval | None) -> str:
    if rate is None or interval is None:
        return "not tested"
    return f"{rate:.1%} ({100 * interval[0]:.1f}–{100 * interval[1]:.1f})"


def format_row_heading(flip: Result | FindingExample) -> str:
    keys = ", ".join(filter(None, [flip.id, *flip.groups.values()]))
    return f"Row {flip.row}{keys and f' ({keys})'}: {flip.label} → {flip.adversarial_label}"


def format_rate_table(rates: Mapping[str, Rates], max_rows: int | None = None) -> list[list[str]]:
    """Return the cells under `RATE_COLUMNS`, the most certainly fragile group first."""
    ranked = sorted(rates.items(), key=lambda item: (-item[1].success_interval[0], -item[1].rows))
    return [
        [
            name or "(blank)",
            f"{group.flipped:,} of {group.rows:,}",
            format_range(group.success_rate, group.success_interval),
            format_range(group.everyday_rate, group.everyday_interval),
        ]
        for name, group in ranked[:max_rows]
    ]


def format_rate(value: float | None, interval: Interval | None = None) -> str:
    if value is None:
        return ""
    suffix = f" (95% interval {interval[0]:.1%} to {interval[1]:.1%})" if interval else ""
    return f"{value:.1%}{suffix}"


def select_displayed_flips(flips: Sequence[Result]) -> list[Result]:
    return sorted(flips, key=lambda flip: (len(flip.edits), -(flip.similarity or 0)))[
        :MAX_DISPLAYED_FLIPS
    ]


def split_at_edits(flip: Result | FindingExample) -> list[list[str]]:
    """Split each field at its edits: unchanged text, before, after, unchanged text, and so on."""
    fields = []
    for name, content in zip(get_field_names(flip.text), get_fields(flip.text), strict=True):
        parts: list[str] = []
        offset = 0
        for edit in (edit for edit in flip.edits if edit.field == name):
            prefix, kept, suffix = edit.after.partition(content)
            if edit.before == content and prefix and suffix:  # Insertions on both sides.
                parts += "", "", prefix, kept, "", suffix
            else:
                parts += content[offset : edit.start], edit.before, edit.after
            offset = edit.end
        fields.append([*parts, content[offset:]])
    return fields


def create_excerpt(flip: Result | FindingExample) -> list[tuple[str, str]]:
    """Return a flip on one line, as segments that are "same", "before" or "after"."""
    segments: list[tuple[str, str]] = []
    for parts in split_at_edits(flip):
        segments += [("same", " | ")] if segments else []
        for n, part in enumerate(parts):
            if n % 3 == 0 and len(part) >= 3 * CONTEXT_LENGTH:
                part = f"{part[:CONTEXT_LENGTH]} … {part[-CONTEXT_LENGTH:]}"
            segments.append(
                (("same", "before", "after")[n % 3], reveal_invisible(part) if n % 3 else part)
            )
    return segments


def render_notebook_html(summary: Summary, flips: Sequence[Result]) -> str:
    """No script and no fixed text colour, so it suits any notebook and theme."""
    templates = {
        "same": "{}",
        "before": '<del style="background:#e5484d33">{}</del>',
        "after": '<ins style="background:#30a46c44;font-weight:600">{}</ins>',
    }
    cell = '<td style="text-align:left">{}</td>'.format
    rows = [
        cell("Finding") + cell(escape(f.title)) for f in summary.findings[:MAX_DISPLAYED_FINDINGS]
    ]
    rows += [cell(escape(name)) + cell(escape(value)) for name, value in format_metrics(summary)]
    rows += [cell("Warning") + cell(escape(warning)) for warning in summary.warnings]
    for flip in select_displayed_flips(flips):
        diff = "".join(templates[kind].format(escape(part)) for kind, part in create_excerpt(flip))
        rows.append(cell(escape(format_row_heading(flip))) + cell(diff))
    # Without these classes, the text between two dollar signs would be typeset as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(format_title(summary))}</b>'
        f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table></div>"
    )
