import random
import re
from collections import Counter

import pytest
from toys import attack
from wordfreq import get_frequency_dict

from wordflip.languages import CHINESE, ENGLISH, Tokenizer
from wordflip.transformations import Dataset
from wordflip.transformations.loading import BUILT_IN_KINDS, _load_kind
from wordflip.transformations.typo import MAX_TYPO_COUNT, generate_typos

INTENTS = [("where is my order", "track_order"), ("I want my money back", "refund")]
REVIEWS = [("a fine film", "positive"), ("a dull film", "negative")]
NEWS = [("Shares fell sharply on Monday.", "business"), ("The team won the cup.", "sports")]
SPAM = [("see you at lunch then", "ham"), ("the bus is late again", "ham"), ("win a prize", "spam")]


def list_edited_texts(kind, item, rows=INTENTS, label=None, target=None, **options):
    transformation = _load_kind(kind)
    inputs, labels = zip((item, label), *(rows if isinstance(item, str) else ()), strict=True)
    transformation.fit(Dataset(inputs, labels, target))
    text = Tokenizer(**options)(item)
    return [
        text.fields[field][:start] + option + text.fields[field][end:]
        for field, start, end, replacements, _ in transformation.find_sites([text], [len(text)])[0]
        for option in replacements
    ]


@pytest.mark.parametrize(
    ("kind", "content", "expected"),
    [
        ("typo", "I did not receive it", "I did not recieve it"),
        ("typo", "Transfer it", "Tranfer it"),
        ("homophone", "I want to pay", "I want too pay"),
        ("homophone", "送得很快", "送的很快"),
        ("case", "Where is my Visa card", "where is my visa card"),
        ("case", "where is my card", "WHERE IS MY CARD"),
        ("case", "where is my card", "Where is my card"),
        ("punctuation", "Where is my card?", "Where is my card"),
        ("punctuation", "where is my card", "where is my card?"),
        ("punctuation", "I don't see it", "I dont see it"),
        ("punctuation", "I don't see it", "I don’t see it"),
        ("punctuation", "it is slow , but fine .", "it is slow but fine ."),
        ("punctuation", "味道不错，送得很快", "味道不错,送得很快"),
        ("spacing", "I want to top up", "I want to topup"),
        ("spacing", "where is my card", "where is mycard"),
        ("spacing", "等了30分钟", "等了 30分钟"),
        ("contraction", "I do not see it", "I don't see it"),
        ("contraction", "i ca n't see it .", "i cannot see it ."),
        ("contraction", "i do not see it .", "i do n't see it ."),
        ("chat", "Please close my account", "Pls close my account"),
        ("chat", "为什么还没到", "为啥还没到"),
        ("variant", "my favorite card", "my favourite card"),
        ("variant", "it took two days", "it took 2 days"),
        ("variant", "at the café", "at the cafe"),
        ("variant", "等了30分钟", "等了３０分钟"),
        ("grammar", "I need a card", "I need card"),
        ("grammar", "show my payments", "show my payment"),
        ("filler", "Where is my card?", "Hi, Where is my card?"),
        ("filler", "Where is my card", "Where is my card? Thanks."),
        ("filler", "我的订单到了吗", "你好，我的订单到了吗"),
        ("disguise", "get it free", "get it fr33"),
        ("disguise", "get it free", "get it f r e e"),
    ],
)
def test_kind_proposes_edit(kind, content, expected):
    assert expected in list_edited_texts(kind, content)


@pytest.mark.parametrize(
    ("kind", "content", "rows", "forbidden"),
    [
        ("typo", "never pay Barclays twenty SWIFT", INTENTS, "."),
        ("case", "this was a film", REVIEWS, "THIS"),
        ("case", "This was GREAT", REVIEWS, "great"),
        ("case", "Ship it to the US :D", INTENTS, r"\bus\b|:d"),
        ("punctuation", "It was sent already?", INTENTS, "already$"),
        ("punctuation", "No, thanks", INTENTS, "No thanks"),
        ("punctuation", "That was something!", REVIEWS, "something$"),
        ("spacing", "it is not able to pay a non-refundable fee", INTENTS, "notable|non ref"),
        ("contraction", "why don't you say what it is", INTENTS, "."),
        ("contraction", "it's been sent", INTENTS, "it is"),
        ("chat", "People gathered because of the vote.", NEWS * 3, "."),
        ("chat", "everyone should see a film about people", REVIEWS, "."),
        ("chat", "I think the love story has a good ending", REVIEWS, "ooo|eee"),
        ("grammar", "it has its moments and its twists and turns", REVIEWS, r"(moment|twist)\b"),
        ("filler", "add this song to my 80s rock playlist", INTENTS, "(?i)sent from|regards"),
        ("filler", "a thin story that is told without any wit", REVIEWS, "sent from|note|@|http"),
        ("filler", "Oil prices rose again.", NEWS, "@|http"),
        ("variant", "the one with twenty two cards", INTENTS, r"\d"),
        ("grammar", "it has a little charm and a few goods", REVIEWS, "has little|and few|good$"),
        ("filler", "is this film any good?", REVIEWS, "(?i)thank|hi,"),
        ("filler", "Oil prices rose again.", NEWS, "Hi,|Sent from|Honestly"),
        ("filler", "where is my card", [*INTENTS, ("good day", "Greeting")], "hi,|hello"),
        ("filler", "where is my card", [*INTENTS, ("hello", "intent_a")], "hi,|hello"),
        ("filler", "where is my card", [*INTENTS, ("it is gone", "lostPhone")], "phone"),
        ("filler", "I lost my card.", INTENTS, "question"),
        ("filler", "yes please", INTENTS, "."),
        ("name", "I saw John Travolta", INTENTS, "."),
        ("name", "John is my brother and he paid", INTENTS, r"\bshe\b"),
    ],
)
def test_guard_excludes_edit(kind, content, rows, forbidden):
    assert [
        text for text in list_edited_texts(kind, content, rows) if re.search(forbidden, text)
    ] == []


