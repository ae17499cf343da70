"""Checks on the XML of an xlsx sheet, for what calamine does not report."""

import re
from pathlib import PurePosixPath
from xml.etree import ElementTree
from zipfile import ZipFile

from wordflip.data.table import UnreadableCell
from wordflip.errors import InputError

_REFERENCE = re.compile(r"([A-Z]{1,3})(\d+)")
_MAX_SPARSE_AREA, _MAX_AREA_PER_CELL = 1_000_000, 100


def scan_sheet(archive: ZipFile, title: str) -> dict[tuple[int, int], UnreadableCell]:
    """Return the formulas that have no saved value, by zero-based row and column.

    Refuses a sheet with a distant stray cell, since calamine allocates the bounding rectangle.
    """
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    # Libraries that do not calculate formulas store 0 and set this flag.
    is_uncalculated = workbook.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    formulas = {}
    cell_count = row = 0
    bottom = rightmost = (0, "")
    with archive.open(_find_sheet_path(archive, workbook, title)) as stream:
        for _, element in ElementTree.iterparse(stream):
            if element.tag.rpartition("}")[2] != "row":
                continue
            row, column = int(element.get("r", row + 1)), 0
            for cell in element:
                reference = cell.get("r", "")
                match = _REFERENCE.fullmatch(reference)
                row, column = (
                    (int(match[2]), _parse_column(match[1])) if match else (row, column + 1)
                )
                if not len(cell):
                    continue
                cell_count += 1
                bottom = max(bottom, (row, reference))
                rightmost = max(rightmost, (column, reference))
                children = {child.tag.rpartition("}")[2]: child.text for child in cell}
                value = children.get("v")
                is_missing = not value and ("v" not in children or cell.get("t") != "str")
                if "f" in children and (is_missing or (is_uncalculated and value == "0")):
                    formulas[row - 1, column - 1] = UnreadableCell(
                        f"Cell {reference} of sheet {title!r} is a formula with no saved value. "
                        "Recalculate and save the workbook in a spreadsheet program."
                    )
            element.clear()
    if bottom[0] * rightmost[0] > max(_MAX_SPARSE_AREA, _MAX_AREA_PER_CELL * cell_count):
        references = " and ".join(dict.fromkeys([bottom[1], rightmost[1]]))
        raise InputError(
            f"Sheet {title!r} has only {cell_count:,} cells but extends to {references}. "
            "Delete the stray cell, or save the rows as CSV."
        )
    return formulas


def _find_sheet_path(archive: ZipFile, workbook: ElementTree.Element, title: str) -> str:
    sheets = {sheet.get("name"): sheet for sheet in workbook.iterfind("{*}sheets/{*}sheet")}
    attributes = {key.rpartition("}")[2]: value for key, value in sheets[title].items()}
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {item.get("Id"): item.attrib["Target"] for item in relationships}
    return str(PurePosixPath("/xl", targets[attributes["id"]])).lstrip("/")


def _parse_column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters)))
