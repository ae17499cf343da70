"""Upper bounds on the cost of a run."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Unpack

from wordflip.api.attack import Labels, prepare_job
from wordflip.engine import noise
from wordflip.engine.confirmation import QUERIES_PER_FLIP
from wordflip.engine.examples import split_shards
from wordflip.engine.job import Job, sample_indices
from wordflip.engine.setup import CONTROL_QUERY_COUNT, has_text
from wordflip.methods.base import Learner
from wordflip.runs.assistants import AssistantEstimate
from wordflip.settings import Settings
from wordflip.settings.keywords import Keywords
from wordflip.text import Input
from wordflip.victims.remote.victim import RemoteVictim

TIMING_SAMPLE_SIZE = 32


@dataclass(frozen=True)
class Estimate:
    rows: int
    queries: int
    """The maximum for a deterministic model, including setup queries."""
    tokens: int
    """The maximum billed, or 0 if the model is not billed per token."""
    answer_tokens: int
    """The maximum of completion tokens within `tokens`."""
    seconds: float | None
    """Time spent in the model, or None if measuring it could incur charges."""
    basis: str
    """The assumption behind `seconds`."""
    assistants: Mapping[str, AssistantEstimate]
    """The maximum cost of the `rewriter` and the `judge`, which the other fields exclude."""


def estimate(
    texts: object, model: object, labels: Labels = None, **settings: Unpack[Keywords]
) -> Estimate:
    """Return the maximum cost of `attack` with the same arguments.

    A function or a service is never queried. A local model is timed on a few rows.
    """
    with prepare_job(texts, model, labels, Settings.parse(settings)) as job:
        items = [job.rows.inputs[n] for n in job.selected_rows]
        items = [item for item in dict.fromkeys(items) if has_text(item)]
        training_inputs = (job.train or job.rows).inputs
        training_queries = (
            min(len(training_inputs), job.method.training_queries)
            if isinstance(job.method, Learner)
            else 0
        )
        overhead = (
            training_queries
            + _count_repeat_queries(job, items)
            + CONTROL_QUERY_COUNT * (job.settings.from_label is not None)
        )
        if not job.victim.batch_invariant:
            overhead += QUERIES_PER_FLIP * len(items)
        total_budget = job.settings.total_budget or math.inf
        queries = int(min(total_budget, len(items) * (1 + job.settings.budget) + overhead))
        costs = [job.victim.estimate_tokens(item) for item in items]
        max_cost = max(
            [
                0,
                *costs,
                *map(job.victim.estimate_tokens, training_inputs if training_queries else ()),
            ]
        )
        tokens = min(
            queries * max_cost, sum(costs) * (1 + job.settings.budget) + overhead * max_cost
        )
        completion_tokens = queries * job.victim.answer_tokens
        seconds, basis = _estimate_seconds(job, items, queries)
        budget = job.settings.budget
        assistants = job.assistants.estimate_costs(items, queries, budget) if job.assistants else {}
        return Estimate(len(items), queries, tokens, completion_tokens, seconds, basis, assistants)


def _count_repeat_queries(job: Job, items: list[Input]) -> int:
    if job.victim.deterministic:
        return 0
    return noise.INITIAL_REPEAT_COUNT + noise.FLIP_REPEAT_COUNT * len(
        list(split_shards(range(len(items)), items))
    )


def _estimate_seconds(job: Job, items: list[Input], queries: int) -> tuple[float | None, str]:
    victim, rate = job.victim, job.settings.rate
    if isinstance(victim, RemoteVictim):
        requests = math.ceil(queries / victim.batch_size)
        if rate and rate < victim.concurrency:
            return requests / rate, f"at the limit of {rate:g} requests a second"
        return (
            requests / victim.concurrency,
            f"if a request takes 1 s, {victim.concurrency} at once",
        )
    if not victim.deterministic or not items:
        return None, "a function is not called in a dry run, since its queries may be paid for"
    timing_sample = [items[n] for n in sample_indices(range(len(items)), TIMING_SAMPLE_SIZE, 0)]
    victim.labels(timing_sample[:1])
    start = time.perf_counter()
    victim.labels(timing_sample)
    seconds_per_text = (time.perf_counter() - start) / len(timing_sample) / victim.concurrency
    return (
        queries * seconds_per_text,
        f"at {1 / seconds_per_text:,.0f} texts a second, as timed on {len(timing_sample)} rows",
    )
