"""Runs written from explicit results, so that a test states exactly what the page must show."""

import json

from wordflip.edits import apply_edits
from wordflip.reports import write_report
from wordflip.runs.findings import Finding, FindingExample, Rule
from wordflip.runs.rates import compute_wilson_interval
from wordflip.runs.results import Flip, Result
from wordflip.runs.run import Run
from wordflip.runs.summary import Record, summarise
from wordflip.text import Edit

SETTINGS = {"budget": 20, "seed": 0, "profile": "natural", "kinds": ["typo", "filler", "name"]}


def make_flip(text, before, after, kind="typo", label="other", outcome="wrong", start=None):
    start = text.index(before) if start is None else start
    edits = [Edit("text", start, start + len(before), before, after, kind)]
    return Flip(kind, apply_edits(text, edits), label, edits, 3, outcome)


def make_result(row, text, label="card", flips=(), **fields):
    defaults = {
        "status": "flipped" if flips else "survived",
        "reason": "budget",
        "predicted": label,
        "labelled": True,
        "tokens": len(text.split()),
        "first_flip_query": 3 if flips else None,
        "edit_counts": {"typo": 5, "filler": 5},
        "draws": {"typo": bool(flips), "filler": False},
    }
    result = Result(row=row, text=text, label=label, **defaults | fields)
    result.set_flips(list(flips))
    return result


def make_tickets():
    """Return 60 rows. 40 flip by a typo, and the first 15 of those also by a greeting."""
    results = []
    for row in range(60):
        text = f"it’s my card, ticket {'x' * row}" if row % 2 else f"a refund for {'y' * row}"
        word, label = ("card", "lost_card") if row % 2 else ("refund", "billing")
        flips = [make_flip(text, word, word + word[-1])] * (row < 40)
        flips += [make_flip(text, "", "Hi, ", "filler", "handoff", "fallback")] * (row < 15)
        groups = {"channel": "app" if row % 3 else "web"}
        results.append(make_result(row, text, label, flips, id=f"T-{row:03}", groups=groups))
    return results


def make_finding(results, rule, title):
    examples = [
        FindingExample(
            row=result.row,
            id=result.id,
            groups=result.groups,
            text=result.text,
            label=result.label,
            adversarial=flip.adversarial,
            adversarial_label=flip.adversarial_label,
            edits=flip.edits,
        )
        for result in results
        for flip in result.flips
        if rule.matches(flip.edits[0], result.label, result.text)
    ]
    return Finding(
        key=rule.key,
        title=title,
        kind=rule.kind,
        rule=rule,
        rows=len(results),
        flipped=len(examples),
        rate=len(examples) / len(results),
        interval=compute_wilson_interval(len(examples), len(results)),
        advice="Add character n-grams, or run `wordflip harden`.",
        examples=examples[:3],
        flipped_rows=[example.row for example in examples],
    )


def save_run(directory, results, settings=None, **fields):
    record = Record(
        model="router",
        method="random",
        settings=SETTINGS | (settings or {}),
        seconds={"total": 1, "model": 1},
        **fields,
    )
    run = Run(results, summarise(results, record), directory)
    run.save(directory)
    write_report(run)
    return run


def save_ticket_run(directory, **fields):
    results = make_tickets()
    findings = [
        make_finding(results, Rule("typo", "card"), "A typo in `card`"),
        make_finding(results, Rule("typo", "refund"), "A typo in `refund`"),
        make_finding(results, Rule("filler", "", "hi,", position="start"), "Starting with `Hi,`"),
        make_finding(results, Rule("typo"), "Any typo"),
    ]
    return save_run(directory, results, findings=findings, **fields)


def write_verdicts(run, rejected, restored=(), name="verdicts.json"):
    (run.folder / name).write_text(json.dumps({"rejected": rejected, "restored": restored}))


def load_rejected_rows(run):
    """Return the rows whose flips are all rejected."""
    return {result.row for result in run.flips} - {r.row for r in run.load_accepted_flips()}
