"""Phrases, language detection and reader options, through `attack`."""

import pytest
from toys import attack, make_keyword_victim

from wordflip.errors import InputError

GERMAN = "Der Film war fast perfekt"


def test_a_listed_phrase_is_one_edit():
    candidates = {"apple pay": ["Samsung Pay"]}
    run = attack(
        ["add apple pay now"],
        make_keyword_victim("apple"),
        candidates=candidates,
        profile="natural",
    )
    assert [flip.adversarial for flip in run.flips] == ["add Samsung Pay now"]


def test_a_foreign_file_is_attacked_with_its_own_kinds():
    victim = make_keyword_victim("perfekt")
    [flip] = attack([GERMAN], victim, candidates=None, profile="natural", kinds=None).flips
    assert "synonym" not in {edit.kind for edit in flip.edits}


def test_requested_english_applies_english_candidates_to_any_row():
    victim = make_keyword_victim("fast")
    assert attack([GERMAN], victim, candidates="thesaurus", language="english").flips


@pytest.mark.parametrize("prefix", ["", "thesaurus,"])
def test_the_users_table_applies_in_any_language(tmp_path, prefix):
    (tmp_path / "de.tsv").write_text("fast\tbeinahe\n")
    candidates = f"{prefix}table:{tmp_path}/de.tsv"
    run = attack([GERMAN, "fast"], make_keyword_victim("fast"), candidates=candidates)
    assert [edit.after for flip in run.flips for edit in flip.edits] == ["beinahe"] * 2


def test_word_substitution_in_a_foreign_file_needs_the_users_candidates():
    with pytest.raises(InputError, match="neither English nor Chinese"):
        attack([GERMAN], make_keyword_victim("fast"), candidates=None)
    [flip] = attack([GERMAN], make_keyword_victim("fast"), candidates={"fast": ["beinahe"]}).flips
    assert flip.adversarial == "Der Film war beinahe perfekt"


def test_a_foreign_row_is_skipped_with_its_reason():
    run = attack(
        [GERMAN, "it is fast", "not that fast"], make_keyword_victim("fast"), candidates="thesaurus"
    )
    assert [result.status for result in run.results] == ["skipped", "flipped", "flipped"]
    assert "neither English nor Chinese" in run.results[0].reason


def test_reader_options_reach_the_reader(tmp_path):
    (tmp_path / "a.csv").write_text("text^label\n~a^ great film~^pos\n")
    [result] = attack(
        tmp_path / "a.csv", make_keyword_victim("great"), separator="^", quote="~"
    ).results
    assert result.text == "a^ great film"
