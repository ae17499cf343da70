import json

import pytest
from toys import (
    FAST_SETTINGS,
    TABLE,
    RecordingVictim,
    attack,
    make_sentences,
    run_cli,
    write_project,
)

import wordflip

CONFIG = """
data = "data.csv"
model = "py:model.py:predict"
candidates = "table:table.tsv"
profile = "paper"
method = "pivot"
similarity = false
max-edit-rate = 0.2
budget = 30
protect = ["good", "bad"]
option = { beam = 2, culling = false }
"""


def test_a_committed_file_runs_a_test_and_the_command_line_overrides_it(tmp_path):
    write_project(tmp_path)
    (tmp_path / "test.toml").write_text(CONFIG)
    done = run_cli("attack", "--config", "test.toml", "--budget", 9, "--out", "run", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    used = json.loads((tmp_path / "run" / "summary.json").read_text())["settings"]
    assert (used["budget"], used["max_edit_rate"], used["protect"]) == (9, 0.2, ["good", "bad"])
    assert (used["option"]["beam"], used["option"]["culling"]) == (2, False)


@pytest.mark.parametrize(("content", "message"), [("bugdet = 5", "sets bugdet"), ("a b", "line 1")])
def test_invalid_config_reports_an_error(tmp_path, content, message):
    (tmp_path / "test.toml").write_text(content)
    done = run_cli("attack", "--config", "test.toml", cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "given", [{"method": "random"}, {"method": "wordblitz"}, {"total_budget": 50}]
)
def test_an_estimate_sends_no_query_and_bounds_the_run(given):
    texts, model = make_sentences(6, 40), RecordingVictim()
    most = wordflip.estimate(texts, model, candidates=TABLE, budget=10, **FAST_SETTINGS, **given)
    assert (model.seen, most.seconds) == ([], None)
    assert most.queries / 2 < attack(texts, budget=10, **given).summary.model_calls <= most.queries


def test_a_dry_run_shows_queries_tokens_and_time_and_writes_nothing(tmp_path):
    write_project(tmp_path)
    service = ("--model", "openai:any", "--base-url", "http://127.0.0.1:9/v1", "--rate", 2)
    limits = ("--total-budget", 600, "--max-tokens", 5)
    done = run_cli("attack", "data.csv", *service, *limits, "--dry-run", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert all(shown in done.stdout for shown in ("600", "3,000 in answers", "0:05:00"))
    assert not (tmp_path / "wordflip-runs").exists()
