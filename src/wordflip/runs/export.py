"""Results as flat records, for a data frame or a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from wordflip.data.label_sets import LabelSet, format_label
from wordflip.runs.results import Result
from wordflip.text import get_field_names, get_fields

FORMULA = r"^(?!-\d+$)(\s*[=+@＝＋－＠-]|[\t\r\n])"
"""A spreadsheet would evaluate a cell that matches this. The report's export uses it too."""


def to_record(result: Result) -> dict[str, Any]:
    names = get_field_names(result.text)
    prefixed = ("adversarial" if name == "text" else f"adversarial_{name}" for name in names)
    changed = [None] * len(names) if result.adversarial is None else get_fields(result.adversarial)
    record = {
        "status": result.status,
        **dict(zip(names, get_fields(result.text), strict=True)),
        "label": result.label,
        **dict(zip(prefixed, changed, strict=True)),
        "adversarial_label": result.adversarial_label,
        "swaps": "; ".join(f"{edit.before} → {edit.after}" for edit in result.edits),
        "edits": len(result.edits),
        "similarity": result.similarity,
        "first_flip_query": result.first_flip_query,
        "queries": result.queries,
        "reason": result.reason,
    }
    keys: dict[str, Any] = {"row": result.row} | ({} if result.id is None else {"id": result.id})
    for column, value in result.groups.items():
        name = column
        while name in keys or name in record:
            name = f"group_{name}"
        keys[name] = value
    return keys | record


def get_csv_columns(results: Sequence[Result]) -> list[str]:
    columns = to_record(results[0]) if results else ()
    return [name for name in columns if name not in ("status", "queries", "reason")]


def format_csv(columns: Sequence[str], flips: Iterable[Result]) -> str:
    # Without a byte-order mark Excel misreads UTF-8. Quoting protects a ; in a cell.
    buffer = io.StringIO()
    buffer.write("\ufeff")
    csv.writer(buffer).writerow(map(_escape_formula, columns))
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(
        [_escape_formula(cells[name]) for name in columns] for cells in map(to_record, flips)
    )
    return buffer.getvalue()


def _escape_formula(cell: object) -> object:
    if isinstance(cell, LabelSet):
        cell = format_label(cell)
    return f"'{cell}" if isinstance(cell, str) and re.match(FORMULA, cell) else cell
