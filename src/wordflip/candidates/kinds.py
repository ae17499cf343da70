"""Classification of Chinese substitutions, independent of their source."""

from functools import lru_cache
from typing import NamedTuple

from wordflip.candidates.chinese import Pinyin, get_decompositions
from wordflip.candidates.thesaurus import get_synonyms

SUBSTITUTION_KINDS = SYNONYM, SOUND, GLYPH, SPLIT = "synonym", "sound", "glyph", "split"


class Respelling(NamedTuple):
    kind: str
    char_index: int
    replacement: str


@lru_cache(maxsize=50_000)
def classify_respelling(word: str, other: str) -> Respelling | None:
    """Classify the single-character change from `word` to `other`, if there is one."""
    if other in get_synonyms(word) or len(other) < len(word):
        return None
    for index, char in enumerate(word):
        head, tail = word[:index], word[index + 1 :]
        if other.startswith(head) and other.endswith(tail):
            new = other[index : len(other) - len(tail)]
            if len(new) > 1 and any(set(new) & set(parts) for parts in get_decompositions(char)):
                return Respelling(SPLIT, index, new)
            if len(new) == 1 and new in Pinyin.get_homophones(word, index):
                return Respelling(SOUND, index, new)
            if len(new) == 1 and _get_components(char) & _get_components(new):
                return Respelling(GLYPH, index, new)
    return None


def _get_components(char: str) -> set[str]:
    return {char}.union(*get_decompositions(char))
