"""Turns the best rules into findings, and links each to the rows that it flips."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from wordflip.data.label_sets import get_members, require_label
from wordflip.edits import apply_edits
from wordflip.engine.findings.measurement import Measurements, SingleFlip
from wordflip.engine.findings.ranking import Candidate, rank_rules
from wordflip.engine.findings.wording import format_advice, format_title
from wordflip.runs.findings import Finding, FindingExample, Rule, list_rules
from wordflip.runs.results import Result
from wordflip.text import get_fields
from wordflip.transformations.base import Transformation

MAX_EXAMPLES = 3


def create_findings(
    measurements: Measurements, results: Sequence[Result], transformations: Iterable[Transformation]
) -> list[Finding]:
    """Return the findings, best first, and set each result's `finding_keys`."""
    attacked = {result.row: result for result in results if result.attacked}
    candidates = rank_rules(measurements, attacked)
    stored_flips = _index_stored_flips(results, {candidate.rule for candidate in candidates})
    advice = {kind: t.advice for t in transformations for kind in t.kinds}
    findings = []
    for candidate in candidates:
        rule = candidate.rule
        flips = dict(sorted((stored_flips[rule] | candidate.measurement.flips).items()))
        findings.append(_create_finding(candidate, flips, advice[rule.kind]))
        for row, flip in flips.items():
            attacked[row].finding_keys[rule.key] = flip.edit
    return findings


def _index_stored_flips(
    results: Iterable[Result], rules: set[Rule]
) -> Mapping[Rule, dict[int, SingleFlip]]:
    """These add the shards that a rule was not measured on."""
    index: dict[Rule, dict[int, SingleFlip]] = defaultdict(dict)
    for result in results if rules else ():
        for flip in (flip for flip in result.flips if len(flip.edits) == 1):
            single = SingleFlip(flip.edits[0], flip.adversarial_label, flip.outcome)
            for rule in list_rules(single.edit, result.text):
                for match in rules & {
                    replace(rule, label=y) for y in (None, *get_members(result.label))
                }:
                    index[match][result.row] = single
    return index


def _create_finding(
    candidate: Candidate, flips: Mapping[int, SingleFlip], kind_advice: str
) -> Finding:
    rule, results, row_count = candidate.rule, candidate.results, len(candidate.measurement.trials)
    example_rows = sorted(
        candidate.rules_by_row,
        key=lambda row: (
            flips[row].outcome != "wrong",
            sum(map(len, get_fields(results[row].text))),
            row,
        ),
    )
    return Finding(
        key=rule.key,
        title=format_title(rule, list(flips.values()), candidate.flip_count, row_count),
        kind=rule.kind,
        rule=rule,
        rows=row_count,
        flipped=candidate.flip_count,
        rate=candidate.rate,
        interval=candidate.interval,
        wrong=sum(flips[row].outcome == "wrong" for row in candidate.rules_by_row),
        reach=candidate.reach,
        advice=format_advice(rule, list(flips.values()), kind_advice),
        examples=[_create_example(results[row], flips[row]) for row in example_rows[:MAX_EXAMPLES]],
        flipped_rows=list(flips),
    )


def _create_example(result: Result, flip: SingleFlip) -> FindingExample:
    return FindingExample(
        row=result.row,
        id=result.id,
        groups=result.groups,
        text=result.text,
        label=require_label(result.label),
        adversarial=apply_edits(result.text, [flip.edit]),
        adversarial_label=flip.label,
        edits=[flip.edit],
    )
