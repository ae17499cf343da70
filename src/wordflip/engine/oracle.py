"""Sends all victim queries, caches predictions by input hash, and appends them to the query log."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from wordflip.cache import digest
from wordflip.engine.blas import BlasThreadLimiter
from wordflip.engine.labels import LabelNames
from wordflip.engine.scheduler import BatchCoroutine, BatchProcessor
from wordflip.runs.metadata import CALL_COUNT, USAGE
from wordflip.runs.store import Store
from wordflip.text import Input
from wordflip.victims import Failed, Prediction, Victim


def hash_input(item: Input, attempt: int = 0) -> bytes:
    """Each `attempt` at the same input has its own key, and so its own prediction."""
    if attempt or not isinstance(item, str):
        return digest(f"\0{attempt}{item!r}")
    return digest(item)


class _UnbatchedOracle:
    """Sends an oracle's queries one text a call."""

    batch_size = 1

    def __init__(self, oracle: Oracle) -> None:
        self.concurrency: int = oracle.concurrency
        self.get_length, self.count_items = oracle.get_length, oracle.count_items
        self.process_batch, self.record_outputs = oracle.process_batch, oracle.record_outputs


class Oracle:
    def __init__(self, victim: Victim, store: Store, names: LabelNames) -> None:
        self._victim, self.names = victim, names
        self.batch_size, self.concurrency = victim.batch_size, victim.concurrency
        self.predictions: dict[bytes, Prediction] = {}
        self.seen_labels: set[Prediction] = set()
        self.call_count = store.get_metadata(CALL_COUNT)
        self._usage_offset = Counter(store.get_metadata(USAGE))
        self._usage_offset.subtract(victim.get_usage())
        self.seconds = 0.0
        self.blas = BlasThreadLimiter()
        self._store = store
        self._scope: str | None = None
        self.batch_invariant = victim.batch_invariant
        self._repeat_processor: BatchProcessor = (
            self if self.batch_invariant else _UnbatchedOracle(self)
        )

    def open_scope(self, scope: str) -> None:
        """Cache only this scope's predictions, to bound memory. Logging starts with a scope."""
        self._scope = scope
        self.predictions = {
            k: self.canonicalize(r) for k, r in self._store.load_predictions(scope).items()
        }
        self.seen_labels.update(self.predictions.values())

    def canonicalize(self, prediction: Prediction) -> Prediction:
        if prediction is None or isinstance(prediction, Failed):
            return prediction
        return self.names.canonicalize(prediction)

    def query(self, items: Sequence[Input], attempt: int = 0) -> BatchCoroutine[list[Prediction]]:
        """A repeat (`attempt` above 0) is sent alone if the batch could change its prediction."""
        keys = [hash_input(item, attempt) for item in items]
        yield from self.fetch_predictions(
            dict(zip(keys, items, strict=True)), is_repeat=attempt > 0
        )
        # Again, since a later prediction may have shown that the victim is multi-label.
        predictions = [self.canonicalize(self.predictions[key]) for key in keys]
        self.names.has_single_labels |= any(isinstance(p, str) for p in predictions)
        return predictions

    def fetch_predictions(
        self, items: dict[bytes, Input], is_repeat: bool = False
    ) -> BatchCoroutine[None]:
        if missing := {key: item for key, item in items.items() if key not in self.predictions}:
            yield self._repeat_processor if is_repeat else self, missing

    def get_length(self, item: Input) -> int:
        return len(item) if isinstance(item, str) else sum(map(len, item))

    def count_items(self, item_count: int) -> None:
        # Stored before the call, so that the count survives a kill during it.
        self.call_count += item_count
        self._store.set_metadata(CALL_COUNT, self.call_count)

    def save_usage(self) -> dict[str, int]:
        """Store and return the victim's usage over every invocation of the run."""
        usage = self._usage_offset.copy()
        usage.update(self._victim.get_usage())
        if usage:
            self._store.set_metadata(USAGE, usage)
        return usage

    def restore_blas_threads(self) -> AbstractContextManager[object]:
        """The thread limit is process-wide, so it must not change during concurrent calls."""
        return self.blas.restore_thread_limit() if self.concurrency == 1 else nullcontext()

    def process_batch(self, items: Sequence[Input]) -> Sequence[Prediction]:
        start = time.perf_counter()
        with self.restore_blas_threads():
            predictions = self._victim.labels(items)
        self.seconds += (time.perf_counter() - start) / self.concurrency
        return predictions

    def record_outputs(self, batch: dict[bytes, Input], predictions: Sequence[Prediction]) -> None:
        self.save_usage()
        by_key = dict(zip(batch, predictions, strict=True))
        successes = {
            key: prediction
            for key, prediction in by_key.items()
            if not isinstance(prediction, Failed)
        }
        if successes and self._scope is not None:
            first = batch[next(iter(successes))]
            self._store.add_predictions(
                self._scope, list(successes), list(successes.values()), first
            )
        self.predictions.update(
            {key: self.canonicalize(prediction) for key, prediction in by_key.items()}
        )
        self.seen_labels.update(self.predictions[key] for key in successes)
