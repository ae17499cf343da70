"""A finished run, in memory and as files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from wordflip.errors import InputError, describe_error, import_extra
from wordflip.files import (
    CSV_EXPORT,
    FileFormat,
    check_replaceable,
    resolve_path,
    write_atomic,
    write_output,
)
from wordflip.runs.display import render_notebook_html
from wordflip.runs.export import format_csv, get_csv_columns, to_record
from wordflip.runs.migration import migrate_summary
from wordflip.runs.results import FORMAT_VERSION, Flip, Result
from wordflip.runs.summary import Summary
from wordflip.runs.verdicts import Verdicts, load_verdicts

if TYPE_CHECKING:
    from pandas import DataFrame

RESULTS, SUMMARY = "results.jsonl", "summary.json"
_FILE_FORMATS = {
    RESULTS: FileFormat("results file", rb'\{[^\n]*"status"'),
    SUMMARY: FileFormat("run summary", rb'\{(?=.*"format_version").*"attacked"'),
}


@dataclass(frozen=True, repr=False)
class Run:
    results: list[Result]
    summary: Summary
    folder: Path | None = None

    @property
    def flips(self) -> list[Result]:
        return [result for result in self.results if result.status == "flipped"]

    def load_verdicts(self) -> Verdicts:
        return load_verdicts(self.folder, self.results, self.summary.findings)

    def load_reviewed_results(self) -> list[Result]:
        """Return every row, without the flips that the verdicts in the run's directory reject."""
        return list(map(self.load_verdicts().review_result, self.results))

    def load_accepted_flips(self) -> list[Result]:
        """Return the rows that have an accepted flip. `adversarial` is the best such flip."""
        return [result for result in self.load_reviewed_results() if result.status == "flipped"]

    def load_rejected_flips(self) -> list[Flip]:
        verdicts = self.load_verdicts()
        return [flip for r in self.flips for flip in r.flips if verdicts.rejects_flip(r, flip)]

    def __repr__(self) -> str:
        s = self.summary
        return f"<Run: {s.flipped} of {s.attacked} rows flipped by {s.method}, {s.queries} queries>"

    def _repr_html_(self) -> str:
        return render_notebook_html(self.summary, self.flips)

    def to_frame(self) -> DataFrame:
        """Return a pandas data frame with one row for each result."""
        return import_extra("pandas", "pandas").DataFrame(map(to_record, self.results))

    def to_csv(self, path: str | Path) -> None:
        """Write the flips that no verdict rejects, so that a spreadsheet evaluates no cell."""
        if Path(path).suffix.lower() in (".xlsx", ".xls"):
            raise InputError(f"The export is CSV, which spreadsheets open. End {path} in .csv.")
        content = format_csv(get_csv_columns(self.results), self.load_accepted_flips())
        write_output(resolve_path(path), content, CSV_EXPORT)

    def save(self, folder: str | Path) -> None:
        # In the run's own directory, saving again must also repair a damaged file.
        if resolve_path(folder) != self.folder:
            for name, file_format in _FILE_FORMATS.items():
                check_replaceable(Path(folder, name), file_format)
        write_atomic(Path(folder, RESULTS), (result.to_json_line() for result in self.results))
        write_atomic(Path(folder, SUMMARY), [self.summary.model_dump_json(indent=2), "\n"])

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        try:
            summary = json.loads(Path(folder, SUMMARY).read_bytes())
            is_newer = summary["format_version"] > FORMAT_VERSION
            if not is_newer:
                results = _read_results(Path(folder, RESULTS), summary["rows"])
                migrated = migrate_summary(summary, results)
                return cls(results, Summary.model_validate(migrated), resolve_path(folder))
        except InputError:
            raise
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"Cannot read a run from {folder} ({describe_error(error)}). Give the --out "
                "directory of "
                "`wordflip attack`; running that command again rewrites its files."
            ) from error
        raise InputError(f"{folder} was written by a newer wordflip. Upgrade to open it.")


def _read_results(path: Path, row_count: int) -> list[Result]:
    try:
        with path.open("rb") as lines:
            results = [Result.parse(line) for line in lines if line.strip()]
        if len(results) == row_count:
            return results
        cause = f"has {len(results):,} rows, and {SUMMARY} counts {row_count:,}"
    except ValueError:
        cause = "has a line that is cut short or invalid"
    raise InputError(
        f"The run in {path.parent} is damaged: {path.name} {cause}. Restore the file, or run the "
        "same `wordflip attack` command again to rewrite it."
    )
