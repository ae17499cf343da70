"""The stage that measures rules. The search suggests rules, and the seed alone picks the trials."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from wordflip.data.label_sets import require_label
from wordflip.edits import EditableText
from wordflip.engine.findings.measurement import Measurement, Measurements, SingleFlip
from wordflip.engine.row_attack import RowAttack
from wordflip.engine.scheduler import BatchCoroutine
from wordflip.engine.shard import Shard
from wordflip.methods.base import Answer, Example
from wordflip.runs.findings import Rule, list_rules

QUERIES_PER_TRIAL = 10
"""A row's budget allows one trial per this many queries."""
MAX_TRIALS_PER_ROW, MAX_TRIALS_PER_RULE = 20, 150
MAX_LOAD = 0.7
"""The fraction of a shard's trials to plan. Skipping full rows would otherwise skew the samples."""
MAX_RULES_PER_SHARD = 60
MIN_SUPPORT = 0.02
"""The fraction of a rule's rows in which a matching flip must already be known."""
MAX_SCANNED_ROWS = 3000
"""Shards are random samples, so those after this many rows would add little."""

type Option = tuple[int, str]
"""A site's index and a replacement."""


def count_trials(row_budget: float) -> int:
    return min(MAX_TRIALS_PER_ROW, int(row_budget // QUERIES_PER_TRIAL))


def measure_rules(shard: Shard, earlier: Measurements, trial_count: int, seed: int) -> Measurements:
    """Query up to `trial_count` edits in each row. `earlier` is from the preceding shards."""
    if any(measurement.scanned_count >= MAX_SCANNED_ROWS for measurement in earlier.values()):
        return {}
    attacks = {e.row: attack for e, attack in shard.attacks.items() if not attack.budget.failure}
    support = Counter(rule for attack in attacks.values() for rule in _index_flips(attack))
    suggested = _interleave_kinds(r for r, _ in support.most_common() if r not in earlier)
    rules = [r for r in (*earlier, *suggested[:MAX_RULES_PER_SHARD]) if not r.is_whole_kind]
    measurements = {rule: Measurement(len(attacks)) for rule in rules}
    selected: dict[int, dict[Rule, Option]] = {}
    for row, attack in attacks.items():
        selected[row] = _select_options(attack, rules, random.Random(f"{seed}:options:{row}"))
        for rule in selected[row]:
            measurements.setdefault(rule, Measurement(len(attacks))).applicable_rows.append(row)
        for kind in attack.text.group_options_by_kind():
            measurement = measurements.setdefault(Rule(kind), Measurement(len(attacks)))
            measurement.applicable_rows.append(row)
    sample_sizes = {
        rule: MAX_TRIALS_PER_RULE - len(earlier.get(rule, Measurement()).trials)
        for rule in rules
        if rule in earlier or support[rule] >= MIN_SUPPORT * len(measurements[rule].applicable_rows)
    }
    plan = _plan_trials(sample_sizes, measurements, trial_count, len(attacks), seed)
    answers = {
        row: {Rule(k): a for k, a in attack.draws.items()} for row, attack in attacks.items()
    }

    def query_trials(example: Example) -> BatchCoroutine[None]:
        row, attack = example.row, attacks[example.row]
        edit_sets = [dict([selected[row][rule]]) for rule in plan[row]]
        answers[row].update(
            zip(plan[row], (yield from attack.query_sample(edit_sets)), strict=False)
        )

    limits = {e: e.account.query_count + trial_count for e in shard.attacks if plan.get(e.row)}
    shard.allocate_and_run(query_trials, limits)
    for row, attack in attacks.items():
        _record_row(measurements, row, attack, answers[row])
    return measurements


def _index_flips(attack: RowAttack) -> dict[Rule, SingleFlip]:
    """Return the first known flip of each rule."""
    flips: dict[Rule, SingleFlip] = {}
    for answer in attack.single_flips:
        flip = _describe_flip(attack, answer)
        for rule in list_rules(flip.edit, attack.text.original):
            flips.setdefault(rule, flip)
    return flips


def _describe_flip(attack: RowAttack, answer: Answer) -> SingleFlip:
    [edit] = attack.text.describe(answer.edits)
    return SingleFlip(edit, require_label(answer.label), attack.get_outcome(answer))


def _interleave_kinds(rules: Iterable[Rule]) -> list[Rule]:
    """Keep each kind's order, so that the many rules of one kind cannot displace all others."""
    ranks: Counter[str] = Counter()
    ranked = []
    for rule in (rule for rule in rules if not rule.is_whole_kind):
        ranked.append((ranks[rule.kind], rule))
        ranks[rule.kind] += 1
    return [rule for _, rule in sorted(ranked, key=lambda pair: pair[0])]


def _select_options(
    attack: RowAttack, rules: Sequence[Rule], rng: random.Random
) -> dict[Rule, Option]:
    """Draw one matching option of each rule that applies to the row."""
    selected = {}
    for rule, options in _find_options(attack.text, rules).items():
        # The everyday draw is uniform over its kind, so also over any subset, and it is cached.
        drawn = attack.draws[rule.kind].edits.items() if rule.kind in attack.draws else ()
        selected[rule] = rng.choice([option for option in drawn if option in options] or options)
    return selected


def _find_options(text: EditableText, rules: Sequence[Rule]) -> dict[Rule, list[Option]]:
    rule_set = set(rules)
    words = {(rule.kind, rule.before) for rule in rules if rule.is_about_word}
    kinds = {rule.kind for rule in rules if not rule.is_about_word}
    matches = defaultdict(list)
    for kind, sites in text.group_options_by_kind().items():
        for index, options in sites:
            # Describing every synonym of a long text would take longer than the search.
            if kind not in kinds and (kind, text.words[index].lower().strip()) not in words:
                continue
            for option in options:
                [edit] = text.describe({index: option})
                for rule in list_rules(edit, text.original):
                    if rule in rule_set:
                        matches[rule].append((index, option))
    return matches


def _plan_trials(
    sample_sizes: Mapping[Rule, int],
    measurements: Measurements,
    trial_count: int,
    row_count: int,
    seed: int,
) -> Mapping[int, list[Rule]]:
    """Return the rules to try in each row. `sample_sizes` is in order of priority."""
    plan: dict[int, list[Rule]] = defaultdict(list)
    remaining = int(MAX_LOAD * trial_count * row_count)
    for rule, size in sample_sizes.items():
        rows = [row for row in measurements[rule].applicable_rows if len(plan[row]) < trial_count]
        # One rule takes at most a quarter of what remains, unless it applies to few rows.
        size = min(size, len(rows), remaining, max(remaining // 4, MAX_TRIALS_PER_RULE // 5))
        if len(measurements[rule].applicable_rows) > 1:
            for row in random.Random(f"{seed}:rows:{rule.key}").sample(rows, size):
                plan[row].append(rule)
            remaining -= size
    return plan


def _record_row(
    measurements: Measurements, row: int, attack: RowAttack, answers: Mapping[Rule, Answer]
) -> None:
    for rule, flip in _index_flips(attack).items():
        if rule in measurements:
            measurements[rule].flips[row] = flip
    for rule, answer in answers.items():
        measurements[rule].trials[row] = answer.valid
        if answer.valid:
            measurements[rule].flips[row] = _describe_flip(attack, answer)
