"""Copies a row's attack into its result."""

from collections import Counter
from statistics import fmean

from wordflip.data.label_sets import require_label
from wordflip.engine.row_attack import RowAttack
from wordflip.methods.base import Answer, Example
from wordflip.runs.results import PENDING, TOTAL_BUDGET_EXHAUSTED, Flip, Rejected, Result, Status
from wordflip.transformations.editor import Editor

MAX_REJECTED_FLIPS = 3
MIN_STORED_DRAWS_PER_ROW, STORED_DRAWS_PER_RUN = 2, 12_000


def finalize_result(
    result: Result, example: Example, attack: RowAttack, editor: Editor, was_interrupted: bool
) -> None:
    text, budget = attack.text, attack.budget
    result.tokens, result.queries = len(text), budget.query_count
    result.abstentions, result.notes = budget.abstention_count, example.notes
    result.unknown_labels = dict(budget.unknown_labels)
    result.rejections = len(attack.rejected_flips)
    shortest = sorted(attack.rejected_flips, key=lambda entry: len(entry[0].edits))
    result.rejected = [
        Rejected(edits=text.describe(flip.edits), label=require_label(flip.label), reason=reason)
        for flip, reason in shortest[:MAX_REJECTED_FLIPS]
    ]
    if not text.options:
        result.status, result.reason = "skipped", editor.get_skip_reason(text.base, example.visible)
        return
    by_kind = text.group_options_by_kind()
    result.edit_counts = {kind: sum(len(o) for _, o in sites) for kind, sites in by_kind.items()}
    result.draws = {kind: answer.valid for kind, answer in attack.draws.items()}
    result.fragility = _estimate_fragility(example, attack, result, editor)
    if attack.stop_reason or budget.query_count >= example.budget:
        result.reason = attack.stop_reason or "budget"
    elif not was_interrupted:
        result.reason = TOTAL_BUDGET_EXHAUSTED
    if attack.state.best:
        result.set_flips(_list_best_flips(attack))
        result.status, result.improvements = "flipped", attack.state.improvements
        result.first_flip_query = result.improvements[0][0]
    elif result.reason != PENDING and not budget.failure:
        status: Status = "unanswered" if attack.has_unanswered_edit else "survived"
        result.status = status if budget.query_count else "skipped"


def _list_best_flips(attack: RowAttack) -> list[Flip]:
    """Return one flip of each kind: the row's best first, and wrong labels before the fallback."""
    entries = sorted(
        attack.states_by_kind.items(),
        key=lambda e: (e[1].best is not attack.state.best, e[0][0] != "wrong", e[1].cost),
    )
    flips: dict[str, Flip] = {}
    for (_, kind), state in entries:
        if state.best and kind not in flips:
            flips[kind] = _create_flip(attack, kind, state.best, state.improvements[0][0])
    return list(flips.values())


def _create_flip(attack: RowAttack, kind: str, answer: Answer, query_number: int | None) -> Flip:
    return Flip(
        kind=kind,
        adversarial=attack.text.render(answer.edits),
        adversarial_label=require_label(answer.label),
        edits=attack.text.describe(answer.edits),
        first_flip_query=query_number,
        outcome=attack.get_outcome(answer),
    )


def store_draws(result: Result, attack: RowAttack, run_row_count: int) -> None:
    """Draws are in random order, so any number of the first ones is an unbiased sample."""
    if not attack.draws:
        result.held = [edit for edits in attack.held_edits for edit in attack.text.describe(edits)]
    count = max(MIN_STORED_DRAWS_PER_ROW, STORED_DRAWS_PER_RUN // run_row_count)
    for kind, answer in list(attack.draws.items())[:count]:
        if answer.valid:
            result.drawn_flips.append(_create_flip(attack, kind, answer, None))
        elif answer.label == attack.label:
            result.held += attack.text.describe(answer.edits)


def _estimate_fragility(
    example: Example, attack: RowAttack, result: Result, editor: Editor
) -> float:
    """Use the method's model if it has one, and else the single edits that are known to flip."""
    if example.fragility is not None:
        fallback_rate = _estimate_fallback_rate(attack, result, editor)
        return round(min(1, example.fragility + fallback_rate), 5)
    flipped_kinds = {kind for (_, kind), state in attack.states_by_kind.items() if state.cost == 1}
    estimates = [
        (result.draws.get(kind, False) + (kind in flipped_kinds) / count) / 2
        for kind, count in result.edit_counts.items()
    ]
    return round(sum(estimates) / len(estimates), 5)


def _estimate_fallback_rate(attack: RowAttack, result: Result, editor: Editor) -> float:
    """A method's model omits flips to the fallback label, which the method never sees."""
    flips = [flip for flip in attack.single_flips if attack.get_outcome(flip) == "fallback"]
    flip_counts = Counter(attack.text.get_kind(*e) for flip in flips for e in flip.edits.items())
    estimates = []
    for kind in filter(result.edit_counts.__contains__, editor.everyday_kinds):
        known_rate, draw = flip_counts[kind] / result.edit_counts[kind], attack.draws.get(kind)
        is_drawn = bool(draw and draw.valid and attack.get_outcome(draw) == "fallback")
        estimates.append(max(known_rate, (known_rate + is_drawn) / 2))
    return fmean(estimates or [0])
