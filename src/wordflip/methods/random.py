"""The random baseline: random edits at the cap, then removal of unnecessary edits."""

from collections.abc import Iterator
from dataclasses import dataclass

from wordflip.methods.base import EXHAUSTED, MINIMAL, Example, Method, Search
from wordflip.methods.steps import (
    count_edit_sets,
    every_edit_set,
    random_edits,
    undo_needless,
)
from wordflip.text import EditSet


@dataclass(frozen=True)
class Random(Method):
    name = "random"
    uses_vectors = False

    def search(self, example: Example) -> Search[str]:
        for edits in _sample_edit_sets(example):
            [answer] = yield [edits]
            if answer.valid:
                yield from undo_needless(edits)
                return MINIMAL
        return EXHAUSTED


def _sample_edit_sets(example: Example) -> Iterator[EditSet]:
    size = min(example.cap, len(example.positions))
    if count_edit_sets(example, 4 * example.budget) is None:
        while True:
            yield random_edits(example, example.rng.sample(example.positions, size))
    # Sampling with replacement from so few edit sets would mostly give duplicates.
    for count in range(size, 0, -1):
        edit_sets = list(every_edit_set(example, count))
        example.rng.shuffle(edit_sets)
        yield from edit_sets
