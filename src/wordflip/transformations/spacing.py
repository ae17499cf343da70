"""Words joined, split or hyphenated, and extra whitespace."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any

from wordflip.edits import EditSite
from wordflip.languages import Language
from wordflip.text import split_graphemes
from wordflip.transformations.builtin import LanguageKind
from wordflip.transformations.passage import MIN_COMMON_FREQUENCY, Passage

_COMMA = re.compile(r"(?<=[^\W\d]), (?=[^\W\d])")
_JOINED_LENGTHS = range(6, 14)
_MIN_SPLIT_LENGTH = 8


class Spacing(LanguageKind):
    name = "spacing"
    max_edits = 2
    advice = "Normalize whitespace and hyphens, and add character n-gram features."

    def propose_sites(self, passage: Passage, table: Mapping[str, Any]) -> Iterator[EditSite]:
        tokens = passage.tokens
        if tokens[-1].end == len(passage.content):
            yield passage.create_insertion(tokens[-1].end, ["\n", " "])
        if passage.language.word_separator:
            yield from _respace_words(passage)
            return
        # A script without spaces takes optional ones around Latin words and digits.
        for index, (first, second) in enumerate(pairwise(passage.words)):
            is_boundary = first.isascii() != second.isascii() and (first + second).isalnum()
            if is_boundary and not passage.get_gap(index):
                yield passage.create_insertion(tokens[index].end, [" "])


def _respace_words(passage: Passage) -> Iterator[EditSite]:
    words, keys, language = passage.words, passage.keys, passage.language
    pairs = [
        first
        for first, second in pairwise(passage.plain_indices)
        if second == first + 1 and passage.get_gap(first) == " "
    ]
    for index in pairs:
        if _is_joinable(keys[index], keys[index + 1], language):
            yield passage.create_site(index, index + 1, [words[index] + words[index + 1]])
    if pairs:
        offset = passage.tokens[pairs[len(pairs) // 2]].end
        yield EditSite(passage.field, offset, offset + 1, ["  ", "\xa0"])
    for index in passage.plain_indices:
        if cut := _find_split_offset(keys[index], language):
            word = words[index]
            yield passage.create_site(index, index, [f"{word[:cut]} {word[cut:]}"])
    for index, key in enumerate(keys):
        is_compound = "-" in key and all(_is_free_word(part, language) for part in key.split("-"))
        if is_compound and passage.tokens[index].editable and not passage.is_name_or_code(index):
            yield passage.create_site(index, index, [words[index].replace("-", " ")])
    for match in () if passage.is_tokenized else _COMMA.finditer(passage.content):
        yield EditSite(passage.field, *match.span(), [",", " , "])


def _is_joinable(first: str, second: str, language: Language) -> bool:
    """A joined pair is readable if one word is a short function word and the result is no word."""
    shorter = min(first, second, key=len)
    return (
        len(first + second) in _JOINED_LENGTHS
        and 1 < len(shorter) < 5
        and shorter in language.function_words
        and first + second not in language.words
        and not language.get_pattern("negative_prefix").fullmatch(first)
    )


@lru_cache(maxsize=1 << 16)
def _find_split_offset(word: str, language: Language) -> int | None:
    """Return an offset near the middle at which neither part is a word of its own."""
    has_clusters = len(split_graphemes(word)) < len(word)
    if len(word) < _MIN_SPLIT_LENGTH or has_clusters or not language.words.frequencies:
        return None
    for offset in (len(word) // 2, len(word) // 2 + 1):
        parts = word[:offset], word[offset:]
        if all(language.words.get_frequency(part) < MIN_COMMON_FREQUENCY for part in parts):
            return offset
    return None


def _is_free_word(part: str, language: Language) -> bool:
    is_bound = part in language.get_words("bound_affixes") or language.is_invariant(part)
    return len(part) > 1 and part.isalpha() and not is_bound
