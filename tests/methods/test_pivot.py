import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import RecordingVictim, attack, make_keyword_victim

from wordflip import InputError
from wordflip.methods.pivot.bounds import compute_lower_bound, compute_upper_bound

TEXT = "the slow story has one great actor and a dark plot in a long film for a sad cold night"
# Replacements keep the deciding word inside them, so no search ends early.
NON_FLIPPING_CANDIDATES = {
    word: [f"{word}{n}" for n in "xyz"] for word in TEXT.split() if len(word) > 3
}


def run_pivot(model, seed=0, budget=100, **option):
    settings = {
        "candidates": NON_FLIPPING_CANDIDATES,
        "max_edit_rate": 0.25,
        "budget": budget,
        "seed": seed,
    }
    return attack([TEXT], model, method="pivot", option=option, **settings).results[0]


def predict_from_both_words(texts):
    return ["pos" if "great" in text and "dark" in text else "neg" for text in texts]


@settings(derandomize=True)
@given(st.integers(0, 60), st.integers(1, 60), st.floats(0.01, 15))
def test_divergence_at_bound_equals_exploration_rate(hits, misses, beta):
    trials = hits + misses
    mean, upper = hits / trials, compute_upper_bound(hits, trials, beta)
    assert compute_lower_bound(hits, trials, beta) <= mean + 1e-9 <= upper + 2e-9
    if upper < 0.99:
        parts = ((mean, upper), (1 - mean, 1 - upper))
        divergence = sum(p * math.log(p / q) for p, q in parts if p)
        assert divergence == pytest.approx(beta / trials, abs=1e-3)


def test_five_kept_labels_are_enough_to_cull():
    assert compute_lower_bound(5, 5, -math.log(0.85)) == pytest.approx(0.968, abs=1e-3)
    assert compute_lower_bound(4, 5, -math.log(0.85)) == pytest.approx(0.687, abs=1e-3)


def test_the_pivot_set_is_the_word_that_decides():
    found = [run_pivot(make_keyword_victim("great"), seed).notes for seed in range(10)]
    assert sum(notes["pivot_set"] == ["great"] for notes in found) >= 8
    last = found[0]["trace"][-1]
    assert (last["kept"], last["retention"], last["outcome"]) == (["great"], 1.0, "accepted")


@pytest.mark.parametrize("beam", [1, 3])
def test_pivot_set_grows_until_label_is_retained(beam):
    found = [
        run_pivot(predict_from_both_words, seed, 400, beam=beam).notes["pivot_set"]
        for seed in range(8)
    ]
    assert sum({"great", "dark"} <= set(words) for words in found) >= 6


def count_masked_queries(model, **option):
    counting = RecordingVictim(model)
    run_pivot(counting, **option)
    return sum("[UNK]" in text for text in set(counting.seen))


def test_bandit_respects_quota():
    assert 20 < count_masked_queries(predict_from_both_words, quota=0.3, tolerance=0.01) <= 30


def test_culling_skips_the_bandit():
    assert run_pivot(make_keyword_victim("")).notes["trace"][-1]["outcome"] == "culled"
    assert count_masked_queries(make_keyword_victim(""), tolerance=0.1) == 5
    assert count_masked_queries(make_keyword_victim(""), tolerance=0.1, culling=False) > 5


def test_bandit_and_tightening_add_masked_queries():
    neither = count_masked_queries(make_keyword_victim("great"), bandit=False, tighten=False)
    assert neither < count_masked_queries(make_keyword_victim("great"), bandit=False)
    assert neither < count_masked_queries(make_keyword_victim("great"), tighten=False)


def test_pivot_set_and_reuse_decide_the_order_of_words():
    def get_rankings(**option):
        return [
            run_pivot(make_keyword_victim("great"), seed, **option).notes["important"]
            for seed in range(6)
        ]

    great = TEXT.split().index("great")
    usual, shuffled = get_rankings(), get_rankings(pivot_set=False)
    assert sum(o[0] == great for o in shuffled) < sum(o[0] == great for o in usual)
    assert get_rankings(reuse=False) != usual


def test_without_the_dynamic_cap_edits_stop_at_the_base_rate():
    def get_max_edit_count(**option):
        model = RecordingVictim(make_keyword_victim(""))
        run_pivot(model, **option)
        edited = (zip(t.split(), TEXT.split(), strict=True) for t in model.seen if "UNK" not in t)
        return max(sum(a != b for a, b in pairs) for pairs in edited)

    assert (get_max_edit_count(), get_max_edit_count(dynamic_cap=False)) == (5, 2)


def test_the_most_similar_candidate_is_tried_first():
    candidates = {"great": ["carburetor", "excellent", "potato"]}
    [result] = attack(
        ["a great film"], make_keyword_victim("great"), method="pivot", candidates=candidates
    ).results
    assert result.adversarial == "a excellent film"


@pytest.mark.parametrize(
    ("option", "message"), [("beam=0", "beam"), ("bean=2", "Valid options: quota")]
)
def test_invalid_option_error_names_valid_options(option, message):
    with pytest.raises(InputError, match=message):
        attack([TEXT], method="pivot", option=option)
