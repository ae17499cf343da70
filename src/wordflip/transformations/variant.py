"""Another standard form of a word: regional spelling, numerals, accents, character width."""

import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import regex

from wordflip.edits import EditSite
from wordflip.languages import Language
from wordflip.languages.function_words import is_negation
from wordflip.text import match_case
from wordflip.transformations.builtin import LanguageKind
from wordflip.transformations.passage import Passage

_DECOMPOSABLE = regex.compile(r"[\p{Latin}\p{Greek}]")
_VOWEL_POINT = regex.compile(r"[\u064b-\u0652\u05b0-\u05bc\u05c1\u05c2]")  # Arabic and Hebrew.
_MIN_UNLISTED_LENGTH = 5
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


class Variant(LanguageKind):
    name = "variant"
    max_edits = 3
    advice = "Apply Unicode NFKC, and map regional spellings and numerals to one form."

    def propose_sites(self, passage: Passage, table: Mapping[str, Any]) -> Iterator[EditSite]:
        for index, word in enumerate(passage.words):
            if not passage.tokens[index].editable:
                continue
            if word.isascii():
                if table.get("has_full_width") and word.isalnum() and not is_negation(word):
                    yield passage.create_site(index, index, [word.translate(_FULL_WIDTH)])
            elif option := _drop_accents(word, passage.language):
                yield passage.create_site(index, index, [option])


@lru_cache(maxsize=1 << 14)
def _drop_accents(word: str, language: Language) -> str | None:
    """Return None if the result is a word of its own, as "schon" is."""
    table, words = language.tables["variant"], language.words
    if not table.get("has_optional_accents"):
        return None
    letters = []
    for letter in (word := unicodedata.normalize("NFC", word)):
        if replacement := table.get("letters", {}).get(letter.lower()):
            letter = replacement.upper() if word.isupper() else match_case(letter, replacement)
        elif _DECOMPOSABLE.match(letter):
            letter = unicodedata.normalize("NFD", letter)[0]
        letters.append(letter)
    stripped = _VOWEL_POINT.sub("", "".join(letters))
    if stripped == word:
        return None
    before, after = word.lower(), stripped.lower()
    if "max_frequency_ratio" not in table or words.normalize(before) == words.normalize(after):
        return stripped
    if len(word) < _MIN_UNLISTED_LENGTH and not words.get_frequency(before):
        return None
    limit = table["max_frequency_ratio"] * words.get_frequency(before)
    return stripped if words.get_frequency(after) <= limit else None
