"""What is known about each rule, and how it is stored with a shard."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from wordflip.data.label_sets import Label
from wordflip.runs.findings import Rule
from wordflip.runs.metadata import get_measurements_key
from wordflip.runs.results import Outcome
from wordflip.runs.store import Store
from wordflip.text import Edit


@dataclass(frozen=True, slots=True)
class SingleFlip:
    edit: Edit
    label: Label
    outcome: Outcome


@dataclass
class Measurement:
    scanned_count: int = 0
    """The number of rows that were checked for an edit that matches the rule."""
    applicable_rows: list[int] = field(default_factory=list)
    trials: dict[int, bool] = field(default_factory=dict)
    """For each sampled row, whether a matching edit, drawn at random, flipped it."""
    flips: dict[int, SingleFlip] = field(default_factory=dict)
    """By row: the flip of its trial, else any matching flip that the search found."""


type Measurements = dict[Rule, Measurement]

_JSON = TypeAdapter(list[tuple[Rule, Measurement]])


def save_measurements(store: Store, shard: int, measurements: Measurements) -> None:
    serialized = _JSON.dump_python(list(measurements.items()), mode="json")
    store.set_metadata(get_measurements_key(shard), serialized)


def load_measurements(store: Store, shard: int) -> Measurements:
    return dict(_JSON.validate_python(store.get_metadata(get_measurements_key(shard))))


def merge_measurements(shards: Iterable[Measurements]) -> Measurements:
    merged: Measurements = {}
    for measurements in shards:
        for rule, part in measurements.items():
            total = merged.setdefault(rule, Measurement())
            total.scanned_count += part.scanned_count
            total.applicable_rows += part.applicable_rows
            total.trials |= part.trials
            total.flips |= part.flips
    return merged
