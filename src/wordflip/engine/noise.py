"""Detects a nondeterministic victim by repeating some initial predictions, then some flips.

After that, a label counts only when repeated queries confirm it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import cycle

from wordflip.data.label_sets import Label
from wordflip.engine.oracle import Oracle
from wordflip.engine.scheduler import BatchCoroutine, Scheduler
from wordflip.text import Input
from wordflip.victims import Failed, Prediction

INITIAL_REPEAT_COUNT, FLIP_REPEAT_COUNT = 16, 8

MIN_VOTE_MARGIN = 7
"""A label is confirmed when its votes exceed twice the other votes by this margin.

A label with probability 0.2 reaches it about once in 60,000 trials.
"""
MAX_REPEAT_COUNT = 20
NOTICE = (
    "The model does not always give a text the same label, so each label and each flip had to "
    f"hold over {MIN_VOTE_MARGIN} repeats or more. Make it deterministic to use fewer queries."
)


def compute_vote_margin(predictions: Sequence[Prediction], label: Prediction) -> int:
    return 3 * predictions.count(label) - 2 * len(predictions)


def limit_to_budget(repeat_count: int, total_budget: float | None) -> int:
    """Limit `repeat_count` to a tenth of `total_budget`."""
    return (
        repeat_count if total_budget is None else int(max(0, min(repeat_count, total_budget / 10)))
    )


def check_determinism(
    oracle: Oracle, scheduler: Scheduler, expected: Mapping[Input, Label | None], max_queries: int
) -> tuple[bool, int]:
    """Query the first texts up to three more times. Return the verdict and the query count."""
    items = list(expected)[:max_queries]
    queries = list(zip(range(min(max_queries, 3 * len(items))), cycle(items)))
    predictions = scheduler.run(oracle.query([item], 1 + n // len(items)) for n, item in queries)
    pairs = [(expected[item], new) for (_, item), [new] in zip(queries, predictions, strict=True)]
    matches = [old == new for old, new in pairs if not isinstance(new, Failed)]
    return all(matches), len(matches)


def confirm_label(oracle: Oracle, item: Input) -> BatchCoroutine[tuple[Prediction, int]]:
    """Return the label that repeated queries confirm, or None, and the query count."""
    predictions: list[Prediction] = []
    while len(predictions) < MAX_REPEAT_COUNT:
        [prediction] = yield from oracle.query([item], 1 + len(predictions))
        if isinstance(prediction, Failed):
            return prediction, len(predictions)
        predictions.append(prediction)
        [(majority, _)] = Counter(predictions).most_common(1)
        if compute_vote_margin(predictions, majority) >= MIN_VOTE_MARGIN:
            return majority, len(predictions)
    return None, len(predictions)
