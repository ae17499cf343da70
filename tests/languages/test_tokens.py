import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordflip.errors import InputError
from wordflip.languages import Tokenizer, prose


def get_editable_words(content, **options):
    text = Tokenizer(**options)(content)
    return [word for word, token in zip(text.words, text.tokens, strict=True) if token.editable]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("Older U.S. adults don't get GREAT care", "Older U.S. adults don't get GREAT care"),
        ("c'est l'idéal ?", "c'est l'idéal ?"),
        ("“It’s  so\xa0well-made,”\nshe said.", "“ It’s so well-made , ” she said ."),
        ("it 's not , and do n't", "it 's not , and do n't"),
        ("'some' say", "' some ' say"),
        ("$1,000.50 at 3:30, e.g. a Ph.D.", "$ 1,000.50 at 3:30 , e.g. a Ph.D."),
        ("awful.The end...", "awful . The end . . ."),
        ("a < b and c > d", "a < b and c > d"),
        ("cafe\u0301 हिन्दी", "cafe\u0301 हिन्दी"),
        ("\ufeffzero\u200bwidth \u200b", "zero width"),
        ("这部电影非常精彩。", "这部 电影 非常 精彩 。"),
        ("这个iPhone非常good", "这个 iPhone 非常 good"),
    ],
)
def test_splits_words_and_punctuation(content, words):
    assert Tokenizer()(content).words == words.split()


def test_each_emoji_is_one_fixed_token():
    emoji = ["👨‍👩‍👧", "👍🏽", "1️⃣", "🇫🇷", "🇩🇪", "❤️"]
    assert Tokenizer()("".join(emoji)).words == emoji
    assert get_editable_words("".join(emoji)) == []


@pytest.mark.parametrize(
    "fixed",
    [
        "https://example.com/great-film?a=b&c=d#top",
        "www.example.de/good",
        "example.com/bad",
        "good.name+tag@mail.example.org",
        "@great_critic",
        '<a href="great film" class=bad>',
        "</div>",
        "<br />",
        "<!-- great -->",
        "&amp;",
        "&#39;",
        "{first name}",
        "{{ user.name }}",
        "${price}",
        "%(name)s",
        "[UNK]",
        "[MASK]",
        "<SPLIT>",
    ],
)
def test_addresses_and_markup_are_one_fixed_token(fixed):
    assert Tokenizer()(f"see ({fixed}), now").words == ["see", "(", fixed, ")", ",", "now"]
    assert get_editable_words(f"see {fixed} now") == ["see", "now"]
    assert get_editable_words(f"电影{fixed}精彩") == ["电影", "精彩"]


def test_arrows_are_not_markup():
    assert get_editable_words(">>>>>>>> awful film <<<<<<<<") == ["awful", "film"]


@pytest.mark.parametrize(
    ("protect", "content", "left"),
    [
        ("apple", "APPLE and Apple's pineapple apples", "and pineapple apples"),
        ("Best Buy", "the best  buy is best", "the is best"),
        ("Joe's", "Joe’s place", "place"),
        ("C++", "love C++ and C", "love and C"),
        ("美团", "美团外卖很快", "外卖 很快"),
        ("电", "电影精彩", "精彩"),
        ("iphone", "这个iPhone精彩", "这个 精彩"),
        (r"re:SKU-\d+", "buy SKU-12 now", "buy now"),
        ("re:x*", "a fox", "a"),
        (" ", "all of it", "all of it"),
    ],
)
def test_protect_option_marks_tokens_uneditable(protect, content, left):
    assert get_editable_words(content, protect=[protect]) == left.split()


def test_invalid_or_slow_pattern_raises_input_error(monkeypatch):
    with pytest.raises(InputError, match=r"Cannot protect re:\("):
        Tokenizer(["re:("])
    monkeypatch.setattr(prose, "PATTERN_TIMEOUT_SECONDS", 0.05)
    with pytest.raises(InputError, match="Simplify it"):
        Tokenizer(["re:(a|aa)+$"])("a" * 80 + "!")


@pytest.mark.parametrize(
    ("edit", "words"), [("hypothesis", ["two"]), ("premise", ["one"]), ("both", ["one", "two"])]
)
def test_only_the_edited_fields_of_a_pair_have_tokens(edit, words):
    tokenizer = pickle.loads(pickle.dumps(Tokenizer(["x"], edit)))
    text = tokenizer(("one", "two"))
    assert text.words == words
    assert text.render({}) == ("one", "two")
    assert tokenizer("alone").words == ["alone"]


@pytest.mark.parametrize("unit", ["a", "a.", "<a ", '<a b="', "{", "a@", " ", "\x1c", "🇫", "的"])
def test_long_repetitive_rows_keep_every_character(unit):
    content = unit * 20_000
    assert "".join(Tokenizer()(content).words) == content.replace(" ", "")


PIECES = [*"aZ1 .'-<>{}@&;\n好é\u0301\u200d👍\ud800", "http://", "电影", ".com"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.characters(), max_size=30).map("".join))
def test_tokens_are_ordered_spans_that_cover_every_letter(content):
    text = Tokenizer(["a"])(content)
    bounds = [bound for token in text.tokens for bound in (token.start, token.end)]
    assert bounds == sorted(bounds)
    assert all(text.words)
    assert text.render({}) == content
    assert not any(map(str.isalnum, text.render(dict.fromkeys(range(len(text)), ""))))
