"""The default search beside TextAttack and LangTest, on the same rows and model."""

import json
import os
import subprocess
import time
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import wordflip
from benchmarks import cells, datasets, instant, victims
from benchmarks.kinds.cells import generate_langtest_cases
from benchmarks.speed.commands import create_workspace
from benchmarks.speed.timers import time_command
from wordflip.languages import Tokenizer
from wordflip.text import compute_edit_cap

TEXTATTACK_ROWS = {"mr": 300, "imdb": 40}
LANGTEST_ROWS = {"curekart": 300, "sst2": 200, "amazon": 100}
BUDGETS = (1, 2, 3, 5, 10, 20, 50, 100)


def compare_textattack(data):
    """Return each side's queries and CPU seconds outside the instant model, without imports."""
    texts, _ = datasets.load_split(data, "test", TEXTATTACK_ROWS[data])
    rows = [(text, compute_edit_cap(0.1, len(Tokenizer()(text)))) for text in texts]
    with TemporaryDirectory() as directory:
        job, result = Path(directory, "job.json"), Path(directory, "result.json")
        job.write_text(json.dumps(rows), "utf-8")
        command = [os.environ["TEXTATTACK_PYTHON"], "-m", f"{__package__}.textattack_peer"]
        subprocess.run([*command, job, result], check=True)
        record = {"textattack": json.loads(result.read_text("utf-8"))}
    import_module("wordflip.methods.bayes")
    attack = wordflip.attack
    for method in ("bayes", "random"):
        with cells.use_empty_cache():
            start = time.process_time()
            # TextAttack scores no similarity either.
            summary = attack(texts, instant.predict, method=method, similarity=False).summary
            seconds = time.process_time() - start - summary.seconds["model"]
        record[method] = {"queries": summary.model_calls, "seconds": round(seconds, 2)}
    return record


def compare_langtest(data):
    """Time the command at the smallest budget that flips as many rows as LangTest does."""
    texts, labels = datasets.load_split(data, "test", LANGTEST_ROWS[data])
    predict = victims.load_predictor("tfidf", data)
    triples = zip(texts, labels, predict(texts), strict=True)
    correct = {text: label for text, label, prediction in triples if label == prediction}
    cases, peer_seconds = generate_langtest_cases(list(correct))
    predictions = zip(cases, predict([edited for _, edited, _ in cases]), strict=True)
    peer_flipped = len({text for (text, _, _), label in predictions if label != correct[text]})
    for budget in BUDGETS:
        with create_workspace(zip(texts, labels, strict=True)) as directory:
            model, out = victims.get_model_spec("tfidf", data), directory / "attack"
            options = {"model": model, "budget": budget, "out": out}
            seconds, _ = time_command("attack", [directory / "data.csv"], options)
            flipped = wordflip.Run.load(out).summary.flipped
        if flipped >= peer_flipped:
            break
    return {
        "langtest": {"flipped": peer_flipped, "seconds": round(peer_seconds, 2)},
        "bayes": {"flipped": flipped, "seconds": seconds, "budget": budget},
    }
