"""`wordflip attack` and `wordflip demo`."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import wordflip
from wordflip.cli.gate import execute_and_report
from wordflip.cli.options import Data, Model, Out, with_settings
from wordflip.cli.resumable import choose_output_directory, make_incomplete_error, track_progress
from wordflip.errors import InputError
from wordflip.settings import EditSettings, SearchSettings, Settings
from wordflip.settings.gate import GateSettings
from wordflip.settings.model import RuntimeSettings


@with_settings(Settings, GateSettings)
def attack(
    data: Data,
    model: Model,
    out: Out = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the run's maximum cost, and exit.")
    ] = False,
    **settings: Any,
) -> None:
    """Find small edits that flip a model's labels, and their causes."""
    if dry_run:
        if GateSettings.extract(settings).is_enabled:
            raise InputError(
                "--dry-run tests nothing, so it cannot pass a gate. Leave out --dry-run, or "
                "--fail-above, --min-accuracy and --junit."
            )
        attack_settings = {
            name: value for name, value in settings.items() if name in Settings.model_fields
        }
        _print_estimate(
            wordflip.estimate(data, model, **attack_settings), "total_budget" in attack_settings
        )
    else:
        _execute_job(
            partial(wordflip.attack, data, model),
            settings,
            out or choose_output_directory(Path(data).stem),
        )


@with_settings(
    EditSettings, SearchSettings, RuntimeSettings, exclude=("batch_size", "workers", "ray")
)
def demo(out: Out = None, **settings: Any) -> None:
    """Attack a small ticket router on bundled messages."""
    _execute_job(wordflip.demo, settings, out or choose_output_directory("demo"))


def _execute_job(job: Callable[..., wordflip.Run], settings: dict[str, Any], out: str) -> None:
    is_gated = GateSettings.extract(settings).is_enabled

    def run() -> wordflip.Run:
        with track_progress(out, is_gated) as on_progress:
            return job(out=out, progress=on_progress, **settings)

    execute_and_report(run, settings, make_incomplete_error(out, is_gated))


def _print_estimate(estimate: wordflip.Estimate, has_total_budget: bool) -> None:
    from wordflip.cli.summary import print_metrics

    duration = (
        "unknown:" if estimate.seconds is None else timedelta(seconds=round(estimate.seconds))
    )
    prompt_tokens = estimate.tokens - estimate.answer_tokens
    tokens = f"{prompt_tokens:,} in prompts, {estimate.answer_tokens:,} in answers"
    note = "" if has_total_budget else "; more for a noisy model"
    metrics = [
        ("Rows", f"{estimate.rows:,}"),
        (
            "Queries",
            f"{estimate.queries:,}{note}",
        ),
        *[("Tokens", tokens)] * bool(estimate.tokens),
        ("Model time", f"{duration} {estimate.basis}"),
        *((role.title(), cost.format_cost()) for role, cost in estimate.assistants.items()),
    ]
    print_metrics("The most that this run can take", metrics)
