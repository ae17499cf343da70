"""The runs behind the audit. They hold data set text, so they are saved outside the repository."""

import json
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from dataclasses import asdict
from typing import NamedTuple

import wordflip
from benchmarks import cells, datasets


class Part(NamedTuple):
    group: str
    victim: str
    data: str
    rows: int

    @property
    def name(self):
        return f"{self.group}-{self.data}"


# The `paper` group is the default method with no check. It is run for its CPU time, not judged.
PARTS = [
    Part("light", "tfidf", "sst2", 500),
    Part("light", "tfidf", "amazon", 250),
    Part("light", "tfidf", "ag", 1000),
    Part("light", "tfidf", "snli", 500),
    Part("chinese", "tfidf", "waimai", 550),
    Part("chinese", "tfidf", "hotel", 60),
    *(
        Part(group, "distilbert", data, rows)
        for group in ("default", "pivot", "paper")
        for data, rows in (("sst2", 200), ("amazon", 100))
    ),
]
TIMED = ("default", "paper")


def collect_part(part, split, directory):
    """Run a part in a new process, so that it inherits no loaded model or memo."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        record = pool.submit(_run_part, part, split).result()
    directory.mkdir(parents=True, exist_ok=True)
    (directory / f"{part.name}.json").write_text(json.dumps(record), encoding="utf-8")
    print(
        f"{part.name}: {record['flipped']} of {record['attacked']} flipped "
        f"in {record['cpu_seconds']:.0f} CPU s",
        flush=True,
    )


def load_parts(directory):
    files = (directory / f"{part.name}.json" for part in PARTS)
    return [json.loads(file.read_text(encoding="utf-8")) for file in files if file.exists()]


def _run_part(part, split):
    settings = {} if part.group in TIMED else {"similarity": False}
    if part.group in ("pivot", "paper"):
        settings["profile"] = "paper"
    else:
        settings["kinds"] = datasets.get_substitution_kinds(part.data)
    if part.group == "pivot":
        settings |= {"method": "pivot", "candidates": cells.load_candidate_table(part.data)}
    texts, labels = datasets.load_split(part.data, split, part.rows)
    model = cells.load_deterministic_predictor(part.victim, part.data)
    start = time.process_time()
    with cells.use_empty_cache() if part.group in TIMED else nullcontext():
        run = wordflip.attack(texts, model, labels, **settings)
    return {
        "group": part.group,
        "set": part.data,
        "split": split,
        "victim": part.victim,
        "rows": len(texts),
        "cpu_seconds": round(time.process_time() - start, 1),
        **run.summary.model_dump(include={"attacked", "flipped", "any_change_rate", "queries"}),
        "flips": [
            {name: fields[name] for name in ("row", "text", "label", "edits", "kind")}
            for fields in map(asdict, run.flips)
        ],
    }
