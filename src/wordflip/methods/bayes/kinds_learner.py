"""One shard's search across kinds: single edits, then combinations, then single edits again."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from wordflip.methods.base import Corpus, Example, Learner, Pass, Search, Snapshot
from wordflip.methods.bayes.arrays import Array
from wordflip.methods.bayes.combinations import CombinationView
from wordflip.methods.bayes.edit_model import EditModel, Observations
from wordflip.methods.bayes.edit_table import MIN_TRIAL_COUNT, STATIC_FEATURES, EditTable
from wordflip.methods.bayes.learner import ProbitLearner, plan_passes
from wordflip.methods.bayes.sensitivity import MAX_ENTRIES, select_top_entries
from wordflip.methods.bayes.settings import BayesSettings
from wordflip.methods.bayes.single_edits import SingleEditSearch

MIN_COARSE_BUDGET = 50
"""With fewer queries a row, a coarse search after the first single edits would lose flips."""


class KindsLearner(Learner):
    """Its state is rebuilt on resume by `passes` and the searches, never by `learn`."""

    def __init__(self, examples: Sequence[Example], settings: BayesSettings) -> None:
        self._settings, self._table = settings, EditTable(examples)
        self._searches = {e: SingleEditSearch(e, self._table, settings) for e in examples}
        self._features: Array | None = None
        self._model: EditModel | None = None
        self._views: dict[Example, CombinationView] = {}
        self._probit: ProbitLearner | None = None
        self._is_combining = False

    def passes(
        self, examples: Sequence[Example], budget: int, remaining_budget: float
    ) -> Iterator[Pass]:
        yield from self._plan_single_passes(examples, budget, remaining_budget, False)
        is_coarse = min(budget, remaining_budget / len(examples)) >= MIN_COARSE_BUDGET
        waiting = [search for search in self._searches.values() if search.awaits_combination]
        for search in waiting:
            view = CombinationView(search.example, self._table, self._predict_flips(search))
            search.may_combine = search.awaits_combination = False
            if len(view.example.options) > 1 and view.example.budget > 0:
                self._views[search.example] = view
        if narrowed := [view.example for view in self._views.values()]:
            self._probit = ProbitLearner(narrowed, self._settings, is_coarse)
            self._is_combining = True
            views = {view.example: view for view in self._views.values()}
            yield Pass([], 0)  # For the probit model's first fit.
            for selected, limit in self._probit.passes(narrowed, budget, remaining_budget):
                for example in selected:
                    views[example].pass_limit = limit
                yield Pass([views[example].source for example in selected], budget)
            self._is_combining = False
        resumed = [search.example for search in waiting]
        yield from self._plan_single_passes(resumed, budget, remaining_budget, is_coarse)

    def _plan_single_passes(
        self, examples: Sequence[Example], budget: int, remaining_budget: float, is_coarse: bool
    ) -> Iterator[Pass]:
        def get_priority(example: Example) -> float:
            search = self._searches[example]
            return -1 if search.awaits_combination else search.get_priority()

        return plan_passes(examples, budget, remaining_budget, get_priority, is_coarse)

    def learn(self, last: Snapshot | None, examples: Sequence[Example], corpus: Corpus) -> Snapshot:
        # Across kinds, contextual embeddings find about as many flips and take most of the time.
        corpus = replace(corpus, encoder=corpus.static_encoder or corpus.encoder)
        arrays = {name: array for name, array in (last or {}).items() if name != "edit_features"}
        if self._is_combining and self._probit:
            narrowed = [view.example for view in self._views.values()]
            own = {name: array for name, array in arrays.items() if name.startswith("edit_")}
            return own | dict(self._probit.learn(arrays, narrowed, corpus))
        if self._features is None:
            # Stored, because computing them again on resume could round differently.
            features = self._table.compute_features(corpus, self._settings).astype(np.float16)
            model = EditModel.create(self._table, arrays)
            return arrays | model.to_snapshot(self._table) | {"edit_features": features}
        model = EditModel.from_snapshot(arrays)
        if self._settings.share and (observations := self.collect_observations()):
            model.fit(self._table, observations)
        return arrays | model.to_snapshot(self._table)

    def collect_observations(self) -> Observations | None:
        entries = [entry for search in self._searches.values() for entry in search.observations]
        if not entries or self._features is None:
            return None
        indices, histories, flipped = map(np.array, zip(*entries, strict=True))
        return Observations(indices, np.hstack([self._features[indices], histories]), flipped)

    def _load_snapshot(self, snapshot: Snapshot) -> tuple[EditModel, Array]:
        if self._features is None:
            self._features = snapshot["edit_features"].astype(np.float32)
        self._model = EditModel.from_snapshot(snapshot)
        return self._model, self._features

    def searcher(self, snapshot: Snapshot, corpus: Corpus) -> Callable[[Example], Search[str]]:
        model, features = self._load_snapshot(snapshot)
        if self._is_combining and self._probit:
            # The empty pass comes before the snapshot has a probit model.
            get_search = cache(partial(self._probit.searcher, snapshot, corpus))
            return lambda example: self._views[example].run(get_search())
        ids = self._table.edit_ids
        queried = [index for s in self._searches.values() for index, _, _ in s.observations]
        trial_counts = np.bincount(ids[queried], minlength=len(self._table.edits))
        is_new = (trial_counts < MIN_TRIAL_COUNT)[ids] & self._table.is_recurring
        return lambda example: self._searches[example].search(model, features, is_new)

    def _predict_flips(self, search: SingleEditSearch) -> Array:
        assert self._model and self._features is not None
        return search.predict_flips(self._model, self._features)

    def conclude(
        self, snapshot: Snapshot, examples: Sequence[Example], corpus: Corpus
    ) -> dict[str, Any]:
        table, (_, features) = self._table, self._load_snapshot(snapshot)
        losses = features[:, STATIC_FEATURES.index("margin loss")]
        words: Counter[tuple[str, ...]] = Counter()
        swaps: Counter[tuple[str, ...]] = Counter()
        for example, search in self._searches.items():
            span, probabilities = search.span, self._predict_flips(search)
            if (is_everyday := table.is_everyday[span] > 0).any():
                kinds = table.kinds[span][is_everyday]
                counts = np.bincount(kinds)
                sums = np.bincount(kinds, probabilities[is_everyday])
                example.fragility = float(np.mean(sums[counts > 0] / counts[counts > 0]))
            if example.account.best:
                example.notes["weights"] = _list_weights(example, table.sites[span], losses[span])
            for index in (np.flatnonzero(probabilities == 1) + span.start).tolist():
                _, before, after, is_substitution = table.edits[table.edit_ids[index]]
                if table.sites[index] < len(example.text):
                    for label in search.lost_labels[index]:
                        words[before.lower(), label] += 1
                        swaps[before.lower(), after.lower(), label] += is_substitution
        fields = {
            "sensitive_words": select_top_entries(words, "word", "label"),
            "sensitive_swaps": select_top_entries(swaps, "before", "after", "label"),
        }
        if self._probit and sum(view.best is not None for view in self._views.values()) > len(
            words
        ):
            narrowed = [view.example for view in self._views.values()]
            return self._probit.conclude(snapshot, narrowed, corpus)
        return fields


def _list_weights(example: Example, sites: Array, losses: Array) -> list[list[float]]:
    """Return the span and the largest margin loss of the tokens that matter most."""
    weights = np.zeros(len(example.text.words))
    np.maximum.at(weights, sites, losses)
    weights = weights[: len(example.text)].round(2)
    top = sorted(i for i in np.argsort(-weights)[:MAX_ENTRIES].tolist() if weights[i] > 0)
    return [[*example.text.tokens[index][:3], float(weights[index])] for index in top]
