"""Load the inputs of `harden`, split off test rows, and run the training rounds."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from wordflip.api.attack import Labels
from wordflip.api.evaluation import Evaluator
from wordflip.api.rounds import Rounds
from wordflip.cache import resolve_cache_directory
from wordflip.data import load_rows
from wordflip.data.label_sets import LabelSet, collect_members, format_label, get_members
from wordflip.data.split import get_text_key, hold_out
from wordflip.engine.progress import ProgressCallback
from wordflip.engine.resume import restore_version_1_kinds
from wordflip.errors import InputError, require_torch
from wordflip.files import resolve_path, write_atomic
from wordflip.hardening import output_directory
from wordflip.hardening.augment import Augmenter
from wordflip.hardening.augmented_data import AugmentedExample
from wordflip.hardening.black_box import NormalizerWriter
from wordflip.hardening.hardening import Hardening
from wordflip.hardening.normalizer import NormalizerBuilder
from wordflip.hardening.trainer import Trainer
from wordflip.languages.language import CHINESE
from wordflip.methods import load_method
from wordflip.runs.run import Run
from wordflip.runs.store import is_version_1
from wordflip.settings.harden import UNSUPPORTED_SETTINGS, HardenSettings
from wordflip.settings.keywords import HardenKeywords
from wordflip.settings.paths import resolve_input, resolve_spec
from wordflip.text import Input
from wordflip.transformations import Dataset
from wordflip.transformations.loading import load_editor
from wordflip.victims import load_victim
from wordflip.victims.huggingface import HuggingFaceVictim
from wordflip.victims.predictions import OutputFormat
from wordflip.victims.sklearn import SklearnVictim, load_pipeline, split_binarizer

TEST_FRACTION, MAX_TEST_ROWS = 0.2, 1000


def harden(
    texts: object,
    model: object = None,
    labels: Labels = None,
    *,
    out: str | Path,
    progress: ProgressCallback | None = None,
    **settings: Unpack[HardenKeywords],
) -> Hardening:
    """Choose a repair, and write it to `out`: a retrained model, or else a normalizer.

    `texts`, `labels` and `model` are as for `attack`; `settings` are the fields of
    `HardenSettings`. The model given is never changed. The same call resumes the job.
    """
    parsed = HardenSettings.parse(settings)
    if unsupported := set(UNSUPPORTED_SETTINGS).intersection(settings):
        raise InputError(f"harden takes no {min(unsupported)}: its attacks start afresh. Omit it.")
    resolve_cache_directory()
    directory, texts, model = resolve_path(out), resolve_input(texts), resolve_spec(model)
    load_method(parsed.method, parsed.option)
    rows = _load_examples(texts, labels, parsed, "The training data", parsed.test is None)
    if isinstance(rows[0].label, LabelSet):
        parsed = parsed.model_copy(update={"multi_label": True})
    test = (
        None if parsed.test is None else _load_examples(parsed.test, None, parsed, "--test", True)
    )
    saved = Run.load(parsed.flips) if isinstance(parsed.flips, str | Path) else parsed.flips
    others = [*(test or ())[:1], *(saved.results[:1] if saved else ())]
    if any(isinstance(other.text, str) != isinstance(rows[0].text, str) for other in others):
        raise InputError("The training data, --test and --flips must all hold pairs, or none.")
    with _open_trainer(model, rows, parsed) as trainer:
        job = _HardenJob(rows, test, saved, parsed, trainer)
        return _run_job(job, directory, progress)


class _HardenJob(NamedTuple):
    rows: list[AugmentedExample]
    test: list[AugmentedExample] | None
    saved: Run | None
    settings: HardenSettings
    trainer: Trainer | None


def _run_job(job: _HardenJob, directory: Path, progress: ProgressCallback | None) -> Hardening:
    rows, test, saved, settings, trainer = job
    rounds = directory / output_directory.ROUNDS
    is_old = not rounds.is_symlink() and is_version_1(rounds)
    editor = load_editor(settings, [row.text for row in rows], settings.device)
    if is_old:
        editor = restore_version_1_kinds(editor, settings.kinds)
        if editor.language is CHINESE:  # Format version 1 stored it as a setting.
            settings = settings.model_copy(update={"language": CHINESE.name})
    is_retrained = bool(trainer and trainer.changes_weights)
    test_keys = {get_text_key(row.text) for row in test or ()}
    if not test and (is_retrained or (trainer and not is_old)):
        # Every attack on a service is paid for, so fewer rows measure one.
        max_rows = MAX_TEST_ROWS if is_retrained else settings.round_rows
        fraction = min(TEST_FRACTION, max_rows / len(rows))
        test_keys = hold_out(
            ((row.text, tuple(get_members(row.label)[:1])) for row in rows), fraction, settings.seed
        )
        if is_retrained and not test_keys:
            raise InputError(
                "There are too few distinct rows to hold some out. Give more, or --test."
            )
    # The data for a model that is trained elsewhere keeps the rows that measure its normalizer.
    excluded_keys = test_keys if test or is_retrained else set()
    data = Augmenter(
        examples=[row for row in rows if get_text_key(row.text) not in excluded_keys],
        held_out=excluded_keys,
        test_keys=test_keys,
        settings=settings,
        editor=editor,
        normalizer=NormalizerBuilder(editor.language),
    )
    if not (training := data.list_training_examples()):
        raise InputError("Every training row is also in --test. Give --test rows of its own.")
    editor.fit(
        Dataset(
            [e.text for e in training],
            [format_label(e.label) for e in training],
            settings.to_label,
            settings.seed,
        )
    )
    split = [row for row in rows if get_text_key(row.text) in test_keys]
    may_be_seen = test is None or bool(split)
    if test and split and trainer and is_retrained and not trainer.from_scratch:
        # A fine-tuned model cannot unlearn rows, so only the test rows outside TRAIN measure it.
        training_keys = {get_text_key(row.text) for row in split}
        if unseen := [row for row in test if get_text_key(row.text) not in training_keys]:
            test, may_be_seen = unseen, False
    convert = trainer.to_victim_label if trainer else lambda x: str(settings.label_map.get(x, x))
    warnings = data.add_saved_run(saved, convert) if saved else []
    if test and split:
        warnings.append(
            f"{len(split):,} training rows are also in --test, and were left out of training."
        )
    if settings.profile == "paper" or (saved and saved.summary.settings["profile"] == "paper"):
        warnings.append("Under the paper profile no edit is checked, so some labels will be wrong.")
    if trainer:
        trainer.check_labels(
            *(collect_members(e.label for e in part) for part in (data.examples, test or split))
        )
    stages = Rounds(data, trainer, test or split, directory, Evaluator(settings, rounds, progress))
    with output_directory.lock_output_directory(directory, stages.get_fingerprint()):
        result = stages.run(seen=may_be_seen, held_out=[] if test else split)
        result.held_out_rows = [row.row for row in split if excluded_keys]
        result.warnings[:0] = warnings
        write_atomic(
            directory / output_directory.HARDENING, [result.model_dump_json(indent=2), "\n"]
        )
    return result


def _load_examples(
    data: object, labels: Labels, settings: HardenSettings, name: str, has_test_rows: bool
) -> list[AugmentedExample]:
    """Return the rows that have a text and a gold label.

    Only the data that `has_test_rows` needs the --id and --group-by columns.
    """
    rows = load_rows(
        data,
        labels,
        id_column=settings.id if has_test_rows else None,
        group_columns=settings.group_by if has_test_rows else (),
        **settings.get_reader_options(),
    )
    pairs = enumerate(zip(rows.inputs, rows.labels or (), strict=False))
    labelled = (AugmentedExample(n, text, gold) for n, (text, gold) in pairs if gold is not None)
    if not (examples := [row for row in labelled if get_text_key(row.text).strip()]):
        raise InputError(f"{name} needs gold labels. Name their column with --label.")
    for example in examples:
        example.id = rows.ids[example.row] if rows.ids else None
        example.groups = {column: values[example.row] for column, values in rows.groups.items()}
    return examples


@contextmanager
def _open_trainer(
    model: object, rows: Sequence[AugmentedExample], settings: HardenSettings
) -> Iterator[Trainer | None]:
    if model is None:
        if settings.wrap is not None:
            raise InputError("--wrap needs a model to wrap. Give --model.")
        yield None
        return
    with ExitStack() as stack:
        trainer = _create_retrainer(model, rows[0].text, settings)
        if not trainer:
            victim = load_victim(model, settings, [row.label for row in rows])
            if victim is not model:
                stack.callback(victim.close)
            trainer = NormalizerWriter(model, victim, settings)
        if settings.repairs and set(settings.repairs).isdisjoint(trainer.repair_names):
            names = ", ".join(trainer.repair_names)
            raise InputError(f"None of --repairs applies to this model. Choose from {names}.")
        yield trainer


def _create_retrainer(model: Any, probe: Input, settings: HardenSettings) -> Trainer | None:
    kind, _, name = model.partition(":") if isinstance(model, str) else ("", "", "")
    neural = "transformers" in sys.modules and HuggingFaceVictim.wrap(model, settings.multi_label)
    if neural or (kind == "hf" and name):
        if settings.repairs and "augmentation" not in settings.repairs:
            return None
        require_torch()
        from wordflip.hardening.finetune import FineTuner

        return FineTuner(
            model,
            neural or HuggingFaceVictim.load(name, settings.device, settings.multi_label),
            settings,
        )
    estimator = load_pipeline(Path(name).expanduser()) if kind == "sklearn" and name else model
    if not all(hasattr(estimator, part) for part in ("fit", "get_params", "classes_", "predict")):
        return None
    if split_binarizer(estimator)[1] is not None:  # The form of its targets is unknown.
        return None
    from wordflip.hardening.refit import Refitter

    output_format = OutputFormat(classes=settings.classes)
    victim = (
        SklearnVictim.load(name, output_format) if name else SklearnVictim(model, output_format)
    )
    return Refitter(model, estimator, victim, settings, probe)
