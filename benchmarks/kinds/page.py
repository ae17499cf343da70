"""The tables of docs/kinds.md."""

from collections import defaultdict
from statistics import geometric_mean

from benchmarks.cells import load_records
from benchmarks.kinds.cells import CELLS
from benchmarks.pages import format_table
from wordflip.runs.rates import compute_wilson_interval

COLUMNS = (
    "rows",
    "synonym",
    "default",
    "default at 10",
    "langtest",
    "default at langtest's budget",
)


def format_fraction(verdicts):
    low, high = compute_wilson_interval(sum(verdicts), len(verdicts))
    count, total = sum(verdicts), len(verdicts)
    return f"{count} of {total}, {count / total:.0%} ({low:.0%}–{high:.0%})"


def print_tables():
    records = load_records("kinds")
    cells = {cell: records[" ".join(cell)] for cell in CELLS}
    print(
        format_table(
            ["cell", *COLUMNS],
            [[" ".join(c), *(str(r[k]) for k in COLUMNS)] for c, r in cells.items()],
        )
    )

    def compute_ratio(first, second):
        return geometric_mean(r[first] / max(1, r[second]) for r in cells.values())

    for pair in (("default", "synonym"), ("default at 10", "default"), (COLUMNS[-1], "langtest")):
        print(f"{pair[0]} / {pair[1]}: {compute_ratio(*pair):.2f}")
    orders = (record["queries to the same flips"] for record in cells.values())
    print(f"ranked / random queries: {geometric_mean(a / b for a, b in orders):.2f}")
    if verdicts := load_records("kinds-audit").get("verdicts"):
        print_audit([entry.split() for entry in verdicts.values()], cells)


def print_audit(entries, cells):
    groups, langtest_rows = defaultdict(list), defaultdict(lambda: defaultdict(bool))
    for tool, victim, name, row, kind, role, verdict in entries:
        is_english, is_believable = (victim, name) in cells, verdict == "yes"
        keys = [tool]
        if tool == "langtest":
            langtest_rows[victim, name][row] |= is_believable
        elif tool == "default":
            keys = ["english", f"kind {kind}"] if is_english else [f"set {name}"]
            keys += ["english best", (victim, name)] if is_english and role == "best" else []
        for key in keys:
            groups[key].append(is_believable)
    named = sorted(key for key in groups if isinstance(key, str))
    print(format_table(["flips", "believable"], [[k, format_fraction(groups[k])] for k in named]))
    ratios = defaultdict(list)
    for cell, record in cells.items():
        rows = langtest_rows[cell].values()
        theirs = max(1, record["langtest"] * sum(rows) / max(1, len(rows)))
        for column in ("default", COLUMNS[-1]):
            ratios[column].append(record[column] * sum(groups[cell]) / len(groups[cell]) / theirs)
    for column, values in ratios.items():
        print(f"rows with a believable flip, {column} / langtest: {geometric_mean(values):.2f}")
