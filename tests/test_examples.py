import os
import subprocess
import sys
from pathlib import Path

from toys import run_cli

from wordflip import Run

ROOT = Path(__file__).parents[1]


def make_python_command(*arguments):
    return [sys.executable, *map(str, arguments)]


def test_an_intent_classifier_from_a_spreadsheet(tmp_path):
    subprocess.run(make_python_command("examples/intents.py", tmp_path), cwd=ROOT, check=True)
    assert Run.load(tmp_path).flips


def test_plugins_from_outside_the_package(tmp_path):
    plugins = {"model": "Keywords", "method": "LastFirst", "candidates": "American"}
    options = [f"--{kind}=py:examples/plugins.py:{name}" for kind, name in plugins.items()]
    options += ["--profile=paper", "--no-similarity", "--option=tries=1", f"--out={tmp_path}"]
    done = run_cli("attack", "examples/tickets.csv", *options, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    assert {flip.edits[0].after for flip in Run.load(tmp_path).flips} == {"canceled"}


def test_a_prompted_model_behind_a_local_server(tmp_path):
    start = make_python_command("examples/prompted/server.py", 0)
    with subprocess.Popen(start, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            options = ("--config=examples/prompted/wordflip.toml", "--base-url", url)
            done = run_cli("attack", *options, "--out", tmp_path, cwd=ROOT)
        finally:
            server.kill()
    assert done.returncode == 0, done.stderr
    summary = Run.load(tmp_path).summary
    assert summary.attacked >= 4
    assert summary.usage["requests"] == summary.model_calls <= 150


def test_a_transformer_is_tested_hardened_and_gated(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = [ROOT / "examples" / "transformer.sh", tmp_path]
    subprocess.run(script, env=os.environ | {"PATH": path}, check=True)
    assert 'failures="0"' in (tmp_path / "wordflip.xml").read_text()
