"""The stages of `harden`: attack, choose a repair, train, then evaluate with a new attack."""

import json
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from wordflip.api.evaluation import Evaluation, Evaluator
from wordflip.api.validation import select_repair
from wordflip.cache import digest
from wordflip.engine.job import sample_indices
from wordflip.files import explain_write_errors, write_atomic
from wordflip.hardening import output_directory
from wordflip.hardening.augment import Augmenter
from wordflip.hardening.augmented_data import AugmentedExample, serialize_examples
from wordflip.hardening.black_box import NormalizerWriter
from wordflip.hardening.hardening import (
    Hardening,
    collect_warnings,
    compute_changes,
    find_regression,
)
from wordflip.hardening.output_directory import build_once
from wordflip.hardening.repairs import ORIGINAL, Repair, Selection
from wordflip.hardening.trainer import Trainer, TrainingRound
from wordflip.methods import get_method_settings, load_method
from wordflip.runs.migration import drop_version_2_edit_fields
from wordflip.runs.store import is_version_1
from wordflip.settings.harden import TrainingSettings


@dataclass
class Rounds:
    data: Augmenter
    trainer: Trainer | None
    test: Sequence[AugmentedExample]
    out: Path
    evaluator: Evaluator

    def get_fingerprint(self) -> dict[str, object]:
        """Other settings are verified by each attack's own fingerprint."""
        data, settings, trainer = self.data, self.data.settings, self.trainer
        training = TrainingSettings.model_fields.keys() - {"test", "flips", "wrap"}
        method = load_method(settings.method, settings.option)
        is_retrained = trainer and trainer.changes_weights
        test = self.test if is_retrained or settings.test is not None else []
        return {
            **settings.model_dump(mode="json", include=training),
            **settings.dump_result_settings(),
            "method": [method.name, get_method_settings(method)],
            "model": trainer.identity if trainer and is_retrained else trainer is not None,
            "wrap": trainer.wrapper.identity if trainer and trainer.wrapper else None,
            "data": digest(
                drop_version_2_edit_fields("".join(serialize_examples(data.examples)))
            ).hex()[:12],
            "test": digest(json.dumps([(f.text, f.label) for f in test])).hex()[:12],
            "kinds": data.editor.kinds,
            **data.editor.get_fingerprint(),
        }

    def run(self, seen: bool, held_out: Sequence[AugmentedExample]) -> Hardening:
        """`seen` says that the user's model has probably been trained on the test rows.

        `held_out` are the training rows that the final model regains once it is measured.
        """
        if not (trainer := self.trainer):
            self._augment(1, None)
            return self._build_result()
        baseline, description = trainer.load_model(None), "your model, as given"
        if seen and trainer.from_scratch:
            originals = [f for f in self.data.examples if f.source == "train"]
            training = self._create_round(0, ORIGINAL, None, "Refitting the baseline")
            baseline_path = self.out / output_directory.BASELINE
            _train_once(trainer, replace(training, examples=originals), baseline_path)
            baseline = trainer.load_model(baseline_path)
            description = "your pipeline, refitted without the held-out rows"
        self._augment(1, baseline)
        if not self.test:
            warning = (
                "No rows are held out to measure a normalizer on. Give --test and a new --out."
            )
            return self._build_result(warnings=[warning])
        selection = self._select_repair(trainer)
        path = None if selection.repair == ORIGINAL else self._train(trainer, selection.repair)
        # Rows that the baseline may have memorised can reject a model, but not measure one.
        is_measurable = trainer.from_scratch or not trainer.changes_weights or not seen
        directory = self.out if is_measurable else self.out / output_directory.ROUNDS
        before, after = self._evaluate(trainer, baseline, path, directory)
        outcomes = list(zip(before.outcomes, after.outcomes, strict=True))
        changes = compute_changes(before.run, after.run, outcomes)
        rejection = find_regression(before.metrics, after.metrics, changes) if path else None
        result = self._build_result(selection=selection, held_out=len(self.test))
        result.rejection = rejection if path else selection.reason
        self._write_result(trainer, result, None if rejection else path, held_out)
        if not is_measurable:
            result.warnings.append(
                "There are no before-and-after figures, because your model may have been trained "
                "on the held-out rows. To get them, give --test rows that it never saw."
            )
            return result
        result.baseline, result.before, result.after = description, before.metrics, after.metrics
        result.changes = changes
        if rejection:
            result.after, result.rejected = before.metrics, after.metrics
        elif path:
            result.warnings += collect_warnings(before.metrics, after.metrics)
        return result

    def _select_repair(self, trainer: Trainer) -> Selection:
        if trainer.changes_weights and self._is_version_1():
            return Selection(repair=Repair(augmentation=True), reason="an older job was resumed")
        path = self.out / output_directory.SELECTION
        if not path.exists():
            training = self._create_round(1, ORIGINAL, None, "Round 1, training")
            model_path = self._locate_round(1) / trainer.filename
            selection = select_repair(trainer, training, self.evaluator, model_path)
            write_atomic(path, [selection.model_dump_json()])
        return Selection.model_validate_json(path.read_bytes())

    def _train(self, trainer: Trainer, repair: Repair) -> Path:
        """Return the last round's model. Only augmentation gains from more than one round."""
        path, result_path = None, self.out / trainer.filename
        round_count = self.data.settings.rounds if repair.augmentation else 1
        for number in range(1, round_count + 1):
            if path:
                self._augment(number, trainer.load_model(path))
            training = self._create_round(number, repair, path, f"Round {number}, training")
            path = self._locate_round(number) / trainer.filename
            if number == round_count and result_path.exists() and not path.exists():
                path = result_path  # A finished job is being run again.
            _train_once(trainer, training, path)
        assert path
        return path

    def _evaluate(
        self, trainer: Trainer, baseline: object, path: Path | None, directory: Path
    ) -> tuple[Evaluation, Evaluation]:
        old, new = directory / output_directory.BEFORE, directory / output_directory.AFTER
        before = self.evaluator.evaluate_model(self.test, baseline, old)
        if path:
            model = trainer.load_model(path)
            return before, self.evaluator.evaluate_model(self.test, model, new, old)
        build_once(new, partial(shutil.copytree, old))
        return before, before

    def _write_result(
        self,
        trainer: Trainer,
        result: Hardening,
        path: Path | None,
        held_out: Sequence[AugmentedExample],
    ) -> None:
        """Put the accepted model at `path`, or else the original, in the output directory."""
        result_path = self.out / trainer.filename
        if trainer.changes_weights:
            result.model = result_path
        elif path:
            result.normalizer = result_path
        if not path:
            if result.model:
                build_once(result_path, trainer.save_original)
        elif held_out and trainer.from_scratch and not self._is_version_1():
            assert result.selection
            training = self._create_round(0, result.selection.repair, None, "Refitting on all rows")
            examples = [*training.examples, *held_out]
            _train_once(trainer, replace(training, examples=examples), result_path)
            result.is_refitted = True
        else:
            with explain_write_errors(result_path):
                path.rename(result_path)

    def _augment(self, number: int, model: object) -> None:
        """Attack some training rows, and write all the data so far."""
        data, settings = self.data, self.data.settings
        if model is not None:
            max_rows = min(settings.round_rows, settings.limit or settings.round_rows)
            examples = data.list_training_examples()
            indices = sample_indices(range(len(examples)), max_rows, settings.seed + number)
            chosen = [examples[n] for n in indices]
            out = self._locate_round(number)
            earlier = None if settings.completions_from else self._locate_round(number - 1)
            run = self.evaluator.attack_rows(chosen, model, out, f"Round {number}", earlier)
            data.add_round(run, chosen, number)
            if isinstance(self.trainer, NormalizerWriter) and run.summary.noisy:
                self.trainer.cache = None
        report = self.evaluator.create_reporter(f"Round {number}, copying rows")
        for fraction in data.add_copies(number):
            report(fraction)
        write_atomic(self.out / output_directory.DATA, serialize_examples(data.examples))

    def _create_round(
        self, number: int, repair: Repair, previous: Path | None, stage: str
    ) -> TrainingRound:
        data, report = self.data, self.evaluator.create_reporter(stage)
        examples = data.list_training_examples()
        return TrainingRound(examples, repair, data.normalizer, number, previous, report)

    def _build_result(self, **fields: Any) -> Hardening:
        examples = self.data.examples
        edited = Counter[str](variant.origin for f in examples for variant in f.variants.values())
        result = Hardening(
            data=self.out / output_directory.DATA,
            written={"original": len(examples), **edited},
            findings=self.data.findings,
            model_calls=self.evaluator.call_count,
            **fields,
        )
        if not edited:
            result.warnings.append("No row could be edited. Try other --kinds or --candidates.")
        return result

    def _is_version_1(self) -> bool:
        return is_version_1(self.out / output_directory.ROUNDS)

    def _locate_round(self, number: int) -> Path:
        return self.out / output_directory.ROUNDS / str(number)


def _train_once(trainer: Trainer, training: TrainingRound, path: Path) -> None:
    training.report(0)
    build_once(path, partial(trainer.train, training))
