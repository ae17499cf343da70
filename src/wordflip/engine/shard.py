"""Searches one shard of rows: in a single pass, or in a learner's series of passes."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wordflip.engine.row_attack import RowAttack
from wordflip.engine.scheduler import BatchCoroutine, Scheduler
from wordflip.methods.base import Corpus, Example, Learner, Search, Snapshot
from wordflip.runs.store import Store


@dataclass
class Shard:
    index: int
    attacks: Mapping[Example, RowAttack]
    scheduler: Scheduler
    remaining_budget: float
    """The shard's unallocated part of `--total-budget`."""
    repeat_count: int
    """How far past a pass limit a row may go to confirm a noisy victim's flip."""
    confirmation_cost: int
    """Queries to reserve for each row that flips, to confirm the flip after the search."""

    def run_pass(
        self,
        search: Callable[[Example], Search[str | None]],
        examples: Sequence[Example],
        pass_limit: int,
    ) -> None:
        limits = {
            example: pass_limit
            for example in examples
            if not example.account.stop_reason and example.account.query_count < pass_limit
        }
        self.allocate_and_run(lambda e: self.attacks[e].run_search(search(e)), limits)

    def allocate_and_run(
        self, start: Callable[[Example], BatchCoroutine[None]], pass_limits: Mapping[Example, int]
    ) -> None:
        """Allocate budget to rows in order. What one group leaves unused goes to the next."""
        pending = deque(pass_limits)
        while pending and self.remaining_budget >= 1:
            group: list[Example] = []
            while pending:
                budget, pass_limit = self.attacks[pending[0]].budget, pass_limits[pending[0]]
                limit = min(pass_limit + self.repeat_count, budget.size)
                available = self.remaining_budget - self._get_reserve(pending[0])
                if available < 1 or (group and limit - budget.query_count > available):
                    break
                budget.repeat_limit = int(min(limit, budget.query_count + available))
                budget.pass_limit = min(pass_limit, budget.repeat_limit)
                self.remaining_budget = available - (budget.repeat_limit - budget.query_count)
                group.append(pending.popleft())
            if not group:
                return
            self.scheduler.run(map(start, group))
            for example in group:
                budget = self.attacks[example].budget
                unused = budget.repeat_limit - budget.query_count
                self.remaining_budget += unused + self._get_reserve(example)

    def _get_reserve(self, example: Example) -> int:
        """A row that has a flip already holds its reserve."""
        return 0 if self.attacks[example].state.best else self.confirmation_cost

    def run_learner(
        self, learner: Learner, corpus: Corpus, budget: int, start: Snapshot | None, store: Store
    ) -> dict[str, Any]:
        """Return the fields that the learner adds to the run's summary."""
        examples = list(self.attacks)
        learner = learner.start_shard(examples, corpus)

        def load_or_learn(step: int, get_previous: Callable[[], Snapshot | None]) -> Snapshot:
            # Fitting again could round differently, and then the query log would not replay.
            if (stored := store.load_snapshot(self.index, step)) is not None:
                return stored
            learned = learner.learn(get_previous(), examples, corpus)
            store.add_snapshot(self.index, step, learned)
            return learned

        snapshot = load_or_learn(0, lambda: store.load_snapshot() or start)
        passes = learner.passes(examples, budget, self.remaining_budget)
        for step, (selected, pass_limit) in enumerate(passes, 1):
            self.run_pass(learner.searcher(snapshot, corpus), selected, min(pass_limit, budget))
            snapshot = load_or_learn(step, lambda: snapshot)  # noqa: B023 - called at once
            if self.remaining_budget < 1 or all(e.account.stop_reason for e in examples):
                break
        return learner.conclude(snapshot, examples, corpus)
