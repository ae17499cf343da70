"""No output option loses a file."""

import os
import random
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest
import toys

import wordflip
from wordflip import InputError
from wordflip.files import RESERVED_NAMES, write_atomic

FORMAT_1 = Path(__file__).with_name("format_1")
INPUTS = ["data.csv", "more.md", "table.tsv", "model.py", "run/results.jsonl", "run/run.sqlite"]
SETTINGS = {"method": "random", "candidates": "table:table.tsv", "budget": 10, **toys.FAST_SETTINGS}
MODEL = "py:model.py:predict"
ALIASES = {
    "plain": lambda path: path,
    "absolute": lambda path: Path(path).absolute(),
    "dots": lambda path: f"run/../{path}",
    "case": str.upper,
    "child": lambda path: f"{path}/child",
    "parent": lambda path: Path(path).parent,
    "symlink": lambda path: Path("alias.md").symlink_to(path) or "alias.md",
    "hard link": lambda path: Path("alias.md").hardlink_to(path) or "alias.md",
    "directory link": lambda path: Path("alias").symlink_to(".") or f"alias/{path}",
}


def attack(model=MODEL, **settings):
    return wordflip.attack("data.csv", model, **SETTINGS | settings)


def compare(**settings):
    settings |= {"candidates": toys.TABLE, **toys.FAST_SETTINGS}
    return wordflip.compare("data.csv", MODEL, methods="random", budgets=[5], **settings)


WRITERS = {
    "attack --junit": lambda path: attack(junit=path, train="more.md"),
    "attack --markdown": lambda path: attack(markdown=path, train="more.md"),
    "attack --out": lambda path: attack(out=path, seed=1),
    "replay --junit": lambda path: wordflip.replay("run", MODEL, junit=path),
    "replay --out": lambda path: wordflip.replay("run", MODEL, out=path),
    "compare --out": lambda path: compare(out=path),
    "explain --out": lambda path: wordflip.explain("good bad film", MODEL, out=path, budget=20),
    "harden --out": lambda path: wordflip.harden("data.csv", out=path, **SETTINGS),
    "report --suite": lambda path: wordflip.report("run", suite=path),
    "diff --junit": lambda path: wordflip.diff("run", "run", junit=path),
    "report --csv": lambda path: wordflip.report("run", csv=path),
    "detect fit --out": lambda path: wordflip.detect.fit("run", out=path),
}


def read_inputs():
    return {name: Path(name).read_bytes() for name in INPUTS if name != "run/run.sqlite"} | {
        "database header": Path("run/run.sqlite").read_bytes()[:16]
    }


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    directory = tmp_path_factory.mktemp("template")
    toys.write_project(directory, rows=24, length=10)
    (directory / "more.md").write_text("\n".join(toys.make_sentences(6, 10, seed=1)))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        assert len(attack(out="run").flips) >= 5
    return directory


@pytest.fixture(autouse=True)
def project(template, tmp_path, monkeypatch):
    shutil.copytree(template, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)


@pytest.mark.parametrize("writer", WRITERS)
def test_every_output_option_refuses_every_input(writer):
    expected = read_inputs()
    for path in INPUTS:
        with pytest.raises(InputError):
            WRITERS[writer](path)
    assert read_inputs() == expected


@pytest.mark.parametrize("seed", range(6))
def test_no_output_path_damages_an_input(seed):
    rng, expected = random.Random(seed), read_inputs()
    for _ in range(12):
        path = rng.choice(list(ALIASES.values()))(rng.choice(INPUTS))
        with suppress(InputError, wordflip.GateError):
            rng.choice(list(WRITERS.values()))(path)
        assert read_inputs() == expected
        for alias in ("alias", "alias.md"):
            Path(alias).unlink(missing_ok=True)


@pytest.mark.parametrize(
    "outputs",
    [
        {"junit": "a.md", "markdown": "a.md"},
        {"junit": "a.md", "markdown": "run/../A.md"},
        {"junit": "a", "markdown": "a/b.md"},
        {"junit": "new", "out": "new"},
        {"junit": "new/Summary.json", "out": "new"},
        {"markdown": "new/report.html/a.md", "out": "new"},
        {"markdown": "model.py"},
        {"markdown": "run"},
    ],
)
def test_conflicts_are_refused_before_any_query_or_write(outputs):
    model, expected = toys.RecordingVictim(), sorted(Path().rglob("*"))
    with pytest.raises(InputError):
        attack(model, **outputs)
    assert not model.seen and sorted(Path().rglob("*")) == expected


def test_reserved_names_cover_every_output_directory():
    for option in ("attack", "replay", "compare", "explain", "harden"):
        WRITERS[f"{option} --out"](option)
        assert {path.name for path in Path(option).iterdir() if path.is_file()} <= RESERVED_NAMES


def test_a_rerun_replaces_its_own_files_from_any_version():
    shutil.copytree(FORMAT_1, ".", dirs_exist_ok=True)
    shutil.copy(FORMAT_1.parents[1] / "hardening/format_1/detector.json", ".")
    for _ in range(2):
        with suppress(wordflip.GateError):
            attack(junit="junit.xml", markdown="summary.md")
        wordflip.report("run", csv="flips.csv")
        wordflip.detect.fit("run", out="detector.json")
        assert Path("summary.md").read_text("utf-8").count("## wordflip") == 1
    for name in ("junit.xml", "summary.md", "flips.csv"):
        assert Path(name).read_bytes() != (FORMAT_1 / name).read_bytes()


