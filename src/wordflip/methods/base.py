"""The interface of search methods.

A search is a generator with no I/O. It yields a list of edit sets and is sent their predictions.
The engine batches, caches and counts queries, and keeps the best flip. When the budget is
exhausted it closes the generator, so a method needs no budget checks.
"""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from wordflip.data.label_sets import Label
from wordflip.edits import EditableText
from wordflip.text import EditSet, Text

type Floats = NDArray[np.floating[Any]]
type WordVectors = Callable[[Sequence[str]], Floats]
"""Returns one unit vector per word, ignoring case; zeros for an unknown word."""

# Stop reasons, returned by a search generator.
MINIMAL = "minimal"
CONVERGED = "converged"
FIRST_FLIP = "first flip"
EXHAUSTED = "candidates ran out"
PAUSED = "paused"
"""Not an end: the search waits for a later pass, although this one has queries left."""


class Answer(NamedTuple):
    edits: EditSet
    label: Label | None
    """None if the model abstained."""
    flipped: bool
    """The label changed, to the target if there is one. Also true of probes."""
    valid: bool
    """A flip that is within the cap, uses only candidates, and passes the constraints."""


type Search[T] = Generator[Sequence[EditSet], list[Answer], T]


class Account(Protocol):
    """A method's view of its row's query budget and flips."""

    @property
    def query_count(self) -> int: ...

    @property
    def remaining(self) -> int:
        """The queries remaining in this pass."""

    @property
    def best(self) -> Answer | None: ...

    @property
    def stop_reason(self) -> str | None:
        """Why the row's search ended, or None while it is active."""

    @property
    def rejected_edits(self) -> Set[tuple[int, str]]:
        """Edits that violate a constraint. A text with one is not queried, and has no label."""

    @property
    def history(self) -> Sequence[Answer]:
        """The answer to every counted query, across passes. Recorded only for a Learner."""


@dataclass(eq=False)
class EmbeddingSimilarity:
    """The cosine between the summed word embeddings of the original and the edited text.

    Each edit changes the sum by one difference, so it costs far less than a query.
    """

    text: Text
    visible: int
    encoder: WordVectors

    def __call__(self, edits: EditSet) -> float:
        if not edits:
            return 1.0
        total = self.total
        new = total + (self.encoder(list(edits.values())) - self.sites[list(edits)]).sum(axis=0)
        return float(new @ total / (np.sqrt((new @ new) * (total @ total)) + 1e-12))

    @cached_property
    def sites(self) -> Floats:
        """The embedding of each site's original content. Truncated tokens count as empty."""
        words, token_count = self.text.words, len(self.text)
        truncated = [""] * (token_count - self.visible) if len(words) > token_count else []
        return self.encoder([*words[: self.visible], *truncated, *words[token_count:]])

    @cached_property
    def total(self) -> Floats:
        return np.asarray(self.sites[: self.visible].sum(axis=0))


@dataclass(eq=False)
class Example:
    """One row under attack."""

    row: int
    text: EditableText
    label: Label
    target: str | None
    options: Mapping[int, Sequence[str]]
    """The options at each site, best first. Site indices ascend, and no list is empty."""
    visible: int
    """The model reads only this many of the first tokens."""
    cap: int
    budget: int
    rng: random.Random
    vectors: WordVectors
    """The candidate source's own vectors if it has any, else the encoder's."""
    encoder: WordVectors
    account: Account
    pass_probabilities: Mapping[int, Mapping[str, float]] | None = None
    """Each candidate's probability of passing the constraints, if there are any."""
    notes: dict[str, Any] = field(default_factory=dict)
    """JSON values to save in the row's result."""
    fragility: float | None = None
    """The method's estimate of the probability that one random everyday edit flips the row."""
    source: str | None = None
    """The label that a label set must lose. It must gain `target`."""

    @cached_property
    def positions(self) -> list[int]:
        return list(self.options)

    @cached_property
    def maskable(self) -> list[int]:
        """The indices of the tokens that a probe may mask: visible and not protected."""
        return [i for i, token in enumerate(self.text.tokens[: self.visible]) if token.editable]

    @cached_property
    def np_rng(self) -> np.random.Generator:
        return np.random.default_rng(self.rng.getrandbits(64))

    @cached_property
    def similarity(self) -> EmbeddingSimilarity:
        return EmbeddingSimilarity(self.text, self.visible, self.encoder)


class Method(ABC):
    """A search over one row. Subclasses are frozen dataclasses whose fields are its settings."""

    name: ClassVar[str]
    uses_vectors: ClassVar[bool] = True
    """Whether to embed every word and candidate in bulk before the search starts."""

    @abstractmethod
    def search(self, example: Example) -> Search[str]:
        """Search for a flip, and return the stop reason."""


type Snapshot = Mapping[str, NDArray[Any]]
"""A learner's state as plain arrays, so that loading it executes no code."""


class Pass(NamedTuple):
    examples: Sequence[Example]
    """In priority order for the total budget."""
    allowance: int
    """The limit on each row's cumulative query count."""


@dataclass(frozen=True)
class Corpus:
    """The data available to a learner besides the rows under attack."""

    classes: Mapping[str, str]
    """Each known single label, mapped to its most descriptive name."""
    labelled: Sequence[tuple[Text, Label]]
    """Texts with the user's labels, which cost no queries."""
    taught: Sequence[tuple[Text, Label]]
    """Texts with the victim's labels: initial predictions and `Learner.training_queries`."""
    encoder: WordVectors
    seed: int
    device: str | None = None
    static_encoder: WordVectors | None = None
    """Coarser than `encoder`, and a hundred times faster."""


class Learner(ABC):
    """A method that learns across rows. It runs in passes, each under a frozen snapshot.

    A search that reaches its pass's query limit restarts in the next pass that includes its row,
    with earlier answers in `example.account.history`.
    """

    name: ClassVar[str]
    uses_vectors: ClassVar[bool] = True
    embeds_every_option: ClassVar[bool] = True
    """If False, nothing is embedded in advance: the learner embeds what it needs in bulk."""
    transfers: ClassVar[bool] = False
    """Whether another run's last snapshot can initialize this one."""

    @property
    def training_queries(self) -> int:
        """How many training texts the model should label first, as set-up queries."""
        return 0

    def start_shard(self, examples: Sequence[Example], corpus: Corpus) -> Learner:
        """Return the learner for one shard. Override it to keep state between its passes."""
        return self

    @abstractmethod
    def passes(
        self, examples: Sequence[Example], budget: int, remaining_budget: float
    ) -> Iterator[Pass]:
        """Yield a shard's passes. Each pass runs before the next is requested."""

    @abstractmethod
    def learn(self, last: Snapshot | None, examples: Sequence[Example], corpus: Corpus) -> Snapshot:
        """Return the state at a shard's start and after each pass. A resumed run loads it."""

    @abstractmethod
    def searcher(
        self, snapshot: Snapshot, corpus: Corpus
    ) -> Callable[[Example], Search[str | None]]:
        """Return the search under `snapshot`. A search returns None to wait for the next pass."""

    def conclude(
        self, snapshot: Snapshot, examples: Sequence[Example], corpus: Corpus
    ) -> dict[str, Any]:
        """Update the rows' notes at a shard's end, and return fields for the run's summary."""
        return {}
