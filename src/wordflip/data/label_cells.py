"""Convert label cells to labels, or to label sets."""

import json
import re
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from itertools import chain, compress, islice
from typing import Any

from wordflip.data.label_sets import Label, LabelSet
from wordflip.data.labels import normalize_label, normalize_labels
from wordflip.data.table import Column
from wordflip.errors import InputError

_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|(-?\d+(?:\.\d*)?)""")
_PRINTED_LIST = re.compile(rf"\[\s*(?:(?>{_ITEM.pattern})[\s,]*+)*+\]")
"""A list or an array of strings or numbers, as pandas writes it to a CSV file."""
_FLAGS = {"0": False, "1": True, "false": False, "true": True, None: False}


def parse_label_cells(cells: Sequence[Any], separator: str | None = None) -> list[Label | None]:
    """With `separator`, or if the cells hold lists, every label is a set."""
    if separator == "":
        raise InputError("--label-separator is empty. Give a character, such as ; or |.")
    lists = [_parse_list(cell) for cell in cells]
    if separator is None and not _has_lists(cells, lists):
        _check_scalars([[cell] for cell in cells])
        return list(normalize_labels(cells))
    rows = [
        _split_cell(cell, separator) if items is None else items
        for cell, items in zip(cells, lists, strict=True)
    ]
    _check_scalars(rows)
    rows = _decode_indicator_rows(rows)
    members = iter(normalize_labels(chain.from_iterable(filter(None, rows))))
    return [
        None if row is None else LabelSet(filter(None, islice(members, len(row)))) for row in rows
    ]


def has_list_cells(cells: Sequence[Any]) -> bool:
    return _has_lists(cells, [_parse_list(cell) for cell in cells])


def is_indicator_column(column: Column) -> bool:
    flags = list(map(_parse_flag, column.cells))
    return None not in flags and any(map(normalize_label, column.cells))


def merge_indicator_columns(columns: Sequence[Column]) -> list[list[str] | None]:
    """Return the names of each row's columns that hold 1. A row of blank cells has no label."""
    names = [column.name or str(column.number) for column in columns]
    rows: list[list[str] | None] = []
    for row, cells in enumerate(zip(*(column.cells for column in columns), strict=True)):
        if None in (flags := list(map(_parse_flag, cells))):
            index = flags.index(None)
            raise InputError(
                f"Row {row} holds {str(cells[index])[:40]!r} in the column {names[index]!r}. "
                "When --label names several columns, each must hold 0 or 1."
            )
        rows.append(list(compress(names, flags)) if any(map(normalize_label, cells)) else None)
    return rows


def _parse_flag(cell: object) -> bool | None:
    label = normalize_label(cell)
    return _FLAGS.get(label and label.casefold())


def _parse_list(cell: Any) -> list[Any] | None:
    if not isinstance(cell, str):
        is_collection = isinstance(cell, list | tuple | Set) or getattr(cell, "ndim", 0) > 0
        return list(cell) if is_collection else None
    if not (text := cell.strip()).startswith("["):
        return None
    with suppress(ValueError, RecursionError):
        return list(json.loads(text))
    return list(map("".join, _ITEM.findall(text))) if _PRINTED_LIST.fullmatch(text) else None


def _has_lists(cells: Sequence[Any], lists: Sequence[list[Any] | None]) -> bool:
    """A string such as "[1]" may be a class name, so strings are lists only if all of them are."""
    parsed = [cell for cell, items in zip(cells, lists, strict=True) if items is not None]
    return bool(parsed) and (
        not all(isinstance(cell, str) for cell in parsed)
        or len(parsed) == sum(normalize_label(cell) is not None for cell in cells)
    )


def _split_cell(cell: Any, separator: str | None) -> list[Any] | None:
    """In a delimited column a blank cell is the empty set. Among lists it is a missing label."""
    if normalize_label(cell) is None:
        return None if separator is None else []
    return list(cell.split(separator)) if separator and isinstance(cell, str) else [cell]


def _check_scalars(rows: Sequence[list[Any] | None]) -> None:
    for row, items in enumerate(rows):
        for item in items or ():
            if isinstance(item, Mapping | list | tuple | Set) or getattr(item, "ndim", 0) > 0:
                raise InputError(
                    f"Row {row} holds a {type(item).__name__} where a label belongs. Give a label "
                    "or a list of labels a row, or --label none to use the model's own labels."
                )


def _decode_indicator_rows(rows: list[list[Any] | None]) -> list[list[Any] | None]:
    """Replace rows of 0 and 1, all of one length, with the indices of their ones."""
    lengths = {len(row) for row in rows if row is not None}
    flags = [list(map(_parse_flag, row or ())) for row in rows]
    if len(lengths) > 1 or max(lengths, default=0) < 2 or any(None in row for row in flags):
        return rows
    return [
        None if row is None else [index for index, flag in enumerate(row_flags) if flag]
        for row, row_flags in zip(rows, flags, strict=True)
    ]
