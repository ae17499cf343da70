import argparse
from functools import partial
from pathlib import Path

from benchmarks.cells import load_records, save_record
from benchmarks.kinds import audit, cells, fit, page, validity

parser = argparse.ArgumentParser(description="Measure the default search across kinds.")
parser.add_argument("part", choices=["fit", "measure", "sheets", "merge", "report"])
parser.add_argument("paths", nargs="*", type=Path, help="the sheets' directory, or verdict files")
parser.add_argument("--only", default="", help="measure only the cells that start with this")
arguments = parser.parse_args()
english_sets = {name for _, name in cells.CELLS}
match arguments.part:
    case "fit":
        fit.print_prior()
    case "measure":
        jobs = {
            **{
                f"{kind} {name}": partial(cells.run_cell, kind, name, row_count)
                for (kind, name), row_count in (cells.CELLS | cells.LANGUAGE_CELLS).items()
            },
            **{
                f"rewrites {k}": partial(validity.measure_real_failures, k)
                for k in ("tfidf", "chars")
            },
            "coverage": validity.measure_coverage,
        }
        for key, job in jobs.items():
            if key not in load_records("kinds") and key.startswith(arguments.only):
                save_record("kinds", key, job())
    case "sheets":
        audit.write_sheets(audit.sample_items(english_sets), arguments.paths[0])
    case "merge":
        audit.merge_verdicts(audit.sample_items(english_sets), arguments.paths)
    case "report":
        page.print_tables()
