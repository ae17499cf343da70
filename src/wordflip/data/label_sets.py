"""A label, or the set of labels that a multi-label model or row has."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeIs


class LabelSet(list[str]):
    """A sorted list of distinct labels. It is hashable, so it must not be modified.

    An empty set is a label like any other: test a `Label` against None, never for truth.
    """

    __slots__ = ()

    def __init__(self, labels: Iterable[str] = ()) -> None:
        super().__init__(sorted(set(labels)))

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))

    def __str__(self) -> str:
        return format_label(self)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(cls, handler(list[str]))


type Label = str | LabelSet


def is_label(value: object) -> TypeIs[Label]:
    return isinstance(value, str | LabelSet)


def require_label(label: Label | None) -> Label:
    assert label is not None
    return label


def get_members(label: Label | None) -> Sequence[str]:
    """Return the single labels in `label`."""
    return [label] if isinstance(label, str) else label or ()


def collect_members(labels: Iterable[Label | None]) -> set[str]:
    return {member for label in set(labels) for member in get_members(label)}


def map_members(function: Callable[[str], str], label: Label) -> Label:
    return function(label) if isinstance(label, str) else LabelSet(map(function, label))


def list_label_changes(before: Label, after: Label) -> list[tuple[str, str]]:
    """Return a flip as (from, to) pairs. A set has one for each label that it lost or gained."""
    if isinstance(before, str) and isinstance(after, str):
        return [(before, after)]
    old, new = get_members(before), get_members(after)
    lost = [(label, f"not {label}") for label in old if label not in new]
    return lost + [(f"not {label}", label) for label in new if label not in old]


def format_label(label: str | Sequence[str] | None) -> str:
    """Return the display form of a label or a label set."""
    if label is None or isinstance(label, str):
        return label or ""
    return ", ".join(label) or "no label"
