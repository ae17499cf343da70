"""The interface of a model under test."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from wordflip.cache import digest
from wordflip.data.label_sets import Label
from wordflip.text import Input


@dataclass(frozen=True)
class Failed:
    """A failed query. It is not logged, so a resumed run retries it."""

    reason: str


Prediction = Label | None | Failed
"""A label or a label set, an abstention (None), or a failure."""


class Victim(ABC):
    identity: str
    """The model's fingerprint. Never contains a credential."""

    classes: Sequence[str] = ()
    """Every label, where the model declares them."""

    is_multi_label = False
    """Whether every prediction is known in advance to be a label set."""

    indexed = False
    """Whether a number in the data's label column is an index into `classes`."""

    batch_size = 256

    concurrency = 1
    """Above 1, `labels` is called from that many threads at once."""

    deterministic = False
    """Whether the same text is known to get the same label every time."""

    batch_invariant = True
    """Whether a text's label is known not to depend on the other texts in its batch."""

    answer_tokens = 0
    """The maximum completion tokens per query, which the token estimate includes."""

    @abstractmethod
    def labels(self, inputs: Sequence[Input]) -> Sequence[Prediction]:
        """Return one prediction per input, in order. Raise ModelError to abort the run."""

    def get_truncation_offsets(self, item: Input) -> Sequence[int] | None:
        """Return each field's truncation offset in characters, or None if `item` fits."""
        return None

    def estimate_tokens(self, item: Input) -> int:
        """Return an upper bound on the tokens billed for one query."""
        return 0

    def get_abstention_advice(self) -> str:
        """Return the advice to show when every prediction is an abstention."""
        return "Check that it returns a label for each text."

    def get_usage(self) -> Mapping[str, int]:
        """Return cumulative usage counters, such as tokens and retries."""
        return {}

    def close(self) -> None:  # noqa: B027 - most victims hold nothing
        """Release connections and processes, and abandon calls in flight."""


def hash_config(*values: object) -> str:
    return digest(json.dumps(values, sort_keys=True)).hex()[:12]
