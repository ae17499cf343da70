"""Harmless text from other rows, placed around a message to dilute it for a filter."""

import random
from collections.abc import Iterator

from wordflip.edits import EditSite
from wordflip.languages import Language
from wordflip.languages.prose import find_non_prose_spans
from wordflip.text import Input, Text, get_fields
from wordflip.transformations.base import Dataset, Transformation
from wordflip.transformations.builtin import list_editable_fields
from wordflip.transformations.traits import has_label_word, split_label

_DONOR_COUNT = 8
_DONOR_LENGTHS = range(10, 301)


class Padding(Transformation):
    name = "padding"
    max_edits = 2
    advice = "Score each sentence separately and take the worst, or train on padded examples."

    def __init__(self) -> None:
        self.fit(Dataset((), ()))

    def fit(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._labels = dict(zip(dataset.inputs, dataset.labels, strict=True))
        self._donors: dict[tuple[str | None, Language], list[Input]] = {}

    def propose_edits(self, text: Text) -> Iterator[EditSite]:
        key = self._labels.get(text.original), self._dataset.get_language(text.original)
        if key not in self._donors:
            self._donors[key] = self._select_donors(*key)
        for field in list_editable_fields(text):
            content = text.fields[field]
            donors = [get_fields(item)[field].strip() for item in self._donors[key]]
            yield EditSite(field, 0, 0, [f"{donor}\n" for donor in donors[::2]])
            yield EditSite(field, len(content), len(content), [f"\n{d}" for d in donors[1::2]])
            # Both sides are also one edit, because a short text's edit cap is 1.
            surrounded = [
                "\n".join([*donors[start:end:2], content, *donors[start + 1 : end : 2]])
                for start, end in ((0, 2), (2, 4), (4, 8))
                if start + 1 < len(donors)
            ]
            yield EditSite(field, 0, len(content), surrounded)

    def _select_donors(self, label: str | None, language: Language) -> list[Input]:
        """Sample rows of other labels that are in the same language and have no contact details."""
        dataset, harmful = self._dataset, language.get_words("harmful_labels")
        labels = {
            other
            for other in set(dataset.labels) - {None, label}
            if other == dataset.target
            or (dataset.target is None and not has_label_word(split_label(str(other)), harmful))
        }
        candidates = [item for item, other in self._labels.items() if other in labels]
        random.Random(f"{dataset.seed}:{self.name}").shuffle(candidates)
        donors = []
        for item in candidates:
            content = " ".join(get_fields(item))
            is_plain = len(content) in _DONOR_LENGTHS and not any(map(str.isdigit, content))
            if is_plain and not find_non_prose_spans(content):
                donors += [item] if dataset.get_language(item) is language else []
            if len(donors) == _DONOR_COUNT:
                break
        return donors
