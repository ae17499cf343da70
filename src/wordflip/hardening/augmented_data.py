"""Training data: each labelled row with its edited variants."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Literal, NamedTuple

from wordflip.data.label_sets import Label
from wordflip.runs.results import format_json_line
from wordflip.text import Edit, Input, get_field_names, get_fields

Origin = Literal["flip", "learned", "candidate"]


class Variant(NamedTuple):
    origin: Origin
    round: int
    edits: Sequence[Edit]


@dataclass
class AugmentedExample:
    row: int
    text: Input
    label: Label
    source: Literal["train", "flips"] = "train"
    """Whether `row` indexes the training file or the data of a saved run."""
    variants: dict[Input, Variant] = field(default_factory=dict)
    id: str | None = None
    groups: dict[str, str] = field(default_factory=dict)


def serialize_examples(examples: Iterable[AugmentedExample]) -> Iterator[str]:
    """Yield JSON Lines. The weights of an example's variants sum to 1."""
    for example in examples:
        yield _serialize(example, example.text, "original", 1.0, ())
        for text, (origin, _, edits) in example.variants.items():
            yield _serialize(example, text, origin, 1 / len(example.variants), edits)


def _serialize(
    example: AugmentedExample, text: Input, origin: str, weight: float, edits: Sequence[Edit]
) -> str:
    record = {
        **dict(zip(get_field_names(text), get_fields(text), strict=True)),
        "label": example.label,
        "source_row": example.row,
        "source": example.source,
        "origin": origin,
        "weight": round(weight, 4),
        "edits": [asdict(edit) for edit in edits],
    }
    return format_json_line(json.dumps(record, ensure_ascii=False))
