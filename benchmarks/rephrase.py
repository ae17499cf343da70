"""What `--rewriter` adds on an intent victim, and how `--judge` agrees with people.

Both use an OpenAI-compatible server that is already running. Completions are logged, so the
command resumes.
"""

import argparse
import json
import random
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import wordflip
from benchmarks import cells, datasets, synonyms
from benchmarks.victims import get_model_spec
from wordflip.constraints.judge import build_judge_prompt, parse_verdict
from wordflip.engine.assistants.client import AssistantClient
from wordflip.engine.scheduler import Scheduler
from wordflip.runs.store import open_store
from wordflip.settings.assistants import AssistantSettings
from wordflip.text import Edit
from wordflip.victims.completions import load_completion_model

WORK_DIRECTORY = cells.WORK_DIRECTORY / "rephrase"
MAX_PAIR_LENGTHS = {"aeon": 200, "imdb_counterfactual": 400}
"""Only pairs whose original has at most this many characters are judged, to bound the cost."""


def measure_rewriter(model, url, row_count, flips_path):
    texts, labels = datasets.load_split("curekart", "test", row_count)
    victim = get_model_spec("tfidf", "curekart")
    default = wordflip.attack(texts, victim, labels, similarity=False)
    # Only these rows can add to the default kinds' flips, so no other is rewritten.
    rows = [r.row for r in default.results if r.attacked and r.status != "flipped"]
    with open_store(output_directory := WORK_DIRECTORY / "curekart") as store:
        store.clear_checkpoints()  # The completions stay.
    run = wordflip.attack(
        [texts[row] for row in rows],
        victim,
        [labels[row] for row in rows],
        kinds="rephrase",
        rewriter=model,
        rewriter_url=url,
        rewriter_option={"max_tokens": 96, "timeout": 3600},
        similarity=False,
        out=output_directory,
    )
    if flips_path:
        fields = ("text", "adversarial", "label", "kind")
        records = (
            {"set": "curekart", "row": rows[flip.row]}
            | {name: getattr(flip, name) for name in fields}
            | {"edits": list(map(asdict, flip.edits))}
            for flip in run.flips
        )
        flips_path.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    return {
        "rows": len(texts),
        "attacked": default.summary.attacked,
        "flipped_by_default_kinds": len(default.flips),
        "rows_rewritten": len(rows),
        "rows_with_rewrites": sum("rephrase" in result.edit_counts for result in run.results),
        "flipped_only_by_rephrase": len(run.flips),
        "victim_queries": run.summary.queries,
        "usage": run.summary.assistants["rewriter"].model_dump(),
        "inconclusive": [entry.reason for entry in run.summary.inconclusive],
    }


def fetch_verdicts(model, url, pairs):
    options = {"max_tokens": 2, "timeout": 3600}
    settings = AssistantSettings(judge=model, judge_url=url, judge_option=options)
    prompts = [
        build_judge_prompt(p["text"], [Edit("text", 0, len(p["text"]), p["text"], p["edited"])])
        for p in pairs
    ]
    judge = load_completion_model("judge", settings, None, lambda _: True)
    with closing(judge), open_store(WORK_DIRECTORY / "judge") as store:
        client = AssistantClient("judge", judge)
        client.open_log(store)
        completions = Scheduler().run_one(client.fetch_completions(prompts))
    return [parse_verdict(completion or "") for completion in completions]


def check_substitutions(pair):
    """Return the default check's verdict, or None if an edit is not a word substitution."""
    groups = list(synonyms.measure_aeon([pair]).values())
    return bool(groups[0]["accepted"]) if groups else None


def score_verdicts(keeps_label, verdicts):
    """The positive class is a pair that keeps its label."""
    accepted = [kept for kept, verdict in zip(keeps_label, verdicts, strict=True) if verdict]
    return {
        "pairs": len(keeps_label),
        "label_kept": sum(keeps_label),
        "accepted": len(accepted),
        "accepted_with_label_kept": sum(accepted),
        "precision": sum(accepted) / len(accepted) if accepted else None,
        "recall": sum(accepted) / sum(keeps_label) if any(keeps_label) else None,
    }


def measure_judge(model, url, name, pair_count):
    pairs = synonyms.read_records(f"{name}/pairs")
    pairs = [pair for pair in pairs if len(pair["text"]) <= MAX_PAIR_LENGTHS[name]]
    random.Random(0).shuffle(pairs)
    pairs = pairs[:pair_count]
    keeps_label = [pair["label"] == pair["edited_label"] for pair in pairs]
    verdicts, checks = fetch_verdicts(model, url, pairs), list(map(check_substitutions, pairs))
    subset = [n for n, check in enumerate(checks) if check is not None]
    by_checker = {
        "judge": [verdicts[n] for n in subset],
        "default_check": [checks[n] for n in subset],
        "both": [verdicts[n] and checks[n] for n in subset],
    }
    return {
        "model": model,
        "without_verdict": verdicts.count(None),
        "all_pairs": score_verdicts(keeps_label, verdicts),
        "substitution_pairs": {
            checker: score_verdicts([keeps_label[n] for n in subset], accepted)
            for checker, accepted in by_checker.items()
        },
    }


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rephrase", description=__doc__)
    parser.add_argument("cell", choices=["curekart", *MAX_PAIR_LENGTHS])
    parser.add_argument("--url", required=True)
    parser.add_argument("--model", default="openai:SmolLM2-1.7B-Instruct-Q4_0")
    parser.add_argument("--rows", type=int, default=100, help="rows to attack, or pairs to judge")
    parser.add_argument("--flips", type=Path, help="write the flips that only rephrase finds")
    arguments = parser.parse_args()
    if arguments.cell == "curekart":
        record = measure_rewriter(arguments.model, arguments.url, arguments.rows, arguments.flips)
    else:
        record = measure_judge(arguments.model, arguments.url, arguments.cell, arguments.rows)
    cells.save_record("rephrase", f"{arguments.cell} {arguments.model}", record)


if __name__ == "__main__":
    main()
