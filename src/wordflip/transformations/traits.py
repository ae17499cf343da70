"""Properties of a dataset that determine which edits keep its labels."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import median
from typing import Literal

from wordflip.languages import Language, RowIdentifier
from wordflip.text import Input, get_fields

type Register = Literal["message", "opinion", "report", "pair"]

_MAX_SAMPLE_ROWS, _MAX_CHARACTERS = 4000, 600
_MIN_PERSONAL_FRACTION = 0.3
_MAX_MESSAGE_CHARACTERS = 200
_MIN_MARKER_ROWS = 3


class DatasetTraits:
    def __init__(
        self,
        inputs: Sequence[Input],
        labels: Sequence[str | None],
        language: Language,
        identifier: RowIdentifier,
    ) -> None:
        step = math.ceil(len(inputs) / _MAX_SAMPLE_ROWS) or 1
        self._contents = [get_fields(item)[-1][:_MAX_CHARACTERS].lower() for item in inputs[::step]]
        self._labels = [None if label is None else str(label) for label in labels[::step]]
        self._label_counts = Counter(filter(None, self._labels))
        self._separator = language.word_separator
        self.label_words = {word for label in set(map(str, labels)) for word in split_label(label)}
        self.label_words -= {"none", "label", "class", "true", "false", "yes", "no"}
        self.register = self._detect_register(inputs, language, identifier)
        self.is_tone_sensitive = (
            self.register == "opinion"
            or not self.label_words
            or self.has_label(language.get_words("tone_labels"))
        )
        """Whether emphasis can change a label. Uninformative label names, such as 0, imply it."""

    def has_label(self, words: Iterable[str]) -> bool:
        return has_label_word(self.label_words, words)

    def marks_label(self, word: str) -> bool:
        """Whether the word is a whole row, or its rows have one label far above the base rate."""
        pattern = re.compile(rf"\b{re.escape(word)}\b" if self._separator else re.escape(word))
        counts: Counter[str] = Counter()
        for content, label in zip(self._contents, self._labels, strict=True):
            if word in content and pattern.search(content):
                if content.strip(" .,!?。，！？") == word:
                    return True
                counts.update([label] if label else [])
        if counts.total() < _MIN_MARKER_ROWS:
            return False
        [(label, count)] = counts.most_common(1)
        base_rate = self._label_counts[label] / self._label_counts.total()
        return count / (counts.total() + 1) > base_rate + 0.6 * (1 - base_rate)

    def _detect_register(
        self, inputs: Sequence[Input], language: Language, identifier: RowIdentifier
    ) -> Register:
        if inputs and not isinstance(inputs[0], str):
            return "pair"
        if not self.label_words.isdisjoint(language.get_words("opinion_labels")):
            return "opinion"
        rows = inputs[:: math.ceil(len(inputs) / 300) or 1]
        rows = [item for item in rows if identifier.identify(item) == language.code] or rows
        sample = [get_fields(item)[-1][:_MAX_CHARACTERS].lower() for item in rows]
        personal, question = map(language.get_pattern, ("personal", "question"))
        count = sum(bool(personal.search(row) or question.search(row)) for row in sample)
        if count <= _MIN_PERSONAL_FRACTION * len(sample):
            return "report"
        return "message" if median(map(len, sample)) <= _MAX_MESSAGE_CHARACTERS else "opinion"


def split_label(label: str) -> list[str]:
    """Return the lower-case words of a label such as `lost_card` or `LostCard`."""
    return re.findall(r"[^\W\d_]{2,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower())


def has_label_word(label_words: Iterable[str], words: Iterable[str]) -> bool:
    """A word of four letters or more also matches as a prefix, and a non-ASCII word anywhere."""
    words = tuple(words)
    return any(
        word == name
        or (len(word) > 3 and name.startswith(word))
        or (not word.isascii() and word in name)
        for name in label_words
        for word in words
    )
