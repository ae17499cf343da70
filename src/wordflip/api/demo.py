"""A first run that needs no files."""

import csv
from pathlib import Path
from typing import Unpack

from wordflip.api.attack import AttackKeywords, attack
from wordflip.engine.progress import ProgressCallback
from wordflip.runs.run import Run
from wordflip.victims.sklearn import SklearnVictim


def demo(
    *,
    out: str | Path | None = None,
    progress: ProgressCallback | None = None,
    **settings: Unpack[AttackKeywords],
) -> Run:
    """Train a router on model-written support tickets, and attack it on others."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    with Path(__file__).with_name("demo_tickets.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    train, test = (
        [[row[column] for row in rows if row["split"] == split] for column in ("text", "label")]
        for split in ("train", "test")
    )
    router = make_pipeline(TfidfVectorizer(), LinearSVC(random_state=0)).fit(*train)
    victim = SklearnVictim(router)
    victim.identity = "the demo's ticket router"
    return attack(test[0], victim, test[1], out=out, progress=progress, **settings)
