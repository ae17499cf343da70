"""A logistic model of whether one edit flips its row, shared by all rows and kinds.

An edit's logit is a linear function of its features, with weights for each kind around shared
ones, plus an effect for its label, its word, its replacement, and pairs of those.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from wordflip.methods.base import Snapshot
from wordflip.methods.bayes.arrays import Array, decode_json, encode_json
from wordflip.methods.bayes.edit_table import STATIC_FEATURES, EditTable

HISTORY_FEATURES = (
    "log misses at the site, of this kind",
    "log misses at the site",
    "log misses of this kind",
    "log misses in the row",
    "a flip at the site",
    "a flip of this kind",
    "a flip in the row",
)
STATIC_COUNT = len(STATIC_FEATURES)
FEATURE_COUNT = STATIC_COUNT + len(HISTORY_FEATURES)

# From `python -m benchmarks.kinds fit`, on train rows.
PRIOR_WEIGHTS = (
    -2.9,
    -0.3,
    -1.4,
    1.3,
    -0.1,
    -0.1,
    0.3,
    0.2,
    -0.2,
    0.3,
    -1.6,
    0.2,
    -0.8,
    2.3,
    -0.2,
    2.1,
)
PRIOR_KIND_BIASES = {"case": -2.7, "chat": 0.3, "filler": 0.7, "grammar": -1.9, "typo": 0.4}
SHARED_VARIANCES = (1.0, *[0.1] * (FEATURE_COUNT - 1))
KIND_VARIANCES = (1.5, *[0.1] * (FEATURE_COUNT - 1))
EFFECT_VARIANCES = (0.3, 0.3, 0.8, 0.3, 0.6, 0.8, 0.3)
"""In the order of `EditTable.effect_ids`."""
_NEWTON_STEP_COUNT = 3


class Observations(NamedTuple):
    indices: Array
    """Into the edit table."""
    features: Array
    """As they were when the edit was queried."""
    flipped: Array


@dataclass
class EditModel:
    prior: Array
    """The prior mean of each kind's weights."""
    offsets: Array
    """From the prior mean: the shared offset, then each kind's own."""
    effects: list[Array]

    @classmethod
    def create(cls, table: EditTable, last: Snapshot) -> Self:
        """Start from the weights in `last`, which an earlier shard or run may have learned."""
        prior = np.tile(np.array(PRIOR_WEIGHTS, np.float32), (len(table.kind_names), 1))
        prior[:, 0] += [PRIOR_KIND_BIASES.get(kind, 0) for kind in table.kind_names]
        if "edit_kinds" in last and last["edit_prior"].shape[1] == FEATURE_COUNT:
            weights = cls.from_snapshot(last).weights
            for kind, learned in zip(decode_json(last["edit_kinds"]), weights, strict=True):
                if kind in table.kind_names:
                    prior[table.kind_names.index(kind)] = learned
        effects = [np.zeros(ids.max() + 1, np.float32) for ids in table.effect_ids]
        return cls(prior, np.zeros((len(prior) + 1, FEATURE_COUNT), np.float32), effects)

    @classmethod
    def from_snapshot(cls, arrays: Snapshot) -> Self:
        effects = np.zeros(arrays["edit_effect_ends"][-1], np.float32)
        effects[arrays["edit_effect_indices"]] = arrays["edit_effects"]
        parts = np.split(effects, arrays["edit_effect_ends"][:-1])
        return cls(arrays["edit_prior"], arrays["edit_offsets"].copy(), parts)

    def to_snapshot(self, table: EditTable) -> dict[str, Array]:
        effects = np.concatenate(self.effects)
        indices = np.flatnonzero(effects).astype(np.int32)
        return {
            "edit_kinds": encode_json(table.kind_names),
            "edit_prior": self.prior,
            "edit_offsets": self.offsets,
            "edit_effects": effects[indices],
            "edit_effect_indices": indices,
            "edit_effect_ends": np.cumsum([len(part) for part in self.effects]),
        }

    @property
    def weights(self) -> Array:
        return np.asarray(self.prior + self.offsets[0] + self.offsets[1:])

    def compute_logits(self, table: EditTable, indices: Array | slice, features: Array) -> Array:
        """`features` may stop after the static ones."""
        weights = self.weights[table.kinds[indices], : features.shape[1]]
        logits: Array = np.einsum("ij,ij->i", features, weights)
        for effects, ids in zip(self.effects, table.effect_ids, strict=True):
            logits += effects[ids[indices]]
        return logits

    def fit(self, table: EditTable, observations: Observations) -> None:
        """Move towards the posterior mode, by Newton steps on one block of parameters at a time."""
        indices, features, flipped = observations
        for _ in range(_NEWTON_STEP_COUNT):
            self._update_weights(table, observations)
            logits = self.compute_logits(table, indices, features)
            for effects, all_ids, variance in zip(
                self.effects, table.effect_ids, EFFECT_VARIANCES, strict=True
            ):
                ids, probabilities = all_ids[indices], expit(logits)
                gradient = np.bincount(ids, flipped - probabilities, len(effects))
                curvature = np.bincount(ids, probabilities * (1 - probabilities), len(effects))
                step = ((gradient - effects / variance) / (curvature + 1 / variance)).clip(-1, 1)
                effects += step
                logits += step[ids]

    def _update_weights(self, table: EditTable, observations: Observations) -> None:
        indices, features, flipped = observations
        probabilities = expit(self.compute_logits(table, indices, features))
        precisions = 1 / np.array([SHARED_VARIANCES, *[KIND_VARIANCES] * len(self.prior)])
        gradient = -precisions * self.offsets
        hessian = np.diag(precisions.ravel()).reshape(2 * precisions.shape)
        kinds = table.kinds[indices]
        for kind in np.unique(kinds).tolist():
            x, p = features[selected := kinds == kind], probabilities[selected]
            block = (x * (p * (1 - p))[:, None]).T @ x
            for row in (0, kind + 1):
                gradient[row] += (flipped[selected] - p) @ x
                hessian[row, :, 0] += block
                hessian[row, :, kind + 1] += block
        step = np.linalg.solve(hessian.reshape(gradient.size, -1), gradient.ravel())
        self.offsets += step.reshape(gradient.shape) / max(1, np.abs(step).max())
