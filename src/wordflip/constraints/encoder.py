"""A sentence encoder with a disk cache."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wordflip.cache import get_or_compute
from wordflip.edits import split_windows
from wordflip.networks.bert import SENTENCEPIECE_FILE, Bert
from wordflip.networks.vectors import normalize_rows
from wordflip.text import Edit, Text

WINDOW = 80
"""Tokens encoded at once. The encoders were trained on about 128 word pieces."""


class Encoder:
    def __init__(self, name: str, device: str | None = None) -> None:
        self.name = name
        tokenizer_file = SENTENCEPIECE_FILE if "multilingual" in name else "tokenizer.json"
        self.network = Bert(name, device, tokenizer_file=tokenizer_file)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return unit-length embeddings."""
        packed = b"".join(get_or_compute(f"embeddings of {self.name}", texts, self._encode))
        return np.frombuffer(packed, np.float16).reshape(len(texts), -1).astype(np.float32)

    def embed_statically(self, words: Sequence[str]) -> NDArray[np.float32]:
        """Return unit-length sums of input embeddings, which take no forward pass."""
        token_ids = [ids or [0] for ids in self.network.tokenize(words)]
        rows = self.network.get_word_embeddings([index for ids in token_ids for index in ids])
        starts = np.cumsum([0, *map(len, token_ids[:-1])])
        return normalize_rows(np.add.reduceat(rows, starts))

    def compute_similarities(self, flips: Sequence[tuple[Text, Sequence[Edit]]]) -> list[float]:
        """Return each flip's cosine with its original, summing the windows of long texts."""
        windows: list[str] = []
        weights, starts = [], []
        for text, edits in flips:
            for version in ([], edits):
                starts.append(len(windows))
                windows += split_windows(text, version, WINDOW)
                weights += [min(WINDOW, remaining) for remaining in range(len(text), 0, -WINDOW)]
        embeddings = normalize_rows(
            np.add.reduceat(self.embed(windows) * np.array(weights)[:, None], starts)
        )
        return [float(cosine) for cosine in (embeddings[::2] * embeddings[1::2]).sum(axis=1)]

    def _encode(self, texts: list[str]) -> list[bytes]:
        network = self.network
        sums = network.encode(list(map(network.add_special_tokens, network.tokenize(texts))))
        return [row.tobytes() for row in normalize_rows(network.to_numpy(sums)).astype(np.float16)]
