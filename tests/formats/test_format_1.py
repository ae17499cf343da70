"""Files of format version 1, written by `format_1/generate.py`, open and resume."""

import json
import runpy
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import joblib
import pytest

import wordflip
from wordflip.engine.resume import SPOT_CHECK_COUNT
from wordflip.runs.comparison import Comparison

FIXTURES = Path(__file__).with_name("format_1")
SCRIPT = runpy.run_path(str(FIXTURES / "generate.py"))
MODEL = SCRIPT["MODEL"]
RUNS = sorted(str(path.parent.relative_to(FIXTURES)) for path in FIXTURES.rglob("summary.json"))

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QUERY_LOG", "queries.txt")


def read_json(path):
    return json.loads(Path(path).read_text())


def read_json_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def read_logged_keys(directory):
    """Return the scope and key of each prediction in the query log."""
    with closing(sqlite3.connect(f"{directory}/run.sqlite")) as db:
        batches = db.execute("SELECT scope, keys FROM answers").fetchall()
    return [(scope, keys[n : n + 16]) for scope, keys in batches for n in range(0, len(keys), 16)]


def assert_contains(actual, expected):
    """Newer formats may add keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_contains(*pair)
    else:
        assert actual == expected


@pytest.mark.parametrize("directory", RUNS)
def test_a_run_loads_with_every_stored_value(directory):
    wordflip.Run.load(directory).save("copy")
    summary = read_json(f"{directory}/summary.json")
    summary["notices"] = summary.pop("findings")
    assert_contains(read_json("copy/summary.json"), summary)
    expected = read_json_lines(f"{directory}/results.jsonl")
    for result in expected:
        if result["status"] == "flipped":
            result["kind"] = result["kind"] or "synonym"
    assert_contains(read_json_lines("copy/results.jsonl"), expected)


@pytest.mark.parametrize(
    ("model_class", "path"),
    [(Comparison, "comparison/comparison.json"), (wordflip.Hardening, "hardening/hardening.json")],
)
def test_a_summary_file_loads_with_every_stored_value(model_class, path):
    stored = read_json(path)
    assert_contains(model_class.model_validate(stored).model_dump(mode="json"), stored)


def test_report_replay_and_harden_apply_the_verdicts():
    rejected, *accepted = wordflip.Run.load("run").flips
    wordflip.report("run", csv="flips.csv")
    assert Path("run/report.html").is_file()
    exported = Path("flips.csv").read_text("utf-8")
    assert rejected.adversarial not in exported
    assert all(flip.adversarial in exported for flip in accepted)
    assert [flip.row for flip in wordflip.replay("run", MODEL).flips] == [f.row for f in accepted]
    wordflip.harden("data.csv", out="augmented", **SCRIPT["HARDENING"])
    lines = read_json_lines("augmented/augmented.jsonl")
    texts = {line["text"] for line in lines if line["origin"] == "flip"}
    assert texts == {flip.adversarial for flip in accepted}


def test_a_new_run_starts_from_the_snapshot_and_pairs_with_the_old_run():
    new = wordflip.attack("data.csv", MODEL, start_from="run", **SCRIPT["RUN"])
    diff = wordflip.diff("run", new)
    assert diff.paired == new.summary.attacked == read_json("run/summary.json")["attacked"]
    assert diff.newly_flipped == [read_json("run/verdicts.json")["rejected"][0]["row"]]


def test_the_detector_gives_the_stored_scores():
    scores = read_json("scores.json")
    assert wordflip.detect.score([*scores], "detector.json") == pytest.approx([*scores.values()])


def test_an_unfinished_run_resumes_with_its_rows_kinds_and_predictions():
    old, old_keys = wordflip.Run.load("unfinished"), read_logged_keys("unfinished")
    new = wordflip.attack("data.csv", MODEL, out="unfinished", **SCRIPT["UNFINISHED"])
    assert new.summary.complete
    assert not old.summary.complete
    assert [result.row for result in new.results] == [result.row for result in old.results]
    assert new.summary.settings["kinds"] == ["synonym"]
    new_keys = read_logged_keys("unfinished")
    assert new_keys[: new.summary.reused_answers] == old_keys
    assert len(set(new_keys)) == len(new_keys)
    # Only the spot check of the model is sent without being logged.
    sent_count = len(Path("queries.txt").read_text().splitlines())
    assert 0 < sent_count - (len(new_keys) - len(old_keys)) <= SPOT_CHECK_COUNT


def test_a_comparison_resumes_with_the_same_trials():
    expected = read_json("comparison/comparison.json")["trials"]
    comparison = wordflip.compare("data.csv", MODEL, out="comparison", **SCRIPT["COMPARISON"])
    actual = comparison.model_dump(mode="json")["trials"]
    for key in ("flipped", "survived", "queries"):
        assert [trial[key] for trial in actual] == [trial[key] for trial in expected]


def test_a_hardening_resumes_without_retraining_and_rejects_other_settings():
    arguments, settings = ("data.csv", "sklearn:model.joblib"), SCRIPT["HARDENING"]
    expected = read_json("hardening/hardening.json")
    with pytest.raises(wordflip.InputError, match="copies was 1, now 2"):
        wordflip.harden(*arguments, out="hardening", **settings | {"copies": 2})
    actual = wordflip.harden(*arguments, out="hardening", **settings).model_dump(mode="json")
    assert_contains(actual, {key: expected[key] for key in ("held_out_rows", "before", "after")})
    weights = [joblib.load(d / "hardening/model.joblib")[-1].coef_ for d in (FIXTURES, Path())]
    assert (weights[0] == weights[1]).all()
