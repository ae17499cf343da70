"""The terms of the user's field, which a general-purpose synonym does not replace."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

from wordflip.candidates.inflection import analyze_word
from wordflip.candidates.thesaurus import read_word_list
from wordflip.candidates.vocabulary import get_frequencies
from wordflip.constraints.natural.pos import get_dominant_pos
from wordflip.text import Input, get_fields

_MAX_SAMPLE_ROWS, _MAX_CHARACTERS = 4000, 600
_MIN_ROW_COUNT = 3
_MIN_FREQUENCY_RATIO = 10
_SUFFIXES = re.compile(r"(?<=\w{3})(?:ing|ed|s|ly|er|ment|ness|ful|able|ion|e|y|i){1,3}$")


class FieldTerms(NamedTuple):
    label_stems: frozenset[str] = frozenset()
    frequent_lemmas: frozenset[str] = frozenset()
    rates_opinions: bool = False
    """Whether labels may depend on sentiment, so that frequent modifiers are not terms."""

    def is_in_label(self, word: str) -> bool:
        return not (self.label_stems.isdisjoint(get_stems(word)) or is_sentiment_word(word))

    def is_frequent(self, word: str) -> bool:
        is_modifier = self.rates_opinions and get_dominant_pos(word) in ("ADJ", "ADV")
        is_exempt = is_modifier or is_sentiment_word(word)
        return not (is_exempt or self.frequent_lemmas.isdisjoint(_get_lemmas(word)))


def find_terms(
    inputs: Sequence[Input], label_words: Collection[str], rates_opinions: bool
) -> FieldTerms:
    """Find the words that are far more frequent in `inputs` than in general English."""
    sample = inputs[:: math.ceil(len(inputs) / _MAX_SAMPLE_ROWS) or 1]
    # A repeated text, such as a shared premise, is no evidence of a term.
    contents = {field[:_MAX_CHARACTERS].lower() for item in sample for field in get_fields(item)}
    rows = [re.findall(r"[a-z]+", content) for content in contents]
    token_count, frequencies = sum(map(len, rows)), get_frequencies("en")
    frequent = [
        word
        for word, count in Counter(word for row in rows for word in set(row)).items()
        if count >= _MIN_ROW_COUNT
        # The square root discounts counts that are high by chance.
        and count - math.sqrt(count) > _MIN_FREQUENCY_RATIO * token_count * frequencies.get(word, 0)
    ]
    return FieldTerms(
        frozenset().union(*map(get_stems, label_words)),
        frozenset().union(*map(_get_lemmas, frequent)),
        rates_opinions,
    )


def is_sentiment_word(word: str) -> bool:
    return not read_word_list("sentiment").isdisjoint(_get_lemmas(word))


@cache
def get_stems(word: str) -> frozenset[str]:
    """Related words share a stem: "paid" and "payment", "charged" and "charge"."""
    return frozenset(_SUFFIXES.sub("", lemma) for lemma in _get_lemmas(word))


def _get_lemmas(word: str) -> set[str]:
    return {word, *(analysis.lemma for analysis in analyze_word(word))}
