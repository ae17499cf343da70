"""Several methods, budgets and seeds on the same rows, candidates and edit limit."""

from collections.abc import Sequence
from contextlib import chdir
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, Unpack

from wordflip.api.attack import Labels, execute_job, prepare_job
from wordflip.engine.job import Job
from wordflip.engine.progress import Progress, ProgressCallback
from wordflip.engine.resume import restore_version_1_defaults
from wordflip.errors import InputError
from wordflip.files import get_subdirectory, resolve_path
from wordflip.methods import load_method
from wordflip.methods.base import Learner, Method
from wordflip.reports import check_output_conflicts, write_comparison
from wordflip.runs.comparison import (
    COMPARISON,
    Comparison,
    Trial,
    compare_trials,
    get_directory_name,
    load_comparison,
)
from wordflip.runs.metadata import FINGERPRINT
from wordflip.runs.migration import migrate_fingerprint
from wordflip.runs.run import SUMMARY, Run
from wordflip.runs.store import describe_differences, is_version_1, open_store
from wordflip.settings import Settings
from wordflip.settings.attack import PER_TRIAL_SETTINGS
from wordflip.settings.group import parse_pairs
from wordflip.settings.keywords import Keywords


def compare(
    texts: object,
    model: object,
    labels: Labels = None,
    *,
    methods: str | Sequence[str | Method | Learner],
    budgets: str | Sequence[int] = (100,),
    seeds: int = 1,
    out: str | Path | None = None,
    progress: ProgressCallback | None = None,
    **settings: Unpack[Keywords],
) -> Comparison:
    """Run `attack` for every method, budget and seed. Each combination is a separate run.

    A method's name may carry its options, as in "pivot+beam=3". With `out`, each run has a
    subdirectory, and a later call resumes them or adds to them. Earlier runs stay in the result.
    """
    if conflicts := set(PER_TRIAL_SETTINGS).intersection(settings):
        raise InputError(f"compare takes methods and budgets, not {min(conflicts)}.")
    if seeds < 1 or not methods or not budgets:
        raise InputError("Give at least one of each of --methods, --budgets and --seeds.")
    directory = resolve_path(out) if out else None
    if directory:
        check_output_conflicts(directory, COMPARISON)
    base_settings = Settings.parse(settings)
    # A py: method is user code, which may change the working directory while it loads.
    methods_by_name: dict[str, Method | Learner] = {}
    for spec in _split_commas(methods):
        with chdir(Path.cwd()):
            methods_by_name.update([load_named_method(spec)])
    budget_values = sorted(
        {Settings.parse({"budget": budget}).budget for budget in _split_commas(budgets)}
    )
    grid = list(
        product(
            methods_by_name, budget_values, range(base_settings.seed, base_settings.seed + seeds)
        )
    )
    run_directories = [
        directory and get_subdirectory(directory, get_directory_name(*cell)) for cell in grid
    ]
    earlier_trials = _load_earlier_trials(directory) if directory else {}
    trials: list[Trial] = []

    def report_progress(update: Progress) -> None:
        if progress:
            stage = "{} at {}, seed {}".format(*grid[len(trials)])
            progress(
                update._replace(stage=stage, fraction=(len(trials) + update.fraction) / len(grid))
            )

    with prepare_job(texts, model, labels, base_settings) as job:
        if any(map(is_version_1, [*run_directories, *earlier_trials])):
            job = restore_version_1_defaults(job)
        kept = {path: t for path, t in earlier_trials.items() if path not in run_directories}
        if kept:
            _check_comparable(job, next(iter(kept)))
        for (name, budget, seed), run_directory in zip(grid, run_directories, strict=True):
            trial_settings = base_settings.model_copy(update={"budget": budget, "seed": seed})
            run = execute_job(
                replace(job, method=methods_by_name[name], settings=trial_settings),
                run_directory,
                report_progress,
            )
            trials.append(Trial.from_run(run, name))
    comparison = compare_trials(job.victim.identity, [*kept.values(), *trials])
    if directory:
        write_comparison(comparison, directory)
    return comparison


def _load_earlier_trials(directory: Path) -> dict[Path, Trial]:
    """Return the stored trials by directory. Removing a run's directory removes its trial."""
    stored = load_comparison(directory).trials if (directory / COMPARISON).exists() else []
    trials = {get_subdirectory(directory, trial.directory_name): trial for trial in stored}
    return {path: trial for path, trial in trials.items() if (path / SUMMARY).exists()}


def _check_comparable(job: Job, run_directory: Path) -> None:
    """Refuse to put new runs beside one with another model, other rows or other settings."""
    current = job.get_fingerprint()
    with open_store(run_directory) as store:
        stored = migrate_fingerprint(store.get_metadata(FINGERPRINT), current)
    old, new = (
        {k: v for k, v in values.items() if k.split()[0] not in (*PER_TRIAL_SETTINGS, "seed")}
        for values in (stored, current)
    )
    rows = [result.row for result in Run.load(run_directory).results]
    if changes := describe_differences(old, new) or (
        sorted(rows) != sorted(job.selected_rows) and "its sample of rows differs"
    ):
        raise InputError(
            f"{run_directory.parent} holds a different comparison: {changes}. Use the same "
            "settings to add to it, or choose a new --out."
        )


def _split_commas(values: str | Sequence[Any]) -> Sequence[Any]:
    return [part.strip() for part in values.split(",")] if isinstance(values, str) else values


def load_named_method(spec: str | Method | Learner) -> tuple[str, Method | Learner]:
    if isinstance(spec, str):
        name, *options = spec.split("+")
        try:
            return spec, load_method(name, parse_pairs(options))
        except InputError as error:
            raise InputError(f"In --methods {spec}: {error}") from None
    method = load_method(spec, {})
    return (method.name if method == type(method)() else repr(method)), method
