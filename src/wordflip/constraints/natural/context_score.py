"""Contextual scores from a masked language model."""

import json
import math
import re
from collections.abc import Sequence
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from wordflip.cache import get_or_compute
from wordflip.candidates.vocabulary import get_frequencies
from wordflip.constraints.natural.window import EditWindow
from wordflip.networks import DistilBert

MODEL = "distilbert/distilbert-base-uncased"
# From `python -m benchmarks.audit fit`, on model-labelled edits to training rows.
WEIGHTS, INTERCEPT = (-0.2, 0.37, 0.06, -0.32), 0.85
_MIN_FREQUENCY = 1e-7
_BLOCK_SIZE = 256
_MAX_CONTEXT_PIECES = 60


class ContextScorer:
    def __init__(self, device: str | None = None) -> None:
        self.network = DistilBert(MODEL, device)

    def compute_scores(self, windows: Sequence[EditWindow]) -> list[float]:
        """Return the probability that a reader accepts each substitution of synonyms.

        An unlikely new word, for its frequency, has the wrong sense or grammar. A very likely
        old word belongs to a set phrase.
        """
        logits = self.compute_features(windows) @ WEIGHTS + INTERCEPT
        return [1 / (1 + math.exp(-logit)) for logit in logits]

    def compute_features(self, windows: Sequence[EditWindow]) -> NDArray[np.float64]:
        """Return the contextual, then unigram, log-probabilities of the old and worst new word."""
        groups = [[(w.left, w.old, w.right), *_split_replacement(w)] for w in windows]
        keys = [json.dumps([part.lower() for part in parts]) for group in groups for parts in group]
        packed = b"".join(get_or_compute(f"fit by {MODEL}", keys, self._compute))
        scores, rows = iter(np.frombuffer(packed, "f").tolist()), []
        for group in groups:
            old, *new = [(next(scores), _get_log_frequency(word)) for _, word, _ in group]
            worst = min(new, key=lambda word: word[0] - word[1])
            rows.append([old[0], worst[0], old[1], worst[1]])
        return np.reshape(rows, (-1, 4))

    def _compute(self, keys: list[str]) -> list[bytes]:
        """Sum the log-probabilities of a word's pieces, which are unmasked from the left."""
        network = self.network
        token_ids = network.tokenize([part for key in keys for part in json.loads(key)])
        targets: dict[tuple[tuple[int, ...], int], list[tuple[int, int]]] = {}
        for n, (left, pieces, right) in enumerate(batched(token_ids, 3, strict=True)):
            left, pieces = left[-_MAX_CONTEXT_PIECES:], pieces[:_MAX_CONTEXT_PIECES]
            for index, piece in enumerate(pieces):
                masked = left + pieces[:index] + [network.mask_id] * (len(pieces) - index) + right
                sequence = tuple(network.add_special_tokens(masked, max_length=128))
                targets.setdefault((sequence, 1 + len(left) + index), []).append((n, piece))
        totals = np.zeros(len(keys), np.float32)
        for block in batched(targets, _BLOCK_SIZE, strict=False):
            predictions = network.predict_masks([ids for ids, _ in block], [i for _, i in block])
            for masked_input, log_probabilities in zip(block, predictions, strict=True):
                for n, piece in targets[masked_input]:
                    totals[n] += log_probabilities[piece]
        return [total.tobytes() for total in totals]


def _split_replacement(window: EditWindow) -> list[tuple[str, str, str]]:
    """Return (left context, word, right context) for each word of the replacement."""
    new = window.new
    spans = [match.span() for match in re.finditer(r"[^\s,]+", new)] or [(0, len(new))]
    return [(window.new_left + new[:a], new[a:b], new[b:] + window.right) for a, b in spans]


def _get_log_frequency(word: str) -> float:
    """Return the log frequency of the rarest word, with a penalty per additional word."""
    words = word.lower().replace("-", " ").split()
    frequencies = [get_frequencies("en").get(word, _MIN_FREQUENCY) for word in words]
    return math.log(min(frequencies, default=_MIN_FREQUENCY)) - 2 * (len(words) - 1)
