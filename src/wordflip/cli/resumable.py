"""Output directory, progress bar and resume hint for long-running commands."""

import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from wordflip.cli.terminal import open_progress_bar, print_to_stderr
from wordflip.errors import ModelError

if TYPE_CHECKING:
    from wordflip.engine.progress import ProgressCallback


def choose_output_directory(name: str) -> str:
    stem = f"wordflip-runs/{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = (f"{stem}-{n}" if n > 1 else stem for n in count(1))
    return next(name for name in names if not Path(name).exists())


@contextmanager
def track_progress(out: str, is_gated: bool = False) -> Iterator[ProgressCallback]:
    try:
        with open_progress_bar() as on_progress:
            yield on_progress
    except KeyboardInterrupt:
        print_to_stderr(f"Stopped. {_format_resume_hint(out, is_gated)}")
        raise typer.Exit(130) from None
    except ModelError as error:
        raise ModelError(f"{error} {_format_resume_hint(out, is_gated)}") from error


def make_incomplete_error(out: str, is_gated: bool = False) -> ModelError:
    return ModelError(f"The model failed on some rows. {_format_resume_hint(out, is_gated)}")


def _format_resume_hint(out: str, is_gated: bool) -> str:
    prefix = "A gate needs a new run. To resume this one, leave out the gate's options and run"
    return (
        f"{prefix if is_gated else 'To resume, run'} the same command with --out {shlex.quote(out)}"
    )
