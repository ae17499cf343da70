"""TextHacker: local search under weights learned from answers. Yu et al., EMNLP Findings 2022."""

from dataclasses import dataclass

from wordflip.methods.base import Example, Search
from wordflip.methods.steps.boundary import find_initial_flip, get_full_sizes
from wordflip.methods.steps.hybrid import UNDOS_PER_QUERY, WeightTables
from wordflip.methods.steps.restarts import RestartingMethod


@dataclass(frozen=True)
class TextHacker(RestartingMethod):
    """Defaults are those of the released code."""

    name = "texthacker"

    population: int = 4
    local_steps: int = 8
    neighbourhood: int = 5  # A step changes fewer words than this.
    reward: float = 0.5

    def attempt(self, example: Example) -> Search[None]:
        first = yield from find_initial_flip(
            example, get_full_sizes(example), undos_per_query=UNDOS_PER_QUERY
        )
        yield from WeightTable(example, self).optimise(first, self.population, self.local_steps)


class WeightTable(WeightTables):
    """One weight per word. A position's weight is the sum of its word weights."""

    def __init__(self, example: Example, settings: TextHacker) -> None:
        super().__init__(example, initial_weight=0.0, max_step_size=settings.neighbourhood - 1)
        self.reward = settings.reward

    def update(self, position: int, old: str, new: str, flipped: bool) -> None:
        reward = self.reward if flipped else -self.reward
        self.words[position, new] += reward
        self.words[position, old] -= 2 * reward
        self.positions[position] -= reward
