"""A run's metrics: summary.json."""

from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import Any

from pydantic import BaseModel

from wordflip.data.label_sets import get_members
from wordflip.runs.assistants import AssistantUsage
from wordflip.runs.findings import Finding, FindingStatus
from wordflip.runs.rates import (
    Interval,
    Outcomes,
    Rates,
    compute_group_rates,
    compute_kind_rates,
    compute_outcomes,
    compute_rates,
    compute_wilson_interval,
    count_transitions,
    mean,
)
from wordflip.runs.results import FORMAT_VERSION, Result
from wordflip.runs.validity import Inconclusive, InconclusiveReason, assess_run

REPLAY = "replay"
"""The method of a run that queried a model with saved flips instead of searching."""


class SensitiveWord(BaseModel):
    """A word that `bayes` estimates to favour a label. Weights compare only within a run."""

    word: str
    label: str
    weight: float


class SensitiveSwap(BaseModel):
    """A substitution that `bayes` estimates to disfavour a label, and how many flips use it."""

    before: str
    after: str
    label: str
    weight: float
    flips: int = 0


class LanguageRows(BaseModel):
    rows: int
    kinds: list[str]
    """Those of the run's kinds that apply to the language."""


class Record(BaseModel):
    """What is known about a run apart from its rows."""

    model: str
    method: str
    settings: dict[str, Any]
    setup_queries: int = 0
    model_calls: int = 0
    """Texts sent, over every invocation of a resumed run."""
    reused_answers: int = 0
    """Predictions that an earlier invocation had logged."""
    noisy: bool = False
    usage: dict[str, int] = {}
    assistants: dict[str, AssistantUsage] = {}
    """By role: `rewriter` and `judge`."""
    seconds: dict[str, float] = {}
    """Of the last invocation: `total`, and the parts of it that were timed."""
    single_label: bool = False
    """Whether the model predicted only one class."""
    target_predicted: bool = True
    """False if the model never predicted the `to_label`."""
    control_count: int = 0
    """In a replay of flips that share one label, the rows of other labels that were queried."""
    control_error_count: int = 0
    everyday_kinds: list[str] = []
    """The kinds that the everyday rate of the run, or of a class, is over."""
    notices: list[str] = []
    """Messages that leave the metrics valid."""
    languages: dict[str, LanguageRows] = {}
    """By name, most rows first."""
    fallback: str | None = None
    """The `--fallback` label, in the victim's spelling."""
    findings: list[Finding] = []
    """Best first."""
    finding_statuses: list[FindingStatus] = []
    """In a replay, which of the baseline's findings are fixed."""
    sensitive_words: list[SensitiveWord] = []
    sensitive_swaps: list[SensitiveSwap] = []

    @property
    def is_replay(self) -> bool:
        return self.method == REPLAY


class Metrics(BaseModel):
    format_version: int = FORMAT_VERSION
    complete: bool
    rows: int
    attacked: int
    flipped: int
    survived: int
    unanswered: int = 0
    """Attacked rows with no flip, in which an edit got no usable label."""
    misclassified: int
    skipped: int
    duplicates: int = 0
    """Skipped rows that repeat an earlier row."""
    unanswered_originals: int = 0
    """Skipped rows whose original got no label."""
    errors: int
    success_rate: float | None
    success_interval: Interval
    failure_rate: float | None = None
    """What `fail_above` limits: flipped and unanswered rows, and in a replay misclassified ones."""
    failure_interval: Interval = (0.0, 1.0)
    any_change_rate: float | None
    """Counts also the rows whose only flips a constraint rejected."""
    any_change_interval: Interval
    rejections: int
    flips_by_kind: dict[str, int]
    """The rows whose best flip is of each kind."""
    everyday_rate: float | None = None
    everyday_interval: Interval | None = None
    kinds: dict[str, Rates] = {}
    classes: dict[str, Rates] = {}
    groups: dict[str, dict[str, Rates]] = {}
    """By `--group-by` column, then by value."""
    transitions: dict[str, dict[str, int]] = {}
    """The number of best flips from each label to each other."""
    outcomes: Outcomes | None = None
    """Only with `--fallback`."""
    clean_accuracy: float | None
    accuracy_under_attack: float | None
    accuracy_under_attack_interval: Interval | None
    edit_rate: float | None
    similarity: float | None
    perplexity_change: float | None
    """The median, since one rare word can multiply a short text's perplexity."""
    added_grammar_errors: float | None
    median_queries_to_flip: float | None
    queries: int
    abstentions: int
    inconclusive: list[Inconclusive] = []
    warnings: list[str]