def test_another_tools_junit_file_is_kept():
    content = '<?xml version="1.0"?><testsuites><testsuite name="pytest"/></testsuites>'
    Path("junit.xml").write_text(content)
    with pytest.raises(InputError, match="is no JUnit file"):
        attack(junit="junit.xml")
    assert Path("junit.xml").read_text() == content


@pytest.mark.parametrize(("name", "summary_count"), [("notes.md", 1), ("github", 2)])
def test_earlier_markdown_is_kept(monkeypatch, name, summary_count):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(Path("github").absolute()))
    earlier = "# Build\n\n## wordflip\n\n| Our | table |\n"
    Path(name).write_text(earlier)
    attack(markdown=name)
    attack(markdown=name)
    content = Path(name).read_text("utf-8")
    assert content.startswith(earlier) and content.count("| Figure |") == summary_count
    assert "did not finish" not in content


def test_text_added_below_a_summary_is_kept():
    attack(markdown="summary.md")
    expected = Path("summary.md").read_bytes() + b"Reviewed by Ann.\n"
    Path("summary.md").write_bytes(expected)
    attack(markdown="summary.md")
    assert Path("summary.md").read_bytes().startswith(expected)


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize("content", ["", "mine"])
def test_planted_links_are_never_followed(link, content):
    target = Path("target").absolute()
    target.write_text(content)
    for index, name in enumerate([*sorted(RESERVED_NAMES), ".report.html.partial", "flips.csv"]):
        directory = Path(shutil.copytree("run", f"received{index}"))
        (directory / name).unlink(missing_ok=True)
        link(directory / name, target)
        with suppress(InputError):
            wordflip.report(directory, csv=directory / "flips.csv")
        with suppress(InputError):
            attack(out=directory)
        assert target.read_text() == content, name


@pytest.mark.parametrize(
    ("command", "name"),
    [("compare", "random-5-0"), ("harden", "rounds"), ("harden", "rounds/1"), ("harden", "after")],
)
def test_a_linked_subdirectory_is_refused(command, name):
    Path("target").mkdir()
    Path("new", name).parent.mkdir(parents=True)
    Path("new", name).symlink_to(Path("target").absolute())
    with pytest.raises(InputError, match="symlink"):
        WRITERS[f"{command} --out"]("new")
    assert not list(Path("target").iterdir())


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("attack", ".lock"),
        ("compare", "chart.svg"),
        ("compare", "comparison.json"),
        ("explain", "explanation.json"),
        ("harden", "augmented.jsonl"),
    ],
)
def test_the_users_file_in_an_output_directory_is_kept(command, name):
    Path("new").mkdir()
    Path("new", name).write_text("mine")
    with pytest.raises(InputError):
        WRITERS[f"{command} --out"]("new")
    assert Path("new", name).read_text() == "mine"


def test_the_users_database_is_kept():
    Path("new").mkdir()
    with closing(sqlite3.connect("new/run.sqlite")) as database:
        database.execute("CREATE TABLE answers (value)")
    expected = Path("new/run.sqlite").read_bytes()
    with pytest.raises(InputError):
        attack(out="new")
    assert Path("new/run.sqlite").read_bytes() == expected


@pytest.mark.parametrize("command", ["attack", "compare", "explain", "harden", "replay"])
def test_a_model_that_changes_directory_moves_no_file(tmp_path, command):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    with Path("model.py").open("a") as file:
        file.write(f"import os\nos.chdir({str(elsewhere)!r})\n")
    if command == "harden":
        wordflip.harden("data.csv", MODEL, out="new", **SETTINGS)
    else:
        WRITERS[f"{command} --out"]("new")
    assert list((tmp_path / "new").glob("*.json")) and not list(elsewhere.iterdir())


def test_a_plugin_that_changes_directory_loses_no_input(tmp_path, monkeypatch):
    monkeypatch.setenv("WORDFLIP_CACHE", "cache")
    Path("words.py").write_text("import os\nfrom toys import TABLE\nos.chdir('run')\n")
    attack(candidates="py:words.py:TABLE,table:table.tsv", markdown="summary.md")
    assert (tmp_path / "summary.md").exists()
    assert wordflip.cache.get_cache_directory() == tmp_path / "cache"


def test_a_full_disk_leaves_the_older_export(monkeypatch):
    run = wordflip.Run.load("run")
    shutil.copy(FORMAT_1 / "flips.csv", ".")

    def fail_sync(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail_sync)
    with pytest.raises(InputError, match="No space"):
        run.to_csv("flips.csv")
    assert Path("flips.csv").read_bytes() == (FORMAT_1 / "flips.csv").read_bytes()
    assert not list(Path().glob("*.partial"))


def test_a_replaced_file_keeps_its_permissions():
    Path("private").touch(mode=0o600)
    write_atomic(Path("private"), ["text"])
    assert Path("private").stat().st_mode & 0o777 == 0o600


def test_a_symlink_and_a_fifo_remain_what_they_are():
    Path("link.md").symlink_to("real.md")
    os.mkfifo("fifo")
    with os.fdopen(os.open("fifo", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with suppress(wordflip.GateError):
            attack(markdown="link.md", junit="fifo")
        assert reader.read().count(b"<?xml") == 1
    assert Path("link.md").is_symlink() and "| Figure |" in Path("real.md").read_text("utf-8")
