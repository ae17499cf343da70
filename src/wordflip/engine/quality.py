"""Metrics of each flip that are too expensive to compute during the search."""

import random
from collections.abc import Sequence

from wordflip.constraints.grammar import count_added_errors
from wordflip.engine.job import Job
from wordflip.runs.results import Result
from wordflip.settings import Settings

MAX_SIMILARITY_COUNT = 200
"""A flip's two encoder passes take longer than its row's search on a light victim."""


def measure_quality(job: Job, results: Sequence[Result], earlier_flip_count: int) -> None:
    """Fill in the requested metrics. None affects a search, so a resumed run may add them."""
    settings = job.settings
    rows = [result for result in results if result.status == "flipped"]
    if not rows or not (settings.similarity or job.language_model or settings.languagetool):
        return
    flips = [(job.editor.tokenize(row.text), row.edits) for row in rows]
    if indices := _sample_similarity_indices(settings, len(rows), earlier_flip_count):
        cosines = job.encoder.compute_similarities([flips[index] for index in indices])
        for index, cosine in zip(indices, cosines, strict=True):
            rows[index].similarity = round(cosine, 6)
    if job.language_model:
        for row, change in zip(
            rows, job.language_model.compute_perplexity_changes(flips), strict=True
        ):
            row.perplexity_change = round(change, 4)
    if settings.languagetool:
        counts = count_added_errors(settings.languagetool, flips)
        for row, count in zip(rows, counts, strict=True):
            row.added_grammar_errors = count


def _sample_similarity_indices(
    settings: Settings, flip_count: int, earlier_flip_count: int
) -> Sequence[int]:
    """Shards are random samples of the rows, so the first shards' flips stand for the run's."""
    if settings.profile == "paper" or "similarity" in settings.model_fields_set:
        return range(flip_count if settings.similarity else 0)
    count = min(flip_count, max(0, MAX_SIMILARITY_COUNT - earlier_flip_count))
    return random.Random(f"{settings.seed}:similarity").sample(range(flip_count), count)
