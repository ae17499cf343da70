"""Nearest neighbours in a file of word vectors."""

from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wordflip.cache import digest_file
from wordflip.candidates.base import MAX_CANDIDATES, WordSource
from wordflip.candidates.files import read_lines
from wordflip.candidates.vocabulary import is_content_word
from wordflip.errors import InputError

_MAX_BLOCK_COSINES = 16_000_000
_FORMAT = "Expected GloVe format: a word and its space-separated numbers on each line."


class Vectors(WordSource):
    def __init__(self, path: Path) -> None:
        words, matrix = _read_vectors(path)
        self.identity = f"vectors:{digest_file(path)}"
        # Among case variants, prefer the lowercase one, then the first.
        self._rows: dict[str, int] = {}
        for row in sorted(range(len(words)), key=lambda row: not words[row].islower()):
            self._rows.setdefault(words[row].lower(), row)
        norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
        matrix /= np.maximum(norms, 1e-20)[:, None]
        self._matrix = matrix
        self._eligible = {
            row: word for word, row in self._rows.items() if norms[row] and is_content_word(word)
        }
        self._penalty = np.full(len(matrix), -np.inf, np.float32)
        self._penalty[list(self._eligible)] = 0

    def embed(self, words: Sequence[str]) -> NDArray[np.float32]:
        """Return a unit vector per word, or zeros if it is out of vocabulary."""
        return self._matrix[[self._rows.get(word.lower(), -1) for word in words]]

    def lookup(self, word: str) -> Sequence[str]:
        return self.lookup_all([word])[0]

    def lookup_all(self, words: Sequence[str]) -> list[Sequence[str]]:
        rows = [row for word in words if (row := self._rows.get(word, -1)) in self._eligible]
        neighbours: dict[str, list[str]] = {}
        step = max(1, _MAX_BLOCK_COSINES // len(self._matrix))
        for start in range(0, len(rows), step):
            block = rows[start : start + step]
            for row, cosines in zip(block, self._matrix[block] @ self._matrix.T, strict=True):
                neighbours[self._eligible[row]] = self._find_nearest(row, cosines + self._penalty)
        return [neighbours.get(word, ()) for word in words]

    def _find_nearest(self, row: int, cosines: NDArray[np.float32]) -> list[str]:
        # Matmul rounding varies by block, so rescore a shortlist in float64.
        cosines[row] = -np.inf
        size = min(MAX_CANDIDATES, len(cosines))
        shortlist = np.flatnonzero(cosines > np.partition(cosines, -size)[-size] - 1e-4)
        exact = (self._matrix[shortlist].astype(float) * self._matrix[row]).sum(axis=1)
        best = shortlist[np.argsort(-exact, kind="stable")[:MAX_CANDIDATES]]
        return [self._eligible[other] for other in best.tolist()]


def _read_vectors(path: Path) -> tuple[list[str], NDArray[np.float32]]:
    """Return the words and their vectors, plus a zero row for unknown words."""
    words, numbers, size = [], array("f"), 0
    for line, cells in _parse_lines(path):
        size = size or len(cells) - 1
        word = b" ".join(cells[:-size])  # Some GloVe words contain spaces.
        if not word or (b" " in word and _is_number(cells[-size - 1])):
            expected = f"{size} numbers" if size else "its numbers"
            raise InputError(f"Line {line} of {path} is not a word and {expected}. {_FORMAT}")
        try:
            numbers.extend(map(float, cells[-size:]))
        except ValueError as error:
            invalid = next(cell for cell in cells[-size:] if not _is_number(cell)).decode()
            raise InputError(
                f"Line {line} of {path} has {invalid!r:.40} where a number should be. {_FORMAT}"
            ) from error
        words.append(word.decode())
    if not words:
        raise InputError(f"{path} contains no vectors. {_FORMAT}")
    numbers.extend([0.0] * size)
    matrix = np.frombuffer(numbers, np.float32).reshape(-1, size)
    if len(non_finite := np.flatnonzero(~np.isfinite(matrix).all(axis=1))):
        raise InputError(
            f"The vector of {words[non_finite[0]]!r} in {path} is not finite. Remove it."
        )
    return words, matrix


def _parse_lines(path: Path) -> Iterator[tuple[int, list[bytes]]]:
    for index, (number, line) in enumerate(read_lines(path)):
        cells = line.encode().split()  # As bytes, so that a non-breaking space can be a word.
        is_header = index == 0 and len(cells) == 2 and all(map(bytes.isdigit, cells))
        if not is_header:
            yield number, cells


def _is_number(cell: bytes) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True
