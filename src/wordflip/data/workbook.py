"""Spreadsheets, read by calamine."""

import io
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from wordflip.data import names
from wordflip.data.grid import from_grid
from wordflip.data.header import MAX_TITLE_LINES
from wordflip.data.limits import check_size
from wordflip.data.table import Column, Line, UnreadableCell
from wordflip.data.xlsx import scan_sheet
from wordflip.errors import InputError, describe_error

if TYPE_CHECKING:
    from python_calamine import CalamineSheet


def read_workbook(raw: bytes, requested: Sequence[str]) -> list[Column]:
    sheets = _read_visible_sheets(raw)
    known = names.normalize_requested(requested) or names.UNAMBIGUOUS_TEXT
    # Covers and notes lack the text column's name, or have only a few rows.
    titles = (
        [
            title
            for title, lines in sheets.items()
            if any(
                names.normalize_name(cell) in known
                for line in lines[:MAX_TITLE_LINES]
                for cell in line.get_values().values()
            )
        ]
        or [title for title, lines in sheets.items() if sum(not x.is_empty() for x in lines) > 3]
        or list(sheets)
    )
    if len(titles) > 1:
        raise InputError(
            f"Several sheets hold rows: {', '.join(map(repr, titles))}. Hide the others, or save "
            "the one to use as a file of its own."
        )
    return from_grid(sheets[titles[0]], requested) if titles else []


def _read_visible_sheets(raw: bytes) -> dict[str, list[Line]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        archive = ZipFile(io.BytesIO(raw)) if raw.startswith(b"PK") else None
        if archive:
            check_size(sum(part.file_size for part in archive.infolist()))
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheets = {}
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                formulas = scan_sheet(archive, sheet.name) if archive else {}
                cells = book.get_sheet_by_name(sheet.name, load_merged_cells=True)
                if lines := _read_lines(cells, formulas):
                    sheets[sheet.name] = lines
    except InputError:
        raise
    except (CalamineError, BadZipFile, zlib.error, ParseError, KeyError, ValueError) as error:
        raise InputError(
            f"It is not a readable workbook ({describe_error(error)}). Save it again as xlsx or "
            "CSV, "
            "with no password, or unpack it if it is a zip archive."
        ) from error
    return sheets


def _read_lines(
    sheet: CalamineSheet, formulas: dict[tuple[int, int], UnreadableCell]
) -> list[Line]:
    from python_calamine import MergedCellsNotSupported

    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (row, column), cell in formulas.items():
        if row < len(rows):
            rows[row] += [""] * (column + 1 - len(rows[row]))
            rows[row][column] = cell
    # A merged value applies to each row that it spans. A title across columns stays one cell.
    with suppress(MergedCellsNotSupported):
        for (top, column), (bottom, _) in sheet.merged_cell_ranges:
            for cells in rows[top + 1 : bottom + 1]:
                if column < min(len(cells), len(rows[top])) and any(cell != "" for cell in cells):
                    cells[column] = rows[top][column]
    return [Line(number, cells) for number, cells in enumerate(rows, 1)]
