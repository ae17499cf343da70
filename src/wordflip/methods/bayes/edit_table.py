"""Every single edit of a shard as one row of arrays, with the features that predict a flip."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from wordflip.data.label_sets import get_members
from wordflip.methods.base import Corpus, Example
from wordflip.methods.bayes import values
from wordflip.methods.bayes.arrays import Array
from wordflip.methods.bayes.bag import count_words
from wordflip.methods.bayes.learner import select_classes
from wordflip.methods.bayes.settings import BayesSettings
from wordflip.methods.bayes.state import encode_classes, encode_labels, get_required_changes
from wordflip.methods.bayes.vocabulary import Vocabulary, select_texts

STATIC_FEATURES = (
    "bias",
    "margin loss",
    "margin left",
    "loss relative to the row's largest",
    "log length",
    "log count of the removed word",
    "association of the removed word with the label",
    "length of the removed word",
    "rank at the site",
)
MIN_TRIAL_COUNT = 25
"""An edit that this many rows have, such as a filler, is tried this often before it is skipped."""
SET_MARGIN_SCALE, MIN_SET_MARGIN = 2**0.5, 0.2
_WORD = re.compile(r"\w+(?:'\w+)?|[^\w\s]")


class DistinctEdit(NamedTuple):
    kind: str
    before: str
    after: str
    is_substitution: bool

    def count_word_changes(self) -> Counter[str]:
        """Return the words that the edit adds, and with negative counts those that it removes."""
        before, after = self.before.lower(), self.after.lower()
        changes = Counter([after] if self.is_substitution else _WORD.findall(after))
        changes.subtract([before] if self.is_substitution else _WORD.findall(before))
        return changes


class EditTable:
    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples
        distinct: dict[DistinctEdit, int] = {}
        by_site: dict[object, list[int]] = {}
        edit_ids: list[int] = []
        site_columns: list[tuple[int, int, int, bool]] = []
        pass_probabilities: list[float] = []
        self.slices: dict[Example, slice] = {}
        for row, example in enumerate(examples):
            start, words = len(edit_ids), example.text.words
            for index, source, site in example.text.list_sites():
                before = words[index]
                if (ids := by_site.get(key := (source, before, *site.options))) is None:
                    edits = (
                        DistinctEdit(
                            source.get_kind(before, o), before, o, source.substitutes_words
                        )
                        for o in site.options
                    )
                    ids = by_site[key] = [distinct.setdefault(e, len(distinct)) for e in edits]
                edit_ids += ids
                site_columns.append((len(ids), row, index, source.is_everyday))
                if probabilities := site.pass_probabilities:
                    pass_probabilities += (probabilities[option] for option in site.options)
                else:
                    pass_probabilities += [1.0] * len(ids)
            self.slices[example] = slice(start, len(edit_ids))
        self.edits = list(distinct)
        self.edit_ids = np.array(edit_ids)
        counts, *columns = np.array(site_columns, np.int32).T
        self.rows, self.sites, self.is_everyday = (column.repeat(counts) for column in columns)
        self.ranks = np.arange(len(edit_ids)) - (counts.cumsum() - counts).repeat(counts)
        self.pass_probabilities = np.array(pass_probabilities, np.float32)
        names, kind_ids = np.unique([edit.kind for edit in self.edits], return_inverse=True)
        self.kind_names: list[str] = names.tolist()
        self.kinds = kind_ids[self.edit_ids]
        self.is_recurring = (np.bincount(self.edit_ids) >= MIN_TRIAL_COUNT)[self.edit_ids]
        self.effect_ids = self._index_effects()

    def get_edit(self, index: int) -> tuple[int, str]:
        return int(self.sites[index]), self.edits[self.edit_ids[index]].after

    def _index_effects(self) -> list[Array]:
        """Return each edit's group in each of the partitions whose effects all rows share."""
        # Few rows share a label set, so sets are grouped by size.
        groups = [
            e.label if isinstance(e.label, str) else min(len(e.label), 3) for e in self.examples
        ]
        labels = _enumerate(groups)[self.rows]
        befores = _enumerate([edit.before.lower() for edit in self.edits])[self.edit_ids]
        afters = _enumerate([(e.kind, e.after.lower()) for e in self.edits])[self.edit_ids]
        pairs = ((self.kinds, labels), (befores, labels), (afters, labels), (befores, self.kinds))
        crossed = (np.unique(a * (b.max() + 1) + b, return_inverse=True)[1] for a, b in pairs)
        return [ids.astype(np.int32) for ids in (labels, befores, afters, *crossed)]

    def compute_features(self, corpus: Corpus, settings: BayesSettings) -> Array:
        """Return `STATIC_FEATURES`, from word values that are fitted to the labelled texts."""
        classes = select_classes(None, self.examples, corpus)
        columns = {label: column for column, label in enumerate(classes)}
        texts = select_texts(corpus, classes) if settings.texts else []
        bags = [count_words(e.text.words[: e.visible]) for e in self.examples]
        words = [word for bag in bags for word in bag]
        words += [edit.after.lower() for edit in self.edits if edit.is_substitution]
        vocabulary = Vocabulary([], texts, words, corpus, settings)
        word_scores = values.fit_text_values(vocabulary, classes, settings)
        word_scores = word_scores @ encode_classes(len(classes)).T
        changes = _encode_counts([edit.count_word_changes() for edit in self.edits], vocabulary)
        row_scores = _encode_counts(bags, vocabulary) @ word_scores
        score_changes = changes @ word_scores
        # The other rows' counts, since the victim may never have seen this row's rare words.
        removed = np.asarray(changes.argmin(axis=1)).ravel() * (changes.minimum(0).sum(axis=1) < 0)
        labels = encode_labels(vocabulary.labels, classes)
        class_counts = (vocabulary.texts > 0).T.astype(np.float32) @ labels
        class_counts[0] = 0
        word_counts = (vocabulary.texts > 0).sum(axis=0).astype(np.float32)
        word_counts[0] = 0
        priors = (labels.sum(axis=0) + 1) / (len(labels) + len(classes))
        lengths = np.array([min(len(word), 10) / 5 for word in vocabulary.words], np.float32)

        features = np.ones((len(self.edit_ids), len(STATIC_FEATURES)), np.float32)
        for example, scores in zip(self.examples, row_scores, strict=True):
            rows, ids = features[self.slices[example]], self.edit_ids[self.slices[example]]
            edited = np.vstack([scores, scores + score_changes[ids] / math.sqrt(example.visible)])
            margins = _compute_margins(example, edited, columns)
            losses, word_ids = margins[0] - margins[1:], removed[ids]
            count = np.maximum(word_counts[word_ids] - 1, 0)
            own = [columns[label] for label in get_members(example.label)]
            own_counts = np.maximum(class_counts[np.ix_(word_ids, own)] - 1, 0)
            ratios = (own_counts / priors[own] + 1) / (count[:, None] + 1)
            rows[:, 1] = losses.clip(-2, 4)
            rows[:, 2] = margins[1:].clip(-3, 8) / 2
            rows[:, 3] = losses.clip(0) / (losses.max().clip(0) + 0.1)
            rows[:, 4] = math.log(example.visible) - 2.5
            rows[:, 5] = np.log1p(count) / 2
            rows[:, 6] = (np.log(ratios) / -np.log(priors[own])).max(axis=1) if own else 0
            rows[:, 7] = lengths[word_ids]
        features[:, 8] = np.minimum(self.ranks, 5) / 5
        return features


