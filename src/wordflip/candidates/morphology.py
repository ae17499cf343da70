"""Lazy parser of lemminflect's tables. Its own API parses every row, and imports spaCy if found."""

import gzip
from collections import defaultdict
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

type Forms = dict[str, tuple[str, ...]]

_TAGS = {
    "noun": ("NN", "NNS"),
    "verb": ("VB", "VBD", "VBN", "VBG", "VBZ"),
    "adj": ("JJ", "JJR", "JJS"),
    "adv": ("RB", "RBR", "RBS"),
}
_FALLBACK_TAGS = {"VBD": "VBN", "VBN": "VBD"} | dict(
    zip(_TAGS["adj"] + _TAGS["adv"], _TAGS["adv"] + _TAGS["adj"], strict=True)
)
# Rows that replace the table's, where "can" is only the verb of "canned".
_AUXILIARIES = {
    "can": "could",
    "may": "might",
    "will": "would",
    "shall": "should",
    "must": "must",
    "ought": "ought",
    "dare": "",
    "be": "was/were,been,being,is",
}


def get_lemmas(word: str) -> Forms:
    """Map each part of speech to the lemmas of a lowercase word."""
    rows = _find_rows("lemma_lu.csv.gz", word) + _find_rows("lemma_overrides.csv", word)
    return {pos.upper(): tuple(lemmas.lower().split("/")) for pos, lemmas in rows}


def get_inflections(lemma: str, tag: str) -> tuple[str, ...]:
    """Return the spellings of a lowercase lemma for a Penn tag, most common first."""
    forms = _get_forms(lemma)
    return forms.get(tag) or forms.get(_FALLBACK_TAGS.get(tag, ""), ())


@cache
def _get_forms(lemma: str) -> Forms:
    rows = _find_rows("infl_lu.csv.gz", lemma)
    if lemma in _AUXILIARIES:
        rows = [["verb", *_AUXILIARIES[lemma].split(",")]]
    pairs = [pair for pos, *row in rows for pair in zip(_TAGS[pos], [lemma, *row], strict=False)]
    overrides = _find_rows("infl_overrides.csv", lemma)
    return {tag: tuple(forms.lower().split("/")) for tag, forms in (*pairs, *overrides) if forms}


def _find_rows(filename: str, key: str) -> list[list[str]]:
    return [row.split(",") for row in _read_table(filename).get(key, "").split("\n") if row]


@cache
def _read_table(filename: str) -> dict[str, str]:
    """Map each first field to the rest of its rows, newline-joined to spare 100,000 lists."""
    path = Path(str(distribution("lemminflect").locate_file(f"lemminflect/resources/{filename}")))
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    table: dict[str, str] = defaultdict(str)
    for line in content.decode().splitlines():
        key, _, row = line.strip().partition(",")
        if not key.startswith("#"):
            table[key] += row + "\n"
    return table
