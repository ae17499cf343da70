"""Features of a text's characters, which its lower-case words do not show."""

import math
import unicodedata

import regex

from wordflip.text import Input, get_fields

_PATTERNS = [
    regex.compile(pattern)
    for pattern in (
        r"(?<=\p{L})[\u00ad\u200b\u2060\ufeff]",  # An invisible character in a word.
        r"\p{Latin}[\p{Cyrillic}\p{Greek}]|[\p{Cyrillic}\p{Greek}]\p{Latin}",
        r"\p{Ll}[\d@$]|\p{L}[\d@$!]+\p{L}",
        r"(?<![\w'’])\p{L}(?:[ .]\p{L}){2,}\b",  # Letters spaced apart.
        r"  |\u00a0|\s$",
        r"(\p{L})\1\1",
        r"[‘’“”]",
        r"^\p{Ll}",
        r"\bi\b",
        r"[\p{L}\d]$",
        r"[?!]$",
    )
]
_SENTENCE_BREAK = regex.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
SURFACE_FEATURES = len(_PATTERNS) + 3


def extract_surface_features(item: Input) -> list[float]:
    content = " ".join(get_fields(item))
    counts = [math.log1p(len(pattern.findall(content))) for pattern in _PATTERNS]
    is_normalized = unicodedata.is_normalized("NFKC", content)
    return [*counts, content.isupper(), content.islower(), is_normalized]


def split_sentences(item: Input) -> list[str]:
    """A line break only ends a sentence. Counting them would learn how `padding` joins rows."""
    return [part for field in get_fields(item) for part in _SENTENCE_BREAK.split(field)]
