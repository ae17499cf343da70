"""English near-synonyms from WordNet, inflected like the original word."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from wordflip.candidates.base import MAX_CANDIDATES, WordSource
from wordflip.candidates.inflection import Analysis, analyze_word, get_word_forms, inflect
from wordflip.candidates.synsets import Key, get_linked, get_senses, get_synset
from wordflip.candidates.vocabulary import get_frequencies, is_content_word

# Similarity by pointer: similar to, verb group, see also, hypernym, hyponym.
_POINTER_WEIGHTS = {
    "NOUN": {"@": 0.15, "~": 0.04},
    "VERB": {"$": 0.3, "@": 0.15, "~": 0.06},
    "ADJ": {"&": 0.3, "^": 0.15},
    "ADV": {},
}
_SIBLING_WEIGHT = 0.06
_MIN_POS_RATIO = 0.5  # Without context, rare parts of speech break grammar.
_MIN_SCORE = 0.008
# The usage domains of disparagement, ethnic slurs and obscenity.
_OFFENSIVE = {("NOUN", "06717170"), ("NOUN", "06718862"), ("NOUN", "07124340")}


class WordNet(WordSource):
    identity = "wordnet"

    def lookup(self, word: str) -> Sequence[str]:
        if not (word.isascii() and is_content_word(word)):
            return ()
        scores: dict[str, float] = defaultdict(float)
        for analysis, sense, prior in _get_likely_senses(word):
            for lemma, similarity in _get_related_lemmas(sense):
                if prior * similarity > _MIN_SCORE / 4 and lemma != analysis.lemma:
                    scores[inflect(lemma, analysis.tags) or word] += prior * similarity
        vocabulary = get_frequencies("en")
        excluded = {word, *get_word_forms(word), *get_antonyms(word)}
        # Prefer frequent words.
        ranked = sorted(
            (-score * (8 + math.log10(vocabulary[other])), other)
            for other, score in scores.items()
            if score >= _MIN_SCORE and other in vocabulary and other not in excluded
        )
        return [other for _, other in ranked if is_content_word(other)][:MAX_CANDIDATES]


@cache
def get_antonyms(word: str) -> frozenset[str]:
    """Return the inflected antonyms of likely senses, with their near-synonyms."""
    lemmas = set()
    for analysis, sense, _ in _get_likely_senses(word):
        for key in _get_antonym_synsets(sense):
            for lemma in get_synset(key).lemmas:
                lemmas |= {lemma, inflect(lemma, analysis.tags) or lemma}
    return frozenset(lemmas)


def _get_antonym_synsets(sense: Key) -> Iterator[Key]:
    for head in get_linked(sense, "&") if get_synset(sense).is_satellite else [sense]:
        for opposite in get_linked(head, "!"):
            yield from (opposite, *get_linked(opposite, "&"))


def _get_likely_senses(word: str) -> list[tuple[Analysis, Key, float]]:
    uses = [
        (analysis, sense, count * analysis.prior)
        for analysis in analyze_word(word)
        for sense, count in get_senses(analysis.lemma).items()
        if sense[0] == analysis.pos
    ]
    if not uses:
        return []
    pos_counts: dict[str, float] = defaultdict(float)
    for analysis, _, count in uses:
        pos_counts[analysis.pos] += count
    min_count = _MIN_POS_RATIO * max(pos_counts.values())
    # Dividing by the total would leave polysemous words ("service") no candidates.
    scale = math.sqrt(sum(pos_counts.values()) * max(count for _, _, count in uses))
    return [
        (analysis, sense, count / scale)
        for analysis, sense, count in uses
        # Proper nouns (Turkey) count toward the total but have no synonyms.
        if pos_counts[analysis.pos] >= min_count and analysis.lemma in get_synset(sense).lemmas
    ]


@cache
def _get_related_lemmas(sense: Key) -> list[tuple[str, float]]:
    lemmas = [
        (lemma, weight * _compute_typicality(lemma, key))
        for key, weight in _get_related_synsets(sense)
        if _OFFENSIVE.isdisjoint(get_linked(key, ";u"))
        for lemma in get_synset(key).lemmas
        if lemma.islower() and "_" not in lemma
    ]
    # WordNet links few adverbs, so traverse their adjectives.
    for adjective in get_linked(sense, "\\") if sense[0] == "ADV" else ():
        lemmas += [
            (adverb, similarity / 2)
            for adj, similarity in _get_related_lemmas(adjective)
            if (adverb := _derive_adverb(adj))
        ]
    return lemmas


def _get_related_synsets(sense: Key) -> Iterator[tuple[Key, float]]:
    yield sense, 1.0
    for symbol, weight in _POINTER_WEIGHTS[sense[0]].items():
        # Hyponyms of "woman" are roles and insults, not synonyms.
        if not (symbol == "~" and get_synset(sense).is_person):
            yield from ((key, weight) for key in get_linked(sense, symbol))
    if get_synset(sense).is_satellite:
        for head in get_linked(sense, "&"):
            yield from ((key, _SIBLING_WEIGHT) for key in get_linked(head, "&") if key != sense)


def _compute_typicality(lemma: str, sense: Key) -> float:
    """Return a low score if `sense` is rare for `lemma`, as film is for "picture"."""
    counts = get_senses(lemma)
    return math.pow(counts[sense] / sum(counts.values()), 0.75)


def _derive_adverb(adjective: str) -> str | None:
    stem = adjective[:-1]
    spellings = (f"{adjective}ly", f"{adjective}ally", f"{stem}ily", f"{stem}y")
    adverbs = (word for word in spellings if any(pos == "ADV" for pos, _ in get_senses(word)))
    return next((word for word in adverbs if word.endswith("ly")), None)
