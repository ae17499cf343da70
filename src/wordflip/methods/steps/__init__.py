"""Search steps for methods and plug-ins."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations, product

from wordflip.methods.base import EXHAUSTED, MINIMAL, Answer, Example, Search
from wordflip.text import EditSet


def ask(edits: EditSet) -> Search[Answer]:
    return (yield [edits])[0]


def first_flip(edit_sets: Iterable[EditSet]) -> Search[Answer | None]:
    """Query one edit set at a time, and stop at the first flip."""
    for edits in edit_sets:
        [answer] = yield [edits]
        if answer.flipped:
            return answer
    return None


def without(edits: EditSet, position: int) -> EditSet:
    return {i: word for i, word in edits.items() if i != position}


def random_edits(example: Example, positions: Iterable[int]) -> EditSet:
    options, uniform = example.options, example.rng.random
    return {i: (candidates := options[i])[int(uniform() * len(candidates))] for i in positions}


def undo_needless(edits: EditSet) -> Search[EditSet]:
    """Revert edits until the flip needs all that remain."""
    while True:
        previous_count = len(edits)
        for position in list(edits):
            if len(edits) > 1 and (yield from ask(reduced := without(edits, position))).valid:
                edits = reduced
        if len(edits) == previous_count:
            return edits


def every_edit_set(example: Example, size: int) -> Iterator[EditSet]:
    for positions in combinations(example.positions, size):
        for words in product(*(example.options[i] for i in positions)):
            yield dict(zip(positions, words, strict=True))


def try_the_rest(example: Example, was_asked: Callable[[EditSet], bool]) -> Search[str]:
    """Query the remaining edit sets by ascending size, until one is a valid flip."""
    for size in range(1, example.cap + 1):
        for edits in every_edit_set(example, size):
            if not was_asked(edits) and (yield from ask(edits)).valid:
                return MINIMAL
    return EXHAUSTED


def count_edit_sets(example: Example, most: int) -> int | None:
    return count_edit_combinations(example.options, example.cap, most)


def count_edit_combinations(
    options: Mapping[int, Sequence[str]], cap: int, limit: int
) -> int | None:
    """Count the edit sets of 1 to `cap` edits. Return None if the count exceeds `limit`."""
    by_size = [1]
    for candidates in options.values():
        pairs = zip([*by_size, 0], [0, *by_size], strict=True)
        by_size = [unedited + edited * len(candidates) for unedited, edited in pairs][: cap + 1]
        if sum(by_size) - 1 > limit:
            return None
    return sum(by_size) - 1
