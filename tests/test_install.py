import os
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from toys import RecordingVictim, attack

from wordflip import InputError, Run, load_rows

ROOT = Path(__file__).parents[1]


def run_uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


def build_wheel(directory):
    run_uv("build", "--wheel", ROOT, "--out-dir", directory, "--python", sys.executable)
    return next(directory.glob("wordflip-*.whl"))


def create_git_url(directory):
    shutil.copytree(ROOT / "src", directory / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, directory)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "All"]):
        subprocess.run(["git", *step], cwd=directory, check=True)
    return f"git+{directory.as_uri()}"


@pytest.mark.parametrize(
    ("create_source", "arguments"),
    [
        (build_wheel, ["demo", "--budget", "10"]),
        (create_git_url, ["attack", ROOT / "examples/tickets.csv", "--model", "sklearn:m.joblib"]),
    ],
    ids=["wheel", "git"],
)
def test_base_install_is_small_and_writes_a_report(tmp_path, create_source, arguments):
    venv = tmp_path / "venv"
    run_uv("venv", "--python", sys.executable, venv)
    run_uv("pip", "install", "--python", venv, create_source(tmp_path / "source"))
    assert not list(venv.glob("lib/*/site-packages/torch"))
    assert sum(path.lstat().st_size for path in venv.rglob("*")) < 500e6
    rows = load_rows(ROOT / "examples/tickets.csv")
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
    joblib.dump(pipeline.fit(rows.inputs, rows.labels), tmp_path / "m.joblib")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [venv / "bin/wordflip", *arguments, "--out", "run"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert Run.load(tmp_path / "run").summary.attacked
    assert (tmp_path / "run/report.html").exists()


@pytest.mark.parametrize(
    "settings", [{"method": "wordblitz"}, {"candidates": "mlm"}, {"perplexity": "gpt2"}], ids=str
)
def test_missing_torch_is_reported_before_any_query(monkeypatch, settings):
    monkeypatch.setitem(sys.modules, "torch", None)
    model = RecordingVictim()
    with pytest.raises(InputError, match=r'pip install "wordflip\[torch\]"'):
        attack(["a good film"], model, **settings)
    assert not model.seen


@pytest.mark.parametrize(
    ("package", "extra", "model", "settings"),
    [
        ("onnxruntime", "onnx", "onnx:folder", {}),
        ("torch", "torch", "hf:name", {}),
        ("transformers", "torch", "llm:name", {"classes": "a,b"}),
        ("peft", "lora", "llm:name", {"adapter": "folder", "classes": "a,b"}),
        ("ray", "ray", "sklearn:file", {"ray": "127.0.0.1:1"}),
    ],
)
def test_a_missing_extra_names_its_install_command(monkeypatch, package, extra, model, settings):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=rf'pip install "wordflip\[{extra}\]"'):
        attack(["a good film"], model, **settings)
