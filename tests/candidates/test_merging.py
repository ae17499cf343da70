from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordflip.candidates import Source, WordSource, load_candidates
from wordflip.errors import InputError
from wordflip.languages import ENGLISH, Tokenizer


def test_replacements_match_the_case_but_keep_their_own_capitals(get_candidates):
    actual = get_candidates(
        {"phone": ["handset", "iPhone", "Phone", "HANDSET"]}, "phone Phone PHONE"
    )
    assert actual == {
        "phone": ("handset", "iPhone"),
        "Phone": ("Handset", "iPhone"),
        "PHONE": ("HANDSET", "IPHONE"),
    }


def test_edits_touch_only_their_own_bytes():
    text = Tokenizer()("“Bad,”  artfully\xa0restrained in others 😀\n")
    candidates = load_candidates({"bad": ["so so"], "in": ["among"]}, ENGLISH)
    [options] = candidates.get_options([text], [len(text)])
    edits = {position: words[0] for position, words in options.items()}
    assert text.render(edits) == "“So so,”  artfully\xa0restrained among others 😀\n"


def test_only_visible_editable_tokens_get_candidate_lists_and_share_them():
    text = Tokenizer(["good luck"])("good good luck , good good")
    candidates = load_candidates({"good": ["fine"], ",": [";"]}, ENGLISH)
    [options] = candidates.get_options([text], [5])
    assert list(options) == [0, 4]
    assert options[0] is options[4]


def test_sources_are_interleaved_and_a_comma_may_be_in_a_file_name(get_candidates, tmp_path):
    (tmp_path / "a, b.tsv").write_text("good\tfine\tnice\tgrand\n")
    (tmp_path / "c.tsv").write_text("good\tnice\tsolid\n")
    candidates = load_candidates(f"table:{tmp_path}/a, b.tsv, table:{tmp_path}/c.tsv", ENGLISH)
    assert get_candidates(candidates, "good") == {"good": ("fine", "nice", "solid", "grand")}
    assert candidates.name == "table:a, b.tsv,table:c.tsv"


@dataclass
class Numbered(WordSource):
    identity: str = "numbered"

    def lookup(self, word):
        return [f"{word}{n}" for n in range(80)]


def test_only_a_table_may_list_more_than_fifty(get_candidates):
    assert len(get_candidates(Numbered(), "good")["good"]) == 50
    assert len(get_candidates({"good": Numbered().lookup("good")}, "good")["good"]) == 80


def test_source_may_use_context_and_requires_identity(get_candidates):
    class Previous(Source):
        def propose(self, texts, wanted):
            return [{i: [text.words[i - 1]] for i in range(1, len(text))} for text in texts]

    with pytest.raises(InputError, match="Give Previous an `identity`"):
        get_candidates(Previous(), "a")
    Previous.identity = "previous"
    assert get_candidates(Previous(), "one Two two !") == {"Two": ("One",)}


@pytest.mark.parametrize("spec", ["", "wordnt", "wordnet,", "table:", "pinyin:x", ["wordnet"]])
def test_unknown_source_lists_valid_sources(spec):
    with pytest.raises(InputError, match=r"Unknown candidate source.*table:FILE"):
        load_candidates(spec, ENGLISH)


WORDS = st.text("abAB", min_size=1, max_size=2)


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(WORDS, st.lists(WORDS)), st.lists(WORDS).map(" ".join))
def test_candidate_lists_are_never_empty_repeated_or_the_word_itself(table, content):
    text = Tokenizer()(content)
    [options] = load_candidates(table, ENGLISH).get_options([text], [len(text)])
    assert list(options) == sorted(options)
    for position, word in enumerate(text.words):
        listed = {w.lower() for head in table if head.lower() == word.lower() for w in table[head]}
        assert sorted(map(str.lower, options.get(position, ()))) == sorted(listed - {word.lower()})
    assert all(options.values())


@pytest.mark.parametrize(
    ("content", "visible", "reason"),
    [
        ("a good film", 3, "meaning check"),
        ("a good film", 1, "does not read"),
        ("see t.co/good", 2, "protected"),
        ("a dull film", 3, "no word has a candidate"),
    ],
)
def test_skip_reason_names_the_cause(content, visible, reason):
    candidates = load_candidates({"good": ["fine"]}, ENGLISH)
    assert reason in candidates.get_skip_reason(Tokenizer()(content), visible)
