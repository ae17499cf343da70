"""Confirms reported flips on a model whose prediction may depend on the rest of its batch."""

from collections.abc import Sequence

from wordflip.engine.oracle import Oracle
from wordflip.engine.scheduler import Scheduler
from wordflip.runs.results import Result
from wordflip.victims import Failed

QUERIES_PER_FLIP = 2
BATCH_DEPENDENT = "the label depends on the batch"


def confirm_flips(results: Sequence[Result], oracle: Oracle, scheduler: Scheduler) -> int:
    """Query each flip and its original alone, and withdraw the flips that do not hold.

    Returns the number of queries.
    """
    flips = [result for result in results if result.status == "flipped"]
    pairs = [(flip.text, flip.adversarial or "") for flip in flips]
    predictions = scheduler.run(oracle.query(pair, attempt=1) for pair in pairs)
    for flip, pair in zip(flips, predictions, strict=True):
        if pair == [flip.predicted, flip.adversarial_label]:
            continue
        failure = next((prediction for prediction in pair if isinstance(prediction, Failed)), None)
        flip.status = "error" if failure else "unanswered"
        flip.reason = failure.reason if failure else BATCH_DEPENDENT
        flip.set_flips([])
        flip.first_flip_query, flip.improvements, flip.drawn_flips = None, [], []
    return QUERIES_PER_FLIP * len(flips)
