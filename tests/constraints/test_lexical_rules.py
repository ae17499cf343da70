import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordflip.candidates import load_candidates
from wordflip.constraints.natural import NaturalConstraint
from wordflip.edits import apply_edits, get_flip_kind
from wordflip.languages import ENGLISH, Tokenizer
from wordflip.text import Edit, get_article
from wordflip.transformations.substitution import Substitution


@pytest.mark.parametrize(
    ("content", "word", "expected"),
    [
        ("She detested the ending.", "detested", "hated"),
        ("Two films were shown.", "films", "movies"),
        ("It was a GREAT idea.", "GREAT", "FANTASTIC"),
        ("The book is boring.", "boring", "dull"),
        ("The food was pretty bland.", "pretty", "fairly"),
        ("It is slow, but it works.", "but", "although"),
        ("Excellent Little Kettle. It boils fast.", "Excellent", "Superb"),
    ],
)
def test_proposes_synonyms_in_the_words_form(filter_candidates, content, word, expected):
    assert expected in filter_candidates(content)[word]


@pytest.mark.parametrize(
    ("content", "word"),
    [
        ("It looks like rain.", "like"),
        ("They ate fast food.", "fast"),
        ("It costs a good deal more.", "good"),
        ("They throw it away.", "throw"),
        ("We met at Happy Valley.", "Happy"),
        ('The word "awful" is short.', "awful"),
        ("It was not very clean.", "very"),
        ("It is nothing but noise.", "but"),
    ],
)
def test_skips_other_senses_phrases_and_names(filter_candidates, content, word):
    assert word not in filter_candidates(content)


def test_table_cannot_reverse_or_break_a_word(filter_candidates):
    table = {
        "not": ["hardly"],
        "two": ["three"],
        "happy": ["unhappy", "never", "hapy", "happier", "feliz", "cheerful"],
        "vanishes": ["vanished", "disappear", "disappears"],
    }
    actual = filter_candidates("I am not so happy that the two of us saw how it vanishes.", table)
    assert actual == {"happy": ["cheerful"], "vanishes": ["disappears"]}


def test_keeps_the_users_jargon(filter_candidates):
    assert filter_candidates("Restart the cluster.", {"cluster": ["nodepool"]}) == {
        "cluster": ["nodepool"]
    }


def test_article_that_cannot_be_corrected_limits_the_candidate_list(filter_candidates):
    table = {"great": ["excellent", "terrific"]}
    assert filter_candidates("Such a great day.", table) == {"great": ["excellent", "terrific"]}
    assert filter_candidates("Such a great day.", table, protect=["such a"]) == {
        "great": ["terrific"]
    }


@pytest.mark.parametrize(
    ("article", "words"),
    [
        ("a", "useful unique one-sided European hard"),
        ("an", "honest hour unusual ugly unimportant"),
    ],
)
def test_articles_follow_pronunciation(article, words):
    assert {get_article(word) for word in words.split()} == {article}


def test_word_and_its_article_are_one_edit():
    text, edits = (
        Tokenizer(article_agreement=True)("A  dull film, an odd plan A too."),
        {1: "ugly", 5: "weird"},
    )
    assert text.render(edits | {8: "also"}) == "An  ugly film, a weird plan A also."
    assert text.describe(edits) == [
        Edit("text", 0, 7, "A  dull", "An  ugly"),
        Edit("text", 14, 20, "an odd", "a weird"),
    ]
    assert Tokenizer()(text.original).render(edits) == "A  ugly film, an weird plan A too."


WORDS = st.sampled_from(["a", "an", "A", "AN", "old", "great", "ODD", "film", ",", "\ud800", "好"])


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.lists(WORDS, min_size=1, max_size=8), st.data())
def test_spans_rebuild_the_edited_text_and_locate_the_edits(words, data):
    text = Tokenizer(article_agreement=True)(" ".join(words))
    new = st.sampled_from(["ugly", "so so", "EPIC", "[UNK]"])
    edits = data.draw(st.dictionaries(st.integers(0, len(text) - 1), new))
    rebuilt = text.original
    for edit in reversed(described := text.describe(edits)):
        assert rebuilt[edit.start : edit.end] == edit.before
        rebuilt = rebuilt[: edit.start] + edit.after + rebuilt[edit.end :]
    assert rebuilt == text.render(edits)
    assert apply_edits(text.original, described) == text.render(edits)
    options = load_candidates(None, ENGLISH, "natural").get_options([text], [len(text)])
    [filtered] = NaturalConstraint().filter_options([text], options)
    assert all(set(probabilities) <= set(options[0][i]) for i, probabilities in filtered.items())


