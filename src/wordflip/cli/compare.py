"""`wordflip compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import wordflip
from wordflip.cli.options import Data, Model, Out, with_settings
from wordflip.cli.report import print_report_path
from wordflip.cli.resumable import choose_output_directory, make_incomplete_error, track_progress
from wordflip.cli.terminal import get_console, sanitize
from wordflip.settings import Settings
from wordflip.settings.attack import PER_TRIAL_SETTINGS

if TYPE_CHECKING:
    from wordflip.runs.comparison import Comparison


@with_settings(Settings, exclude=PER_TRIAL_SETTINGS)
def compare(
    data: Data,
    model: Model,
    methods: Annotated[
        str, typer.Option(metavar="A,B", help="Methods, with any options: random,pivot+beam=3.")
    ],
    budgets: Annotated[str, typer.Option(metavar="N,N", help="Queries per row.")] = "100",
    seeds: Annotated[int, typer.Option(metavar="N", help="Runs of each, from --seed on.")] = 1,
    out: Out = None,
    **settings: Any,
) -> None:
    """Run several methods, budgets and seeds on the same rows."""
    out = out or choose_output_directory(f"{Path(data).stem}-compare")
    with track_progress(out) as on_progress:
        grid: dict[str, Any] = {"methods": methods, "budgets": budgets, "seeds": seeds}
        comparison = wordflip.compare(
            data, model, out=out, progress=on_progress, **grid, **settings
        )
    _print_comparison(comparison, out)
    if not comparison.complete:
        raise make_incomplete_error(out)


def _print_comparison(comparison: Comparison, out: str) -> None:
    from rich import box
    from rich.table import Table

    from wordflip.cli.summary import print_warnings

    def format_percent(value: float | None, interval: tuple[float, float] | None = None) -> str:
        bounds = f" ({interval[0] * 100:.0f} to {interval[1] * 100:.0f})" if interval else ""
        return "" if value is None else f"{value * 100:.1f}{bounds}"

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 0, 0, 1), show_edge=False)
    for name in ("Method", "Budget", "Success %", "Gap to best", "CV", "Edits %", "Paper %"):
        table.add_column(name, justify="left" if name == "Method" else "right")
    for cell in comparison.cells:
        table.add_row(
            sanitize(cell.method),
            f"{cell.budget:,}",
            format_percent(cell.success_rate, cell.success_interval),
            "tie" if cell.is_tied else format_percent(cell.gap_to_best, cell.gap_interval),
            "" if cell.variation is None else f"{cell.variation:.2f}",
            format_percent(cell.quality.get("edit_rate")),
            format_percent(cell.paper_style_rate),
            end_section=cell.method == "union",
        )
    get_console().print(sanitize(comparison.conclusion), end="\n\n")
    get_console().print(table)
    get_console().print(
        "Brackets are 95% intervals; gaps are paired by row. CV is the coefficient of variation "
        "over seeds. union counts a row that any method flipped, at their summed budget. "
        "Paper % is the paper-style rate, which counts rows that were already misclassified."
    )
    print_warnings(comparison.warnings)
    print_report_path(out)
