"""Replay a run or a suite on a model, and compare two runs."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from wordflip.api.suite_replay import SuiteReplay
from wordflip.api.victim_client import open_victim_client
from wordflip.data.label_sets import LabelSet
from wordflip.errors import InputError
from wordflip.files import resolve_path
from wordflip.gate import open_gate
from wordflip.reports import check_output_conflicts, write_report
from wordflip.runs.diff import Diff, diff_runs
from wordflip.runs.regression import Replay
from wordflip.runs.run import SUMMARY, Run
from wordflip.runs.suite import Suite
from wordflip.settings.keywords import GateKeywords, ReplayKeywords
from wordflip.settings.replay import ReplaySettings

type RunSource = Run | str | Path
WORSE_WARNING = "The model is worse than its baseline beyond chance, whichever flips it fixed."


class GatedReplayKeywords(ReplayKeywords, GateKeywords): ...


def replay(
    run: RunSource,
    model: object,
    *,
    out: str | Path | None = None,
    fail_if_worse: bool = False,
    **settings: Unpack[GatedReplayKeywords],
) -> Replay:
    """Query `model` with the accepted flips of a run or a suite file, and with their originals.

    In the run returned, `flipped` rows still fool the model, `survived` rows are fixed, and
    `misclassified` rows are now wrong before any edit. The gate's `fail_above` limits the
    fraction of rows that are not fixed.

    With a suite or `fail_if_worse`, all originals and the edits that held are queried too, and
    `fail_if_worse` raises `GateError` on a paired loss beyond chance.
    """
    __tracebackhide__ = True
    directory = None if out is None else resolve_path(out)
    with open_gate(settings, [_get_path(run), model], directory, fail_if_worse) as gate:
        if gate.settings.min_accuracy is not None:
            raise InputError("Saved flips are a biased sample for min_accuracy. Use fail_above.")
        parsed = ReplaySettings.parse(gate.command_settings)
        suite, is_suite_file = _load_suite(run, fail_if_worse)
        if parsed.fallback is not None:
            suite = replace(
                suite, header=suite.header.model_copy(update={"fallback": parsed.fallback})
            )
        saved_kinds = [flip.kind for row in suite.rows for flip in row.flips]
        is_full = fail_if_worse or is_suite_file
        if not (saved_kinds or is_full):
            raise InputError("That run has no accepted flip to replay. Attack the model afresh.")
        kinds = [*suite.header.settings.get("kinds", ()), *saved_kinds]
        gate.check_limit_names(kinds, suite.header.fallback)
        if directory and not _contains_replay(directory):
            check_output_conflicts(directory)
        labels = [row.label for row in suite.rows if row.label is not None]
        # A label set may gain a label that no row has.
        flips = (flip.adversarial_label for row in suite.rows for flip in row.flips)
        labels += [label for label in flips if isinstance(label, LabelSet)]
        fallback = suite.header.fallback
        with open_victim_client(model, parsed, labels, parsed.label_map, fallback) as client:
            suite_replay = SuiteReplay(suite, client, is_full)
            results, summary = suite_replay.summarise_flips()
        comparison = suite_replay.compare_with_baseline() if is_full else None
        if comparison and comparison.is_worse:
            summary.warnings.append(WORSE_WARNING)
        if comparison:
            summary.warnings += comparison.list_notices()
        replayed = Replay(results, summary, directory, comparison)
        if directory:
            replayed.save(directory)
            write_report(replayed)
        return gate.enforce(replayed)


def diff(
    before: RunSource,
    after: RunSource,
    *,
    fail_if_worse: bool = False,
    junit: str | Path | None = None,
    markdown: str | Path | None = None,
) -> Diff:
    """Compare two runs on the texts that both attacked.

    `fail_if_worse` raises `GateError` if the verdict is "worse" or "inconclusive".
    """
    __tracebackhide__ = True
    settings, inputs = {"junit": junit, "markdown": markdown}, [_get_path(before), _get_path(after)]
    with open_gate(settings, inputs, fail_if_worse=fail_if_worse) as gate:
        old_run, new_run = _load_run(before), _load_run(after)
        return gate.enforce_diff(diff_runs(old_run, new_run), new_run)


def _get_path(run: RunSource) -> str | Path | None:
    return run.folder if isinstance(run, Run) else run


def _load_run(run: RunSource) -> Run:
    return run if isinstance(run, Run) else Run.load(run)


def _load_suite(source: RunSource, is_baseline: bool) -> tuple[Suite, bool]:
    """Return the suite, and whether `source` is a suite file."""
    if not isinstance(source, Run):
        path = resolve_path(source)
        if not path.is_dir() and (path.exists() or path.suffix == ".jsonl"):
            return Suite.load(path), True
    run = _load_run(source)
    if is_baseline and run.summary.is_replay:
        raise InputError("A replay has only flipped rows, so it is no baseline. Give an attack.")
    return Suite.from_run(run), False


def _contains_replay(directory: Path) -> bool:
    return (directory / SUMMARY).exists() and Run.load(directory).summary.is_replay
