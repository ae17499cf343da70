"""Select the text and label columns."""

import shlex
from collections.abc import Sequence

from wordflip.data import content, names
from wordflip.data.label_cells import has_list_cells, is_indicator_column
from wordflip.data.names import normalize_name
from wordflip.data.table import Column
from wordflip.errors import InputError


def select_text_columns(
    table: list[Column], requested: Sequence[str], label: str | None, keys: Sequence[Column] = ()
) -> list[Column]:
    """Return one column, or the premise and hypothesis columns. No key is a guessed text."""
    if len(requested) == 1 and not _match_tiers(table, [{normalize_name(requested[0])}]):
        requested = requested[0].split(",")
    if len(requested) > 2:
        raise InputError(f"--text takes one column, or two for a pair, but got {len(requested)}.")
    if requested:
        return [_find_column(table, name, "--text") for name in requested]
    remaining = table
    if label is not None and normalize_name(label) != "none":
        excluded = _find_columns(table, label, "--label")
        remaining = [column for column in table if column not in excluded]
    for pair in names.PAIRS:
        premise, hypothesis = (_match_tiers(remaining, [{name}]) for name in pair)
        if len(premise) == len(hypothesis) == 1:
            return premise + hypothesis
    matches = _match_tiers(remaining, names.TEXT[:2])
    if not matches:
        others = [
            (column, content.sample_values(column.cells))
            for column in remaining
            if not _match_tiers([column], names.LABEL)
            and normalize_name(column.name) not in names.LABEL_SETS
            and not names.is_metadata(column.name)
            and column not in keys
        ]
        matches = (
            [column for column, values in others if content.are_texts(values)]
            or _match_tiers(remaining, names.TEXT)
            or [c for c, v in others if len(remaining) == 1 and not all(map(content.is_numeric, v))]
        )
    if len(matches) != 1:
        raise InputError(
            f"It is not clear which column holds the text. {_list_columns(table)} Pass "
            "--text COLUMN (twice for a pair), and the label with --label COLUMN."
        )
    return matches


def select_label_columns(
    table: list[Column], name: str | None, texts: list[Column], keys: Sequence[Column] = ()
) -> list[Column]:
    """Return no column, the label column, or one indicator column for each label."""
    if name is not None:
        if normalize_name(name) == "none":
            return []
        columns = _find_columns(table, name, "--label")
        if any(column in texts for column in columns):
            raise InputError(f"--text and --label both name {name!r}. {_list_columns(table)}")
        return columns
    remaining = [column for column in table if column not in texts]
    matches = _match_tiers(remaining, names.LABEL)
    matches = [column for column in matches if column not in keys] or matches
    if len(matches) == 1:
        return matches
    if not matches:
        candidates = [c for c in remaining if c not in keys and _may_be_label(c)]
        if not candidates:
            return []
        if len(candidates) == 1 and _is_clear_label(candidates[0]):
            return candidates
    flags = [c.name or str(c.number) for c in remaining if c not in keys and is_indicator_column(c)]
    hint = f" For one 0/1 column a label, list them: --label {shlex.quote(','.join(flags))}."
    raise InputError(
        f"It is not clear which column holds the label. {_list_columns(table)} Pass "
        "--label COLUMN, or give --label none to use the model's own labels."
        + (hint if len(flags) > 1 else "")
    )


def select_key_columns(
    table: list[Column], id_name: str | None, group_names: Sequence[str]
) -> tuple[Column | None, list[Column]]:
    """Return the `--id` column and the `--group-by` columns. Commas may join the latter."""
    groups = [column for name in group_names for column in _find_columns(table, name, "--group-by")]
    return None if id_name is None else _find_column(table, id_name, "--id"), groups


def _may_be_label(column: Column) -> bool:
    if normalize_name(column.name) in names.LABEL_SETS and has_list_cells(column.cells):
        return True
    values = content.sample_values(column.cells)
    return not (
        names.is_metadata(column.name)
        or content.are_dates(values)
        # In a small table, class numbers can be unique. An ID is usually column 1.
        or (content.are_ids(values) and (len(values) >= 5 or column.number == 1))
        # Without a header, a second prose column may be a text split at a comma.
        or (column.name and content.are_texts(values))
    )


def _is_clear_label(column: Column) -> bool:
    if has_list_cells(column.cells):
        return normalize_name(column.name) in names.LABEL_SETS
    values = content.sample_values(column.cells)
    return (
        (len(set(values)) > 1 or not column.name)
        and content.are_classes(values)
        and not content.are_ratings(values)
        and not names.is_ambiguous(column.name)
    )


def _match_tiers(table: list[Column], tiers: Sequence[set[str]]) -> list[Column]:
    matches = ([c for c in table if normalize_name(c.name) in tier] for tier in tiers)
    return next(filter(None, matches), [])


def _find_columns(table: list[Column], name: str, option: str) -> list[Column]:
    """Commas join several names, unless one column has the whole `name`."""
    parts = [name] if _match_tiers(table, [{normalize_name(name)}]) else name.split(",")
    return [_find_column(table, part, option) for part in parts]


def _find_column(table: list[Column], name: str, option: str) -> Column:
    matches = (
        [column for column in table if column.name == name]
        or _match_tiers(table, [{normalize_name(name)}])
        or [column for column in table if str(column.number) == name.strip()]
    )
    if len(matches) != 1:
        count = "more than one column" if matches else "no column"
        raise InputError(
            f"{option} {name!r} matches {count}. {_list_columns(table)} Use a name or number."
        )
    return matches[0]


def _list_columns(table: list[Column]) -> str:
    entries = [
        f"{column.number} {column.name[:60]!r}"
        if column.name
        else f"{column.number} (unnamed, starts {str(column.cells[0])[:30]!r})"
        for column in table[:30]
    ]
    suffix = f" and {len(table) - len(entries)} more" if len(table) > len(entries) else ""
    return f"The columns are: {', '.join(entries)}{suffix}."
