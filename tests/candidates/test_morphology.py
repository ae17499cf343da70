import random

import lemminflect

from wordflip.candidates.morphology import get_inflections, get_lemmas
from wordflip.candidates.vocabulary import get_frequencies

TAGS = ("NN", "NNS", "VB", "VBD", "VBN", "VBG", "VBZ", "JJ", "JJR", "JJS", "RB", "RBR", "RBS")


def test_lookups_equal_lemminflects():
    words = list(get_frequencies("en"))
    exceptions = [
        "shall",
        "ought",
        "dare",
        "cyclops",
        "okay",
    ]  # Auxiliaries, and rows with capitals.
    for word in [*words[:600], *random.Random(0).sample(words, 300), *exceptions]:
        assert get_lemmas(word) == lemminflect.getAllLemmas(word)
        for tag in TAGS:
            assert get_inflections(word, tag) == lemminflect.getInflection(word, tag, False)