def _compute_margins(example: Example, scores: Array, columns: dict[str, int]) -> Array:
    """Return the margin of each row of `scores`. The first row is the original's."""
    if isinstance(example.label, str):
        own = columns[example.label]
        competitors = np.arange(len(columns)) != own
        if example.target in columns:
            competitors = np.arange(len(columns)) == columns[example.target]
        return np.asarray(scores[:, own] - scores[:, competitors].max(axis=1))
    margins = SET_MARGIN_SCALE * scores * (2 * encode_labels([example.label], list(columns)) - 1)
    # The victim did predict this set, so none of the original's margins is negative.
    margins += np.maximum(MIN_SET_MARGIN - margins[0], 0)
    if required := [columns[y] for y in get_required_changes(example) if y in columns]:
        return np.asarray(margins[:, required].max(axis=1))
    return np.asarray(margins[:, [n for y, n in columns.items() if y.strip()] or [0]].min(axis=1))


def _enumerate(items: Sequence[object]) -> Array:
    ids: dict[object, int] = {}
    return np.array([ids.setdefault(item, len(ids)) for item in items])


def _encode_counts(
    rows: Sequence[dict[str, float] | Counter[str]], vocabulary: Vocabulary
) -> sparse.csr_array:
    index = vocabulary.index
    cells = [(n, index[w], x) for n, row in enumerate(rows) for w, x in row.items() if w in index]
    row_ids, columns, counts = np.array(cells).reshape(-1, 3).T
    coordinates = row_ids.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((counts, coordinates), (len(rows), len(index)), np.float32)
