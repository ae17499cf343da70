"""Build victims, and record their test accuracy and speed in results/victims.json."""

import argparse
import json
import logging
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks import datasets, victims
from benchmarks.victims import transformer

RESULTS = Path(__file__).parents[1] / "results" / "victims.json"
TRANSFORMER_ROWS = 200
BATCH = 256


def measure_victim(kind, name):
    is_transformer = victims.BACKENDS[kind] == "transformer"
    inputs, labels = datasets.load_split(name, "test", TRANSFORMER_ROWS if is_transformer else None)
    # Not victims.scorer, which would keep every model in memory.
    location = victims.get_or_train(kind, name)
    scores, classes = victims.import_backend(kind).load(location, *[torch.float32] * is_transformer)
    predictions, speed = _time_predictions(scores, inputs)
    record = {
        "test_rows": len(inputs),
        "accuracy": float(np.mean(np.array(classes)[predictions] == labels)),
        "texts_per_cpu_second": speed,
    }
    if is_transformer:
        rounded, speed = _time_predictions(transformer.load(location)[0], inputs)
        agreement = float(np.mean(rounded == predictions))
        record["bfloat16"] = {"texts_per_cpu_second": speed, "label_agreement": agreement}
    return record


def _time_predictions(scores, inputs):
    scores(inputs[:8])  # The first call pages the weights in.
    start = time.process_time()
    batches = [scores(inputs[i : i + BATCH]) for i in range(0, len(inputs), BATCH)]
    return np.concatenate(batches).argmax(1), round(len(inputs) / (time.process_time() - start))


def main():
    everything = [f"{kind}:{name}" for kind, names in victims.SETS.items() for name in names]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.victims", description=__doc__)
    parser.add_argument("victims", nargs="*", metavar="KIND:SET", help="default: all")
    chosen = parser.parse_args().victims or everything
    if unknown := [key for key in chosen if key not in everything]:
        parser.error(f"There is no victim {unknown[0]}. Choose from {', '.join(everything)}.")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("benchmarks").setLevel(logging.INFO)
    RESULTS.parent.mkdir(exist_ok=True)
    for key in chosen:
        try:
            record = measure_victim(*key.split(":"))
        except FileNotFoundError as error:
            raise SystemExit(error) from error
        print(key, json.dumps(record), flush=True)
        results = json.loads(RESULTS.read_text("utf-8")) if RESULTS.exists() else {}
        results[key] = record
        RESULTS.write_text(json.dumps(results, indent=2, sort_keys=True) + "\n", "utf-8")


if __name__ == "__main__":
    main()
