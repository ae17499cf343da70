import random
import sqlite3
import zlib
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import truncnorm
from toy_row import Row, make_word_vectors, make_words
from toys import (
    TABLE,
    WORDS,
    RecordingVictim,
    attack,
    linear,
    make_keyword_victim,
    make_sentences,
    weight,
)

from wordflip import InputError
from wordflip.engine import examples
from wordflip.methods.base import MINIMAL, Corpus
from wordflip.methods.bayes import Bayes
from wordflip.methods.bayes.probit import compute_truncation
from wordflip.methods.steps import first_flip

TEXTS = make_sentences(40, 40)


def run_bayes(texts=TEXTS, model=linear, labels=None, **overrides):
    return attack(texts, model, labels, method="bayes", **overrides)


def can_flip(text, cap):
    sign = 1 if linear([text]) == ["pos"] else -1
    gains = [max(sign * (weight(w) - weight(new)) for new in TABLE[w]) for w in text.split()]
    return sum(sorted(gains)[-cap:]) > sign * sum(map(weight, text.split()))


@settings(derandomize=True, deadline=None)
@given(st.floats(-3, 3), st.floats(0.5, 9))
def test_observation_update_matches_truncated_normal(mean, variance):
    slope, curve = compute_truncation(mean, variance, 1)
    exact = truncnorm(-mean / variance**0.5, np.inf, mean, variance**0.5)
    assert mean + variance * slope == pytest.approx(exact.mean())
    assert variance - variance**2 * curve == pytest.approx(exact.var())


def test_flips_most_flippable_rows_and_matches_random_at_tenth_of_budget():
    flipped = run_bayes(budget=10).summary.flipped
    assert flipped >= 0.9 * sum(can_flip(text, 4) for text in TEXTS)
    assert flipped >= attack(TEXTS, budget=100).summary.flipped


def test_sharing_predictions_across_rows_increases_flips():
    assert (
        run_bayes(budget=6).summary.flipped
        > run_bayes(budget=6, option="share=false").summary.flipped
    )


@pytest.mark.parametrize("where", ["train", "file"])
def test_labelled_rows_help_and_cost_no_queries(where):
    more = make_sentences(600, 20, seed=1)
    model, baseline = RecordingVictim(), run_bayes(TEXTS[:20], budget=1).summary
    if where == "train":
        train = [{"text": t, "label": y} for t, y in zip(more, linear(more), strict=True)]
        informed = run_bayes(TEXTS[:20], model, budget=1, train=train).summary
        assert not set(more) & set(model.seen)
    else:
        more = make_sentences(600, 40, seed=1)
        informed = run_bayes(more, model, linear(more), budget=1, limit=20).summary
    assert informed.flipped > baseline.flipped
    assert informed.setup_queries <= 20 + 24 + 2 * informed.flipped


@pytest.mark.parametrize(
    ("labels", "option"), [(("negative", "positive"), "tone=0"), ("01", {}), ("10", {})]
)
def test_sentiment_prior_is_independent_of_label_names(labels, option):
    positive = ["splendid", "terrific", "lovely", "marvellous", "fabulous", "glorious"]
    negative = ["dreadful", "lousy", "dismal", "pathetic", "atrocious", "miserable"]
    neutral = ["long", "green", "recent", "french", "wooden", "annual", "square", "northern"]
    texts = [f"the film was {word}" for word in positive + negative]
    table = dict.fromkeys(positive + negative, (*neutral, "annoyed", "admirable"))

    def model(texts):
        words = (text.split()[-1] for text in texts)
        return [None if w in neutral else labels[w in (*positive, "admirable")] for w in words]

    def flips(option):
        return run_bayes(texts, model, budget=1, candidates=table, option=option).summary.flipped

    assert flips(option) == len(texts) > flips("names=0,tone=0")


def test_a_later_run_starts_from_an_earlier_one(tmp_path):
    run_bayes(budget=30, out=tmp_path / "first")
    fresh = make_sentences(20, 40, seed=2)
    warm = run_bayes(fresh, budget=1, start_from=tmp_path / "first").summary.flipped
    assert (
        warm
        >= 0.8 * sum(can_flip(text, 4) for text in fresh)
        > run_bayes(fresh, budget=1).summary.flipped
    )
    with pytest.raises(InputError, match="holds no run of bayes"):
        run_bayes(fresh, start_from=tmp_path)


