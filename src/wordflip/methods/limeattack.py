"""LimeAttack: rank words with LIME, then beam search. Zhu et al., AAAI 2024."""

from dataclasses import dataclass

import numpy as np

from wordflip.methods.base import Example, Search
from wordflip.methods.steps import ask
from wordflip.methods.steps.boundary import revert_edits
from wordflip.methods.steps.geometry import Geometry, argsort_descending
from wordflip.methods.steps.restarts import RestartingMethod
from wordflip.text import MASK, EditSet

MAX_SAMPLES = 1000  # The fit is cubic in the sample count.


@dataclass(frozen=True)
class LimeAttack(RestartingMethod):
    """Defaults are those of the released code."""

    name = "limeattack"

    beam: int = 10
    kernel_width: float = 25.0
    penalty: float = 1.0

    def attempt(self, example: Example) -> Search[None]:
        ranked = yield from self.rank_positions(example)
        example.notes.setdefault("important", ranked)
        yield from self._run_beam_search(example, ranked)

    def rank_positions(self, example: Example) -> Search[list[int]]:
        """Rank positions by a ridge regression of label retention on unmasked words."""
        rng, count = example.np_rng, len(example.positions)
        positions = rng.permutation(example.positions)  # Break ties randomly.
        remaining = example.account.remaining
        kept = np.ones((1 + min(max(count, remaining // 4), remaining // 2, MAX_SAMPLES), count))
        retained = np.ones(len(kept))
        for k in range(1, len(kept)):
            masked = rng.permutation(count)[: rng.integers(1, count + 1)]
            kept[k, masked] = 0
            retained[k] = not (
                yield from ask(dict.fromkeys(positions[masked].tolist(), MASK))
            ).flipped
        distances = 100 * (
            1 - np.sqrt(1 - (count - kept.sum(axis=1)) / max(count, example.visible))
        )
        weights = np.exp(-(distances**2) / (2 * self.kernel_width**2))
        x = np.sqrt(weights)[:, None] * (kept - np.average(kept, axis=0, weights=weights))
        y = np.sqrt(weights) * (retained - np.average(retained, weights=weights))
        # The dual form, since a long text has far more words than samples.
        coefficients = x.T @ np.linalg.solve(x @ x.T + self.penalty * np.eye(len(x)), y)
        return list(positions[argsort_descending(coefficients)].tolist())

    def _run_beam_search(self, example: Example, ranked: list[int]) -> Search[None]:
        geometry, rng, third = Geometry(example), example.rng, max(1, self.beam // 3)
        max_depth = min(example.cap, len(ranked))
        beam: list[tuple[float, EditSet]] = [(1.0, {})]
        for depth, i in enumerate(ranked, 1):
            words = example.options[i]
            extensions: list[tuple[float, EditSet]] = [
                (similarity, {**edits, i: word})
                for _, edits in beam
                for word, similarity in zip(
                    words, geometry.score_substitutions(edits, i, words).tolist(), strict=True
                )
            ]
            # Querying every extension would exhaust a small budget on two positions.
            query_limit = example.account.remaining // 3
            query_limit = (
                max(1, query_limit // max_depth)
                if depth < max_depth
                else max(len(words), query_limit)
            )
            rng.shuffle(extensions)
            for _, edits in sorted(extensions, key=lambda entry: -len(entry[1]))[:query_limit]:
                if (yield from ask(edits)).valid:
                    yield from revert_edits(geometry, edits)
                    return
            beam += (entry for entry in extensions if len(entry[1]) < example.cap)
            beam.sort(key=lambda entry: entry[0])
            if len(beam) > 3 * third:
                beam = beam[:third] + rng.sample(beam[third:-third], third) + beam[-third:]
