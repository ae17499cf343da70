"""Choose a repair by cross-validation on the training rows."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from wordflip.api.evaluation import Evaluator
from wordflip.data.split import get_text_key
from wordflip.hardening.augmented_data import AugmentedExample
from wordflip.hardening.repairs import (
    ORIGINAL,
    REPAIRED_KINDS,
    Repair,
    RepairSelector,
    RowOutcomes,
    Selection,
)
from wordflip.hardening.trainer import Trainer, TrainingRound
from wordflip.languages import ENGLISH
from wordflip.text import Input

_FOLD_COUNT, _MIN_VALIDATION_ROWS, _MAX_TRAINING_ROWS = 5, 20, 10_000


def select_repair(
    trainer: Trainer, training: TrainingRound, evaluator: Evaluator, path: Path
) -> Selection:
    """`training` holds the first round's data, and `path` is where its model goes."""
    settings, weak_kinds = evaluator.settings, training.normalizer.weak_kinds
    folds = _split_folds(training.examples, trainer, settings.seed)
    rows = [example for _, validation in folds for example in validation]

    def list_repairs() -> list[str]:
        addressing = (
            name
            for name in trainer.repair_names
            if name not in REPAIRED_KINDS or REPAIRED_KINDS[name] & weak_kinds
        )
        names = [n for n in trainer.repair_names if n in settings.repairs] or list(addressing)
        language = training.normalizer.language
        is_supported = dict.fromkeys(("bigrams", "spelling"), bool(language.word_separator))
        is_supported["embeddings"] = language is ENGLISH
        return [name for name in names if is_supported.get(name, True)]

    def validate(repair: Repair) -> list[RowOutcomes]:
        report, results = evaluator.create_reporter(f"Trying {repair}"), []
        for index, (examples, validation) in enumerate(folds):
            report(index / len(folds))
            candidate = replace(training, examples=examples, repair=repair)
            model = trainer.create_candidate(candidate, path)
            edited = list(map(_list_edited_texts, validation))
            pairs = list(zip(validation, edited, strict=True))
            labelled = [(text, e.label) for e, texts in pairs for text in (e.text, *texts)]
            outcomes = (outcome for _, outcome in evaluator.score_predictions(model, labelled))
            results += [RowOutcomes(next(outcomes), [*islice(outcomes, len(t))]) for t in edited]
        return results

    if len(rows) < _MIN_VALIDATION_ROWS:
        repair = Repair(**dict.fromkeys(list_repairs(), True))
        reason = "there are too few rows to compare repairs"
        return Selection(repair=repair, reason=reason, weak_kinds=sorted(weak_kinds))
    selector = RepairSelector(validate, skips_failures=trainer.from_scratch)
    # The attack was on rows that the model may have memorised, so it can miss a weakness.
    for example, row in zip(rows, selector.get_outcomes(ORIGINAL), strict=True):
        for text, outcome in zip(_list_edited_texts(example), row.edited, strict=True):
            if row.clean == "correct" != outcome:
                weak_kinds.update(edit.kind for edit in example.variants[text].edits)
    return selector.select(list_repairs(), weak_kinds)


def _list_edited_texts(example: AugmentedExample) -> list[Input]:
    """Prefer random edits: a flip was chosen to fail the original, so any change looks better."""
    copies = [text for text, variant in example.variants.items() if variant.origin != "flip"]
    return copies or list(example.variants)


def _split_folds(
    examples: Sequence[AugmentedExample], trainer: Trainer, seed: int
) -> list[tuple[list[AugmentedExample], list[AugmentedExample]]]:
    """Return stratified (training, validation) pairs. Equal texts stay on one side."""
    shuffled = random.Random(seed).sample(examples, len(examples))
    if trainer.from_scratch:
        shuffled = shuffled[:_MAX_TRAINING_ROWS]
    by_text = defaultdict(list)
    for example in sorted(shuffled, key=lambda example: example.label):
        by_text[get_text_key(example.text)].append(example)
    groups = list(by_text.values())
    stride = max(_FOLD_COUNT, math.ceil(len(groups) / trainer.max_validation_rows))
    fold_count = math.ceil(trainer.max_validation_rows * stride / len(groups))
    return [
        (
            [e for index, group in enumerate(groups) if index % stride != fold for e in group],
            [group[0] for group in groups[fold::stride]],
        )
        for fold in range(min(fold_count, trainer.max_folds, len(groups)))
    ]
