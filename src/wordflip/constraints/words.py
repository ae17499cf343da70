"""Word embeddings from the sentence encoder, held in memory for the search."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wordflip.constraints.encoder import Encoder
from wordflip.languages.language import HAN
from wordflip.networks.vectors import normalize_rows

MAX_WORDS = 50_000


class WordEmbeddings:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._rows: dict[str, int] = {}
        self._matrix = np.zeros((0, 0), np.float32)

    def __call__(self, words: Sequence[str]) -> NDArray[np.float32]:
        try:
            return self._matrix[[self._rows[word] for word in words]]
        except KeyError:
            self.load(words)
            return self(words)

    def trim(self) -> None:
        """Clear the cache if it exceeds MAX_WORDS, as Chinese respellings soon do."""
        if len(self._rows) > MAX_WORDS:
            self._rows.clear()

    def load(self, words: Sequence[str]) -> None:
        """Embed uncached words in one batch."""
        new = {word: _segment_word(word) for word in dict.fromkeys(words) if word not in self._rows}
        if not new:
            return
        index = {p: i for i, p in enumerate(dict.fromkeys(p for ps in new.values() for p in ps))}
        pieces = self._encoder.embed(list(index))
        size = len(self._rows) + len(new)
        if size > len(self._matrix):
            # Spare rows take no memory until they are written.
            grown = np.empty((2 * size, pieces.shape[1]), np.float32)
            used = self._matrix[: len(self._rows)].ravel()
            grown.ravel()[: len(used)] = used
            self._matrix = grown
        for word, parts in new.items():
            rows = [index[part] for part in parts]
            vector = pieces[rows[0]] if len(rows) == 1 else normalize_rows(pieces[rows].sum(axis=0))
            self._matrix[self._rows.setdefault(word, len(self._rows))] = vector


def _segment_word(word: str) -> list[str]:
    """Segment Chinese respellings, whose number is unbounded, into dictionary words."""
    if word.isascii() or not HAN.search(word):
        return [word.lower()]
    import rjieba

    return list(rjieba.cut(word, False))
