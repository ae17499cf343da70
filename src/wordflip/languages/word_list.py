"""wordfreq's tables, read directly.

Importing wordfreq takes 0.2 s, and its tokenizers need extra packages for some languages.
"""

import gzip
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from importlib.metadata import distribution
from itertools import chain, islice
from pathlib import Path

from msgpack import Unpacker  # type: ignore[import-untyped]

_WORDFREQ_CODES = {"no": "nb", "tl": "fil", "hr": "sh", "bs": "sh", "sr": "sh"}
_NORMALIZED = re.compile("[a-zà-ÿа-яء-غف-ي]+")  # wordfreq transliterates only Serbian Cyrillic.
_BUCKET_COUNT = 650


def read_buckets(code: str, size: str = "best") -> Iterator[tuple[float, list[str]]]:
    """Yield each frequency with its words, in descending order. Reading stops with the caller."""
    names = (
        f"{name}_{_WORDFREQ_CODES.get(code, code)}.msgpack.gz"
        for name in (("large", "small") if size == "best" else (size,))
    )
    if path := next(filter(Path.exists, map(_get_data_directory().joinpath, names)), None):
        with gzip.open(path) as file:
            unpacker = Unpacker(file, read_size=1 << 16)
            unpacker.read_array_header()
            unpacker.skip()  # The format's name and version.
            for centibels, words in enumerate(unpacker):
                yield 10 ** (-centibels / 100), words


@cache
def _get_data_directory() -> Path:
    return Path(str(distribution("wordfreq").locate_file("wordfreq/data")))


class WordList:
    """The frequencies of common words, and a compact set of all words. Both may be empty."""

    def __init__(self, code: str, size: str) -> None:
        import numpy as np

        self._code, buckets = code, read_buckets(code, size)
        self.frequencies = {w: f for f, words in islice(buckets, _BUCKET_COUNT) for w in words}
        """By normalized word."""
        # Up to 600,000 rare words take 5 MB as hashes, and 70 MB as a set.
        rare_words = chain.from_iterable(words for _, words in buckets)
        self._rare_hashes = np.sort(np.fromiter(map(hash, rare_words), np.int64)).data

    def __contains__(self, word: str) -> bool:
        if (word := self.normalize(word)) in self.frequencies:
            return True
        hashes, key = self._rare_hashes, hash(word)
        index = bisect_left(hashes, key)
        return index < len(hashes) and hashes[index] == key

    def get_frequency(self, word: str) -> float:
        return self.frequencies.get(self.normalize(word), 0.0)

    def normalize(self, word: str) -> str:
        """Return wordfreq's form of a lower-case word, such as "strasse" for "straße"."""
        is_normal = word.isascii() or (self._code != "sr" and _NORMALIZED.fullmatch(word))
        return word if is_normal or not self.frequencies else _normalize(word, self._code)

    @cached_property
    def alphabet(self) -> str:
        """The most frequent characters of the most frequent words."""
        counts = Counter("".join(islice(self.frequencies, 2000)))
        return "".join(letter for letter, _ in counts.most_common(40) if not letter.isdigit())


@cache
def load_word_list(code: str, size: str = "best") -> WordList:
    """`size` is "best", or "small" for a list that loads twenty times faster."""
    return WordList(code, size)


@lru_cache(maxsize=1 << 16)
def _normalize(word: str, code: str) -> str:
    from wordfreq.preprocess import preprocess_text

    return preprocess_text(word, code)  # type: ignore[arg-type]  # It accepts a code too.
