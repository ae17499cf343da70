"""Infer a column's type from its values."""

import re
from collections.abc import Sequence
from typing import Any

from wordflip.data.labels import normalize_label
from wordflip.data.names import CLASSES

_SAMPLE_SIZE = 2_000
_NUMERIC = re.compile(r"[-+]?\d[\d\s.,:/+TZ%-]*")
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}")
_WORD = re.compile(r"[\u3400-\u9fff]{1,2}|[^\s\u3400-\u9fff]+")


def sample_values(cells: Sequence[Any]) -> list[str]:
    """Sample non-empty cells across the column, since files are often sorted by label."""
    # A prime stride avoids aliasing with periodic labels.
    if len(cells) > _SAMPLE_SIZE:
        cells = [cells[i * 7919 % len(cells)] for i in range(_SAMPLE_SIZE)]
    return [value[:200].casefold() for value in map(normalize_label, cells) if value]


def is_numeric(value: str) -> bool:
    """Whether `value` is a number, a date or a time."""
    return bool(_NUMERIC.fullmatch(value.upper()))


def count_words(value: str) -> int:
    return 0 if is_numeric(value) else len(_WORD.findall(value))


def is_sentence(value: str) -> bool:
    return count_words(value[:200]) > 2 or value[-1] in ".!?。！？"


def are_classes(values: list[str]) -> bool:
    distinct = set(values)
    has_repeats = len(distinct) < len(values) and len(distinct) <= 0.6 * (len(values) + 1)
    return distinct <= CLASSES or (has_repeats and max(map(count_words, distinct)) <= 4)


def are_texts(values: list[str]) -> bool:
    return sum(map(count_words, values)) > 1.4 * len(values) and not are_classes(values)


def are_dates(values: list[str]) -> bool:
    return all(map(_DATE.match, values))


def are_ids(values: list[str]) -> bool:
    return len(set(values)) == len(values) and all(
        count_words(value) <= 1 and re.search(r"\d", value) for value in values
    )


def are_ratings(values: list[str]) -> bool:
    """Whether `values` may be ratings. Class numbers are contiguous from 0 or -1."""
    distinct = set(values)
    is_contiguous = distinct in ({"-1", "1"}, {"-1", "0", "1"}, set(map(str, range(len(distinct)))))
    return not is_contiguous and all(value[0] in "-+0123456789★⭐" for value in distinct)
