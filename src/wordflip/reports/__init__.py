"""report.html: one offline file for a run, a comparison or an explanation."""

from pathlib import Path

from wordflip.errors import InputError
from wordflip.files import (
    FileFormat,
    check_directory,
    check_replaceable,
    get_subdirectory,
    write_atomic,
)
from wordflip.reports.chart import build_comparison_chart
from wordflip.reports.page import render_page, render_template
from wordflip.reports.run import build_run_context
from wordflip.runs.comparison import COMPARISON, UNION, Comparison
from wordflip.runs.explanation import Explanation
from wordflip.runs.run import RESULTS, SUMMARY, Run
from wordflip.runs.store import STORE
from wordflip.runs.verdicts import FILE_PATTERN

REPORT, CHART = "report.html", "chart.svg"
_PAGE = FileFormat("report", rb"<!doctype html>.{0,2000}?<title>wordflip: ")
_RECORD = FileFormat("JSON record", rb'\{\s*"format_version":\s*\d+,.*"model":')


def write_report(run: Run) -> Path:
    assert run.folder, "Only a saved run has a report."
    return _write_page(
        run.folder, render_page("run.html", has_script=True, **build_run_context(run))
    )


def write_comparison(comparison: Comparison, directory: Path) -> Path:
    check_report(directory)
    write_atomic(directory / COMPARISON, [comparison.model_dump_json(), "\n"])
    chart = build_comparison_chart(comparison)
    write_atomic(
        directory / CHART, [render_template("comparison.svg", chart=chart, standalone=True)]
    )
    links = {}
    for name in (trial.directory_name for trial in comparison.trials):
        if (directory / name / REPORT).exists():
            links[name] = f"{name}/{REPORT}"
            # The linked page must show the same verdicts as this one.
            if any((directory / name).glob(FILE_PATTERN)):
                write_report(Run.load(get_subdirectory(directory, name)))
    page = render_page("comparison.html", c=comparison, chart=chart, union=UNION, links=links)
    return _write_page(directory, page)


def write_explanation(explanation: Explanation, directory: Path) -> Path:
    return _write_page(directory, render_page("explanation.html", e=explanation))


def check_output_conflicts(directory: Path, record_name: str | None = None) -> None:
    """Refuse an output directory that holds the user's files or another command's.

    `record_name` is the JSON file by which the calling command recognises its own directory.
    """
    check_directory(directory)
    if record_name and (directory / record_name).exists():
        check_replaceable(directory / record_name, _RECORD)
        check_report(directory)
        return
    for name in (REPORT, RESULTS, SUMMARY, STORE, *[CHART] * (record_name == COMPARISON)):
        if (directory / name).exists():
            raise InputError(f"{directory} already holds {name}. Choose a new --out.")


def check_report(directory: Path) -> None:
    """Refuse a report.html of the user's own. A symlink is replaced, which loses no content."""
    if not (directory / REPORT).is_symlink():
        check_replaceable(directory / REPORT, _PAGE)


def _write_page(directory: Path, html: str) -> Path:
    check_report(directory)
    write_atomic(directory / REPORT, [html])
    return directory / REPORT
