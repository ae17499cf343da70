"""The word values that all rows share.

A word's values are a linear function of its embedding, plus a multiple of its similarity to the
label names, plus a residual. All evidence is Gaussian, so the posterior mean solves one linear
system, which conjugate gradients solve matrix-free.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from wordflip.data.label_sets import LabelSet
from wordflip.methods.bayes.arrays import Array
from wordflip.methods.bayes.probit import PairwiseProbitModel, Prior, invert_matrix
from wordflip.methods.bayes.settings import BayesSettings
from wordflip.methods.bayes.state import GaussianEvidence, encode_classes, encode_labels
from wordflip.methods.bayes.vocabulary import Vocabulary

TEXT_MARGIN, TEXT_NOISE = 2.5, 2.0
MAX_ITERATIONS = 10
"""Conjugate gradients start from the previous solution, so a few iterations suffice."""


class Likelihood(NamedTuple):
    """A Gaussian likelihood of the values, with log gradient weighted_mean - curvature(values)."""

    weighted_mean: Array
    curvature: Callable[[Array], Array]
    precision: Array
    """The approximate marginal precision of each value."""


class Fit(NamedTuple):
    mean: Array
    gradient: Array
    """The log-likelihood gradient, derived from the residual that the features leave."""
    prior_variance: Array
    """Each word's variance before any evidence about that word."""
    solution: Array


def fit_text_values(
    vocabulary: Vocabulary, classes: Sequence[str], settings: BayesSettings
) -> Array:
    """Return the word values given only the labelled texts and the labels' names."""
    likelihood = build_text_likelihood(vocabulary, classes)
    name_features = vocabulary.compute_name_features(classes)
    precision = np.broadcast_to(likelihood.precision, name_features.shape)
    return solve_values([likelihood], precision, vocabulary, name_features, None, settings).mean


def build_text_likelihood(vocabulary: Vocabulary, classes: Sequence[str]) -> Likelihood:
    """Return a least-squares likelihood that gives each text a margin for its label."""
    texts, codes = vocabulary.texts, encode_classes(len(classes))
    indicators = encode_labels(vocabulary.labels, classes)
    if any(isinstance(label, LabelSet) for label in vocabulary.labels):
        codes = indicators - np.float32(0.5)
    else:
        codes = indicators @ (codes - codes.mean(axis=0))
    weight = np.float32(1 / TEXT_NOISE)
    transposed = texts.T
    precision = texts.power(2).sum(axis=0)[:, None] / np.float32(TEXT_NOISE + 1)
    weighted_mean = transposed @ codes * (weight * np.float32(2 * TEXT_MARGIN))
    return Likelihood(
        weighted_mean, lambda values: transposed @ (texts @ values) * weight, precision
    )


class RowEvidence:
    """One probit model's observations as evidence about the shared values."""

    def __init__(self, model: PairwiseProbitModel, word_indices: Array, contrast: Array) -> None:
        self.word_indices, self.contrast = word_indices, contrast
        self.prior, self.sites = model.prior, model.sites
        self.scores = np.flatnonzero(contrast)
        self.weight = model.compute_precision()
        information = np.square(model.whiten()[0]).sum(axis=0)[:, None] * contrast[self.scores] ** 2
        self.precision = information / np.maximum(
            1 - information * model.prior.variance[:, None], np.float32(0.05)
        )
        cells = np.flatnonzero(model.counts != 0)
        observations, words = np.divmod(cells, len(word_indices))
        self.counts = (model.counts.ravel()[cells, None] * contrast[self.scores]).ravel()
        self.columns = (word_indices[words, None] * len(contrast) + self.scores).ravel()
        self.lengths = np.bincount(observations) * len(self.scores)
        self._counts, self._observations, self._words = (
            model.counts.ravel()[cells],
            observations,
            words,
        )

    def compute_gradient(self, mean: Array) -> Array:
        """Return the log-likelihood gradient for each of the row's words at `mean`."""
        margins = np.bincount(self._observations, self._counts * mean[self._words])
        site_gradients = self.weight @ (self.sites.margin - margins)
        return np.bincount(
            self._words, self._counts * site_gradients[self._observations], len(mean)
        )

    def compute_cavity(self, fit: Fit, precision: Array) -> Prior:
        """Return the row's next prior: `fit` without the row's own observations."""
        cells, contrast = (self.word_indices[:, None], self.scores), self.contrast[self.scores]
        others = np.maximum(precision[cells] - self.precision, 0)
        variance = 1 / (1 / fit.prior_variance[self.word_indices] + others) @ contrast**2
        mean = fit.mean[cells] @ contrast
        return Prior((mean - variance * self.compute_gradient(mean)).astype(np.float32), variance)


