"""English part-of-speech estimation from corpus priors and adjacent words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from wordflip.candidates.inflection import analyze_word
from wordflip.candidates.synsets import get_senses
from wordflip.languages import is_function_word

Weights = Mapping[str, float]
# An -ing or -ed form is apart from VERB, since it can follow "the" or "is".
PARTICIPLE = "PARTICIPLE"

_ARTICLES = "a an the my your his its our their every another"
_BE = "am is are was were be been being 're 'm it's that's isn't wasn't aren't weren't"
_MODALS = """will would can could should may might must do does did don't doesn't didn't won't
can't cannot couldn't wouldn't shouldn't 'll 'd i'd i'll you'll you'd please"""


def _index_by_word(*groups: tuple[str, Weights]) -> dict[str, Weights]:
    return {word: weights for words, weights in groups for word in words.split()}


_AFTER = _index_by_word(
    (_ARTICLES, {"VERB": 0.003, PARTICIPLE: 0.15, "ADV": 0.2}),
    ("this no any some each her", {"VERB": 0.3, PARTICIPLE: 0.5}),
    ("i we they he she who", {"VERB": 30, PARTICIPLE: 10, "ADV": 10}),
    ("you it which", {"VERB": 5, PARTICIPLE: 3, "ADV": 3}),
    (_MODALS, {"VERB": 20, "ADV": 8}),
    ("to n't never really also", {"VERB": 4}),
    (_BE, {"VERB": 0.03, "NOUN": 0.4, "ADJ": 2}),
    ("have has had 've i've", {PARTICIPLE: 4}),
    ("of in on at by for with from into about", {"VERB": 0.01, "ADV": 0.3}),
    ("very so too quite pretty rather fairly more most less how", {"ADJ": 8, "ADV": 3}),
)
_BEFORE = _index_by_word(
    (f"{_ARTICLES} me him us them it this", {"VERB": 5, PARTICIPLE: 8, "ADJ": 0.5}),
    ("of", {"NOUN": 4}),
    (f"{_BE} {_MODALS} has 's", {"NOUN": 5, "VERB": 0.3}),
    ("by", {PARTICIPLE: 4}),
)
_AFTER_POS: dict[str, Weights] = {"ADJ": {"NOUN": 4, "VERB": 0.3}, "VERB": {"VERB": 0.2}}
_BEFORE_POS: dict[str, Weights] = {"NOUN": {"ADJ": 4, "ADV": 0.4}, "ADJ": {"ADV": 4}}
# WordNet counts no prepositions or conjunctions, which most uses of these words are.
_FUNCTION_WORD_PRIORS = {"like": 4.0}


def estimate_pos(words: Sequence[str], position: int) -> Weights:
    """Return the probabilities of NOUN, VERB, ADJ and ADV. `words` are lowercase."""
    before, after = get_word(words, position - 1), get_word(words, position + 1)
    weights = dict(_get_pos_priors(words[position]))
    for factors in (
        _AFTER.get(before) or _AFTER_POS.get(get_dominant_pos(before), {}),
        _BEFORE.get(after) or _BEFORE_POS.get(get_dominant_pos(after), {}),
    ):
        weights = {pos: weight * factors.get(pos, 1) for pos, weight in weights.items()}
    if before in _ARTICLES.split() and is_function_word(after) and "ADJ" in weights:
        weights["ADJ"] /= 10
    total = sum(weights.values()) or 1
    probabilities: dict[str, float] = defaultdict(float)
    for pos, weight in weights.items():
        probabilities["VERB" if pos == PARTICIPLE else pos] += weight / total
    return probabilities


def get_word(words: Sequence[str], position: int) -> str:
    return words[position] if 0 <= position < len(words) else ""


@cache
def get_dominant_pos(word: str) -> str:
    """Return a content word's dominant part of speech, or "" if it has none."""
    priors = {} if is_function_word(word) else _get_pos_priors(word)
    return next((pos for pos, prior in priors.items() if prior > 0.6), "")


@cache
def _get_pos_priors(word: str) -> Weights:
    counts: dict[str, float] = {}
    for lemma, pos, tags, prior in analyze_word(word):
        count = prior * sum(
            n for (sense_pos, _), n in get_senses(lemma).items() if sense_pos == pos
        )
        name = PARTICIPLE if {"VBG", "VBN"}.intersection(tags) else pos
        counts[name] = counts.get(name, 0) + count
    total = sum(counts.values()) or 1
    priors = {pos: count / total for pos, count in counts.items()}
    return priors | (
        {"OTHER": _FUNCTION_WORD_PRIORS[word]} if word in _FUNCTION_WORD_PRIORS else {}
    )
