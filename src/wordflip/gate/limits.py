"""The limits of `--fail-above` that name a kind or an outcome."""

from collections.abc import Collection, Iterable

from wordflip.edits import MIXED
from wordflip.errors import InputError
from wordflip.runs.regression import Severity, observe_result
from wordflip.runs.results import Result
from wordflip.runs.run import Run

OUTCOMES = ("wrong", "fallback")


def check_limit_names(names: Iterable[str], kinds: Collection[str], has_fallback: bool) -> None:
    known = [*dict.fromkeys([*kinds, MIXED]), *OUTCOMES]
    for name in filter(None, names):
        if name not in known:
            raise InputError(
                f"--fail-above names {name!r:.80}, which is neither a kind of this run nor an "
                f"outcome. Choose from: {', '.join(known)}."
            )
        if name == "fallback" and not has_fallback:
            raise InputError("--fail-above fallback=RATE needs --fallback LABEL.")


def list_failures(run: Run, name: str) -> list[bool]:
    """For each row that tests the kind or outcome `name`, return whether it failed.

    A missing answer counts as a failure, so that abstaining never helps a model to pass.
    """
    tested = [result for result in run.results if result.tested]
    if name in OUTCOMES:
        rows = [r for r in run.results if r.duplicate_of is None and (r.tested or r.correct)]
        return [_has_outcome(row, name, run.summary.fallback) for row in rows if tested]
    is_replay = run.summary.is_replay
    rows = [result for result in tested if _tests_kind(result, name, is_replay)]
    failures = [
        _lacks_answer(r) or r.status == "misclassified" or any(f.kind == name for f in r.flips)
        for r in rows
    ]
    # An attack finds no edits for an unanswered original, which could have had any kind.
    unanswered_count = 0 if is_replay or not rows else run.summary.unanswered_originals
    return failures + [True] * unanswered_count


def _tests_kind(result: Result, kind: str, is_replay: bool) -> bool:
    if not (result.attacked or is_replay):
        return False
    if kind in result.edit_counts or any(flip.kind == kind for flip in result.flips):
        return True
    return kind == MIXED and not is_replay and len(result.edit_counts) > 1 and not result.flips


def _has_outcome(result: Result, outcome: str, fallback: str | None) -> bool:
    severity = observe_result(result, fallback).worst_severity
    return _lacks_answer(result) or severity == Severity[outcome.upper()]


def _lacks_answer(result: Result) -> bool:
    return result.unanswered or (result.status == "flipped" and result.abstentions > 0)
