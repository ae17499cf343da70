"""One row's query budget and prediction cache, shared by all kinds and stages."""

from collections import Counter

from wordflip.data.label_sets import Label
from wordflip.engine.oracle import Oracle, hash_input
from wordflip.engine.scheduler import BatchCoroutine
from wordflip.text import Input
from wordflip.victims import Failed, Prediction


class QueryBudget:
    def __init__(self, oracle: Oracle, original: Input, label: Label, size: int) -> None:
        self._oracle, self._label = oracle, label
        self.size = size
        self.query_count = 0
        self.pass_limit = 0
        """The query count at which the current pass ends."""
        self.repeat_limit = 0
        """`pass_limit` plus the repeated queries that may confirm a flip."""
        self.predictions: dict[bytes, Label | None] = {hash_input(original): label}
        self.abstention_count = 0
        self.unknown_labels: Counter[str] = Counter()
        self.failure: str | None = None

    @property
    def remaining(self) -> int:
        return max(0, self.pass_limit - self.query_count)

    @property
    def can_repeat(self) -> bool:
        return self.query_count < self.repeat_limit and not self.failure

    def count_query(self, key: bytes) -> Label | None:
        """Count and cache a prediction that the oracle has fetched."""
        label = self.predictions[key] = self._count_prediction(self._oracle.predictions[key])
        return label

    def repeat_query(self, item: Input, attempt: int) -> BatchCoroutine[Label | None]:
        [prediction] = yield from self._oracle.query([item], attempt)
        return self._count_prediction(prediction)

    def _count_prediction(self, prediction: Prediction) -> Label | None:
        if isinstance(prediction, Failed):
            self.failure = prediction.reason
            return None
        self.query_count += 1
        self.abstention_count += prediction is None
        if prediction is None or prediction == self._label:
            return prediction
        self.unknown_labels.update(unknown := self._oracle.names.list_unknown(prediction))
        return None if unknown else prediction
