"""Word values as reported sensitivities of the victim."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from wordflip.data.label_sets import LabelSet
from wordflip.methods.bayes.bag import NO_EMBEDDING, Bag
from wordflip.methods.bayes.state import SurrogateState

MAX_ENTRIES = 30


def compute_word_weights(state: SurrogateState, bag: Bag) -> list[list[Any]]:
    """Return [field, start, end, weight] for the editable words of largest absolute weight."""
    mean, _ = state.get_marginals(bag, state.get_competitors(bag)[0])
    values, text = dict(zip(bag.words, mean.tolist(), strict=True)), bag.example.text
    weights = {i: round(values[text.words[i].lower()], 2) for i in bag.positions if i < len(text)}
    top = sorted(sorted(weights, key=lambda i: -abs(weights[i]))[:MAX_ENTRIES])
    return [[*text.tokens[i][:3], weights[i]] for i in top]


def compute_sensitivities(state: SurrogateState, bags: Sequence[Bag]) -> dict[str, Any]:
    """Rank by mean minus one standard deviation, so that uncertain estimates rank low."""
    words: dict[tuple[str, str], float] = {}
    substitutions: dict[tuple[str, str, str], float] = {}
    for bag in bags:
        label, competitor = bag.example.label, state.get_competitors(bag)[0]
        if isinstance(label, LabelSet):
            if competitor not in label:
                continue
            label = competitor
        mean, variance = state.get_marginals(bag, competitor)
        weights = mean[bag.old] - np.sqrt(variance[bag.old])
        std = np.sqrt(variance[bag.old, None] + variance[bag.new])
        gains = np.where(bag.new, mean[bag.old, None] - mean[bag.new] - std, 0)
        for slot in np.argsort(-weights)[:5]:
            words[bag.words[bag.old[slot]], label] = float(weights[slot])
        gains[np.array([word.startswith(NO_EMBEDDING) for word in bag.words])[bag.new]] = 0
        for slot in np.argsort(-gains.max(axis=1))[:5]:
            old, new = bag.old[slot], bag.new[slot, gains[slot].argmax()]
            substitutions[bag.words[old], bag.words[new], label] = float(gains[slot].max())
    return {
        "sensitive_words": select_top_entries(words, "word", "label"),
        "sensitive_swaps": select_top_entries(substitutions, "before", "after", "label"),
    }


def select_top_entries(weights: Mapping[Any, float], *names: str) -> list[dict[str, Any]]:
    return [
        {**dict(zip(names, key, strict=True)), "weight": round(weight, 2)}
        for key, weight in Counter(weights).most_common(MAX_ENTRIES)
        if weight > 0
    ]
