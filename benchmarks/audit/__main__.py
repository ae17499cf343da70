"""python -m benchmarks.audit collect | sheets | merge | report | fit"""

from argparse import ArgumentParser
from pathlib import Path

from benchmarks import cells
from benchmarks.audit.collect import PARTS, collect_part, load_parts
from benchmarks.audit.report import print_report
from benchmarks.audit.sheets import merge_verdicts, write_sheets


def main():
    names = dict.fromkeys(name for part in PARTS for name in (part.group, part.name))
    parser = ArgumentParser(prog="python -m benchmarks.audit")
    parser.add_argument("--work", type=Path, default=cells.WORK_DIRECTORY.with_name("audit"))
    parser.add_argument("--results", type=Path, default=cells.RESULTS_DIRECTORY)
    parser.add_argument("--most", type=int, default=65, help="flips judged from each run")
    steps = parser.add_subparsers(dest="step", required=True)
    step = steps.add_parser("collect", help="run and save parts, replacing any saved before")
    step.add_argument("parts", nargs="+", choices=names, metavar="PART", help=", ".join(names))
    step.add_argument("--rows", type=int, help="row count; default: the part's own")
    step.add_argument("--split", default="test", choices=["test", "train"])
    step = steps.add_parser("sheets", help="write shuffled, blind sheets")
    step.add_argument("directory", type=Path)
    step.add_argument("--size", type=int, default=120, help="items on a sheet")
    steps.add_parser("merge", help="save verdicts").add_argument("files", nargs="+", type=Path)
    steps.add_parser("report", help="print precision with Wilson intervals")
    steps.add_parser("fit", help="refit the check's weights on the tuning labels")
    arguments = parser.parse_args()

    match arguments.step:
        case "collect":
            for part in PARTS:
                if {part.group, part.name}.intersection(arguments.parts):
                    collect_part(
                        part._replace(rows=arguments.rows or part.rows),
                        arguments.split,
                        arguments.work,
                    )
        case "sheets":
            if arguments.directory.resolve().is_relative_to(Path(__file__).resolve().parents[2]):
                parser.error("Sheets hold data set text. Use a directory outside the repository.")
            write_sheets(
                load_parts(arguments.work), arguments.most, arguments.size, arguments.directory
            )
        case "merge":
            merge_verdicts(
                load_parts(arguments.work), arguments.most, arguments.files, arguments.results
            )
        case "report":
            print_report(arguments.results)
        case "fit":
            from benchmarks.audit.fit import fit_weights

            fit_weights(arguments.results)


if __name__ == "__main__":
    main()
