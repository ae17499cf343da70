"""One shard's passes, and the joint fit of all rows between them."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wordflip.data.label_sets import LabelSet, get_members
from wordflip.methods.base import Corpus, Example, Learner, Pass, Search, Snapshot
from wordflip.methods.bayes import values
from wordflip.methods.bayes.bag import Bag
from wordflip.methods.bayes.search import RowSearch
from wordflip.methods.bayes.sensitivity import compute_sensitivities, compute_word_weights
from wordflip.methods.bayes.settings import BayesSettings
from wordflip.methods.bayes.state import (
    UNSEEN_LABEL,
    GaussianEvidence,
    SurrogateState,
    encode_classes,
)
from wordflip.methods.bayes.vocabulary import Vocabulary, collect_words, select_texts

PASS_GROWTH, COARSE_PASS_GROWTH, MAX_PASS_QUERIES = 1.4, 2.5, 100
PRIORITY_THRESHOLDS = (0.05, 0.0)
"""The minimum priority of a row in each round, when the total budget cannot cover every row."""
MAX_INHERITED_WORDS = 10_000
"""Limits the words passed to the next shard, so that the cost of a fit is constant."""
PADDING_LABELS = ("   ", "  ", " ")
MAX_CLASS_COUNT = 256
"""A fit has a value per word and class, so above this it models a subset of the classes."""


class ProbitLearner(Learner):
    """The learner for `examples`, which must all have options. Its methods accept any subset."""

    def __init__(
        self, examples: Sequence[Example], settings: BayesSettings, is_coarse: bool = False
    ) -> None:
        """`is_coarse` saves time by fewer fits and samples, and finds flips a little later."""
        self._settings, self._is_coarse = settings, is_coarse
        self._bags = {example: Bag(example, is_coarse) for example in examples}
        self._words = collect_words(self._bags.values())
        self._vocabulary: Vocabulary | None = None
        self._finished: dict[Bag, dict[str, values.RowEvidence]] = {}

    def passes(
        self, examples: Sequence[Example], budget: int, remaining_budget: float
    ) -> Iterator[Pass]:
        return plan_passes(examples, budget, remaining_budget, self._get_priority, self._is_coarse)

    def _get_priority(self, example: Example) -> float:
        """Weight a shorter flip far below a first flip."""
        return self._bags[example].flip_probability * (0.05 if example.account.best else 1)

    def learn(self, last: Snapshot | None, examples: Sequence[Example], corpus: Corpus) -> Snapshot:
        if not examples:
            return last or {}
        state = SurrogateState.from_snapshot(last) if last and "head" in last else None
        return self._refit(state, examples, corpus).to_snapshot()

    def searcher(
        self, snapshot: Snapshot, corpus: Corpus
    ) -> Callable[[Example], Search[str | None]]:
        state = SurrogateState.from_snapshot(snapshot)
        return lambda example: RowSearch(self._bags[example], state, self._settings).search()

    def conclude(
        self, snapshot: Snapshot, examples: Sequence[Example], corpus: Corpus
    ) -> dict[str, Any]:
        if not examples:
            return {}
        state = SurrogateState.from_snapshot(snapshot)
        for example in examples:
            if example.account.best:
                example.notes["weights"] = compute_word_weights(state, self._bags[example])
        return compute_sensitivities(state, [self._bags[example] for example in examples])

    def _refit(
        self, last: SurrogateState | None, examples: Sequence[Example], corpus: Corpus
    ) -> SurrogateState:
        settings, state = self._settings, last if last and self._is_same_shard(last) else None
        if last and not state and len(last.classes) > MAX_CLASS_COUNT:
            last = None  # Inheriting each shard's classes would make the fits grow with the run.
        inherited = state.inherited if state else None
        if last and not state:
            inherited = last.current.prune(MAX_INHERITED_WORDS)
        classes = select_classes(last, list(self._bags), corpus)
        if last and inherited:
            inherited = inherited.extend_classes(len(last.classes), len(classes))
        # The labelled texts count once: later shards inherit their evidence.
        checksum = zlib.crc32(repr([text.original for text, _ in corpus.taught[:50]]).encode())
        is_new_corpus = not last or last.corpus_checksum != checksum
        reads_texts = state.reads_texts if state else settings.texts and is_new_corpus
        if self._vocabulary is None:
            texts = select_texts(corpus, classes) if reads_texts else []
            words = inherited.words if inherited else []
            self._vocabulary = Vocabulary(self._bags.values(), texts, words, corpus, settings)
        vocabulary = self._vocabulary

        shape = len(vocabulary.words), encode_classes(len(classes), [0]).shape[1]
        likelihoods = [values.build_text_likelihood(vocabulary, classes)]
        if inherited:
            likelihoods.append(values.build_inherited_likelihood(inherited, vocabulary, shape))
        blocks = {}
        if state and settings.share and len(state.classes) == len(classes):
            state = replace(state, classes=classes)
            blocks = {
                (e, label): block
                for e in examples
                for label, block in self._build_evidence(self._bags[e], state, vocabulary).items()
            }
            likelihoods.append(values.build_query_likelihood(list(blocks.values()), shape))
        precision = sum((part.precision for part in likelihoods), np.zeros(shape, np.float32))
        start = state.solution if state else None
        name_features = vocabulary.compute_name_features(classes)
        fit = values.solve_values(
            likelihoods, precision, vocabulary, name_features, start, settings
        )
        return SurrogateState(
            classes=classes,
            corpus_checksum=checksum,
            reads_texts=reads_texts,
            inherited=inherited,
            current=GaussianEvidence(vocabulary.words, fit.mean, precision, fit.gradient),
            variance=1 / (1 / fit.prior_variance + precision),
            solution=fit.solution,
            row_models={
                (e.row, label): (
                    block.prior if e.account.stop_reason else block.compute_cavity(fit, precision),
                    block.sites,
                )
                for (e, label), block in blocks.items()
            },
        )

    def _is_same_shard(self, state: SurrogateState) -> bool:
        has_queries = any(example.account.query_count for example in self._bags)
        return has_queries and state.current.words[: len(self._words)] == self._words

    def _build_evidence(
        self, bag: Bag, state: SurrogateState, vocabulary: Vocabulary
    ) -> dict[str, values.RowEvidence]:
        """A finished row keeps its prior, so its evidence is cached."""
        example, cached = bag.example, self._finished.get(bag, {})
        blocks = {
            label: cached[label]
            if label in cached and (example.row, label) in state.row_models
            else values.RowEvidence(
                state.build_model(bag, label, self._settings),
                vocabulary.bag_indices[bag],
                state.get_contrast(example.label, label),
            )
            for label in state.get_competitors(bag)
        }
        if example.account.stop_reason:
            self._finished[bag] = blocks
        return blocks


def plan_passes(
    examples: Sequence[Example],
    budget: int,
    remaining_budget: float,
    get_priority: Callable[[Example], float],
    is_coarse: bool,
) -> Iterator[Pass]:
    """Raise all rows' query limits in steps, so that each row uses the others' evidence."""
    limits, growth = [budget], COARSE_PASS_GROWTH if is_coarse else PASS_GROWTH
    while (last := limits[-1]) > 1:
        limits.append(max(last - MAX_PASS_QUERIES, min(last - 1, round(last / growth))))
    is_limited = remaining_budget < budget * len(examples)
    for threshold in PRIORITY_THRESHOLDS if is_limited else PRIORITY_THRESHOLDS[-1:]:
        for limit in reversed(limits):
            active = (
                e for e in examples if e.account.query_count < limit and not e.account.stop_reason
            )
            if selected := [e for e in active if get_priority(e) >= threshold]:
                yield Pass(sorted(selected, key=get_priority, reverse=True), limit)


def select_classes(
    last: SurrogateState | None, examples: Sequence[Example], corpus: Corpus
) -> list[str]:
    """Return all labels, or a subset that includes the examples'. Known ones keep their index."""
    known = last.classes if last else []
    predicted = [
        y for e in examples for answer in e.account.history for y in get_members(answer.label)
    ]
    classes = list(filter(None, dict.fromkeys([*known, *corpus.classes, *predicted])))
    if len(classes) > MAX_CLASS_COUNT:
        required = [*known, *(y for e in examples for y in (*get_members(e.label), e.target))]
        # Half of the limit is reserved for the labels predicted for edited texts.
        optional = [*classes[: MAX_CLASS_COUNT // 2], *predicted]
        count = max(MAX_CLASS_COUNT, len(set(filter(None, required))))
        classes = list(filter(None, dict.fromkeys([*required, *optional])))[:count]
    if any(isinstance(example.label, LabelSet) for example in examples):
        # Two classes would share one score, and each label of a set needs its own.
        return list(dict.fromkeys([*known, *classes, *PADDING_LABELS[len(classes) :]]))
    return classes if len(classes) > 1 else [*classes, UNSEEN_LABEL]
