"""Convert the rows of a delimited file or a sheet to columns."""

import re
from collections.abc import Sequence

from wordflip.data.header import split_header
from wordflip.data.labels import normalize_label
from wordflip.data.limits import check_width
from wordflip.data.table import Column, Line, UnreadableCell
from wordflip.errors import InputError

_MAX_FOOTER_LINES = 5
_FOOTER_TITLE = (
    r"(?:(?:grand |sub-?)?totals?|sum|(?:row )?count|average|mean|合计|总计|共计|gesamt|summe)"
    r"(?: (?:rows|records|count|items|reviews|messages))?"
)
_FOOTER_VALUE = r"(?:\(?[-+$€£]?\d[\d.,]*+ ?(?:%|rows?|records?|items|条)?\)?|\(no value\))"
_FOOTER = re.compile(
    rf"(?:{_FOOTER_VALUE} )*+{_FOOTER_TITLE}[:： ]*+(?:{_FOOTER_VALUE} ?)*+|\(\d+ rows?\)", re.I
)


def from_grid(lines: Sequence[Line], requested: Sequence[str]) -> list[Column]:
    check_width(max((len(line.cells) for line in lines), default=0))
    header, body = split_header(lines, requested)
    for _ in range(_MAX_FOOTER_LINES):
        if len(body) > 1 and _ends_with_footer(body):
            body.pop()
    if not body:
        return []
    first = header or body[0]
    names = header.get_values() if header else {}
    width = len(first.cells)

    def describe_ragged(line: Line) -> str:
        return (
            f"Line {line.number} has {len(line.cells)} cell(s) where line {first.number} has "
            f"{width}; it starts {str(line.cells[0])[:40]!r}. Give every row the same columns, "
            "put double quotes around a text that holds the separator or a line break, and "
            "double the quotes inside it."
        )

    # An extra cell is usually an unquoted comma, which shifts later columns. An empty one is
    # accepted if every row has it, or if a shift would have filled it.
    shortest = min(body, key=lambda line: len(line.cells))
    if long_lines := [line for line in body if len(line.cells) > width]:
        last_is_filled = all(width - 1 in line.get_values() for line in body)
        for line in long_lines:
            is_irregular = len(line.cells) > len(shortest.cells)
            if max(line.get_values()) >= width or (is_irregular and not last_is_filled):
                raise InputError(describe_ragged(line))
    columns = []
    for index in range(width):
        cells = [row[index] if index < len(row) else None for _, row in body]
        if index in names or any(map(normalize_label, cells)):
            message = describe_ragged(shortest) if index >= len(shortest.cells) else ""
            message = next(
                (c.error_message for c in cells if isinstance(c, UnreadableCell)), message
            )
            columns.append(Column(index + 1, names.get(index, ""), cells, message))
    return columns


def _ends_with_footer(body: Sequence[Line]) -> bool:
    """Whether the last row is a summary such as `Total,400`, and not a text with a known label."""
    cells = body[-1].get_values()
    if not _FOOTER.fullmatch(" ".join(cells.values())):
        return False
    numbers = {index: cell for index, cell in cells.items() if not cell[0].isalpha()}
    if not numbers:
        return len(body[0].cells) > 1 or any(map(str.isdigit, "".join(cells.values())))
    return len(cells) < len(body[0].get_values()) or not all(
        any(index < len(row) and normalize_label(row[index]) == cell for _, row in body[:-1])
        for index, cell in numbers.items()
    )
