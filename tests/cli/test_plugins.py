import sys

import pytest
from toys import attack, run_cli, write_project

from wordflip import InputError
from wordflip.candidates import WordSource
from wordflip.methods.base import Method
from wordflip.settings import ModelSettings
from wordflip.victims import Victim, load_victim


class Nameless(Method):
    uses_vectors = False

    def search(self, example):
        yield {0: "fine"}


class Listless(Nameless):
    name = "listless"


class Anonymous(Victim):
    def labels(self, inputs):
        return ["pos" if "good" in text else "neg" for text in inputs]


class Lookup(WordSource):
    identity = "lookup"

    def __init__(self, table):
        self.table = table

    def lookup(self, word):
        return self.table.get(word)


@pytest.mark.parametrize(
    ("invalid_options", "message"),
    [
        ({"method": Nameless}, "Nameless needs a name"),
        ({"method": Listless}, "Yield a list"),
        ({"model": Anonymous}, "Give Anonymous an `identity`"),
        ({"candidates": Lookup({"good": "fine"})}, "Return a list of words"),
    ],
)
def test_invalid_plugin_is_reported(invalid_options, message):
    with pytest.raises(InputError, match=message):
        attack(["good film"], **invalid_options)


def test_a_lookup_may_give_none_for_an_unknown_word():
    model = Anonymous()
    model.identity = "rules"
    run = attack(["good film"], model, candidates=Lookup({"good": ["fine"]}))
    assert run.flips[0].adversarial == "fine film"


def test_a_crash_is_distinguished_from_a_failed_gate(tmp_path):
    (tmp_path / "own.py").write_text(
        "from wordflip.methods.base import Method\n"
        "class Broken(Method):\n"
        "    name, uses_vectors = 'broken', False\n"
        "    def search(self, example):\n"
        "        yield [1 / 0]\n"
    )
    options = ("--method=py:own.py:Broken", "--fail-above=0.2", "--junit=gate.xml")
    done = run_cli("attack", *write_project(tmp_path), *options, cwd=tmp_path)
    assert done.returncode == 70
    assert "ZeroDivisionError" in done.stderr
    assert "The run did not finish" in (tmp_path / "gate.xml").read_text()


@pytest.mark.parametrize(("kind", "extra"), [("hf", "torch"), ("llm", "torch"), ("onnx", "onnx")])
def test_missing_extra_is_named_before_workers_start(monkeypatch, kind, extra):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=rf"wordflip\[{extra}\]"):
        load_victim(f"{kind}:model", ModelSettings(workers=2))
