"""One run, as a series of stages: initial predictions, then for each shard its own stages."""

import gc
import math
import random
from collections.abc import Collection, Mapping, Sequence

from wordflip.data.label_sets import is_label
from wordflip.engine import noise
from wordflip.engine.confirmation import QUERIES_PER_FLIP, confirm_flips
from wordflip.engine.examples import create_attacks, split_shards
from wordflip.engine.findings.assembly import create_findings
from wordflip.engine.findings.measurement import (
    Measurements,
    load_measurements,
    merge_measurements,
    save_measurements,
)
from wordflip.engine.findings.trials import count_trials, measure_rules
from wordflip.engine.job import Job
from wordflip.engine.labels import LabelNames
from wordflip.engine.oracle import Oracle
from wordflip.engine.outcome import finalize_result, store_draws
from wordflip.engine.progress import ProgressCallback, ProgressTracker
from wordflip.engine.quality import measure_quality
from wordflip.engine.resume import restore_version_1_defaults, verify_query_log
from wordflip.engine.row_attack import AttackContext, RowAttack
from wordflip.engine.sampling import count_draws, sample_edits
from wordflip.engine.scheduler import Scheduler
from wordflip.engine.setup import Setup
from wordflip.engine.shard import Shard
from wordflip.engine.validator import FlipValidator
from wordflip.methods.base import Corpus, Example, Learner
from wordflip.runs import metadata
from wordflip.runs.results import PENDING, Result
from wordflip.runs.run import Run
from wordflip.runs.store import Store
from wordflip.runs.summary import LanguageRows, Record, summarise

MIN_ROWS_TO_COLLECT_GARBAGE = 100
"""Earlier searches form reference cycles. A smaller shard is not worth a full collection."""


class _NondeterminismError(Exception):
    """Repeated queries of flips disagreed, after the initial predictions had agreed."""


