"""Measure the cells that are not saved yet, and write docs/speed.md."""

from benchmarks import cells, pages
from benchmarks.speed import commands, peers
from benchmarks.speed.page import write_page

GRIDS = {
    **{name: [(name, commands.measure_input, name)] for name in commands.INPUTS},
    "textattack": [
        (f"textattack {data}", peers.compare_textattack, data) for data in peers.TEXTATTACK_ROWS
    ],
    "langtest": [
        (f"langtest {data}", peers.compare_langtest, data) for data in peers.LANGTEST_ROWS
    ],
}


def measure_cell(cell):
    name, measure, argument = cell
    if name not in cells.load_records("speed"):
        cells.save_record("speed", name, measure(argument))


pages.run_cli(__doc__, GRIDS, measure_cell, write_page)
