"""Our interpretation of VIWHard (Zhang et al., 2025), from PivotAttack's description.

A tagger, trained on a local surrogate, ranks the words. HLBB's search starts from the top ones.
"""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wordflip.methods.base import Corpus, Example, Floats, Learner, Pass, Search, Snapshot
from wordflip.methods.hlbb import GeneticSearch
from wordflip.methods.steps.geometry import argsort_descending
from wordflip.methods.steps.restarts import check_settings, run_with_restarts

# Limits on the training cost.
MAX_TEXT_COUNT = 4000
MAX_VOCABULARY_SIZE = 5000


@dataclass(frozen=True)
class VIWHard(GeneticSearch, Learner):
    name = "viwhard"

    marked: float = 0.2  # Ours. The fraction of a text's words marked as important.

    def __post_init__(self) -> None:
        check_settings(self, marked=1)

    def passes(
        self, examples: Sequence[Example], budget: int, remaining_budget: float
    ) -> Iterator[Pass]:
        yield Pass(examples, budget)

    def learn(self, last: Snapshot | None, examples: Sequence[Example], corpus: Corpus) -> Snapshot:
        """Fit a linear tagger per class, from word vector to probability of being marked."""
        if last is not None:
            return last
        # The model's label, where there is one, replaces the user's.
        rows = {t.original: (t, label) for t, label in (*corpus.labelled, *corpus.taught)}
        sample = random.Random(corpus.seed).sample(
            list(rows.values()), min(len(rows), MAX_TEXT_COUNT)
        )
        texts = [[word.lower() for word in text.words] for text, _ in sample]
        labels = np.array([str(label) for _, label in sample], dtype=str)
        classes = np.unique(labels)
        counts = Counter(word for words in texts for word in dict.fromkeys(words))
        vocabulary = [word for word, _ in counts.most_common(MAX_VOCABULARY_SIZE)]
        if len(classes) < 2 or not vocabulary:  # No surrogate, so no word outranks another.
            return {"classes": classes[:0], "taggers": np.zeros(0)}

        from sklearn.linear_model import Ridge

        occurrences, marks = self._count_marks(texts, labels, vocabulary)
        vectors = corpus.encoder(vocabulary)
        taggers = [
            # Logarithmic weights keep frequent words from dominating.
            Ridge().fit(vectors, hits / (frequency + 1), np.log1p(frequency) + 1e-3).coef_
            for frequency, hits in zip(occurrences, marks, strict=True)
        ]
        return {"classes": classes, "taggers": np.array(taggers)}

    def _count_marks(
        self, texts: list[list[str]], labels: NDArray[np.str_], vocabulary: list[str]
    ) -> tuple[Floats, Floats]:
        """Count, by class and word, the texts that contain the word and those that mark it."""
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import RidgeClassifier

        features = TfidfVectorizer(
            analyzer=list, vocabulary=vocabulary, sublinear_tf=True
        ).fit_transform(texts)
        surrogate = RidgeClassifier(solver="lsqr").fit(features, labels)
        weights = np.atleast_2d(surrogate.coef_)
        if len(weights) == 1:
            weights = np.vstack([-weights, weights])
        occurrences, marks = np.zeros((2, *weights.shape))
        for row, k in zip(features, np.searchsorted(surrogate.classes_, labels), strict=True):
            # The surrogate is linear, so masking a word lowers its score by that word's term.
            drops = row.data * weights[k, row.indices]
            top = np.argsort(-drops, kind="stable")[: max(1, round(self.marked * len(drops)))]
            occurrences[k, row.indices] += 1
            marks[k, row.indices[top]] += 1
        return occurrences, marks

    def searcher(self, snapshot: Snapshot, corpus: Corpus) -> Callable[[Example], Search[str]]:
        taggers = dict(zip(snapshot["classes"].tolist(), snapshot["taggers"], strict=True))

        def attempt(example: Example) -> Search[None]:
            if str(example.label) not in taggers:
                return self.evolve(example)
            vectors = corpus.encoder([example.text.words[i] for i in example.positions])
            order = argsort_descending(vectors @ taggers[str(example.label)])
            return self.evolve(example, lambda size: [example.positions[k] for k in order[:size]])

        return lambda example: run_with_restarts(example, attempt)
