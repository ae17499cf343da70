import subprocess
import sys

import pytest

from wordflip.languages import RowIdentifier

ROWS = {
    "de": "Der Film war fast perfekt",
    "fr": "Le film est long et le pain est sale",
    "es": "La comida es terrible y muy cara",
    "pl": "Nie mogę zalogować się do mojego konta.",
    "sw": "Nimepoteza kadi yangu na ninahitaji mpya",
    "ru": "Я не могу войти в Google Play",
    "th": "อาหารร้านนี้อร่อยมาก good",
    "ja": "この映画はとても面白かった。",
    "ko": "카드를 잃어버렸는데 어떻게 해야 하나요?",
    "zh": "这部电影非常精彩。",
    "en": "I have lost my card",
}
ENGLISH_ROWS = [
    *("refund pls", "lol u r gr8 m8", "kubectl pod crashloop", "card declined", "😀"),
    *("omg sooo gud lmao", "Pedro Almodóvar at his best", "https://a.de/der/film/ist/gut"),
    *("We had the 豆腐 and it was the best", "flights from la guardia to jfk", "meh"),
]


@pytest.mark.parametrize(("code", "content"), ROWS.items())
def test_row_is_identified_in_any_file(code, content):
    for inputs in ([content], ENGLISH_ROWS, list(ROWS.values())):
        assert RowIdentifier(inputs).identify(content) == code


def test_short_rows_follow_their_file():
    rows = ["sehr gut", "fast perfekt", "zu teuer", "nie wieder", "Hotel", "👍"]
    assert set(map(RowIdentifier(rows).identify, rows)) == {"de"}
    assert RowIdentifier([ROWS["ja"]] * 3).identify("東京都") == "ja"


def test_english_title_does_not_make_a_row_english():
    row = "Spiele bitte The Best of the Rest"
    assert RowIdentifier([ROWS["de"], row]).identify(row) == "de"


def test_requested_language_applies_to_every_row():
    assert set(map(RowIdentifier(requested="Dutch").identify, ROWS.values())) == {"nl"}


def test_english_file_loads_neither_the_identifier_nor_icu():
    program = f"""
import sys
from wordflip.languages import RowIdentifier, Tokenizer
rows = {ENGLISH_ROWS!r}
tokenize = Tokenizer(identifier=RowIdentifier(rows))
print({{tokenize(row).language for row in rows}}, sys.modules.keys() & {{"py3langid", "icu4py"}})
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "{'en'} set()\n"
