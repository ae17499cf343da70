"""Gate thresholds and output files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field

from wordflip.errors import InputError
from wordflip.settings.group import Group, setting

OVERALL = ""
"""The name of the limit on the plain success rate."""


def _parse_limits(value: object) -> dict[str, object]:
    """Parse a rate, a mapping, or a list of rates, NAME=RATE strings and mappings."""
    pairs: list[tuple[str, object]] = []
    for item in value if isinstance(value, list | tuple) else [value]:
        if isinstance(item, Mapping):
            pairs += item.items()
        elif isinstance(item, str):
            pairs += [(n.strip(), r) for n, _, r in (p.rpartition("=") for p in item.split(","))]
        elif item is not None:
            pairs.append((OVERALL, item))
    if len(limits := dict(pairs)) < len(pairs):
        raise InputError("give each limit once, with a decimal point, such as 0.2 or typo=0.1")
    return limits


Limits = Annotated[dict[str, Annotated[float, Field(ge=0, le=1)]], BeforeValidator(_parse_limits)]


class GateSettings(Group):
    heading = "Gate"

    fail_above: Limits = setting(
        {},
        "[NAME=]RATE",
        "Exit with 1 if the success rate is above this, such as 0.2. Repeat it to limit a kind or "
        "an outcome, such as typo=0.1 or wrong=0.02.",
    )
    min_accuracy: float | None = setting(
        None, "RATE", "Exit with 1 if accuracy under attack is below this.", ge=0, le=1
    )
    junit: Path | None = setting(None, "FILE", "Write the gate's checks as JUnit XML.")
    markdown: Path | None = setting(None, "FILE", "Write a summary in Markdown.")

    @classmethod
    def extract(cls, settings: Mapping[str, object]) -> Self:
        return cls.parse({k: v for k, v in settings.items() if k in cls.model_fields})

    @property
    def is_enabled(self) -> bool:
        """`markdown` alone does not enable the gate."""
        return bool(self.fail_above) or (self.min_accuracy, self.junit) != (None, None)
