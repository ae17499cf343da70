"""What the generated pages share: tables, figures as text, and the command line."""

import argparse
import textwrap
from pathlib import Path

from benchmarks import cells
from wordflip.runs.comparison import create_cell, estimate_paired_gap

DOCS = Path(__file__).parents[1] / "docs"
MACHINE = "one thread of an AMD EPYC"
MISSING = "not run"
VICTIMS = {
    "tfidf": "TF-IDF",
    "cnn": "CNN",
    "lstm": "LSTM",
    "distilbert": "DistilBERT",
    "bert": "BERT",
    "albert": "ALBERT",
    "nli": "MiniLM",
}


def format_target(target):
    return f"{VICTIMS[target[0]]}, {target[1]}"


def load_trials(target, method, budget=100, rate=0.1, seeds=(0,)):
    """The saved runs of one method, one a seed."""
    result = (cells.load_trial(cells.Spec(*target, method, budget, seed, rate)) for seed in seeds)
    return [trial for trial in result if trial]


def get_success_rate(runs):
    return create_cell(runs).success_rate


def format_success(runs, interval=True):
    if not runs:
        return MISSING
    cell = create_cell(runs)
    low, high = cell.success_interval
    return f"{100 * cell.success_rate:.0f}" + f" ({100 * low:.0f}–{100 * high:.0f})" * interval


def format_gap(ours, theirs):
    if not ours or not theirs:
        return MISSING
    mean, (low, high) = estimate_paired_gap(ours, theirs)
    return f"{100 * mean:+.0f} ({100 * low:+.0f} to {100 * high:+.0f})"


def format_quality(runs, what, scale=100, digits=1):
    value = runs and create_cell(runs).quality.get(what)
    return f"{scale * value:.{digits}f}" if value else "–"


def format_table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def write_markdown(file, *blocks):
    """Prose is wrapped; headings, tables and code stay as they are."""

    def wrap_block(block):
        if block.startswith(("#", "|", "`" * 3)):
            return block
        indent = "  " * block.startswith("- ")
        text = " ".join(block.split())
        return textwrap.fill(text, 100, subsequent_indent=indent, break_on_hyphens=False)

    (DOCS / file).write_text("\n\n".join(map(wrap_block, blocks)) + "\n", "utf-8")


def run_cli(description, grids, measure, write_page):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("grids", nargs="*", help=f"any of {', '.join(grids)}; default: all")
    parser.add_argument("--page", action="store_true", help="only write the page from saved cells")
    arguments = parser.parse_args()
    for grid in () if arguments.page else arguments.grids or grids:
        for spec in grids[grid]:
            measure(spec)
    write_page()
