"""Word vectors and vectorized similarity."""

from collections.abc import Sequence

import numpy as np

from wordflip.methods.base import Example, Floats
from wordflip.networks.vectors import normalize_rows
from wordflip.text import EditSet


def argsort_descending(scores: Floats) -> list[int]:
    return list(np.argsort(-scores, kind="stable").tolist())


class Geometry:
    """One row's words as points. At each position, index 0 is the original word."""

    def __init__(self, example: Example) -> None:
        self.example = example
        self._embedded, self._total = example.similarity.sites, example.similarity.total
        self._direction = normalize_rows(self._total)
        self._points: dict[int, Floats] = {}

    def get_words(self, position: int) -> list[str]:
        return [self.example.text.words[position], *self.example.options[position]]

    def get_points(self, position: int) -> Floats:
        """Return the position's word vectors in a basis of their span.

        This preserves distances, angles and isotropic noise, in far fewer dimensions.
        """
        if position not in self._points:
            vectors = self.example.vectors(self.get_words(position))
            self._points[position] = np.asarray(np.linalg.qr(vectors.T, mode="r")).T
        return self._points[position]

    def get_point(self, position: int, word: str) -> Floats:
        return np.asarray(self.get_points(position)[self.get_words(position).index(word)])

    def get_offset(self, position: int, word: str) -> Floats:
        return np.asarray(self.get_point(position, word) - self.get_points(position)[0])

    def find_nearest_indices(self, position: int, offsets: Floats) -> list[int]:
        """Return the index of the nearest word for each offset from the original word."""
        points = self.get_points(position)
        closeness = (points[0] + offsets) @ points.T - (points**2).sum(axis=1) / 2
        return list(closeness.argmax(axis=1).tolist())

    def score_reversions(self, edits: EditSet) -> Floats:
        """Return the similarity with each edit reverted, in the order of `edits`."""
        deltas = self._compute_deltas(edits)
        return self._compute_cosines(deltas.sum(axis=0) - deltas)

    def score_substitutions(self, edits: EditSet, position: int, words: Sequence[str]) -> Floats:
        """Return the similarity with each of `words` at `position`."""
        rest = self._compute_deltas({i: word for i, word in edits.items() if i != position}).sum(
            axis=0
        )
        return self._compute_cosines(rest - self._embedded[position] + self.example.encoder(words))

    def _compute_deltas(self, edits: EditSet) -> Floats:
        before = self._embedded[list(edits)]
        return self.example.encoder(list(edits.values())) - before if edits else before

    def _compute_cosines(self, deltas: Floats) -> Floats:
        return np.asarray(normalize_rows(self._total + deltas) @ self._direction)
