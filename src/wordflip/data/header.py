"""Detect the header row and the first data row."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from wordflip.data import content, names
from wordflip.data.labels import normalize_label
from wordflip.data.names import normalize_name
from wordflip.data.table import Line
from wordflip.errors import InputError

MAX_TITLE_LINES = 20


def split_header(lines: Sequence[Line], requested: Sequence[str]) -> tuple[Line | None, list[Line]]:
    """Return the header, if any, and the data rows, without titles and empty rows.

    A name in `requested` identifies the header. A number marks an ambiguous first row as data.
    """
    detector = _HeaderDetector(lines, requested)
    rows = detector.rows
    if not rows:
        return None, []
    index = detector.find_named_header()
    if index is None:
        index = next((i for i, cells in enumerate(detector.cells) if len(cells) > 1), 0)
        if all(cell == str(n) for n, cell in enumerate(detector.cells[index].values())):
            return None, rows[index + 1 :]  # pandas numbers the columns that have no name.
        if not detector.is_unknown_header(index):
            return None, rows[index if detector.follows_gap(index) else 0 :]
    header = rows[index]
    # Concatenated files repeat their header.
    return header, [
        row for row in rows[index + 1 :] if len(row.cells) == 1 or row.cells != header.cells
    ]


class _HeaderDetector:
    """Compare each leading row of a table with the rows below it."""

    def __init__(self, lines: Sequence[Line], requested: Sequence[str]) -> None:
        self.rows = [line for line in lines if not line.is_empty()]
        self.cells = [row.get_values() for row in self.rows[:MAX_TITLE_LINES]]
        self.by_number = any(name.strip().isdigit() for name in requested)
        self.certain = {"text", "label"} | names.normalize_requested(requested)
        adjacent = pairwise(lines[: 4 * MAX_TITLE_LINES])
        self.after_gap = {line.number for above, line in adjacent if above.is_empty()}

    def find_named_header(self) -> int | None:
        # A title such as "Reviews" is a known name too, but the header is wider.
        ranks = [(len(self._get_names(i)), len(cells)) for i, cells in enumerate(self.cells)]
        index = ranks.index(max(ranks))
        if not (found := self._get_names(index)):
            return None
        certain = len(found) > 1 or found[0] in self.certain
        if len(self.cells[index]) == 1 and len(self.cells[-1]) == 1:
            # In a single column, a title is indistinguishable from a text.
            if index == 0 or (index <= 3 and self.follows_gap(index)):
                return index
            if certain and index <= 3:
                self._reject_ambiguous(index)
            return None
        if not certain and self.cells[index].keys() == {0}:
            return None  # A title over a wider table.
        if not certain and self._has_repeated_value(index):
            if index == 0:
                self._reject_ambiguous(index)
            return None
        for above in range(index):
            if len(self.cells[above]) >= len(self.cells[index]) and self._has_repeated_value(above):
                if certain:
                    self._reject_ambiguous(above)
                return None
        return index

    def is_unknown_header(self, index: int) -> bool:
        """Whether row `index` is a header with no known column name."""
        cells = self.cells[index]
        if any(map(content.is_numeric, cells.values())) or self._has_repeated_value(index):
            return False
        if any(cell.casefold() in names.CLASSES for cell in cells.values()):
            return False
        samples = (content.sample_values(self._get_below(index, column)) for column in cells)
        below = list(filter(None, samples))
        has_numbers = any(all(map(content.is_numeric, values)) for values in below)
        # Where nearly every class repeats, a value seen only once is unlikely to be one.
        class_rows = max(
            (
                len(values)
                for values in below
                if content.are_classes(values)
                and list(Counter(values).values()).count(1) < 0.05 * len(values)
            ),
            default=0,
        )
        if any(map(content.is_sentence, cells.values())):
            is_ambiguous = has_numbers or class_rows >= 20
        elif has_numbers or (class_rows >= 4 and len(cells) > 1 and not self.by_number):
            return True
        else:
            is_ambiguous = any(map(content.are_texts, below))
        if is_ambiguous:
            self._reject_ambiguous(index)
        return False

    def follows_gap(self, index: int) -> bool:
        """Whether an empty row comes before this row and not after it, as under a title."""
        gaps = [row.number in self.after_gap for row in self.rows[index : index + 2]]
        return gaps == [True, False]

    def _get_names(self, index: int) -> list[str]:
        """Return known column names. Beside a sentence, "question" may be a label instead."""
        cells = self.cells[index]
        return [
            name
            for column, cell in cells.items()
            if (name := normalize_name(cell)) in self.certain
            or (
                name in names.KNOWN
                and (
                    not any(map(content.is_sentence, cells.values()))
                    or any(name in tier for tier in names.LABEL)
                    or content.are_texts(content.sample_values(self._get_below(index, column)))
                )
            )
        ]

    def _get_below(self, index: int, column: int) -> list[object]:
        own, below = self.rows[index].cells, self.rows[index + 1 :]
        return [row[column] for _, row in below if column < len(row) and row != own]

    def _has_repeated_value(self, index: int) -> bool:
        """A row whose label recurs in a later row is data."""
        return len(self.cells[index]) > 1 and any(
            cell.casefold()
            in {(normalize_label(v) or "").casefold() for v in self._get_below(index, column)}
            for column, cell in self.cells[index].items()
        )

    def _reject_ambiguous(self, index: int) -> None:
        if not self.by_number:
            preview = ", ".join(repr(cell[:40]) for cell in list(self.cells[index].values())[:10])
            raise InputError(
                f"It is not clear whether line {self.rows[index].number} is a header or data: "
                f"{preview}. If it is a header, put it first and name the text column, as in "
                "--text NAME. If it is data, give the column's number, as in --text 1."
            )
