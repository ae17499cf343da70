import pytest
from toys import (
    TABLE,
    RecordingVictim,
    attack,
    linear,
    make_keyword_victim,
    make_sentences,
    splice_edits,
)

from wordflip import ModelError
from wordflip.methods import METHODS

pytestmark = pytest.mark.parametrize("method", METHODS)


def test_flips_the_deciding_word_and_keeps_the_spacing(method):
    run = attack(
        ["A great  film!"],
        make_keyword_victim("great"),
        method=method,
        candidates={"great": ["fine"]},
    )
    [result] = run.results
    assert (result.status, result.adversarial, result.reason) == (
        "flipped",
        "A fine  film!",
        "minimal",
    )


@pytest.mark.parametrize("budget", [1, 2, 5, 100])
def test_counts_every_query_and_reports_only_real_flips(method, budget):
    model = RecordingVictim()
    run = attack(make_sentences(4, 30), model, method=method, budget=budget)
    summary = run.summary
    assert summary.attacked == 4
    assert len(model.seen) == summary.model_calls <= summary.queries + summary.setup_queries
    assert all(result.queries <= budget for result in run.results)
    assert budget < 100 or run.flips
    for flip in run.flips:
        assert linear([flip.adversarial]) == [flip.adversarial_label] != [flip.label]
        assert splice_edits(flip.text, flip.edits) == flip.adversarial
        assert 1 <= len(flip.edits) <= 3
        assert all(edit.after in TABLE[edit.before] for edit in flip.edits)
        assert flip.first_flip_query <= flip.queries


def test_short_rows_get_one_edit(method):
    texts = [text for length in (3, 9, 14, 19) for text in make_sentences(3, length)]
    run = attack(texts, method=method, budget=40)
    assert run.flips
    assert {len(flip.edits) for flip in run.flips} == {1}


def test_unflippable_row_exhausts_candidates(method):
    [result] = attack(make_sentences(1, 5), make_keyword_victim(""), method=method).results
    assert (result.status, result.reason) == ("survived", "candidates ran out")


def test_finds_two_words_that_must_change_together(method):
    def model(texts):
        return ["neg" if "fine" in text and "picture" in text else "pos" for text in texts]

    text = "a great movie with a slow start" + " and so on" * 5
    candidates = {"great": ["fine", "grand"], "movie": ["film", "picture"], "slow": ["lazy"]}
    [result] = attack([text], model, method=method, candidates=candidates).results
    assert [edit.after for edit in result.edits] == ["fine", "picture"]


def test_protected_words_reach_the_model_in_every_query(method):
    model = RecordingVictim()
    texts = [f"{text} Acme https://example.com/good" for text in make_sentences(2, 20)]
    candidates = TABLE | {"acme": ["apex"]}
    attack(texts, model, method=method, candidates=candidates, protect="acme", budget=30)
    assert all(text.endswith(" Acme https://example.com/good") for text in model.seen)


def test_total_budget_is_a_hard_cap(method):
    model = RecordingVictim()
    run = attack(make_sentences(12, 30), model, method=method, total_budget=70)
    assert 35 < len(model.seen) <= run.summary.queries + run.summary.setup_queries <= 70


def test_batch_size_and_interruption_change_nothing(method, tmp_path):
    texts, settings = make_sentences(10, 25), {"method": method, "budget": 25}
    expected = attack(texts, RecordingVictim(), **settings)
    assert attack(texts, batch_size=1, **settings).results == expected.results

    def predict_then_fail(batch):
        if len(model.seen) > expected.summary.model_calls * 0.6:
            raise ConnectionError
        return linear(batch)

    model = RecordingVictim(predict_then_fail)
    with pytest.raises(ModelError):
        attack(texts, model, out=tmp_path, batch_size=3, **settings)
    model.model = linear
    resumed = attack(texts, model, out=tmp_path, **settings)
    assert resumed.results == expected.results
    # One batch in flight, and the spot check of the query log.
    assert resumed.summary.model_calls == len(model.seen) <= expected.summary.model_calls + 3 + 10
