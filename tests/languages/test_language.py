import pytest

from wordflip.errors import InputError
from wordflip.languages import choose_language, is_function_word


@pytest.mark.parametrize(
    ("inputs", "name"),
    [
        ([], "english"),
        (["这部电影非常精彩。"] + ["fine"] * 9, "chinese"),
        (["这部电影非常精彩。"] + ["fine"] * 10, "english"),
        (["这个iPhone很好"], "chinese"),
        ([("他在跑步", "他在运动")], "chinese"),
        (["We had the 豆腐 and it was the best dish of the night."], "english"),
        (["この映画はとても面白かった。"], "japanese"),
    ],
)
def test_language_is_detected_from_rows(inputs, name):
    assert choose_language(None, inputs).name == name


def test_named_language_overrides_detection():
    assert "multilingual" in choose_language("Chinese", ["fine"]).encoder
    assert choose_language("DE", ["fine"]) is choose_language("german", [])
    with pytest.raises(InputError, match="ISO 639-1"):
        choose_language("klingon", [])


def test_function_words():
    assert all(map(is_function_word, ["The", "not", "don’t", "they're", "n't", "'s", "的", "没有"]))
    assert not any(map(is_function_word, ["film", "film's", "good", "电影"]))
