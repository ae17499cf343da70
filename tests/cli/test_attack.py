import json
import signal
import subprocess
import sys

import pytest
from toys import read_results, run_cli, write_project


@pytest.fixture
def arguments(tmp_path):
    return ["attack", *write_project(tmp_path), "--method", "random"]


def test_writes_the_documented_files_and_a_summary(tmp_path, arguments):
    done = run_cli(*arguments, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    [directory] = (tmp_path / "wordflip-runs").iterdir()
    summary, results = json.loads((directory / "summary.json").read_text()), read_results(directory)
    flips = [result for result in results if result["status"] == "flipped"]
    assert [result["row"] for result in results] == list(range(12))
    assert summary["success_rate"] == len(flips) / summary["attacked"] > 0
    assert set(flips[0]["edits"][0]) == {"field", "start", "end", "before", "after", "kind", "cost"}
    for shown in ("Clean accuracy", "95% interval", "Accuracy under attack", "Edit rate", " → "):
        assert shown in done.stdout


def test_a_killed_run_resumes_to_the_same_results(tmp_path, arguments):
    (tmp_path / "model.py").write_text(
        "import os, toys\n"
        "calls = []\n"
        "def predict(texts):\n"
        "    calls.append(1)\n"
        "    if str(len(calls)) == os.environ.get('DIE_AT'):\n"
        "        os.kill(os.getpid(), 9)\n"
        "    return toys.linear(texts)\n"
    )
    run_cli(*arguments, "--out", "whole", cwd=tmp_path)
    assert (
        run_cli(*arguments, "--out", "cut", cwd=tmp_path, DIE_AT="9").returncode == -signal.SIGKILL
    )
    assert run_cli(*arguments, "--out", "cut", "--batch-size", 5, cwd=tmp_path).returncode == 0
    assert read_results(tmp_path / "cut") == read_results(tmp_path / "whole")


@pytest.mark.parametrize(
    ("extra", "status", "message"),
    [
        (("--budget", "0"), 2, "--budget is not valid"),
        (("--method", "magic"), 2, "magic"),
        (("--model", "model.joblib"), 2, "sklearn:FILE"),
        (("--model", "py:model.py:guess"), 2, "defines no 'guess'"),
        (("--text", "body"), 2, "text"),
        (("--model", "py:broken.py:predict"), 3, "KeyError"),
    ],
)
def test_invalid_input_sets_message_and_exit_status(tmp_path, arguments, extra, status, message):
    (tmp_path / "broken.py").write_text("def predict(texts):\n    return {}[0]\n")
    done = run_cli(*arguments, *extra, cwd=tmp_path)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False)
    assert message in done.stderr


def test_text_is_never_read_as_markup_or_control_codes(tmp_path, arguments):
    (tmp_path / "data.csv").write_text("text\n[/bold] good \x1b[2J 很好 😀\n", "utf-8")
    (tmp_path / "model.py").write_text("import toys\npredict = toys.make_keyword_victim('good')\n")
    done = run_cli(*arguments, cwd=tmp_path, LANG="C", LC_ALL="C", PYTHONUTF8="0")
    assert "[/bold] [good → " in done.stdout
    assert "很好 😀" in done.stdout
    assert "\x1b" not in done.stdout


def test_help_imports_no_numeric_library():
    code = "import sys, wordflip.cli; print({'numpy', 'torch', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_demo_finds_flips_on_a_real_model(tmp_path):
    done = run_cli("demo", "--out", "run", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    flips = [result for result in read_results(tmp_path / "run") if result["status"] == "flipped"]
    assert flips
    # One typo in a short ticket moves its embedding far, so single cosines can be under 0.5.
    similarities = [flip["similarity"] for flip in flips]
    assert 0 < min(similarities) < max(similarities) <= 1
    assert sum(similarities) / len(similarities) > 0.5
