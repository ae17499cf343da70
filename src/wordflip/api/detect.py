"""Fit a detector of edited texts to a run, and score new texts, with no model query."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from wordflip.data import load_rows
from wordflip.data.split import get_text_key, hold_out
from wordflip.detection.model import Detector, check_detector_output, extract_words
from wordflip.engine.job import sample_indices
from wordflip.errors import InputError
from wordflip.files import resolve_path
from wordflip.languages import find_language
from wordflip.runs.results import Flip, Result
from wordflip.runs.run import Run
from wordflip.settings import DataSettings

TEST_FRACTION, MIN_FLIPS = 0.3, 5
MAX_CHARACTERS = 5_000_000


def fit(run: Run | str | Path, *, out: str | Path | None = None, seed: int = 0) -> Detector:
    """Fit a detector to the texts and accepted flips of `run`.

    `held_out` evaluates a first fit on a 30% test split. The returned detector uses all rows.
    """
    from wordflip.detection.fitting import build_case, evaluate_detector, train

    if not 0 <= seed < 2**32:
        raise InputError("--seed must be from 0 to 4294967295.")
    if out is not None:
        check_detector_output(resolve_path(out))
    run = run if isinstance(run, Run) else Run.load(run)
    flipped = {result.row: result.flips for result in run.load_accepted_flips()}
    rows = _select_rows(run, flipped, seed)
    if (count := sum(row.row in flipped for row in rows)) < MIN_FLIPS:
        raise InputError(
            f"The run has accepted flips of {count} distinct texts. A detector needs "
            f"{MIN_FLIPS}, and a good one some hundreds. Attack more rows."
        )
    test_keys = hold_out(((row.text, row.row in flipped) for row in rows), TEST_FRACTION, seed)
    cases = {get_text_key(row.text): build_case(row, flipped.get(row.row, ())) for row in rows}
    language = find_language(run.summary.settings["language"] or "en").code
    first = train([case for key, case in cases.items() if key not in test_keys], language, seed)
    detector = train(list(cases.values()), language, seed)
    detector.held_out = evaluate_detector(
        first, [case for key, case in cases.items() if key in test_keys]
    )
    if out is not None:
        detector.save(out)
    return detector


def score(texts: object, detector: Detector | str | Path, **settings: Any) -> list[float]:
    """Return an edit score from 0 to 1 per text. `texts` and `settings` are as for `attack`."""
    detector = detector if isinstance(detector, Detector) else Detector.load(detector)
    options = DataSettings.parse({**settings, "label": "none"}).get_reader_options()
    return detector.score(load_rows(texts, **options).inputs)


def _select_rows(run: Run, flipped: Mapping[int, Sequence[Flip]], seed: int) -> list[Result]:
    """Return one row per text that has words and a prediction, preferring a flipped row."""
    predicted = (row for row in run.results if row.predicted is not None)
    by_text = {get_text_key(r.text): r for r in sorted(predicted, key=lambda r: r.row in flipped)}
    rows = list(by_text.values())
    size = sum(len(key) * max(1, len(flipped.get(r.row, ()))) for key, r in by_text.items())
    max_rows = len(rows) * MAX_CHARACTERS // max(1, size)
    return [
        rows[n]
        for n in sample_indices(range(len(rows)), max_rows, seed)
        if extract_words(rows[n].text)
    ]
