"""A gate's files and exit status, however its process ends."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import toys
from typer.testing import CliRunner

from wordflip import InputError
from wordflip.cli import app


@pytest.fixture
def arguments(tmp_path):
    return ["attack", *toys.write_project(tmp_path), "--method", "random", "--out", "run"]


def run_command(arguments, directory, **streams):
    paths = os.pathsep.join([str(Path(toys.__file__).parent), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, "-m", "wordflip", *arguments]
    environment = os.environ | {"PYTHONPATH": paths}
    return subprocess.run(command, cwd=directory, env=environment, timeout=300, **streams)


@pytest.mark.parametrize("gate", ["--fail-above=0.5", "--min-accuracy=0.5", "--junit=j.xml"])
def test_a_dry_run_refuses_a_gate(arguments, gate):
    error = CliRunner().invoke(app, [*arguments, "--dry-run", gate]).exception
    assert isinstance(error, InputError) and "--dry-run" in str(error)


@pytest.mark.parametrize(
    ("statement", "status"), [("os._exit(0)", 0), ("signal.raise_signal(signal.SIGTERM)", 130)]
)
def test_a_killed_gate_reports_that_it_did_not_finish(tmp_path, arguments, statement, status):
    (tmp_path / "model.py").write_text(f"import os, signal\ndef predict(texts): {statement}\n")
    result = toys.run_cli(*arguments, "--junit", "j.xml", "--markdown", "s.md", cwd=tmp_path)
    assert result.returncode == status, result.stderr
    assert '<failure message="The run did not finish' in (tmp_path / "j.xml").read_text()
    assert "The run did not finish" in (tmp_path / "s.md").read_text()


@pytest.mark.parametrize(("limit", "status"), [("1", 0), ("0", 1), ("7", 2)])
def test_a_closed_pipe_keeps_the_exit_status(tmp_path, arguments, limit, status):
    reader, writer = os.pipe()
    os.close(reader)
    arguments += ["--fail-above", limit, "--markdown", "/dev/stdout"]
    with os.fdopen(writer, "wb") as pipe:
        assert run_command(arguments, tmp_path, stdout=pipe, stderr=pipe).returncode == status


def test_redirected_stdout_holds_every_output_once(tmp_path, arguments):
    arguments += ["--junit", "/dev/stdout", "--markdown", "/dev/stdout"]
    with (tmp_path / "log").open("wb") as log:
        assert run_command(arguments, tmp_path, stdout=log).returncode == 0
    content = (tmp_path / "log").read_text("utf-8")
    assert [content.count(x) for x in ("<?xml", "## wordflip", "The gate passed")] == [1, 1, 1]
