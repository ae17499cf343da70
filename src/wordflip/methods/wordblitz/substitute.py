"""The substitute model: a BiGRU with attention over frozen word vectors (Eq. 1-6)."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from wordflip.hub import select_device
from wordflip.methods.base import Floats, Snapshot, WordVectors

type Sample = tuple[Sequence[str], str]
"""A text's words and the model's label for it."""

INPUT_SIZE = 64  # Principal components of the word vectors. Training costs a third as much.
ATTENTION_SIZE = 12  # The length of u. With hundreds, Eq. 3 gives one word nearly all the weight.
MAX_WORDS = 256  # Of a training text.
BATCH_SIZE = 16
LEARNING_RATE = 3e-3


class Network(nn.Module):
    def __init__(self, inputs: int, hidden: int, classes: int) -> None:
        super().__init__()
        # Built without values, since torch would draw them from the user's global generator.
        self.gru = nn.GRU(inputs, hidden, batch_first=True, bidirectional=True, device="meta")
        self.word = nn.Linear(2 * hidden, ATTENTION_SIZE, device="meta")
        self.out = nn.Linear(ATTENTION_SIZE, classes, device="meta")

    def forward(self, vectors: Tensor, padding: Tensor) -> tuple[Tensor, Tensor]:
        """Return each text's class scores and each word's log attention."""
        u = torch.tanh(self.word(self.gru(vectors)[0]))
        attention = (u * u).sum(-1).masked_fill(padding, -math.inf).log_softmax(-1)
        return self.out((attention.exp()[..., None] * u).sum(1)), attention


class Substitute:
    def __init__(self, snapshot: Snapshot, encoder: WordVectors, device: str | None = None) -> None:
        self.encoder, self.device = encoder, select_device(device)
        self.fixed = {name: snapshot[name] for name in ("classes", "centre", "axes")}
        self.classes: list[str] = snapshot["classes"].tolist()
        hidden = snapshot["word.weight"].shape[1] // 2
        self.network = Network(snapshot["axes"].shape[1], hidden, len(self.classes))
        weights = {
            name: torch.tensor(snapshot[name], device=self.device)
            for name in self.network.state_dict()
        }
        self.network.load_state_dict(weights, assign=True)

    @classmethod
    def initialize(
        cls,
        samples: Sequence[Sample],
        encoder: WordVectors,
        hidden: int,
        rng: np.random.Generator,
        device: str | None = None,
    ) -> Substitute:
        classes = sorted({label for _, label in samples})
        vectors = encoder(sorted({word for words, _ in samples for word in words[:MAX_WORDS]}))
        centre = vectors.mean(axis=0)
        axes = np.linalg.eigh((vectors - centre).T @ (vectors - centre))[1][:, -INPUT_SIZE:]
        std = max(0.01, float(((vectors - centre) @ axes).std()))
        bound = hidden**-0.5
        weights = {
            name: rng.uniform(-bound, bound, tuple(value.shape)).astype(np.float32)
            for name, value in Network(axes.shape[1], hidden, len(classes)).state_dict().items()
        }
        # Update gates start open, so that a state depends mostly on its own word.
        for name in ("gru.bias_ih_l0", "gru.bias_ih_l0_reverse"):
            weights[name][hidden : 2 * hidden] -= 3
        fixed = {"classes": np.array(classes), "centre": centre, "axes": axes / std}
        return cls(fixed | weights, encoder, device)

    def to_snapshot(self) -> Snapshot:
        return self.fixed | {name: w.cpu().numpy() for name, w in self.network.state_dict().items()}

    @torch.no_grad()
    def compute_log_attention(self, words: Sequence[str]) -> Floats:
        """Process a single text, so that no row's result depends on its batch."""
        return np.asarray(self._run_network([self._embed(words)])[1][0].cpu().numpy())

    @torch.enable_grad()
    def fit(
        self, samples: Sequence[Sample], epochs: int, word_budget: int, rng: np.random.Generator
    ) -> None:
        """Train for `epochs`, or until `word_budget` words are processed."""
        known = sorted((s for s in samples if s[1] in self.classes), key=lambda s: len(s[0]))
        batches = [known[k : k + BATCH_SIZE] for k in range(0, len(known), BATCH_SIZE)]
        optimiser = torch.optim.Adam(self.network.parameters(), LEARNING_RATE)
        for k in np.concatenate([rng.permutation(len(batches)) for _ in range(epochs)]):
            texts = [self._embed(words[:MAX_WORDS]) for words, _ in batches[k]]
            labels = torch.tensor([self.classes.index(label) for _, label in batches[k]])
            optimiser.zero_grad()
            nn.functional.cross_entropy(
                self._run_network(texts)[0], labels.to(self.device)
            ).backward()
            nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
            optimiser.step()
            if (word_budget := word_budget - sum(map(len, texts))) <= 0:
                return

    def _embed(self, words: Sequence[str]) -> Tensor:
        vectors = (self.encoder(words) - self.fixed["centre"]) @ self.fixed["axes"]
        return torch.from_numpy(vectors.astype(np.float32))

    def _run_network(self, texts: list[Tensor]) -> tuple[Tensor, Tensor]:
        lengths = torch.tensor([len(text) for text in texts])
        padding = torch.arange(int(lengths.max())) >= lengths[:, None]
        vectors = pad_sequence(texts, batch_first=True)
        return self.network.forward(vectors.to(self.device), padding.to(self.device))
