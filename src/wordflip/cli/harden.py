"""`wordflip harden`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.text import Text

import wordflip
from wordflip.cli.options import Out, with_settings
from wordflip.cli.resumable import choose_output_directory, track_progress
from wordflip.cli.terminal import get_console, sanitize
from wordflip.settings.harden import UNSUPPORTED_SETTINGS, HardenSettings

if TYPE_CHECKING:
    from wordflip.hardening.hardening import Change, Changes, Hardening, RobustnessMetrics
    from wordflip.hardening.repairs import Selection


@with_settings(HardenSettings, exclude=UNSUPPORTED_SETTINGS)
def harden(
    data: Annotated[str, typer.Argument(metavar="TRAIN", help="The model's training data.")],
    model: Annotated[
        str | None,
        typer.Option(
            metavar="SPEC",
            help="sklearn: and hf: are retrained, and others get a normalizer. Optional.",
        ),
    ] = None,
    out: Out = None,
    **settings: Any,
) -> None:
    """Choose a repair for the model, apply it, and attack the model afresh."""
    from wordflip.cli.summary import print_metrics, print_warnings

    out = out or choose_output_directory(f"{Path(data).stem}-harden")
    with track_progress(out) as on_progress:
        hardening = wordflip.harden(data, model, out=out, progress=on_progress, **settings)
    metrics = {
        "Lines": ", ".join(f"{n:,} {origin}" for origin, n in hardening.written.items()),
        "Queries": hardening.model_calls and f"{hardening.model_calls:,} sent",
        "Flipped by": hardening.selection and ", ".join(hardening.selection.weak_kinds),
        "Held out": hardening.held_out and f"{hardening.held_out:,} rows",
        "Before is": hardening.baseline,
    }
    rows = [*metrics.items(), *(("Finding", title) for title in hardening.findings)]
    print_metrics("Hardening", [(name, value) for name, value in rows if value])
    if hardening.selection and hardening.selection.trials:
        _print_trials(hardening.selection)
    if hardening.before and hardening.after and hardening.changes:
        heading = "Rejected" if hardening.rejected else "After"
        after = hardening.rejected or hardening.after
        _print_comparison(hardening.before, after, hardening.changes, heading)
        _print_kinds(hardening.before, after, hardening.changes)
    print_warnings(hardening.warnings)
    console = get_console()
    if hardening.selection:
        console.print(Text(f"\n{sanitize(_describe_choice(hardening))}", "bold"))
    paths = {
        "Training data:": hardening.data,
        "Your model, unchanged:" if hardening.rejection else "New model:": hardening.model,
        "Normalizer to put in front of your model:": hardening.normalizer,
    }
    for name, path in paths.items():
        if path:
            console.print(name, sanitize(str(path)), soft_wrap=True)


def _describe_choice(hardening: Hardening) -> str:
    assert hardening.selection
    repair, reason = hardening.selection.repair, hardening.selection.reason
    if hardening.rejection == reason:
        return f"Your model stands: {reason}."
    if hardening.rejection:
        return f"Your model stands. The best repair, {repair}, was rejected: {hardening.rejection}."
    refitted = " It was then refitted with the held-out rows." * hardening.is_refitted
    return f"Chose {repair}: {reason}.{refitted}"


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.table import Column, Table

    columns = (Column(heading, overflow="fold") for heading in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for cells in rows:
        table.add_row(*(Text(sanitize(cell)) for cell in cells))
    get_console().print(table)


def _format_rate(rate: float | None) -> str:
    return "" if rate is None else f"{rate:.1%}"


def _format_change(change: Change | None) -> str:
    if not change:
        return ""
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(
        *(100 * x for x in (change.value, *change.interval))
    )


def _print_trials(selection: Selection) -> None:
    _print_table(
        [f"Accuracy on {selection.rows:,} validation rows", "Unedited", "Edited", ""],
        (
            [
                str(trial.repair),
                *map(_format_rate, (trial.clean_accuracy, trial.edited_accuracy)),
                "best" if trial.repair == selection.repair else trial.objection or "",
            ]
            for trial in selection.trials
        ),
    )


def _print_comparison(
    before: RobustnessMetrics, after: RobustnessMetrics, changes: Changes, heading: str
) -> None:
    def format_column(s: RobustnessMetrics) -> dict[str, str]:
        worst, edited = s.worst_class, s.outcomes.edited if s.outcomes else None
        return {
            "Clean accuracy": _format_rate(s.clean_accuracy),
            "  Wrong label": _format_rate(s.wrong_rate),
            "  Fallback": _format_rate(s.fallback_rate),
            "  Worst class": _format_rate(worst.recall if worst else None),
            "Success rate": _format_rate(s.success_rate),
            "  95% interval": " to ".join(map(_format_rate, s.success_interval)),
            "  Rows flipped": f"{s.flipped:,} of {s.attacked:,}",
            "Everyday rate": _format_rate(s.everyday_rate),
            "Accuracy under attack": _format_rate(s.accuracy_under_attack),
            "  Wrong label ": _format_rate(edited.wrong.rate if edited else None),
            "  Fallback ": _format_rate(edited.fallback.rate if edited else None),
        }

    paired = {"Clean accuracy": changes.clean_accuracy, "  Wrong label": changes.wrong_rate}
    old, new = format_column(before), format_column(after)
    title = "Inconclusive attack" if before.inconclusive or after.inconclusive else "Fresh attack"
    _print_table(
        [title, "Before", heading, "Paired change (95%)"],
        ([k, old[k], new[k], _format_change(paired.get(k))] for k in old if old[k] or new[k]),
    )
    if before.worst_class and after.worst_class:
        labels = f"{before.worst_class.label} before, {after.worst_class.label} after"
        get_console().print(Text(sanitize(f" Worst class: {labels}")))


def _print_kinds(before: RobustnessMetrics, after: RobustnessMetrics, changes: Changes) -> None:
    """One table per rate, so that each fits a narrow terminal."""
    titles = {"success_rate": "Worst case", "everyday_rate": "Everyday"}
    if before.outcomes:
        titles["wrong_rate"] = "Worst case, wrong label"
    for name, title in titles.items():
        rows = [
            [
                kind,
                *(_format_rate(getattr(s.kinds[kind], name)) for s in (before, after)),
                _format_change(getattr(change, name)),
            ]
            for kind, change in changes.kinds.items()
            if getattr(change, name)
        ]
        if rows:
            _print_table([title, "Before", "After", "Paired change (95%)"], rows)
