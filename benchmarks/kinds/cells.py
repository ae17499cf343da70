"""The default search on test rows, beside synonyms alone, a random order and LangTest."""

import csv
import json
import os
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import wordflip
from benchmarks import datasets, victims
from benchmarks.kinds.audit import save_flips
from wordflip.settings import ModelSettings
from wordflip.victims import Victim, load_victim

CELLS = {
    ("tfidf", "curekart"): 300,
    ("chars", "curekart"): 300,
    ("encoder", "curekart"): 100,
    ("tfidf", "xsid-en"): 300,
    ("tfidf", "atis"): 300,
    ("tfidf", "sst2"): 200,
    ("chars", "sst2"): 200,
    ("tfidf", "ag"): 150,
    ("tfidf", "amazon"): 100,
    ("distilbert", "sst2"): 40,
}
LANGUAGE_CELLS = {
    **{("tfidf", f"xsid-{code}"): 200 for code in ("de", "ar", "it")},
    **{("tfidf", f"sib200-{code}"): 100 for code in ("es", "fr", "pt", "ru")},
    **{("tfidf", f"sib200-{code}"): 200 for code in ("hi", "ja")},
    ("tfidf", "waimai"): 200,
}


class MemoizedVictim(Victim):
    """Several runs on one cell send many of the same texts."""

    deterministic = True

    def __init__(self, kind, name):
        self.identity = f"{kind}-{name}"
        if kind == "distilbert":  # In float32, since bfloat16 is very slow on some CPUs.
            victim = load_victim(victims.get_model_spec(kind, name), ModelSettings())
            self._predict, self.classes = victim.labels, victim.classes
        else:
            self._predict = victims.load_predictor(kind, name)
            self.classes = victims.load_scorer(kind, name)[1]
        self._labels = {}

    def labels(self, inputs):
        new = [item for item in dict.fromkeys(inputs) if item not in self._labels]
        self._labels.update(zip(new, self._predict(new) if new else [], strict=True))
        return [self._labels[item] for item in inputs]


def run_cell(kind, name, row_count):
    texts, labels = datasets.load_split(name, "test", row_count)
    victim = MemoizedVictim(kind, name)

    @cache
    def attack(**settings):
        return wordflip.attack(texts, victim, labels, similarity=False, **settings)

    default = attack()
    flips = [(row, flip) for row in default.flips for flip in row.flips]
    save_flips(
        "default",
        kind,
        name,
        [(r.row, f.kind, r.text, f.adversarial, r.label, f is r.flips[0]) for r, f in flips],
    )
    record = {
        "rows": default.summary.attacked,
        "default": default.summary.flipped,
        "queries": default.summary.queries,
    }
    if (kind, name) in LANGUAGE_CELLS:
        return record
    correct = {r.text: r for r in default.results if r.correct and r.duplicate_of is None}
    cases, seconds = generate_langtest_cases(list(correct))
    predictions = victim.labels([edited for _, edited, _ in cases])
    theirs = [
        (correct[text].row, test, text, edited, correct[text].label, True)
        for (text, edited, test), label in zip(cases, predictions, strict=True)
        if label != correct[text].label
    ]
    save_flips("langtest", kind, name, theirs)
    budget = len(cases) // len(correct)
    return record | {
        "synonym": attack(kinds="synonym").summary.flipped,
        "default at 10": attack(budget=10).summary.flipped,
        "langtest": len({flip[0] for flip in theirs}),
        "langtest budget": budget,
        "langtest seconds": round(seconds, 1),
        "default at langtest's budget": attack(budget=budget).summary.flipped,
        "queries to the same flips": compare_orders(
            default, attack(method="random", budget=40 if kind == "distilbert" else 100)
        ),
    }


def compare_orders(*runs):
    """Return each run's queries under the least budget that finds 80% of the weaker run's flips."""
    count = max(1, int(0.8 * min(run.summary.flipped for run in runs)))
    totals = []
    for run in runs:
        budget = sorted(flip.first_flip_query for flip in run.flips)[count - 1]
        totals.append(sum(min(budget, r.first_flip_query or r.queries) for r in run.results))
    return totals


def generate_langtest_cases(texts):
    """Return the distinct (text, edited text, test) triples, and LangTest's CPU seconds."""
    with TemporaryDirectory() as directory:
        data, output = Path(directory, "data.csv"), Path(directory, "cases.json")
        with data.open("w", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *((text, ["a"]) for text in texts)])
        script = Path(__file__).with_name("langtest_peer.py")
        start = os.times().children_user
        command = [os.environ["LANGTEST_PYTHON"], "-P", script, data, output]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        seconds = os.times().children_user - start
        by_stripped = {text.strip(): text for text in texts}
        cases = {
            (by_stripped[text.strip()], edited): test
            for text, edited, test in json.loads(output.read_text())
            if edited.strip() != text.strip()
        }
    return [(*pair, test) for pair, test in cases.items()], seconds
