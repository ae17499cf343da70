"""Find the words that determine one text's label."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn, Unpack

from wordflip.api.victim_client import VictimClient, open_victim_client
from wordflip.data import load_rows
from wordflip.data.label_sets import Label
from wordflip.edits import EditableText
from wordflip.engine import noise
from wordflip.engine.examples import count_visible_tokens
from wordflip.engine.scheduler import Scheduler
from wordflip.errors import InputError, ModelError
from wordflip.files import resolve_path, write_atomic
from wordflip.languages import Tokenizer
from wordflip.methods.base import Answer, Example, Search
from wordflip.methods.pivot.bandit import BanditSettings, MaskSampler, PositionSet, find_pivot
from wordflip.reports import check_output_conflicts, write_explanation
from wordflip.runs.explanation import EXPLANATION, Explanation, Retention
from wordflip.runs.rates import compute_wilson_interval
from wordflip.settings.explain import ExplainSettings
from wordflip.settings.keywords import ExplainKeywords
from wordflip.text import MASK, Input, Text
from wordflip.victims import Failed, Prediction

MIN_SAMPLE_COUNT = 15
"""Fewer samples give an uninformatively wide interval."""
ORIGINAL_REPEAT_COUNT = 3
MIN_NOISY_BUDGET = 3 * noise.MAX_REPEAT_COUNT


def explain(
    text: Input,
    model: object,
    *,
    out: str | Path | None = None,
    **settings: Unpack[ExplainKeywords],
) -> Explanation:
    """Find a pivot set for a text or a pair, then measure it on masks that did not choose it.

    `settings` are the fields of `ExplainSettings`. With `out`, a report is saved there.
    """
    output_directory = None if out is None else resolve_path(out)
    parsed = ExplainSettings.parse(settings)
    tokens = Tokenizer(parsed.protect, parsed.edit)(load_rows([text]).inputs[0])
    if not any(token.editable for token in tokens.tokens):
        raise InputError("The text has no word that may be masked. Give one with some words.")
    if output_directory:
        check_output_conflicts(output_directory, EXPLANATION)
    with open_victim_client(model, parsed) as client:
        explanation = _build_explanation(_MaskingState(tokens, client, parsed), parsed)
    if output_directory:
        write_atomic(output_directory / EXPLANATION, [explanation.model_dump_json(indent=2), "\n"])
        write_explanation(explanation, output_directory)
    return explanation


@dataclass
class _MaskingState:
    """A minimal attack state for masking, which produces no edits or flips."""

    text: Text
    client: VictimClient
    settings: ExplainSettings
    noisy: bool = False
    repeat_counts: Counter[Input] = field(default_factory=Counter)
    first_labels: dict[Input, Prediction] = field(default_factory=dict)
    best = stop_reason = None
    history = ()
    rejected_edits = frozenset[tuple[int, str]]()

    @property
    def query_count(self) -> int:
        return self.client.oracle.call_count

    @property
    def remaining(self) -> int:
        return self.settings.budget - self.query_count

    def predict_labels(self, items: Sequence[Input]) -> list[Label | None]:
        queries = [self.client.oracle.query([item], self._choose_attempt(item)) for item in items]
        predictions = [prediction for [prediction] in Scheduler().run(queries)]
        for item, prediction in zip(items, predictions, strict=True):
            self.noisy |= self.first_labels.setdefault(item, prediction) != prediction
        if failed := next(
            (prediction for prediction in predictions if isinstance(prediction, Failed)), None
        ):
            raise ModelError(f"The model did not answer ({failed.reason}). Try again.")
        return [prediction for prediction in predictions if not isinstance(prediction, Failed)]

    def _choose_attempt(self, item: Input) -> int:
        """Return the attempt index, which bypasses the cache until determinism is confirmed."""
        if item not in self.repeat_counts:
            self.repeat_counts[item] = 0
        elif not self.client.victim.deterministic and (
            self.noisy
            or self.repeat_counts.total() < noise.INITIAL_REPEAT_COUNT + noise.FLIP_REPEAT_COUNT
        ):
            self.repeat_counts[item] += 1
        return self.repeat_counts[item]

    def _predict_original(self) -> Label | None:
        label, *_ = self.predict_labels([self.text.original] * (1 + ORIGINAL_REPEAT_COUNT))
        if not self.noisy:
            return label
        if self.settings.budget < MIN_NOISY_BUDGET:
            raise InputError(
                f"The model varies its label for this text. Give --budget {MIN_NOISY_BUDGET} or "
                "more, to cover repeated queries."
            )
        # The earlier attempts are cached, so starting from the first sends only the new ones.
        del self.repeat_counts[self.text.original]
        labels = self.predict_labels([self.text.original] * noise.MAX_REPEAT_COUNT)
        [(label, count)] = Counter(labels).most_common(1)
        return label if 2 * count > len(labels) else None

    def run_search[T](self, search: Search[T]) -> T:
        try:
            request = next(search)
            while True:
                labels = self.predict_labels([self.text.render(edits) for edits in request])
                pairs = zip(request, labels, strict=True)
                request = search.send([Answer(*pair, False, False) for pair in pairs])
        except StopIteration as stop:
            value: T = stop.value
            return value

    def create_example(self) -> Example:
        label = self._predict_original()
        if label is None:
            kind = "steady label" if self.noisy else "label"
            raise ModelError(f"The model gave this text no {kind}, so there is nothing to explain.")
        example = Example(
            row=0,
            text=EditableText(self.text, []),
            label=label,
            target=None,
            options={},
            visible=count_visible_tokens(
                self.text, self.client.victim.get_truncation_offsets(self.text.original)
            ),
            cap=0,
            budget=self.settings.budget,
            rng=random.Random(self.settings.seed),
            vectors=_reject_embedding,
            encoder=_reject_embedding,
            account=self,
        )
        if not example.maskable:
            raise InputError("The model truncates this text before its first word. Shorten it.")
        return example


def _reject_embedding(words: Sequence[str]) -> NoReturn:
    raise AssertionError("Masking needs no word vectors.")


def _build_explanation(state: _MaskingState, settings: ExplainSettings) -> Explanation:
    example, text = state.create_example(), state.text
    # The paper's five samples suit an attack, which reserves its budget for edits.
    samples = max(5, settings.budget // 12)
    bandit = BanditSettings(
        quota=0.6, retention=settings.retention, samples=samples, mask_rate=settings.mask_rate
    )
    pivot = state.run_search(find_pivot(example, example.maskable, bandit))
    [label_without] = state.predict_labels([text.render(dict.fromkeys(pivot.words, MASK))])
    estimates = []
    for words, count in _allocate_queries(pivot.words, state.remaining):
        masks = MaskSampler(example, bandit.mask_rate, count)
        state.run_search(masks.pull([words] * count))
        retained_count, _ = masks.count_retained(words)
        kept, interval = (
            [text.words[i] for i in words],
            compute_wilson_interval(retained_count, count),
        )
        estimates.append(
            Retention(kept=kept, retention=retained_count / count, interval=interval, samples=count)
        )
    explanation = Explanation(
        model=state.client.victim.identity,
        text=text.original,
        label=example.label,
        pivot_set=estimates[-1].kept,
        spans=[text.tokens[i][:3] for i in pivot.words],
        estimates=estimates,
        label_without=label_without,
        target=settings.retention,
        mask_rate=bandit.mask_rate,
        queries=state.query_count,
        abstentions=sum(
            prediction is None for prediction in state.client.oracle.predictions.values()
        ),
        trace=pivot.trace,
    )
    if not explanation.is_found:
        explanation.pivot_set, explanation.spans = [], []
    return explanation


def _allocate_queries(words: PositionSet, queries: int) -> list[tuple[PositionSet, int]]:
    """Split `queries` between `words` and its prefixes up front, to keep intervals unbiased."""
    prefixes = [words[:n] for n in range(len(words))]
    if queries // 2 < MIN_SAMPLE_COUNT * len(prefixes):
        prefixes = prefixes[:1]
    queries_per_prefix = queries // 2 // max(1, len(prefixes))
    return [
        *((prefix, queries_per_prefix) for prefix in prefixes),
        (words, queries - queries_per_prefix * len(prefixes)),
    ]
