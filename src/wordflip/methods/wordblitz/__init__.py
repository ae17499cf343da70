"""WordBlitz: hybrid local search whose position weights come from a substitute's attention."""

import itertools
import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wordflip.errors import require_extra
from wordflip.methods.base import Corpus, Example, Floats, Learner, Pass, Search, Snapshot
from wordflip.methods.steps.boundary import find_initial_flip
from wordflip.methods.steps.hybrid import UNDOS_PER_QUERY
from wordflip.methods.steps.restarts import check_settings, run_with_restarts
from wordflip.methods.wordblitz.tables import AttentionTables

FIRST_PASS_SIZE = 8  # Rows. Each later pass has twice as many, so there are few snapshots.
EPOCHS = 8
MAX_TRAINING_WORDS = 600_000  # The maximum number of words per fit.
AUGMENT_TEXTS = 128  # New texts after a pass, and as many old ones.


@dataclass(frozen=True)
class WordBlitz(Learner):
    """The paper gives no settings, so the search settings are TextHacker's."""

    name = "wordblitz"

    training_texts: int = 1000  # Ours.
    hidden: int = 100  # Ours. Units in each direction.
    augment: bool = True  # Section 3.6. Off, it is the ablation of Table 5.
    population: int = 4  # S
    local_steps: int = 8  # N
    neighbourhood: int = 5  # k
    word_reward: float = 0.5  # r_c
    position_rate: float = 0.3  # r_p / n. Ours, tuned on training rows.

    def __post_init__(self) -> None:
        require_extra("torch", "torch")
        check_settings(self, hidden=1000, position_rate=1)

    @property
    def training_queries(self) -> int:
        return self.training_texts

    def passes(
        self, examples: Sequence[Example], budget: int, remaining_budget: float
    ) -> Iterator[Pass]:
        offset, size = 0, FIRST_PASS_SIZE if self.augment else len(examples)
        while offset < len(examples):
            yield Pass(examples[offset : offset + size], budget)
            offset, size = offset + size, 2 * size

    def learn(self, last: Snapshot | None, examples: Sequence[Example], corpus: Corpus) -> Snapshot:
        from wordflip.methods.wordblitz.substitute import Substitute

        rng = random.Random(f"{corpus.seed} {sum(e.account.query_count for e in examples)}")
        np_rng = np.random.default_rng(rng.getrandbits(64))
        old = [(text.words, str(label)) for text, label in corpus.taught if text.words]
        if last is None:
            old = old or [(example.text.words, str(example.label)) for example in examples]
            model = Substitute.initialize(old, corpus.encoder, self.hidden, np_rng, corpus.device)
            model.fit(old, EPOCHS, MAX_TRAINING_WORDS, np_rng)
            return model.to_snapshot()
        if not self.augment or not (new := _sample_unflipped(examples, rng)):
            return last
        model = Substitute(last, corpus.encoder, corpus.device)
        model.fit(
            new + rng.sample(old, min(len(old), AUGMENT_TEXTS)), 1, MAX_TRAINING_WORDS, np_rng
        )
        return model.to_snapshot()

    def searcher(self, snapshot: Snapshot, corpus: Corpus) -> Callable[[Example], Search[str]]:
        from wordflip.methods.wordblitz.substitute import Substitute

        model = Substitute(snapshot, corpus.encoder, corpus.device)

        def search(example: Example) -> Search[str]:
            log_attention = model.compute_log_attention(example.text.words[: example.visible])
            # A site that is not a token gets the mean attention.
            padding = 0, len(example.text.words) - example.visible
            log_attention = np.pad(log_attention, padding, constant_values=-np.log(example.visible))
            return run_with_restarts(
                example, lambda narrowed: self.attempt(narrowed, log_attention)
            )

        return search

    def attempt(self, example: Example, log_attention: Floats) -> Search[None]:
        """Algorithm 1, lines 8-31."""
        ranked = sorted(example.positions, key=lambda i: -log_attention[i])

        def select_positions(size: int) -> list[int]:
            """Sample positions with weight 1 / rank, so that low-ranked words stay reachable."""
            keys = example.np_rng.exponential(size=len(ranked)) * np.arange(1, len(ranked) + 1)
            return [ranked[k] for k in np.argsort(keys)[:size].tolist()]

        # The paper stops if half of the words never flip the label. We widen to all.
        half, tries = len(ranked) / 2, max(1, example.account.remaining // 8)
        sizes = (math.ceil(half * (1 + t / tries)) for t in itertools.count())
        first = yield from find_initial_flip(example, sizes, select_positions, UNDOS_PER_QUERY)
        tables = AttentionTables(
            example, log_attention, self.neighbourhood, self.word_reward, self.position_rate
        )
        yield from tables.optimise(first, self.population, self.local_steps)


def _sample_unflipped(
    examples: Sequence[Example], rng: random.Random
) -> list[tuple[list[str], str]]:
    """Return a bounded sample of queried texts that kept their label, stratified by row."""
    queried = [example for example in examples if example.account.history]
    samples = []
    for example in rng.sample(queried, min(len(queried), AUGMENT_TEXTS)):
        kept = [a.edits for a in example.account.history if a.label == example.label]
        for edits in rng.sample(kept, min(len(kept), max(1, AUGMENT_TEXTS // len(queried)))):
            words = [edits.get(i, word) for i, word in enumerate(example.text.words)]
            samples.append((words[: example.visible], str(example.label)))
    return samples
