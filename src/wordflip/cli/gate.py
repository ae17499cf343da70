"""Print a run's summary, then exit with the gate's status."""

from collections.abc import Callable, Mapping
from typing import Any

import wordflip
from wordflip.cli.terminal import get_console
from wordflip.errors import WordflipError
from wordflip.settings.gate import GateSettings


def execute_and_report(
    job: Callable[[], wordflip.Run],
    settings: Mapping[str, Any],
    incomplete_error: WordflipError,
    fail_if_worse: bool = False,
) -> None:
    from wordflip.cli.regression import print_replay
    from wordflip.cli.summary import print_run

    failure = None
    try:
        run = job()
    except wordflip.GateError as error:
        run, failure = error.run, error
    print_run(run)
    print_replay(run)
    if not run.summary.complete:
        raise incomplete_error
    report_verdict(failure, fail_if_worse or GateSettings.extract(settings).is_enabled)


def report_verdict(failure: WordflipError | None, is_gated: bool) -> None:
    if failure:
        raise failure
    if is_gated:
        get_console().print("The gate passed.", style="bold green")
