"""Upper bounds on flipped rows, from searches with access to scores or without a budget."""

from itertools import chain, islice
from types import SimpleNamespace

import numpy as np

from wordflip.engine.examples import create_attacks
from wordflip.methods.steps import every_edit_set


def create_examples(job, run):
    # These searches call the scorer directly, so they need no oracle.
    context = SimpleNamespace(oracle=None, goal=SimpleNamespace(target=None))
    return list(create_attacks(job, [result for result in run.results if result.attacked], context))


def can_flip_with_scores(example, scores, classes):
    """Read the scores of every single edit, and combine the best against each competing label."""
    text, own = example.text, classes.index(example.label)
    singles = list(every_edit_set(example, 1))
    found = scores([text.original, *map(text.render, singles)])
    margins = found[:, [own]] - found
    trials = []
    for competitor in set(range(len(classes))) - {own}:
        edits = {}
        for n in np.argsort(margins[1:, competitor]):
            if len(edits) < example.cap and margins[n + 1, competitor] < margins[0, competitor]:
                size, edits = len(edits), singles[n] | edits
                trials += [edits] * (len(edits) > size)
    return _any_flips(example, trials, scores, classes)


def can_flip_exhaustively(example, scores, classes):
    sizes = range(1, example.cap + 1)
    every = chain.from_iterable(every_edit_set(example, size) for size in sizes)
    return _any_flips(example, every, scores, classes)


def _any_flips(example, edit_sets, scores, classes):
    own, edit_sets = classes.index(example.label), iter(edit_sets)
    batches = iter(lambda: list(islice(edit_sets, 500)), [])
    return any(
        (scores([example.text.render(edits) for edits in batch]).argmax(1) != own).any()
        for batch in batches
    )
