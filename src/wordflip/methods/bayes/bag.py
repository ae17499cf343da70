"""A row as a bag of words, in which an edit removes one word and adds one."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from wordflip.methods.base import Answer, Example
from wordflip.methods.bayes.arrays import Array
from wordflip.text import EditSet

BIAS = ""
"""The intercept feature, at index 0 of every bag."""
EMPTY = " "
"""The word that an insertion removes and a deletion adds."""
NO_EMBEDDING = "\0"
"""Prefixes a typo or a filler, which has a value of its own but no meaningful embedding."""
SPARSE_SAMPLING_THRESHOLD = 0.03


def count_words(words: Sequence[str]) -> dict[str, float]:
    """Return counts divided by sqrt(length), so that margins are comparable across lengths."""
    scale = 1 / math.sqrt(len(words) or 1)
    return {BIAS: 1.0} | {w: n * scale for w, n in Counter(map(str.lower, words)).items()}


class Bag:
    def __init__(self, example: Example, is_coarse: bool = False) -> None:
        self.example, self._is_coarse = example, is_coarse
        counts = count_words(example.text.words[: example.visible])
        index = {word: n for n, word in enumerate(counts)}
        self.scale = 1 / math.sqrt(example.visible)
        self.positions = example.positions
        self.candidate_lists = list(example.options.values())
        originals = example.text.words
        self.old = np.array(
            [index.setdefault(originals[i].lower() or EMPTY, len(index)) for i in self.positions]
        )
        self.new = np.zeros(
            (len(self.candidate_lists), max(map(len, self.candidate_lists))), np.intp
        )
        """Each position's candidates as indices into `words`, padded with 0."""
        for row, (site, candidates) in zip(self.new, example.options.items(), strict=True):
            words = (
                word.lower() if example.text.is_substitution(site, word) else NO_EMBEDDING + word
                for word in candidates
            )
            row[: len(candidates)] = [index.setdefault(word or EMPTY, len(index)) for word in words]
        self.words = list(index)
        self.original = np.zeros(len(index), np.float32)
        self.original[: len(counts)] = list(counts.values())
        self.flip_probability = 1.0
        """The latest estimate for the best proposed edit set."""
        self.cap = example.cap
        """Lowered when a constraint rejects a flip without naming an edit."""
        self.low_probability_count = 0
        """Consecutive attempts whose flip probability was below the stopping threshold."""
        self._slots = {position: slot for slot, position in enumerate(self.positions)}
        self._history_indices = [self._index_edits({})]
        self.is_slip = np.zeros(self.new.shape, bool)
        if not example.text.has_only_substitutions:
            for mask, (site, candidates) in zip(self.is_slip, example.options.items(), strict=True):
                mask[: len(candidates)] = [example.text.is_slip(site, word) for word in candidates]
        self.risks = np.zeros(self.new.shape, np.float32)
        """The negative log probability that each edit passes the constraints."""
        if probabilities := example.pass_probabilities:
            for risks, (i, candidates) in zip(self.risks, example.options.items(), strict=True):
                risks[: len(candidates)] = [
                    -math.log(max(probabilities[i][word], 1e-3)) for word in candidates
                ]

    @property
    def samples_sparsely(self) -> bool:
        """Most rows never flip, and a new sample for each of their queries takes the most time."""
        return self._is_coarse and self.flip_probability < SPARSE_SAMPLING_THRESHOLD

    def locate_edit(self, position: int, word: str) -> tuple[int, int]:
        """Return the edit's index in `new`."""
        slot = self._slots[position]
        return slot, self.candidate_lists[slot].index(word)

    def _index_edits(self, edits: EditSet) -> Array:
        return (
            np.array([self.locate_edit(*edit) for edit in edits.items()], np.int32).reshape(-1, 2).T
        )

    def get_edits(self, slots: Array, words: Array) -> EditSet:
        pairs = zip(slots.tolist(), words.tolist(), strict=True)
        return {self.positions[slot]: self.candidate_lists[slot][word] for slot, word in pairs}

    def encode_history(
        self, history: Sequence[Answer], selected: Sequence[int]
    ) -> tuple[Array, Array]:
        """Return word counts and edit counts: the original's, then those of `history[selected]`."""
        self._history_indices += [
            self._index_edits(answer.edits) for answer in history[len(self._history_indices) - 1 :]
        ]
        indices = [self._history_indices[0], *(self._history_indices[n + 1] for n in selected)]
        sizes = np.array([pair.shape[1] for pair in indices])
        return self.compute_counts(sizes, *np.concatenate(indices, axis=1)), sizes

    def compute_counts(self, sizes: Array, slots: Array, words: Array) -> Array:
        """Return the word counts of several texts, given their concatenated edit indices."""
        counts = self.original[None].repeat(len(sizes), axis=0)
        starts = np.arange(0, counts.size, len(self.words)).repeat(sizes)
        np.add.at(counts.ravel(), starts + self.new[slots, words], np.float32(self.scale))
        np.subtract.at(counts.ravel(), starts + self.old[slots], np.float32(self.scale))
        return counts
