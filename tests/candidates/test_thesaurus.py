import pytest

from wordflip.candidates.thesaurus import THESAURUS_DIRECTORY, get_synonyms
from wordflip.errors import InputError
from wordflip.languages.function_words import is_negation

WORD_LISTS = {THESAURUS_DIRECTORY / name for name in ("phrases.txt", "sentiment.txt")}
CUSTOM = """
from wordflip.candidates import WordSource

class Backwards(WordSource):
    identity = "backwards"

    def lookup(self, word):
        return [word[::-1]]

class Unfinished(WordSource): ...

source, mapping, number = Backwards(), {"good": ["doog"]}, 3
"""


def test_inflects_words_and_phrases(get_candidates):
    actual = get_candidates("thesaurus", "Children tolerated colours")
    assert "Kids" in actual["Children"]
    assert "put up with" in actual["tolerated"]
    assert actual["colours"] == ("colors",)


def test_some_entries_are_unidirectional():
    assert "film" in get_synonyms("flick")
    assert "vehicle" in get_synonyms("car")
    assert "car" not in get_synonyms("vehicle")


def test_much_rarer_words_are_not_proposed():
    assert "hate" in get_synonyms("detest")
    assert "detest" not in get_synonyms("hate")
    assert "excellent" in get_synonyms("great")
    assert "terrific" not in get_synonyms("great")


def test_every_line_proposes_something_and_no_negation():
    for file in set(THESAURUS_DIRECTORY.glob("*.txt")) - WORD_LISTS:
        for line in file.read_text(encoding="utf-8").splitlines():
            words, _, where = line.lstrip("?=").partition(" : ")
            listed = words.replace(">", " ").split()
            if not line.startswith("#"):
                assert len(set(listed)) > 1, line
                assert not any(map(is_negation, " ".join(listed).replace("_", " ").split())), line
                assert where.count(" _ ") == (file.stem == "contexts"), line


@pytest.mark.parametrize("name", ["Backwards", "source", "mapping"])
def test_source_from_a_python_file(get_candidates, tmp_path, name):
    (file := tmp_path / "words.py").write_text(CUSTOM)
    assert get_candidates(f"py:{file}:{name},thesaurus", "good")["good"][:2] == ("doog", "fine")


@pytest.mark.parametrize(
    ("name", "message"), [("number", "Name a wordflip"), ("Unfinished", "Cannot build")]
)
def test_anything_else_in_a_python_file_raises_input_error(get_candidates, tmp_path, name, message):
    (file := tmp_path / "words.py").write_text(CUSTOM)
    with pytest.raises(InputError, match=message):
        get_candidates(f"py:{file}:{name}", "good")
