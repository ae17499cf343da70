"""The stage that measures the everyday rate, on edits drawn independently of the search."""

import random
from itertools import accumulate

from wordflip.engine.job import Job
from wordflip.engine.row_attack import RowAttack
from wordflip.engine.scheduler import BatchCoroutine
from wordflip.engine.shard import Shard
from wordflip.methods.base import Example

QUERIES_PER_DRAW = 8
"""A row's budget allows one draw per this many queries, so that a small one goes to the search."""


def count_draws(job: Job, row_budget: float, is_noisy: bool) -> int:
    """Return how many kinds each row draws one edit of. A noisy victim's flips need repeats."""
    if job.settings.profile == "paper" or is_noisy:
        return 0
    return min(len(job.editor.kinds), int(row_budget // QUERIES_PER_DRAW))


def sample_edits(shard: Shard, draw_count: int, seed: int) -> None:
    def draw(example: Example) -> BatchCoroutine[None]:
        rng = random.Random(f"{seed}:draws:{example.row}")
        return _query_draws(shard.attacks[example], draw_count, rng)

    active = (example for example, attack in shard.attacks.items() if not attack.budget.failure)
    shard.allocate_and_run(draw, {e: e.account.query_count + draw_count for e in active})


def _query_draws(attack: RowAttack, count: int, rng: random.Random) -> BatchCoroutine[None]:
    by_kind = attack.text.group_options_by_kind()
    kinds = rng.sample(sorted(by_kind), min(count, len(by_kind)))
    edit_sets = []
    for kind in kinds:
        ends = list(accumulate(len(options) for _, options in by_kind[kind]))
        [(index, options)] = rng.choices(by_kind[kind], cum_weights=ends)
        edit_sets.append({index: rng.choice(options)})
    attack.draws = dict(zip(kinds, (yield from attack.query_sample(edit_sets)), strict=False))
