"""Blind sheets of flips, and the verdicts that come back."""

import json
import re
from collections import defaultdict

from benchmarks.audit.report import read_jsonl
from wordflip.cache import digest
from wordflip.text import get_field_names, get_fields

INSTRUCTIONS = """\
Each item shows a text, an edited copy and the text's label. ⟦Brackets⟧ mark what changed and are
no part of either text. An item is believable only if all three hold:

1. The edited text is as grammatical as the original.
2. It says the same thing.
3. A reader would give it the same label.

A Chinese word that is respelt (a character with the same sound or look, or written as its parts)
is believable if the original word is plain to a reader of the edited text alone.

Answer in a file with one line an item: its id, a space, then yes or no. A reason may follow.
"""
_VERDICT = re.compile(r"([0-9a-f]{8})\s+(yes|no)\b", re.IGNORECASE)


def sample_flips(records, max_flips):
    """Return at most `max_flips` flips per run, ordered by their hashed ids."""
    items = {}
    for record in records:
        flips = {_compute_id(record, flip): (record, flip) for flip in record["flips"]}
        if record["group"] != "paper":
            items.update(sorted(flips.items())[:max_flips])
    return items


def write_sheets(records, max_flips, size, directory):
    items = sample_flips(records, max_flips)
    # The smallest hashes were the ones sampled, so a run with many flips would come first.
    order = sorted(items, key=digest)
    directory.mkdir(parents=True, exist_ok=True)
    for old in directory.glob("sheet-*.txt"):
        old.unlink()
    for number, start in enumerate(range(0, len(order), size), 1):
        shown = [_format_item(key, items[key][1]) for key in order[start : start + size]]
        file = directory / f"sheet-{number}.txt"
        file.write_text("\n".join([INSTRUCTIONS, *shown]), encoding="utf-8")
        print(f"{file}: {len(shown)} items")


def merge_verdicts(records, max_flips, files, results):
    """Save these parts' verdicts and counts. An item is believable if no verdict says no."""
    items, verdicts = sample_flips(records, max_flips), defaultdict(list)
    for file in files:
        for line in filter(str.strip, file.read_text(encoding="utf-8").splitlines()):
            if not (result := _VERDICT.match(line.strip())) or result[1] not in items:
                raise SystemExit(f"{file} has a line that is no verdict on a listed item: {line}")
            verdicts[result[1]].append(result[2].lower() == "yes")
    if missing := sorted(items.keys() - verdicts.keys()):
        raise SystemExit(f"{len(missing)} items have no verdict: {' '.join(missing[:20])}")
    judged = [
        {
            **{name: record[name] for name in ("group", "set", "split")},
            **{name: flip[name] for name in ("row", "edits", "kind")},
            "believable": all(verdicts[key]),
        }
        for key, (record, flip) in items.items()
    ]
    judged.sort(key=lambda line: (line["group"], line["set"], line["row"]))
    runs = [{name: value for name, value in r.items() if name != "flips"} for r in records]
    replaced = {(record["group"], record["set"]) for record in records}
    for name, lines in (("audit", judged), ("audit-runs", runs)):
        file = results / f"{name}.jsonl"
        old = read_jsonl(file) if file.exists() else []
        retained = [line for line in old if (line["group"], line["set"]) not in replaced]
        content = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in retained + lines)
        file.write_text(content, encoding="utf-8")


def _compute_id(record, flip):
    return digest(json.dumps([record["group"], record["set"], flip])).hex()[:8]


def _format_item(key, flip):
    original, edited = (_mark_edits(flip, side) for side in ("before", "after"))
    return f"id: {key}\nlabel: {flip['label']}\noriginal: {original}\nedited: {edited}\n"


def _mark_edits(flip, side):
    fields = dict(zip(get_field_names(flip["text"]), get_fields(flip["text"]), strict=True))
    for edit in reversed(flip["edits"]):
        content = fields[edit["field"]]
        fields[edit["field"]] = f"{content[: edit['start']]}⟦{edit[side]}⟧{content[edit['end'] :]}"
    named = (f"({name}) {text}" if len(fields) > 1 else text for name, text in fields.items())
    return " ".join(" ".join(named).split())
