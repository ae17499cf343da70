"""Delimited files, parsed by the csv module, and files of one text a line."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice, product
from typing import NamedTuple

from wordflip.data import names
from wordflip.data.grid import from_grid
from wordflip.data.header import MAX_TITLE_LINES
from wordflip.data.limits import MAX_FILE_BYTES
from wordflip.data.names import normalize_name
from wordflip.data.table import Column, Line, from_columns
from wordflip.errors import InputError

_NEWLINE = re.compile(r"\r\n?|\n")
_QUOTED = re.compile(r'"([^"]*+(?:""[^"]*+)*+)"')
_NO_SEPARATOR = "\udfff"  # Decoded text has no lone surrogate.
_SAMPLE_ROWS = 200
_ALIASES = {"tab": "\t", "\\t": "\t", "space": " ", "none": ""}


class Dialect(NamedTuple):
    separator: str
    quote: str
    """Empty if quotes are ordinary characters."""
    skip_spaces: bool = False


def read_delimited(
    text: str, requested: Sequence[str], separator: str | None, quote: str | None, *, prose: bool
) -> list[Column]:
    """With `prose`, the file holds one text a line unless it is clearly a table.

    `separator` and `quote` are detected when they are None.
    """
    separator, quote = _parse_option("--separator", separator), _parse_option("--quote", quote)
    if declared := re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', text, re.IGNORECASE):
        text = text[declared.end() :]
        separator = declared[1] if separator is None else separator
    if separator and separator == (quote if quote is not None else '"'):
        raise InputError(f"The separator and the quote are both {separator!r}. Set --separator.")
    lines = io.StringIO(text, newline="").readlines()
    previous_limit = csv.field_size_limit(MAX_FILE_BYTES)
    try:
        keys = names.normalize_requested(requested)
        dialect = _detect_dialect(lines, names.KNOWN | keys, separator, quote, prose)
        if prose and not dialect and not quote:
            texts = [line.rstrip("\r\n") for line in lines if line.strip()]
            has_header = bool(texts) and normalize_name(texts[0]) in {"text"} | keys
            return from_columns([(texts.pop(0) if has_header else "text", texts)])
        dialect = dialect or Dialect(_NO_SEPARATOR, '"' if quote is None else quote)
        if quote is None and dialect[:2] == ("\t", '"') and _is_unquoted_tsv(lines):
            dialect = dialect._replace(quote="")
        records = list(_parse_records(lines, dialect))
    finally:
        csv.field_size_limit(previous_limit)
    _check_unmerged(records, dialect.separator)
    return from_grid(records, requested)


def _parse_option(option: str, value: str | None) -> str | None:
    if value is None:
        return None
    character = _ALIASES.get(value.lower(), value)
    if len(character) > 1 or character in ("\r", "\n") or (option, character) == ("--quote", " "):
        raise InputError(f"{option} is {value!r}. Give one character, tab or none.")
    return character


def _parse_records(lines: Sequence[str], dialect: Dialect) -> Iterator[Line]:
    """A line with invalid quoting is parsed again alone, so it never consumes the next rows."""
    index = 0

    def create_reader(source: Iterator[str], quote: str) -> Iterator[list[str]]:
        return csv.reader(
            source,
            delimiter=dialect.separator,
            quotechar=quote or None,
            quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
            skipinitialspace=dialect.skip_spaces,
            strict=True,
        )

    def iterate_lines() -> Iterator[str]:
        nonlocal index
        while index < len(lines):
            index += 1
            yield lines[index - 1]

    padding = re.compile(
        rf"(?<={re.escape(dialect.quote)}) ++(?={re.escape(dialect.separator)}|\r?$)"
    )
    reader = create_reader(iterate_lines(), dialect.quote)
    while (start := index) < len(lines):
        try:
            cells = next(reader)
        except csv.Error:
            try:
                cells = next(create_reader(iter([padding.sub("", lines[start])]), dialect.quote))
            except csv.Error:
                cells = next(create_reader(iter([lines[start]]), ""))
            index, reader = start + 1, create_reader(iterate_lines(), dialect.quote)
        yield Line(start + 1, cells or [""])


def _detect_dialect(
    lines: list[str], known: frozenset[str], separator: str | None, quote: str | None, prose: bool
) -> Dialect | None:
    """The dialect with the best score, or None for a single column. Ties go to the first."""
    separators = "\t;|," if separator is None else separator
    quotes = "\"'" if quote is None else [quote]
    scores = {
        dialect: _score_dialect(lines, dialect, known, prose and not separator)
        for dialect in map(Dialect._make, product(separators, quotes, (False, True)))
        if dialect.separator != dialect.quote
    }
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and (separator or scores[best] > (1.6 if prose else 0.75)) else None


def _score_dialect(lines: list[str], dialect: Dialect, known: frozenset[str], prose: bool) -> float:
    """High for rows of equal width, a header, and no space after the separator as in prose."""

    def parse_sample(skip_spaces: bool) -> list[Line]:
        records = _parse_records(lines, dialect._replace(skip_spaces=skip_spaces))
        return list(islice((line for line in records if not line.is_empty()), _SAMPLE_ROWS))

    records = parse_sample(False)
    rows = [cells for _, cells in records if len(cells) > 1]
    if not rows:
        return 0
    tight_count = sum(any(not cell.startswith(" ") for cell in row[1:]) for row in rows)
    parsed = parse_sample(True) if dialect.skip_spaces else records
    widths = Counter(len(cells) for _, cells in parsed if len(cells) > 1)
    width, even_count = widths.most_common(1)[0] if widths else (0, 0)
    header = next(
        (
            row
            for row in rows[:MAX_TITLE_LINES]
            if sum(normalize_name(cell).strip(dialect.quote) in known for cell in row)
            > (0 if len(row) == width and 2 * even_count > len(records) else 1)
        ),
        None,
    )
    if prose and dialect.separator != "\t" and not header and len(records) < 4:
        return 0
    score = even_count / len(parsed) + tight_count / len(records) + bool(header)
    if dialect.skip_spaces:
        quoted_after_space = any(cell.startswith(' "') for row in rows for cell in row[1:])
        is_spaced = all(cell.startswith(" ") for cell in header[1:]) if header else False
        score += 0.001 if is_spaced or (quoted_after_space and not tight_count) else -0.001
    if dialect.quote == "'":
        # Apostrophes are quotes only if they even out the rows, or enclose a cell in every row.
        separator = re.escape(dialect.separator)
        enclosed = re.compile(rf"(?:^|{separator}) ?'[^\n]{{0,2000}}?'(?:{separator}|\r?$)")
        unenclosed_count = sum(not enclosed.search(lines[number - 1]) for number, _ in records)
        score += 0.002 if unenclosed_count <= bool(header) < len(records) else -0.002
    return score


def _is_unquoted_tsv(lines: list[str]) -> bool:
    """Whether the writer of a tab-separated file did not quote, so that every quote is text."""
    if len({line.count("\t") for line in lines if line.strip("\r\n")}) > 1:
        return False
    cells = (cell for line in lines if '"' in line for cell in line.split("\t"))
    matches = [_QUOTED.fullmatch(cell.strip()) for cell in cells if '"' in cell]
    quoted = [match[1] for match in matches if match]
    stray_count, escaped_count = len(matches) - len(quoted), sum('"' in cell for cell in quoted)
    return stray_count > escaped_count and 2 * len(quoted) < len(lines)


def _check_unmerged(lines: list[Line], separator: str) -> None:
    """A quote that opens one text and another that ends a later one read as one long cell."""

    @cache
    def get_column(index: int) -> set[str]:
        return {cells[index] for _, cells in lines if index < len(cells)} - {""}

    for number, cells in lines:
        joined = separator.join(cells)
        if "\n" not in joined and "\r" not in joined:
            continue
        parts = [part.split(separator) for part in _NEWLINE.split(joined) if part]
        is_tabular = len(parts) > 1 and all(len(part) == len(cells) > 1 for part in parts)
        if is_tabular and any(all(p[i] in get_column(i) for p in parts) for i in range(len(cells))):
            raise InputError(
                f"A quote on line {number} closes on a later line, yet each line between looks "
                "like a row of its own. Put double quotes around those texts and double the "
                "quotes inside them, or save the file as xlsx or JSON Lines."
            )
