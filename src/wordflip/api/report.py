"""Rebuild an output directory's report from its files."""

from pathlib import Path

from wordflip.errors import InputError, describe_error
from wordflip.files import check_conflicts, resolve_path
from wordflip.hardening.output_directory import AFTER, BEFORE, HARDENING
from wordflip.reports import write_comparison, write_explanation, write_report
from wordflip.runs.comparison import COMPARISON, load_comparison
from wordflip.runs.explanation import EXPLANATION, Explanation
from wordflip.runs.run import Run
from wordflip.runs.suite import Suite


def report(
    folder: str | Path, *, csv: str | Path | None = None, suite: str | Path | None = None
) -> Path:
    """Write report.html in the `out` directory of attack, replay, compare or explain.

    With `csv`, also write a run's accepted flips there, and with `suite` a regression suite for
    `replay`. Returns the report's path.
    """
    return rebuild_report(folder, csv, suite)[0]


def rebuild_report(
    folder: str | Path, csv: str | Path | None, suite: str | Path | None
) -> tuple[Path, str]:
    """Return the report's path, and a description of any verdicts that were applied."""
    directory = resolve_path(folder)
    csv_path, suite_path = (None if path is None else resolve_path(path) for path in (csv, suite))
    check_conflicts({"--csv": csv_path, "--suite": suite_path})
    if (directory / COMPARISON).exists():
        comparison = load_comparison(directory)
        if csv_path or suite_path:
            raise InputError(
                f"{directory} holds a comparison, which has no flips of its own. Give one of its "
                f"runs, such as {directory / comparison.trials[0].directory_name}."
            )
        return write_comparison(comparison, directory), ""
    if (directory / EXPLANATION).exists():
        if csv_path or suite_path:
            raise InputError(
                f"{directory} holds an explanation, which has no flips. "
                "Leave out --csv and --suite."
            )
        return write_explanation(_load_explanation(directory / EXPLANATION), directory), ""
    if (directory / HARDENING).exists():
        raise InputError(
            f"{directory} contains a hardening. Give {directory / BEFORE} or {directory / AFTER}."
        )
    run = Run.load(directory)
    verdicts = run.load_verdicts()  # Here a bad file is an error; after a run it is a warning.
    if suite_path:
        if run.summary.is_replay:
            raise InputError(f"{directory} holds a replay. Write a suite from an attack's --out.")
        Suite.from_run(run).save(suite_path)
    if csv_path:
        run.to_csv(csv_path)
    return write_report(run), verdicts.describe(run.results)


def _load_explanation(path: Path) -> Explanation:
    try:
        return Explanation.model_validate_json(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read {path} ({describe_error(error)}). Run the command that wrote it again."
        ) from error
