"""One row's search over single edits of every kind, the most probable flip first."""

import numpy as np
from scipy.special import expit

from wordflip.data.label_sets import get_members
from wordflip.methods.base import EXHAUSTED, MINIMAL, PAUSED, Answer, Example, Search
from wordflip.methods.bayes.arrays import Array
from wordflip.methods.bayes.edit_model import HISTORY_FEATURES, STATIC_COUNT, EditModel
from wordflip.methods.bayes.edit_table import EditTable
from wordflip.methods.bayes.search import UNLIKELY
from wordflip.methods.bayes.settings import BayesSettings

JITTER = 0.2
"""The standard deviation of a logit's noise, so that rows in one pass try different edits."""
MAX_SINGLE_FRACTION = 0.3
"""The fraction of its budget that a row may spend before it tries edits in combination."""
COMBINATION_THRESHOLD = 0.01
"""For each edit that the cap allows: the flip probability below which combinations come first."""
MAX_COMBINATION_THRESHOLD = 0.05
FRAGMENT_BONUS = 10
"""The logit that puts the fragments of a flip before all other edits, to shrink it."""
_LOG_COUNTS = np.log1p(np.arange(1024, dtype=np.float32))


class SingleEditSearch:
    def __init__(self, example: Example, table: EditTable, settings: BayesSettings) -> None:
        self.example, self._table, self._settings = example, table, settings
        self.span = span = table.slices[example]
        self._sites, self._kinds = table.sites[span], table.kinds[span]
        self._bonus = np.log(table.pass_probabilities[span])
        self._bonus += JITTER * example.np_rng.standard_normal(len(self._sites), np.float32)
        self._history = np.zeros((len(HISTORY_FEATURES), len(self._sites)), np.float32)
        self._miss_counts = np.zeros((4, len(self._sites)), np.int32)
        self._known = np.full(len(self._sites), np.nan, np.float32)
        """For each queried edit, 1 if it was a valid flip, else 0."""
        self.observations: list[tuple[int, Array, bool]] = []
        self.lost_labels: dict[int, list[str]] = {}
        """For each valid flip, by its index in the table."""
        self.flip_probability = 1.0
        self.may_combine = example.cap > 1
        self.awaits_combination = False

    def search(self, model: EditModel, features: Array, is_new: Array) -> Search[str]:
        """`is_new` marks the table's recurring edits that few rows have tried yet."""
        account = self.example.account
        static, weights = self._compute_terms(model, features)
        while account.remaining:
            scores = static + np.einsum("ij,ij->j", self._history, weights) + self._bonus
            index = int(scores.argmax())
            self.flip_probability = float(expit(scores[index]))
            if self._should_combine():
                self.awaits_combination = True
                return PAUSED
            if self.flip_probability < self._get_min_probability():
                scores[~self._find_required(is_new)] = -np.inf
                index = int(scores.argmax())
            if scores[index] == -np.inf or (account.best and not self._settings.shrink):
                if account.best:
                    return MINIMAL
                return UNLIKELY if np.isnan(self._known).any() else EXHAUSTED
            site, option = self._table.get_edit(self.span.start + index)
            [answer] = yield [{site: option}]
            self._observe(index, answer)
        return PAUSED

    def _get_min_probability(self) -> float:
        """A first flip is worth more than a flip of another kind."""
        account, give_up = self.example.account, self._settings.give_up
        if account.best:
            return min(0.5, give_up / 2)
        # If half the budget covers every edit, trying them all proves that no single one flips.
        return 0 if 2 * len(self._sites) <= self.example.budget else min(0.5, give_up / 20)

    def _should_combine(self) -> bool:
        example = self.example
        if not self.may_combine or example.account.best:
            return False
        threshold = min(COMBINATION_THRESHOLD * example.cap, MAX_COMBINATION_THRESHOLD)
        has_spent_share = example.account.query_count >= MAX_SINGLE_FRACTION * example.budget
        return self.flip_probability < threshold or (has_spent_share and example.cap > 2)

    def _observe(self, index: int, answer: Answer) -> None:
        self._bonus[index], self._known[index] = -np.inf, answer.valid
        if answer.label is None:
            return
        self.observations.append(
            (self.span.start + index, self._history[:, index].copy(), answer.flipped)
        )
        same_site, same_kind = self._sites == self._sites[index], self._kinds == self._kinds[index]
        if answer.flipped:
            self._history[4, same_site] = self._history[5, same_kind] = self._history[6] = 1
        else:
            counts = self._miss_counts
            counts[0] += same_site & same_kind
            counts[1] += same_site
            counts[2] += same_kind
            counts[3] += 1
            _LOG_COUNTS.take(counts, out=self._history[:4], mode="clip")
        if answer.valid:
            labels, kept = get_members(self.example.label), get_members(answer.label)
            self.lost_labels[self.span.start + index] = [y for y in labels if y not in kept]
            fragments = self._find_fragments(index, same_kind & np.isnan(self._known))
            self._bonus[same_kind] = -np.inf
            self._bonus[fragments] = FRAGMENT_BONUS

    def _find_fragments(self, index: int, is_candidate: Array) -> list[int]:
        """Return the cheaper edits that are part of a flipping edit of several words."""
        text, offset = self.example.text, self.span.start
        site, option = self._table.get_edit(offset + index)
        if (cost := text.get_cost({site: option})) == 1:
            return []
        field, start, end = text.spans[site]
        return [
            other
            for other in np.flatnonzero(is_candidate).tolist()
            for other_site, part in [self._table.get_edit(offset + other)]
            for other_field, other_start, other_end in [text.spans[other_site]]
            if other_field == field
            and start <= other_start <= other_end <= end
            and part in option
            and text.get_cost({other_site: part}) < cost
        ]

    def _find_required(self, is_new: Array) -> Array:
        """Return the edits to try however improbable they are, so that no fault goes untested."""
        if self.example.account.best:
            return np.asarray(is_new[self.span] | (self._miss_counts[2] == 0))
        is_untried = (self._miss_counts[0] == 0) & ~self._table.is_recurring[self.span]
        return np.asarray(is_new[self.span] | is_untried)

    def get_priority(self) -> float:
        return self.flip_probability * (0.05 if self.example.account.best else 1)

    def _compute_terms(self, model: EditModel, features: Array) -> tuple[Array, Array]:
        static = model.compute_logits(self._table, self.span, features[self.span])
        return static, np.ascontiguousarray(model.weights[self._kinds, STATIC_COUNT:].T)

    def predict_flips(self, model: EditModel, features: Array) -> Array:
        """Return each edit's probability of a valid flip, which is 0 or 1 once it is queried."""
        static, weights = self._compute_terms(model, features)
        probabilities = expit(static + np.einsum("ij,ij->j", self._history, weights))
        probabilities *= self._table.pass_probabilities[self.span]
        return np.where(np.isnan(self._known), probabilities, self._known)
