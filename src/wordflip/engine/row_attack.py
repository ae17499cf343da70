"""Runs a search on one row. It counts the queries and decides success; the method does neither."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from wordflip.data.label_sets import Label, require_label
from wordflip.edits import EditableText, get_flip_kind
from wordflip.engine import noise
from wordflip.engine.goal import GoalFunction
from wordflip.engine.oracle import Oracle, hash_input
from wordflip.engine.query_budget import QueryBudget
from wordflip.engine.scheduler import BatchCoroutine
from wordflip.engine.validator import FlipValidator
from wordflip.errors import InputError
from wordflip.methods.base import EXHAUSTED, MINIMAL, PAUSED, Answer, Search
from wordflip.methods.steps import count_edit_combinations
from wordflip.runs.results import Outcome
from wordflip.text import EditSet, Input
from wordflip.victims import Prediction

STALLED = "stalled"
MAX_CONSECUTIVE_CACHE_HITS = 500
MAX_HELD_EDITS = 3


@dataclass(frozen=True)
class AttackContext:
    """What all rows of a shard share."""

    oracle: Oracle
    goal: GoalFunction
    validator: FlipValidator | None
    is_noisy: bool
    needs_confirmation: bool
    """Whether a flip must hold when it is queried alone."""
    keeps_history: bool


@dataclass(slots=True)
class AttackState:
    """The best flip so far: of one kind, or of any."""

    best: Answer | None = None
    cost: float = float("inf")
    improvements: list[tuple[int, int]] = field(default_factory=list)
    """The query number and edit count of each flip that cost less than any before."""


class RowAttack:
    """A method sees it as `example.account`."""

    def __init__(
        self,
        context: AttackContext,
        text: EditableText,
        label: Label,
        cap: int,
        budget: int,
        similarity: Callable[[EditSet], float],
    ) -> None:
        self.text, self.label, self.cap = text, label, cap
        self.budget = QueryBudget(context.oracle, text.original, label, budget)
        self.states: dict[Outcome, AttackState] = {
            "wrong": AttackState(),
            "fallback": AttackState(),
        }
        self.states_by_kind: dict[tuple[Outcome, str], AttackState] = {}
        self.single_flips: list[Answer] = []
        """Every valid flip that has one edit."""
        self.held_edits: list[EditSet] = []
        """The first few single edits that kept the label."""
        self.history: list[Answer] = []
        self.rejected_edits: set[tuple[int, str]] = set()
        self.rejected_flips: list[tuple[Answer, str]] = []
        self.draws: dict[str, Answer] = {}
        """For some kinds, the answer to an edit drawn at random."""
        self.has_unanswered_edit = False
        """Whether an edit set within the cap got no label, or one that is not a class."""
        self._context, self._similarity = context, similarity
        self._stop_reason: str | None = None
        self._validity: dict[bytes, bool] = {}
        self._untried_count = count_edit_combinations(text.options, cap, budget)

    @property
    def query_count(self) -> int:
        return self.budget.query_count

    @property
    def remaining(self) -> int:
        return self.budget.remaining

    @property
    def best(self) -> Answer | None:
        """The best flip to a wrong label. A flip to the fallback label ends no search."""
        return self.states["wrong"].best

    @property
    def state(self) -> AttackState:
        """The state of the flip to report."""
        return self.states["wrong" if self.best else "fallback"]

    def get_outcome(self, flip: Answer) -> Outcome:
        return self._context.goal.get_outcome(require_label(flip.label))

    @property
    def stop_reason(self) -> str | None:
        """None while a higher pass limit would let the search continue."""
        return self.budget.failure or self._stop_reason

    def run_search(self, search: Search[str | None]) -> BatchCoroutine[None]:
        """Serve a search's requests until it returns or the pass limit is reached."""
        cache_hits = 0
        with closing(search):
            try:
                request = next(search)
                while cache_hits < MAX_CONSECUTIVE_CACHE_HITS and self._untried_count != 0:
                    query_count = self.query_count
                    answers = yield from self.query_edit_sets(request)
                    if self.budget.failure or len(answers) < len(request):
                        return
                    is_cached = self.query_count == query_count
                    cache_hits = cache_hits + max(1, len(request)) if is_cached else 0
                    request = search.send(list(map(self._hide_fallback, answers)))
                self._stop_reason = STALLED
            except StopIteration as stop:
                reason = stop.value or (STALLED if self.remaining else None)
                self._stop_reason = None if reason == PAUSED else reason
        if self._untried_count == 0:
            self._stop_reason = MINIMAL if self.best else EXHAUSTED

    def _hide_fallback(self, answer: Answer) -> Answer:
        """A method sees a flip to the fallback label as no change, so that it searches on."""
        if answer.flipped and self.get_outcome(answer) == "fallback":
            return Answer(answer.edits, self.label, flipped=False, valid=False)
        return answer

    def query_sample(self, edit_sets: Sequence[EditSet]) -> BatchCoroutine[list[Answer]]:
        """Return all answers or none. A part would favor cached edits, which flip more often."""
        answers = yield from self.query_edit_sets(edit_sets)
        return answers if len(answers) == len(edit_sets) and not self.budget.failure else []

    def query_edit_sets(self, request: Sequence[EditSet]) -> BatchCoroutine[list[Answer]]:
        """Query the longest prefix of `request` that is within the pass limit."""
        if isinstance(request, dict):
            raise InputError("The method yielded one edit set. Yield a list: [{position: word}].")
        keys, uncached = self._select_within_budget(request)
        yield from self._context.oracle.fetch_predictions(uncached)
        answers, flips = [], []
        for edits, key in zip(request, keys, strict=False):
            answers.append(answer := self._create_answer(edits, key))
            if answer.valid and key:
                flips.append((len(answers) - 1, key, self.query_count))
        for index, key, query_number in flips:
            if key not in self._validity:
                self._validity[key] = yield from self._validate_flip(answers[index], query_number)
            if not self._validity[key]:
                answers[index] = answers[index]._replace(valid=False)
        return answers

    def _select_within_budget(
        self, request: Sequence[EditSet]
    ) -> tuple[list[bytes | None], dict[bytes, Input]]:
        """Return each edit set's key, or None for a rejected edit, and the texts to query."""
        keys: list[bytes | None] = []
        uncached: dict[bytes, Input] = {}
        for edits in request:
            if self.rejected_edits and not self.rejected_edits.isdisjoint(edits.items()):
                keys.append(None)
                continue
            key = hash_input(item := self.text.render(edits))
            if key not in self.budget.predictions and key not in uncached:
                if len(uncached) >= self.remaining:
                    break
                uncached[key] = item
            keys.append(key)
        return keys, uncached

    def _create_answer(self, edits: EditSet, key: bytes | None) -> Answer:
        if key is None or key in self.budget.predictions:
            return self._interpret_label(edits, self.budget.predictions[key] if key else None)
        label = self.budget.count_query(key)
        if label is None and not self.budget.failure and self._is_allowed(edits):
            self.has_unanswered_edit = True
        if self._untried_count and self._is_allowed(edits):
            self._untried_count -= 1
        has_room = len(self.held_edits) < MAX_HELD_EDITS
        if has_room and label == self.label and len(edits) == 1 and self._is_allowed(edits):
            self.held_edits.append(dict(edits))
        answer = self._interpret_label(edits, label)
        if self._context.keeps_history:
            self.history.append(self._hide_fallback(answer))
        return answer

    def _interpret_label(self, edits: EditSet, label: Label | None) -> Answer:
        flipped = label is not None and self._context.goal.is_flip(self.label, label)
        return Answer(edits, label, flipped, flipped and self._is_allowed(edits))

    def _is_allowed(self, edits: EditSet) -> bool:
        return self.text.is_allowed(self.text.resolve_conflicts(edits), self.cap)

    def _validate_flip(self, flip: Answer, query_number: int) -> BatchCoroutine[bool]:
        """Return whether a flip within the cap counts. Keep it if it is the best of its kind."""
        # A copy, so that a bug in a method cannot alter a flip after it was seen.
        flip = flip._replace(edits=dict(self.text.resolve_conflicts(flip.edits)))
        is_noisy, validator = self._context.is_noisy, self._context.validator
        if validator and (violation := (yield from validator.validate(self.text, flip.edits))):
            self.rejected_edits.update((i, flip.edits[i]) for i in violation.positions)
            if not is_noisy or (not self.rejected_flips and (yield from self._confirm_flip(flip))):
                self.rejected_flips.append((flip, violation.reason))
            return False
        kind = get_flip_kind(self.text.get_kind(*edit) for edit in flip.edits.items())
        outcome, cost = self.get_outcome(flip), self.text.get_cost(flip.edits)
        kind_state = self.states_by_kind.get((outcome, kind), AttackState())
        if is_noisy and cost < kind_state.cost:
            if not (yield from self._confirm_flip(flip)):
                return False
            query_number = self.query_count
        self.states_by_kind[outcome, kind] = kind_state
        if len(flip.edits) == 1:
            self.single_flips.append(flip)
        previous = self.state.best
        for state in (kind_state, self.states[outcome]):
            if cost < state.cost:
                state.best, state.cost = flip, cost
                state.improvements.append((query_number, len(flip.edits)))
            elif cost == state.cost and not is_noisy and self._is_more_similar(flip, state.best):
                state.best = flip
        if self._context.needs_confirmation:
            yield from self._confirm_secondary_flip(previous if self.state.best is flip else flip)
        return True

    def _confirm_secondary_flip(self, flip: Answer | None) -> BatchCoroutine[None]:
        """Query a kind's best flip alone, or drop it. A later stage confirms the row's best."""
        for key, state in list(self.states_by_kind.items()):
            if flip and state.best is flip:
                can_query = self.budget.can_repeat and not self.text.has_only_substitutions
                item = self.text.render(flip.edits)
                if not can_query or flip.label != (yield from self.budget.repeat_query(item, 1)):
                    del self.states_by_kind[key]

    def _is_more_similar(self, flip: Answer, other: Answer | None) -> bool:
        """Only words have embeddings. Among other edits of equal cost, the first is kept."""
        return (
            other is not None
            and all(self.text.is_substitution(*e) for f in (flip, other) for e in f.edits.items())
            and self._similarity(flip.edits) > self._similarity(other.edits)
        )

    def _confirm_flip(self, flip: Answer) -> BatchCoroutine[bool]:
        """Repeat the query on a noisy victim, within the row's budget."""
        item = self.text.render(flip.edits)
        predictions: list[Prediction] = []
        while -2 <= noise.compute_vote_margin(predictions, flip.label) < noise.MIN_VOTE_MARGIN:
            if not self.budget.can_repeat:
                return False
            predictions.append((yield from self.budget.repeat_query(item, 1 + len(predictions))))
        return noise.compute_vote_margin(predictions, flip.label) > 0
