"""Label sets: each flip must change the set, and `bayes` must need half of `random`'s queries.

Run `python -m benchmarks.label_sets [SPLIT]`. Only the test split's results are saved.
"""

import json
import sys
from pathlib import Path

import wordflip
from benchmarks import datasets, victims
from benchmarks.kinds.cells import compare_orders

RESULTS_FILE = Path(__file__).with_name("results") / "label_sets.json"
DATASET, ROW_COUNT = "nlupp", 200
KINDS = "typo,homophone,case,punctuation,spacing,contraction,chat,variant,grammar,filler"
MAX_QUERY_RATIO = 0.5


def measure_goal(texts, labels, predict, **goal):
    bayes, random = (
        wordflip.attack(
            texts, predict, labels, method=method, kinds=KINDS, similarity=False, **goal
        )
        for method in ("bayes", "random")
    )
    flips = [(row, flip) for run in (bayes, random) for row in run.flips for flip in row.flips]
    before = predict([row.text for row, _ in flips])
    after = predict([flip.adversarial for _, flip in flips])
    source, target = goal.get("from_label"), goal.get("to_label")
    confirmed_count = sum(
        row.label == old != new == flip.adversarial_label
        and (source is None or source in {*old} - {*new})
        and (target is None or target in {*new} - {*old})
        for (row, flip), old, new in zip(flips, before, after, strict=True)
    )
    bayes_queries, random_queries = compare_orders(bayes, random)
    return {
        "rows": bayes.summary.rows,
        "attacked": bayes.summary.attacked,
        "conclusive": bayes.summary.conclusive,
        "flipped": {"bayes": bayes.summary.flipped, "random": random.summary.flipped},
        "flips": len(flips),
        "confirmed_flips": confirmed_count,
        "queries_to_the_same_flips": {"bayes": bayes_queries, "random": random_queries},
        "query_ratio": round(bayes_queries / random_queries, 3),
    }


def main(split="test"):
    texts, labels = datasets.load_split(DATASET, split, ROW_COUNT)
    predict = victims.load_predictor("tfidf", DATASET)
    _, train_labels = datasets.load_split(DATASET, "train")
    members = [member for label in train_labels for member in label]
    most_frequent = max(sorted(set(members)), key=members.count)
    results = {
        "labelled rows": measure_goal(texts, labels, predict),
        "unlabelled rows": measure_goal(texts, None, predict),
        f"losing {most_frequent}": measure_goal(texts, None, predict, from_label=most_frequent),
    }
    print(content := json.dumps(results, indent=1))
    if split == "test":
        RESULTS_FILE.write_text(content + "\n", "utf-8")
    for name, result in results.items():
        assert result["confirmed_flips"] == result["flips"], name
        assert result["query_ratio"] <= MAX_QUERY_RATIO, name


if __name__ == "__main__":
    main(*sys.argv[1:])
