"""The audit's tables, from the saved verdicts alone."""

import json

from wordflip.runs.rates import compute_wilson_interval


def read_jsonl(file):
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def print_report(results):
    judged, runs = read_jsonl(results / "audit.jsonl"), read_jsonl(results / "audit-runs.jsonl")

    def verdicts(**expected):
        chosen = (line for line in judged if all(line[k] in v for k, v in expected.items()))
        return [line["believable"] for line in chosen]

    pools = {
        "English, light victims": verdicts(group=["light"]),
        "English, DistilBERT": verdicts(group=["default"]),
        "English, all default flips": verdicts(group=["light", "default"]),
        "Chinese": verdicts(group=["chinese"]),
        **{
            f"Chinese, {kind}": verdicts(group=["chinese"], kind=[kind])
            for kind in ("synonym", "sound", "glyph", "split", "mixed")
        },
        "PivotAttack, counter-fitted, no check": verdicts(group=["pivot"]),
    }
    _print_table(
        ["Flips", "Believable (95% interval)"],
        [[name, _format_precision(result)] for name, result in pools.items() if result],
    )
    _print_table(
        ["Run", "Set", "Victim", "Attacked", "Flipped", "Believable", "Rows with one", "CPU s"],
        [_format_row(run, verdicts(group=[run["group"]], set=[run["set"]])) for run in runs],
    )
    timed = {(run["group"], run["set"], run["rows"]): run["cpu_seconds"] for run in runs}
    for (group, data, rows), seconds in timed.items():
        if group == "default" and (paper := timed.get(("paper", data, rows))):
            print(f"Cold cache, {rows} {data} rows: {seconds / paper:.2f} times paper's CPU time.")


def _format_row(run, verdicts):
    """Where only a sample was judged, its precision stands for all of the run's flips."""
    rate = run["flipped"] / max(1, run["attacked"])
    judged = ["–", "–"]
    if verdicts:
        judged = [_format_precision(verdicts), f"{rate * sum(verdicts) / len(verdicts):.1%}"]
    names = [run[name] for name in ("group", "set", "victim", "attacked")]
    return [*names, f"{rate:.1%}", *judged, round(run["cpu_seconds"])]


def _format_precision(verdicts):
    good, count = sum(verdicts), len(verdicts)
    low, high = compute_wilson_interval(good, count)
    return f"{good} of {count}, {good / count:.0%} ({low:.0%}–{high:.0%})"


def _print_table(head, rows):
    for row in (head, ["---"] * len(head), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()
