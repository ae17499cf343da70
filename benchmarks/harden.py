"""Hardening, measured on text that people wrote: python -m benchmarks.harden [CELL ...]

`harden` gets only the training rows. Beside it is plain augmentation: the same pipeline refitted
on random edited copies, with no selection. A cell that was stopped resumes.
"""

import gzip
import json
import runpy
import sys
import time
from dataclasses import dataclass, field

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import wordflip
from benchmarks import cells, datasets, victims
from benchmarks.versions import get_version_suffix
from benchmarks.victims.linear import create_featurizer
from wordflip.runs.comparison import estimate_mean_gap
from wordflip.settings import ModelSettings
from wordflip.victims import load_victim

MACHINE_MADE_VARIANTS = ("allcaps", "misspellings")
TRAINED_KINDS = "typo,case,contraction,grammar,homophone"
UNTRAINED_KINDS = "filler,chat,spacing,variant,punctuation"
SMALL_ATTACKS = {"limit": 60, "budget": 16, "copies": 2, "rounds": 1, "similarity": False}


@dataclass(frozen=True)
class Cell:
    victim: str
    data: str
    settings: dict = field(default_factory=dict)
    training_rows: int | None = None


CELLS = {
    "svm-curekart": Cell("svm", "curekart"),
    "logistic-curekart": Cell("logistic", "curekart", {"similarity": False}),
    "service-curekart": Cell("service", "curekart", {"similarity": False}),
    "encoder-curekart": Cell("encoder", "curekart", SMALL_ATTACKS),
    "distilbert-curekart": Cell("distilbert", "curekart", SMALL_ATTACKS),
    "svm-atis": Cell("svm", "atis"),
    "logistic-atis": Cell("logistic", "atis", SMALL_ATTACKS),
    "encoder-atis": Cell("encoder", "atis", SMALL_ATTACKS, 500),
    "svm-curekart-subset": Cell("svm", "curekart", {"kinds": TRAINED_KINDS, "similarity": False}),
    "svm-amazon": Cell("svm", "amazon", SMALL_ATTACKS | {"round_rows": 30}, 600),
}


class Transformer:
    """A fine-tuned DistilBERT with the `predict` of a pipeline."""

    def __init__(self, path, data=None):
        self.spec, self._data = f"hf:{path}", data
        self._victim = load_victim(self.spec, ModelSettings())

    def predict(self, texts):
        return np.array(self._victim.labels(texts))

    def refit(self, texts, labels, path):
        if not path.exists():
            victims.import_backend("distilbert").build(
                "distilbert", self._data, path, (texts, labels)
            )
        return Transformer(path)


def create_pipeline(victim):
    if victim == "encoder":
        return make_pipeline(create_featurizer(victim, "en"), LogisticRegression(alpha=0.25))
    classifier = LogisticRegression(max_iter=1000) if victim == "logistic" else LinearSVC()
    return make_pipeline(TfidfVectorizer(), classifier)


def load_test_sets(data):
    """`real` is customers' queries or people's rewrites, and `clean` is like the training rows."""
    test = datasets.load_split(data, "test")
    if data != "atis":
        return {"real" if data == "curekart" else "clean": test}
    with gzip.open(datasets.get_split_path(data, "variants"), "rt", encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if row["kind"] not in MACHINE_MADE_VARIANTS]
    return {"real": ([row["text"] for row in rows], [row["label"] for row in rows]), "clean": test}


def load_hardened(hardening, original):
    if hardening.model and isinstance(original, Transformer):
        return Transformer(hardening.model).predict
    if hardening.model:
        return joblib.load(hardening.model).predict
    if not hardening.normalizer:
        return original.predict
    normalize_all = runpy.run_path(str(hardening.normalizer))["normalize_all"]
    return lambda texts: original.predict(normalize_all(texts))


def fit_plain_augmentation(hardening, original, texts, labels):
    rows = map(json.loads, hardening.data.read_text("utf-8").splitlines())
    copies = [row for row in rows if row["origin"] in ("candidate", "learned")]
    texts, labels = texts + [r["text"] for r in copies], labels + [r["label"] for r in copies]
    if isinstance(original, Transformer):
        directory = hardening.data.parent
        return original.refit(texts, labels, directory.with_name(f"{directory.name}-plain")).predict
    return clone(original).fit(texts, labels).predict


def summarize_rates(metrics):
    names = "attacked", "clean_accuracy", "success_rate", "everyday_rate", "everyday_interval"
    kinds = {kind: rates.everyday_rate for kind, rates in metrics.kinds.items()}
    return {name: getattr(metrics, name) for name in names} | {"everyday_rates": kinds}


def run_cell(name):
    cell = CELLS[name]
    version = get_version_suffix("engine", "harden", cell.victim, cell.data)
    directory = cells.WORK_DIRECTORY / f"harden-{name}{version}"
    texts, labels = datasets.load_split(cell.data, "train", cell.training_rows)
    settings = cell.settings
    if cell.victim == "distilbert":
        original = Transformer(victims.get_or_train(cell.victim, cell.data), cell.data)
        model = original.spec
        # The model has seen every training row, so harden's own table needs others.
        test_path = cells.WORK_DIRECTORY / f"{cell.data}-test.jsonl"
        rows = zip(*datasets.load_split(cell.data, "test"), strict=True)
        test_path.write_text("\n".join(json.dumps({"text": t, "label": c}) for t, c in rows))
        settings = settings | {"test": test_path}
    else:
        original = create_pipeline(cell.victim).fit(texts, labels)
        model = original.predict if cell.victim == "service" else original
    start = time.process_time()
    hardening = wordflip.harden(texts, model, labels, out=directory, **settings)
    record = {
        "training_rows": len(texts),
        "settings": cell.settings,
        "cpu_seconds": round(time.process_time() - start),
        "queries": hardening.model_calls,
        "repair": str(hardening.selection.repair),
        "rejection": hardening.rejection,
        "before": summarize_rates(hardening.before),
        "after": summarize_rates(hardening.after),
    }
    predictors = {"original": original.predict, "hardened": load_hardened(hardening, original)}
    if hardening.model:
        predictors["plain"] = fit_plain_augmentation(hardening, original, texts, labels)
    for part, (inputs, gold) in load_test_sets(cell.data).items():
        hits = {key: 1 * (predict(inputs) == np.array(gold)) for key, predict in predictors.items()}
        _, interval = estimate_mean_gap((hits["hardened"] - hits["original"]).tolist())
        accuracies = {key: float(values.mean()) for key, values in hits.items()}
        record[part] = {"rows": len(gold), **accuracies, "gain_interval": interval}
    if "kinds" in cell.settings:
        inputs, gold = datasets.load_split(cell.data, "test")
        settings = {"kinds": UNTRAINED_KINDS, "budget": 40, "similarity": False}
        record["untrained_kinds"] = {
            key: summarize_rates(wordflip.attack(inputs, predictors[key], gold, **settings).summary)
            for key in ("original", "hardened")
        }
    cells.save_record("harden", name, record)


if __name__ == "__main__":
    for name in sys.argv[1:] or CELLS:
        run_cell(name)
