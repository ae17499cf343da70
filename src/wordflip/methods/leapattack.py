"""LeapAttack: estimate the boundary's normal from labels, word by word. Ye et al., KDD 2022."""

from dataclasses import dataclass

import numpy as np

from wordflip.methods.base import Example, Search
from wordflip.methods.steps import ask
from wordflip.methods.steps.boundary import find_initial_flip, get_ramp_sizes, revert_edits
from wordflip.methods.steps.geometry import Geometry
from wordflip.methods.steps.restarts import RestartingMethod
from wordflip.networks.vectors import normalize_rows
from wordflip.text import EditSet


@dataclass(frozen=True)
class LeapAttack(RestartingMethod):
    """Defaults are those of the released code."""

    name = "leapattack"

    rounds: int = 100
    samples: int = 5  # Candidates queried per gradient estimate.

    def attempt(self, example: Example) -> Search[None]:
        geometry = Geometry(example)
        edits = yield from revert_edits(
            geometry, (yield from find_initial_flip(example, get_ramp_sizes(example)))
        )
        for _ in range(self.rounds):
            lengths = {i: float(np.linalg.norm(geometry.get_offset(i, edits[i]))) for i in edits}
            selected: EditSet = {}
            for i in sorted(edits, key=lengths.__getitem__, reverse=True):
                selected = {**selected, i: (yield from self.select_candidate(geometry, edits, i))}
                if selected != edits and (yield from ask(selected)).flipped:
                    edits = yield from revert_edits(geometry, selected)
                    break

    def select_candidate(self, geometry: Geometry, edits: EditSet, position: int) -> Search[str]:
        """Return the candidate best aligned with the gradient into the flipped region."""
        words, rng = geometry.get_words(position), geometry.example.rng
        others = [k for k in range(1, len(words)) if words[k] != edits[position]]
        if len(others) < 2:  # One score gives no gradient.
            return edits[position]
        sampled = rng.sample(others, min(self.samples, len(others)))
        answers = yield [{**edits, position: words[k]} for k in sampled]
        scores = np.array([1.0 if answer.flipped else -1.0 for answer in answers])
        if scores.min() == scores.max():
            return edits[position]
        deltas = geometry.get_points(position) - geometry.get_point(position, edits[position])
        gradient = (scores - scores.mean()) @ deltas[sampled]
        return words[others[int((normalize_rows(deltas[others]) @ gradient).argmax())]]
