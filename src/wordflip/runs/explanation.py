"""Why one text has its label: explanation.json."""

from typing import Any

from pydantic import BaseModel

from wordflip.data.label_sets import Label, format_label
from wordflip.runs.rates import Interval
from wordflip.runs.results import FORMAT_VERSION
from wordflip.text import Input, get_fields

EXPLANATION = "explanation.json"


class Retention(BaseModel):
    """How often the label is retained with some words kept and the others masked at random."""

    kept: list[str]
    retention: float
    interval: Interval
    samples: int

    @property
    def name(self) -> str:
        return f"Keeping {', '.join(f'“{word}”' for word in self.kept) or 'no word'}"


class Explanation(BaseModel):
    format_version: int = FORMAT_VERSION
    model: str
    text: Input
    label: Label
    pivot_set: list[str]
    """Empty unless `is_found`, except in files of format version 1."""
    spans: list[tuple[int, int, int]]
    """The field, start and end of each pivot word."""
    estimates: list[Retention]
    """From no word kept up to the whole set, all on masks that had no part in choosing it."""
    label_without: Label | None
    """The prediction with only the pivot set masked."""
    target: float
    mask_rate: float
    queries: int
    abstentions: int
    trace: list[dict[str, Any]]
    """The search's rounds. Its estimates chose the set, so they are biased upward."""

    @property
    def is_found(self) -> bool:
        """Whether the search's set can reach the target, and clearly beats keeping no word."""
        low, high = self.estimates[-1].interval
        return high >= self.target and low > self.estimates[0].interval[1]

    @property
    def conclusion(self) -> str:
        (low, high), level = self.estimates[-1].interval, f"{self.target:.0%}"
        if high < self.target:
            return f"No words were found that hold the label: retention is below {level}."
        if not self.estimates[-1].kept:
            return "No word stands out: the label mostly stays whichever words are masked."
        if not self.is_found:
            return "No words were found that hold the label clearly better than keeping none."
        if low < self.target:
            return f"These words support the label, but retention may be below {level}."
        return f"These words hold the label: retention is above {level}."

    @property
    def warnings(self) -> list[str]:
        warning = f"The model gave no label for {self.abstentions:,} texts. Each counts as lost."
        return [warning] if self.abstentions else []

    def format_metrics(self) -> list[tuple[str, str]]:
        words = ", ".join(self.pivot_set) if self.is_found else "none found"
        metrics = [("Label", format_label(self.label)), ("Pivot set", words)]
        if self.is_found:
            metrics.append(
                ("Label with the set masked", format_label(self.label_without) or "none given")
            )
        return [*metrics, ("Queries", f"{self.queries:,}")]

    def split_at_pivots(self) -> list[list[str]]:
        """Split each field at its pivot words, which get the odd indices."""
        fields, spans = [], self.spans if self.is_found else []
        for index, content in enumerate(get_fields(self.text)):
            offsets = sorted(offset for field, *span in spans if field == index for offset in span)
            fields.append(
                [content[a:b] for a, b in zip([0, *offsets], [*offsets, None], strict=True)]
            )
        return fields
