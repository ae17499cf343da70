"""The forward pass of BERT and DistilBERT, on NumPy arrays or, for a GPU, on torch tensors."""

import json
import math
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from itertools import groupby
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordflip.hub import select_device
from wordflip.networks.checkpoint import MappedWeights, Tokenize, download_file, load_tokenizer

type Tensor = Any
type TokenIds = Sequence[int]

SENTENCEPIECE_FILE = "sentencepiece.bpe.model"
# On a CPU, larger batches no longer fit in the cache.
_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 512, 32768


class LayerNames(NamedTuple):
    query: str
    key: str
    value: str
    attention_output: str
    attention_norm: str
    intermediate: str
    output: str
    output_norm: str


class Bert:
    """Nothing is downloaded or loaded before its first use."""

    root: ClassVar[str] = ""
    layer_prefix: ClassVar[str] = "encoder.layer"
    layer_names: ClassVar[LayerNames] = LayerNames(
        "attention.self.query",
        "attention.self.key",
        "attention.self.value",
        "attention.output.dense",
        "attention.output.LayerNorm",
        "intermediate.dense",
        "output.dense",
        "output.LayerNorm",
    )
    count_keys: ClassVar[tuple[str, str]] = "num_hidden_layers", "num_attention_heads"

    def __init__(
        self,
        repository: str,
        device: str | None = None,
        *,
        tokenizer_file: str = "tokenizer.json",
    ) -> None:
        self.repository = repository
        self._files = {
            "config": (repository, "config.json"),
            "tokenizer": (repository, tokenizer_file),
            "weights": (repository, "model.safetensors"),
        }
        self.start_id, self.end_id = (0, 2) if tokenizer_file == SENTENCEPIECE_FILE else (101, 102)
        self._requested_device = device if device in (None, "cpu") else select_device(device)
        self._tensors: dict[str, Tensor] = {}
        self._tokenizer: Future[Tokenize] | None = None

    def download_files(self) -> None:
        for file in self._files.values():
            download_file(*file)

    @cached_property
    def config(self) -> dict[str, Any]:
        return dict(json.loads(download_file(*self._files["config"]).read_bytes()))

    def start_loading_tokenizer(self) -> Future[Tokenize]:
        """SentencePiece takes half a second to load, and releases the GIL meanwhile."""
        if self._tokenizer is None:
            path, executor = download_file(*self._files["tokenizer"]), ThreadPoolExecutor(1)
            self._tokenizer = executor.submit(load_tokenizer, path)
            executor.shutdown(wait=False)
        return self._tokenizer

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        """Return token ids without special tokens."""
        # The tokenizers refuse lone surrogates.
        tokenize = self.start_loading_tokenizer().result()
        return tokenize([text.encode(errors="replace").decode() for text in texts])

    def add_special_tokens(self, *segments: TokenIds, max_length: int = 256) -> list[int]:
        """Join a text's or a pair's token ids, truncating each to an equal part of `max_length`."""
        limit = (max_length - 1) // len(segments) - 1
        return [self.start_id, *(i for ids in segments for i in (*ids[:limit], self.end_id))]

    def encode(self, sequences: Sequence[TokenIds], indices: Sequence[int] | None = None) -> Tensor:
        """Return a row for each sequence: the state at its index, or else the sum of its states."""
        order = sorted(range(len(sequences)), key=lambda n: len(sequences[n]))
        batches = [
            self._encode_batch(
                [sequences[n] for n in batch], indices and [indices[n] for n in batch]
            )
            for batch in self._split_batches(order, sequences)
        ]
        return self.xp.concat(batches)[self.to_tensor(np.argsort(order))]

    def _split_batches(
        self, order: list[int], sequences: Sequence[TokenIds]
    ) -> Iterator[list[int]]:
        max_tokens = _CPU_BATCH_TOKENS if self.xp is np else _GPU_BATCH_TOKENS
        offsets = np.cumsum([len(sequences[n]) for n in order]) // max_tokens
        for _, batch in groupby(zip(order, offsets, strict=True), lambda pair: pair[1]):
            yield [n for n, _ in batch]

    def _encode_batch(self, sequences: list[TokenIds], indices: Sequence[int] | None) -> Tensor:
        """The sequences are concatenated in ascending order of length, so none is padded."""
        lengths = np.array([len(ids) for ids in sequences])
        starts = lengths.cumsum() - lengths
        distinct, first, counts = np.unique(lengths, return_index=True, return_counts=True)
        groups = [
            (slice(start, start + count * length), length)
            for start, count, length in np.stack([starts[first], counts, distinct], 1).tolist()
        ]
        states = self.embed(
            self.to_tensor(np.concatenate(sequences)),
            self.to_tensor(np.arange(lengths.sum()) - starts.repeat(lengths)),
        )
        layer_count = self.config[self.count_keys[0]]
        for layer in range(layer_count):
            prefix = f"{self.root}{self.layer_prefix}.{layer}."
            names = LayerNames(*(prefix + name for name in self.layer_names))
            context = self._attend(states, groups, names)
            if indices and layer == layer_count - 1:
                # After the last attention, no other token can affect the requested ones.
                rows = self.to_tensor(starts + indices)
                states, context = states[rows], context[rows]
            states += self.apply_linear(context, names.attention_output)
            states = self.apply_norm(states, names.attention_norm)
            hidden = self.apply_gelu(self.apply_linear(states, names.intermediate))
            states += self.apply_linear(hidden, names.output)
            states = self.apply_norm(states, names.output_norm)
            self._weights.release_pages()
        if indices:
            return states
        width = states.shape[1]
        return self.xp.concat([states[rows].reshape(-1, n, width).sum(1) for rows, n in groups])

    def embed(self, token_ids: Tensor, positions: Tensor) -> Tensor:
        prefix = f"{self.root}embeddings."
        states = self.get_weight(f"{prefix}word_embeddings.weight")[token_ids]
        if (name := f"{prefix}position_embeddings.weight") in self._weights.arrays:
            states += self.get_weight(name)[positions]
        if (name := f"{prefix}token_type_embeddings.weight") in self._weights.arrays:
            states += self.get_weight(name)[0]
        return self.apply_norm(states, f"{prefix}LayerNorm")

    def get_word_embeddings(self, token_ids: TokenIds) -> NDArray[Any]:
        table = self.get_weight(f"{self.root}embeddings.word_embeddings.weight")
        rows = self.to_numpy(table[token_ids])
        self._weights.release_pages()
        return rows

    def _attend(self, states: Tensor, groups: list[tuple[slice, int]], names: LayerNames) -> Tensor:
        projections = [self.apply_linear(states, name) for name in names[:3]]
        context = self.xp.empty_like(states)
        for rows, length in groups:
            query, key, value = (self.split_heads(p[rows], length) for p in projections)
            weights = self.apply_softmax(self.compute_attention_scores(query, key, names))
            context[rows] = (weights @ value).swapaxes(1, 2).reshape(-1, states.shape[1])
        return context

    def split_heads(self, states: Tensor, length: int) -> Tensor:
        """Reshape (tokens, width) to (sequences, heads, length, width / heads)."""
        heads = self.config[self.count_keys[1]]
        return states.reshape(-1, length, heads, states.shape[1] // heads).swapaxes(1, 2)

    def compute_attention_scores(self, query: Tensor, key: Tensor, names: LayerNames) -> Tensor:
        return query @ key.swapaxes(2, 3) / math.sqrt(query.shape[3])

    def apply_linear(self, states: Tensor, name: str) -> Tensor:
        output = states @ self.get_weight(f"{name}.weight").T
        output += self.get_weight(f"{name}.bias")
        return output

    def apply_norm(self, states: Tensor, name: str) -> Tensor:
        states = states - states.mean(-1, keepdims=True)
        variance = self.xp.einsum("ij,ij->i", states, states)[:, None] / states.shape[1]
        states *= (variance + self.config.get("layer_norm_eps", 1e-12)) ** -0.5
        states *= self.get_weight(f"{name}.weight")
        states += self.get_weight(f"{name}.bias")
        return states

    def apply_gelu(self, x: Tensor) -> Tensor:
        """NumPy has no erf. This fit to it is within 3e-5 of the exact GELU."""
        square = x * x
        self.xp.clip(square, None, 49.0, out=square)
        gate = square * -3.515168e-4
        gate += 3.700565e-2
        gate *= square
        gate += 0.7975079
        gate *= x
        self.xp.tanh(gate, out=gate)
        gate += 1
        gate *= x
        gate *= 0.5
        return gate

    def apply_softmax(self, scores: Tensor) -> Tensor:
        weights = self.xp.exp(scores - self.xp.amax(scores, -1, keepdims=True))
        weights /= weights.sum(-1, keepdims=True)
        return weights

    def get_weight(self, name: str) -> Tensor:
        if name not in self._tensors:
            # BLAS needs aligned memory, which older safetensors files do not give.
            array = np.require(self._weights.arrays[name], requirements="A")
            self._tensors[name] = self.to_tensor(array)
        return self._tensors[name]

    def to_tensor(self, array: NDArray[Any]) -> Tensor:
        return self.xp.asarray(array, device=self.device)

    def to_numpy(self, tensor: Tensor) -> NDArray[Any]:
        return np.asarray(tensor if self.xp is np else tensor.cpu())

    @cached_property
    def device(self) -> str:
        # Importing torch only to look for a GPU would take longer than a small run.
        return self._requested_device or (select_device(None) if "torch" in sys.modules else "cpu")

    @cached_property
    def xp(self) -> Any:
        """The array namespace."""
        return np if self.device == "cpu" else sys.modules["torch"]

    @cached_property
    def _weights(self) -> MappedWeights:
        return MappedWeights(download_file(*self._files["weights"]))


class DistilBert(Bert):
    root = "distilbert."
    layer_prefix = "transformer.layer"
    layer_names = LayerNames(
        "attention.q_lin",
        "attention.k_lin",
        "attention.v_lin",
        "attention.out_lin",
        "sa_layer_norm",
        "ffn.lin1",
        "ffn.lin2",
        "output_layer_norm",
    )
    count_keys = "n_layers", "n_heads"
    mask_id = 103

    def predict_masks(self, sequences: Sequence[TokenIds], indices: Sequence[int]) -> NDArray[Any]:
        """Return each token's log-probability at each sequence's index, from a masked LM's head."""
        hidden = self.apply_linear(self.encode(sequences, indices), "vocab_transform")
        hidden = self.apply_norm(self.apply_gelu(hidden), "vocab_layer_norm")
        logits = hidden @ self.get_weight("distilbert.embeddings.word_embeddings.weight").T
        logits += self.get_weight("vocab_projector.bias")
        self._weights.release_pages()
        logits -= self.xp.amax(logits, -1, keepdims=True)
        return self.to_numpy(logits - self.xp.log(self.xp.exp(logits).sum(-1, keepdims=True)))
