"""The default search across kinds. `python -m benchmarks.kinds --help` lists the parts."""
