import random

import pytest
import word_model
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import run_cli
from word_model import attack, predict

import wordflip
from wordflip import InputError, ModelError

TEXT = "honestly this was a great way to spend an evening"


def test_finds_the_deciding_word():
    found = wordflip.explain(TEXT, predict)
    assert (found.label, found.pivot_set, found.label_without) == ("pos", ["great"], "neg")
    nothing, kept = found.estimates
    assert nothing.interval[1] < 0.5 < 0.9 < kept.interval[0]
    assert found.conclusion.startswith("These words hold the label")


def test_finds_words_that_decide_together():
    found = wordflip.explain(TEXT, lambda texts: ["great" in t and "evening" in t for t in texts])
    assert sorted(found.pivot_set) == ["evening", "great"]


def test_claims_no_words_for_a_label_that_needs_none():
    found = wordflip.explain("just another film about a dog", predict)
    assert found.pivot_set == []
    assert found.conclusion.startswith("No word stands out")


def test_intervals_cover_the_truth_despite_selection_bias():
    """The model is a coin that ignores which words are kept, so every set retains 60%."""

    def coin(texts):
        return [t == text or random.Random(t).random() < 0.6 for t in texts]

    text = " ".join(f"word{a}{b}" for a in "abcde" for b in "abcdefgh")
    found = [wordflip.explain(text, coin, budget=120, seed=seed) for seed in range(60)]
    fresh = [e.estimates[-1] for e in found]
    assert sum(e.interval[0] <= 0.6 <= e.interval[1] for e in fresh) >= 54
    assert sum(e.retention for e in fresh) / 60 == pytest.approx(0.6, abs=0.04)
    assert sum(e.trace[-1]["retention"] for e in found) / 60 > 0.75


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.sampled_from(["great", "awful", "film", "很好", "😀"]), max_size=12),
    st.integers(20, 200),
)
def test_query_count_is_exact_and_within_budget(words, budget):
    seen = []

    def model(texts):
        seen.extend(texts)
        return predict(texts)

    text = " ".join(["nice", *words])
    found = wordflip.explain(text, model, budget=budget)
    assert found.queries == len(seen) <= budget
    [parts] = found.split_at_pivots()
    assert "".join(parts) == text
    assert sorted(parts[1::2]) == sorted(found.pivot_set)


def test_protected_words_and_the_premise_are_never_masked():
    seen = []

    def model(pairs):
        seen.extend(pairs)
        return predict(pairs)

    found = wordflip.explain(("a premise", TEXT), model, protect="evening")
    assert found.split_at_pivots() == [["a premise"], ["honestly this was a ", "great", TEXT[25:]]]
    assert all(premise == "a premise" and "evening" in rest for premise, rest in seen)


def test_invalid_input_raises_a_clear_error(tmp_path):
    with pytest.raises(InputError, match="no word"):
        wordflip.explain("?! 😀", predict)
    with pytest.raises(InputError, match="--budget"):
        wordflip.explain(TEXT, predict, budget=3)
    with pytest.raises(ModelError, match="no label"):
        wordflip.explain(TEXT, lambda texts: [None] * len(texts))
    run = attack(tmp_path, [TEXT], out=tmp_path / "run")
    with pytest.raises(InputError, match="new --out"):
        wordflip.explain(TEXT, predict, out=run.folder)


def test_cli_prints_explanation(tmp_path):
    model = f"py:{word_model.__file__}:predict"
    done = run_cli("explain", TEXT, "--model", model, "--out", tmp_path, cwd=tmp_path)
    assert "was a [great] way" in done.stdout, done.stderr
    assert "95% interval" in done.stdout
    assert "<mark>great</mark>" in (tmp_path / "report.html").read_text("utf-8")
