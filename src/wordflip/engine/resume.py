"""Restores a stored run's defaults, and checks that the victim has not changed since."""

from dataclasses import replace

from wordflip.engine.job import Job, select_rows
from wordflip.engine.oracle import Oracle
from wordflip.engine.scheduler import Scheduler
from wordflip.errors import InputError
from wordflip.runs.metadata import IS_NOISY
from wordflip.runs.store import SETUP, Store
from wordflip.transformations.editor import Editor
from wordflip.victims import Failed

SPOT_CHECK_COUNT = 5
"""The number of logged texts to query again, and of flips, which are most sensitive."""


def restore_version_1_defaults(job: Job) -> Job:
    """A run that format version 1 started keeps its sample of rows and its kinds."""
    settings = job.settings.model_copy(update={"seed": job.sample_seed})
    chosen = select_rows(job.rows, job.victim, settings, by_index=True)
    return replace(
        job, selected_rows=chosen, editor=restore_version_1_kinds(job.editor, settings.kinds)
    )


def restore_version_1_kinds(editor: Editor, requested_kinds: object) -> Editor:
    if requested_kinds is None and editor.substitution:
        return replace(editor, transformations=[editor.substitution])
    return editor


def verify_query_log(store: Store, oracle: Oracle, scheduler: Scheduler) -> int:
    """Repeat some stored queries, and return their number."""
    # The stored run's spellings come first, so that its results and new ones agree.
    for label in store.load_predictions(SETUP).values():
        oracle.canonicalize(label)
    expected = dict(store.load_samples(SPOT_CHECK_COUNT))
    flips = [r for r in store.load_results(0) or () if r.adversarial is not None][:SPOT_CHECK_COUNT]
    expected |= {flip.adversarial or "": flip.adversarial_label for flip in flips}
    actual = scheduler.run_one(oracle.query(list(expected)))
    mismatches = [
        oracle.canonicalize(a) != b
        for a, b in zip(expected.values(), actual, strict=True)
        if not isinstance(b, Failed)
    ]
    if sum(mismatches) > (len(mismatches) / 2 if store.get_metadata(IS_NOISY) else 0):
        if store.has_started_search:
            raise InputError(
                f"The model no longer gives the answers stored in {store.directory}, so it has "
                "changed since that run. Choose a new --out."
            )
        store.clear_checkpoints()
    return len(mismatches)
