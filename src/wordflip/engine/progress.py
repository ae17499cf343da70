"""Tracks a run's progress and the duration of its stages."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from wordflip.engine.oracle import Oracle
from wordflip.engine.row_attack import RowAttack


class Progress(NamedTuple):
    stage: str
    fraction: float
    flips: int
    calls: int


type ProgressCallback = Callable[[Progress], None]


class ProgressTracker:
    def __init__(self, oracle: Oracle, on_progress: ProgressCallback | None) -> None:
        self.rows = self.rows_done = self.flips_done = 0
        self.attacks: Sequence[RowAttack] = ()
        """The current shard's."""
        self._oracle, self._on_progress = oracle, on_progress
        self._stage, self._last_report_time = "Initial predictions", 0.0
        self._start_time = time.perf_counter()
        self._seconds: dict[str, float] = defaultdict(float)

    def get_seconds(self) -> dict[str, float]:
        total = {"total": time.perf_counter() - self._start_time, "model": self._oracle.seconds}
        return {name: round(value, 3) for name, value in (total | self._seconds).items()}

    @contextmanager
    def time_stage(self, name: str, stage: str) -> Iterator[None]:
        self._stage, self._last_report_time = stage, 0.0
        self.report_progress()
        start = time.perf_counter()
        yield
        self._seconds[name] += time.perf_counter() - start

    def report_progress(self) -> None:
        if self._on_progress is None or time.perf_counter() - self._last_report_time < 0.2:
            return
        self._last_report_time = time.perf_counter()
        done = sum(1 if x.stop_reason else x.query_count / x.budget.size for x in self.attacks)
        flips = self.flips_done + sum(x.state.best is not None for x in self.attacks)
        fraction = (self.rows_done + done) / max(1, self.rows)
        self._on_progress(Progress(self._stage, fraction, flips, self._oracle.call_count))