def test_filler_whose_word_marks_a_label_is_dropped():
    rows = INTENTS * 20 + [("I broke my ipad", "damage")] * 5
    content = "where is the card that i ordered"
    assert any("ipad" in text for text in list_edited_texts("filler", content))
    assert not any("ipad" in text for text in list_edited_texts("filler", content, rows))


def test_pair_gets_no_greeting_or_plural_slip():
    pair = ("Two dogs run.", "The dogs are outside.")
    fillers = list_edited_texts("filler", pair)
    assert fillers and all(text.startswith("In ") for text in fillers)
    assert list_edited_texts("grammar", pair) == ["dogs are outside."]


def test_name_swaps_pronouns_with_gender():
    texts = list_edited_texts("name", "Mary lost her card, so call her.")
    assert Counter(text.partition(" ")[2] for text in texts) == {
        "lost her card, so call her.": 6,
        "lost his card, so call him.": 6,
    }


def test_padding_uses_harmless_rows_only():
    texts = list_edited_texts("padding", "claim your cash", SPAM, "spam")
    assert {line for text in texts for line in text.splitlines()} == {
        "claim your cash",
        *(content for content, label in SPAM if label == "ham"),
    }
    assert {text.splitlines().index("claim your cash") for text in texts} == {0, 1}
    assert list_edited_texts("padding", "are you home", SPAM, "ham") == []


def test_generated_typos_are_few_and_are_not_words():
    vocabulary = get_frequency_dict("en")
    words = [word for word in list(vocabulary)[:3000] if word.isalpha()]
    listed = re.split(r"[\s:]+", ENGLISH.tables["typo"]["misspellings"])
    for word in random.Random(0).sample(words, 400):
        typos = generate_typos(word, ENGLISH)
        assert len(typos) <= MAX_TYPO_COUNT
        for typo in set(typos).difference(listed):
            assert typo not in vocabulary
            assert typo[0] == word[0] and abs(len(typo) - len(word)) <= 1


@pytest.mark.parametrize("kind", BUILT_IN_KINDS)
def test_edits_keep_protected_spans_negations_and_digits(kind):
    protected = ["https://a.io/Top", "bob@mail.com", "AB-1234", "`you are`", "Acme"]
    plain = "I you are the a Mary her please cards to want top up because is it , . ? 味道 ，"
    rng = random.Random(0)
    for _ in range(60):
        parts = rng.choices(
            [*plain.split(), *protected, "never", "nothing", "481"], k=rng.randint(1, 12)
        )
        content = " ".join(parts)
        texts = list_edited_texts(kind, content, SPAM, "spam", protect=["Acme"])
        assert texts == list_edited_texts(kind, content, SPAM, "spam", protect=["Acme"])
        for text in texts:
            assert all(text.count(part) == content.count(part) for part in protected), text
            for part in ("never", "nothing", "481"):
                assert text.lower().replace("４８１", "481").count(part) == content.count(part), (
                    text
                )


@pytest.mark.parametrize("language", [ENGLISH, CHINESE], ids=lambda language: language.name)
def test_default_kinds_are_everyday_and_have_data(language):
    assert set(language.tables) - set(language.everyday_kinds) == {"name"}
    assert all(_load_kind(kind).is_everyday for kind in language.everyday_kinds)
    assert not any(_load_kind(kind).is_everyday for kind in ("name", "disguise", "padding"))


def test_attack_finds_a_typo_flip():
    def predict(texts):
        return ["refund" if "refund" in text else "other" for text in texts]

    [flip] = attack(["I want a refund"], predict, kinds="typo", candidates=None).flips
    assert [(edit.kind, edit.before) for edit in flip.edits] == [("typo", "refund")]
