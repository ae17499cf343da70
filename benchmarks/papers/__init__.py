"""Both papers' experiments. `python -m benchmarks.papers` writes the page."""
