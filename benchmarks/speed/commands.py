"""Every command on one file, in the order that a user would run them."""

import csv
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import wordflip
from benchmarks import cells, datasets, victims
from benchmarks.speed.timers import time_command, time_function, time_unit

COMMANDS = (
    "attack",
    "report",
    "diff",
    "replay",
    "explain",
    "detect fit",
    "detect score",
    "harden",
)
WITHOUT_HARDEN = COMMANDS[:-1]
WITHOUT_FITTING = COMMANDS[:5]
"""For files with too few flips to fit a detector."""
MAX_SEARCH_ROWS_IN_PYTHON = 20
"""Above this, start-up is a small part of a search, so the command's time is the function's."""


class Input(NamedTuple):
    sets: tuple[str, ...]
    """Row n is from set n modulo their count. The victim is trained on the first."""
    row_count: int
    commands: tuple[str, ...] = ("attack",)


INPUTS = {
    "english-20": Input(("mr",), 20, (*WITHOUT_FITTING, "harden")),
    "chinese-20": Input(("waimai",), 20, (*WITHOUT_FITTING, "harden")),
    "spanish-20": Input(("sib200-es",), 20, (*WITHOUT_FITTING, "harden")),
    "english-long-20": Input(("amazon",), 20, WITHOUT_FITTING),
    "chinese-long-20": Input(("hotel",), 20, ("attack", "report", "diff", "explain")),  # No flip.
    "english-2000": Input(("mr",), 2000, COMMANDS),
    "chinese-2000": Input(("waimai",), 2000, WITHOUT_HARDEN),
    "english-10000": Input(("mr",), 10_000, ("attack", "report")),
    "one-language-500": Input(("sib200-en",), 500),
    "five-languages-500": Input(tuple(f"sib200-{c}" for c in ("en", "de", "es", "ru", "ja")), 500),
}


@contextmanager
def create_workspace(rows):
    """Yield a directory with data.csv, while the score cache is empty."""
    with TemporaryDirectory() as directory, cells.use_empty_cache():
        with Path(directory, "data.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *rows])
        yield Path(directory)


def load_rows(name):
    splits = (datasets.load_split(name, split) for split in ("test", "train"))
    return [row for texts, labels in splits for row in zip(texts, labels, strict=True)]


def create_jobs(data, output_directory, model, text):
    """Return each command's arguments and options, which its function takes too."""
    run, detector = output_directory / "attack", output_directory / "detector.json"
    return {
        "attack": ([data], {"model": model, "out": run}),
        "report": ([run], {}),
        "diff": ([run, run], {}),
        "replay": ([run], {"model": model}),
        "explain": ([text], {"model": model}),
        "detect fit": ([run], {"out": detector}),
        "detect score": ([data], {"detector": detector}),
        "harden": ([data], {"model": model, "out": output_directory / "harden"}),
    }


def measure_input(name):
    sets, row_count, commands = INPUTS[name]
    sources = list(map(load_rows, sets))
    rows = [sources[index % len(sets)][index] for index in range(row_count)]
    model = victims.get_model_spec("tfidf", sets[0])
    unit = time_unit(victims.get_or_train("tfidf", sets[0]))
    with create_workspace(rows) as directory:
        data, text = directory / "data.csv", rows[0][0]
        jobs = create_jobs(data, directory, model, text)
        command_costs = {command: time_command(command, *jobs[command]) for command in commands}
        summary = wordflip.Run.load(directory / "attack").summary
        if row_count > MAX_SEARCH_ROWS_IN_PYTHON:
            commands = [command for command in commands if command not in ("attack", "harden")]
        else:
            jobs = create_jobs(data, directory / "python", model, text)
        function_times = {command: time_function(command, *jobs[command]) for command in commands}
    return {
        "unit": unit,
        "attacked": summary.attacked,
        "flipped": summary.flipped,
        "queries": summary.model_calls,
        "commands": command_costs,
        "functions": function_times,
    }
