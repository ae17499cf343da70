"""Lazy parser of the WordNet 3.0 extract. scripts/extract_wordnet.py defines the format."""

import gzip
from bisect import bisect_left
from functools import cache
from pathlib import Path
from typing import NamedTuple

type Key = tuple[str, str]
"""A synset's part of speech (NOUN, VERB, ADJ or ADV) and its offset."""

_POS_BY_LETTER = {"n": "NOUN", "v": "VERB", "a": "ADJ", "r": "ADV"}
_LETTERS = {pos: letter for letter, pos in _POS_BY_LETTER.items()}


class Synset(NamedTuple):
    lemmas: list[str]
    """Names keep their capitals, and phrases have underscores."""
    links: dict[str, list[Key]]
    """By WordNet's pointer symbol."""
    is_satellite: bool
    """An adjective whose antonyms are stored on its head synset."""
    is_person: bool


@cache
def get_senses(lemma: str) -> dict[Key, float]:
    """Return the SemCor count of each sense, smoothed by sense order."""
    entries = (entry.split(":") for entry in _find_fields("lemmas", lemma))
    return {_parse_key(key): int(count) + 1 / int(number) for key, number, count in entries}


def is_lemma(lemma: str) -> bool:
    return bool(_find_fields("lemmas", lemma))


@cache
def get_synset(key: Key) -> Synset:
    flags, lemmas, *pointers = _find_fields("synsets", _LETTERS[key[0]] + key[1])
    links = {symbol: list(map(_parse_key, keys)) for symbol, *keys in map(str.split, pointers)}
    return Synset(lemmas.split(), links, is_satellite="s" in flags, is_person="p" in flags)


def get_linked(key: Key, symbol: str) -> list[Key]:
    return get_synset(key).links.get(symbol, [])


def _parse_key(text: str) -> Key:
    return _POS_BY_LETTER[text[0]], text[1:]


def _find_fields(table: str, key: str) -> list[str]:
    lines, prefix = _read_table(table), f"{key}\t"
    line = lines[min(bisect_left(lines, prefix), len(lines) - 1)]
    return line.split("\t")[1:] if line.startswith(prefix) else []


@cache
def _read_table(name: str) -> list[str]:
    path = Path(__file__).with_name("wordnet-3.0") / f"{name}.tsv.gz"
    return gzip.decompress(path.read_bytes()).decode().splitlines()
