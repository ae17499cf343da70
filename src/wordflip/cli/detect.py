"""`wordflip detect fit` and `wordflip detect score`."""

import json
from typing import Annotated, Any

import typer

import wordflip
from wordflip.cli.options import Data, RunDirectory, with_settings
from wordflip.cli.terminal import get_console, sanitize
from wordflip.settings import DataSettings

MIN_RELIABLE_FLIP_COUNT = 50
_ONE_LABEL_WARNING = (
    "The run has only the rows of --from-label, so texts of other labels may be flagged more "
    "often. Attack with --to-label instead, which keeps them as unedited examples."
)

app = typer.Typer(
    help="Fit and use a detector of edited texts.", no_args_is_help=True, rich_markup_mode=None
)


@app.command()
def fit(
    directory: RunDirectory,
    out: Annotated[str, typer.Option(metavar="FILE", help="Where to save the detector.")],
    seed: Annotated[int, typer.Option(metavar="N", help="The seed of the held-out split.")] = 0,
) -> None:
    """Fit a detector to a run's texts and flips. No model is needed."""
    from wordflip.cli.summary import print_metrics, print_warnings
    from wordflip.runs.display import format_rate

    run = wordflip.Run.load(directory)
    detector = wordflip.detect.fit(run, out=out, seed=seed)
    metrics = detector.held_out
    assert metrics
    flagged = f"{metrics.flagged_flips:.1%} of flips, {metrics.flagged_clean:.1%} of unedited texts"
    print_metrics(
        f"Held out: {metrics.clean:,} source rows, {metrics.flips:,} of them with a flip",
        [
            (
                "AUROC",
                f"{metrics.auroc:.3f} ({metrics.paired_auroc:.3f} against their own originals)",
            ),
            (
                "Caught at 5% false alarms",
                format_rate(metrics.detection_rate, metrics.detection_interval),
            ),
            ("Flagged", flagged),
        ],
    )
    if len(metrics.kinds) > 1:
        print_metrics(
            "Caught at 5% false alarms, by kind",
            [
                (kind, f"{format_rate(m.detection_rate, m.detection_interval)} of {m.flips:,}")
                for kind, m in metrics.kinds.items()
            ],
        )
    if metrics.flips < MIN_RELIABLE_FLIP_COUNT:
        print_warnings(["So few flips give rough figures and a weak detector. Attack more rows."])
    if run.summary.settings.get("from_label"):
        print_warnings([_ONE_LABEL_WARNING])
    get_console().print("\nDetector:", sanitize(out), soft_wrap=True)


@app.command()
@with_settings(DataSettings, exclude=("label", "label_map"))
def score(
    data: Data,
    detector: Annotated[str, typer.Option(metavar="FILE", help="The --out of detect fit.")],
    **settings: Any,
) -> None:
    """Print one JSON line per row: how edited it looks, from 0 to 1."""
    loaded = wordflip.Detector.load(detector)
    for row, value in enumerate(wordflip.detect.score(data, loaded, **settings)):
        print(json.dumps({"row": row, "score": value, "flagged": value > loaded.threshold}))
