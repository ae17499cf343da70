"""Run the papers' experiments that are not saved yet, and write docs/comparison.md."""

from benchmarks import pages
from benchmarks.papers.grids import GRIDS
from benchmarks.papers.measure import measure
from benchmarks.papers.page import write_page

pages.run_cli(__doc__, GRIDS, measure, write_page)
