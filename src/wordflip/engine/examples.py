"""Turns rows into examples for a method, one shard at a time."""

import random
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

from wordflip.data.label_sets import require_label
from wordflip.engine.job import Job
from wordflip.engine.row_attack import AttackContext, RowAttack
from wordflip.methods.base import EmbeddingSimilarity, Example, Learner
from wordflip.runs.results import Result
from wordflip.text import Input, Text, compute_edit_cap, get_fields

MAX_SHARD_ROWS, MAX_SHARD_CHARACTERS = 1000, 1_500_000


def split_shards(rows: Iterable[int], inputs: Sequence[Input]) -> Iterator[list[int]]:
    """Yield groups of rows that are small enough to hold in memory with all their searches."""
    shard: list[int] = []
    character_count = 0
    for row in rows:
        shard.append(row)
        character_count += sum(map(len, get_fields(inputs[row])))
        if len(shard) == MAX_SHARD_ROWS or character_count >= MAX_SHARD_CHARACTERS:
            yield shard
            shard, character_count = [], 0
    if shard:
        yield shard


def create_attacks(
    job: Job, results: Sequence[Result], context: AttackContext, search_budget: int
) -> dict[Example, RowAttack]:
    settings, editor = job.settings, job.editor
    texts = [editor.tokenize(result.text) for result in results]
    counts = [
        count_visible_tokens(text, job.victim.get_truncation_offsets(text.original))
        for text in texts
    ]
    source_vectors = editor.substitution and editor.substitution.candidates.vectors
    attacks = {}
    for result, text, visible in zip(
        results, editor.find_edits(texts, counts), counts, strict=True
    ):
        label = require_label(result.predicted)
        cap = compute_edit_cap(settings.max_edit_rate, len(text))
        # Across kinds it only breaks ties, which is not worth a forward pass for every word.
        embed = job.embeddings if text.has_only_substitutions else job.encoder.embed_statically
        similarity = EmbeddingSimilarity(text, visible, embed)
        attack = RowAttack(context, text, label, cap, settings.budget, similarity)
        example = Example(
            row=result.row,
            text=text,
            label=label,
            target=context.goal.target,
            options=text.options,
            visible=visible,
            cap=cap,
            budget=search_budget,
            # A string seed is hashed the same way in every process.
            rng=random.Random(f"{settings.seed}:{result.row}"),
            vectors=source_vectors or job.embeddings,
            encoder=job.embeddings,
            account=attack,
            source=context.goal.source,
            pass_probabilities=text.get_pass_probabilities() if editor.has_constraints else None,
        )
        attacks[example] = attack
    if job.method.uses_vectors:
        job.embeddings.trim()
        if not isinstance(job.method, Learner) or job.method.embeds_every_option:
            option_lists = {options for example in attacks for options in example.options.values()}
            words = {word for e in attacks if e.options for word in e.text.words[: e.visible]}
            job.embeddings.load(sorted(words.union(*option_lists)))
    return attacks


def count_visible_tokens(text: Text, truncation_offsets: Sequence[int] | None) -> int:
    """Return the number of tokens before the offset at which the victim truncates its input."""
    if truncation_offsets is None or not len(text):
        return len(text)
    field = text.tokens[-1].field
    return bisect_right(
        text.tokens, (field, truncation_offsets[field]), key=lambda t: (t.field, t.end)
    )
