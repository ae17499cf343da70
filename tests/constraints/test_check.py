import pytest
from toys import make_keyword_victim

import wordflip
from wordflip import hub
from wordflip.constraints.natural import NaturalConstraint
from wordflip.constraints.natural.check import (
    EDITS_TOO_CLOSE,
    LOW_CONTEXT_SCORE,
    LOW_JOINT_CONFIDENCE,
    MEANING_CHANGED,
)
from wordflip.constraints.user import USER_REJECTION
from wordflip.errors import InputError
from wordflip.languages import Tokenizer

FAST_SETTINGS = {"method": "random", "similarity": False}


def make_flip(content, **substitutions):
    text = Tokenizer(article_agreement=True)(content)
    return text, {
        i: substitutions[word] for i, word in enumerate(text.words) if word in substitutions
    }


def test_violations_are_batch_independent_and_need_no_model_once_cached(monkeypatch):
    flips = [
        make_flip("It was a great film with a fine cast.", great="excellent", film="movie"),
        make_flip("The film gave him insight into her life.", film="movie", insight="perception"),
        make_flip("The soup was hot when it arrived.", hot="sweet"),
        make_flip("A film, a film, a film, a film, a film, a film, a film, a film.", film="movie"),
        make_flip("味道周到", 味道="味到", 周到="周道"),
        make_flip("The \ud800 [MASK] was a terrible film.", film="movie"),
    ]
    violations = NaturalConstraint().validate_flips(flips)
    assert [v and (v.reason, list(v.positions)) for v in violations] == [
        None,
        (LOW_CONTEXT_SCORE, [4]),
        (MEANING_CHANGED, [3]),
        (LOW_JOINT_CONFIDENCE, []),
        (EDITS_TOO_CLOSE, []),
        None,
    ]
    monkeypatch.delattr(hub, "load_model")
    assert [NaturalConstraint().validate_flips([one])[0] for one in flips] == violations


def test_default_finds_a_synonym_and_corrects_its_article():
    run = wordflip.attack(
        ["An awful film, by any measure."],
        make_keyword_victim("awful"),
        kinds="synonym",
        **FAST_SETTINGS,
    )
    [result] = run.results
    assert result.status == "flipped"
    [edit] = result.edits
    assert result.adversarial == f"{edit.after} film, by any measure."
    assert edit.before == ("An awful" if edit.after.startswith("A ") else "awful")


def test_antonym_is_a_flip_only_under_the_paper_profile():
    texts = ["the result is unthinkable", "A classy film."]
    table = {"unthinkable": ["imaginable"], "classy": ["fancy"]}

    def model(items):
        return ["b" if "imaginable" in item or "fancy" in item else "a" for item in items]

    def get_flipped_rows(**settings):
        return [f.row for f in wordflip.attack(texts, model, candidates=table, **settings).flips]

    assert get_flipped_rows(**FAST_SETTINGS) == [1]
    assert get_flipped_rows(profile="paper", **FAST_SETTINGS) == [0, 1]


def test_chinese_flip_reports_its_kind():
    run = wordflip.attack(
        ["这部电影非常精彩。"], make_keyword_victim("精彩"), candidates="split", **FAST_SETTINGS
    )
    assert [(f.adversarial, f.kind) for f in run.flips] == [("这部电影非常米青彩。", "split")]


CUSTOM = {"profile": "paper", "candidates": {"great": ["grand", "fine", "big"]}, **FAST_SETTINGS}


def test_users_check_rejects_and_the_search_continues(tmp_path):
    (file := tmp_path / "rules.py").write_text("def keeps(old, new):\n    return 'big' in new\n")
    for check in (f"py:{file}:keeps", lambda old, new: old == "A great film" and "big" in new):
        [result] = wordflip.attack(
            ["A great film"], make_keyword_victim("great"), check=check, **CUSTOM
        ).results
        assert result.adversarial == "A big film"
    run = wordflip.attack(
        ["A great film"], make_keyword_victim("great"), check=lambda *_: False, **CUSTOM
    )
    assert (run.summary.success_rate, run.summary.any_change_rate) == (0, 1)
    assert {rejection.reason for rejection in run.results[0].rejected} == {USER_REJECTION}


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("strict", "py:FILE.py:FUNCTION"),
        (lambda old, new: 0.2, "returned 0.2"),
        (lambda text: True, "raised TypeError"),
    ],
)
def test_invalid_check_raises_input_error(check, message):
    with pytest.raises(InputError, match=message):
        wordflip.attack(["A great film"], make_keyword_victim("great"), check=check, **CUSTOM)
