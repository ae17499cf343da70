import random

import pytest
from toys import RecordingVictim, splice_edits

import wordflip
from wordflip import InputError, ModelError
from wordflip.methods import METHODS

TOPICS = {
    "billing": ["invoice", "payment", "receipt"],
    "delivery": ["parcel", "courier", "tracking"],
    "account": ["password", "username", "profile"],
}
OTHER_WORDS = [
    "about",
    "yesterday",
    "morning",
    "another",
    "question",
    "problem",
    "before",
    "during",
    "little",
    "really",
]
KINDS = "typo,case,spacing,filler,punctuation"


def predict_topic(texts):
    """Keywords decide, and capitals hide them."""

    def predict(words):
        scores = {topic: sum(map(words.count, keywords)) for topic, keywords in TOPICS.items()}
        return max(scores, key=scores.get) if any(scores.values()) else "account"

    return [predict(text.replace(".", " ").split()) for text in texts]


def create_rows(count, length=8, keyword_count=1):
    rng = random.Random(0)
    labels = [list(TOPICS)[n % 3] for n in range(count)]
    texts = []
    for label in labels:
        words = rng.choices(OTHER_WORDS, k=length)
        indices = rng.sample(range(0, length, 3), keyword_count)
        for index, keyword in zip(indices, rng.sample(TOPICS[label], keyword_count), strict=True):
            words[index] = keyword
        texts.append(" ".join(["i", "have", *words]))
    return texts, labels


def attack(rows, model=predict_topic, **settings):
    texts, labels = rows
    return wordflip.attack(texts, model, labels, **{"kinds": KINDS, "similarity": False} | settings)


@pytest.fixture(scope="module")
def run():
    return attack(create_rows(60))


def test_each_kind_has_its_own_flip_and_rates(run):
    assert run.summary.flipped == 40
    for row in run.flips:
        assert {"typo", "case"} <= {flip.kind for flip in row.flips}
        assert (row.adversarial, row.edits) == (row.flips[0].adversarial, row.flips[0].edits)
        for flip in row.flips:
            assert splice_edits(row.text, flip.edits) == flip.adversarial
            assert predict_topic([flip.adversarial]) == [flip.adversarial_label] != [row.label]
    kinds, classes = run.summary.kinds, run.summary.classes
    assert (kinds["typo"].rows, kinds["typo"].flipped, kinds["filler"].flipped) == (60, 40, 0)
    assert kinds["filler"].everyday_rate == 0 < kinds["typo"].everyday_rate < 0.25
    assert (classes["billing"].success_rate, classes["account"].success_rate) == (1, 0)


def test_fragility_ranks_the_rows_that_flip_first(run):
    flipped = [row.fragility for row in run.flips]
    survived = [row.fragility for row in run.results if row.status == "survived"]
    assert 0 <= max(survived) < min(flipped) <= max(flipped) <= 1


def test_ranked_order_beats_a_random_one():
    rows = create_rows(90)
    ranked, unranked = (attack(rows, kinds="typo", budget=2, method=m) for m in ("bayes", "random"))
    assert ranked.summary.flipped >= max(54, 2 * unranked.summary.flipped)


def test_edits_are_combined_where_no_single_one_flips():
    run = attack(create_rows(12, length=30, keyword_count=2), kinds="typo,spacing")
    assert run.summary.flipped == 8
    assert min(len(row.edits) for row in run.flips) <= 2 <= max(len(row.edits) for row in run.flips)


@pytest.mark.parametrize("budget", [1, 7, 16, 40])
@pytest.mark.parametrize("total_budget", [None, 150])
def test_budgets_cap_all_kinds_and_stages_together(budget, total_budget):
    model = RecordingVictim(predict_topic)
    run = attack(create_rows(9, 24, 2), model, budget=budget, total_budget=total_budget)
    assert max(row.queries for row in run.results) <= budget
    assert len(model.seen) <= run.summary.queries + run.summary.setup_queries
    assert len(model.seen) <= (total_budget or len(model.seen))


@pytest.mark.parametrize("fraction", [0.2, 0.5, 0.9])
def test_batch_size_and_interruption_change_nothing(tmp_path, fraction):
    rows = create_rows(9, 24, 2)
    whole = attack(rows, RecordingVictim(predict_topic), budget=40)

    def predict_until_limit(texts):
        if len(model.seen) > fraction * whole.summary.model_calls:
            raise ConnectionError
        return predict_topic(texts)

    model = RecordingVictim(predict_until_limit)
    with pytest.raises(ModelError):
        attack(rows, model, budget=40, out=tmp_path, batch_size=3)
    model.model = predict_topic
    assert attack(rows, model, budget=40, out=tmp_path).results == whole.results


def test_later_runs_start_from_an_earlier_one(tmp_path):
    attack(create_rows(9, 24, 2), budget=30, out=tmp_path)
    assert attack(create_rows(12, 24, 2), budget=30, start_from=tmp_path).flips


@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs_on_the_everyday_kinds(method):
    run = attack(create_rows(3, length=3), method=method, kinds="typo,case,filler", budget=60)
    assert run.summary.flipped == 2
    assert all(predict_topic([row.adversarial]) != [row.label] for row in run.flips)


def test_per_class_samples_each_label():
    run = attack(create_rows(30), per_class=2, budget=1, method="random")
    assert sorted(row.label for row in run.results) == sorted([*TOPICS] * 2)
    with pytest.raises(InputError, match="--per-class needs labels"):
        attack((["a text"], None), per_class=2)


def test_rows_that_a_function_leaves_alone_do_not_make_the_run_inconclusive():
    run = attack(create_rows(30), kinds=lambda text: text.replace("invoice", "bill"))
    assert run.summary.conclusive
    assert 0 < run.summary.flipped == run.summary.attacked < 10
