"""The stage before any search: initial predictions, label matching and a learner's corpus."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from wordflip.data import Rows
from wordflip.data.label_sets import (
    Label,
    collect_members,
    format_label,
    get_members,
    is_label,
    require_label,
)
from wordflip.engine import noise
from wordflip.engine.goal import GoalFunction
from wordflip.engine.job import Job, sample_indices
from wordflip.engine.labels import LabelNames
from wordflip.engine.oracle import Oracle, hash_input
from wordflip.engine.scheduler import Scheduler
from wordflip.errors import InputError, ModelError
from wordflip.methods.base import Corpus, Learner
from wordflip.runs.results import (
    AT_FALLBACK,
    AT_TARGET,
    DUPLICATE_TEXT,
    NO_CONFIRMED_LABEL,
    NO_LABEL,
    PENDING,
    TOTAL_BUDGET_EXHAUSTED,
    Result,
)
from wordflip.runs.store import SETUP
from wordflip.text import Input, Text, get_fields
from wordflip.transformations import Dataset
from wordflip.victims import Failed, Prediction

CONTROL_QUERY_COUNT = 5
MIN_ROWS_TO_DIAGNOSE = 5
MAX_CORPUS_TEXTS, MAX_CORPUS_CHARACTERS = 10_000, 4_000_000


@dataclass
class Setup:
    job: Job
    oracle: Oracle
    scheduler: Scheduler
    noisy: bool
    goal: GoalFunction = field(init=False)
    notices: list[str] = field(default_factory=list)
    _queried_keys: set[bytes] = field(default_factory=set)
    _repeat_count: int = 0

    @property
    def names(self) -> LabelNames:
        return self.oracle.names

    @property
    def queries(self) -> int:
        return len(self._queried_keys) + self._repeat_count

    def predict_originals(self) -> list[Result]:
        """Return a result for each selected row. A row to attack has the reason `PENDING`."""
        rows, settings = self.job.rows, self.job.settings
        self.oracle.open_scope(SETUP)
        self._resolve_goal(has_predictions=False)
        nonempty = [n for n in self.job.selected_rows if has_text(rows.inputs[n])]
        # Keep half of the total budget for the search.
        items = list(dict.fromkeys(rows.inputs[n] for n in nonempty))
        items = items[: settings.total_budget and settings.total_budget // 2]
        by_text = self._confirm_predictions(dict(zip(items, self._query_texts(items), strict=True)))
        predictions = {n: by_text[rows.inputs[n]] for n in nonempty if rows.inputs[n] in by_text}
        self.names.add(filter(is_label, predictions.values()))
        usable = {n: r for n, r in predictions.items() if is_label(r) and self.names.is_known(r)}
        if (
            len(predictions) >= MIN_ROWS_TO_DIAGNOSE
            and set(predictions.values()) == {None}
            and not self.noisy
        ):
            raise ModelError(
                f"The model gave no label for any of {len(predictions):,} rows. "
                + self.job.victim.get_abstention_advice()
            )
        gold_labels = rows.labels or [None] * len(rows.inputs)
        if settings.from_label is not None and rows.labels:
            self._query_control_rows()
        # A model that lacks a row's label may well abstain on it.
        checked = predictions if self.job.victim.classes else usable
        pairs = [(gold, usable.get(n, "")) for n in checked if (gold := gold_labels[n]) is not None]
        self.notices += self.names.check_predictions(pairs)
        self._resolve_goal(has_predictions=bool(usable))
        results = []
        first_rows: dict[tuple[Input, Label | None], int] = {}
        for n in self.job.selected_rows:
            gold, prediction = gold_labels[n], predictions.get(n)
            result = Result(row=n, status="skipped", text=rows.inputs[n], reason="")
            result.id = rows.ids[n] if rows.ids else None
            result.groups = {column: values[n] for column, values in rows.groups.items()}
            result.predicted, result.labelled = usable.get(n), gold is not None
            result.label = result.predicted if gold is None else self.names.convert_data_label(gold)
            if not has_text(result.text):
                result.reason = "empty text"
            elif (first_row := first_rows.setdefault((result.text, result.label), n)) != n:
                result.reason, result.duplicate_of = DUPLICATE_TEXT, first_row
            elif n not in predictions:
                result.reason = TOTAL_BUDGET_EXHAUSTED
            elif isinstance(prediction, Failed):
                result.status, result.reason = "error", prediction.reason
            else:
                if prediction is not None and n not in usable:
                    result.unknown_labels = Counter(
                        filter(self.names.is_error_message, get_members(prediction))
                    )
                self._set_initial_status(result)
            if result.label is None or self.goal.is_source(result.label):
                results.append(result)
        return results

    def _query_control_rows(self) -> None:
        """Query rows of other labels, to learn whether the victim ever predicts them."""
        inputs, chosen = self.job.rows.inputs, set(self.job.selected_rows)
        others = [n for n, item in enumerate(inputs) if n not in chosen and has_text(item)]
        labels = self.job.rows.labels or []
        # With a target, its rows are the ones that show whether the model ever predicts it.
        others = [
            n
            for n in others
            if (y := labels[n]) and self.goal.is_target(self.names.convert_data_label(y))
        ] or others
        count = noise.limit_to_budget(CONTROL_QUERY_COUNT, self.job.settings.total_budget)
        predictions = self._query_texts([inputs[n] for n in sample_indices(others, count, 0)])
        self.names.add(filter(is_label, predictions))

    def _confirm_predictions(self, predictions: dict[Input, Prediction]) -> dict[Input, Prediction]:
        """Return `predictions`, or for a noisy victim the labels that repeated queries confirm."""
        total = self.job.settings.total_budget
        if not self.job.victim.deterministic:
            first = {item: r for item, r in predictions.items() if not isinstance(r, Failed)}
            max_queries = noise.limit_to_budget(
                min(noise.INITIAL_REPEAT_COUNT, max(3, len(first))), total
            )
            is_stable, self._repeat_count = noise.check_determinism(
                self.oracle, self.scheduler, first, max_queries
            )
            self.noisy |= not is_stable
        if not self.noisy:
            return predictions
        items = list(predictions)[
            : total and (total - self.queries) // (2 * noise.MAX_REPEAT_COUNT)
        ]
        votes = self.scheduler.run(noise.confirm_label(self.oracle, item) for item in items)
        self._repeat_count += sum(cost for _, cost in votes)
        self.notices.append(noise.NOTICE)
        return {item: label for item, (label, _) in zip(items, votes, strict=True)}

    def _set_initial_status(self, result: Result) -> None:
        if result.predicted is None:
            result.reason = NO_CONFIRMED_LABEL if self.noisy else NO_LABEL
        elif not self.goal.are_equal(result.predicted, require_label(result.label)):
            result.status, result.reason = "misclassified", "wrong before any edit"
            result.clean_outcome = self.goal.get_outcome(result.predicted)
        elif not result.labelled and self.goal.get_outcome(result.predicted) == "fallback":
            # Without the data's label, any decision could be the right one.
            result.reason, result.clean_outcome = AT_FALLBACK, "fallback"
        elif self.goal.is_target(result.predicted):
            result.reason = AT_TARGET
        else:
            result.status, result.reason = "error", PENDING

    def _resolve_goal(self, has_predictions: bool) -> None:
        source, target, names = self.job.settings.from_label, self.job.settings.to_label, self.names
        target = target and names.resolve_option("--to-label", target, has_predictions)
        source = source and names.resolve_option("--from-label", source, has_predictions)
        self.goal = GoalFunction(names, source, target, names.fallback)
        if target and self.goal.get_outcome(target) == "fallback":
            raise InputError(f"--to-label and --fallback both name {target}. Leave out one.")

    def create_dataset(self, results: Sequence[Result]) -> Dataset:
        rows = self.job.rows
        labels = [
            None if label is None else self.names.convert_data_label(label)
            for label in rows.labels or [None] * len(rows.inputs)
        ]
        for result in results:
            labels[result.row] = result.label
        names = [None if label is None else format_label(label) for label in labels]
        return Dataset(rows.inputs, names, self.goal.target, self.job.settings.seed)

    def create_corpus(self, learner: Learner, results: Sequence[Result]) -> Corpus:
        job, seed = self.job, self.job.settings.seed
        victim_labelled = {r.text: r.predicted for r in results if r.predicted is not None}
        training_labels = self._label_training_texts(learner.training_queries)
        labelled = {
            item: self.names.convert_data_label(label)
            for rows in (job.rows, job.train or Rows([], None))
            for item, label in zip(rows.inputs, rows.labels or (), strict=False)
            if label is not None and item not in victim_labelled and has_text(item)
        }
        classes = {y: y for y in sorted(collect_members(labelled.values()))} | self.names.known
        if self.goal.target is not None:
            classes.setdefault(self.goal.target, self.goal.target)

        def tokenize_sample(texts: dict[Input, Label]) -> list[tuple[Text, Label]]:
            pairs = list(texts.items())
            length = sum(len(f) for item in texts for f in get_fields(item)) / max(1, len(texts))
            max_count = min(MAX_CORPUS_TEXTS, math.ceil(MAX_CORPUS_CHARACTERS / (length + 1)))
            sampled = (pairs[n] for n in sample_indices(range(len(pairs)), max_count, seed))
            return [(job.editor.tokenize(item), label) for item, label in sampled]

        return Corpus(
            classes,
            tokenize_sample(labelled),
            tokenize_sample(training_labels | victim_labelled),
            job.embeddings,
            seed,
            job.settings.device,
            job.encoder.embed_statically,
        )

    def _label_training_texts(self, count: int) -> dict[Input, Label]:
        inputs = (self.job.train or self.job.rows).inputs
        if total := self.job.settings.total_budget:
            count = min(count, max(0, total - self.queries) // 2)
        nonempty = (n for n, item in enumerate(inputs) if has_text(item))
        items = [inputs[n] for n in sample_indices(nonempty, count, self.job.settings.seed)]
        predictions = self._query_texts(items)
        self.names.add(filter(is_label, predictions))
        return {
            item: prediction
            for item, prediction in zip(items, predictions, strict=True)
            if is_label(prediction) and self.names.is_known(prediction)
        }

    def _query_texts(self, items: Sequence[Input]) -> list[Prediction]:
        predictions = self.scheduler.run_one(self.oracle.query(items))
        self._queried_keys.update(
            hash_input(item)
            for item, prediction in zip(items, predictions, strict=True)
            if not isinstance(prediction, Failed)
        )
        return predictions


def has_text(item: Input) -> bool:
    return any(part.strip() for part in get_fields(item))
