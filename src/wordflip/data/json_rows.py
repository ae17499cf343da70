"""Read JSON and JSON Lines, including the pandas orientations."""

import json
import re
from collections.abc import Sequence
from typing import Any

from wordflip.data import names
from wordflip.data.grid import from_grid
from wordflip.data.table import Column, Line, from_columns, from_records
from wordflip.errors import InputError

_NEXT_VALUE = re.compile(r"[^\s\ufeff]")


def read_json(text: str, requested: Sequence[str]) -> list[Column]:
    """Parse one or more concatenated documents, regardless of the file suffix."""
    decoder, values, offset = json.JSONDecoder(strict=False), [], 0
    try:
        while start := _NEXT_VALUE.search(text, offset):
            value, offset = decoder.raw_decode(text, start.start())
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise InputError(f"It is not valid JSON ({error}). Fix it or save it again.") from error
    match values:
        case [dict() as document]:
            return _from_object(document, requested)
        case [list() as rows]:
            return _from_list(rows, requested)
    return _from_list(values, requested)


def _from_list(rows: list[Any], requested: Sequence[str]) -> list[Column]:
    if all(isinstance(row, dict) for row in rows):
        return from_records(rows)
    if all(isinstance(row, list) for row in rows):
        return from_grid([Line(n, cells) for n, cells in enumerate(rows, 1)], requested)
    return from_columns([("text", rows)])


def _from_object(document: dict[str, Any], requested: Sequence[str]) -> list[Column]:
    known = names.UNAMBIGUOUS_TEXT | names.normalize_requested(requested)
    texts = [value for key, value in document.items() if names.normalize_name(key) in known]
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    tables = {key: rows for key, rows in lists.items() if rows and isinstance(rows[0], dict | list)}
    if any(isinstance(value, str) for value in texts):
        return from_records([document])
    if lists.keys() >= {"columns", "data"}:
        return _from_list(
            [lists["columns"], *lists["data"]], [*requested, *map(str, lists["columns"])]
        )
    if len(tables) > 1:
        raise InputError(
            f"It holds several lists of rows: {', '.join(map(repr, list(tables)[:10]))}. "
            "Save the one to use as a file of its own."
        )
    if tables:
        return _from_list(tables.popitem()[1], requested)
    if lists:
        return from_columns(list(lists.items()))
    if not all(isinstance(value, dict) for value in document.values()):
        return from_records([document])
    if not texts:
        return from_records(list(document.values()))  # Rows by their id.
    ids = dict.fromkeys(row for cells in document.values() for row in cells)
    return from_columns([(key, [cells.get(row) for row in ids]) for key, cells in document.items()])