class Summary(Record, Metrics):
    @property
    def conclusive(self) -> bool:
        return not self.inconclusive

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)


def summarise(results: Sequence[Result], record: Record) -> Summary:
    count = Counter(result.status for result in results)
    flips = [result for result in results if result.status == "flipped"]
    attacked = sum(result.attacked for result in results)
    changed = sum(r.status == "flipped" or r.rejections > 0 for r in results if r.attacked)
    scored = [result for result in results if result.scored]
    robust = [not result.failed for result in scored]
    failures = [
        r.failed for r in results if r.tested and (record.is_replay or r.status != "misclassified")
    ]
    inconclusive = assess_run(results, record)
    warnings = [*(entry.warning for entry in inconclusive), *record.notices]
    if (truncated := record.usage.get("truncated_completions", 0)) > 0.05 * record.model_calls:
        warnings.append(f"{truncated:,} completions were cut off unanswered. Raise --max-tokens.")
    if partial_count := sum(result.partly_correct for result in scored):
        warnings.append(
            f"{partial_count:,} rows got only a partly correct label set, so they count as "
            "misclassified. Give --label none to attack every row from the model's own set."
        )

    def collect_values(name: str) -> list[float]:
        return [value for flip in flips if (value := getattr(flip, name)) is not None]

    substitution_counts = Counter(
        swap
        for f in flips
        for swap in {
            (e.before.lower(), e.after.lower(), y) for e in f.edits for y in get_members(f.label)
        }
    )
    for swap in record.sensitive_swaps:
        swap.flips = substitution_counts[swap.before, swap.after, swap.label]
    kinds = [] if record.is_replay else record.settings.get("kinds", [])
    everyday_kinds = record.everyday_kinds or kinds
    overall = compute_rates(results, everyday_kinds)
    return Summary(
        **{name: getattr(record, name) for name in Record.model_fields},
        complete=all(entry.reason != InconclusiveReason.INCOMPLETE for entry in inconclusive),
        rows=len(results),
        attacked=attacked,
        flipped=len(flips),
        survived=count["survived"],
        misclassified=count["misclassified"],
        skipped=count["skipped"],
        unanswered=count["unanswered"],
        duplicates=sum(result.duplicate_of is not None for result in results),
        unanswered_originals=sum(r.unanswered and not r.attacked for r in results),
        failure_rate=mean(failures),
        failure_interval=compute_wilson_interval(sum(failures), len(failures)),
        errors=count["error"],
        success_rate=len(flips) / attacked if attacked else None,
        success_interval=compute_wilson_interval(len(flips), attacked),
        any_change_rate=changed / attacked if attacked else None,
        any_change_interval=compute_wilson_interval(changed, attacked),
        rejections=sum(result.rejections for result in results),
        flips_by_kind=Counter(flip.kind for flip in flips if flip.kind),
        everyday_rate=overall.everyday_rate,
        everyday_interval=overall.everyday_interval,
        kinds=compute_kind_rates(results, kinds) if any(r.edit_counts for r in results) else {},
        classes=compute_group_rates(results, lambda result: result.label, everyday_kinds),
        groups={
            column: _compute_column_rates(results, column, everyday_kinds)
            for column in (results[0].groups if results else ())
        },
        transitions=count_transitions(results),
        outcomes=None if record.fallback is None else compute_outcomes(results, record.fallback),
        clean_accuracy=mean([result.correct for result in scored]),
        accuracy_under_attack=mean(robust),
        accuracy_under_attack_interval=compute_wilson_interval(sum(robust), len(robust))
        if robust
        else None,
        edit_rate=mean([flip.edit_rate for flip in flips]),
        similarity=mean(collect_values("similarity")),
        perplexity_change=median(changes)
        if (changes := collect_values("perplexity_change"))
        else None,
        added_grammar_errors=mean(collect_values("added_grammar_errors")),
        median_queries_to_flip=median(f.first_flip_query or 0 for f in flips) if flips else None,
        queries=sum(result.queries for result in results),
        abstentions=sum(result.abstentions for result in results),
        inconclusive=inconclusive,
        warnings=warnings,
    )


def _compute_column_rates(
    results: Sequence[Result], column: str, everyday_kinds: Sequence[str]
) -> dict[str, Rates]:
    return compute_group_rates(results, lambda result: result.groups.get(column), everyday_kinds)
