import gzip

import pytest

from wordflip.candidates import load_candidates
from wordflip.errors import InputError
from wordflip.languages import ENGLISH

TABLE = "good\tfine\tso so\nthe\ta\n"


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        "\ufeff" + TABLE,
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        "\n good \tfine\t\tso so\t\n\t\t\nlonely\nthe\ta",
        "good\tfine\nthe\ta\nGood\tso so\tfine\n",
        '"good"\t"fine"\t"so so"\n"the"\t"a"\t""\n',
    ],
)
def test_reads_tables_in_common_formats(get_candidates, tmp_path, content):
    (tmp_path / "t.tsv").write_bytes(content.encode())
    actual = get_candidates(f"table:{tmp_path}/t.tsv", "the good film")
    assert actual == {"the": ("a",), "good": ("fine", "so so")}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"good,fine,nice\n", "Line 1 .* has no tab"),
        ("t.csv", b"good;fine\n", "Line 1 .* has no tab"),
        ("t.tsv", b"good\tfine\nbad poor\n", "Line 2 .* has no tab"),
        ("t.tsv", b"good\tfine, nice\n", "several replacements into one column"),
        ("t.tsv", b"good\tfine\n\tnice\tgrand\n", "Line 2 .* empty first column"),
        ("t.tsv", b"", "lists no replacements"),
        ("t.tsv", TABLE.encode("utf-16"), "not UTF-8"),
        ("t.tsv", TABLE.encode("utf-16-le"), "binary"),
        ("t.tsv.gz", gzip.compress(TABLE.encode())[:-9], "Cannot read"),
        ("t.zip", b"not a zip", "Cannot read"),
        pytest.param("t.tsv", b"a\t" * 600_000, "over 1,000,000 characters", id="endless"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_raises_input_error(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_candidates(f"table:{tmp_path / name}", ENGLISH)


def test_missing_file_or_a_invalid_mapping_raises_input_error(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*gone\.tsv"):
        load_candidates(f"table:{tmp_path}/gone.tsv", ENGLISH)
    with pytest.raises(InputError, match="list of strings"):
        load_candidates({"good": "fine"}, ENGLISH)


def test_identity_follows_the_content_and_not_the_path(tmp_path):
    identities = []
    for name, content in ("a", TABLE), ("b", TABLE), ("a", TABLE + "bad\tpoor\n"):
        (tmp_path / name).write_text(content)
        identities.append(load_candidates(f"table:{tmp_path / name}", ENGLISH).identity)
    assert identities[0] == identities[1] != identities[2]
    assert len({load_candidates({"a": [word]}, ENGLISH).identity for word in "bc"}) == 2


def test_character_applies_inside_words_and_its_parts_are_joined(get_candidates, tmp_path):
    (tmp_path / "t.tsv.gz").write_bytes(gzip.compress("精\t米 青\n精彩\t出色\n彩\t采\n".encode()))
    assert get_candidates(f"table:{tmp_path}/t.tsv.gz", "电影精彩") == {
        "精彩": ("出色", "米青彩", "精采")
    }


def test_apostrophes_and_accents_match_however_they_are_typed(get_candidates):
    actual = get_candidates({"don't": ["do not"], "café": ["bar"]}, "don’t cafe\u0301")
    assert list(actual.values()) == [("do not",), ("bar",)]
