"""`bayes` against the best other method. `python -m benchmarks.bayes` writes the page."""
