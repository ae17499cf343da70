"""A probit model of one row's label against one competing label.

The margin of a text is the sum of its word values, and the victim keeps the label while the margin
is positive. Each prediction is therefore a probit observation of one sum.
"""

from bisect import bisect_left
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import log_ndtr

from wordflip.data.label_sets import Label, LabelSet
from wordflip.methods.base import Example
from wordflip.methods.bayes.arrays import Array
from wordflip.methods.bayes.bag import Bag
from wordflip.methods.bayes.settings import BayesSettings

MAX_OBSERVATIONS = 250
"""A fit is cubic in the observation count, so the oldest are dropped."""
DAMPING = 0.7
MIN_PRECISION = 1e-4
INTERCEPT_VARIANCE = 0.5
"""The prior variance of a row's intercept."""


class Prior(NamedTuple):
    """Each word's value, given all evidence except the row's own."""

    mean: Array
    variance: Array


class Sites(NamedTuple):
    """Expectation propagation's Gaussian approximation of each observation."""

    margin: Array
    variance: Array
    history_indices: Array
    """Indices into the row's history; -1 is the original."""


def get_margin_sign(example: Example, competitor: str, label: Label | None) -> int:
    """Return the margin's sign given the predicted `label`, or 0 if it is uninformative."""
    if isinstance(label, LabelSet):
        return 1 if (competitor in label) == (competitor in example.label) else -1
    if label == competitor:
        return -1
    return int(label == example.label or (label is not None and example.target is not None))


class PairwiseProbitModel:
    def __init__(
        self, bag: Bag, competitor: str, prior: Prior, start: Sites | None, settings: BayesSettings
    ) -> None:
        example, history = bag.example, bag.example.account.history
        signs = [get_margin_sign(example, competitor, answer.label) for answer in history]
        used = [n for n, sign in enumerate(signs) if sign][-MAX_OBSERVATIONS:]
        self.bag, self.prior, self._settings = bag, prior, settings
        self.counts, sizes = self.bag.encode_history(history, used)
        self.context = np.full(len(prior.mean), settings.context, np.float32)
        """The variance of each word's value across rows."""
        self.context[0] = INTERCEPT_VARIANCE
        self.variance = prior.variance + self.context
        self._noise = self.compute_noise(sizes)
        self._expected = (self.counts @ prior.mean).astype(float)
        self._covariance = self._compute_gram(self.variance)
        self.sites = self._fit(np.array([1, *(signs[n] for n in used)]), [-1, *used], start)

    def compute_noise(self, edit_count: Any) -> Any:
        """Return the residual variance, which grows with the edit count."""
        return self.bag.scale**2 * self._settings.noise * (edit_count + 0.5)

    def _compute_gram(self, variance: Array) -> Array:
        scaled = self.counts * np.sqrt(variance)
        return _add_diagonal((scaled @ scaled.T).astype(float), self._noise)

    def _fit(self, signs: Array, history_indices: list[int], start: Sites | None) -> Sites:
        """Run damped, parallel expectation propagation from the `start` sites."""
        precision, weighted_mean = (
            np.full(len(signs), MIN_PRECISION),
            MIN_PRECISION * self._expected,
        )
        iterations = 3 if len(signs) == 1 else 8
        if start is not None:
            dropped = max(0, bisect_left(start.history_indices, history_indices[:2][-1]) - 1)
            kept = np.r_[0, 1 + dropped : len(start.history_indices)]
            if len(kept) == len(signs) and not dropped:
                return start
            kept = kept[: len(signs)]  # A resumed run may map fewer predictions to classes.
            precision[: len(kept)] = 1 / start.variance[kept]
            weighted_mean[: len(kept)] = start.margin[kept] / start.variance[kept]
            iterations = 3
        for _ in range(iterations):
            inverse = invert_matrix(_add_diagonal(self._covariance, 1 / precision))
            diagonal = inverse.diagonal()
            # The cavity distribution: each margin given all other observations.
            mean = (
                weighted_mean / precision
                - inverse @ (weighted_mean / precision - self._expected) / diagonal
            )
            variance = np.maximum(1 / diagonal - 1 / precision, self._noise)
            slope, curve = compute_truncation(mean, variance, signs)
            new_precision = np.maximum(curve / (1 - variance * curve), MIN_PRECISION)
            precision += DAMPING * (new_precision - precision)
            weighted_mean += DAMPING * (
                new_precision * mean + slope * (1 + variance * new_precision) - weighted_mean
            )
        return Sites(weighted_mean / precision, 1 / precision, np.array(history_indices))

    def whiten(self) -> tuple[Array, Array]:
        """Return the counts and site residuals, decorrelated across observations."""
        root = _invert_cholesky(_add_diagonal(self._covariance, self.sites.variance)).astype(
            np.float32
        )
        return root @ self.counts, root @ (self.sites.margin - self._expected).astype(np.float32)

    def compute_precision(self) -> Array:
        """Return the sites' precision as evidence about the shared word values."""
        return invert_matrix(
            _add_diagonal(self._compute_gram(self.context), self.sites.variance)
        ).astype(np.float32)


class GaussianPosterior:
    """A probit model's posterior, with one rank-one downdate per observation."""

    def __init__(self, model: PairwiseProbitModel) -> None:
        counts, residuals = model.whiten()
        self._prior_variance, self._noise = model.variance, model.compute_noise
        self._downdates = counts * model.variance
        self.mean = model.prior.mean + residuals @ self._downdates
        self.variance = model.variance - np.square(self._downdates).sum(axis=0)

    def compute_flip_scores(self, counts: Array, edit_count: Array) -> Array:
        """Return how many standard deviations each text's margin lies below zero."""
        explained = np.square(counts @ self._downdates.T).sum(axis=1)
        unexplained = np.maximum(np.square(counts) @ self._prior_variance - explained, 0)
        scores: Array = -(counts @ self.mean) / np.sqrt(unexplained + self._noise(edit_count))
        return scores

    def observe(self, counts: Array, edit_count: int, sign: int) -> None:
        shift = counts * self._prior_variance - (self._downdates @ counts) @ self._downdates
        variance = max(float(counts @ shift), 0) + self._noise(edit_count)
        slope, curve = compute_truncation(float(counts @ self.mean), variance, sign)
        downdate = shift * np.float32(curve**0.5)
        self.mean += shift * np.float32(slope)
        self.variance -= downdate**2
        self._downdates = np.concatenate([self._downdates, downdate[None]])


def compute_truncation(mean: Any, variance: Any, sign: Any) -> tuple[Any, Any]:
    """Observing a Gaussian's sign shifts its mean by var * slope, its variance by -var² * curve."""
    z = sign * mean / variance**0.5
    hazard = np.exp(-0.5 * z * z - log_ndtr(z)) / (2 * np.pi) ** 0.5
    return sign * hazard / variance**0.5, np.minimum(hazard * (z + hazard), 0.98) / variance


def invert_matrix(matrix: Array) -> Array:
    root = _invert_cholesky(matrix)
    inverse: Array = root.T @ root
    return inverse


def _invert_cholesky(matrix: Array) -> Array:
    root, indefinite = lapack.dpotrf(matrix, lower=1)
    if indefinite:  # float32 rounding can make a very long text's covariance indefinite.
        return _invert_cholesky(_add_diagonal(matrix, 1e-5 * np.abs(matrix).max()))
    inverse: Array = lapack.dtrtri(root, lower=1)[0]
    return inverse


def _add_diagonal(matrix: Array, diagonal: Array) -> Array:
    added = matrix.copy()
    added.flat[:: len(added) + 1] += diagonal
    return added
