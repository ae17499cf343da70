"""Training data and loss settings."""

from typing import Any

from pydantic import field_validator

from wordflip.settings.attack import Settings
from wordflip.settings.group import Group, Strings, setting
from wordflip.settings.model import ModelSettings

UNSUPPORTED_SETTINGS = ("train", "start_from")
"""Either could leak held-out rows into training, or earlier state into the final attack."""
REPAIR_NAMES = ("characters", "embeddings", "bigrams", "spelling", "normalizer", "augmentation")


class TrainingSettings(Group):
    heading = "Training"

    test: Any = setting(None, "FILE", "Labelled rows that the model never saw. Else a split.")
    flips: Any = setting(None, "DIR", "An attack's --out, whose accepted flips to train on.")
    wrap: Any = setting(
        None, "SPEC", "Your code around the model, such as a threshold: py:FILE.py:FUNCTION."
    )
    repairs: Strings = setting(
        (),
        "A,B",
        f"The repairs to try, if not all: {', '.join(REPAIR_NAMES)}.",
    )
    rounds: int = setting(2, "N", "How often to attack and retrain.", ge=1, le=50)
    round_rows: int = setting(200, "N", "The training rows attacked in each round.", ge=1)
    copies: int = setting(4, "N", "Edited copies of each row, in each round.", ge=0, le=50)
    pairing: float = setting(1.0, "WEIGHT", "The weight of the logit pairing loss.", ge=0, le=1000)
    tying: float = setting(
        4.0, "WEIGHT", "For hf:, the embedding smoothing loss weight.", ge=0, le=1000
    )
    add_tokens: bool = setting(
        False, "", "For hf:, give replacement words their own tokens. This changes the tokenizer."
    )
    tune_rows: int | None = setting(None, "N", "For hf:, maximum rows tuned on in a round.", ge=1)
    learning_rate: float = setting(2e-5, "RATE", "For hf:, the peak learning rate.", gt=0, le=1)

    @field_validator("repairs")
    @classmethod
    def _parse_repairs(cls, values: tuple[str, ...]) -> tuple[str, ...]:
        names = {name.strip() for value in values for name in value.split(",")}
        if not names <= set(REPAIR_NAMES):
            raise ValueError(f"choose from {', '.join(REPAIR_NAMES)}")
        return tuple(name for name in REPAIR_NAMES if name in names)


class HardenSettings(Settings, TrainingSettings):
    """The settings of `harden`."""

    def get_attack_settings(self, is_model_loaded: bool) -> dict[str, Any]:
        """Return the settings of an attack on rows that are already loaded."""
        columns = "text", "label", "id", "group_by"
        names = self.model_fields_set - {*TrainingSettings.model_fields, *columns}
        if is_model_loaded:
            names -= ModelSettings.model_fields.keys() - {"classes", "device"}
        return {name: getattr(self, name) for name in names}
