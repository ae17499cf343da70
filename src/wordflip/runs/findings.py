"""A finding is one cause of flips, stated as a rule, with its measured rate."""

import json
import re
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from wordflip.data.label_sets import Label, get_members
from wordflip.edits import get_substitution
from wordflip.runs.rates import Interval
from wordflip.text import Edit, Input, count_common_prefix, get_field_names, get_fields

UPPER_CASE, LOWER_CASE, CAPITALIZED = "<upper case>", "<lower case>", "<capitalized>"
"""The `after` of a rule about edits that change only letter case."""
MAX_WORD_RULE_LENGTH = 40
_FORMATTING = re.compile(r"^\s*[.?!。？！]\s*(?=\w)|(?<=\() | (?=[,.:;!?)])")
"""What an inserted phrase gains from its row: a preceding final mark, and tokenizer's spaces."""

type Position = Literal["start", "end"]


@dataclass(frozen=True, slots=True)
class Rule:
    """A set of edits. Strings are in lower case, and None matches anything."""

    kind: str
    before: str | None = None
    after: str | None = None
    label: str | None = None
    """The class of the rows that it applies to, in the victim's spelling."""
    position: Position | None = None
    """The end of the text at which an insertion is made."""

    @property
    def key(self) -> str:
        """An identifier that is the same in every run."""
        values = [self.kind, self.before, self.after, self.label, self.position]
        return json.dumps(values, ensure_ascii=False, separators=(",", ":"))

    @property
    def is_whole_kind(self) -> bool:
        return self.before is None and self.after is None and self.position is None

    @property
    def is_about_word(self) -> bool:
        return any(map(str.isalnum, self.before or ""))

    def matches(self, edit: Edit, label: Label | None, text: Input | None = None) -> bool:
        """Without the original `text`, an insertion past offset 0 is taken to be at the end."""
        return (
            edit.kind == self.kind
            and self.label in (None, *get_members(label))
            and Rule(self.kind, self.before, self.after, None, self.position)
            in list_rules(edit, text)
        )


def list_rules(edit: Edit, text: Input | None = None) -> list[Rule]:
    """Return each rule without a label that matches `edit`, the most general first."""
    kind, (before, after) = edit.kind, get_substitution(edit)
    rules = [Rule(kind)]
    if not before:
        position = _get_position(edit, text)
        rules += [Rule(kind, position=position)] * (position is not None)
        inserted = _strip_spaces(_FORMATTING.sub("", after))
        return [*rules, Rule(kind, "", inserted, position=position)]
    if before == after:
        is_upper = edit.after.isupper() and len(edit.after) > 1
        shape = UPPER_CASE if is_upper else LOWER_CASE if edit.after == after else CAPITALIZED
        rules.append(Rule(kind, after=shape))
        return rules + [Rule(kind, before, shape)] * before.isalpha()
    if not any(map(str.isalnum, before + after)):
        return [*rules, Rule(kind, before if after else _strip_spaces(before), after)]
    removed, inserted = _trim_common_affixes(before, after)
    if not any(map(str.isalnum, removed + inserted)):
        rules.append(Rule(kind, _strip_spaces(removed), _strip_spaces(inserted)))
    elif not removed and len(inserted.split()) > 1:
        rules.append(Rule(kind, "", _strip_spaces(inserted)))
    if any(map(str.isalnum, before)) and len(before) <= MAX_WORD_RULE_LENGTH:
        rules += Rule(kind, before.strip()), Rule(kind, before.strip(), after.strip())
    return rules


def _get_position(edit: Edit, text: Input | None) -> Position | None:
    if text is None:
        return "end" if edit.start else "start"
    content = get_fields(text)[get_field_names(text).index(edit.field)]
    if edit.start >= len(content.rstrip()):
        return "end"
    return None if content[: edit.start].strip() else "start"


def _strip_spaces(value: str) -> str:
    return value.strip() or value


def _trim_common_affixes(before: str, after: str) -> tuple[str, str]:
    start = count_common_prefix(before, after)
    before, after = before[start:], after[start:]
    length = count_common_prefix(before[::-1], after[::-1])
    return before[: len(before) - length], after[: len(after) - length]


class FindingExample(BaseModel):
    row: int
    id: str | None = None
    groups: dict[str, str] = {}
    text: Input
    label: Label
    adversarial: Input
    adversarial_label: Label
    edits: list[Edit]


class Finding(BaseModel):
    key: str
    title: str
    kind: str
    rule: Rule
    rows: int
    """The rows on which the rule was measured: a seeded sample of those that it applies to."""
    flipped: int
    rate: float
    interval: Interval
    wrong: int = 0
    """The part of `flipped` that did not go to the `--fallback` label."""
    reach: int = 0
    """The attacked rows that the rule applies to. An estimate if the run has several shards."""
    advice: str
    examples: list[FindingExample]
    flipped_rows: list[int]
    """Every row that a matching edit is known to flip, including rows outside the sample."""


class FindingStatus(BaseModel):
    """Whether a baseline's finding applies to a later model."""

    key: str
    title: str
    status: Literal["fixed", "not fixed", "unconfirmed"]
    rows: int
    """The rows that it flipped in the baseline."""
    remaining: int