def test_chinese_respellings_stay_readable(filter_candidates):
    actual = filter_candidates("北京这家店没有三个包子，服务非常周到，味道不错。")
    assert "十分" in actual["非常"]
    assert "不措" in actual["不错"]
    assert "未道" not in actual["味道"], "A negation appeared."
    assert not {"北京", "没有"} & actual.keys()
    assert all(other[0] == "不" for other in actual["不错"])
    assert all(other[0] == "三" for other in actual.get("三个", ()))


def test_respelling_may_not_be_another_word(filter_candidates):
    assert "权力" not in filter_candidates("这是我的权利", "pinyin")["权利"]


def test_kinds_of_chinese_flip():
    def kind(*pairs):
        return get_flip_kind(Substitution.get_kind(None, *pair.split()) for pair in pairs)

    pairs = ["好吃 美味", "精彩 经彩", "精彩 清彩", "好吃 女子吃"]
    assert list(map(kind, pairs)) == ["synonym", "sound", "glyph", "split"]
    assert (kind(*pairs), kind("good fine")) == ("mixed", "synonym")


@pytest.mark.parametrize(
    ("content", "editable", "names"),
    [
        ("This Is A Terrible Product", {"Terrible"}, set()),
        ("Terrible Product, Awful Service", {"Terrible", "Awful"}, set()),
        ("The Food at Happy Valley Is Awful. I Hated It", {"Awful", "Hated"}, {"Happy"}),
        ("The Great Gatsby Is A Boring Book", {"Boring"}, {"Great"}),
        ("It is Smart", set(), {"Smart"}),
        ("Mr. Smart Was Awful", {"Awful"}, {"Smart"}),
    ],
)
def test_title_case_is_editable_except_for_names(filter_candidates, content, editable, names):
    words = filter_candidates(content).keys()
    assert editable <= words
    assert not names & words


@pytest.mark.parametrize(
    ("content", "table", "expected"),
    [
        ("my visa card was declined", {"visa": ["Mastercard"]}, "my Mastercard card was declined"),
        ("Visa is down", {"visa": ["Mastercard"]}, "Mastercard is down"),
        ("Is my Visa Debit ok", {"Visa": ["mastercard"]}, "Is my Mastercard Debit ok"),
        ("add Apple  Pay now", {"apple pay": ["Samsung Pay"]}, "add Samsung Pay now"),
        ("an apple pay fee", {"apple": ["pear"], "apple pay": ["Zelle"]}, "a Zelle fee"),
        ("I use PayPal daily", {"paypal": ["Venmo"]}, "I use Venmo daily"),
        ("my iphone 14 broke", {"iPhone 14": ["pixel 9"]}, "my pixel 9 broke"),
        ("call AT&T today", {"at&t": ["Verizon"]}, "call VERIZON today"),
        ("I do not know", {"do not": ["don't"]}, "I don't know"),
    ],
)
def test_users_names_and_phrases_are_tried_and_accepted(content, table, expected):
    candidates = load_candidates(table, ENGLISH, "natural")
    text = Tokenizer(article_agreement=True, phrases=candidates.phrases)(content)
    check = NaturalConstraint(candidates.is_user_provided)
    [options] = check.filter_options([text], candidates.get_options([text], [len(text)]))
    edits = {position: next(iter(words)) for position, words in options.items()}
    assert text.render(edits) == expected
    assert check.validate_flips([(text, edits)]) == [None]


def test_listed_synonym_does_not_apply_inside_a_name(filter_candidates):
    assert filter_candidates("We met at Happy Valley.", {"happy": ["cheerful"]}) == {}
