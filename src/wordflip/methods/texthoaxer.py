"""TextHoaxer: zeroth-order descent on a matrix of word offsets. Ye et al., AAAI 2022."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from wordflip.methods.base import Example, Floats, Search
from wordflip.methods.steps.boundary import (
    compute_cost,
    find_initial_flip,
    find_shortest_prefix,
    get_ramp_sizes,
    revert_edits,
)
from wordflip.methods.steps.geometry import Geometry
from wordflip.methods.steps.restarts import RestartingMethod
from wordflip.text import EditSet


@dataclass(frozen=True)
class TextHoaxer(RestartingMethod):
    """Defaults are those of the released code."""

    name = "texthoaxer"

    rounds: int = 100
    noise: float = 0.5
    step: float = 0.3
    decay: float = 0.2  # The weight decay of the offsets.
    gamma: float = 0.3  # Each position's initial scale.
    gamma_step: float = 0.05
    sparsity: float = 0.1  # The soft threshold on gamma.

    def attempt(self, example: Example) -> Search[None]:
        geometry = Geometry(example)
        best = yield from revert_edits(
            geometry, (yield from find_initial_flip(example, get_ramp_sizes(example)))
        )
        gammas = dict.fromkeys(best, self.gamma)
        for _ in range(self.rounds):
            flips = yield from self._run_round(geometry, best, gammas)
            best = (
                min([best, *flips], key=lambda edits: compute_cost(example, edits))
                if flips
                else best
            )

    def _run_round(
        self, geometry: Geometry, best: EditSet, gammas: dict[int, float]
    ) -> Search[list[EditSet]]:
        example = geometry.example
        offsets = {i: geometry.get_offset(i, word) for i, word in best.items()}
        probe = {i: example.np_rng.standard_normal(len(p)) for i, p in offsets.items()}
        near = yield from decode_offsets(
            geometry, {i: p + self.noise * probe[i] for i, p in offsets.items()}
        )
        if not near:
            return []
        slope = (example.similarity(best) - example.similarity(near)) / self.noise
        stepped = yield from decode_offsets(
            geometry,
            {i: p - self.step * (slope * probe[i] + self.decay * p) for i, p in offsets.items()},
        )
        if not stepped:
            return [near]
        losses = example.similarity(stepped) - geometry.score_reversions(stepped)
        scaled = {}
        for (i, word), loss in zip(stepped.items(), losses.tolist(), strict=True):
            old = gammas[i]
            soft = math.copysign(max(0.0, abs(old) - self.sparsity), old)
            gammas[i] = old - self.gamma_step * (soft - loss / old) or old
            scaled[i] = geometry.get_offset(i, word) * (gammas[i] / old)
        sparse = yield from decode_offsets(geometry, scaled)
        return [near, stepped, sparse] if sparse else [near, stepped]


def decode_offsets(geometry: Geometry, offsets: Mapping[int, Floats]) -> Search[EditSet | None]:
    """Map offsets to their nearest words, and keep the shortest flipping prefix by offset norm."""
    longest_first = sorted(offsets, key=lambda i: -float(offsets[i] @ offsets[i]))
    nearest = {i: geometry.find_nearest_indices(i, offsets[i][None])[0] for i in longest_first}
    return find_shortest_prefix({i: geometry.get_words(i)[k] for i, k in nearest.items() if k})
