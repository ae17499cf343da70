"""Confidence bounds on a proportion, from the Bernoulli KL divergence (PivotAttack, Eq. 5-9)."""

import math
from functools import lru_cache

LAMBDA, ALPHA = 405.5, 1.1
"""The paper omits them. These are from Anchors, whose bandit it follows."""


def compute_exploration_rate(arms: int, step: int, delta: float) -> float:
    """Eq. 9."""
    level = math.log(LAMBDA * arms * step**ALPHA / delta)
    return level + math.log(level)


@lru_cache(maxsize=1 << 16)
def compute_upper_bound(hits: int, trials: int, beta: float) -> float:
    if hits == trials:
        return 1.0
    mean = hits / trials
    low, high = mean, 1.0
    for _ in range(20):
        middle = (low + high) / 2
        divergence = (1 - mean) * math.log((1 - mean) / (1 - middle))
        if hits:
            divergence += mean * math.log(mean / middle)
        low, high = (middle, high) if divergence < beta / trials else (low, middle)
    return low


def compute_lower_bound(hits: int, trials: int, beta: float) -> float:
    return 1 - compute_upper_bound(trials - hits, trials, beta)
