"""Hybrid local search with learned weights, shared by TextHacker and WordBlitz."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict

from wordflip.methods.base import Example, Search
from wordflip.methods.steps import ask
from wordflip.methods.steps.boundary import compute_cost
from wordflip.text import EditSet

UNDOS_PER_QUERY = 1
"""The approximate rate at which local steps revert edits, which bounds the initial edit count."""


def sigmoid(x: float) -> float:
    """Clip `x`, so that no probability rounds to zero."""
    return 1 / (1 + math.exp(-max(-20.0, min(20.0, x))))


class WeightTables(ABC):
    """The learned weights of one row's positions and words."""

    def __init__(self, example: Example, initial_weight: float, max_step_size: int) -> None:
        self.example = example
        self.max_step_size = max_step_size
        self.words: defaultdict[tuple[int, str], float] = defaultdict(lambda: initial_weight)
        self.positions = dict.fromkeys(example.positions, 0.0)

    @abstractmethod
    def update(self, position: int, old: str, new: str, flipped: bool) -> None: ...

    def sample_unimportant(self, edits: EditSet, count: int) -> list[int]:
        """Sample distinct edited positions, each with weight 1 - sigmoid(position weight)."""
        draw, exp, weights = self.example.rng.expovariate, math.exp, self.positions
        return sorted(edits, key=lambda i: draw(1) * (1 + exp(min(20.0, weights[i]))))[:count]

    def resample_word(self, position: int, current: str) -> str:
        original = self.example.text.words[position]
        candidates = [
            word for word in (original, *self.example.options[position]) if word != current
        ]
        weights = [sigmoid(self.words[position, word]) for word in candidates]
        return self.example.rng.choices(candidates, weights)[0]

    def run_local_step(self, edits: EditSet, undo_only: bool = False) -> Search[EditSet]:
        """Revert or resample a few edits, update the weights, and accept the result if it flips."""
        rng, originals = self.example.rng, self.example.text.words
        count = rng.randint(1, max(1, min(self.max_step_size, len(edits) - 1)))
        undo = undo_only or rng.random() < 0.5
        move = {
            i: originals[i] if undo else self.resample_word(i, edits[i])
            for i in self.sample_unimportant(edits, count)
        }
        moved = {i: word for i, word in {**edits, **move}.items() if word != originals[i]}
        flipped = (yield from ask(moved)).flipped
        for i, word in move.items():
            self.update(i, edits[i], word, flipped)
        return moved if flipped else edits

    def reduce_to_cap(self, edits: EditSet) -> Search[EditSet]:
        """Revert edits on one chain while above the cap; a population would repeat each query."""
        failure_count = 0
        while len(edits) > max(self.example.cap, failure_count):
            reduced = yield from self.run_local_step(edits, undo_only=True)
            edits, failure_count = reduced, failure_count + 1 if reduced is edits else 0
        return edits

    def recombine(self, first_parent: EditSet, second_parent: EditSet) -> EditSet:
        child = {}
        for i in {**first_parent, **second_parent}:
            original = self.example.text.words[i]
            word, other = first_parent.get(i, original), second_parent.get(i, original)
            if word != other:
                weights = sigmoid(self.words[i, word]), sigmoid(self.words[i, other])
                word = self.example.rng.choices((word, other), weights)[0]
            if word != original:
                child[i] = word
        return child

    def optimise(self, first: EditSet, size: int, steps: int) -> Search[None]:
        """Evolve `size` flips indefinitely, with `steps` local steps each per generation."""
        example, members = self.example, [(yield from self.reduce_to_cap(first))]
        while len(members) < size:
            members.append((yield from self.run_local_step(members[-1])))
        while True:
            parents = example.rng.sample(members, size)
            for first_parent, second_parent in zip(parents[::2], parents[1::2], strict=False):
                if (child := self.recombine(first_parent, second_parent)) and (
                    yield from ask(child)
                ).flipped:
                    members.append(child)
            for member in sorted(members, key=len):
                for _ in range(steps):  # No step adds an edit, so the last text is the best.
                    member = yield from self.run_local_step(member)
                members.append(member)
            members = sorted(members, key=lambda edits: compute_cost(example, edits))[:size]
