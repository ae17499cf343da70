"""docs/speed.md, from the saved cells."""

from benchmarks import cells, pages
from benchmarks.speed.commands import COMMANDS, INPUTS
from benchmarks.speed.peers import BUDGETS, LANGTEST_ROWS, TEXTATTACK_ROWS

EXTRAPOLATED_ROW_COUNT = 100_000
SETUP = """```
python3.11 -m venv peer
peer/bin/pip install textattack==0.3.11 torch==2.13.0 transformers==4.57.6 "huggingface-hub<1" "datasets<5"
peer/bin/python -m nltk.downloader wordnet omw-1.4 stopwords
export TEXTATTACK_PYTHON=peer/bin/python LANGTEST_PYTHON=langtest/bin/python
OMP_NUM_THREADS=1 python -m benchmarks.speed
```"""  # noqa: E501


def format_attack_row(name, record):
    seconds, megabytes = record["commands"]["attack"]
    counts = f"{record['flipped']:,} of {record['attacked']:,}", f"{record['queries']:,}"
    units = f"{seconds / record['unit']:.1f}"
    return [name, *counts, f"{seconds:.1f}", record["unit"], units, f"{megabytes:,}"]


def format_command_cell(record, command):
    if command not in record["commands"]:
        return "–"
    times = [record["commands"][command][0], record["functions"].get(command)]
    # The first table has the command's time for attack.
    times = [time for time in times[command == "attack" :] if time is not None]
    return " / ".join(f"{time / record['unit']:.1f}" for time in times) or "–"


def format_growth(records):
    names = "english-2000", "english-10000"
    if not all(name in records for name in names):
        return f"Growth: {pages.MISSING}."
    small, large = (INPUTS[name].row_count for name in names)
    first, last = (records[name]["commands"]["attack"][1] for name in names)
    megabytes = last + (last - first) / (large - small) * (EXTRAPOLATED_ROW_COUNT - large)
    return f"""A straight line through the peaks at {small:,} and {large:,} rows reaches
    {megabytes / 1024:.1f} GB at {EXTRAPOLATED_ROW_COUNT:,}, a size that was not run. The
    sample of texts that `bayes` learns from stops growing at 10,000, so the real peak is probably
    lower. Results stay in memory, so expect more than 1 GB."""


def format_textattack_row(data, record):
    if not record:
        return [data, *[pages.MISSING] * 3]
    base, *rates = (side["queries"] / side["seconds"] for side in record.values())
    title = f"{data}, {TEXTATTACK_ROWS[data]} rows"
    return [title, f"{base:,.0f}", *(f"{rate:,.0f} ({rate / base:.1f}×)" for rate in rates)]


def format_langtest_row(data, record):
    title = f"{data}, {LANGTEST_ROWS[data]} rows"
    if not record:
        return [title, *[pages.MISSING] * 3]
    costs = (f"{side['flipped']} / {side['seconds']:.1f}" for side in record.values())
    return [title, *costs, record["bayes"]["budget"]]


def write_page():
    records = cells.load_records("speed")
    inputs = {name: records[name] for name in INPUTS if name in records}
    pages.write_markdown(
        "speed.md",
        "# Speed and memory",
        f"""`python -m benchmarks.speed` writes this page. Times are CPU time on {pages.MACHINE},
        from one run each. A unit is one Python start that loads the victim, measured just before:
        a scikit-learn pipeline of TF-IDF and logistic regression. Every setting is the default. The
        models are downloaded, the bytecode is compiled and the score cache starts empty. The
        machine had other load, so the unit itself varies by a third between inputs.""",
        "## `attack`",
        """The name of an input ends in its row count. Short rows are from mr, waimai and SIB-200,
        and long ones from amazon and hotel. The first 1,000 rows at most are test rows, and the
        victim was trained on the rest. The five languages are English, German, Spanish, Russian
        and Japanese, against an English victim. Times include start-up and the model.""",
        pages.format_table(
            ["Input", "Rows flipped", "Queries", "Seconds", "Unit", "Units", "Peak MB"],
            [format_attack_row(name, record) for name, record in inputs.items()],
        ),
        """The goals are 3 units and 700 MB for 20 short rows, 25 units for 2,000, 1 GB for 100,000,
        and for five languages twice the time of one for each attacked row.""",
        format_growth(records),
        "## The other commands",
        """In units, after `attack` has filled the score cache. The Python function's time, without
        start-up, follows the slash. `explain` takes one row, and `diff` compares a run with
        itself. A dash is a cell that was not run.""",
        pages.format_table(
            ["Input", "`attack` in Python", *(f"`{command}`" for command in COMMANDS[1:])],
            [
                [name, *(format_command_cell(record, command) for command in COMMANDS)]
                for name, record in inputs.items()
                if len(record["commands"]) > 1
            ],
        ),
        "## Beside TextAttack",
        """Queries a second, without imports or the model, which is a hash that flips one text in
        300. TextAttack 0.3.11 (Morris et al. 2020) runs its greedy search by word importance with
        WordNet swaps. wordflip runs its default kinds and meaning check with `--no-similarity`.
        Both have the same test rows, 100 queries a row and a 10% cap. The goals for `bayes`, which
        plans each query, are 2× on mr and 5× on imdb.""",
        pages.format_table(
            ["Data", "TextAttack", "`bayes`", "`random`"],
            [format_textattack_row(d, records.get(f"textattack {d}")) for d in TEXTATTACK_ROWS],
        ),
        "## Beside LangTest",
        f"""Rows flipped / seconds, with start-up. LangTest generates the cases of 21 robustness
        tests. It is not charged for the model, and every label change counts as its flip. wordflip
        runs `attack` at the first budget of {", ".join(map(str, BUDGETS))} that flips as many rows,
        or else the last. The goal is as many rows in half the time.""",
        pages.format_table(
            ["Data", "LangTest", "`attack`", "Budget"],
            [format_langtest_row(d, records.get(f"langtest {d}")) for d in LANGTEST_ROWS],
        ),
        "## Running it",
        "Each of the two tools needs an environment of its own. LangTest's has only `langtest`.",
        SETUP,
    )
