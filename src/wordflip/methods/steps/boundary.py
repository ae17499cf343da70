"""Steps that find a flip and reduce its distance to the original."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

from wordflip.methods.base import Example, Search
from wordflip.methods.steps import ask, random_edits
from wordflip.methods.steps.geometry import Geometry, argsort_descending
from wordflip.text import EditSet

type PositionSelector = Callable[[int], Sequence[int]]
"""Selects the given number of positions."""


def compute_cost(example: Example, edits: EditSet) -> tuple[int, float]:
    """Return the sort key by which the engine ranks flips; lower is better."""
    return len(edits), -example.similarity(edits)


def get_ramp_sizes(example: Example) -> Iterator[int]:
    """Return increasing edit counts that reach every position within a quarter of the budget."""
    step = math.ceil(4 * len(example.positions) / max(1, example.account.remaining))
    return itertools.count(step, step)


def get_full_sizes(example: Example) -> Iterator[int]:
    return itertools.repeat(len(example.positions))


def find_initial_flip(
    example: Example,
    sizes: Iterator[int],
    select_positions: PositionSelector | None = None,
    undos_per_query: float = 2,
) -> Search[EditSet]:
    """Query random candidates until the label flips, at selected or random positions.

    The edit count is limited to what the remaining queries could reduce to the cap.
    """
    while True:
        max_size = example.cap + int(example.account.remaining * undos_per_query)
        size = min(next(sizes), max_size, len(example.positions))
        positions = (
            select_positions(size)
            if select_positions
            else example.rng.sample(example.positions, size)
        )
        if (yield from ask(edits := random_edits(example, positions))).flipped:
            return edits


def revert_edits(geometry: Geometry, edits: EditSet) -> Search[EditSet]:
    """Revert edits by descending similarity gain, until the flip needs all that remain.

    Above the cap, edits are reverted in blocks that double after a flip and halve otherwise.
    """
    while (previous_count := len(edits)) > 1:
        positions = list(edits)
        queue = [positions[k] for k in argsort_descending(geometry.score_reversions(edits))]
        size = 1
        while queue and len(edits) > 1:
            size = max(1, min(size, len(queue), len(edits) - geometry.example.cap))
            block = set(queue[:size])
            reduced = {i: word for i, word in edits.items() if i not in block}
            if (yield from ask(reduced)).flipped:
                edits, queue, size = reduced, queue[size:], size * 2
            elif size > 1:
                size //= 2
            else:
                del queue[0]
        if len(edits) == previous_count:
            break
    return edits


def find_shortest_prefix(edits: EditSet) -> Search[EditSet | None]:
    """Bisect for the shortest prefix of `edits` that flips. Return None if `edits` does not."""
    if not edits or not (yield from ask(edits)).flipped:
        return None
    pairs = list(edits.items())
    low, high = 0, len(pairs)
    while high - low > 1:
        middle = (low + high) // 2
        if (yield from ask(dict(pairs[:middle]))).flipped:
            high = middle
        else:
            low = middle
    return dict(pairs[:high])


def rank_substitutions(
    geometry: Geometry, edits: EditSet, positions: Sequence[int], floor: float | None = None
) -> Iterator[EditSet]:
    """Yield substitutions by descending similarity, down to `floor` or that of `edits`."""
    example = geometry.example
    floor = example.similarity(edits) if floor is None else floor
    substitutions = [
        (similarity, i, word)
        for i in positions
        for word, similarity in zip(
            example.options[i],
            geometry.score_substitutions(edits, i, example.options[i]).tolist(),
            strict=True,
        )
        if similarity >= floor and word != edits[i]
    ]
    substitutions.sort(key=lambda substitution: -substitution[0])
    return ({**edits, i: word} for _, i, word in substitutions)


def maximize_similarity(example: Example, edits: EditSet) -> Search[None]:
    """Find the most similar valid flip at the single edited position."""
    for substitution in rank_substitutions(Geometry(example), edits, list(edits)):
        if (yield from ask(substitution)).valid:
            return
