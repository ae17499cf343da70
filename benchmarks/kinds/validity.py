"""Whether the figures mean what they say: real failures, and the everyday rate's interval."""

import gzip
import json
import random
from statistics import fmean

from sklearn.metrics import roc_auc_score

import wordflip
from benchmarks import datasets
from benchmarks.kinds.cells import MemoizedVictim
from wordflip.languages import ENGLISH
from wordflip.methods.base import Method

MACHINE_MADE = ("allcaps", "misspellings")


def measure_real_failures(kind):
    """Attack the clean ATIS queries, and see which of people's rewrites of them fail."""
    with gzip.open(datasets.get_split_path("atis", "variants"), "rt") as lines:
        pairs = [pair for pair in map(json.loads, lines) if pair["kind"] not in MACHINE_MADE]
    victim = MemoizedVictim(kind, "atis")
    labels = {pair["clean"]: pair["label"] for pair in pairs}
    run = wordflip.attack(list(labels), victim, list(labels.values()), similarity=False)
    results = {result.text: result for result in run.results if result.attacked}
    pairs = [pair for pair in pairs if pair["clean"] in results]
    predictions = victim.labels([pair["text"] for pair in pairs])
    rows = [results[pair["clean"]] for pair in pairs]
    failed = [row.label != label for row, label in zip(rows, predictions, strict=True)]
    return {
        "rewrites": len(pairs),
        "failures": sum(failed),
        "rows flipped": round(run.summary.success_rate, 3),
        "failures in flipped rows": sum(f for r, f in zip(rows, failed, strict=True) if r.flips),
        "auroc": round(roc_auc_score(failed, [row.fragility for row in rows]), 3),
    }


class Exhaustive(Method):
    """Records the fraction of each kind's single edits that flip the row."""

    name = "exhaustive"
    uses_vectors = False

    def search(self, example):
        for kind, sites in example.text.group_options_by_kind().items():
            answers = yield [{index: option} for index, options in sites for option in options]
            example.notes[kind] = fmean(answer.valid for answer in answers)
        return "done"


class NoSearch(Method):
    name = "none"
    uses_vectors = False

    def search(self, example):
        yield []
        return "done"


def measure_coverage(seed_count=100, sample_size=100):
    """Each seed samples rows and draws edits. The exhaustive rate is over all rows and edits."""
    texts, labels = datasets.load_split("sst2", "test", 800)
    victim = MemoizedVictim("tfidf", "sst2")
    settings = {"kinds": ENGLISH.everyday_kinds, "similarity": False}
    # A cap of two keeps the engine from ending a search at its last single edit.
    run = wordflip.attack(
        texts, victim, labels, method=Exhaustive, budget=9999, max_edit_rate=1, **settings
    )
    rates = [result.notes for result in run.results if result.attacked]
    exact = {kind: fmean(r[kind] for r in rates if kind in r) for kind in ("typo", "filler")}
    exact["all"] = fmean(fmean(r.values()) for r in rates)
    covered = dict.fromkeys(exact, 0)
    for seed in range(seed_count):
        seed = random.Random(seed).getrandbits(32)
        summary = wordflip.attack(
            texts, victim, labels, method=NoSearch, limit=sample_size, seed=seed, **settings
        ).summary
        for kind, rate in exact.items():
            low, high = summary.kinds.get(kind, summary).everyday_interval
            covered[kind] += low <= rate <= high
    return {"seeds": seed_count, "exact": exact, "covered": covered}
