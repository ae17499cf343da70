"""The state of `bayes` between passes, and its serialization as a snapshot."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from wordflip.data.label_sets import Label, LabelSet, get_members
from wordflip.methods.base import Example, Snapshot
from wordflip.methods.bayes.arrays import Array, decode_json, encode_json
from wordflip.methods.bayes.bag import Bag
from wordflip.methods.bayes.probit import PairwiseProbitModel, Prior, Sites
from wordflip.methods.bayes.settings import BayesSettings

UNSEEN_LABEL = ""
"""A placeholder for the second label while the victim has predicted only one."""


def encode_classes(class_count: int, indices: Sequence[int] | None = None) -> Array:
    """Return a score vector per class, or per class in `indices`. Two classes share one score."""
    rows = np.arange(class_count) if indices is None else np.array(indices)
    codes: Array = (rows[:, None] == np.arange(class_count)).astype(np.float32)
    return codes[:, :1] - np.float32(0.5) if class_count == 2 else codes / np.float32(2**0.5)


def encode_labels(labels: Sequence[Label], classes: Sequence[str]) -> Array:
    """Return whether each of `labels` has each class."""
    columns = {label: column for column, label in enumerate(classes)}
    indicators = np.zeros((len(labels), len(classes)), np.float32)
    for row, label in zip(indicators, labels, strict=True):
        row[[columns[member] for member in get_members(label)]] = 1
    return indicators


def get_required_changes(example: Example) -> list[str]:
    """Return the labels that must all change for a label set to flip. Without any, one must."""
    return [label for label in (example.source, example.target) if label is not None]


class GaussianEvidence(NamedTuple):
    """Evidence about each word's values, as a Gaussian expanded around `mean`."""

    words: Sequence[str]
    mean: Array
    precision: Array
    gradient: Array

    def prune(self, word_count: int) -> GaussianEvidence:
        """Keep the `word_count` words with the highest precision."""
        kept = np.sort(np.argsort(-self.precision.sum(axis=1), kind="stable")[:word_count])
        return GaussianEvidence([self.words[n] for n in kept], *(a[kept] for a in self[1:]))

    def extend_classes(self, old_count: int, new_count: int) -> GaussianEvidence:
        if old_count == new_count:
            return self
        basis = np.eye(old_count, new_count, dtype=np.float32)
        if old_count == 2:
            basis = (basis[:1] - basis[1:]) / np.float32(2**0.5)
        words, mean, precision, gradient = self
        return GaussianEvidence(words, mean @ basis, precision @ np.abs(basis), gradient @ basis)


def _compute_reachable_margins(bag: Bag, values: Array) -> Array:
    """Return each column's margin after the edits within the cap that lower it most."""
    gains = values[bag.old] - np.where(bag.new[..., None], values[bag.new], np.inf).min(axis=1)
    max_gains = np.sort(np.maximum(gains, 0), axis=0)[-bag.example.cap :].sum(axis=0)
    return np.asarray(bag.original @ values - bag.scale * max_gains)


