"""A regression suite: what `replay` needs of a run, as one JSON Lines file."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, TypeAdapter

from wordflip.data.label_sets import require_label
from wordflip.edits import apply_edits
from wordflip.errors import InputError, describe_error
from wordflip.files import FileFormat, write_output
from wordflip.runs.results import Flip, Result, format_json_line
from wordflip.runs.run import Run
from wordflip.runs.validity import Inconclusive
from wordflip.runs.verdicts import Verdicts
from wordflip.text import Edit

SUITE_VERSION = 1
SUITE = FileFormat("suite", rb'\{"format": ?"wordflip suite"')
_SETTINGS = ("profile", "kinds", "from_label", "to_label", "id", "group_by")
_ROW_FIELDS = {
    *("row", "id", "groups", "status", "text", "label", "labelled", "predicted", "tokens"),
    *("flips", "held", "drawn_flips", "finding_keys", "rejections"),
}
_ROW = TypeAdapter(Result)


class SuiteHeader(BaseModel):
    format: Literal["wordflip suite"]
    format_version: int
    model: str
    rows: int
    settings: dict[str, Any]
    fallback: str | None
    noisy: bool
    has_draws: bool
    """False if the search chose the edits that held."""
    findings: dict[str, str]
    """The title of each finding, by key."""
    inconclusive: list[Inconclusive]


@dataclass(frozen=True)
class Suite:
    header: SuiteHeader
    rows: list[Result]
    """The baseline's results, misclassified rows included: without them no gain could be seen."""

    @classmethod
    def from_run(cls, run: Run) -> Self:
        rows = [row for row in load_predicted_results(run) if row.label is not None]
        summary = run.summary
        header = SuiteHeader(
            format="wordflip suite",
            format_version=SUITE_VERSION,
            model=summary.model,
            rows=len(rows),
            settings={k: v for k, v in summary.settings.items() if k in _SETTINGS},
            fallback=summary.fallback,
            noisy=summary.noisy,
            has_draws=any(row.draws for row in rows),
            findings={finding.key: finding.title for finding in summary.findings},
            inconclusive=summary.inconclusive,
        )
        return cls(header, rows)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with path.open(encoding="utf-8-sig") as file:
                record = json.loads(file.readline())
                if record["format_version"] > SUITE_VERSION:
                    raise InputError(f"{path} was written by a newer wordflip. Upgrade to open it.")
                header = SuiteHeader.model_validate(record)
                rows = [_parse_row(line) for line in file if line.strip()]
        except InputError:
            raise
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"Cannot read a suite from {path} ({describe_error(error)}). Give a file that "
                "`wordflip report RUN --suite FILE` wrote, or the --out directory of an attack."
            ) from error
        if len(rows) != header.rows:
            raise InputError(
                f"{path} has {len(rows):,} rows, and its first line counts {header.rows:,}. "
                'Restore the file, or update "rows" there if you changed them on purpose.'
            )
        return cls(header, rows)

    def save(self, path: Path) -> None:
        rows = (_ROW.dump_json(r, include=_ROW_FIELDS, exclude_defaults=True) for r in self.rows)
        lines = [self.header.model_dump_json(), *(row.decode() for row in rows)]
        write_output(path, "".join(map(format_json_line, lines)), SUITE)


def _parse_row(line: str) -> Result:
    row = _ROW.validate_python({"reason": "", **json.loads(line)})
    row.set_flips(row.flips)
    return row


def load_predicted_results(run: Run) -> list[Result]:
    """Return each distinct row whose original was queried, with the run's verdicts applied."""
    verdicts = run.load_verdicts()
    distinct = {(result.text, result.label): result for result in reversed(run.results)}
    return [
        _apply_verdicts(result, verdicts) if verdicts.latest else result
        for result in sorted(distinct.values(), key=lambda result: result.row)
        if result.status != "error" and (result.predicted is not None or result.unanswered)
    ]


def _apply_verdicts(result: Result, verdicts: Verdicts) -> Result:
    """Also drop the stored edits that a verdict covers, since they may change the meaning."""

    def is_accepted(flip: Flip) -> bool:
        return not verdicts.rejects_flip(result, flip)

    reviewed = verdicts.review_result(result)
    return replace(
        reviewed,
        rejections=result.rejections + len(result.flips) - len(reviewed.flips),
        held=[edit for edit in result.held if is_accepted(create_flip(result, edit))],
        drawn_flips=list(filter(is_accepted, result.drawn_flips)),
        finding_keys={
            key: edit
            for key, edit in reviewed.finding_keys.items()
            if is_accepted(create_flip(result, edit))
        },
    )


def create_flip(row: Result, edit: Edit) -> Flip:
    """Return one stored `edit` in the form of a flip, with the row's own label."""
    return Flip(edit.kind, apply_edits(row.text, [edit]), require_label(row.label), [edit])
