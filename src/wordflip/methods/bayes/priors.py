"""Embedding directions that are likely to matter a priori."""

from collections.abc import Sequence

import numpy as np
import regex

from wordflip.methods.base import WordVectors
from wordflip.methods.bayes.arrays import Array

_DESCRIPTIVE_NAME = regex.compile(r"\p{L}{3}|\p{Han}")
_POSITIVE_WORDS = """good great excellent wonderful enjoyable love best beautiful perfect recommend
delightful pleasant amazing brilliant superb fun clever charming moving fresh friendly helpful
delicious comfortable reliable happy impressive engaging strong easy solid warm rich honest
memorable worthwhile masterpiece pleasure success favorite"""
_NEGATIVE_WORDS = """bad terrible awful boring poor hate worst ugly useless disappointing waste
unpleasant horrible stupid mediocre dull silly annoying flat stale rude slow bland broken faulty
unhappy pointless tedious weak difficult flimsy cheap shallow fake forgettable lacking mess failure
problem unfortunately"""
_SEED_WORDS = {
    **dict.fromkeys(["positive", "pos", "good", "正面", "正向", "积极", "好评"], _POSITIVE_WORDS),
    **dict.fromkeys(["negative", "neg", "bad", "负面", "负向", "消极", "差评"], _NEGATIVE_WORDS),
}
"""Seed words replace these label names, whose embeddings lie close to each other."""


def compute_sentiment_axis(encoder: WordVectors) -> Array:
    """Return the unit vector from negative to positive words, which many classifiers follow."""
    axis = encoder(_POSITIVE_WORDS.split()).mean(axis=0) - encoder(_NEGATIVE_WORDS.split()).mean(
        axis=0
    )
    unit: Array = axis / (np.linalg.norm(axis) + np.float32(1e-6))
    return unit


def compute_name_offsets(names: Sequence[str], encoder: WordVectors, centre: Array) -> Array:
    """Return each name's offset from `centre`, or zero if the name is not descriptive."""
    offsets = np.zeros((len(names), len(centre)), np.float32)
    for row, name in zip(offsets, names, strict=True):
        if _DESCRIPTIVE_NAME.search(name):
            words = _SEED_WORDS.get(name.lower(), "").split() or [name.replace("_", " ")]
            row[:] = encoder(words).mean(axis=0) - centre
    return offsets
