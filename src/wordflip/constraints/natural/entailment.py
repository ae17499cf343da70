"""Entailment scores from a natural language inference model."""

import json
import struct
from collections.abc import Sequence

from wordflip.cache import get_or_compute
from wordflip.constraints.natural.window import EditWindow
from wordflip.networks import Deberta

MODEL = "cross-encoder/nli-deberta-v3-xsmall"


class Entailment:
    def __init__(self, device: str | None = None) -> None:
        self.network = Deberta(MODEL, device)

    def score_bidirectional(self, windows: Sequence[EditWindow]) -> list[tuple[float, float]]:
        """Return the probability that the original entails the edit, and the reverse."""
        keys: list[str] = []
        for left, old, right, new_left, new in windows:
            pair = [left + old + right, new_left + new + right]
            keys += json.dumps(pair), json.dumps(pair[::-1])
        values = get_or_compute(f"entailment by {MODEL}", keys, self._compute)
        return list(struct.iter_unpack("ff", b"".join(values)))

    def _compute(self, keys: list[str]) -> list[bytes]:
        network = self.network
        token_ids = network.tokenize([text for key in keys for text in json.loads(key)])
        pairs = list(zip(token_ids[::2], token_ids[1::2], strict=True))
        probabilities = network.classify_pairs(pairs)[:, network.config["label2id"]["entailment"]]
        return [value.tobytes() for value in probabilities]
