"""The one place that decides whether a run, or a diff of two runs, is conclusive."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING

from pydantic import BaseModel

from wordflip.data.label_sets import collect_members
from wordflip.runs.results import (
    AT_FALLBACK,
    AT_TARGET,
    CANDIDATES_EXHAUSTED,
    NO_EDIT,
    PENDING,
    TOTAL_BUDGET_EXHAUSTED,
    Result,
)

if TYPE_CHECKING:
    from wordflip.runs.summary import Record

MIN_QUERY_COUNT = 10
"""A row that survives fewer queries than this is no evidence of robustness."""
MIN_PAIR_COUNT = 20
MIN_EXACT_ROW_COUNT = 10
"""With this many rows attacked, partly correct label sets count toward the required half."""
MAX_UNJUDGED_FRACTION = 0.1
MAX_SUGGESTION_LENGTH = 2000


class InconclusiveReason(StrEnum):
    INCOMPLETE = "incomplete"
    SINGLE_LABEL = "single_label"
    CONTROLS_CHANGED = "controls_changed"
    TARGET_NEVER_PREDICTED = "target_never_predicted"
    UNKNOWN_LABELS = "unknown_labels"
    MOSTLY_UNANSWERED = "mostly_unanswered"
    TOO_FEW_ROWS = "too_few_rows"
    TOO_FEW_CANDIDATES = "too_few_candidates"
    TOTAL_BUDGET_EXHAUSTED = "total_budget_exhausted"
    BUDGET_TOO_SMALL = "budget_too_small"
    TOO_FEW_REWRITES = "too_few_rewrites"
    MISSING_VERDICTS = "missing_verdicts"
    TOO_FEW_PAIRS = "too_few_pairs"
    SEARCHES_DIFFER = "searches_differ"


_Reason = InconclusiveReason
_MESSAGES = {
    _Reason.INCOMPLETE: "The run is incomplete: {count} of {total} rows did not finish.",
    _Reason.SINGLE_LABEL: "The model gave the same label to every text, and one label shows "
    "nothing about robustness. Check that it can give another, and add rows of other labels.",
    _Reason.CONTROLS_CHANGED: "All saved flips have one label, and the model now gets {count} of "
    "{total} rows of other labels wrong. Check that it still predicts those labels.",
    _Reason.TARGET_NEVER_PREDICTED: "The model never predicted the --to-label. Check its "
    "spelling, and add rows of that label.",
    _Reason.UNKNOWN_LABELS: "{count} predictions have a label that no row, class list or original "
    "prediction has, so none counts as a flip. List every real class in --classes, with a new "
    "--out, and make the model raise an exception when it fails.",
    _Reason.MOSTLY_UNANSWERED: "The model gave no label for {count} of {total} edited texts.",
    _Reason.TOO_FEW_ROWS: "Only {count} of {total} rows were attacked; at least half must be. "
    "Check the labels, --label-map and --candidates.",
    _Reason.TOO_FEW_CANDIDATES: "{count} rows ran out of candidates in under "
    f"{MIN_QUERY_COUNT} queries, which leaves under a quarter of {{total}} rows tested. Add "
    "synonyms from your own field with --candidates default,table:FILE.",
    _Reason.TOTAL_BUDGET_EXHAUSTED: "--total-budget ran out before {count} of {total} rows had "
    "their full budget. Raise it, or lower --limit or --budget.",
    _Reason.BUDGET_TOO_SMALL: "--budget {count} is too small to confirm the flips of a model that "
    "varies its answers. Give at least {total}.",
    _Reason.TOO_FEW_REWRITES: "The rewriter gave no usable rewrite of {count} of {total} rows. "
    "Use a more capable --rewriter, or raise --rewriter-option max_tokens.",
    _Reason.MISSING_VERDICTS: "The judge gave no verdict on {count} of {total} flips, so those do "
    "not count. Check its server, use another --judge, or raise --judge-option max_tokens.",
    _Reason.TOO_FEW_PAIRS: "The runs share {count} tested rows, and a verdict needs {total}. "
    "Attack more rows of the same data, with the same --limit and --seed.",
    _Reason.SEARCHES_DIFFER: "The searches differ, not only the models.",
}


class Inconclusive(BaseModel, frozen=True):
    """One reason why the metrics support no verdict."""

    reason: InconclusiveReason
    count: int = 0
    total: int = 0
    detail: str = ""
    """May quote the user's or the model's text, which `message` never does."""

    @property
    def message(self) -> str:
        return _MESSAGES[self.reason].format(count=f"{self.count:,}", total=f"{self.total:,}")

    @property
    def warning(self) -> str:
        return f"{self.message} {self.detail}".strip()


def assess_run(results: Sequence[Result], record: Record) -> list[Inconclusive]:
    """Return the reasons why the run is inconclusive, if any."""
    # Repeated texts, rows that have the --to-label or the --fallback, and rows that the chosen
    # kinds do not apply to were never to be attacked.
    exempt_reasons = AT_FALLBACK, AT_TARGET, NO_EDIT
    rows = [r for r in results if r.duplicate_of is None and r.reason not in exempt_reasons]
    return [
        *_assess_completion(rows),
        *_assess_predictions(results, record),
        *_assess_assistants(results, record),
        *_assess_coverage(rows, "synonym" in record.settings.get("kinds", ["synonym"])),
    ]


def assess_diff(pair_count: int, row_count: int, changed_settings: str) -> Iterator[Inconclusive]:
    """`row_count` is the number of tested rows in the smaller run."""
    if changed_settings:
        yield Inconclusive(reason=_Reason.SEARCHES_DIFFER, detail=f"Changed: {changed_settings}.")
    if pair_count < (required := max(MIN_PAIR_COUNT, (row_count + 1) // 2)):
        yield Inconclusive(reason=_Reason.TOO_FEW_PAIRS, count=pair_count, total=required)


def _assess_completion(rows: Sequence[Result]) -> Iterator[Inconclusive]:
    if causes := Counter(r.reason for r in rows if r.status == "error" or r.reason == PENDING):
        yield Inconclusive(
            reason=_Reason.INCOMPLETE,
            count=causes.total(),
            total=len(rows),
            detail=_format_counts(causes),
        )
    if count := sum(r.reason == TOTAL_BUDGET_EXHAUSTED and r.status != "flipped" for r in rows):
        yield Inconclusive(reason=_Reason.TOTAL_BUDGET_EXHAUSTED, count=count, total=len(rows))


def _assess_predictions(results: Sequence[Result], record: Record) -> Iterator[Inconclusive]:
    if record.single_label:
        yield Inconclusive(reason=_Reason.SINGLE_LABEL)
    elif 2 * (count := record.control_error_count) > record.control_count:
        yield Inconclusive(reason=_Reason.CONTROLS_CHANGED, count=count, total=record.control_count)
    elif not record.target_predicted:
        yield Inconclusive(reason=_Reason.TARGET_NEVER_PREDICTED)
    unknown_labels: Counter[str] = Counter()
    for result in results:
        unknown_labels.update(result.unknown_labels)
    if count := unknown_labels.total():
        detail = _format_counts(unknown_labels) + _suggest_classes(results, unknown_labels)
        yield Inconclusive(reason=_Reason.UNKNOWN_LABELS, count=count, detail=detail)
    count, total = sum(r.abstentions for r in results), sum(r.queries for r in results)
    if 2 * count >= total > 0:
        yield Inconclusive(reason=_Reason.MOSTLY_UNANSWERED, count=count, total=total)
    if record.noisy and not record.is_replay and record.settings["budget"] < MIN_QUERY_COUNT:
        budget = record.settings["budget"]
        yield Inconclusive(reason=_Reason.BUDGET_TOO_SMALL, count=budget, total=MIN_QUERY_COUNT)


def _suggest_classes(results: Sequence[Result], unknown_labels: Iterable[str]) -> str:
    known = collect_members(label for r in results for label in (r.label, r.predicted))
    classes = sorted({*known, *unknown_labels})
    values = classes if any("," in name for name in classes) else [",".join(classes)]
    options = " ".join(f"--classes {shlex.quote(value)}" for value in values)
    return f" If all are real classes, give {options}" * (len(options) <= MAX_SUGGESTION_LENGTH)


def _assess_assistants(results: Sequence[Result], record: Record) -> Iterator[Inconclusive]:
    if "rewriter" in record.assistants:
        searched = [r for r in results if r.tokens]
        if 2 * (count := sum("rephrase" not in r.edit_counts for r in searched)) > len(searched):
            yield Inconclusive(reason=_Reason.TOO_FEW_REWRITES, count=count, total=len(searched))
    judge = record.assistants.get("judge")
    if judge and (count := judge.failures) > MAX_UNJUDGED_FRACTION * judge.prompts:
        yield Inconclusive(reason=_Reason.MISSING_VERDICTS, count=count, total=judge.prompts)


def _assess_coverage(rows: Sequence[Result], has_synonyms: bool) -> Iterator[Inconclusive]:
    attacked = [r for r in rows if r.attacked]
    partial_count = sum(r.partly_correct for r in rows) * (len(attacked) >= MIN_EXACT_ROW_COUNT)
    if not rows or 2 * (len(attacked) + partial_count) < len(rows):
        detail = _format_counts(Counter(r.reason for r in rows if not r.attacked))
        yield Inconclusive(
            reason=_Reason.TOO_FEW_ROWS, count=len(attacked), total=len(rows), detail=detail
        )
        return
    count = sum(
        r.status != "flipped" and r.reason == CANDIDATES_EXHAUSTED and r.queries < MIN_QUERY_COUNT
        for r in attacked
    )
    # Wrong and unanswered originals stay in the base, or losing a row could help a model pass.
    total = sum(r.tested for r in rows) - partial_count
    # Any other kind lists all of its edits, so trying them all is a complete test of it.
    if has_synonyms and 4 * (len(attacked) - count) < total:
        yield Inconclusive(reason=_Reason.TOO_FEW_CANDIDATES, count=count, total=total)


def _format_counts(counts: Counter[str]) -> str:
    entries = "; ".join(f"{name[:300]} ({count:,})" for name, count in counts.most_common(3))
    return entries and f"Most often: {entries}."
