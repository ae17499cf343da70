"""Wrote this directory's fixtures. Run it here, with wordflip installed from commit ebea2df."""

import json
import os
from contextlib import suppress
from itertools import product
from pathlib import Path

import joblib
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import wordflip

MODEL = "py:model.py:predict"
FAST_SETTINGS = {"candidates": "table:table.tsv", "profile": "paper", "similarity": False}
RUN = {"method": "bayes", "budget": 10, **FAST_SETTINGS}
UNFINISHED = {"budget": 20, "limit": 8, "batch_size": 4}
COMPARISON = {"methods": "random", "budgets": "5", "seeds": 2, "limit": 6, **FAST_SETTINGS}
HARDENING = {**RUN, "method": "random", "rounds": 1, "round_rows": 6, "copies": 1, "flips": "run"}


def write_inputs():
    labels = dict.fromkeys(["good", "great", "funny"], "pos")
    labels |= dict.fromkeys(["bad", "dull", "awful"], "neg")
    rows = {
        f"The {noun} was {adjective} from start to finish.": label
        for noun, (adjective, label) in product(["film", "story", "show"], labels.items())
    }
    Path("data.csv").write_text("text,label\n" + "".join(f"{t},{y}\n" for t, y in rows.items()))
    Path("table.tsv").write_text("good\tfine\ngreat\tsuperb\nfunny\tcomic\nbad\tpoor\nwas\tis\n")
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression())
    joblib.dump(pipeline.fit(list(rows), list(rows.values())), "model.joblib")
    return list(rows)


def main():
    texts = write_inputs()
    run = wordflip.attack("data.csv", MODEL, out="run", **RUN)
    rejected = [{"row": run.flips[0].row, "adversarial": run.flips[0].adversarial}]
    Path("run/verdicts.json").write_text(json.dumps({"rejected": rejected}))
    wordflip.compare("data.csv", MODEL, out="comparison", **COMPARISON)
    wordflip.harden("data.csv", "sklearn:model.joblib", out="hardening", **HARDENING)
    detector = wordflip.detect.fit("run", out="detector.json")
    texts = [*texts[:2], run.flips[1].adversarial]
    scores = dict(zip(texts, wordflip.detect.score(texts, detector), strict=True))
    Path("scores.json").write_text(json.dumps(scores))
    os.environ |= {"QUERY_LOG": "queries.txt", "MAX_LOG_BYTES": "1200"}
    with suppress(KeyboardInterrupt):
        wordflip.attack("data.csv", MODEL, out="unfinished", **UNFINISHED)
    # Reports are rebuilt from the other files. The comparison's marks its directory.
    for path in [*Path().glob("*/**/report.html"), *Path().glob("**/.lock")]:
        if path != Path("comparison/report.html"):
            path.unlink()


if __name__ == "__main__":
    main()
