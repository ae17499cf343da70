"""The words of one shard's fits, with their features and the labelled texts."""

import math
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from scipy import sparse

from wordflip.data.label_sets import Label, get_members
from wordflip.languages.word_list import load_word_list
from wordflip.methods.base import Corpus
from wordflip.methods.bayes.arrays import Array
from wordflip.methods.bayes.bag import BIAS, NO_EMBEDDING, Bag, count_words
from wordflip.methods.bayes.priors import compute_name_offsets, compute_sentiment_axis
from wordflip.methods.bayes.settings import BayesSettings
from wordflip.methods.bayes.state import encode_classes
from wordflip.text import Text


class Vocabulary:
    def __init__(
        self,
        bags: Collection[Bag],
        texts: Sequence[tuple[Text, Label]],
        inherited_words: Sequence[str],
        corpus: Corpus,
        settings: BayesSettings,
    ) -> None:
        text_counts = [count_words(text.words) for text, _ in texts]
        # A word in only one labelled text has too little evidence to be worth embedding.
        common = [
            word for word, n in Counter(w for row in text_counts for w in row).items() if n > 1
        ]
        self.words = list(dict.fromkeys([*collect_words(bags), *inherited_words, *common]))
        self.index = index = {word: n for n, word in enumerate(self.words)}
        self.bag_indices = {bag: np.array([index[w] for w in bag.words]) for bag in bags}
        self.labels = [label for _, label in texts]
        cells = [
            (n, index[w], x)
            for n, row in enumerate(text_counts)
            for w, x in row.items()
            if w in index
        ]
        rows, columns, counts = np.array(cells).reshape(-1, 3).T
        self.texts = sparse.csr_array(
            (counts, (rows.astype(np.int32), columns.astype(np.int32))),
            (len(text_counts), len(index)),
            np.float32,
        )
        self._corpus = corpus
        indices = [n for n, word in enumerate(self.words) if word and word[0] != NO_EMBEDDING]
        embedded = corpus.encoder([self.words[n] for n in indices])
        self._centre = embedded.mean(axis=0)
        self.features = np.zeros((len(index), len(self._centre)), np.float32)
        """Embeddings: centred, scaled to unit mean square, and stretched along sentiment."""
        embedded -= self._centre
        self.features[indices] = embedded
        del embedded
        self.features /= np.sqrt(np.square(self.features).sum() / (len(indices) + 1)) + np.float32(
            1e-6
        )
        axis = compute_sentiment_axis(corpus.encoder)
        projection = self.features @ axis
        self.features += np.outer(
            projection * np.float32(settings.tone) / (projection.std() + np.float32(1e-6)), axis
        )
        rarity = np.array([_compute_rarity(word) for word in self.words], np.float32)[:, None]
        self.residual_std = np.exp(-rarity * np.float32(settings.rare / 2))

    def compute_name_features(self, classes: Sequence[str]) -> Array:
        """Return each word's similarity to each descriptive label name."""
        names = [self._corpus.classes.get(label, label) for label in classes]
        offsets = compute_name_offsets(names, self._corpus.encoder, self._centre)
        similarities: Array = self.features @ (
            (offsets - offsets.mean(axis=0)).T @ encode_classes(len(names))
        )
        similarities /= similarities.std() + np.float32(1e-6)
        return similarities


def select_texts(corpus: Corpus, classes: Collection[str]) -> list[tuple[Text, Label]]:
    """Return the labelled texts whose labels are all in `classes`."""
    names, texts = set(classes), (*corpus.labelled, *corpus.taught)
    return [(text, label) for text, label in texts if names.issuperset(get_members(label))]


def collect_words(bags: Collection[Bag]) -> list[str]:
    """Return the distinct words of `bags`, which are the prefix of their vocabulary."""
    return list(dict.fromkeys([BIAS, *(word for bag in bags for word in bag.words)]))


def _compute_rarity(word: str) -> float:
    """Return the clipped orders of magnitude by which the frequency is below 1e-5."""
    if not word or not word.isascii():
        return 0.0
    frequency = load_word_list("en", "small").frequencies.get(word, 3e-7)
    return min(max(-5 - math.log10(frequency), -0.5), 2)
