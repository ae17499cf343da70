"""The settings of `replay`, excluding the gate's."""

from wordflip.settings.group import Pairs, setting
from wordflip.settings.model import ModelSettings


class ReplaySettings(ModelSettings):
    label_map: Pairs = setting({}, "OLD=NEW", "A label of the run and this model's name for it.")
    fallback: str | None = setting(
        None, "LABEL", "The label that means no decision, if the run had no --fallback."
    )
