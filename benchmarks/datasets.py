"""Load the labelled data sets and lexicons from the directory in WORDFLIP_BENCH_DATA."""

import gzip
import json
import os
import random
from pathlib import Path

ENGLISH = ("mr", "sst2", "yelp", "amazon", "yahoo", "imdb", "ag")
CHINESE = ("waimai", "hotel", "online_shopping")
PAIRS = ("snli", "mnli_matched", "mnli_mismatched")
MULTI_LABEL = ("nlupp",)
VARIATION = {
    "atis": "atis_noise/{split}",
    "curekart": "hint3/curekart.{split}",
    "nlupp": "nlupp/banking.{split}",
    **{f"xsid-{code}": f"xsid/{code}" for code in ("ar", "de", "en", "it", "nl")},
    **{
        f"sib200-{code}": f"sib200/{code}.{{split}}"
        for code in ("ar", "de", "en", "es", "fr", "hi", "ja", "pt", "ru", "th")
    },
}
NAMES = (*ENGLISH, *CHINESE, *PAIRS, *VARIATION)
XSID_TRAIN_ROWS = 500
OUT_OF_SCOPE = "NO_NODES_DETECTED"


def get_language(name):
    return "zh" if name in CHINESE else name.partition("-")[2] or "en"


def get_split_path(name, split):
    stem = f"variation/{VARIATION[name]}" if name in VARIATION else f"data/{name}/{split}"
    return find_file(f"{stem.format(split=split)}.jsonl.gz")


def get_lexicon_path(name):
    return find_file(f"lexicons/{name}.tsv.gz")


def load_split(name, split, rows=None):
    """Return the inputs (texts, or premise and hypothesis tuples) and labels of the first rows."""
    with gzip.open(get_split_path(name, split), "rt", encoding="utf-8") as lines:
        records = list(map(json.loads, lines))
    if name in VARIATION:
        # No victim can predict curekart's out-of-scope label, because its train split lacks it.
        records = [record for record in records if record["label"] != OUT_OF_SCOPE]
        random.Random(0).shuffle(records)
    if name.startswith("xsid-"):
        records = {"train": records[:XSID_TRAIN_ROWS], "test": records[XSID_TRAIN_ROWS:]}[split]
    records = records[:rows]
    inputs = [(r["premise"], r["hypothesis"]) if name in PAIRS else r["text"] for r in records]
    return inputs, [r["label"] for r in records]


def get_substitution_kinds(name):
    """Return the `kinds` setting that restricts an attack to word substitution."""
    return "synonym,sound,glyph,split" if name in CHINESE else "synonym"


def find_file(relative_path):
    default = Path(__file__).resolve().parents[2] / "shared"
    file = Path(os.environ.get("WORDFLIP_BENCH_DATA", default), relative_path)
    if not file.is_file():
        raise FileNotFoundError(
            f"{file} is missing. Set WORDFLIP_BENCH_DATA to a directory with {relative_path}."
        )
    return file
