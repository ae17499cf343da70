"""The interface of a model that can be repaired."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from wordflip.data.label_sets import Label, get_members
from wordflip.engine.labels import LabelNames, format_labels
from wordflip.errors import InputError
from wordflip.hardening.augmented_data import AugmentedExample
from wordflip.hardening.deployment import Wrapper
from wordflip.hardening.normalizer import NormalizerBuilder
from wordflip.hardening.repairs import Repair
from wordflip.settings.harden import HardenSettings
from wordflip.victims import Victim


@dataclass(frozen=True)
class TrainingRound:
    examples: Sequence[AugmentedExample]
    repair: Repair
    normalizer: NormalizerBuilder
    round: int
    previous: Path | None
    """The last round's model."""
    report: Callable[[float], None]
    """Receives the fraction completed."""

    def render_normalizer(self, is_final: bool) -> str:
        return self.normalizer.render_source(self.repair, [e.text for e in self.examples], is_final)


class Trainer(ABC):
    """Train copies of the user's model, never the original."""

    filename: str
    repair_names: Sequence[str]
    """The repairs that it can make, in the order that they are tried."""
    from_scratch = False
    """Whether training discards the existing weights."""
    changes_weights = True
    max_folds = 5
    max_validation_rows = 1500

    def __init__(self, victim: Victim, settings: HardenSettings) -> None:
        self.identity, self.classes = victim.identity, victim.classes
        self.is_multi_label = victim.is_multi_label
        self.to_victim_label = LabelNames(victim, settings.label_map).to_victim_label
        self.wrapper = None if settings.wrap is None else Wrapper(settings)
        self._settings = settings

    @abstractmethod
    def train(self, training: TrainingRound, path: Path) -> None: ...

    @abstractmethod
    def load_model(self, path: Path | None) -> object:
        """Return the model at `path`, or else the user's, as deployed and as `attack` takes it."""

    @abstractmethod
    def create_candidate(self, training: TrainingRound, path: Path) -> object:
        """Return a model to validate. A costly one is kept at `path`, as the first round's."""

    def save_original(self, path: Path) -> None:  # noqa: B027 - a service has no file
        """Save an unchanged copy of the user's model."""

    def encode_label(self, label: Label) -> int | list[int]:
        """Return the class index, or for a multi-label model the indicator row."""
        indices = [self.classes.index(self.to_victim_label(y)) for y in get_members(label)]
        if self.is_multi_label:
            return [int(index in indices) for index in range(len(self.classes))]
        if len(indices) != 1:
            raise InputError(
                f"The model gives one label, and cannot be trained on the set [{label}]. "
                "Give one label a row."
            )
        return indices[0]

    def select_trainable(self, examples: Sequence[AugmentedExample]) -> list[AugmentedExample]:
        """Leave out the rows of a fallback label that only `--wrap` gives."""
        classes, convert = set(self.classes), self.to_victim_label
        return [e for e in examples if classes.issuperset(map(convert, get_members(e.label)))]

    def check_labels(self, labels: set[str], held_out: set[str]) -> None:
        convert, fallback = self.to_victim_label, self._settings.fallback
        allowed = {*self.classes, fallback and convert(fallback)}
        if unknown := {label for label in labels | held_out if convert(label) not in allowed}:
            raise InputError(
                f"The model has no label {format_labels(unknown)}; its labels are "
                f"{format_labels(self.classes)}. Pair them with --label-map DATA=MODEL, name a "
                "label for no decision with --fallback, or leave those rows out."
            )
        if missing := set(self.classes).difference(map(convert, labels)):
            raise InputError(
                f"No training row has the label {format_labels(missing)}, so the new model would "
                "lose it. Give the data that the model was trained on."
            )
