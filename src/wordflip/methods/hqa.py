"""HQA-Attack: steer each edit by way of a transition word. Liu et al., NeurIPS 2023."""

from dataclasses import dataclass

from wordflip.methods.base import Example, Search
from wordflip.methods.steps import ask, first_flip
from wordflip.methods.steps.boundary import (
    compute_cost,
    find_initial_flip,
    get_ramp_sizes,
    revert_edits,
)
from wordflip.methods.steps.geometry import Geometry, argsort_descending
from wordflip.methods.steps.restarts import RestartingMethod
from wordflip.networks.vectors import normalize_rows
from wordflip.text import EditSet


@dataclass(frozen=True)
class HQA(RestartingMethod):
    """Defaults are those of the released code."""

    name = "hqa"
    maximizes_similarity = True

    rounds: int = 100
    samples: int = 5  # Candidates for the transition word.
    neighbours: int = 5  # Of the transition word, for the direction.
    patience: int = 4  # Rounds without improvement before backtracking.

    def attempt(self, example: Example) -> Search[None]:
        geometry = Geometry(example)
        edits = yield from revert_edits(
            geometry, (yield from find_initial_flip(example, get_ramp_sizes(example)))
        )
        history, best, stale_count = [edits], compute_cost(example, edits), 0
        for _ in range(self.rounds):
            if (moved := (yield from self._run_round(geometry, edits))) != edits:
                history.append(edits := (yield from revert_edits(geometry, moved)))
            current_cost = compute_cost(example, edits)
            best, stale_count = (
                (current_cost, 0) if current_cost < best else (best, stale_count + 1)
            )
            if stale_count >= self.patience:
                edits, stale_count = history[max(0, len(history) - example.rng.randint(3, 5))], 0

    def _run_round(self, geometry: Geometry, edits: EditSet) -> Search[EditSet]:
        # Sorting by score plus Gumbel noise samples a softmax without replacement.
        keys = {
            i: float(geometry.get_points(i)[0] @ geometry.get_point(i, word))
            + geometry.example.np_rng.gumbel()
            for i, word in edits.items()
        }
        selected: EditSet = {}
        for i in sorted(edits, key=keys.__getitem__, reverse=True):
            selected = {**selected, i: (yield from self.steer_word(geometry, edits, i))}
            if (yield from ask(selected)).flipped:
                return selected
        changed = [i for i in edits if selected[i] != edits[i]]
        for i in sorted(
            changed, key=lambda i: -geometry.score_substitutions(selected, i, [edits[i]])[0]
        ):
            selected = {**selected, i: edits[i]}
            if (yield from ask(selected)).flipped:
                break
        return selected

    def steer_word(self, geometry: Geometry, edits: EditSet, position: int) -> Search[str]:
        """Return the first flipping word from the transition word along the similarity gradient."""
        words, points = geometry.get_words(position)[1:], geometry.get_points(position)[1:]
        similarity = geometry.score_substitutions(edits, position, words)
        sampled = geometry.example.rng.sample(range(len(words)), min(self.samples, len(words)))
        sampled.sort(key=lambda k: -similarity[k])
        flip = yield from first_flip({**edits, position: words[k]} for k in sampled)
        if not flip:
            return edits[position]
        transition = words.index(flip.edits[position])
        deltas = points - points[transition]
        nearest = argsort_descending(-(deltas**2).sum(axis=1))[1 : 1 + self.neighbours]
        direction = (similarity[nearest] - similarity[transition]) @ deltas[nearest]
        # The transition word scores 0, so no word with a negative score is queried.
        order = argsort_descending(normalize_rows(deltas) @ direction)
        steered = yield from first_flip({**edits, position: words[k]} for k in order)
        return (steered or flip).edits[position]
