"""The `wordflip` command: a thin wrapper around the functions in `wordflip.api`."""

import atexit
import gc
import os
import signal
import sys
import traceback
from typing import Annotated

import typer

from wordflip.cli import attack, compare, detect, explain, harden, replay, report
from wordflip.cli.options import SectionedCommand
from wordflip.cli.terminal import configure_streams, deduplicate_warnings, print_to_stderr
from wordflip.errors import WordflipError

CRASH_EXIT_STATUS = 70
GC_THRESHOLD = 100_000
"""Imports and word tables allocate many long-lived objects, so frequent collections free little."""

app = typer.Typer(
    help="Test a text classifier from its labels alone: find, explain and fix the everyday edits "
    "that flip it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command(cls=SectionedCommand)(attack.demo)
app.command(cls=SectionedCommand)(attack.attack)
app.command(cls=SectionedCommand)(compare.compare)
app.command(cls=SectionedCommand)(explain.explain)
app.command(cls=SectionedCommand)(report.report)
app.command(cls=SectionedCommand)(replay.replay)
app.command(cls=SectionedCommand)(replay.diff)
app.command(cls=SectionedCommand)(harden.harden)
app.add_typer(detect.app, name="detect")


def _show_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        print("wordflip", version("wordflip"))
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def _handle_sigterm() -> None:
    """Treat SIGTERM, which CI sends on a timeout or a cancellation, as Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(os, "register_at_fork"):  # A model's own process pool must still terminate.
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))


def main() -> None:
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)  # The collections at shutdown would take half a second.
    configure_streams()
    deduplicate_warnings()
    _handle_sigterm()
    try:
        app(prog_name="wordflip")
    except WordflipError as error:
        print_to_stderr(f"Error: {error}")
        sys.exit(error.exit_status)
    except Exception:
        # A bug, ours or a plug-in's. Python's own status, 1, would look like a failed gate.
        traceback.print_exc()
        sys.exit(CRASH_EXIT_STATUS)
