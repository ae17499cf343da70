"""A worker pool. Only model calls are distributed, so results match a single process."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Any, cast

import cloudpickle

from wordflip.errors import InputError, ModelError, WordflipError, describe_error
from wordflip.text import Input
from wordflip.victims.base import Prediction, Victim
from wordflip.victims.workers.host import Worker, WorkerBackend, WorkerDiedError

MAX_WORKER_DEATHS = 3
"""A call during which this many workers die is assumed to be the cause."""
CLOSE_TIMEOUT_SECONDS = 2


class PoolVictim(Victim):
    def __init__(self, build: Callable[[], Victim], backend: WorkerBackend) -> None:
        self.concurrency = backend.size
        self._backend = backend
        self._usage = Counter(resent_texts=0)
        self._condition = threading.Condition()
        self._workers: set[Worker] = set()
        self._idle: list[Worker] = []
        self._busy_count = 0
        self._closed = False
        self._shared: dict[str, Any] = {}
        self._executor = ThreadPoolExecutor(backend.size)
        try:
            self._pickled_factory = _pickle_factory(build)
            workers = [self._start_worker() for _ in range(backend.size)]
            list(self._executor.map(self._load_model, workers))
        except BaseException:
            self.close()
            raise
        vars(self).update(self._shared)

    def labels(self, inputs: Sequence[Input]) -> Sequence[Prediction]:
        predictions, usage = self._call("labels", inputs, text_count=len(inputs))
        with self._condition:
            self._usage.update(usage)
        return list(predictions)

    def get_truncation_offsets(self, item: Input) -> Sequence[int] | None:
        return cast("Sequence[int] | None", self._call("get_truncation_offsets", item))

    def estimate_tokens(self, item: Input) -> int:
        return int(self._call("estimate_tokens", item))

    def get_abstention_advice(self) -> str:
        return str(self._call("get_abstention_advice"))

    def get_usage(self) -> Mapping[str, int]:
        with self._condition:
            return dict(self._usage)

    def close(self) -> None:
        with self._condition:
            if self._closed:
                return
            self._closed = True
            closing = [self._executor.submit(worker.call, "close") for worker in self._idle]
        wait(closing, CLOSE_TIMEOUT_SECONDS)
        with self._condition:
            for worker in self._workers:
                worker.kill()
            self._condition.notify_all()
            self._condition.wait_for(lambda: not self._busy_count, timeout=5)
        self._executor.shutdown()
        self._backend.close()

    def _call(self, method: str, *arguments: object, text_count: int = 0) -> Any:
        for death_count in range(MAX_WORKER_DEATHS):
            with suppress(WorkerDiedError), self._acquire_worker() as worker:
                if death_count:
                    with self._condition:
                        self._usage["resent_texts"] += text_count
                return _unwrap_result(worker.call(method, *arguments))
        raise ModelError(
            f"{MAX_WORKER_DEATHS} workers died on the same texts. If memory ran out, lower "
            "--workers or --batch-size."
        )

    @contextmanager
    def _acquire_worker(self) -> Iterator[Worker]:
        with self._condition:
            self._condition.wait_for(lambda: self._idle or self._closed or not self._workers)
            if self._closed or not self._idle:
                raise ModelError("No worker is left. Check the memory and the cluster's nodes.")
            worker = self._idle.pop(0)
            self._busy_count += 1
        has_died = False
        try:
            yield worker
        except WorkerDiedError:
            has_died = True
            raise
        finally:
            with self._condition:
                self._busy_count -= 1
                self._condition.notify_all()
                if not has_died:
                    self._idle.append(worker)
                elif not self._closed:
                    self._remove_worker(worker)
                    # The other workers continue, even if the replacement fails to start.
                    self._executor.submit(self._load_model, self._start_worker())

    def _start_worker(self) -> Worker:
        worker = self._backend.start()
        self._workers.add(worker)
        return worker

    def _remove_worker(self, worker: Worker) -> None:
        with self._condition:
            worker.kill()
            self._workers.discard(worker)
            self._condition.notify_all()

    def _load_model(self, worker: Worker) -> None:
        try:
            shared = _unwrap_result(worker.call("load", self._pickled_factory))
            with self._condition:
                self._shared = self._shared or shared
                if shared["identity"] != self._shared["identity"]:
                    raise InputError(
                        f"One worker holds {shared['identity']} and another "
                        f"{self._shared['identity']}. Give every node the same files."
                    )
                self._idle.append(worker)
                self._condition.notify_all()
        except WorkerDiedError as error:
            self._remove_worker(worker)
            raise ModelError(f"A worker did not start ({error}). Try fewer --workers.") from None
        except BaseException:
            self._remove_worker(worker)
            raise


def _pickle_factory(build: Callable[[], Victim]) -> bytes:
    try:
        return bytes(cloudpickle.dumps(build))
    except Exception as error:  # pickling can raise anything
        raise InputError(
            f"The model cannot be copied to workers ({describe_error(error)}). Give it as a spec, "
            "such "
            "as py:FILE.py:FUNCTION, so that each worker loads its own."
        ) from error


def _unwrap_result(value: Any) -> Any:
    if isinstance(value, WordflipError):
        raise value
    return value
