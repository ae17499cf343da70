"""Repair a model that cannot be retrained, with a standalone normalizer in front of it."""

from pathlib import Path

from wordflip.hardening.deployment import NormalizedVictim
from wordflip.hardening.repairs import ORIGINAL
from wordflip.hardening.trainer import Trainer, TrainingRound
from wordflip.plugins import load_object
from wordflip.settings.harden import HardenSettings
from wordflip.text import Input
from wordflip.victims import Prediction, Victim


class NormalizerWriter(Trainer):
    filename, repair_names, changes_weights = "normalizer.py", ("spelling", "normalizer"), False

    def __init__(self, model: object, victim: Victim, settings: HardenSettings) -> None:
        super().__init__(victim, settings)
        self.max_validation_rows = settings.round_rows
        self.cache: dict[Input, Prediction] | None = {}
        self._victim = victim
        if self.wrapper:
            if isinstance(model, str):
                is_python = model.startswith("py:")
                model = load_object(model.removeprefix("py:")) if is_python else victim.labels
            self._victim = self.wrapper.wrap_model(model, victim)

    def train(self, training: TrainingRound, path: Path) -> None:
        path.write_text(training.render_normalizer(is_final=True), "utf-8")

    def load_model(self, path: Path | None) -> Victim:
        if path is None:
            return self._victim
        return NormalizedVictim(self._victim, path.read_text("utf-8"), self.cache)

    def create_candidate(self, training: TrainingRound, path: Path) -> Victim:
        if training.repair == ORIGINAL:
            return self._victim
        source = training.render_normalizer(is_final=False)
        return NormalizedVictim(self._victim, source, self.cache)

    def check_labels(self, labels: set[str], held_out: set[str]) -> None:
        """Nothing is trained on them, and each attack checks them against the predictions."""
