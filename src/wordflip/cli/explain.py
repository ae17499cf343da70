"""`wordflip explain`."""

from typing import Annotated, Any

import typer

import wordflip
from wordflip.cli.options import Model, with_settings
from wordflip.cli.report import print_report_path
from wordflip.cli.terminal import get_console, sanitize
from wordflip.settings.explain import ExplainSettings


@with_settings(ExplainSettings)
def explain(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A text, or a pair's premise.")],
    model: Model,
    hypothesis: Annotated[
        str | None, typer.Argument(metavar="HYPOTHESIS", help="A pair's second text.")
    ] = None,
    out: Annotated[str | None, typer.Option(metavar="DIR", help="Where to save a report.")] = None,
    **settings: Any,
) -> None:
    """Show the words that determine a text's label."""
    item = text if hypothesis is None else (text, hypothesis)
    _print_explanation(wordflip.explain(item, model, out=out, **settings))
    if out is not None:
        print_report_path(out)


def _print_explanation(explanation: wordflip.Explanation) -> None:
    from rich.text import Text

    from wordflip.cli.summary import print_metrics, print_warnings
    from wordflip.runs.display import format_rate

    get_console().print(explanation.conclusion, end="\n\n")
    for parts in explanation.split_at_pivots():
        marked = (
            Text(f"[{sanitize(p)}]", "bold yellow") if n % 2 else sanitize(p)
            for n, p in enumerate(parts)
        )
        get_console().print(Text.assemble(*marked))
    get_console().print()
    print_metrics(f"One answer of {explanation.model}", explanation.format_metrics())
    get_console().print()
    print_metrics(
        f"How often the label stays when {explanation.mask_rate:.0%} of the other words are masked",
        [
            (e.name, f"{format_rate(e.retention, e.interval)}, {e.samples:,} fresh masks")
            for e in explanation.estimates
        ],
    )
    print_warnings(explanation.warnings)
