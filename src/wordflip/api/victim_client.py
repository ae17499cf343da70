"""Victim queries for commands that persist no query log."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from wordflip.data.label_sets import Label
from wordflip.engine.labels import LabelNames
from wordflip.engine.oracle import Oracle
from wordflip.engine.scheduler import Scheduler
from wordflip.runs.store import open_store
from wordflip.settings import ModelSettings
from wordflip.settings.paths import resolve_spec
from wordflip.text import Input
from wordflip.victims import Prediction, Victim, load_victim


@dataclass
class VictimClient:
    victim: Victim
    oracle: Oracle
    start_time: float = field(default_factory=time.perf_counter)

    def __call__(self, items: Sequence[Input]) -> list[Prediction]:
        """Query `items` in batches, sending each distinct text once."""
        return Scheduler().run_one(self.oracle.query(items))

    @property
    def seconds(self) -> dict[str, float]:
        return {"total": time.perf_counter() - self.start_time, "model": self.oracle.seconds}


@contextmanager
def open_victim_client(
    model: object,
    settings: ModelSettings,
    labels: Sequence[Label] = (),
    label_map: Mapping[str, Any] | None = None,
    fallback: str | None = None,
) -> Iterator[VictimClient]:
    victim = load_victim(model if settings.ray else resolve_spec(model), settings, labels)
    try:
        with open_store(None) as store:
            names = LabelNames(victim, label_map or {}, labels, settings.classes, fallback)
            yield VictimClient(victim, Oracle(victim, store, names))
    finally:
        if victim is not model:
            victim.close()
