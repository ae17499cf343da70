"""Convert any supported data source to inputs and labels."""

import os
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wordflip.data import content
from wordflip.data.columns import select_key_columns, select_label_columns, select_text_columns
from wordflip.data.files import read_table
from wordflip.data.label_cells import merge_indicator_columns, parse_label_cells
from wordflip.data.label_sets import Label
from wordflip.data.labels import normalize_label
from wordflip.data.limits import MAX_ROW_CHARACTERS
from wordflip.data.table import Column, from_columns, from_records
from wordflip.errors import InputError
from wordflip.text import Input, get_fields


@dataclass(frozen=True)
class Rows:
    inputs: list[Input]
    labels: list[Label | None] | None
    """None when the data has no labels. An item is None where its label is blank."""
    ids: list[str] | None = None
    groups: dict[str, list[str]] = field(default_factory=dict)
    """The values of each `--group-by` column. A blank cell is an empty string."""


def load_rows(
    data: Any,
    labels: Iterable[object] | None = None,
    *,
    text: Sequence[str] = (),
    label: str | None = None,
    label_separator: str | None = None,
    encoding: str = "utf-8",
    separator: str | None = None,
    quote: str | None = None,
    id_column: str | None = None,
    group_columns: Sequence[str] = (),
) -> Rows:
    """Read a file, a data frame, or a list of texts, pairs or dicts.

    `text` and `label` give columns by name or by number from 1; `label="none"` ignores labels.
    A label set is a list, a cell that `label_separator` splits, or 0/1 columns: `label="a,b"`.
    `separator` and `quote` apply to delimited files, and are detected by default.
    """
    if isinstance(data, Rows):
        return data
    text = [text] if isinstance(text, str) else [str(name) for name in text]
    if labels is not None and label is not None:
        raise InputError("Give either a list of labels or the name of a label column, not both.")
    if not isinstance(data, str | os.PathLike):
        table = _to_table(data, labels is None and label is None)
        return _build_rows(table, labels, text, label, label_separator, id_column, group_columns)
    path = Path(os.path.expanduser(data))  # noqa: PTH111  (Path.expanduser can raise)
    if not os.path.exists(path):  # noqa: PTH110  (Path.exists raises on a long text)
        hint = " To pass one text, put it in a list." if " " in str(data) else ""
        raise InputError(f"There is no file {str(data)[:200]!r}. Check the path.{hint}")
    names = [*text, *group_columns]
    requested = [*names, *(part for name in names for part in name.split(","))]
    requested += [id_column] if id_column else []
    if label and label.casefold() != "none":
        requested += [label, *label.split(",")]
    try:
        table = read_table(path, requested, encoding, separator, quote)
        return _build_rows(table, labels, text, label, label_separator, id_column, group_columns)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error.__cause__


def _to_table(data: Any, unlabelled: bool) -> list[Column]:
    if hasattr(data, "to_pylist"):
        data = data.to_pylist()
    elif hasattr(data, "columns"):
        if len(set(data.columns)) < len(data.columns):
            raise InputError("Two columns of the data frame have the same name. Rename one.")
        data = {name: data[name] for name in data.columns}
    if isinstance(data, Mapping):
        return from_columns([(k, _to_list(cells, f"Column {k!r}")) for k, cells in data.items()])
    items = _to_list(data, "The data")
    if all(isinstance(item, Mapping) for item in items):
        return from_records(items)
    if not all(isinstance(item, tuple | list) and len(item) == 2 for item in items):
        return from_columns([("text", items)])
    premises, hypotheses = zip(*items, strict=True)
    seconds = content.sample_values(hypotheses)
    if unlabelled and content.are_classes(seconds) and max(map(content.count_words, seconds)) <= 1:
        raise InputError(
            "These look like (text, label) pairs, but a pair is a premise and a hypothesis. "
            'Give the texts and the labels as two lists, or label="none" if they are such pairs.'
        )
    return from_columns([("premise", premises), ("hypothesis", hypotheses)])


def _to_list(values: Any, name: str) -> list[Any]:
    if isinstance(values, str | bytes | Set | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list with one item a row, not {type(values).__name__}.")
    return list(values.tolist() if hasattr(values, "tolist") else values)


def _build_rows(
    table: list[Column],
    labels: Iterable[object] | None,
    text: Sequence[str],
    label: str | None,
    label_separator: str | None,
    id_column: str | None,
    group_columns: Sequence[str],
) -> Rows:
    if not table or not table[0].cells:
        raise InputError("There are no data rows. Give at least one text.")
    id_source, group_sources = select_key_columns(table, id_column, group_columns)
    keys = [column for column in (id_source, *group_sources) if column]
    texts = select_text_columns(table, text, label, keys)
    label_columns = select_label_columns(table, label, texts, keys) if labels is None else []
    for column in (*texts, *label_columns, *keys):
        if column.error_message:
            raise InputError(column.error_message)
    fields = [[_parse_text(cell, row) for row, cell in enumerate(column.cells)] for column in texts]
    inputs: list[Input] = list(fields[0] if len(fields) == 1 else zip(*fields, strict=True))
    for row, item in enumerate(inputs):
        _check_row("".join(get_fields(item)), row)
    if hasattr(labels, "columns"):
        label_columns = _to_table(labels, unlabelled=False)
    if len(label_columns) > 1:
        labels = merge_indicator_columns(label_columns)
    elif label_columns:
        labels = label_columns[0].cells
    return Rows(
        inputs,
        None if labels is None else _parse_labels(labels, len(inputs), label_separator),
        _parse_keys(id_source) if id_source else None,
        {c.name or f"column {c.number}": _parse_keys(c) for c in group_sources},
    )


def _parse_keys(column: Column) -> list[str]:
    """Unlike a label, a key that is a string keeps its spelling: 007 is not 7."""
    keys = [c.strip() if isinstance(c, str) else normalize_label(c) or "" for c in column.cells]
    for row, key in enumerate(keys):
        _check_row(key, row)
    return keys


def _parse_labels(
    labels: Iterable[object], row_count: int, separator: str | None
) -> list[Label | None] | None:
    values = _to_list(labels.toarray() if hasattr(labels, "toarray") else labels, "The labels")
    if len(values) != row_count:
        raise InputError(f"There are {row_count} rows but {len(values)} labels. Give one per row.")
    parsed = parse_label_cells(values, separator)
    return parsed if any(label is not None for label in parsed) else None


def _check_row(text: str, row: int) -> None:
    if len(text) > MAX_ROW_CHARACTERS:
        raise InputError(
            f"Row {row} has {len(text):,} characters, and the limit is {MAX_ROW_CHARACTERS:,}. "
            "Shorten it or leave it out."
        )
    try:
        text.encode()
    except UnicodeEncodeError as error:  # A lone surrogate cannot be written to the output.
        raise InputError(
            f"Row {row} holds {text[error.start]!a}, half of a character such as an emoji that "
            "was cut in two. Remove it."
        ) from error


def _parse_text(cell: object, row: int) -> str:
    if isinstance(cell, str):
        return str(cell)
    if isinstance(cell, Iterable):
        raise InputError(
            f"Row {row} holds a {type(cell).__name__} where a text belongs. Give all rows as "
            "texts, or all as (premise, hypothesis) pairs, or choose a column with --text."
        )
    return normalize_label(cell) or ""