@dataclass
class SurrogateState:
    classes: list[str]
    corpus_checksum: int
    """A checksum of the labelled texts that the evidence includes."""
    reads_texts: bool
    """False if the labelled texts are disabled or already part of `inherited`."""
    inherited: GaussianEvidence | None
    """The evidence from earlier shards."""
    current: GaussianEvidence
    variance: Array
    solution: Array
    """The initial guess for the next fit."""
    row_models: dict[tuple[int, str], tuple[Prior, Sites]]

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: n for n, word in enumerate(self.current.words)}

    @cached_property
    def class_indices(self) -> dict[str, int]:
        return {label: n for n, label in enumerate(self.classes)}

    def get_indices(self, bag: Bag) -> Array:
        return np.array([self.index[word] for word in bag.words])

    def get_contrast(self, label: Label, competitor: str) -> Array:
        """A label set has one margin for each label, which is positive while that is unchanged."""
        if isinstance(label, LabelSet):
            sign = np.float32(1 if competitor in label else -1)
            return sign * encode_labels([competitor], self.classes).ravel()
        codes = encode_classes(
            len(self.classes), [self.class_indices[y] for y in (label, competitor)]
        )
        contrast: Array = codes[0] - codes[1]
        return contrast

    def build_model(
        self, bag: Bag, competitor: str, settings: BayesSettings
    ) -> PairwiseProbitModel:
        if stored := self.row_models.get((bag.example.row, competitor)):
            return PairwiseProbitModel(bag, competitor, *stored, settings)
        return PairwiseProbitModel(
            bag, competitor, self.get_marginals(bag, competitor), None, settings
        )

    def get_marginals(self, bag: Bag, competitor: str) -> Prior:
        """Return each word's value for the row's label against the `competitor` label."""
        indices, contrast = (
            self.get_indices(bag),
            self.get_contrast(bag.example.label, competitor),
        )
        return Prior(self.current.mean[indices] @ contrast, self.variance[indices] @ contrast**2)

    def get_competitors(self, bag: Bag) -> list[str]:
        """Return the labels to target: recently predicted, then by smallest reachable margin."""
        example = bag.example
        if isinstance(example.label, LabelSet):
            return self._select_set_members(bag, example.label)
        others = [label for label in self.classes if label != example.label]
        if example.target is not None:
            # The victim's spelling of the label, if known, is last.
            return [c for c in others if c.casefold() == example.target.casefold()][-1:]
        if len(others) == 1:
            return others
        mean = self.current.mean[self.get_indices(bag)]
        margins = _compute_reachable_margins(
            bag, mean[:, [self.class_indices[example.label]]] - mean
        )
        recent_counts = np.zeros(len(self.classes), int)
        for answer in example.account.history[-20:]:
            if isinstance(answer.label, str) and answer.label in self.class_indices:
                recent_counts[self.class_indices[answer.label]] += 1
        closest = [self.classes[n] for n in np.lexsort((margins, -recent_counts))[:3]]
        return [label for label in closest if label != example.label][:2]

    def _select_set_members(self, bag: Bag, label: LabelSet) -> list[str]:
        if required := [y for y in get_required_changes(bag.example) if y in self.class_indices]:
            return required
        signs = 2 * encode_labels([label], self.classes) - 1
        margins = _compute_reachable_margins(bag, self.current.mean[self.get_indices(bag)] * signs)
        recent = [a.label for a in bag.example.account.history[-20:] if a.label is not None]
        change_counts = Counter(y for other in recent for y in {*label} ^ {*get_members(other)})
        order = np.lexsort((margins, [-change_counts[y] for y in self.classes]))
        return [self.classes[n] for n in order if self.classes[n].strip()][:2] or self.classes[:1]

    def to_snapshot(self) -> Snapshot:
        arrays = {
            "head": encode_json(
                [self.classes, self.corpus_checksum, self.reads_texts, list(self.row_models)]
            ),
            "variance": self.variance,
            "solution": self.solution,
        }
        for name, evidence in (("earlier", self.inherited), ("now", self.current)):
            if evidence:
                arrays |= {
                    f"{name}_words": encode_json(evidence.words),
                    name: np.stack(evidence[1:]),
                }
        for n, part in enumerate(
            zip(*((*p, *s) for p, s in self.row_models.values()), strict=True)
        ):
            arrays[f"duels_{n}"] = np.concatenate(part)
            arrays[f"ends_{n}"] = np.cumsum([len(array) for array in part])
        return arrays

    @classmethod
    def from_snapshot(cls, arrays: Snapshot) -> Self:
        def load_evidence(name: str) -> GaussianEvidence:
            return GaussianEvidence(decode_json(arrays[f"{name}_words"]), *arrays[name])

        classes, checksum, reads_texts, keys = decode_json(arrays["head"])
        parts = [np.split(arrays[f"duels_{n}"], arrays[f"ends_{n}"]) for n in range(5) if keys]
        row_models = {
            (row, competitor): (Prior(*part[:2]), Sites(*part[2:]))
            for (row, competitor), part in zip(keys, zip(*parts, strict=True), strict=False)
        }
        inherited = load_evidence("earlier") if "earlier" in arrays else None
        variance, solution = arrays["variance"], arrays["solution"]
        return cls(
            classes,
            checksum,
            reads_texts,
            inherited,
            load_evidence("now"),
            variance,
            solution,
            row_models,
        )
