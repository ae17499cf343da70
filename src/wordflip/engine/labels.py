"""Matching the data's labels to the model's."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Any

from wordflip.data import normalize_label
from wordflip.data.label_sets import Label, LabelSet, collect_members, get_members
from wordflip.errors import InputError, ModelError
from wordflip.victims import Victim


@lru_cache(maxsize=4096)
def compute_label_key(label: str) -> str:
    """Drop case and separators. LABEL_1 and True both become 1."""
    key = re.sub(r"(?<=\w)[\s_-]+(?=\w)", "", label.strip().removeprefix("__label__").casefold())
    return {"true": "1", "false": "0"}.get(key, re.sub(r"^label(?=\d+$)", "", key))


@lru_cache(maxsize=4096)
def _compute_numbered_key(label: str) -> str:
    """Without its separator, the range 1-2 would equal 12."""
    key, numbers = compute_label_key(label), re.findall(r"\d+", label)
    return " ".join([key, *numbers]) if len(numbers) > 1 else key


_ERROR_MESSAGE = re.compile(r"(error|exception)\s*(:|\d{3})|\btimed out\b|^traceback ", re.I)


class LabelNames:
    """Defines label equality, the victim's spelling of each label, and the set of classes."""

    def __init__(
        self,
        victim: Victim,
        label_map: Mapping[str, Any],
        data_labels: Collection[Label | None] = (),
        classes: Iterable[str] = (),
        fallback: str | None = None,
    ) -> None:
        """`classes` is the user's class list, for a victim that declares none.

        `fallback` is a class even if no row, class list or initial prediction has it.
        """
        self._fallback = fallback and normalize_label(fallback)
        self._classes = list(victim.classes or filter(None, map(normalize_label, classes)))
        self._data_labels = collect_members(data_labels)
        self._has_set_data = any(isinstance(label, LabelSet) for label in data_labels)
        self.is_multi_label = victim.is_multi_label or self._has_set_data
        """Whether every label is a set. The first predictions may turn it on."""
        self.has_single_labels = False
        """Whether single labels are in use already, so that `is_multi_label` cannot change."""
        key_counts = Counter(map(compute_label_key, set(self._classes) or self._data_labels))
        self._ambiguous_keys = {key for key, count in key_counts.items() if count > 1}
        self._canonical = {self.get_key(label): label for label in self._classes}
        self._map = [
            (normalize_label(a) or "", normalize_label(b) or "") for a, b in label_map.items()
        ]
        self._mapped: dict[str, str] = {}
        self._spellings: dict[str, str] = {}
        self.known: dict[str, str] = {}
        """Each declared or predicted label, with its most descriptive name."""
        if victim.indexed:
            self._spellings = {str(index): name for index, name in enumerate(victim.classes)}
            self._spellings |= self._canonical
        self._class_keys = {*self._canonical, *map(self.get_key, self._data_labels)}
        self.add(self._classes)

    def get_key(self, label: str) -> str:
        """Return the equality key. Labels that the class list or the data distinguishes differ."""
        is_ambiguous = compute_label_key(label) in self._ambiguous_keys
        return f"\0{label}" if is_ambiguous else _compute_numbered_key(label)

    def compute_key(self, label: Label) -> frozenset[str]:
        """A single label equals the set that has only it."""
        return frozenset(map(self.get_key, get_members(label)))

    def canonicalize(self, prediction: str | list[str]) -> Label:
        """Return the class list's spelling of `prediction`, else the victim's first."""
        if not (isinstance(prediction, str) or self.is_multi_label):
            if self.has_single_labels:
                raise ModelError(
                    f"The model gave the label set [{format_labels(prediction)}] after single "
                    "labels. If it is multi-label, give --multi-label and a new --out."
                )
            self.is_multi_label = True
        return self._convert_members(
            lambda member: self._canonical.setdefault(self.get_key(member), member), prediction
        )

    def _convert_members(self, convert: Callable[[str], str], label: str | list[str]) -> Label:
        if isinstance(label, str):
            return LabelSet([convert(label)]) if self.is_multi_label else convert(label)
        return LabelSet(map(convert, label))

    @property
    def fallback(self) -> str | None:
        """The fallback label, in the victim's spelling if it has predicted it."""
        label = self._fallback and self.to_victim_label(self._fallback)
        return label and self._canonical.get(self.get_key(label), label)

    def _is_fallback(self, label: str) -> bool:
        return bool(self._fallback) and self.get_key(label) == self.get_key(self.fallback or "")

    def is_error_message(self, label: str) -> bool:
        is_class = self.get_key(label) in self._class_keys or self._is_fallback(label)
        return not is_class and bool(_ERROR_MESSAGE.search(label))

    def is_known(self, label: Label) -> bool:
        return all(member in self.known for member in get_members(label))

    def list_unknown(self, label: Label) -> list[str]:
        """Return the members of `label` that are not classes. Classes may combine freely."""
        return [member for member in get_members(label) if not self.is_class(member)]

    def is_class(self, label: str) -> bool:
        """Whether a row, the class list or an original's prediction has `label`.

        A classifier has a second class, so while only one is known any other label may be it.
        """
        if self.get_key(label) in self._class_keys or self._is_fallback(label):
            return True
        return len(self._class_keys) < 2 and not self.is_error_message(label)

    def add(self, labels: Iterable[Label]) -> None:
        """Register predictions of original texts."""
        for label in sorted(collect_members(labels)):
            if not self.is_error_message(label):
                self.known.setdefault(label, label)
                self._spellings.setdefault(self.get_key(label), label)
        # Accept a MODEL=DATA map when only that direction matches the victim's labels.
        pairs = self._map
        if all(self._find_spelling(a) and not self._find_spelling(b) for a, b in pairs):
            pairs = [(b, a) for a, b in pairs]
        self._mapped = {self.get_key(a): b for a, b in pairs}
        for name, label in pairs:
            if (found := self._find_spelling(label)) and compute_label_key(found).isdecimal():
                self.known[found] = compute_label_key(name)
        self._class_keys = set(
            map(self.get_key, [*self.known, *map(self.to_victim_label, self._data_labels)])
        )

    def _find_spelling(self, label: str) -> str | None:
        return label if label in self.known else self._spellings.get(self.get_key(label))

    def to_victim_label(self, label: str) -> str:
        label = self._mapped.get(self.get_key(label), label)
        return self._find_spelling(label) or label

    def convert_data_label(self, label: Label) -> Label:
        """Return a row's label in the form and spelling of the victim's predictions."""
        return self._convert_members(self.to_victim_label, label)

    def resolve_option(self, flag: str, label: str, has_predictions: bool) -> str:
        """Return the victim's spelling of the `label` given to `flag`, which must be a class."""
        resolved = self.to_victim_label(label)
        if self._classes and resolved not in self.known:
            raise InputError(
                f"{flag} {label} is none of the model's labels: {format_labels(self.known)}."
            )
        if has_predictions and not self.is_class(resolved):
            seen = {*self.known, *map(self.to_victim_label, self._data_labels)}
            raise InputError(
                f"{flag} {label} is none of the labels seen: {format_labels(seen)}. Give one of "
                "them, "
                "or list all of the model's labels in --classes."
            )
        return resolved

    def check_predictions(self, pairs: Sequence[tuple[Label, Label]]) -> list[str]:
        """Raise if the (label, initial prediction) pairs are inconsistent, else return notices."""
        if self.is_multi_label:
            return self._check_label_sets([label for label, _ in pairs])
        return self._check_single_labels([(str(label), str(other)) for label, other in pairs])

    def _check_label_sets(self, labels: Sequence[Label]) -> list[str]:
        counts = Counter(member for label in labels for member in get_members(label))
        unknown = {member for member in counts if self.to_victim_label(member) not in self.known}
        for label, separator in product(() if self._has_set_data else sorted(unknown), ",;|+/ "):
            parts = [self.to_victim_label(part.strip()) for part in label.split(separator)]
            # Punctuation other than the first three is also common inside one label's name.
            check = any if separator in ",;|" else all
            if len(parts) > 1 and check(part in self.known for part in parts):
                raise InputError(
                    f"The model is multi-label, and the label {label[:80]!r} looks like several. "
                    f"Give --label-separator {shlex.quote(separator)} to split each label cell."
                )
        unknown_count = sum(counts[member] for member in unknown)
        # A model that declares no labels may not have predicted its rare ones yet.
        unused = self.known.keys() - map(self.to_victim_label, self._data_labels)
        if unused and 2 * unknown_count > counts.total():
            raise InputError(
                f"The data's labels ({format_labels(counts)}) do not match the model's "
                f"({format_labels(self.known)}). Name the model's columns in order with --classes "
                "A,B, or pair the labels with --label-map DATA=MODEL."
            )
        if unknown and self._classes:
            return [f"The model has no label {format_labels(unknown)}, so its rows count as wrong."]
        return []

    def _check_single_labels(self, pairs: Sequence[tuple[str, str]]) -> list[str]:
        row_counts = Counter(label for label, _ in pairs)
        unknown_labels = {
            label for label in row_counts if self.to_victim_label(label) not in self.known
        }
        unknown_count = sum(row_counts[label] for label in unknown_labels)
        # Only a label that the data lacks can be the model's name for one of the data's.
        unused = set(self.known).difference(
            map(self.to_victim_label, {*row_counts, *self._data_labels}), [self.fallback]
        )
        renamed = Counter(pair for pair in pairs if pair[0] in unknown_labels and pair[1] in unused)
        if unknown_labels and self._is_mismatch(pairs, unknown_count, renamed, bool(unused)):
            label, prediction = max(
                renamed, key=renamed.__getitem__, default=(min(unknown_labels), "LABEL")
            )
            raise InputError(
                f"The data's labels ({format_labels(row_counts)}) do not match the model's "
                f"({format_labels(self.known)}). Pair them with --label-map DATA=MODEL, such as "
                f"--label-map {shlex.quote(f'{label}={prediction}')}, or give --label another "
                "column, or none. If both sets are right, list the model's labels in --classes."
            )
        if len(self.known) == 1 and unknown_count >= max(5, len(pairs) / 5):
            raise ModelError(
                f"The model gave the one label {format_labels(self.known)} to all {len(pairs):,} "
                "rows, "
                f"whose labels are {format_labels(row_counts)}. Check that it is trained and reads "
                "its "
                "input. A head with one logit always gives its one label: apply a threshold in a "
                "function."
            )
        if unknown_labels and self._classes:
            return [
                f"The model has no label {format_labels(unknown_labels)}, "
                f"so {unknown_count:,} rows count as wrong."
            ]
        return []

    def _is_mismatch(
        self,
        pairs: Sequence[tuple[str, str]],
        unknown_count: int,
        renamed: Counter[tuple[str, str]],
        has_unused_labels: bool,
    ) -> bool:
        if self._classes:
            return unknown_count >= len(pairs) / 5
        # A model that declares no labels may not have predicted some yet, and may be inaccurate.
        row_counts = Counter(label for label, _ in pairs)
        correct_count = sum(
            self.to_victim_label(label) == prediction for label, prediction in pairs
        )
        return (has_unused_labels and correct_count < len(pairs) / 10) or any(
            count >= max(2, len(pairs) / 10, 0.6 * row_counts[label])
            for (label, _), count in renamed.items()
        )


def format_labels(labels: Iterable[str]) -> str:
    names = sorted(labels)
    return ", ".join(name[:40] for name in names[:12]) + (", ..." if len(names) > 12 else "")
