"""Blind sheets of flips, and the model-labelled verdicts on them. Saved results hold no text."""

import json
from collections import defaultdict

from platformdirs import user_cache_path

from benchmarks.cells import load_records, save_record
from wordflip.cache import digest

DIRECTORY = user_cache_path("wordflip-benchmarks") / "flips"
INSTRUCTIONS = """\
Each item shows a text, an edited copy, and the text's label. Both texts are JSON strings, so that
spaces and line breaks can be seen. An item is believable only if both hold:

1. A real person could have typed the edited text as the same message. Ordinary slips, chat
   spellings, greetings and signatures are allowed if people do write them in such a message.
   Garbled, stilted or machine-like text is not, unless the original has the same fault.
2. A reader would give it the same label.

A Chinese word that is respelled (a character with the same sound or look, or written as its parts)
is believable if the original word is plain to a reader of the edited text alone.

Answer in a file with one line an item: its id, a space, then yes or no. A reason may follow.
"""
BEST_FLIPS_PER_CELL, MIN_FLIPS_PER_KIND, LANGTEST_ROWS_PER_CELL = 30, 25, 15


def save_flips(tool, victim, name, flips):
    """`flips` holds (row, kind, text, edited text, label, whether it is the row's best)."""
    DIRECTORY.mkdir(parents=True, exist_ok=True)
    keys = ("row", "kind", "text", "edited", "label", "is_best")
    cell = {"tool": tool, "victim": victim, "set": name}
    items = [cell | dict(zip(keys, flip, strict=True)) for flip in flips]
    (DIRECTORY / f"{tool}-{victim}-{name}.json").write_text(json.dumps(items))


def sample_items(english_sets):
    """Return each cell's best flips, more of each rare kind, and some LangTest rows' flips."""
    items, others = {}, {}
    for path in sorted(DIRECTORY.glob("*.json")):
        flips = dict(sorted((compute_id(flip), flip) for flip in json.loads(path.read_text())))
        if path.name.startswith("langtest"):
            rows = sorted({f["row"] for f in flips.values()}, key=lambda row: digest(f"{row}"))
            items |= {k: f for k, f in flips.items() if f["row"] in rows[:LANGTEST_ROWS_PER_CELL]}
            continue
        best = [(key, flip) for key, flip in flips.items() if flip["is_best"]]
        items |= {key: flip | {"is_sampled_best": True} for key, flip in best[:BEST_FLIPS_PER_CELL]}
        if any(flip["set"] in english_sets for flip in flips.values()):
            others |= flips
        else:
            secondary = [(key, flip) for key, flip in flips.items() if not flip["is_best"]]
            items |= secondary[: max(0, BEST_FLIPS_PER_CELL - len(best))]
    counts = defaultdict(int)
    for flip in items.values():
        counts[flip["kind"]] += flip["tool"] == "default" and flip["set"] in english_sets
    for key, flip in sorted(others.items()):
        if key not in items and counts[flip["kind"]] < MIN_FLIPS_PER_KIND:
            items[key] = flip
            counts[flip["kind"]] += 1
    return items


def compute_id(flip):
    return digest(json.dumps([flip["tool"], flip["victim"], flip["text"], flip["edited"]])).hex()[
        :8
    ]


def write_sheets(items, directory, size=250):
    """Write the items that have no verdict yet."""
    judged = load_records("kinds-audit").get("verdicts", {})
    keys = sorted(items.keys() - judged.keys(), key=digest)
    directory.mkdir(parents=True, exist_ok=True)
    for number, start in enumerate(range(0, len(keys), size), 1):
        blocks = [
            "\n".join(
                [
                    f"{key} label: {items[key]['label']}",
                    *(
                        json.dumps(items[key][name], ensure_ascii=False)
                        for name in ("text", "edited")
                    ),
                    "",
                ]
            )
            for key in keys[start : start + size]
        ]
        (directory / f"sheet-{number}.txt").write_text("\n".join([INSTRUCTIONS, *blocks]))
        print(f"sheet-{number}.txt: {len(blocks)} items")


def merge_verdicts(items, paths):
    saved = load_records("kinds-audit").get("verdicts", {})
    verdicts = {key: entry.endswith("yes") for key, entry in saved.items()}
    for path in paths:
        lines = (line.split() for line in path.read_text().splitlines() if line.strip())
        verdicts |= {key: verdict.lower().startswith("yes") for key, verdict, *_ in lines}
    if missing := items.keys() - verdicts.keys():
        raise SystemExit(f"{len(missing)} items have no verdict: {' '.join(sorted(missing)[:20])}")
    entries = {
        key: " ".join(
            [
                *(str(flip[name]) for name in ("tool", "victim", "set", "row", "kind")),
                "best" if flip.get("is_sampled_best") else "other",
                "yes" if verdicts[key] else "no",
            ]
        )
        for key, flip in items.items()
    }
    save_record("kinds-audit", "verdicts", entries)
