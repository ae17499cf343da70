import random

import numpy as np
import pytest
import torch
from toy_row import Row, make_word_vectors, make_words, tokenize

import wordflip
from wordflip.errors import InputError
from wordflip.methods.base import MINIMAL, Corpus
from wordflip.methods.wordblitz import AUGMENT_TEXTS, WordBlitz, _sample_unflipped
from wordflip.methods.wordblitz.substitute import Substitute
from wordflip.methods.wordblitz.tables import AttentionTables

FILLER = make_words(20).split()


def make_review(rng, cue):
    words = rng.sample(FILLER, 9)
    words.insert(rng.randrange(10), cue)
    return words


def make_corpus(victim_labeled):
    return Corpus(
        {}, [], [(tokenize(text), label) for text, label in victim_labeled], make_word_vectors(), 0
    )


def snapshots_equal(one, other):
    return all(np.array_equal(one[name], other[name]) for name in one)


@pytest.fixture(scope="module")
def corpus():
    rng, cues = random.Random(0), [("great", "kept"), ("awful", "flipped")] * 100
    return make_corpus((" ".join(make_review(rng, cue)), label) for cue, label in cues)


@pytest.fixture(scope="module")
def snapshot(corpus):
    return WordBlitz().learn(None, [], corpus)


def test_attention_finds_the_deciding_word(corpus, snapshot):
    model, rng = Substitute(snapshot, corpus.encoder), random.Random(1)
    texts = [make_review(rng, cue) for cue in ("great", "awful") * 10]
    tops = [words[model.compute_log_attention(words).argmax()] for words in texts]
    assert sum(word in ("great", "awful") for word in tops) >= 18
    assert np.exp(model.compute_log_attention(texts[0])).sum() == pytest.approx(1)


def test_the_first_try_edits_half_the_words_and_favours_the_attended_one(corpus, snapshot):
    search, hits = WordBlitz().searcher(snapshot, corpus), 0
    for seed in range(20):
        words = make_review(random.Random(seed), "great")
        cue = words.index("great")
        row = Row(" ".join(words), lambda edits, cue=cue: cue in edits, seed=seed)
        assert row.run(search(row.example)) == MINIMAL
        assert len(row.queried[0]) == 5
        hits += row.history[0].flipped
    assert hits >= 16


def test_the_start_widens_when_half_the_words_never_flip(corpus, snapshot):
    row = Row(make_words(10), lambda edits: len(edits) == 10, cap=10)
    row.run(WordBlitz().searcher(snapshot, corpus)(row.example))
    assert row.best


def test_training_is_deterministic_and_preserves_global_rng(corpus, snapshot):
    torch.manual_seed(7)
    before = torch.get_rng_state()
    with torch.no_grad():
        assert snapshots_equal(WordBlitz().learn(None, [], corpus), snapshot)
    assert torch.equal(torch.get_rng_state(), before)


def test_update_changes_word_and_position_weights():
    example = Row(make_words(4), None).example
    tables = AttentionTables(example, np.log([0.7, 0.1, 0.1, 0.1]), 5, 0.5, 0.3)
    first = dict(tables.positions)
    assert first[0] > first[1]
    tables.update(0, "waax", "waay", flipped=True)
    tables.update(1, "wabx", "waby", flipped=False)
    assert [tables.words[key] for key in [(0, "waax"), (0, "waay"), (1, "waby")]] == [1, 1.5, 0.5]
    assert [tables.positions[i] / first[i] for i in range(3)] == pytest.approx([0.7, 1.3, 1])


def test_recombination_takes_the_heavier_word_of_two_parents():
    tables = AttentionTables(Row(make_words(3), None).example, np.log([1 / 3] * 3), 5, 0.5, 0.3)
    tables.words.update({(0, "waax"): -30, (1, "wabx"): -30, (2, "wac"): -30})
    child = tables.recombine({0: "waax", 1: "wabx"}, {0: "waay", 2: "wacz"})
    assert child == {0: "waay", 2: "wacz"}


def test_augmentation_trains_on_a_bounded_sample_of_unflipped_texts(corpus, snapshot):
    row = Row(make_words(12), lambda edits: edits.get(0) == "waax" and len(edits) > 5, budget=600)
    row.run(WordBlitz().searcher(snapshot, corpus)(row.example))
    samples = _sample_unflipped([row.example], random.Random(0))
    flipped = [row.example.text.render(a.edits) for a in row.history if a.flipped]
    assert len(samples) == AUGMENT_TEXTS
    assert flipped and not {" ".join(words) for words, _ in samples} & set(flipped)

    copy = {name: array.copy() for name, array in snapshot.items()}
    assert not snapshots_equal(WordBlitz().learn(snapshot, [row.example], corpus), copy)
    assert snapshots_equal(snapshot, copy)
    assert snapshots_equal(WordBlitz(augment=False).learn(snapshot, [row.example], corpus), copy)


@pytest.mark.parametrize(("augment", "sizes"), [(True, [8, 16, 32, 44]), (False, [100])])
def test_passes_grow_and_cover_each_row_once(augment, sizes):
    passes = list(WordBlitz(augment=augment).passes(range(100), 50, 5000))
    assert [len(rows) for rows, _ in passes] == sizes
    assert [row for rows, _ in passes for row in rows] == list(range(100))


@pytest.mark.parametrize(
    "victim_labeled", [[], [("waa", "kept")], [("", "kept"), ("waa wab", "other")]]
)
def test_search_works_with_minimal_training_data(victim_labeled):
    row, corpus, method = (
        Row(make_words(6), lambda edits: 4 in edits),
        make_corpus(victim_labeled),
        WordBlitz(),
    )
    snapshot = method.learn(None, [row.example], corpus)
    assert row.run(method.searcher(snapshot, corpus)(row.example)) == MINIMAL
    after = method.learn(snapshot, [row.example], corpus)
    assert all(np.isfinite(after[name]).all() for name in after if name != "classes")


def test_position_rate_above_one_is_rejected():
    with pytest.raises(InputError, match="position_rate of wordblitz must be above 0 and below 1"):
        WordBlitz(position_rate=1.5)


def test_training_texts_are_counted_as_set_up_queries(tmp_path):
    rng, seen = random.Random(0), []
    train = tmp_path / "train.csv"
    lines = [f"{' '.join(make_review(rng, cue))},{cue}" for cue in ("great", "awful") * 30]
    train.write_text("\n".join(["text,label", *lines]), encoding="utf-8")

    def model(texts):
        seen.extend(texts)
        return ["great" if "great" in text else "awful" for text in texts]

    def summary(texts):
        seen.clear()
        return wordflip.attack(
            ["a great film", "an awful film"],
            model,
            method=WordBlitz(training_texts=texts),
            profile="paper",
            candidates={"great": ["fine"], "film": ["movie"]},
            train=train,
        ).summary

    few, many = summary(10), summary(40)
    assert many.setup_queries - few.setup_queries == 30
    assert many.flipped == 1
    assert many.model_calls == len(seen)