def test_later_shards_inherit_evidence(monkeypatch):
    monkeypatch.setattr(examples, "MAX_SHARD_ROWS", 20)
    flips = run_bayes(make_sentences(60, 40), budget=20).flips
    first_flip_queries = [[f.first_flip_query for f in flips if f.row // 20 == n] for n in (0, 2)]
    assert max(first_flip_queries[1]) == 1 < max(first_flip_queries[0])


def test_store_keeps_only_last_snapshot(monkeypatch, tmp_path):
    monkeypatch.setattr(examples, "MAX_SHARD_ROWS", 10)
    first = run_bayes(budget=5, out=tmp_path)
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as db:
        assert db.execute("SELECT cohort FROM snapshots").fetchall() == [(3,)]
    assert run_bayes(budget=5, out=tmp_path).results == first.results


def test_shard_without_candidates_preserves_evidence(monkeypatch):
    monkeypatch.setattr(examples, "MAX_SHARD_ROWS", 20)

    def last_rows(between):
        texts = [*TEXTS[:20], *(between * n for n in range(1, 21)), *TEXTS[20:]]
        return run_bayes(texts, budget=5, option="texts=false").results[40:]

    # Empty rows belong to no shard.
    assert last_rows("?!") == last_rows("")


def test_summary_reports_sensitive_words_and_substitutions():
    run = run_bayes(budget=30)
    for found in run.summary.sensitive_words[:5]:
        assert (weight(found.word) > 0) == (found.label == "pos")
    swap = run.summary.sensitive_swaps[0]
    assert abs(weight(swap.before) - weight(swap.after)) > 100
    assert swap.flips > 0
    row = next(result for result in run.flips if result.label == "pos")
    learned, true = zip(
        *((w, weight(row.text[a:b])) for _, a, b, w in row.notes["weights"]), strict=True
    )
    assert np.corrcoef(learned, true)[0, 1] > 0.8


def test_minimizes_flips_and_stops_early_on_unflippable_rows():
    run = run_bayes(max_edit_rate=0.2)
    assert all(
        not can_flip(flip.text, len(flip.edits) - 2) for flip in run.flips if len(flip.edits) > 2
    )
    unflippable = run_bayes([*TEXTS, " ".join([max(WORDS, key=weight)] * 60)], budget=200).results[
        -1
    ]
    assert (unflippable.reason, unflippable.queries < 100) == ("a flip is unlikely", True)


def test_shrink_false_stops_at_first_flip():
    run = run_bayes(budget=30, option="shrink=false")
    assert all(flip.queries == flip.first_flip_query for flip in run.flips)
    assert "first flip" in {flip.reason for flip in run.flips}


def test_total_budget_prioritizes_probable_flips():
    prioritized = run_bayes(total_budget=300).summary
    assert prioritized.queries + prioritized.setup_queries <= 300
    assert prioritized.flipped > 2 * attack(TEXTS, total_budget=300).summary.flipped


def test_learner_accepts_queried_examples_and_another_shards_snapshot():
    corpus, snapshot = (
        Corpus({"kept": "kept", "flipped": "flipped"}, [], [], make_word_vectors(), 0),
        None,
    )
    for word_count in (5, 9):
        row = Row(make_words(word_count), lambda edits: 4 in edits)
        row.stop_reason, row.rejected_edits = None, set()
        row.run(first_flip([{0: "waax"}]))
        learner = Bayes().start_shard([row.example], corpus)
        snapshot = learner.learn(snapshot, [row.example], corpus)
        assert row.run(learner.searcher(snapshot, corpus)(row.example)) == MINIMAL
    empty = Bayes().start_shard([], corpus)
    assert empty.learn(snapshot, [], corpus) is snapshot
    assert empty.conclude(snapshot, [], corpus) == {}


def predict_intents(texts):
    def score(text, intent):
        return sum(zlib.crc32(f"{word}{intent}".encode()) % 100 for word in text.split())

    return [str(max(range(77), key=lambda intent: score(text, intent))) for text in texts]


def test_many_classes_that_no_original_has():
    texts = make_sentences(3, 30)
    classes = sorted(set(predict_intents(make_sentences(2000, 30))))
    run = run_bayes(texts, predict_intents, budget=20, classes=classes)
    assert run.summary.flipped == 3
    target = random.Random(0).choice(run.flips).adversarial_label
    assert {
        flip.adversarial_label
        for flip in run_bayes(texts, predict_intents, to_label=target, classes=classes).flips
    } == {target}


def test_pairs_and_chinese():
    assert (
        run_bayes([("a film", "a great film")], make_keyword_victim("great")).summary.flipped == 1
    )
    assert (
        run_bayes(
            ["这部电影非常精彩。"], make_keyword_victim("精彩"), candidates=None
        ).summary.flipped
        == 1
    )


def test_cap_decreases_after_long_flips_are_rejected():
    def at_most_four_edits(original, edited):
        return sum(a != b for a, b in zip(original.split(), edited.split(), strict=True)) <= 4

    run = run_bayes(make_sentences(10, 150), budget=30, check=at_most_four_edits)
    assert run.summary.flipped >= 0.7 * sum(can_flip(r.text, 4) for r in run.results) > 0
    assert run.summary.rejections <= 6 * 10
