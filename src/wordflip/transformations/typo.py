"""A keyboard slip or a common misspelling that leaves the word recognizable."""

import re
import zlib
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from itertools import zip_longest
from typing import Any

from wordflip.edits import EditSite
from wordflip.languages import Language
from wordflip.languages.language import HANGUL
from wordflip.text import match_case, split_graphemes
from wordflip.transformations.builtin import LanguageKind
from wordflip.transformations.passage import Passage

MAX_TYPO_COUNT = 6
_MIN_LENGTH, _MIN_HANGUL_LENGTH, _MIN_UNCHECKED_LENGTH = 4, 3, 7
_MISPLACED_FINAL_FORM = re.compile("[ةىךםןףץς].")


class Typo(LanguageKind):
    name = "typo"
    max_edits = 4
    advice = "Add character n-gram features, or correct spelling before prediction."

    def propose_sites(self, passage: Passage, table: Mapping[str, Any]) -> Iterator[EditSite]:
        for index in passage.plain_indices:
            if typos := generate_typos(passage.keys[index], passage.language):
                word = passage.words[index]
                if word == passage.keys[index]:
                    yield passage.create_site(index, index, list(typos))
                elif len(word) == len(passage.keys[index]):
                    yield passage.create_site(index, index, [match_case(word, t) for t in typos])


@lru_cache(maxsize=1 << 16)
def generate_typos(word: str, language: Language) -> tuple[str, ...]:
    """Return the listed misspellings, then one slip of each type in turn."""
    typos = dict.fromkeys(_load_misspellings(language).get(word, ()))
    if "typable" not in language.patterns or language.get_pattern("typable").fullmatch(word):
        groups = [
            (
                typo
                for index, typo in _shuffle_slips(slips)
                if _is_clear(typo, index, word, language)
            )
            for slips in _list_slips(word, language)
        ]
        for group in groups * 2:
            if len(typos) < MAX_TYPO_COUNT and (typo := next(group, None)):
                typos[typo] = None
    return tuple(typos)


def _list_slips(word: str, language: Language) -> list[list[tuple[int, str]]]:
    """Return each slip with its offset. The first letter and a negative prefix never change."""
    graphemes, is_hangul = split_graphemes(word), HANGUL.match(word)
    table = language.tables["typo"]
    min_length = table.get("min_length", _MIN_LENGTH)
    if (length := len(graphemes)) < (_MIN_HANGUL_LENGTH if is_hangul else min_length):
        return []
    prefix = language.get_pattern("negative_prefix").match(word)
    first, offset = prefix.end() if prefix else 1, 0
    splits = []  # The offset, the head, a grapheme, the next grapheme and the tail after both.
    for c, d in zip_longest(graphemes, graphemes[1:], fillvalue=""):
        if offset >= first:
            splits.append((offset, word[:offset], c, d, word[offset + len(c) + len(d) :]))
        offset += len(c)
    doubled = [
        (i, a + c + c + d + b) for i, a, c, d, b in splits if len(c) == 1 and c not in (a[-1], d)
    ]
    # A Hangul syllable is several keys. Without a word list, a slip may make another word.
    if is_hangul or (not language.words.frequencies and length < _MIN_UNCHECKED_LENGTH):
        return [doubled]
    transposed = [(i, a + d + c + b) for i, a, c, d, b in splits if d and len(c + d) == 2]
    # A lost letter is too much of a short word.
    if length <= table.get("max_short_length", min_length):
        return [transposed, doubled]
    neighbors = _load_neighbors(language)
    inner = [split for split in splits[1:] if len(split[2]) == 1]
    dropped = [(i, a + d + b) for i, a, c, d, b in inner if d or length > 6]
    replaced = [
        (i, a + c[:-1] + key + d + b)
        for i, a, c, d, b in splits[1:]
        if d
        for key in neighbors.get(c[-1], "")
    ]
    inserted = [(i + 1, a + c + k + d + b) for i, a, c, d, b in inner for k in neighbors.get(c, "")]
    return [transposed[1:], dropped, replaced, doubled, inserted]


def _shuffle_slips(slips: list[tuple[int, str]]) -> list[tuple[int, str]]:
    return sorted(slips, key=lambda slip: zlib.crc32(slip[1].encode()))


def _is_clear(typo: str, index: int, word: str, language: Language) -> bool:
    """Whether `typo` is no word, and no comparably frequent word is as near to it as `word`."""
    words = language.words
    if typo == word or _MISPLACED_FINAL_FORM.search(typo):
        return False
    frequencies, word, key = words.frequencies, words.normalize(word), words.normalize(typo)
    head, rest = key[:index], key[index + (len(key) >= len(word)) :]
    # One join and one split are faster than a concatenation for each letter.
    nearby_words = (head + f"{rest} {head}".join(words.alphabet) + rest).split()
    for i in range(1, len(key)):
        tail = key[i + 1 :]
        nearby_words += key[:i] + tail, f"{key[: i - 1]}{key[i]}{key[i - 1]}{tail}"
    limit = frequencies.get(word, 0) / 3
    for other in filter(frequencies.__contains__, nearby_words):
        if frequencies[other] >= limit and other != word:
            return False
    return typo not in words and not (language.negation_pattern and language.is_invariant(typo))


@cache
def _load_neighbors(language: Language) -> dict[str, str]:
    """Map each key to the keys on its left and right."""
    return {
        key: row[max(0, index - 1) : index] + row[index + 1 : index + 2]
        for row in language.tables["typo"].get("keyboard", ())
        for index, key in enumerate(row)
    }


@cache
def _load_misspellings(language: Language) -> dict[str, list[str]]:
    entries = (item.split(":") for item in language.tables["typo"].get("misspellings", "").split())
    return {word: misspellings for word, *misspellings in entries}
