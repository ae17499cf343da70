"""The edits that rows in languages other than English and Chinese get."""

import random
import shutil
from itertools import accumulate

import pytest
import regex
from wordfreq import get_frequency_dict

from wordflip.languages import Tokenizer, language, load_language
from wordflip.settings import EditSettings
from wordflip.transformations import Dataset
from wordflip.transformations.loading import load_editor
from wordflip.transformations.typo import generate_typos

GERMAN = "Warum ist meine Karte nicht schön, bitte?"


def find_edits(rows, **settings):
    editor = load_editor(EditSettings().model_copy(update=settings), rows, None)
    editor.fit(Dataset(rows, ["card_issue"] * len(rows)))
    texts = list(map(editor.tokenize, rows))
    return editor, editor.find_edits(texts, list(map(len, texts)))


def list_edited_texts(content, **settings):
    _, [text] = find_edits([content], **settings)
    return [text.render({i: option}) for i, options in text.options.items() for option in options]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("อาหารอร่อยมาก", ["อาหาร", "อร่อย", "มาก"]),
        ("この映画はiPhoneで見る。", ["この", "映画", "は", "iPhone", "で", "見る", "。"]),
        ("मुझे कार्ड चाहिए।", ["मुझे", "कार्ड", "चाहिए", "।"]),
    ],
)
def test_words_are_segmented(content, expected):
    assert Tokenizer()(content).words == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (GERMAN, "Warum ist meine Karte nicht schoen, bitte?"),
        (GERMAN, f"Kurze Frage: {GERMAN}"),
        ("¿Dónde está mi tarjeta?", "Dónde está mi tarjeta?"),
        ("هل وصلت بطاقتي الجديدة؟", "هل وصلت بطاقتي الجديدة"),
        ("मुझे नया कार्ड चाहिए।", "मुझे नया कार्ड चाहिए"),
        ("カードを止めてください。", "カードを止めて下さい。"),
        ("Nie mogę zalogować się do konta.", "Nie moge zalogować się do konta."),
        ("Yeni bir kart istiyorum", "YENİ BİR KART İSTİYORUM"),
    ],
)
def test_edit_is_proposed(content, expected):
    assert expected in list_edited_texts(content)


@pytest.mark.parametrize(
    ("code", "content", "forbidden"),
    [
        ("de", "es ist nicht schön", "schon|^(?!.*nicht)"),
        ("es", "este año nunca llegó", "ano|llego|^(?!.*nunca)"),
        ("it", "senza carta non pago?", "pago$|^(?!senza.*non)"),
    ],
)
def test_negations_questions_and_distinctive_accents_are_kept(code, content, forbidden):
    texts = list_edited_texts(content, language=code, kinds="typo,variant,punctuation")
    assert texts
    assert [text for text in texts if regex.search(forbidden, text)] == []


@pytest.mark.parametrize("code", ["de", "ru", "tr"])
def test_typos_are_not_words(code):
    vocabulary, subject = get_frequency_dict(code, "small"), load_language(code)
    listed = regex.split(r"[\s:]+", subject.tables["typo"].get("misspellings", ""))
    words = random.Random(0).sample([w for w in list(vocabulary)[:3000] if w.isalpha()], 200)
    typos = {typo for word in words for typo in generate_typos(word, subject)}.difference(listed)
    assert len(typos) > 200
    assert not typos & vocabulary.keys()


def test_mixed_file_gives_no_row_another_languages_words():
    rows = [
        "was the film fast?",
        "Der Film war fast perfekt",
        "この映画は面白かった",
        "Dove è la carta?",
    ]
    editor, texts = find_edits(rows, candidates="thesaurus")
    usage = editor.count_languages(rows)
    assert list(usage) == ["english", "german", "japanese", "italian"]
    assert usage["italian"] == (1, ["typo", "case", "punctuation", "spacing", "variant", "filler"])
    for text, (name, (_, kinds)) in zip(texts, usage.items(), strict=True):
        found = {text.get_kind(i, o) for i, options in text.options.items() for o in options}
        assert found and found <= set(kinds)
        assert ("synonym" in found) == (name == "english")


@pytest.mark.parametrize("code", ["hi", "th", "ar", "en"])
def test_no_edit_splits_a_grapheme_cluster(code):
    parts = (
        "पर्यटक विभिन्न क्षेत्र ประเทศ น้ำตาลทราย ที่เดียว مُحَمَّدٌ السَّلام 👩🏽‍💻 🇩🇪 1️⃣ cafe\u0301 葛\U000e0100城"
    )
    parts = [*parts.split(), "\u0301", "\u200d", "\u0600", "payment", ".", ",", "?", *" " * 12]
    rng = random.Random(0)
    rows = ["".join(rng.choices(parts, k=rng.randint(3, 14))) for _ in range(80)]
    kinds = "typo,case,punctuation,spacing,variant,filler,disguise"
    _, texts = find_edits(rows, language=code, kinds=kinds)
    assert sum(len(text.options) for text in texts) > 100
    for text in texts:
        boundaries = {0, *accumulate(map(len, regex.findall(r"\X", text.original)))}
        for index, options in text.options.items():
            assert boundaries.issuperset(text.spans[index][1:])
            assert not any(
                regex.search(r"[\s\u200b]\p{M}", o) for o in options if index < len(text)
            )


@pytest.mark.parametrize(
    ("content", "is_message"),
    [("この川は北の山脈から海へ流れる。", False), ("明日の東京の天気予報", True)],
)
def test_a_short_fragment_is_a_message_and_a_short_sentence_is_not(content, is_message):
    edited = list_edited_texts(content, kinds="filler", language="ja")
    assert any(text.startswith("こんにちは") for text in edited) == is_message


def test_adding_a_language_takes_only_a_data_file(tmp_path, monkeypatch):
    shutil.copytree(language.DATA_DIRECTORY, tmp_path, dirs_exist_ok=True)
    (tmp_path / "ia.toml").write_text('[tables.chat]\nrules = "per favor > pf"\n')
    monkeypatch.setattr(language, "DATA_DIRECTORY", tmp_path)
    texts = list_edited_texts("adjuta me per favor", language="interlingua")
    assert {"adjuta me pf", "ADJUTA ME PER FAVOR"} <= set(texts)
