import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import run_cli
from word_model import attack, make_fast_settings, make_reviews, predict

import wordflip
from wordflip import InputError
from wordflip.runs.export import format_csv, get_csv_columns
from wordflip.runs.results import Result


@pytest.fixture
def run(tmp_path):
    texts, labels = make_reviews()
    return attack(tmp_path, texts, predict, labels, out=tmp_path / "run")


def test_rows_that_did_not_flip_stay_out_of_the_report(run):
    html = (run.folder / "report.html").read_text("utf-8")
    assert "great" in html
    assert "superb" not in html


def test_the_command_rebuilds_the_same_report_and_exports_flips(run, tmp_path):
    report = run.folder / "report.html"
    written = report.read_bytes()
    report.unlink()
    done = run_cli("report", run.folder, "--csv", tmp_path / "flips.csv", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert report.read_bytes() == written
    rows = list(csv.DictReader(io.StringIO((tmp_path / "flips.csv").read_text("utf-8-sig"))))
    assert [row["adversarial"] for row in rows] == [flip.adversarial for flip in run.flips]


def test_other_directories_are_refused(run, tmp_path):
    with pytest.raises(InputError, match="Cannot read a run"):
        wordflip.report(tmp_path / "nowhere")
    with pytest.raises(InputError, match="new --out"):
        wordflip.compare(
            ["a great film"],
            predict,
            methods="random",
            out=run.folder,
            **make_fast_settings(tmp_path),
        )


def test_bad_verdicts_stop_a_rebuild_but_not_a_run(run, tmp_path):
    (run.folder / "verdicts.json").write_text(json.dumps({"rejected": "all"}))
    with pytest.raises(InputError, match="Save the verdicts again"):
        wordflip.report(run.folder)
    texts, labels = make_reviews()
    attack(tmp_path, texts, predict, labels, out=run.folder)
    assert "unreadable or of another run" in (run.folder / "report.html").read_text("utf-8")


@settings(derandomize=True, deadline=None)
@given(st.text('=+-@ \t\r\n",;1a很', max_size=6))
def test_no_cell_is_a_formula_and_none_is_lost(text):
    flip = Result(row=0, status="flipped", text=text, label=text, adversarial=text, reason="")
    sheet = format_csv(get_csv_columns([flip]), [flip]).removeprefix("\ufeff")
    [row] = csv.DictReader(io.StringIO(sheet, ""))
    for cell in (row["text"], row["label"], row["adversarial"]):
        assert cell in (text, f"'{text}")
        assert not cell.lstrip().startswith(tuple("=+-@")) or cell[1:].strip().isdigit()


def test_a_frame_has_every_row(run):
    frame = run.to_frame()
    assert frame["status"].value_counts().to_dict() == {"flipped": 10, "survived": 10}
    assert frame.loc[0, ["text", "swaps"]].tolist() == ["a great film #0", "great → fine"]


def test_a_notebook_gets_metrics_and_flips_as_text(tmp_path):
    html = attack(tmp_path, ["<script> great $x$", "a dreadful film"])._repr_html_()
    assert "50.0%" in html
    assert "&lt;script&gt; <del" in html
    assert "<script" not in html
