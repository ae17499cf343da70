"""Presents a row to the probit search, which combines edits, with only the promising options."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from wordflip.methods.base import PAUSED, Answer, Example, Search
from wordflip.methods.bayes.arrays import Array
from wordflip.methods.bayes.edit_table import EditTable

MAX_SITE_OPTIONS = 2
"""For one kind other than a substitution. The probit model cannot tell two typos apart."""
MAX_EXTRA_EDITS = 2
"""Beyond the slips that one text may have. Doubts about each edit add up."""
BUDGET_FRACTION, MIN_RESERVED_QUERIES = 0.8, 5


class CombinationView:
    """The row's account, with its own query count, limit and stop reason."""

    def __init__(self, source: Example, table: EditTable, probabilities: Array) -> None:
        self.source, account = source, source.account
        options, cap = _select_options(source, table, probabilities)
        budget = source.budget - account.query_count
        if (1 - BUDGET_FRACTION) * budget >= MIN_RESERVED_QUERIES:
            budget = round(BUDGET_FRACTION * budget)
        self.example = replace(source, options=options, cap=cap, budget=budget, account=self)
        self.pass_limit = 0
        self._stop_reason: str | None = None
        self._first_query, self._history_length = account.query_count, len(account.history)
        self._history = [
            answer for answer in account.history if all(map(self._is_option, answer.edits.items()))
        ]

    def _is_option(self, edit: tuple[int, str]) -> bool:
        return edit[1] in self.example.options.get(edit[0], ())

    @property
    def query_count(self) -> int:
        return self.source.account.query_count - self._first_query

    @property
    def remaining(self) -> int:
        limit = min(self.pass_limit, self.example.budget)
        return max(0, min(self.source.account.remaining, limit - self.query_count))

    @property
    def best(self) -> Answer | None:
        return self.source.account.best

    @property
    def stop_reason(self) -> str | None:
        return self._stop_reason or self.source.account.stop_reason

    @property
    def rejected_edits(self) -> set[tuple[int, str]]:
        return set(filter(self._is_option, self.source.account.rejected_edits))

    @property
    def history(self) -> Sequence[Answer]:
        history = self.source.account.history
        self._history += history[self._history_length :]
        self._history_length = len(history)
        return self._history

    def run(self, search: Callable[[Example], Search[str | None]]) -> Search[str]:
        """The end of this search is not the end of the row's, which returns to single edits."""
        self._stop_reason = yield from search(self.example)
        if self.query_count >= self.example.budget:
            self._stop_reason = self._stop_reason or "budget"
        return PAUSED


def _select_options(
    example: Example, table: EditTable, probabilities: Array
) -> tuple[dict[int, list[str]], int]:
    """Return options that never conflict, and a cap, such that few combinations are disallowed."""
    text = example.text
    cap = example.cap
    if any(s.is_everyday and not s.substitutes_words for _, s, _ in text.list_sites()):
        cap = min(cap, text.max_slip_count + MAX_EXTRA_EDITS)
    slips: set[str] = set()
    selected: dict[object, dict[int, list[str]]] = defaultdict(dict)
    start = table.slices[example].start
    for index in np.argsort(-probabilities, kind="stable").tolist():
        site, option = table.get_edit(start + index)
        before, source = text.words[site], text.get_source(site, option)
        if not source or (site >= len(text) and before) or option.lower() == before.lower():
            continue
        by_site, limit = selected[source], source.max_edits or cap
        is_slip = source.is_everyday and not source.substitutes_words
        if is_slip and option.lower() in slips:
            continue
        is_unlimited = limit >= min(cap, text.max_slip_count if is_slip else cap)
        if site in by_site or is_unlimited or len(by_site) < limit:
            kept = by_site.setdefault(site, [])
            if source.substitutes_words or len(kept) < MAX_SITE_OPTIONS:
                kept.append(option)
                if is_slip:
                    slips.add(option.lower())
    options: dict[int, list[str]] = defaultdict(list)
    for by_site in selected.values():
        for site, kept in by_site.items():
            options[site] += (option for option in kept if option not in options[site])
    return dict(sorted(options.items())), cap
