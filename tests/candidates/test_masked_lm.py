import pytest

from wordflip.candidates import load_candidates, masked_lm
from wordflip.candidates.vocabulary import is_content_word
from wordflip.errors import InputError
from wordflip.languages import ENGLISH


@pytest.fixture(scope="module")
def mlm():
    return load_candidates("mlm", ENGLISH)


def test_proposes_whole_words_but_no_antonyms_or_other_forms(get_candidates, mlm):
    actual = get_candidates(mlm, "The Film was good but unwatchably long. \ud800")
    assert list(actual) == ["Film", "good", "long"]
    assert "Movie" in actual["Film"][:3]
    assert "Films" not in actual["Film"]
    assert {"bad", "better"}.isdisjoint(actual["good"])
    assert all(
        len(candidates) <= 50 and all(map(is_content_word, candidates))
        for candidates in actual.values()
    )


def test_context_decides_the_sense_in_each_field_of_a_pair(get_candidates, mlm):
    pair = "We walked along the bank of the river.", "She took a loan from the Bank."
    actual = get_candidates(mlm, pair, edit="both")
    assert "shore" in actual["bank"][:10]
    assert "Shore" not in actual["Bank"][:10]


def test_covers_text_beyond_model_max_length(get_candidates, mlm):
    assert "movie" in get_candidates(mlm, "and so on , " * 150 + "the film was fine")["film"]


def test_later_run_needs_no_model_and_joins_other_sources(get_candidates, mlm, monkeypatch):
    first = get_candidates(mlm, "a dull film")
    monkeypatch.delattr(masked_lm, "load_model")
    assert get_candidates("mlm", "a dull film") == first
    joined = get_candidates("mlm,wordnet", "a dull film")
    assert joined["dull"][0] == first["dull"][0]
    assert get_candidates("wordnet", "dull")["dull"][0] in joined["dull"][:2]


def test_chinese_words_change_by_one_character(get_candidates):
    assert "晚餐" in get_candidates("mlm", "今天的午餐很好吃")["午餐"]


def test_classifier_is_rejected():
    with pytest.raises(InputError, match="not a masked language model"):
        load_candidates("mlm:distilbert/distilbert-base-uncased-finetuned-sst-2-english", ENGLISH)
