"""Speed, rate limit and recovery against a local endpoint, and the gain from workers.

python -m benchmarks.services [speed] [rate] [failures] [workers] [chat]
"""

import argparse
import os
import time
from bisect import bisect_right
from tempfile import TemporaryDirectory

import wordflip
from benchmarks import cells, datasets, victims
from benchmarks.server import serve_endpoint

CONCURRENCY = 64
CHAT_URL, CHAT_MODEL = "http://127.0.0.1:8417/v1", "HuggingFaceTB/SmolLM2-135M-Instruct"


def run_attack(model, rows, **settings):
    texts, _ = datasets.load_split("mr", "test", rows)
    fast_settings = {"profile": "paper", "method": "random", "similarity": False}
    return wordflip.attack(
        texts, model, candidates=cells.load_candidate_table("mr"), **fast_settings, **settings
    )


def measure_speed():
    with TemporaryDirectory() as out, serve_endpoint() as (url, arrivals):
        start = time.process_time()
        run = run_attack(url, 400, concurrency=CONCURRENCY, out=out)
        cpu = time.process_time() - start
    return {
        "requests": len(arrivals),
        "search_queries_per_second": round(run.summary.queries / run.summary.seconds["search"]),
        "whole_run_queries_per_second": round(len(arrivals) / run.summary.seconds["total"]),
        "cpu_ms_per_query": round(1000 * cpu / len(arrivals), 2),
    }


def measure_rate_limit():
    record = {}
    for limit, rows in ((20, 5), (200, 50)):
        with serve_endpoint(failure_rate=0.1) as (url, arrivals):
            run_attack(url, rows, concurrency=CONCURRENCY, rate=limit)
        busiest = max(bisect_right(arrivals, offset + 1) - n for n, offset in enumerate(arrivals))
        record[f"limit_{limit}"] = {"requests": len(arrivals), "most_in_any_second": busiest}
    return record


def measure_recovery():
    runs = []
    for failure_rate in (0.0, 0.1):
        with serve_endpoint(failure_rate) as (url, _):
            runs.append(run_attack(url, 100, concurrency=CONCURRENCY))
    clean, faulty = runs
    return {
        "rows": len(faulty.results),
        "flipped": faulty.summary.flipped,
        **faulty.summary.usage,
        "equal_results": faulty.results == clean.results,
    }


def measure_workers():
    """Needs two idle cores. Loading the model is not timed."""
    spec = victims.get_model_spec("distilbert", "sst2")
    one, two = (run_attack(spec, 60, workers=n, device="cpu") for n in (1, 2))
    seconds = [run.summary.seconds["search"] for run in (one, two)]
    return {
        "queries": one.summary.queries,
        "search_seconds": seconds,
        "speed_up": round(seconds[0] / seconds[1], 2),
        "equal_results": one.results == two.results,
    }


def compare_chat_server():
    """Needs a chat server at CHAT_URL that holds CHAT_MODEL. The same model is then run locally."""
    prompt = "Is this movie review {labels}? Answer with one word.\n\nReview: {text}"
    shared = {"classes": "negative,positive", "prompt": prompt, "budget": 8}
    served = run_attack(f"openai:{CHAT_MODEL}", 5, base_url=CHAT_URL, concurrency=2, **shared)
    local = run_attack(f"llm:{CHAT_MODEL}", 5, **shared)
    metrics = {"attacked", "flipped", "errors", "abstentions", "model_calls", "usage"}
    return served.summary.model_dump(include=metrics) | {
        "equal_to_local": served.results == local.results
    }


def main():
    parts = {
        "speed": measure_speed,
        "rate": measure_rate_limit,
        "failures": measure_recovery,
        "workers": measure_workers,
        "chat": compare_chat_server,
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks.services")
    parser.add_argument("parts", nargs="+", help=f"any of {', '.join(parts)}")
    chosen = parser.parse_args().parts
    if unknown := set(chosen) - set(parts):
        parser.error(f"There is no part {min(unknown)}.")
    if "workers" in chosen and os.environ.get("OMP_NUM_THREADS") != "1":
        parser.error("Set OMP_NUM_THREADS=1, so that one process also has one thread.")
    for name in chosen:
        record = parts[name]() | {"load_average": round(os.getloadavg()[0], 1)}
        cells.save_record("services", name, record)


if __name__ == "__main__":
    main()
