"""Run the cells that are not saved yet, and write docs/comparison.md."""

from benchmarks import cells, pages
from benchmarks.bayes import grids
from benchmarks.papers.measure import measure as measure_peer
from benchmarks.papers.page import write_page


def measure(spec):
    if spec.method.startswith("bayes"):
        cells.measure_cell(spec, grids.get_ceiling_metrics(spec))
    else:
        measure_peer(spec)


pages.run_cli(
    __doc__,
    {"light": grids.generate_light_cells(), "distilbert": grids.generate_distilbert_cells()},
    measure,
    write_page,
)
