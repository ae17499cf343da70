"""`wordflip report`."""

from pathlib import Path
from typing import Annotated

import typer

from wordflip.cli.terminal import get_console, sanitize


def report(
    directory: Annotated[str, typer.Argument(metavar="DIR", help="The --out of another command.")],
    csv: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also export a run's accepted flips.")
    ] = None,
    suite: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Also write a regression suite for `wordflip replay`."),
    ] = None,
) -> None:
    """Rebuild report.html. No model is needed."""
    from wordflip.api.report import rebuild_report

    _, verdicts = rebuild_report(directory, csv, suite)
    if verdicts:
        get_console().print(sanitize(verdicts), soft_wrap=True)
    for name, path in (("Flips:", csv), ("Suite:", suite)):
        if path:
            get_console().print(name, sanitize(path), soft_wrap=True)
    print_report_path(directory)


def print_report_path(directory: str | Path) -> None:
    from wordflip.reports import REPORT

    get_console().print(
        "\nOpen the report:", sanitize(str(Path(directory, REPORT))), soft_wrap=True
    )
