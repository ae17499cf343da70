import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordflip.languages import Tokenizer
from wordflip.languages.prose import find_non_prose_spans

NON_PROSE = [
    *("t.co/happy", "amazon.de/big/picture", "good.xyz", "bit.ly/3good", "happy.co.uk"),
    *("good.shop/a?b=good", "s3://good/movie", "localhost:8080/good", "happy.to/good"),
    *("o'good@happy.de", "@good.movie", "#happy", "r/happy", "https://a.org/wiki/电影"),
    *("/home/me/movie/a.txt", "~/good/movie", "../good", "src/good", "good/movie/big"),
    *(r"C:\Program Files\Good Movie\big.txt", r"\\good\movie\big", r"good\movie.txt"),
    *('"/tmp/my good movie.txt"', "good.pdf", "good-movie.tar.gz", "good.mp4", ".env"),
    *("`buy(item)`", "``buy a good item``", "```py\nbuy a good\nitem\n```", "buy()"),
    *("buy(item)", "` buy a good item `", "/Users/me/My Good Movies/a.txt", "*.txt"),
    *("<code>buy a good item</code>", "<!-- a > good -->", "[url=good]", "[[good movie]]"),
    *("{% if good %}", "$GOOD", "%GOOD%", "%s", ":happy:", "--good", "good=bad"),
    *("good_movie", "buyItem", "__good__", "os.good.movie", "good::movie", "GOOD-123", "3:30pm"),
]
PROSE = [
    *("good and/or bad", "great.The plot", "it was ok.so i left", "he/she/they", "good/bad"),
    *(
        "bad.it was long",
        "great.love it",
        "fine.It was",
        "the U.S. e.g. at 3:30",
        "a 10-minute wait",
    ),
    *("don`t go, can`t stay", "a `` good '' or `` bad '' film", "_good_ **film**", "w/ fries"),
    *("good movie(s)", "wait...what", "rated 9/10", "good -- bad", "a < b > c", "50% off, $5"),
]


def get_editable_words(text):
    return [word for word, token in zip(text.words, text.tokens, strict=True) if token.editable]


@pytest.mark.parametrize("fragment", NON_PROSE)
@pytest.mark.parametrize("template", ["see {} now", "see ({}), now", "see\n{}. now"])
def test_non_prose_is_not_editable(fragment, template):
    assert get_editable_words(Tokenizer()(template.format(fragment))) == ["see", "now"]


@pytest.mark.parametrize("content", PROSE)
def test_prose_has_no_protected_span(content):
    assert find_non_prose_spans(content) == []


@pytest.mark.parametrize("content", ["bought on amazon.it today", "I like amazon.in"])
def test_context_identifies_a_domain_that_is_also_a_word(content):
    [(start, end)] = find_non_prose_spans(content)
    assert content[start : end - 2] == "amazon."


def test_text_exposes_the_spans_of_each_field():
    text = Tokenizer(["best buy"])(("a premise", "at Best Buy `a b`"))
    assert text.protected_spans == [[(0, 9)], [(3, 11), (12, 17)]]
    assert [text.is_protected(1, at, at) for at in (3, 7, 11, 14)] == [False, True, False, True]
    assert [text.is_protected(1, 0, end) for end in (3, 4)] == [False, True]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from([*NON_PROSE, "good", "a movie,", "精彩"]), max_size=8))
def test_no_edit_touches_a_protected_span(fragments):
    text = Tokenizer(article_agreement=True, phrases=["good", "good movie", "a good"])(
        " ".join(fragments)
    )
    edits = {index: "X" for index, token in enumerate(text.tokens) if token.editable}
    assert not any(text.is_protected(0, edit.start, edit.end) for edit in text.describe(edits))
    edited = text.render(edits)
    assert all(fragment in edited for fragment in fragments if fragment in NON_PROSE)


@pytest.mark.parametrize(
    "unit",
    [
        "a.",
        "a/",
        "`a ",
        "/a A",
        "a(",
        "<code>",
        "<!--",
        "C:\\a b ",
        '"/a',
        "](",
        "/.",
        "http://.",
        "a_b(",
    ],
)
def test_repetitive_text_takes_linear_time(unit):
    start = time.process_time()
    find_non_prose_spans(unit * (100_000 // len(unit)))
    assert time.process_time() - start < 3
