"""English lemmatization and inflection."""

from functools import cache
from typing import NamedTuple

from wordflip.candidates.morphology import get_inflections, get_lemmas
from wordflip.candidates.synsets import get_senses

# Penn tags by part of speech, base form first, with approximate priors.
_FORMS = {
    "NOUN": {"NN": 0.7, "NNS": 0.3},
    "VERB": {"VB": 0.4, "VBD": 0.15, "VBN": 0.15, "VBG": 0.15, "VBZ": 0.15},
    "ADJ": {"JJ": 1.0, "JJR": 0.1, "JJS": 0.1},
    "ADV": {"RB": 1.0, "RBR": 0.1, "RBS": 0.1},
}


class Analysis(NamedTuple):
    lemma: str
    pos: str
    tags: tuple[str, ...]
    """Possible Penn tags. Empty for the lemma itself."""
    prior: float


@cache
def analyze_word(word: str) -> tuple[Analysis, ...]:
    """Return all morphological analyses: "saw" is a noun, and the past tense of "see"."""
    lemma_pos = {pos for pos, _ in get_senses(word)}
    lemmas = get_lemmas(word)
    analyses = []
    for pos, forms in _FORMS.items():
        (_, base_prior), *inflected = forms.items()
        if pos in lemma_pos:
            analyses.append(Analysis(word, pos, (), base_prior))
        for lemma in lemmas.get(pos, ()):
            tags = tuple(tag for tag, _ in inflected if word in get_inflections(lemma, tag))
            if tags and lemma != word:
                analyses.append(Analysis(lemma, pos, tags, sum(forms[tag] for tag in tags)))
    return tuple(analyses)


def inflect(lemma: str, tags: tuple[str, ...]) -> str | None:
    """Return the form matching all `tags`, if any: "moved" for "walked", but not "went"."""
    if not tags:
        return lemma
    first, *others = (get_inflections(lemma, tag)[:1] for tag in tags)
    is_unique = first and all(other == first for other in others)
    # A mass noun has itself as its plural.
    return first[0] if is_unique and (first[0] != lemma or "NNS" not in tags) else None


@cache
def get_word_forms(word: str) -> frozenset[str]:
    return frozenset(
        form
        for lemma, pos, _, _ in analyze_word(word)
        for tag in _FORMS[pos]
        for form in get_inflections(lemma, tag)
    )
