"""English phrases whose words cannot be changed one at a time."""

from collections.abc import Iterator, Sequence
from functools import cache

from wordflip.candidates.inflection import analyze_word
from wordflip.candidates.synsets import is_lemma
from wordflip.candidates.thesaurus import read_word_list

_MAX_PHRASE_LENGTH = 5


def is_in_set_phrase(words: Sequence[str], position: int) -> bool:
    return any(" ".join(span) in read_word_list("phrases") for span in _get_spans(words, position))


def is_in_compound(words: Sequence[str], position: int) -> bool:
    """Detect WordNet compounds, phrasal verbs, idioms and names at `position`."""
    return any(map(_is_in_wordnet, _get_spans(words, position)))


def _get_spans(words: Sequence[str], position: int) -> Iterator[Sequence[str]]:
    for start in range(max(0, position - _MAX_PHRASE_LENGTH + 1), position + 1):
        for end in range(
            max(position + 1, start + 2), min(len(words), start + _MAX_PHRASE_LENGTH) + 1
        ):
            yield words[start:end]


def _is_in_wordnet(span: Sequence[str]) -> bool:
    # A phrasal verb inflects its first word, and a compound noun its last.
    first, *middle, last = span
    return any(
        is_lemma("_".join([head, *middle, tail]))
        for head, tail in [(first, last)]
        + [(lemma, last) for lemma in _get_lemmas(first, "VERB")]
        + [(first, lemma) for lemma in _get_lemmas(last, "NOUN")]
    )


@cache
def _get_lemmas(word: str, pos: str) -> list[str]:
    return [
        analysis.lemma for analysis in analyze_word(word) if analysis.pos == pos and analysis.tags
    ]
