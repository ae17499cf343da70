"""User-provided substitution tables."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import regex

from wordflip.cache import digest, digest_file
from wordflip.candidates.base import WordSource, interleave, substitute_characters
from wordflip.candidates.files import read_lines
from wordflip.errors import InputError
from wordflip.languages.language import HAN
from wordflip.text import normalize_phrase

# Components include strokes and kana, which are outside the Han script.
_COMPONENT = r"[\p{Han}\u2e80-\u31ef]"
_COMPONENT_GAP = regex.compile(rf"(?<={_COMPONENT}) +(?={_COMPONENT})")
_SEPARATOR = regex.compile(r"[,;|，；]")
_FORMAT = "Expected a word and its replacements on each line, separated by tabs."


class Table(WordSource):
    """Any listed word is editable, including function words."""

    def __init__(self, rows: Iterable[tuple[str, Iterable[str]]], identity: str) -> None:
        self.identity = identity
        self.entries: dict[str, list[str]] = {}
        for key, replacements in rows:
            self.entries.setdefault(normalize_phrase(key), []).extend(replacements)

    def lookup(self, word: str) -> Sequence[str]:
        if word.isascii():
            return self.entries.get(word if word.isalpha() else normalize_phrase(word), ())
        character_edits = substitute_characters(
            word, lambda char: self._get_entries(char) if HAN.match(char) else ()
        )
        return list(dict.fromkeys(interleave([self._get_entries(word), character_edits])))

    def _get_entries(self, key: str) -> list[str]:
        return [
            _COMPONENT_GAP.sub("", entry) for entry in self.entries.get(normalize_phrase(key), ())
        ]


def build_table(mapping: Mapping[str, Sequence[str]]) -> Table:
    for key, entries in mapping.items():
        is_list = isinstance(entries, Sequence) and not isinstance(entries, str)
        if not is_list or not all(isinstance(word, str) for word in (key, *entries)):
            raise InputError(
                f"The candidates for {key!r} are {entries!r:.80}. Map each word to a list of "
                'strings, as in {"good": ["fine", "nice"]}.'
            )
    rows = sorted((key, _strip_cells(entries)) for key, entries in mapping.items())
    return Table(rows, f"table:{digest(json.dumps(rows)).hex()[:16]}")


def read_table(path: Path) -> Table:
    rows = list(_parse_rows(path))
    if not rows:
        raise InputError(f"{path} lists no replacements. {_FORMAT}")
    packed_count = sum(
        len(entries) == 1 and bool(_SEPARATOR.search(entries[0])) for _, entries in rows
    )
    if 2 * packed_count > len(rows):
        raise InputError(f"{path} packs several replacements into one column. {_FORMAT}")
    return Table(rows, f"table:{digest_file(path)}")


def _parse_rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    for number, line in read_lines(path):
        if "\t" not in line and (len(line.split()) > 1 or _SEPARATOR.search(line)):
            raise InputError(f"Line {number} of {path} has no tab: {line.strip():.60}. {_FORMAT}")
        if line.lstrip(" ").startswith("\t"):
            raise InputError(f"Line {number} of {path} has an empty first column. {_FORMAT}")
        cells = _strip_cells(line.split("\t"))
        if '"' in line:
            cells = _strip_cells(map(_unquote, cells))
        if len(cells) > 1:
            yield cells[0], cells[1:]


def _strip_cells(cells: Iterable[str]) -> list[str]:
    return list(filter(None, map(str.strip, cells)))


def _unquote(cell: str) -> str:
    """Remove spreadsheet quoting. A lone quotation mark is a valid entry."""
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell
