"""Normalize labels from files and models."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from enum import Enum
from typing import Any

_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+|(\.[0-9]+)?[eE][-+][0-9]{2})")
_MISSING = {"na", "n/a", "#n/a", "nan", "null"}


def _is_null(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA has no truth value.
        return True
    except ValueError:  # Nor has an array.
        return False


def normalize_label(value: object) -> str | None:
    """1, 1.0 and "1.0" all give "1", but "4.10" is not "4.1". A null or blank value gives None."""
    if isinstance(value, Enum):
        value = value.value
    if not isinstance(value, str):
        if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
            value = value.item()
        if _is_null(value):
            return None
        if isinstance(value, bytes):
            value = value.decode(errors="backslashreplace")
    text = str(value).strip().removeprefix("__label__")  # fastText's prefix
    if _DECIMAL.fullmatch(text):
        number = Decimal(text)
        if number == number.to_integral_value():
            return str(int(number))
        if not isinstance(value, str) or "e" in text.lower():
            return f"{number.normalize():f}"
    return text or None


def normalize_labels(values: Iterable[object]) -> list[str | None]:
    """Map labels that differ only in case or whitespace to their most frequent spelling."""
    labels = [normalize_label(value) for value in values]
    canonical: dict[str, str] = {}
    spelling: dict[str | None, str] = {}
    for label, _ in Counter(filter(None, labels)).most_common():
        key = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
        spelling[label] = canonical.setdefault(key, label)
    # Among numbers, NA is how R and spreadsheets write a blank. Among words it may be a class.
    if len(others := canonical.keys() - _MISSING) > 1 and all(
        key.removeprefix("-").isdigit() for key in others
    ):
        spelling = {k: label for k, label in spelling.items() if label.casefold() not in _MISSING}
    return [spelling.get(label) for label in labels]
