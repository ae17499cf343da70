"""Normalize a text before your classifier reads it. Needs only Python 3.9 or later.

    from normalizer import normalize
    label = classify(normalize(text))

The tables below come from your training data, and contain its words.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

LOWER_CASE = False
STRIP_MARKS = False
"""Whether to drop commas and final marks."""
PREFIXES: Sequence[str] = ()
"""Regular expressions of the greetings and lead-ins to drop."""
SUFFIXES: Sequence[str] = ()
REPLACEMENTS: dict[str, str] = {}
"""Lower-case phrases, and the form that the training data prefers."""
VOCABULARY = ""
"""The words that a misspelling may be corrected to, most frequent first."""
OTHER_WORDS = ""
"""Real words that resemble those, and are never corrected."""

_CHARACTERS = str.maketrans("‘’“”–—", "''\"\"--", "\u00ad\u200b\u2060\ufeff")
_LOOK_ALIKES = str.maketrans("3014@$!асеорх", "eoiaasiaceopx")
_CHUNK = re.compile(r"""(?<!\S)([("']*)(\S{3,40}?)(?=[.,!?:;)"']*(?!\S))""")
_SPACED_LETTERS = re.compile(r"(?<!\S)[^\W\d](?:[ .][^\W\d]){2,20}(?!\w)")
_MIN_WORD_LENGTH, _MIN_REMAINING_LENGTH, _MAX_FILLER_LENGTH = 4, 8, 200


def _compile_any(template: str, patterns: Iterable[str]) -> re.Pattern[str]:
    alternatives = "|".join(sorted(patterns, key=len, reverse=True)) or "(?!)"
    return re.compile(template.format(alternatives), re.IGNORECASE)


def _list_deletions(word: str) -> Iterator[str]:
    """Two words share one of these keys if a single slip separates them."""
    yield word
    yield from (word[:i] + word[i + 1 :] for i in range(1, len(word)))


_PREFIX = _compile_any("(?:(?:{}) ?){{1,3}}", PREFIXES)
_SUFFIX = _compile_any("(?: ?(?:{})[.!]*){{1,3}}$", SUFFIXES)
_PHRASE = _compile_any(r"""(?<![^ ("])(?:{})(?![^ .,!?:;)"])""", map(re.escape, REPLACEMENTS))
_RANKS = {word: rank for rank, word in enumerate(VOCABULARY.split())}
_KNOWN = {*_RANKS, *OTHER_WORDS.split()}
_NEIGHBORS: dict[str, list[str]] = {}
for _word in _RANKS:
    for _key in _list_deletions(_word):
        _NEIGHBORS.setdefault(_key, []).append(_word)


def normalize(text: str) -> str:
    """Return `text` in the form that the classifier handles best."""
    text = " ".join(unicodedata.normalize("NFKC", text).translate(_CHARACTERS).split())
    text = _strip_fillers(text)
    text = _PHRASE.sub(lambda m: _match_case(m[0], REPLACEMENTS.get(m[0].lower(), m[0])), text)
    if _RANKS:
        text = _join_words(_SPACED_LETTERS.sub(_join_letters, text))
        text = _CHUNK.sub(lambda m: m[1] + _match_case(m[2], correct_word(m[2].lower())), text)
    if STRIP_MARKS:
        text = re.sub(" ?, ", " ", text).rstrip(" .!?。।؟") or text
    return text.lower() if LOWER_CASE else text


def normalize_all(inputs: Iterable[str | Sequence[str]]) -> list[str | tuple[str, ...]]:
    """Normalize texts, or pairs of texts."""
    return [normalize(x) if isinstance(x, str) else tuple(map(normalize, x)) for x in inputs]


def correct_word(word: str) -> str:
    """Return the vocabulary's spelling of a lower-case word, or the word itself."""
    if word in _KNOWN:
        return word
    shortened = (re.sub(r"(\D)\1{2,}", r"\1" * count, word) for count in (2, 1))
    is_mostly_letters = 2 * sum(map(str.isalpha, word)) >= len(word)
    for form in (word.translate(_LOOK_ALIKES), word.replace("-", ""), *shortened):
        if form in _RANKS and is_mostly_letters:
            return form
    if not word.isalpha():
        return word
    neighbors = [
        other
        for key in _list_deletions(word)
        for other in _NEIGHBORS.get(key, ())
        if max(len(word), len(other)) >= _MIN_WORD_LENGTH or sorted(word) == sorted(other)
    ]
    if neighbors:
        return min(neighbors, key=lambda other: (not _is_one_slip(word, other), _RANKS[other]))
    for index in range(2, len(word) - 1):
        if word[:index] in _RANKS and word[index:] in _RANKS:
            return f"{word[:index]} {word[index:]}"
    return word


def _is_one_slip(word: str, other: str) -> bool:
    if len(word) != len(other) or sorted(word) == sorted(other):
        return True
    return sum(letter != other[index] for index, letter in enumerate(word)) == 1


def _strip_fillers(text: str) -> str:
    """A filler stays if little else would."""
    prefix = _PREFIX.match(text)
    if prefix and len(text) - prefix.end() >= _MIN_REMAINING_LENGTH:
        text = text[prefix.end() :]
    suffix = _SUFFIX.search(text, max(0, len(text) - _MAX_FILLER_LENGTH))
    return text[: suffix.start()] if suffix and suffix.start() >= _MIN_REMAINING_LENGTH else text


def _join_letters(match: re.Match[str]) -> str:
    return match[0][::2] if match[0][::2].lower() in _RANKS else match[0]


def _join_words(text: str) -> str:
    """Remove a space inside a word, unless both parts are in the vocabulary."""
    words: list[str] = []
    for word in text.split():
        first, second = words[-1].lower() if words else "", word.lower().rstrip(".,!?")
        is_split = first + second in _RANKS and not (first in _RANKS and second in _RANKS)
        if first and second and is_split:
            words[-1] += word
        else:
            words.append(word)
    return " ".join(words)


def _match_case(old: str, new: str) -> str:
    if old.lower() == new:
        return old
    if len(old) > 1 and old.isupper():
        return new.upper()
    return new[:1].upper() + new[1:] if old[0].isupper() else new
