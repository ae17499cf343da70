"""The built-in thesaurus: model-written groups of interchangeable words."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wordflip.cache import digest_files
from wordflip.candidates.base import WordSource
from wordflip.candidates.inflection import analyze_word, inflect
from wordflip.candidates.vocabulary import get_frequencies, is_han

THESAURUS_DIRECTORY = Path(__file__).with_name("words")
ANYWHERE, DEGREE = "ANYWHERE", "DEGREE"
SOME_SENSES, ALL_SENSES = "?", "="
# The default usage context of each file.
_UNINFLECTED = {
    "contexts": ANYWHERE,
    "unchanging": ANYWHERE,
    "chinese": ANYWHERE,
    "degree": DEGREE,
    "adjectives": "ADJ",
    "adverbs": "ADV",
}
_INFLECTED = {"NOUN": "nouns", "VERB": "verbs"}
# A replacement is rejected if it is below a frequency, and that many times rarer than the word.
_RARITY_LIMITS = ((2.5e-6, 3), (2e-5, 60))


class Thesaurus(WordSource):
    def __init__(self) -> None:
        self.identity = f"thesaurus:{digest_files(THESAURUS_DIRECTORY.glob('*.txt'))}"

    def lookup(self, word: str) -> Sequence[str]:
        return list(get_synonyms(word))


class Usage(NamedTuple):
    context: str
    """ANYWHERE, a part of speech, DEGREE before an adjective, or a pattern: "a|the _ NOUN"."""
    marker: str
    """The line's prefix: SOME_SENSES, ALL_SENSES, or "" for the usual sense."""


@cache
def get_synonyms(word: str) -> dict[str, set[Usage]]:
    """Map each synonym of a lowercase word to its valid usages."""
    usages: dict[str, set[Usage]] = {}
    for other, usage in _find_entries(word.replace("’", "'")):
        if usage.marker == ALL_SENSES or is_common_enough(word, other):
            usages.setdefault(other, set()).add(usage)
    return usages


def is_common_enough(word: str, other: str) -> bool:
    """Reject an English replacement that is both rare and much rarer than `word`."""
    if is_han(word):
        return True
    frequencies = get_frequencies("en")
    # wordfreq has no hyphenated words, so they count as rare.
    frequency = min(frequencies.get(piece.strip(","), 0) for piece in other.lower().split())
    original = frequencies.get(word, 0)
    return all(frequency >= min(limit, original / ratio) for limit, ratio in _RARITY_LIMITS)


@cache
def read_word_list(name: str) -> frozenset[str]:
    content = (THESAURUS_DIRECTORY / f"{name}.txt").read_text(encoding="utf-8").replace("\n", ",")
    return frozenset(filter(None, map(str.strip, content.split(","))))


def _find_entries(word: str) -> Iterator[tuple[str, Usage]]:
    for name, context in _UNINFLECTED.items():
        yield from _load_entries(name, context).get(word, ())
    for lemma, pos, tags, _ in analyze_word(word) if word.isascii() else ():
        entries = _load_entries(_INFLECTED[pos], pos) if pos in _INFLECTED else {}
        for other, usage in entries.get(lemma, ()):
            words = other.split()
            head = 0 if pos == "VERB" else -1
            words[head] = inflect(words[head], tags) or ""
            if words[head] in get_frequencies("en"):
                yield " ".join(words), usage


@cache
def _load_entries(name: str, context: str) -> dict[str, list[tuple[str, Usage]]]:
    """Parse lines `a b > c d_e : CONTEXT`. The format is in docs/candidates.md."""
    entries: dict[str, list[tuple[str, Usage]]] = {}
    for line in (THESAURUS_DIRECTORY / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        marker = line[0] if line.startswith((SOME_SENSES, ALL_SENSES)) else ""
        words, _, override = line.partition("#")[0].removeprefix(marker).partition(" : ")
        usage = Usage(override or context, marker)
        mutual, _, one_way = words.partition(">")
        group = [word.replace("_", " ") for word in f"{mutual} {one_way}".split()]
        for head in mutual.split():
            entries.setdefault(head, []).extend((word, usage) for word in group if word != head)
    return entries