class Runner:
    def __init__(self, job: Job, store: Store, on_progress: ProgressCallback | None = None) -> None:
        if store.get_metadata(metadata.IS_VERSION_1):
            job = restore_version_1_defaults(job)
        self._job, self._store = job, store
        labels = [*(job.rows.labels or ()), *((job.train and job.train.labels) or ())]
        settings = job.settings
        names = LabelNames(
            job.victim, settings.label_map, labels, settings.classes, settings.fallback
        )
        self._oracle = Oracle(job.victim, store, names)
        self._progress = ProgressTracker(self._oracle, on_progress)
        self._scheduler = Scheduler(self._progress.report_progress)
        self._results: list[Result] = []
        self._measurements: Measurements = {}
        self._corpus: Corpus | None = None
        if job.assistants:
            job.assistants.open_log(store)

    def run(self) -> None:
        store = self._store.verify_fingerprint(self._job.get_fingerprint())
        self._job.download_models()
        query_count = verify_query_log(store, self._oracle, self._scheduler)
        self._set_overhead("spot checks", self._get_overhead("spot checks") + query_count)
        self._reused_count = store.prediction_count
        try:
            self._attack_rows()
        except _NondeterminismError:
            # Count the search queries as overhead, and restart with repeated queries.
            store.set_metadata(metadata.IS_NOISY, True)
            self._set_overhead("written off", sum(result.queries for result in self._results))
            store.clear_checkpoints(predictions=False)
            store.set_metadata(metadata.SHARD_ROWS, [])
            self._attack_rows()

    def _attack_rows(self) -> None:
        job, store, progress = self._job, self._store, self._progress
        is_noisy = store.get_metadata(metadata.IS_NOISY)
        self._setup = setup = Setup(job, self._oracle, self._scheduler, is_noisy)
        self._results, self._measurements = setup.predict_originals(), {}
        store.set_metadata(metadata.IS_NOISY, setup.noisy)
        pending = {r.row: index for index, r in enumerate(self._results) if r.reason == PENDING}
        progress.rows, progress.rows_done, progress.flips_done = len(pending), 0, 0
        job.editor.fit(setup.create_dataset(self._results))
        if pending and isinstance(job.method, Learner):
            self._corpus = setup.create_corpus(job.method, self._results)
        remaining_budget = (job.settings.total_budget or math.inf) - setup.queries
        remaining_budget -= self._get_overhead("written off")
        for index, rows in enumerate(self._plan_shards(pending)):
            if not (results := [self._results[pending[row]] for row in rows if row in pending]):
                continue
            if (stored := store.load_results(index)) is not None:
                results = [result for result in stored if result.row in pending]
            else:
                if len(results) >= MIN_ROWS_TO_COLLECT_GARBAGE:
                    gc.collect()
                fraction = len(results) / (progress.rows - progress.rows_done)
                self._attack_shard(index, results, remaining_budget * fraction)
            measurements = load_measurements(store, index)
            self._measurements = merge_measurements([self._measurements, measurements])
            with progress.time_stage("quality", "Scoring flips"):
                measure_quality(job, results, progress.flips_done)
            for result in results:
                # A resumed run may name other --id and --group-by columns.
                initial = self._results[pending[result.row]]
                result.id, result.groups = initial.id, initial.groups
                self._results[pending[result.row]] = result
            remaining_budget -= sum(result.queries for result in results)
            remaining_budget -= self._get_overhead(f"repeats {index}")
            remaining_budget -= self._get_overhead(f"confirmations {index}")
            progress.flips_done += sum(result.status == "flipped" for result in results)
            progress.rows_done += len(results)

    def _plan_shards(self, pending: Collection[int]) -> list[Sequence[int]]:
        """Rows whose initial prediction failed in an earlier invocation follow its shards."""
        plan = (
            list(self._store.get_metadata(metadata.SHARD_ROWS))
            if self._store.has_started_search
            else []
        )
        planned = {row for rows in plan for row in rows}
        rows = [row for row in pending if row not in planned]
        if self._job.settings.profile != "paper":
            # A rule is measured on a few shards, and files are often sorted by label.
            random.Random(f"{self._job.settings.seed}:shards").shuffle(rows)
        plan += map(sorted, split_shards(rows, self._job.rows.inputs))
        self._store.set_metadata(metadata.SHARD_ROWS, plan)
        return plan

    def _attack_shard(self, index: int, results: list[Result], total_budget: float) -> None:
        job, is_noisy = self._job, self._setup.noisy
        is_repeatable = is_noisy or job.victim.deterministic
        repeat_count = (
            0 if is_repeatable else noise.limit_to_budget(noise.FLIP_REPEAT_COUNT, total_budget)
        )
        # A noisy victim's repeated queries are already sent alone.
        needs_confirmation = not (is_noisy or self._oracle.batch_invariant)
        # A flip that is only the best of its kind is confirmed at once, with one more query.
        extra_count = int(needs_confirmation and len(job.editor.transformations) > 1)
        row_budget = min(job.settings.budget, total_budget / len(results))
        draw_count = count_draws(job, row_budget, is_noisy)
        trial_count = count_trials(row_budget) if draw_count else 0
        search_budget = job.settings.budget - sum(
            count + extra_count for count in (draw_count, trial_count) if count
        )
        if job.assistants:
            has_started = self._store.load_snapshot(index) is not None
            with self._progress.time_stage("rewriter", "Rewriting rows"):
                job.assistants.rewrite_rows((r.text for r in results), self._scheduler, has_started)
        attacks = self._propose_edits(results, needs_confirmation, search_budget)
        reserve = (
            (draw_count + QUERIES_PER_FLIP * needs_confirmation) * len(results) * bool(draw_count)
        )
        trial_reserve = trial_count * len(results)
        shard = Shard(
            index,
            {example: attack for example, attack in attacks.items() if example.options},
            self._scheduler,
            total_budget - repeat_count - reserve - trial_reserve,
            noise.MAX_REPEAT_COUNT * is_noisy + extra_count,
            QUERIES_PER_FLIP * needs_confirmation,
        )
        self._oracle.open_scope(f"cohort {index}")
        self._progress.attacks = list(shard.attacks.values())
        measurements: Measurements = {}
        was_interrupted = True
        try:
            with (
                self._progress.time_stage("search", "Searching"),
                self._oracle.blas.limit_to_one_thread(),
            ):
                self._search_shard(shard, search_budget)
                if draw_count:
                    shard.remaining_budget += reserve
                    sample_edits(shard, draw_count, job.settings.seed)
                    shard.remaining_budget += trial_reserve
                    measurements = measure_rules(
                        shard, self._measurements, trial_count, job.settings.seed
                    )
            was_interrupted = False
        finally:
            for result, (example, attack) in zip(results, attacks.items(), strict=True):
                finalize_result(result, example, attack, job.editor, was_interrupted)
                store_draws(result, attack, self._progress.rows)
        self._progress.attacks = ()
        self._verify_flips(index, results, repeat_count, needs_confirmation)
        save_measurements(self._store, index, measurements)
        # Rows that failed are queried again when the run is resumed.
        has_failure = any(attack.budget.failure for attack in attacks.values())
        if not has_failure and all(result.status != "error" for result in results):
            self._store.finish_shard(index, results)

    def _propose_edits(
        self, results: Sequence[Result], needs_confirmation: bool, search_budget: int
    ) -> Mapping[Example, RowAttack]:
        job = self._job
        validator = FlipValidator(job.editor, self._oracle) if job.editor.has_constraints else None
        context = AttackContext(
            self._oracle,
            self._setup.goal,
            job.assistants.create_validator(self._oracle) if job.assistants else validator,
            self._setup.noisy,
            needs_confirmation,
            keeps_history=isinstance(job.method, Learner),
        )
        with self._progress.time_stage("candidates", "Finding candidates"):
            return create_attacks(job, results, context, search_budget)

    def _search_shard(self, shard: Shard, budget: int) -> None:
        job = self._job
        if not isinstance(job.method, Learner):
            shard.run_pass(job.method.search, list(shard.attacks), budget)
        elif self._corpus and shard.attacks:
            fields = shard.run_learner(job.method, self._corpus, budget, job.start, self._store)
            self._store.set_metadata(metadata.LEARNER_SUMMARY, fields)

    def _verify_flips(
        self, index: int, results: Sequence[Result], repeat_count: int, needs_confirmation: bool
    ) -> None:
        # A flip by chance is most likely in the rows that took the most queries.
        latest = sorted(results, key=lambda result: -(result.first_flip_query or 0))
        flips = {r.adversarial: r.adversarial_label for r in latest if r.adversarial is not None}
        if repeat_count:
            is_repeatable, query_count = noise.check_determinism(
                self._oracle, self._scheduler, flips, repeat_count
            )
            self._set_overhead(f"repeats {index}", query_count)
            if not is_repeatable:
                raise _NondeterminismError
        if needs_confirmation:
            # The determinism check's first repeat of a flip also serves as its confirmation.
            query_count = confirm_flips(results, self._oracle, self._scheduler)
            self._set_overhead(
                f"confirmations {index}", query_count - min(repeat_count, len(flips))
            )

    def _get_overhead(self, cause: str) -> int:
        return self._store.get_metadata(metadata.OVERHEAD_QUERIES).get(cause, 0)

    def _set_overhead(self, cause: str, query_count: int) -> None:
        overhead = self._store.get_metadata(metadata.OVERHEAD_QUERIES)
        self._store.set_metadata(metadata.OVERHEAD_QUERIES, {**overhead, cause: query_count})

    @property
    def has_partial_results(self) -> bool:
        """Whether an interrupted run has anything to add to what an earlier invocation wrote."""
        return bool(self._progress.attacks)

    def create_run(self) -> Run:
        """Summarize the run as far as it has got."""
        job, store, setup = self._job, self._store, self._setup
        overhead = sum(store.get_metadata(metadata.OVERHEAD_QUERIES).values())
        predictions = {*self._oracle.seen_labels, *(r.adversarial_label for r in self._results)}
        classes = [p for p in predictions if is_label(p) and not setup.names.list_unknown(p)]
        languages = job.editor.count_languages(result.text for result in self._results)
        record = Record(
            model=job.victim.identity,
            method=job.method.name,
            settings=job.describe_settings(),
            setup_queries=setup.queries + overhead,
            model_calls=self._oracle.call_count,
            reused_answers=self._reused_count,
            noisy=setup.noisy,
            usage=self._oracle.save_usage(),
            assistants=job.assistants.get_usage() if job.assistants else {},
            seconds=self._progress.get_seconds(),
            single_label=len(set(map(setup.names.compute_key, classes))) == 1,
            target_predicted=setup.goal.target is None or any(map(setup.goal.is_target, classes)),
            everyday_kinds=job.editor.everyday_kinds,
            notices=setup.notices,
            languages={name: LanguageRows(**entry._asdict()) for name, entry in languages.items()},
            fallback=setup.names.fallback,
            findings=create_findings(self._measurements, self._results, job.editor.transformations),
            **store.get_metadata(metadata.LEARNER_SUMMARY),
        )
        return Run(self._results, summarise(self._results, record), store.directory)
