"""The one place that compares labels to decide whether a prediction is correct or a flip."""

from dataclasses import dataclass

from wordflip.data.label_sets import Label, get_members
from wordflip.engine.labels import LabelNames
from wordflip.runs.results import Outcome


@dataclass(frozen=True)
class GoalFunction:
    names: LabelNames
    source: str | None = None
    """`--from-label`, in the victim's spelling."""
    target: str | None = None
    """`--to-label`, in the victim's spelling."""
    fallback: str | None = None
    """`--fallback`, in the victim's spelling."""

    def are_equal(self, first: Label, second: Label) -> bool:
        return first == second or self.names.compute_key(first) == self.names.compute_key(second)

    def _contains(self, label: Label, member: str) -> bool:
        return any(self.are_equal(other, member) for other in get_members(label))

    def is_source(self, label: Label) -> bool:
        return self.source is None or self._contains(label, self.source)

    def is_target(self, label: Label) -> bool:
        return self.target is not None and self._contains(label, self.target)

    def get_outcome(self, prediction: Label) -> Outcome:
        """Classify a prediction that is not the row's label."""
        is_single = len(get_members(prediction)) == 1
        is_fallback = self.fallback and is_single and self._contains(prediction, self.fallback)
        return "fallback" if is_fallback else "wrong"

    def is_flip(self, original: Label, prediction: Label) -> bool:
        if self.are_equal(original, prediction):
            return False
        if self.source is not None and self._contains(prediction, self.source):
            return False
        return self.target is None or (self.is_target(prediction) and not self.is_target(original))