def build_inherited_likelihood(
    evidence: GaussianEvidence, vocabulary: Vocabulary, shape: tuple[int, int]
) -> Likelihood:
    indices = [vocabulary.index[word] for word in evidence.words]
    weighted_mean, precision = np.zeros((2, *shape), np.float32)
    weighted_mean[indices] = evidence.gradient + evidence.precision * evidence.mean
    precision[indices] = evidence.precision
    return Likelihood(weighted_mean, lambda values: precision * values, precision)


def build_query_likelihood(blocks: Sequence[RowEvidence], shape: tuple[int, int]) -> Likelihood:
    counts = _build_csr(
        [b.counts for b in blocks],
        [b.columns for b in blocks],
        np.concatenate([b.lengths for b in blocks]),
        shape[0] * shape[1],
    )
    sizes = np.array([len(b.weight) for b in blocks])
    spans = zip(sizes.cumsum() - sizes, sizes, strict=True)
    columns = [
        np.tile(np.arange(offset, offset + size, dtype=np.int32), size) for offset, size in spans
    ]
    width = int(sizes.sum())
    weight = _build_csr([b.weight.ravel() for b in blocks], columns, sizes.repeat(sizes), width)
    precision = np.zeros(shape, np.float32)
    for block in blocks:
        precision[block.word_indices[:, None], block.scores] += block.precision
    transposed = counts.T

    def apply_transpose(margins: Array) -> Array:
        return np.reshape(transposed @ (weight @ margins), shape)

    margins = np.concatenate([b.sites.margin for b in blocks], dtype=np.float32)
    return Likelihood(
        apply_transpose(margins), lambda values: apply_transpose(counts @ values.ravel()), precision
    )


def _build_csr(
    data: list[Array], columns: list[Array], lengths: Array, width: int
) -> sparse.csr_array:
    starts = np.concatenate([[0], lengths.cumsum()], dtype=np.int32)
    parts = np.concatenate(data), np.concatenate(columns, dtype=np.int32), starts
    return sparse.csr_array(parts, shape=(len(lengths), width))


def solve_values(
    likelihoods: Sequence[Likelihood],
    precision: Array,
    vocabulary: Vocabulary,
    name_features: Array,
    start: Array | None,
    settings: BayesSettings,
) -> Fit:
    """Return the posterior. The unknowns are scaled to have standard normal priors."""
    residual_std = vocabulary.residual_std
    features, name_features = (
        vocabulary.features * np.float32(settings.embedding**0.5),
        name_features * np.float32(settings.names / 4),
    )
    dims, scores = features.shape[1], name_features.shape[1]

    def split_unknowns(x: Array) -> tuple[Array, Array, Array]:
        return x[:1], x[1 : 1 + dims * scores].reshape(dims, -1), x[1 + dims * scores :]

    def compute_values(x: Array) -> Array:
        by_name, by_feature, residual = split_unknowns(x)
        result: Array = (
            name_features * by_name
            + features @ by_feature
            + residual.reshape(name_features.shape) * residual_std
        )
        return result

    def apply_transpose(weighted_mean: Array) -> Array:
        return np.concatenate(
            [
                [np.vdot(weighted_mean, name_features)],
                (features.T @ weighted_mean).ravel(),
                (weighted_mean * residual_std).ravel(),
            ]
        )

    def apply_curvature(values: Array) -> Array:
        return sum((part.curvature(values) for part in likelihoods), np.zeros_like(name_features))

    # The covariance under independent observations: preconditioner and variance estimate.
    shrinkage = 1 / (1 + precision * residual_std**2)
    weighted_features = features * np.sqrt((precision * shrinkage).mean(axis=1, keepdims=True))
    covariance = invert_matrix(np.eye(dims) + weighted_features.T @ weighted_features).astype(
        np.float32
    )
    del weighted_features  # As large as the features.
    name_variance = 1 / (1 + np.vdot(name_features * name_features, precision))

    def precondition(x: Array) -> Array:
        by_name, by_feature, residual = split_unknowns(x)
        scaled = (
            by_name * name_variance,
            (covariance @ by_feature).ravel(),
            residual * shrinkage.ravel(),
        )
        return np.concatenate(scaled)

    rhs = apply_transpose(
        sum(part.weighted_mean for part in likelihoods) - apply_curvature(name_features)
    )
    shape = len(rhs), len(rhs)
    if start is not None and len(start) != len(rhs):
        start = None
    solution, _ = cg(
        LinearOperator(
            shape,
            lambda x: x + apply_transpose(apply_curvature(compute_values(x))),
            dtype=np.float32,
        ),
        rhs,
        x0=start,
        M=LinearOperator(shape, precondition, dtype=np.float32),
        rtol=1e-3,
        maxiter=MAX_ITERATIONS * (3 if start is None else 1),
    )
    prior_variance = residual_std**2 + covariance.trace() / dims * np.square(features).sum(
        axis=1, keepdims=True
    )
    gradient = split_unknowns(solution)[2].reshape(name_features.shape) / residual_std
    return Fit(name_features + compute_values(solution), gradient, prior_variance, solution)
