"""Writing to the terminal. Users' text is never read as markup or control codes."""

import io
import os
import re
import sys
import time
import warnings
from collections.abc import Buffer, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console

    from wordflip.engine.progress import Progress, ProgressCallback


class _PipeWriter(io.FileIO):
    """Discards output once the reader has closed the pipe, so the exit status is unaffected."""

    def write(self, data: Buffer, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            with Path(os.devnull).open("wb") as null_device:
                os.dup2(null_device.fileno(), self.fileno())
            return super().write(data)


def configure_streams() -> None:
    """Make stdout and stderr UTF-8, and tolerant of a closed pipe."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if not isinstance(stream, io.TextIOWrapper):
            continue
        if stream is getattr(sys, f"__{name}__") and not stream.isatty():
            writer = io.BufferedWriter(_PipeWriter(stream.fileno(), "w", closefd=False))
            flush_lines = stream.line_buffering or stream.write_through
            setattr(sys, name, stream := io.TextIOWrapper(writer, line_buffering=flush_lines))
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def sanitize(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", " ", text)


def print_to_stderr(message: str) -> None:
    print(sanitize(message), file=sys.stderr)


def get_console(stderr: bool = False) -> Console:
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


@contextmanager
def open_progress_bar() -> Iterator[ProgressCallback]:
    """Show a live bar on a terminal, and otherwise log one line every 30 seconds."""
    from rich import progress

    console = get_console(stderr=True)
    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    task = bar.add_task("", total=1)
    last_log_time = time.monotonic()

    def update_progress(update: Progress) -> None:
        nonlocal last_log_time
        line = f"{update.stage}: {update.flips:,} flips, {update.calls:,} queries"
        bar.update(task, description=line, completed=update.fraction)
        bar.start()  # Not earlier, because downloads show their own bars.
        if bar.disable and time.monotonic() - last_log_time > 30:
            last_log_time = time.monotonic()
            print_to_stderr(f"{line}, {update.fraction:.0%} done")

    try:
        yield update_progress
    finally:
        bar.stop()


def deduplicate_warnings() -> None:
    """Show each Python warning once. scikit-learn resets Python's own registry in every fit."""
    show_warning, seen = warnings.showwarning, set[str]()

    def show_new_warning(message: Warning | str, *args: Any, **kwargs: Any) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            show_warning(message, *args, **kwargs)

    warnings.showwarning = show_new_warning
