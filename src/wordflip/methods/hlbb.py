"""HLBB: a genetic search for a more similar flip. Maheshwary et al., AAAI 2021."""

import math
from collections import Counter
from dataclasses import dataclass

from wordflip.methods.base import Example, Search
from wordflip.methods.steps import ask, first_flip, without
from wordflip.methods.steps.boundary import (
    PositionSelector,
    compute_cost,
    find_initial_flip,
    get_ramp_sizes,
    rank_substitutions,
    revert_edits,
)
from wordflip.methods.steps.geometry import Geometry
from wordflip.methods.steps.restarts import RestartingMethod
from wordflip.text import EditSet


@dataclass(frozen=True)
class GeneticSearch:
    """The search that HLBB and VIWHard share. Defaults are those of HLBB's released code."""

    population: int = 30
    generations: int = 100
    patience: int = 15  # Generations with no better elite.
    mutations: int = 25  # The maximum per position.

    def evolve(
        self, example: Example, select_positions: PositionSelector | None = None
    ) -> Search[None]:
        geometry, rng = Geometry(example), example.rng
        elite = yield from revert_edits(
            geometry,
            (yield from find_initial_flip(example, get_ramp_sizes(example), select_positions)),
        )
        members = [elite]
        for position in elite:
            members.append((yield from mutate(geometry, elite, position)))
        mutation_counts: Counter[int] = Counter()
        stale_count = 0
        for _ in range(self.generations):
            members = _deduplicate(members)
            costs = [compute_cost(example, member) for member in members]
            stale_count = 0 if min(costs) < costs[0] else stale_count + 1
            if stale_count >= self.patience:
                return
            elite, floor = members[costs.index(min(costs))], -min(costs)[1]
            weights = [math.exp(-dissimilarity) for _, dissimilarity in costs]
            children = _deduplicate(
                [
                    cross_over(example, *rng.choices(members, weights, k=2))
                    for _ in range(self.population - 1)
                ]
            )
            members = [elite]
            for child in children:
                if child and example.similarity(child) >= floor and (yield from ask(child)).flipped:
                    if mutable := [i for i in child if mutation_counts[i] < self.mutations]:
                        mutation_counts[position := rng.choice(mutable)] += 1
                        child = yield from mutate(geometry, child, position)
                    members.append(child)


@dataclass(frozen=True)
class HLBB(GeneticSearch, RestartingMethod):
    name = "hlbb"

    def attempt(self, example: Example) -> Search[None]:
        return self.evolve(example)


def mutate(geometry: Geometry, edits: EditSet, position: int) -> Search[EditSet]:
    """Revert the edit, or else substitute the most similar flip that loses no similarity."""
    if (reduced := without(edits, position)) and (yield from ask(reduced)).flipped:
        return reduced
    flip = yield from first_flip(rank_substitutions(geometry, edits, [position]))
    return flip.edits if flip else edits


def cross_over(example: Example, first_parent: EditSet, second_parent: EditSet) -> EditSet:
    uniform = example.rng.random
    return {
        i: parent[i]
        for i in {**first_parent, **second_parent}
        if i in (parent := (first_parent, second_parent)[uniform() < 0.5])
    }


def _deduplicate(members: list[EditSet]) -> list[EditSet]:
    return list({frozenset(member.items()): member for member in members}.values())
