"""TextAttack's side, run in its own environment. The arguments are JOB.json and RESULT.json."""

import json
import sys
import time
from pathlib import Path

import nltk

from benchmarks import instant

nltk.download = lambda *_, **__: True  # Its data is installed already, and it asks at every start.

from textattack import Attack, constraints, goal_functions, search_methods  # noqa: E402
from textattack.models.wrappers import ModelWrapper  # noqa: E402
from textattack.transformations import WordSwapWordNet  # noqa: E402

BUDGET = 101  # It counts the initial prediction, which wordflip reports apart.


class InstantModel(ModelWrapper):
    model, seconds = None, 0.0

    def __call__(self, texts):
        start = time.process_time()
        scores = [[float(y == "usual"), float(y == "rare")] for y in instant.predict(texts)]
        self.seconds += time.process_time() - start
        return scores


def attack_rows(rows):
    model, cap = InstantModel(), constraints.overlap.MaxWordsPerturbed(max_num_words=1)
    filters = constraints.pre_transformation
    attack = Attack(
        goal_functions.UntargetedClassification(model, query_budget=BUDGET),
        [filters.RepeatModification(), filters.StopwordModification(), cap],
        WordSwapWordNet(),
        search_methods.GreedyWordSwapWIR(),
    )
    start, query_count = time.process_time(), 0
    for text, cap.max_num_words in rows:
        query_count += attack.attack(text, 0).num_queries
    seconds = time.process_time() - start - model.seconds
    return {"queries": query_count, "seconds": round(seconds, 2)}


if __name__ == "__main__":
    job, result = map(Path, sys.argv[1:])
    result.write_text(json.dumps(attack_rows(json.loads(job.read_text("utf-8")))), "utf-8")
