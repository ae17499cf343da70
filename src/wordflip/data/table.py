"""The intermediate table representation of every data source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from wordflip.data.labels import normalize_label
from wordflip.data.limits import check_width
from wordflip.data.names import normalize_name
from wordflip.errors import InputError


class Line(NamedTuple):
    """A row of a delimited file or a sheet: a title, a header or data."""

    number: int
    cells: Sequence[Any]

    def is_empty(self) -> bool:
        return not any(map(normalize_label, self.cells))

    def get_values(self) -> dict[int, str]:
        return {index: cell for index, cell in enumerate(map(normalize_label, self.cells)) if cell}


@dataclass(frozen=True)
class UnreadableCell:
    """A cell whose value the file lacks. It is an error only in the text or label column."""

    error_message: str

    def __str__(self) -> str:
        return "(no value)"


@dataclass(frozen=True)
class Column:
    number: int
    """Counted from 1, as in the file."""
    name: str
    """Empty without a header."""
    cells: Sequence[Any]
    error_message: str = ""
    """Raised only if this column is selected."""


def from_columns(columns: Sequence[tuple[object, Sequence[Any]]]) -> list[Column]:
    check_width(len(columns))
    if len({len(cells) for _, cells in columns}) > 1:
        lengths = ", ".join(f"{name!r} has {len(cells)}" for name, cells in columns[:20])
        raise InputError(f"Every column needs the same number of rows, but {lengths}.")
    return [Column(n, str(name), cells) for n, (name, cells) in enumerate(columns, 1)]


def from_records(records: Sequence[Mapping[Any, Any]]) -> list[Column]:
    keys = dict.fromkeys(chain.from_iterable(records))
    check_width(len(keys))
    spellings: dict[str, list[Any]] = {}
    for key in keys:
        spellings.setdefault(normalize_name(str(key)), []).append(key)
    columns = []
    for aliases in spellings.values():
        # "Text" in one record and "text" in the next are one column, unless a record has both.
        if len(aliases) > 1 and all(sum(key in row for key in aliases) < 2 for row in records):
            cells = [next((row[key] for key in aliases if key in row), None) for row in records]
            columns.append((aliases[0], cells))
        else:
            columns += [(key, [record.get(key) for record in records]) for key in aliases]
    return from_columns(columns)
