"""HyGloadAttack: global noise on all edits, then a local swap. Liu et al., Neural Networks 2024."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from wordflip.methods.base import Example, Search
from wordflip.methods.steps import first_flip
from wordflip.methods.steps.boundary import (
    compute_cost,
    find_initial_flip,
    get_full_sizes,
    rank_substitutions,
    revert_edits,
)
from wordflip.methods.steps.geometry import Geometry
from wordflip.methods.steps.restarts import RestartingMethod
from wordflip.networks.vectors import normalize_rows
from wordflip.text import EditSet


@dataclass(frozen=True)
class HyGload(RestartingMethod):
    """Defaults are those of the released code."""

    name = "hygload"
    maximizes_similarity = True

    rounds: int = 100
    neighbours: int = 300
    noise: float = 0.5
    tries: int = 3  # Neighbours queried per round and edit.
    discard: int = 3  # Neighbours discarded after each failed query.

    def attempt(self, example: Example) -> Search[None]:
        geometry = Geometry(example)
        best = yield from revert_edits(
            geometry, (yield from find_initial_flip(example, get_full_sizes(example)))
        )
        neighbours = self.sample_neighbours(geometry, best)
        for _ in range(self.rounds):
            flip = yield from first_flip(islice(neighbours, self.tries * len(best)))
            if not flip:
                continue
            edits = yield from revert_edits(geometry, flip.edits)
            # A substitution keeps the edit count, so it cannot help a flip above the cap.
            if len(edits) <= min(example.cap, len(best)):
                substitutions = rank_substitutions(
                    geometry, edits, list(edits), example.similarity(best)
                )
                if flip := (yield from first_flip(substitutions)):
                    edits = flip.edits
            if compute_cost(example, edits) < compute_cost(example, best):
                best, neighbours = edits, self.sample_neighbours(geometry, edits)

    def sample_neighbours(self, geometry: Geometry, edits: EditSet) -> Iterator[EditSet]:
        """Yield distinct noisy neighbours. After each, discard those with similar noise."""
        rng = geometry.example.np_rng
        scale = self.noise * rng.uniform(0.9, 1.1, (self.neighbours, 1))
        noises, columns = [], []
        for i, word in edits.items():
            offset = geometry.get_offset(i, word)
            noises.append(scale * rng.standard_normal((self.neighbours, len(offset))))
            columns.append(geometry.find_nearest_indices(i, offset + noises[-1]))
        directions = normalize_rows(np.hstack(noises))
        words = {i: geometry.get_words(i) for i in edits}
        seen = {(0,) * len(edits), tuple(words[i].index(word) for i, word in edits.items())}
        available = np.ones(self.neighbours, dtype=bool)
        for n, choice in enumerate(zip(*columns, strict=True)):
            is_new, available[n] = available[n] and choice not in seen, False
            if is_new:
                seen.add(choice)
                yield {i: words[i][k] for i, k in zip(edits, choice, strict=True) if k}
                similarity = np.where(available, directions @ directions[n], -np.inf)
                available[np.argsort(-similarity, kind="stable")[: self.discard]] = False
