"""Runs many coroutines at once and merges their requests into batches of similar length."""

import math
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

type Batch = dict[bytes, Any]


class BatchProcessor(Protocol):
    """The oracle or the flip validator."""

    batch_size: int
    concurrency: int

    def get_length(self, item: Any, /) -> int: ...
    def count_items(self, item_count: int, /) -> None: ...
    def process_batch(self, items: Sequence[Any], /) -> Sequence[Any]: ...
    def record_outputs(self, batch: Batch, outputs: Sequence[Any], /) -> None: ...


type BatchCoroutine[T] = Generator[tuple[BatchProcessor, Batch], None, T]
"""Suspends until a processor has recorded the outputs of a batch."""


@dataclass(slots=True)
class _Task:
    coroutine: BatchCoroutine[Any]
    pending_count: int = 0
    value: Any = None


class Scheduler:
    """No task sees another's progress, so batching and timing cannot change a result."""

    def __init__(self, after_batch: Callable[[], None] = lambda: None) -> None:
        self._after_batch = after_batch
        self._queued: dict[BatchProcessor, Batch] = defaultdict(dict)
        self._waiting: dict[BatchProcessor, dict[bytes, list[_Task]]] = defaultdict(dict)
        self._in_flight_batches: dict[Future[Any], tuple[BatchProcessor, Batch]] = {}

    def run[T](self, coroutines: Iterable[BatchCoroutine[T]]) -> list[T]:
        tasks = [_Task(coroutine) for coroutine in coroutines]
        # Threads start only as they are needed, so the processor's concurrency is the real limit.
        executor = ThreadPoolExecutor(max_workers=4096)
        try:
            for task in tasks:
                self._resume_task(task)
            while self._in_flight_batches or any(self._queued.values()):
                # Serving the longest queue lets the others grow into larger batches.
                self._send_batches(max(self._queued, key=lambda p: len(self._queued[p])), executor)
                if self._in_flight_batches:
                    self._collect_batches()
        finally:
            executor.shutdown(wait=False, cancel_futures=True)
        return [task.value for task in tasks]

    def run_one[T](self, coroutine: BatchCoroutine[T]) -> T:
        return self.run([coroutine])[0]

    def _resume_task(self, task: _Task) -> None:
        try:
            processor, items = next(task.coroutine)
        except StopIteration as stop:
            task.value = stop.value
            return
        task.pending_count = len(items)
        waiting, queued = self._waiting[processor], self._queued[processor]
        for key, item in items.items():
            if key in waiting:
                waiting[key].append(task)
            else:
                waiting[key], queued[key] = [task], item

    def _send_batches(self, processor: BatchProcessor, executor: ThreadPoolExecutor) -> None:
        queued = self._queued[processor]
        if processor.concurrency == 1:
            for batch in _dequeue_batches(processor, queued, len(queued), processor.batch_size):
                processor.count_items(len(batch))
                self._deliver_batch(processor, batch, processor.process_batch(list(batch.values())))
        elif queued and (idle_count := processor.concurrency - len(self._in_flight_batches)) > 0:
            size = min(processor.batch_size, math.ceil(len(queued) / idle_count))
            for batch in _dequeue_batches(processor, queued, size * idle_count, size):
                processor.count_items(len(batch))
                self._in_flight_batches[
                    executor.submit(processor.process_batch, list(batch.values()))
                ] = processor, batch

    def _collect_batches(self) -> None:
        done, _ = wait(self._in_flight_batches, return_when=FIRST_COMPLETED)
        # Log the successful batches before raising any failure.
        for future in sorted(done, key=lambda future: future.exception() is not None):
            self._deliver_batch(*self._in_flight_batches.pop(future), future.result())

    def _deliver_batch(self, processor: BatchProcessor, batch: Batch, outputs: Any) -> None:
        processor.record_outputs(batch, outputs)
        waiting = self._waiting[processor]
        for key in batch:
            for task in waiting.pop(key):
                task.pending_count -= 1
                if not task.pending_count:
                    self._resume_task(task)
        self._after_batch()


def _dequeue_batches(
    processor: BatchProcessor, queued: Batch, count: int, size: int
) -> Iterator[Batch]:
    """Remove the oldest `count` items from the queue, as batches sorted by length."""
    items = [(key, queued.pop(key)) for key in list(islice(queued, count))]
    items.sort(key=lambda pair: processor.get_length(pair[1]))
    return (dict(items[start : start + size]) for start in range(0, len(items), size))
