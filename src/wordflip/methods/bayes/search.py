"""One row's search within a pass: attempts, probes and stopping rules."""

import math

from wordflip.methods.base import CONVERGED, FIRST_FLIP, MINIMAL, Search
from wordflip.methods.bayes.bag import Bag
from wordflip.methods.bayes.probit import GaussianPosterior, get_margin_sign
from wordflip.methods.bayes.proposals import Proposal, Proposer
from wordflip.methods.bayes.settings import BayesSettings
from wordflip.methods.bayes.state import SurrogateState
from wordflip.methods.steps import count_edit_sets, try_the_rest
from wordflip.text import EditSet

UNLIKELY = "a flip is unlikely"
PROBE_THRESHOLD = 0.25
"""Below this flip probability, a probe is more informative than an attempt."""
ATTEMPT_INTERVAL = 3
"""The maximum number of probes between evaluations of the best attempt."""
FINAL_BUDGET_FRACTION = 0.15
REFERENCE_BUDGET = 100
MIN_CAP, CAP_DECAY = 4, 0.75
"""How the cap shrinks when a constraint rejects a flip without naming an edit."""
MAX_SHRINK_ATTEMPTS, MAX_LOW_PROBABILITY_ATTEMPTS = 3, 5


class RowSearch:
    def __init__(self, bag: Bag, state: SurrogateState, settings: BayesSettings) -> None:
        example = bag.example
        self._example, self._state, self._settings = example, state, settings
        self._account, self._bag = example.account, bag
        history = self._account.history
        self._queried = {frozenset(a.edits.items()) for a in history if len(a.edits) <= example.cap}
        self._proposer = Proposer(bag)
        self._proposer.exclude(self._account.rejected_edits)
        # If half the budget covers every edit set, search exhaustively.
        is_exhaustive = count_edit_sets(example, example.budget // 2)
        self._min_expected_flips = 0 if is_exhaustive else settings.give_up
        # A larger budget allows more queries for minimizing a flip.
        budget_scale = max(1, example.budget / REFERENCE_BUDGET)
        self._shrink_until, self._max_shrink_attempts = (
            settings.shrink_until / budget_scale,
            MAX_SHRINK_ATTEMPTS * budget_scale,
        )
        self._set_competitor(state.get_competitors(bag)[0])

    def _set_competitor(self, competitor: str) -> None:
        self._competitor = competitor
        self._posterior = GaussianPosterior(
            self._state.build_model(self._bag, competitor, self._settings)
        )
        self._probes = self._proposer.propose_probes(self._posterior)

    def search(self) -> Search[str | None]:
        account, bag = self._account, self._bag
        temperature, last_attempt = 1.0, -math.inf
        while not (account.best and len(account.best.edits) == 1):
            if account.best and not self._settings.shrink:
                return FIRST_FLIP
            if bag.low_probability_count >= (
                self._max_shrink_attempts if account.best else MAX_LOW_PROBABILITY_ATTEMPTS
            ):
                return CONVERGED if account.best else UNLIKELY
            if not account.remaining:
                return None
            query_count, proposal = account.query_count, None
            is_probing = (
                temperature < 2 and self._example.rng.random() < self._get_probe_probability()
            )
            if (
                not is_probing
                or bag.flip_probability >= PROBE_THRESHOLD
                or query_count >= last_attempt + ATTEMPT_INTERVAL * self._get_attempt_stride()
            ):
                proposal, last_attempt = self._find_best_attempt(temperature), query_count
            if is_probing and bag.flip_probability < PROBE_THRESHOLD:
                proposal = next(self._probes)
            if proposal:
                yield from self._query(proposal)
            # Raise the sampling noise while proposals are cache hits.
            temperature = (
                temperature * 1.5
                if account.query_count == query_count
                else max(1.0, temperature / 1.2)
            )
            if temperature > 500:
                if account.best:
                    return CONVERGED
                # Even high-noise samples are duplicates, so few edit sets remain.
                return (yield from try_the_rest(self._example, self._was_queried))
        return MINIMAL

    def _get_attempt_stride(self) -> int:
        """Return how many attempt intervals one evaluation stands for."""
        return 2 if self._bag.samples_sparsely else 1

    def _get_probe_probability(self) -> float:
        """Return the probability of probing, which falls as the budget runs out."""
        remaining = self._example.budget - self._account.query_count
        if remaining <= 2:
            return 0
        return self._settings.probe_share / (
            3 if remaining <= FINAL_BUDGET_FRACTION * self._example.budget else 1
        )

    def _find_best_attempt(self, temperature: float) -> Proposal | None:
        example, bag, best = self._example, self._bag, self._account.best
        cap = len(best.edits) - 1 if best else bag.cap
        excluded = [e for s in self._queried if len(s) == 1 for e in s] if cap == 1 else []
        attempts = self._proposer.propose_attempts(self._posterior, cap, temperature, excluded)
        attempt = next((a for a in attempts if not self._was_queried(a.edits)), None)
        if attempt:
            bag.flip_probability, remaining = (
                attempt.flip_probability,
                example.budget - self._account.query_count,
            )
            threshold = self._shrink_until if best else self._min_expected_flips / remaining
            count = bag.low_probability_count + self._get_attempt_stride()
            bag.low_probability_count = count if bag.flip_probability < threshold else 0
        return attempt

    def _was_queried(self, edits: EditSet) -> bool:
        return frozenset(edits.items()) in self._queried

    def _query(self, proposal: Proposal) -> Search[None]:
        example, account, edits = self._example, self._account, proposal.edits
        query_count, best = account.query_count, account.best
        if len(edits) <= example.cap:
            self._queried.add(frozenset(edits.items()))
        [answer] = yield [edits]
        if account.best is not best:
            self._bag.flip_probability, self._bag.low_probability_count = 1.0, 0
        if answer.flipped and not answer.valid and len(edits) <= example.cap:
            self._handle_rejection(edits)
        if answer.label is None or account.query_count == query_count:
            return
        sign = get_margin_sign(example, self._competitor, answer.label)
        if sign or answer.label not in self._state.classes:
            self._posterior.observe(proposal.counts, len(edits), sign or -1)
        else:
            self._set_competitor(str(answer.label))

    def _handle_rejection(self, edits: EditSet) -> None:
        if rejected := self._account.rejected_edits & edits.items():
            self._proposer.exclude(rejected)
        elif self._example.pass_probabilities:
            self._bag.cap = min(self._bag.cap, max(MIN_CAP, int(CAP_DECAY * len(edits))))
