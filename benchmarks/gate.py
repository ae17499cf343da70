"""False alarms and power of --fail-if-worse: python -m benchmarks.gate [replay:DATA|diff:DATA|time]

The victim is a linear model fitted by SGD, whose seed changes its predictions. The thresholds in
wordflip.runs.regression were chosen on replay:mr, which is therefore not a default cell.
"""

import random
import re
import resource
import subprocess
import sys
from collections import Counter
from functools import lru_cache
from itertools import permutations
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import joblib
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline

import wordflip
from benchmarks import cells, datasets
from wordflip.victims import Victim

CELLS = ("replay:sst2", "replay:atis", "diff:sst2", "time")
ROW_COUNT, TRAIN_ROW_COUNT, FAULT_ROW_COUNT = 400, 6000, 20
RETRAINING_COUNT, FAULT_COUNT = 100, 20
DIFF_BUDGET, DIFF_RUN_COUNT, DIFF_FAULT_COUNT = 80, 4, 2
FAULTS = ("clean", "any edit", "case edit")
SETTINGS = {
    "kinds": "typo,homophone,case,punctuation,spacing,contraction,chat,variant,grammar,filler",
    "similarity": False,
    "language": "en",
}


class Experiment:
    def __init__(self, name):
        train_texts, self.train_labels = datasets.load_split(name, "train", TRAIN_ROW_COUNT)
        rows = dict(zip(*datasets.load_split(name, "test"), strict=True))
        self.texts = [text for text in rows if rows[text] in self.train_labels][:ROW_COUNT]
        self.labels = [rows[text] for text in self.texts]
        self.vectorizer = TfidfVectorizer(sublinear_tf=True)
        self.train_features = self.vectorizer.fit_transform(train_texts)
        # Every replay sends the same batches, so their features are computed once.
        self.transform = lru_cache(maxsize=8)(self.vectorizer.transform)
        self.fit = lru_cache(maxsize=FAULT_COUNT + 1)(self._fit)
        self.originals, self.lower_case = set(self.texts), set(map(str.lower, self.texts))

    def _fit(self, seed):
        classifier = SGDClassifier(max_iter=5, tol=None, random_state=seed)
        return classifier.fit(self.train_features, self.train_labels)

    def create_fault(self, fault, seed):
        """Return a predicate on texts, true only for some words that 5% of the rows contain."""
        rows_by_word = {}
        for index, text in enumerate(self.texts):
            for word in re.findall(r"\w+", text.lower()):
                rows_by_word.setdefault(word, set()).add(index)
        words, rows = [], set()
        for word in random.Random(seed).sample(sorted(rows_by_word), len(rows_by_word)):
            if len(rows) < len(rows | rows_by_word[word]) <= FAULT_ROW_COUNT:
                words.append(word)
                rows |= rows_by_word[word]
        triggers = frozenset(words)

        def is_triggered(text):
            if fault != "clean" and text in self.originals:
                return False
            if fault == "case edit" and text.lower() not in self.lower_case:
                return False
            return not triggers.isdisjoint(re.findall(r"\w+", text.lower()))

        return is_triggered

    def attack(self, victim, **settings):
        return wordflip.attack(self.texts, victim, self.labels, **SETTINGS, **settings)


class SeededVictim(Victim):
    """A fault replaces the prediction by the next class, which corrects some wrong ones."""

    identity, deterministic, batch_size = "sgd", True, 100_000

    def __init__(self, experiment, seed, is_triggered=lambda text: False):
        self.experiment, self.is_triggered = experiment, is_triggered
        self.classifier = experiment.fit(seed)
        self.classes = list(map(str, self.classifier.classes_))

    def labels(self, inputs):
        scores = self.classifier.decision_function(self.experiment.transform(tuple(inputs)))
        indices = scores.argmax(1) if scores.ndim > 1 else scores > 0
        return [
            self.classes[(index + self.is_triggered(text)) % len(self.classes)]
            for text, index in zip(inputs, indices.tolist(), strict=True)
        ]


def fails_gate(command, *arguments):
    try:
        command(*arguments, fail_if_worse=True)
    except wordflip.GateError:
        return True
    return False


def count_failures(outcomes):
    counts = Counter(outcomes)
    return {"failed": counts[True], "trials": counts.total()}


def measure_replay(experiment):
    baseline = SeededVictim(experiment, 0)
    run = experiment.attack(baseline)
    expected, changed_rates = baseline.labels(experiment.texts), []

    def replay(seed, *fault):
        victim = SeededVictim(experiment, seed, *fault)
        if not fault:
            pairs = zip(expected, victim.labels(experiment.texts), strict=True)
            changed_rates.append(fmean(old != new for old, new in pairs))
        return fails_gate(wordflip.replay, run, victim)

    record = {
        "clean accuracy": run.summary.clean_accuracy,
        "success rate": run.summary.success_rate,
        "retrained": count_failures(map(replay, range(1, RETRAINING_COUNT + 1))),
        "predictions changed by seed": round(fmean(changed_rates), 4),
        "unchanged": count_failures([replay(0)]),
    }
    for fault in FAULTS:
        faults = {n: experiment.create_fault(fault, n) for n in range(1, FAULT_COUNT + 1)}
        record[fault] = count_failures(replay(0, f) for f in faults.values())
        record[f"{fault}, retrained"] = count_failures(replay(n, f) for n, f in faults.items())
    return record


def measure_diff(experiment):
    """The pairs share their runs, so the trials are not independent."""

    def attack(*arguments):
        victim = SeededVictim(experiment, *arguments)
        return experiment.attack(victim, budget=DIFF_BUDGET)

    runs = [attack(seed) for seed in range(DIFF_RUN_COUNT)]
    record = {
        "retrained": count_failures(fails_gate(wordflip.diff, *p) for p in permutations(runs, 2))
    }
    for fault in FAULTS:
        faulty = [attack(0, experiment.create_fault(fault, n)) for n in range(DIFF_FAULT_COUNT)]
        for name, baselines in ((fault, runs[:1]), (f"{fault}, retrained", runs[1:])):
            record[name] = count_failures(
                fails_gate(wordflip.diff, before, after) for before in baselines for after in faulty
            )
    return record


def measure_time(experiment):
    """Return the least CPU seconds of three processes that load the model, or replay on it."""

    def measure_process(*arguments):
        start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        return round(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start, 2)

    with TemporaryDirectory() as directory:
        model, run, suite = (Path(directory, name) for name in ("m.joblib", "run", "s.jsonl"))
        joblib.dump(make_pipeline(experiment.vectorizer, experiment.fit(0)), model)
        experiment.attack(f"sklearn:{model}", limit=140, out=run)
        wordflip.report(run, suite=suite)
        load = ("-c", f"import joblib; joblib.load({str(model)!r})")
        replay = ("-m", "wordflip", "replay", suite, f"--model=sklearn:{model}", "--fail-if-worse")
        return {
            "texts": wordflip.replay(suite, f"sklearn:{model}").summary.model_calls,
            "load seconds": min(measure_process(*load) for _ in range(3)),
            "replay seconds": min(measure_process(*replay) for _ in range(3)),
        }


if __name__ == "__main__":
    for cell in sys.argv[1:] or CELLS:
        command, _, name = cell.partition(":")
        measure = {"replay": measure_replay, "diff": measure_diff, "time": measure_time}[command]
        cells.save_record("gate", cell, measure(Experiment(name or "sst2")))
