"""DeBERTa-v3: BERT with relative positions in its attention (He et al. 2021, Eq. 4)."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordflip.networks.bert import Bert, LayerNames, Tensor, TokenIds

MAX_LENGTH = 128
"""Up to this distance each relative position has its own embedding. Larger ones are bucketed."""


class Deberta(Bert):
    root = "deberta."
    layer_names = Bert.layer_names._replace(
        query="attention.self.query_proj",
        key="attention.self.key_proj",
        value="attention.self.value_proj",
    )

    def __init__(self, repository: str, device: str | None = None) -> None:
        super().__init__(repository, device)
        self.start_id, self.end_id = 1, 2
        self._projected_positions: dict[str, Tensor] = {}

    def classify_pairs(self, pairs: Sequence[tuple[TokenIds, TokenIds]]) -> NDArray[Any]:
        """Return each pair's class probabilities."""
        sequences = [self.add_special_tokens(*pair, max_length=MAX_LENGTH) for pair in pairs]
        hidden = self.apply_linear(self.encode(sequences, [0] * len(pairs)), "pooler.dense")
        logits = self.apply_linear(self.apply_gelu(hidden), "classifier")
        return self.to_numpy(self.apply_softmax(logits))

    def compute_attention_scores(self, query: Tensor, key: Tensor, names: LayerNames) -> Tensor:
        length = query.shape[2]
        rows = self.to_tensor(np.arange(length))[:, None]
        distances = rows - rows.T + length
        to_positions = query @ self._project_positions(names.key, length)
        from_positions = key @ self._project_positions(names.query, length)
        scores = query @ key.swapaxes(2, 3)
        scores += to_positions[:, :, rows, distances] + from_positions[:, :, rows.T, distances]
        return scores / math.sqrt(3 * query.shape[3])

    def _project_positions(self, name: str, length: int) -> Tensor:
        """Project the embeddings of the distances from -length to length - 1."""
        if name not in self._projected_positions:
            projected = self.apply_linear(self._position_embeddings, name)
            self._projected_positions[name] = self.split_heads(projected, 2 * MAX_LENGTH)
        window = self._projected_positions[name][:, :, MAX_LENGTH - length : MAX_LENGTH + length]
        return window.swapaxes(2, 3)

    @cached_property
    def _position_embeddings(self) -> Tensor:
        center = self.config["position_buckets"]
        table = self.get_weight("deberta.encoder.rel_embeddings.weight")
        window = table[center - MAX_LENGTH : center + MAX_LENGTH]
        return self.apply_norm(window, "deberta.encoder.LayerNorm")
