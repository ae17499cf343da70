"""The queries of `harden`: attacks, and predictions that are compared with gold labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from wordflip.api.attack import attack
from wordflip.api.victim_client import open_victim_client
from wordflip.data import Rows
from wordflip.data.label_sets import Label, collect_members, is_label
from wordflip.engine.goal import GoalFunction
from wordflip.engine.progress import Progress, ProgressCallback
from wordflip.errors import ModelError
from wordflip.hardening.augmented_data import AugmentedExample
from wordflip.hardening.deployment import NormalizedVictim
from wordflip.hardening.hardening import RobustnessMetrics
from wordflip.hardening.repairs import Outcome
from wordflip.runs.run import Run
from wordflip.runs.store import inherit_version
from wordflip.settings import Settings
from wordflip.settings.harden import HardenSettings
from wordflip.text import Input
from wordflip.victims import Failed, Prediction, Victim

_INCOMPLETE = "The model failed on some rows."


class Evaluation(NamedTuple):
    run: Run
    outcomes: Sequence[Outcome]
    metrics: RobustnessMetrics


@dataclass
class Evaluator:
    settings: HardenSettings
    store_directory: Path
    watch: ProgressCallback | None
    call_count: int = 0
    flip_count: int = 0
    _seen_labels: set[str] = field(default_factory=set)
    _completion_directories: set[Path] = field(default_factory=set)

    def attack_rows(
        self,
        rows: Sequence[AugmentedExample],
        model: object,
        out: Path,
        stage: str,
        earlier: Path | None = None,
    ) -> Run:
        """`earlier` is a finished attack's directory, whose completions are reused."""

        def watch(now: Progress) -> None:
            self.create_reporter(stage, now.flips, now.calls)(now.fraction)

        settings = self.settings.get_attack_settings(isinstance(model, Victim))
        if earlier in self._completion_directories:
            settings["completions_from"] = earlier
        inherit_version(self.store_directory, out)
        run = attack(_convert_to_rows(rows), model, out=out, progress=watch, **settings)
        if not run.summary.complete:
            raise ModelError(_INCOMPLETE)
        if any(usage.prompts > usage.failures for usage in run.summary.assistants.values()):
            self._completion_directories.add(out)
        self._count_calls(model, run.summary.model_calls)
        self.flip_count += run.summary.flipped
        self._seen_labels.update(collect_members(result.predicted for result in run.results))
        return run

    def evaluate_model(
        self,
        rows: Sequence[AugmentedExample],
        model: object,
        out: Path,
        earlier: Path | None = None,
    ) -> Evaluation:
        """`earlier` is an attack on the same rows, whose rewrites are tested again."""
        run = self.attack_rows(rows, model, out, f"Held-out rows {out.name}", earlier)
        first_results = {result.text: result for result in reversed(run.results)}
        scored: dict[Input, tuple[Label, Outcome]] = {
            text: (r.label, "correct" if r.correct else r.clean_outcome or "wrong")
            for text, r in first_results.items()
            if r.label is not None and r.predicted is not None
        }
        gold = {row.text: row.label for row in reversed(rows)}
        if missing := {text: label for text, label in gold.items() if text not in scored}:
            scored.update(
                zip(missing, self.score_predictions(model, [*missing.items()]), strict=True)
            )
        labels, outcomes = zip(*map(scored.__getitem__, gold), strict=True)
        has_fallback = self.settings.fallback is not None
        metrics = RobustnessMetrics.from_run(run, labels, outcomes, has_fallback)
        return Evaluation(run, outcomes, metrics)

    def score_predictions(
        self, model: object, rows: Sequence[tuple[Input, Label]]
    ) -> list[tuple[Label, Outcome]]:
        """Return each gold label in the model's spelling, with the outcome of querying its text."""
        settings = Settings.parse(self.settings.get_attack_settings(isinstance(model, Victim)))
        gold = [label for _, label in rows]
        with open_victim_client(model, settings, gold, settings.label_map) as query:
            predictions = query([text for text, _ in rows])
            self._count_calls(model, query.oracle.call_count)
            names = query.oracle.names
        if any(isinstance(label, Failed) for label in predictions):
            raise ModelError(_INCOMPLETE)
        names.add([*self._seen_labels, *filter(is_label, predictions)])
        goal = GoalFunction(
            names, fallback=settings.fallback and names.to_victim_label(settings.fallback)
        )

        def score_row(label: Label, prediction: Prediction) -> tuple[Label, Outcome]:
            if not is_label(prediction):
                return label, "wrong"
            is_correct = goal.are_equal(prediction, label)
            return label, "correct" if is_correct else goal.get_outcome(prediction)

        return list(map(score_row, map(names.convert_data_label, gold), predictions, strict=True))

    def create_reporter(
        self, stage: str, flips: int = 0, calls: int = 0
    ) -> Callable[[float], None]:
        def report(fraction: float) -> None:
            if self.watch:
                totals = self.flip_count + flips, self.call_count + calls
                self.watch(Progress(stage, fraction, *totals))

        return report

    def _count_calls(self, model: object, count: int) -> None:
        self.call_count += count
        if isinstance(model, NormalizedVictim):
            self.call_count -= sum(model.cache_hits)
            model.cache_hits.clear()


def _convert_to_rows(examples: Sequence[AugmentedExample]) -> Rows:
    return Rows(
        inputs=[example.text for example in examples],
        labels=[example.label for example in examples],
        ids=None if examples[0].id is None else [example.id or "" for example in examples],
        groups={name: [e.groups[name] for e in examples] for name in examples[0].groups},
    )
