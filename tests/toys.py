"""Small victims with known weaknesses, and fast attack settings."""

import json
import os
import random
import subprocess
import sys
import zlib
from pathlib import Path

import wordflip

WORDS = [
    "good",
    "bad",
    "great",
    "awful",
    "fine",
    "poor",
    "nice",
    "dull",
    "film",
    "movie",
    "picture",
    "story",
    "plot",
    "tale",
    "actor",
    "cast",
    "slow",
    "quick",
    "funny",
    "comic",
    "sad",
    "gloomy",
    "long",
    "short",
    "bright",
    "dark",
    "warm",
    "cold",
    "sweet",
    "bitter",
]
TABLE = {
    word: [WORDS[(n + step) % len(WORDS)] for step in (1, 7, 12)] for n, word in enumerate(WORDS)
}
FAST_SETTINGS = {"profile": "paper", "similarity": False}


def weight(word):
    return zlib.crc32(word.lower().encode()) % 201 - 100 if word.lower() in TABLE else 0


def linear(texts):
    return ["pos" if sum(map(weight, text.split())) > 0 else "neg" for text in texts]


def make_keyword_victim(word):
    """Return a victim that predicts pos if and only if the input contains `word`."""
    return lambda texts: ["pos" if word in str(text) else "neg" for text in texts]


def make_sentences(count, length, seed=0):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=length)) for _ in range(count)]


class RecordingVictim:
    def __init__(self, model=linear):
        self.model, self.seen = model, []

    def __call__(self, texts):
        self.seen += texts
        return self.model(texts)


def attack(texts, model=linear, labels=None, **settings):
    defaults = {"method": "random", "candidates": TABLE, **FAST_SETTINGS}
    return wordflip.attack(texts, model, labels, **defaults | settings)


def splice_edits(text, edits):
    for edit in reversed(edits):
        assert text[edit.start : edit.end] == edit.before
        text = text[: edit.start] + edit.after + text[edit.end :]
    return text


def run_cli(*arguments, cwd, **environment):
    """Run the real command, where `import toys` works."""
    paths = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | environment
    return subprocess.run(
        [sys.executable, "-m", "wordflip", *map(str, arguments)],
        cwd=cwd,
        env=variables,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )


def write_project(directory, rows=12, length=20):
    """Write a data file, a table and a model. Return the arguments that attack them."""
    texts = make_sentences(rows, length)
    lines = [f"{text},{label}" for text, label in zip(texts, linear(texts), strict=True)]
    (directory / "data.csv").write_text("\n".join(["text,label", *lines]))
    table = ("\t".join([word, *others]) for word, others in TABLE.items())
    (directory / "table.tsv").write_text("\n".join(table))
    (directory / "model.py").write_text("from toys import linear as predict\n")
    model = ("--model", "py:model.py:predict", "--candidates", "table:table.tsv")
    return ["data.csv", *model, "--profile", "paper", "--no-similarity"]


def read_results(directory):
    return [json.loads(x) for x in (directory / "results.jsonl").read_text("utf-8").splitlines()]


def make_tiny_bert(directory, words, **settings):
    """Return an untrained BERT that reads 14 words, and its tokenizer, saved in `directory`."""
    import torch
    import transformers

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    (directory / "vocab.txt").write_text("\n".join(pieces))
    tokenizer = transformers.BertTokenizer.from_pretrained(directory)
    tokenizer.save_pretrained(directory)
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(pieces),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=16,
        **settings,
    )
    return transformers.BertForSequenceClassification(config), tokenizer
