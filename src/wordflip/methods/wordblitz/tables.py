"""The position and candidate weight tables (Eq. 8-13)."""

import numpy as np

from wordflip.methods.base import Example, Floats
from wordflip.methods.steps.hybrid import WeightTables


class AttentionTables(WeightTables):
    def __init__(
        self,
        example: Example,
        log_attention: Floats,
        neighbourhood: int,
        word_reward: float,
        position_rate: float,
    ) -> None:
        super().__init__(example, initial_weight=1.0, max_step_size=neighbourhood)
        # Attention sums to 1, which would leave Eq. 8 all but uniform, so it is scaled by the
        # length. The log keeps the top words undoable, and the half lets the others grow.
        weights = (0.5 + np.log1p(example.visible * np.exp(log_attention))).tolist()
        self.positions = {i: weights[i] for i in example.positions}
        self.word_reward = word_reward
        self.position_rate = position_rate

    def update(self, position: int, old: str, new: str, flipped: bool) -> None:
        sign = 1 if flipped else -1
        self.words[position, new] += sign * self.word_reward
        self.positions[position] *= 1 - sign * self.position_rate
