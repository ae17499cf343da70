"""Word statistics of a run, and the features derived from them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from wordflip.cache import digest
from wordflip.languages import is_function_word

Array = NDArray[np.floating[Any]]
Count = Annotated[int, Field(ge=1, le=2**53)]
WORD_FEATURES, TEXT_FEATURES, SENTENCE_FEATURES = 22, 5, 4
BOUNDARY = ""
_UNKNOWN = 1e-8
# Pseudo-counts: of general text behind a word's frequency, of a word's weight, and of a pair.
_GENERAL, _WEIGHT, _PAIR = 30_000, 3, 0.3


class Sample(NamedTuple):
    """A text as the detector reads it."""

    words: list[str]
    """In lower case."""
    sentences: list[list[str]]
    surface: list[float]


class EditedSample(NamedTuple):
    kind: str
    sample: Sample
    replaced: dict[int, str]
    """The original word at each edited position. It is empty for an inserted word."""


class Case(NamedTuple):
    """One source row."""

    label: str
    original: Sample
    flips: list[EditedSample]
    """The best is first."""


@cache
def _load_frequencies(language: str) -> Mapping[str, float]:
    """Without a word list for the language, only the run's own counts are used."""
    from wordfreq import available_languages, get_frequency_dict

    return get_frequency_dict(language) if language in available_languages() else {}


@lru_cache(1 << 16)
def hash_text(text: str) -> str:
    """A 64-bit hash in decimal digits, which stands for `text` in a detector file."""
    return str(int.from_bytes(digest(text)[:8]))


def _hash_pair(first_key: str, second_key: str) -> str:
    return hash_text(f"{first_key} {second_key}")


class Counts(BaseModel):
    """Words and pairs are counted once a text. Format 1 stored these in plaintext."""

    language: Annotated[str, Field(pattern="^[a-z]{2,3}$")]
    words: Annotated[dict[str, dict[str, Count]], Field(min_length=1)]
    """By the model's label."""
    pairs: dict[str, Count]
    swaps: dict[str, dict[str, Count]]
    """For each replacement, the words that it replaced."""


class Lexicon(Counts):
    """`Counts` with every label, word and pair hashed."""

    replaced_frequencies: dict[str, Annotated[float, Field(gt=0, le=1)]]
    """Each replaced word's frequency in the language, which its hash cannot be looked up by."""

    @classmethod
    def from_cases(cls, cases: Iterable[Case], language: str) -> Self:
        words: dict[str, Counter[str]] = defaultdict(Counter)
        swaps: dict[str, Counter[str]] = defaultdict(Counter)
        pairs: Counter[str] = Counter()
        for case in cases:
            own = case.original.words
            words[case.label].update(sorted(set(own)))
            pairs.update(sorted(set(map(" ".join, pairwise([BOUNDARY, *own, BOUNDARY])))))
            for flip in case.flips:
                for position, old in flip.replaced.items():
                    swaps[flip.sample.words[position]][old] += 1
        counts = Counts(language=language, words=dict(words), pairs=pairs, swaps=dict(swaps))
        return cls.hash_counts(counts)

    @classmethod
    def hash_counts(cls, counts: Counts) -> Self:
        """Keys are sorted by hash, so that their order reveals nothing about the texts."""

        def hash_keys[T](mapping: Mapping[str, T]) -> dict[str, T]:
            return dict(sorted((hash_text(word), value) for word, value in mapping.items()))

        frequencies = _load_frequencies(counts.language)
        replaced = {word for words in counts.swaps.values() for word in words}
        pairs = (
            (_hash_pair(*map(hash_text, pair.partition(" ")[::2])), count)
            for pair, count in counts.pairs.items()
        )
        return cls(
            language=counts.language,
            words={hash_text(label): hash_keys(words) for label, words in counts.words.items()},
            pairs=dict(sorted(pairs)),
            swaps=hash_keys({word: hash_keys(words) for word, words in counts.swaps.items()}),
            replaced_frequencies=hash_keys({w: frequencies.get(w, _UNKNOWN) for w in replaced}),
        )

    @cached_property
    def extractor(self) -> FeatureExtractor:
        return FeatureExtractor(self)


class _Word(NamedTuple):
    key: str
    occurrence_count: int
    frequency: float
    values: list[float]
    """The log frequency in each label's texts."""


