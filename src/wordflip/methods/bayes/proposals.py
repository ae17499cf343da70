"""Edit sets to query, sampled from a row's posterior."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from wordflip.methods.bayes.arrays import Array
from wordflip.methods.bayes.bag import Bag
from wordflip.methods.bayes.probit import GaussianPosterior
from wordflip.text import EditSet

SAMPLE_COUNT = 8
PROBE_NOISE = 0.4
"""Less than a full Thompson sample, so that probes favor edits that may matter."""
MAX_REUSED_PROBE_SCORE = 1.5
"""In standard deviations from the decision boundary."""
RISK_WEIGHT = 0.5
"""The cost, in word values, per unit of an edit's `Bag.risks`."""
PADDING_COST, EXCLUDED_COST = 2e9, 1e9

type Edits = Iterable[tuple[int, str]]

_SAMPLE_INDICES = np.arange(SAMPLE_COUNT)[:, None]
_NOISE_LEVELS = np.linspace(0, 1, SAMPLE_COUNT, dtype=np.float32)


class Proposal(NamedTuple):
    edits: EditSet
    counts: Array
    flip_probability: float


class _Samples(NamedTuple):
    """Posterior samples of the best edits, each sorted by descending gain."""

    slots: Array
    words: Array
    useful_count: Array
    """How many of each sample's edits have a positive gain."""
    boundary_count: Array
    """How many edits are expected to reach the decision boundary."""


class Proposer:
    def __init__(self, bag: Bag) -> None:
        self._example, self._bag = bag.example, bag
        self._costs = np.where(
            bag.new == 0, np.float32(PADDING_COST), np.float32(RISK_WEIGHT) * bag.risks
        )
        """The minimum gain at which each edit is proposed."""

    def exclude(self, edits: Edits) -> None:
        self._costs = self._compute_costs(edits)

    def _compute_costs(self, edits: Edits) -> Array:
        costs = self._costs.copy()
        for edit in edits:
            costs[self._bag.locate_edit(*edit)] = EXCLUDED_COST
        return costs

    def propose_attempts(
        self, posterior: GaussianPosterior, cap: int, temperature: float, excluded: Edits
    ) -> Iterator[Proposal]:
        """Yield edit sets within `cap`, from samples of varying noise, by descending utility."""
        example, best = self._example, self._example.account.best
        samples = self._sample(
            posterior,
            temperature * _NOISE_LEVELS + (temperature - 1) / 5,
            self._compute_costs(excluded),
            None if example.text.has_only_substitutions else example.text.max_slip_count,
        )
        sizes = np.minimum(samples.useful_count, cap)
        if best or example.pass_probabilities:
            # Smaller edit sets have value too, so sample sizes down to the boundary.
            surplus = np.maximum(sizes - samples.boundary_count, 0)
            sizes -= np.minimum(
                surplus, (1.2 * surplus * example.np_rng.random(SAMPLE_COUNT)).astype(int)
            )
        counts, scores = self._score_samples(posterior, samples, sizes)
        log_probabilities = log_ndtr(scores)
        utility = log_probabilities + (np.log(len(best.edits) - sizes) if best else 0)
        utility -= self._costs[samples.slots, samples.words].cumsum(axis=1)[
            _SAMPLE_INDICES[:, 0], sizes - 1
        ]
        for n in np.argsort(-utility).tolist():
            yield Proposal(
                self._get_edits(samples, n, sizes[n]), counts[n], np.exp(log_probabilities[n])
            )

    def propose_probes(self, posterior: GaussianPosterior) -> Iterator[Proposal]:
        """Yield the edit sets whose flip probability is nearest 0.5. They may exceed the cap.

        Scoring is cheaper than sampling, so one sample may serve several probes.
        """
        while True:
            samples = self._sample(
                posterior, np.full(SAMPLE_COUNT, PROBE_NOISE, np.float32), self._costs
            )
            sizes = np.minimum(samples.useful_count, samples.boundary_count)
            counts, scores = self._score_samples(posterior, samples, sizes)
            n, is_used = int(np.abs(scores).argmin()), np.zeros(SAMPLE_COUNT, bool)
            while True:
                yield Proposal(self._get_edits(samples, n, sizes[n]), counts[n], 0.5)
                if not self._bag.samples_sparsely:
                    break
                is_used |= scores == scores[n]  # Equal samples have equal scores.
                scores = posterior.compute_flip_scores(counts, sizes)
                distances = np.where(is_used, np.inf, np.abs(scores))
                if distances[n := int(distances.argmin())] > MAX_REUSED_PROBE_SCORE:
                    break

    def _sample(
        self,
        posterior: GaussianPosterior,
        noise_levels: Array,
        costs: Array,
        max_slip_count: int | None = None,
    ) -> _Samples:
        bag, mean = self._bag, posterior.mean
        values = self._example.np_rng.standard_normal((SAMPLE_COUNT, len(mean)), np.float32)
        values *= noise_levels[:, None] * np.sqrt(np.maximum(posterior.variance, np.float32(1e-4)))
        values += mean
        after = values.take(bag.new, axis=1) + costs
        words = after.argmin(axis=2)
        gains = (
            values.take(bag.old, axis=1) - after[_SAMPLE_INDICES, np.arange(len(bag.old)), words]
        )
        slots = (-gains).argsort(axis=1)
        if max_slip_count is not None:
            is_slip = bag.is_slip[slots, words[_SAMPLE_INDICES, slots]]
            gains[_SAMPLE_INDICES, slots] -= (
                is_slip * (is_slip.cumsum(axis=1) > max_slip_count) * PADDING_COST
            )
            slots = (-gains).argsort(axis=1)
        words = words[_SAMPLE_INDICES, slots]
        drops = (mean[bag.old[slots]] - mean[bag.new[slots, words]]).cumsum(axis=1)
        boundary_count = np.abs(drops - bag.original @ mean / bag.scale).argmin(axis=1) + 1
        return _Samples(slots, words, np.maximum((gains > 0).sum(axis=1), 1), boundary_count)

    def _score_samples(
        self, posterior: GaussianPosterior, samples: _Samples, sizes: Array
    ) -> tuple[Array, Array]:
        selected = np.arange(samples.slots.shape[1]) < sizes[:, None]
        counts = self._bag.compute_counts(sizes, samples.slots[selected], samples.words[selected])
        return counts, posterior.compute_flip_scores(counts, sizes)

    def _get_edits(self, samples: _Samples, n: int, size: int) -> EditSet:
        return self._bag.get_edits(samples.slots[n, :size], samples.words[n, :size])
