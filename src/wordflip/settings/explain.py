"""Settings of the pivot set search."""

from typing import Literal

from wordflip.settings.group import Group, Strings, setting
from wordflip.settings.model import ModelSettings


class MaskSettings(Group):
    budget: int = setting(300, "N", "Maximum queries in all.", ge=20, le=5000)
    retention: float = setting(
        0.85, "RATE", "How often a pivot set must keep the label.", gt=0, lt=1
    )
    mask_rate: float = setting(0.7, "RATE", "The fraction of other words masked.", gt=0, lt=1)
    protect: Strings = setting((), "WORD", "A word, phrase or re:PATTERN never to mask.")
    edit: Literal["hypothesis", "premise", "both"] = setting(
        "hypothesis", "FIELD", "What to explain in a pair: hypothesis, premise or both."
    )
    seed: int = setting(0, "N", "The seed of the masks.", ge=0, lt=2**32)


class ExplainSettings(ModelSettings, MaskSettings):
    """The settings of `explain`."""