class FeatureExtractor:
    def __init__(self, lexicon: Lexicon) -> None:
        self._general = _load_frequencies(lexicon.language)
        self._pairs, self._swaps = lexicon.pairs, lexicon.swaps
        self._classes = [(words, 1 + sum(words.values())) for words in lexicon.words.values()]
        self._total = sum(size for _, size in self._classes)
        self._replaced: Counter[str] = Counter()
        for originals in lexicon.swaps.values():
            self._replaced.update(originals)
        self._replaced_words = {
            key: self._count_word(key, lexicon.replaced_frequencies.get(key, _UNKNOWN))
            for key in self._replaced
        }
        self._cache: dict[str, tuple[_Word, list[float]]] = {}

    def extract(self, words: Sequence[str]) -> tuple[Array, list[float]]:
        """Return the per-word feature matrix and the text-level features."""
        sums = self._score_labels(words)
        top, second = np.resize(np.argsort(-sums), 2).tolist()

        def weight(word: _Word) -> float:
            return float(word.values[top] - word.values[second])

        rows, pmi = [], self._compute_pmi
        described = [self._describe_word(word) for word in (BOUNDARY, *words, BOUNDARY)]
        for (left, _), (word, word_features), (right, _) in zip(
            described, described[1:], described[2:], strict=False
        ):
            pmis, own = (pmi(left, word), pmi(word, right)), weight(word)
            originals = [self._replaced_words[key] for key in self._swaps.get(word.key, ())]
            gains = [pmi(left, old) + pmi(old, right) - sum(pmis) for old in originals]
            shifts = [own - weight(old) for old in originals] or [0]
            rows.append(
                [
                    *word_features,
                    *pmis,
                    self._count_pair(left, word) > 0,
                    self._count_pair(word, right) > 0,
                    math.log(left.frequency),
                    math.log(right.frequency),
                    max(gains, default=0),
                    max(shifts),
                    max(map(abs, shifts)),
                    own,
                    abs(own),
                ]
            )
        table = np.array(rows, np.float32)
        magnitudes = table[:, -1]
        # A minimized flip is near the decision boundary, so its word weights nearly cancel.
        margin = (sums[top] - sums[second]) / math.sqrt(len(words))
        agreement = abs(table[:, -2].sum()) / (magnitudes.sum() + 1)
        totals = margin, agreement, np.sort(magnitudes)[-3:].mean(), magnitudes.mean()
        return table, np.array([*totals, np.log(len(words))], float).tolist()

    def compare_sentences(self, sample: Sample) -> list[float]:
        """Padding adds sentences that favour another label than the original text does."""
        top = self._score_labels(sample.words).argmax()
        scores = np.array(
            [self._score_labels(words) for words in sample.sentences or [sample.words]]
        )
        deficits = scores.max(axis=1) - scores[:, top]
        label_count = len(set(scores.argmax(axis=1)))
        features = np.log([len(scores), label_count, 1 + float(deficits.max())])
        return [*features.tolist(), float((deficits > 0).mean())]

    def _score_labels(self, words: Sequence[str]) -> Array:
        sums: Array = np.sum([self._describe_word(w)[0].values for w in sorted(set(words))], axis=0)
        return sums

    def _compute_pmi(self, first: _Word, second: _Word) -> float:
        """Return the smoothed pointwise mutual information of the bigram."""
        expected = self._total * first.frequency * second.frequency
        return math.log((self._count_pair(first, second) + _PAIR) / (expected + _PAIR))

    def _count_pair(self, first: _Word, second: _Word) -> int:
        return self._pairs.get(_hash_pair(first.key, second.key), 0)

    def _count_word(self, key: str, prior: float) -> _Word:
        count = sum(words.get(key, 0) for words, _ in self._classes)
        frequency = (count + _GENERAL * prior) / (self._total + _GENERAL)
        values = [math.log(ws.get(key, 0) / n + _WEIGHT / self._total) for ws, n in self._classes]
        return _Word(key, count, frequency, values)

    def _describe_word(self, word: str) -> tuple[_Word, list[float]]:
        """The statistics of a plaintext `word`, and its features that need no context."""
        if cached := self._cache.get(word):
            return cached
        general = self._general.get(word, _UNKNOWN)
        key, count, frequency, _ = statistics = self._count_word(hash_text(word), general)
        inserted = sum(self._swaps.get(key, {}).values())
        features = [
            math.log(general),
            word in self._general,
            math.log1p(count),
            count > 0,
            math.log(frequency / general),
            math.log1p(inserted),
            inserted > 0,
            math.log((inserted + 0.05) / (self._total * frequency + 0.5)),
            math.log1p(self._replaced[key]),
            word.isalpha(),
            is_function_word(word),
        ]
        return self._cache.setdefault(word, (statistics, features))
