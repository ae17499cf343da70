"""One row's outcome: a line of results.jsonl."""

import json
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic import TypeAdapter

from wordflip.data.label_sets import Label, get_members
from wordflip.text import Edit, Input

FORMAT_VERSION = 2
PENDING = "the run stopped first"
"""The reason given for a row whose search has not ended."""
TOTAL_BUDGET_EXHAUSTED = "total budget"
AT_TARGET = "already has the target label"
AT_FALLBACK = "already has the fallback label"
CANDIDATES_EXHAUSTED = "candidates ran out"
NO_EDIT = "no kind has an edit for the text"
DUPLICATE_TEXT = "duplicate text"
NO_LABEL, NO_CONFIRMED_LABEL = "the model gave no label", "the model gave no steady label"

Status = Literal["flipped", "survived", "unanswered", "misclassified", "skipped", "error"]
Outcome = Literal["wrong", "fallback"]


@dataclass(frozen=True, slots=True)
class Rejected:
    """A label change within the cap that a constraint rejected."""

    edits: list[Edit]
    label: Label
    reason: str


@dataclass(frozen=True, slots=True)
class Flip:
    """A row's best flip of one kind."""

    kind: str
    adversarial: Input
    adversarial_label: Label
    edits: list[Edit]
    first_flip_query: int | None = None
    outcome: Outcome = "wrong"


# A run holds one for every row, and a pydantic model would take four times the memory.
@dataclass(kw_only=True, slots=True)
class Result:
    row: int
    status: Status
    text: Input
    label: Label | None = None
    """The data's label in the model's spelling; without one, the initial prediction."""
    adversarial: Input | None = None
    adversarial_label: Label | None = None
    edits: list[Edit] = field(default_factory=list)
    queries: int = 0
    first_flip_query: int | None = None
    reason: str

    id: str | None = None
    """The row's value in the `--id` column."""
    groups: dict[str, str] = field(default_factory=dict)
    """The row's value in each `--group-by` column."""
    clean_outcome: Outcome | None = None
    """How the initial prediction failed, if it did."""
    predicted: Label | None = None
    """The initial prediction."""
    labelled: bool = False
    """Whether `label` came from the data."""
    tokens: int = 0
    similarity: float | None = None
    perplexity_change: float | None = None
    added_grammar_errors: int | None = None
    improvements: list[tuple[int, int]] = field(default_factory=list)
    """The query number and edit count of each flip that had fewer edits than any before."""
    kind: str | None = None
    """The kind of the best flip's edits, or "mixed"."""
    flips: list[Flip] = field(default_factory=list)
    """The best flip of each kind. The first is the row's best."""
    fragility: float | None = None
    """The estimated probability that one everyday edit, drawn at random, flips the row."""
    edit_counts: dict[str, int] = field(default_factory=dict)
    """The number of single edits of each kind that the row has."""
    draws: dict[str, bool] = field(default_factory=dict)
    """For some kinds, whether an edit drawn at random flipped the row."""
    finding_keys: dict[str, Edit] = field(default_factory=dict)
    """The key of each finding that flips the row, with the single edit that does."""
    held: list[Edit] = field(default_factory=list)
    """Single edits that kept the label: the stored draws, or without draws the search's."""
    drawn_flips: list[Flip] = field(default_factory=list)
    """The stored draws that flipped. With `held`, a sample that is independent of the model."""
    rejected: list[Rejected] = field(default_factory=list)
    """The shortest few."""
    rejections: int = 0
    abstentions: int = 0
    unknown_labels: dict[str, int] = field(default_factory=dict)
    """How often the model predicted each label that is not a known class."""
    duplicate_of: int | None = None
    """The earlier row with the same text and label, which holds the result."""
    notes: dict[str, Any] = field(default_factory=dict)
    """What the method learned about the row."""

    @property
    def attacked(self) -> bool:
        return self.status in ("flipped", "survived", "unanswered")

    @property
    def unanswered(self) -> bool:
        """Whether the original, or an edit within the cap, got no usable label."""
        return self.status == "unanswered" or self.reason in (NO_LABEL, NO_CONFIRMED_LABEL)

    @property
    def correct(self) -> bool:
        """Whether the original got its label."""
        return self.predicted is not None and self.predicted == self.label

    @property
    def partly_correct(self) -> bool:
        """Whether the original's label set differs from the data's, yet shares a label with it."""
        shared = set(get_members(self.predicted)).intersection(get_members(self.label))
        return bool(shared) and not self.correct

    @property
    def failed(self) -> bool:
        """Whether the model was wrong or gave no label, before or after an edit."""
        return self.status in ("flipped", "misclassified") or self.unanswered

    @property
    def tested(self) -> bool:
        return self.attacked or self.failed

    @property
    def scored(self) -> bool:
        """Whether the row is in the base of both clean accuracy and accuracy under attack."""
        is_predicted = self.predicted is not None or self.unanswered
        return self.labelled and is_predicted and self.duplicate_of is None

    @property
    def edited_outcome(self) -> Outcome | None:
        """The row's worst known outcome, before or after an edit."""
        return self.flips[0].outcome if self.flips else self.clean_outcome

    @property
    def edit_rate(self) -> float:
        return sum(edit.cost for edit in self.edits) / max(1, self.tokens)

    def set_flips(self, flips: list[Flip]) -> None:
        self.flips, best = flips, flips[0] if flips else None
        self.kind, self.edits = (best.kind, best.edits) if best else (None, [])
        self.adversarial = best.adversarial if best else None
        self.adversarial_label = best.adversarial_label if best else None

    def to_json_line(self) -> str:
        return format_json_line(_JSON.dump_json(self).decode())

    @staticmethod
    def parse(line: str | bytes) -> Result:
        result = _JSON.validate_json(line)
        if result.adversarial is not None and not result.flips:
            # Format version 1 stored one flip, and a kind only for Chinese.
            kind, label = result.kind or "synonym", result.adversarial_label or ""
            edits = [replace(edit, kind=kind) for edit in result.edits]
            result.set_flips(
                [Flip(kind, result.adversarial, label, edits, result.first_flip_query)]
            )
        return result


_JSON = TypeAdapter(Result)


def format_json_line(serialized: str) -> str:
    # JSON allows these raw, but many readers would break the line at them.
    for separator in "\x85\u2028\u2029":
        serialized = serialized.replace(separator, json.dumps(separator)[1:-1])
    return serialized + "\n"
