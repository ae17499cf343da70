"""Immutable texts whose tokens are character spans, and edits to them."""

import math
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate
from typing import NamedTuple

import regex

Input = str | tuple[str, str]
"""What a model reads: one text, or a premise and a hypothesis."""

EditSet = Mapping[int, str]
"""Replacements by site index, always over the original text. Never changed in place."""

Span = tuple[int, int]
"""The start and end offsets of a substring."""

MASK = "[UNK]"
# \X alone takes quadratic time on a run of flags.
_GRAPHEME = regex.compile(r"\p{RI}{1,2}[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]*+|\X")
_JOINING = regex.compile(r"[^\p{GCB=Other}\p{GCB=Control}\p{GCB=LV}\p{GCB=LVT}\r\n]")
_VOWEL_SOUND = re.compile(
    r"(?!eu|ewe|once|one\b|uni(?![mnd])|unan|u[bfkrstv][aeiou])[aeiou]|h(eir|onest|onou?r|our)"
)


class Token(NamedTuple):
    field: int
    start: int
    end: int
    editable: bool
    """False for punctuation, markup, addresses and whatever the user protects."""


@dataclass(frozen=True, slots=True)
class Edit:
    field: str
    start: int
    end: int
    before: str
    after: str
    kind: str = "synonym"
    cost: int = 1
    """The number of tokens that it counts as, against the edit cap."""


class Text:
    """One row's input. Only the fields that may be edited have tokens.

    With `article_agreement`, a substitution also corrects a preceding "a" or "an".
    """

    def __init__(
        self,
        original: Input,
        tokens: Sequence[Token],
        article_agreement: bool = False,
        protected_spans: Sequence[Sequence[Span]] = (),
        identify_language: Callable[[Input], str] = lambda _: "en",
    ) -> None:
        self._identify_language = identify_language
        self.original = original
        self.fields = get_fields(original)
        self.tokens = tokens
        self.protected_spans = protected_spans or [() for _ in self.fields]
        """For each field, the sorted, disjoint spans that no edit may touch."""
        self.words = [self.fields[field][start:end] for field, start, end, _ in tokens]
        # Gaps and words in turn, so that rendering is a copy, a few stores and a join.
        self._parts: list[str] = []
        self._part_indices: list[int] = []
        for index, content in enumerate(self.fields):
            self._last_field_index = len(self._parts)
            offset = 0
            for (field, start, end, _), word in zip(tokens, self.words, strict=True):
                if field == index:
                    self._part_indices.append(len(self._parts) + 1)
                    self._parts += content[offset:start], word
                    offset = end
            self._parts.append(content[offset:])
        self.after_article = frozenset(
            filter(self._has_article, range(1, len(tokens) * article_agreement))
        )
        """The positions whose article a substitution may correct."""

    @cached_property
    def language(self) -> str:
        """The row's ISO 639 code."""
        return self._identify_language(self.original)

    @cached_property
    def cluster_offsets(self) -> list[set[int]]:
        """For each field, the offsets inside a grapheme cluster, where no edit may start or end."""
        return list(map(find_cluster_offsets, self.fields))

    def _has_article(self, position: int) -> bool:
        article, word = self.words[position - 1 : position + 1]
        if article.lower() not in ("a", "an") or not self.tokens[position - 1].editable:
            return False
        # Inside a sentence a capital A is a letter, as in "plan A works".
        is_internal = position > 1 and self.words[position - 2][-1].isalnum()
        return (
            article.lower() == get_article(word)
            and self._parts[self._part_indices[position] - 1].isspace()
            and self.tokens[position - 1].field == self.tokens[position].field
            and not (article == "A" and is_internal and not word[0].isupper())
        )

    def __len__(self) -> int:
        return len(self.tokens)

    def is_protected(self, field: int, start: int, end: int) -> bool:
        """Whether a range overlaps a protected span. An empty range does so only inside one."""
        return overlaps_span(self.protected_spans[field], start, end)

    def render(self, edits: EditSet) -> Input:
        """Splice the edits in. Every other character stays as it was."""
        parts, part_indices = self._parts.copy(), self._part_indices
        for position, word in edits.items():
            parts[part_indices[position]] = word
        for position in self.after_article and self.after_article.intersection(edits):
            parts[part_indices[position - 1]] = self._get_article(position, edits)
        if split := self._last_field_index:
            return "".join(parts[:split]), "".join(parts[split:])
        return "".join(parts)

    def _get_article(self, position: int, edits: EditSet) -> str:
        article, word = self.words[position - 1], edits[position]
        if position - 1 in edits or not word[:1].isalpha():
            return edits.get(position - 1, article)
        required = get_article(word)
        is_uppercase = article.isupper() and word[1:].isupper()
        return required.upper() if is_uppercase else article[0] + required[1:]

    def describe(self, edits: EditSet) -> list[Edit]:
        """Return the edits as spans, in the order of the text."""
        return [self.describe_substitution(position, edits) for position in sorted(edits)]

    def describe_substitution(self, position: int, edits: EditSet) -> Edit:
        """An edit that changes its article covers the article too."""
        (field, start, end, _), word = self.tokens[position], edits[position]
        if position in self.after_article and position - 1 not in edits:
            article = self._get_article(position, edits)
            if article != self.words[position - 1]:
                word = article + self._parts[self._part_indices[position] - 1] + word
                start = self.tokens[position - 1].start
        return Edit(
            get_field_names(self.original)[field], start, end, self.fields[field][start:end], word
        )


def overlaps_span(spans: Sequence[Span], start: int, end: int) -> bool:
    """`spans` must be sorted and disjoint."""
    index = bisect_right(spans, start, key=lambda span: span[1])
    return index < len(spans) and spans[index][0] < end


def split_graphemes(content: str) -> Sequence[str]:
    if content.isascii() or not _JOINING.search(content):
        return content
    return _GRAPHEME.findall(content)


def find_cluster_offsets(content: str) -> set[int]:
    """Return the offsets that lie inside a grapheme cluster."""
    if (graphemes := split_graphemes(content)) is content:
        return set()
    return set(range(1, len(content))).difference(accumulate(map(len, graphemes)))


def normalize_phrase(phrase: str) -> str:
    """Return the lookup key of a word or phrase, whatever its case, spacing and apostrophes."""
    return unicodedata.normalize("NFC", " ".join(phrase.lower().split())).replace("’", "'")


@cache
def get_article(word: str) -> str:
    return "an" if _VOWEL_SOUND.match(word.lower()) else "a"


def get_fields(item: Input) -> tuple[str, ...]:
    return (item,) if isinstance(item, str) else item


def get_field_names(item: Input) -> tuple[str, ...]:
    return ("text",) if isinstance(item, str) else ("premise", "hypothesis")


def compute_edit_cap(rate: float, token_count: int) -> int:
    # 0.29 * 100 is 28.999..., which must still allow 29.
    return max(1, math.floor(rate * token_count + 1e-9))


def match_case(original: str, replacement: str) -> str:
    if len(original) > 1 and original.isupper():
        return replacement.upper()
    if original[:1].isupper():
        return replacement[:1].upper() + replacement[1:]
    return replacement


def count_common_prefix(first: str, second: str) -> int:
    mismatches = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(mismatches, min(len(first), len(second)))
