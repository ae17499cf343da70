"""`wordflip replay` and `wordflip diff`."""

from functools import partial
from typing import Annotated, Any

import typer

import wordflip
from wordflip.cli.gate import execute_and_report, report_verdict
from wordflip.cli.options import Model, with_settings
from wordflip.errors import ModelError
from wordflip.settings.gate import GateSettings
from wordflip.settings.replay import ReplaySettings

FailIfWorse = Annotated[
    bool,
    typer.Option(
        "--fail-if-worse",
        help="Exit with 1 on a paired loss beyond chance, on clean or edited text.",
        rich_help_panel=GateSettings.heading,
    ),
]


@with_settings(GateSettings, ReplaySettings, exclude=("min_accuracy",))
def replay(
    source: Annotated[
        str,
        typer.Argument(metavar="RUN|SUITE", help="The --out of an attack, or a report's --suite."),
    ],
    model: Model,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="Where to save the results and a report.")
    ] = None,
    fail_if_worse: FailIfWorse = False,
    **settings: Any,
) -> None:
    """See which saved flips still fool a model, and whether it got worse."""
    job = partial(wordflip.replay, source, model, out=out, fail_if_worse=fail_if_worse, **settings)
    incomplete_error = ModelError("The model failed on some texts. Run the same command again.")
    execute_and_report(job, settings, incomplete_error, fail_if_worse)


@with_settings(GateSettings, exclude=("fail_above", "min_accuracy"))
def diff(
    before: Annotated[str, typer.Argument(metavar="BEFORE", help="The --out of an attack.")],
    after: Annotated[
        str, typer.Argument(metavar="AFTER", help="That of another, on the same data.")
    ],
    fail_if_worse: FailIfWorse = False,
    **settings: Any,
) -> None:
    """Compare two runs row by row."""
    from wordflip.cli.regression import print_diff

    failure = None
    try:
        difference = wordflip.diff(before, after, fail_if_worse=fail_if_worse, **settings)
    except wordflip.GateError as error:
        assert error.diff
        difference, failure = error.diff, error
    print_diff(f"From {before} to {after}: {difference.verdict}", difference)
    report_verdict(failure, fail_if_worse or GateSettings.extract(settings).is_enabled)
