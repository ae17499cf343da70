"""The typed keys of a store's metadata. Their names are part of the stored format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class MetadataKey[T]:
    name: str
    default: T


FINGERPRINT = MetadataKey[Mapping[str, Any]]("fingerprint", {})
HARDENING_FINGERPRINT = MetadataKey[Mapping[str, Any]]("hardening", {})
CALL_COUNT = MetadataKey("calls", 0)
USAGE = MetadataKey[Mapping[str, int]]("usage", {})
IS_NOISY = MetadataKey("noisy", False)
SHARD_ROWS = MetadataKey[Sequence[Sequence[int]]]("cohorts", [])
OVERHEAD_QUERIES = MetadataKey[Mapping[str, int]]("overhead", {})
"""Set-up queries after the initial predictions, by cause. A resumed run may not repeat them."""
LEARNER_SUMMARY = MetadataKey[Mapping[str, Any]]("learned", {})
IS_VERSION_1 = MetadataKey("started in version 1", False)


def get_measurements_key(shard: int) -> MetadataKey[Sequence[Any]]:
    """A shard's measurements of rules, from which the findings are derived."""
    return MetadataKey(f"rules {shard}", [])
