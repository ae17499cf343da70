import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import RecordingVictim, attack, make_keyword_victim, make_sentences, splice_edits

from wordflip.edits import apply_edits
from wordflip.languages import Tokenizer
from wordflip.text import compute_edit_cap


@settings(derandomize=True, deadline=None)
@given(st.text("ab AB.'’\n\u00a0😀很好<>@", max_size=40), st.data())
def test_rendering_is_splicing_the_described_edits(content, data):
    text = Tokenizer()(content)
    positions = st.sampled_from(range(len(text))) if len(text) else st.nothing()
    edits = data.draw(st.dictionaries(positions, st.text("xy ", max_size=5)))
    assert text.render({}) == content
    assert text.render(edits) == splice_edits(content, text.describe(edits))
    assert apply_edits(text.original, text.describe(edits)) == text.render(edits)


@pytest.mark.parametrize(
    ("text", "word", "expected"),
    [
        (
            "Older U.S. adults don't get GREAT care",
            "GREAT",
            "Older U.S. adults don't get FINE care",
        ),
        ("“Great”,\u00a0 c'est l'idéal ? 😀\n", "Great", "“Fine”,\u00a0 c'est l'idéal ? 😀\n"),
        ("artfully restrained in others", " in ", "artfully restrained among others"),
        (">>>>>>>> great film <<<<<<<<", "great", ">>>>>>>> fine film <<<<<<<<"),
        ("[UNK] great [MASK] <SPLIT>", "great", "[UNK] fine [MASK] <SPLIT>"),
    ],
)
def test_only_the_edit_changes(text, word, expected):
    candidates = {"great": ["fine"], "in": ["among"], "u": ["you"], "don": ["wear"]}
    assert (
        attack([text], make_keyword_victim(word), candidates=candidates).results[0].adversarial
        == expected
    )


def test_addresses_markup_and_brands_are_never_edited():
    text = "http://x.org/great great@x.org @great <great> {great} Great Wall"
    [result] = attack([text], make_keyword_victim("great"), protect="great wall").results
    assert (result.status, result.queries) == ("skipped", 0)


def test_offsets_stay_right_after_a_phrase():
    def model(texts):
        return ["neg" if "so so" in text and "tale" in text else "pos" for text in texts]

    candidates = {"bad": ["so so"], "story": ["tale"]}
    [flip] = attack(["a bad old story"], model, candidates=candidates, max_edit_rate=0.5).flips
    assert flip.adversarial == splice_edits(flip.text, flip.edits) == "a so so old tale"


def test_rows_with_nothing_to_edit_are_left_out_of_the_success_rate():
    model = RecordingVictim(make_keyword_victim("great"))
    run = attack(["", None, "😀😀", "สวัสดี", "great"], model, ["neg"] * 4 + ["pos"])
    assert [r.reason for r in run.results[:4]] == ["empty text"] * 2 + [
        "no word has a candidate"
    ] * 2
    assert (run.summary.skipped, run.summary.attacked, run.summary.success_rate) == (4, 1, 1.0)
    assert (run.summary.clean_accuracy, run.summary.accuracy_under_attack) == (1, 2 / 3)
    assert "" not in model.seen


def test_chinese_is_edited_without_an_option_or_added_spaces():
    [flip] = attack(["这部电影非常精彩。"], make_keyword_victim("精彩"), candidates=None).flips
    assert " " not in flip.adversarial
    assert flip.adversarial.startswith("这部电影非常")


def test_a_very_long_row_keeps_to_the_cap():
    [result] = attack([make_sentences(1, 5000)[0] + " " + "x" * 30], budget=20).results
    assert result.attacked
    assert len(result.edits) <= 500


@pytest.mark.parametrize(
    ("edit", "fields"),
    [("hypothesis", {"hypothesis"}), ("premise", {"premise"}), ("both", {"premise", "hypothesis"})],
)
def test_pairs_edit_the_chosen_field(edit, fields):
    def model(pairs):
        assert all(isinstance(pair, tuple) for pair in pairs)
        return ["yes" if str(pair).count("great") > 2 - len(fields) else "no" for pair in pairs]

    pair = ("a great film", "so great")
    [flip] = attack([pair], model, edit=edit, max_edit_rate=0.5).flips
    assert {edit.field for edit in flip.edits} == fields
    assert model([flip.adversarial]) == ["no"]


def test_the_cap_is_not_lost_to_rounding():
    assert [compute_edit_cap(0.29, 100), compute_edit_cap(0.1, 30), compute_edit_cap(0.1, 3)] == [
        29,
        3,
        1,
    ]
