"""A reader's verdicts on a run's flips and findings: verdicts.json, as the report saves it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from wordflip.edits import apply_edits
from wordflip.errors import InputError, describe_error
from wordflip.runs.findings import Finding
from wordflip.runs.results import Flip, Result
from wordflip.text import Edit, Input

FILE_PATTERN = "verdicts*.json"
"""A browser gives a second download a name such as "verdicts (1).json"."""
REJECTED_REASON = "rejected by a verdict"

type Subject = str | tuple[int, Input | None]
"""A finding's key, or a flip's row and text. The text keeps a verdict off the row's other flips."""


class _FlipEntry(BaseModel):
    row: int
    adversarial: Input | None
    time: int = 0

    @property
    def subject(self) -> Subject:
        return self.row, self.adversarial


class _FindingEntry(BaseModel):
    finding: str
    time: int = 0

    @property
    def subject(self) -> Subject:
        return self.finding


class _VerdictFile(BaseModel):
    rejected: list[_FlipEntry | _FindingEntry]
    restored: list[_FlipEntry | _FindingEntry] = []


class Verdict(NamedTuple):
    """Of two verdicts on one subject, the greater one counts."""

    time: int
    """Milliseconds since the epoch, or 0 if the file gives none."""
    rejected: bool


def matches_finding(finding: Finding, result: Result, edits: Sequence[Edit]) -> bool:
    return any(finding.rule.matches(edit, result.label, result.text) for edit in edits)


@dataclass
class Verdicts:
    latest: dict[Subject, Verdict] = field(default_factory=dict)
    rejected_findings: list[Finding] = field(default_factory=list)
    file_names: list[str] = field(default_factory=list)
    unmatched: set[Subject] = field(default_factory=set)
    """The subjects that the run does not have."""

    def is_rejected(self, subject: Subject) -> bool:
        return subject in self.latest and self.latest[subject].rejected

    def rejects_flip(self, result: Result, flip: Flip) -> bool:
        return self._rejects_edits(result, flip.edits, flip.adversarial)

    def _rejects_edits(self, result: Result, edits: Sequence[Edit], adversarial: Input) -> bool:
        return self.is_rejected((result.row, adversarial)) or any(
            matches_finding(finding, result, edits) for finding in self.rejected_findings
        )

    def review_result(self, result: Result) -> Result:
        """Return `result` without its rejected flips. With no flip left, it has survived."""
        accepted = [flip for flip in result.flips if not self.rejects_flip(result, flip)]
        finding_keys = {
            key: edit
            for key, edit in result.finding_keys.items()
            if not self._rejects_edits(result, [edit], apply_edits(result.text, [edit]))
        }
        if len(accepted) == len(result.flips) and finding_keys == result.finding_keys:
            return result
        reviewed = replace(result, finding_keys=finding_keys)
        if len(accepted) < len(result.flips):
            reviewed.set_flips(sorted(accepted, key=lambda flip: flip.outcome != "wrong"))
            query_numbers = (flip.first_flip_query for flip in accepted)
            reviewed.first_flip_query = min(filter(None, query_numbers), default=None)
            reviewed.improvements = []
        if reviewed.adversarial != result.adversarial:
            # These were measured on the rejected flip.
            reviewed.similarity = reviewed.perplexity_change = reviewed.added_grammar_errors = None
        if result.flips and not accepted:
            reviewed.status, reviewed.reason = "survived", REJECTED_REASON
        return reviewed

    def describe(self, results: Sequence[Result]) -> str:
        """Say how many verdicts apply to `results`. Without a file, return an empty string."""
        if not self.file_names:
            return ""
        flips = [self.rejects_flip(result, flip) for result in results for flip in result.flips]
        count, finding_count = len(self.latest), len(self.rejected_findings)
        message = (
            f"Applied {count:,} verdict{'s' * (count != 1)} from {', '.join(self.file_names)}: "
            f"{sum(flips):,} of {len(flips):,} flips rejected"
        )
        if finding_count:
            message += f", and {finding_count:,} finding{'s' * (finding_count != 1)}"
        if self.unmatched:
            message += f". Ignored {len(self.unmatched):,} that match nothing in this run"
        return f"{message}."


def load_verdicts(
    directory: Path | None, results: Sequence[Result], findings: Sequence[Finding]
) -> Verdicts:
    """Merge every verdict file in `directory`, so that no saved verdict is lost."""
    verdicts = Verdicts()
    if directory is None or not (paths := sorted(directory.glob(FILE_PATTERN))):
        return verdicts
    subjects: set[Subject] = {(r.row, flip.adversarial) for r in results for flip in r.flips}
    subjects.update(finding.key for finding in findings)
    for path in paths:
        verdicts.file_names.append(path.name)
        for subject, verdict in _read_file(path, subjects):
            if subject in subjects:
                verdicts.latest[subject] = max(verdict, verdicts.latest.get(subject, verdict))
            else:
                verdicts.unmatched.add(subject)
    verdicts.rejected_findings = [f for f in findings if verdicts.is_rejected(f.key)]
    return verdicts


def _read_file(path: Path, subjects: set[Subject]) -> list[tuple[Subject, Verdict]]:
    fix = "Save the verdicts again from this run's report.html, or remove the file."
    try:
        content = _VerdictFile.model_validate_json(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} ({describe_error(error)}). {fix}") from error
    entries = [(entry.subject, Verdict(entry.time, True)) for entry in content.rejected]
    entries += [(entry.subject, Verdict(entry.time, False)) for entry in content.restored]
    if entries and subjects.isdisjoint(subject for subject, _ in entries):
        raise InputError(f"{path} names none of this run's flips or findings. {fix}")
    return entries
