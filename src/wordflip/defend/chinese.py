"""Features that a Chinese respelling leaves mostly as they were (WordBlitz, section 5)."""

from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import TfidfVectorizer

from wordflip.candidates.chinese import Split, get_syllables

_STROKES = "一丨丿丶乀亅乚乛乙"


class SoundAndShape(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """TF-IDF of toneless pinyin, which homophones share, and of the parts of characters.

    Look-alikes share most parts, and a character written as its parts shares all.
    """

    def __init__(self, pinyin: bool = True, glyph: bool = True) -> None:
        self.pinyin = pinyin
        self.glyph = glyph

    def fit(self, texts: Iterable[str], y: object = None) -> Self:
        self.vectorizer_ = TfidfVectorizer(analyzer=list, sublinear_tf=True)
        self.vectorizer_.fit(map(self._extract_terms, texts))
        return self

    def transform(self, texts: Iterable[str]) -> Any:
        return self.vectorizer_.transform(map(self._extract_terms, texts))

    def get_feature_names_out(self, input_features: object = None) -> Any:
        return self.vectorizer_.get_feature_names_out()

    def _extract_terms(self, text: str) -> list[str]:
        chars = "".join(text.lower().split())
        terms = []
        if self.pinyin:
            # Convert each character alone, so that an edit cannot change adjacent syllables.
            terms += _build_ngrams("sound", [get_syllables(char)[0] for char in chars])
        if self.glyph:
            terms += _build_ngrams("shape", [part for char in chars for part in _decompose(char)])
        return terms


def _build_ngrams(kind: str, units: list[str]) -> list[str]:
    return [f"{kind} {gram}" for gram in (*units, *map(" ".join, pairwise(units)))]


@cache
def _decompose(char: str, ancestors: str = "") -> list[str]:
    """Decompose `char` recursively, so that it and its split form give the same components."""
    splits = Split().lookup(char)
    # Stop at strokes, which are uninformative, and at cycles.
    if not splits or any(piece in _STROKES + ancestors + char for piece in splits[0]):
        return [char]
    return [part for piece in splits[0] for part in _decompose(piece, ancestors + char)]
