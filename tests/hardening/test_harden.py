import json
import random
from collections import Counter

import joblib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from toys import WORDS, run_cli, splice_edits

import wordflip
from wordflip import InputError, ModelError
from wordflip.data.split import get_text_key, hold_out
from wordflip.hardening.augmented_data import AugmentedExample, Variant
from wordflip.hardening.hardening import (
    Change,
    Changes,
    RobustnessMetrics,
    find_regression,
    find_worst_class,
)
from wordflip.hardening.refit import Refitter
from wordflip.hardening.repairs import Repair
from wordflip.hardening.trainer import TrainingRound
from wordflip.settings.harden import HardenSettings
from wordflip.text import Edit
from wordflip.victims.sklearn import SklearnVictim

AUGMENT = {"repairs": "augmentation"}


def read_augmented_rows(hardening):
    return [json.loads(line) for line in hardening.data.read_text("utf-8").splitlines()]


def load_augmented(result, model, settings):
    """Return `model` retrained on the data, whichever repair was chosen."""
    examples = {}
    for line in read_augmented_rows(result):
        row, text = line["source_row"], line["text"]
        example = examples.setdefault(row, AugmentedExample(row, text, line["label"]))
        if line["edits"]:
            example.variants[text] = Variant("flip", 1, [Edit(**edit) for edit in line["edits"]])
    trainer = Refitter(model, model, SklearnVictim(model), HardenSettings.parse(settings), "")
    training = TrainingRound([*examples.values()], Repair(augmentation=True), None, 1, None, print)
    trainer.train(training, path := result.data.with_name("augmented.joblib"))
    return joblib.load(path)


def test_a_fresh_attack_halves_and_every_line_names_its_source(
    tmp_path, train, pipeline, fast_settings
):
    weights = pipeline[-1].coef_.copy()
    hardening = wordflip.harden(train, pipeline, out=tmp_path, **AUGMENT, **fast_settings)
    assert hardening.before.success_rate > 0.25
    assert hardening.after.success_rate <= hardening.before.success_rate / 2
    assert hardening.after.clean_accuracy == hardening.before.clean_accuracy == 1
    assert (pipeline[-1].coef_ == weights).all()
    assert b"wordflip" not in hardening.model.read_bytes()
    assert list(joblib.load(hardening.model).predict(["the grand film", "the dire film"])) == [
        "pos",
        "neg",
    ]
    lines = read_augmented_rows(hardening)
    assert Counter(line["origin"] for line in lines) == hardening.written
    assert hardening.written["flip"] and hardening.written["learned"]
    for line in lines:
        edits = [Edit(**edit) for edit in line["edits"]]
        assert splice_edits(train["text"][line["source_row"]], edits) == line["text"]
        assert train["label"][line["source_row"]] == line["label"]


def test_neither_measured_model_has_seen_a_held_out_row(tmp_path, train, fast_settings):
    train["text"] = [f"{text} row{n}" for n, text in enumerate(train["text"])]
    train = {name: column * 2 for name, column in train.items()}
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(*train.values())
    run = wordflip.attack(train, pipeline, **fast_settings)
    hardening = wordflip.harden(
        train, pipeline, out=tmp_path, flips=run, **AUGMENT, **fast_settings
    )
    held = {f"row{n % 100}" for n in hardening.held_out_rows}
    assert len(held) == 20 and hardening.held_out == 40
    assert held.isdisjoint(
        word for line in read_augmented_rows(hardening) for word in line["text"].split()
    )
    for path in ("2/model.joblib", "baseline.joblib"):
        assert held.isdisjoint(joblib.load(tmp_path / "rounds" / path)[0].vocabulary_)
    assert hardening.is_refitted and held <= joblib.load(hardening.model)[0].vocabulary_.keys()
    attacked = wordflip.Run.load(tmp_path / "after").results
    assert {result.text.split()[-1] for result in attacked} == held


def test_pairing_makes_substituted_word_weights_similar(tmp_path, fast_settings):
    """Here the replacement is common under the other label, which mere copies do not undo."""
    rng = random.Random(0)
    words = {"pos": ["great", "nice", "fun"], "neg": ["grand", "dull", "slow"], "none": ["so"]}
    labels = [*words] * 40
    texts = [f"{' '.join(rng.choices(words[x], k=2))} n{n}" for n, x in enumerate(labels)]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, labels)

    def gap(pairing):
        out = tmp_path / str(pairing)
        result = wordflip.harden(texts, labels=labels, out=out, **fast_settings)
        new = load_augmented(result, model, {"pairing": pairing})
        old, swapped = new.decision_function(["great n0", "grand n0"])
        return abs(old - swapped).max()

    assert gap(30) < gap(0) / 3


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(TfidfVectorizer(), LinearSVC()),
        make_pipeline(TfidfVectorizer(), MultinomialNB()),
        make_pipeline(TfidfVectorizer(), KNeighborsClassifier(15)),
        GridSearchCV(make_pipeline(TfidfVectorizer(), LinearSVC()), {"linearsvc__C": [1]}, cv=2),
    ],
)
def test_other_estimators_keep_their_numeric_labels(tmp_path, train, reviews, fast_settings, model):
    model = clone(model).fit(train["text"], [int(label == "pos") for label in train["label"]])
    names = {"label_map": {"pos": 1, "neg": 0}, "test": reviews(30, seed=1), "limit": 10}
    hardening = wordflip.harden(
        train, model, out=tmp_path, rounds=1, **names, **AUGMENT, **fast_settings
    )
    assert joblib.load(hardening.model).predict(["grand film", "dire film"]).tolist() == [1, 0]
    assert hardening.baseline == "your model, as given"
    assert (
        hardening.held_out == 30
        and hardening.after.attacked <= 10
        and hardening.after.clean_accuracy > 0.9
    )


@pytest.mark.parametrize("class_weight", ["balanced", {"rare": 9, "common": 1}])
@pytest.mark.parametrize("estimator", [LogisticRegression, LinearSVC, RidgeClassifier])
def test_class_weights_keep_their_meaning(tmp_path, fast_settings, estimator, class_weight):
    rng = random.Random(0)
    labels = (["common"] * 9 + ["rare"]) * 100
    odds = {"rare": [3] * 10 + [1] * 20, "common": [1] * 30}
    texts = [" ".join(rng.choices(WORDS, odds[label], k=10)) for label in labels]
    # Swaps keep a word's meaning here, so pairing alone gives no reason to lose recall.
    table = {word: [WORDS[index ^ 1]] for index, word in enumerate(WORDS)}
    model = make_pipeline(TfidfVectorizer(), estimator(class_weight=class_weight))
    model.fit(texts[:300], labels[:300])
    settings = (
        fast_settings | {"candidates": table, "round_rows": 20, "limit": 30, "rounds": 1} | AUGMENT
    )
    test = {"text": texts[300:], "label": labels[300:]}
    result = wordflip.harden(
        texts[:300], model, labels[:300], out=tmp_path, test=test, pairing=20, **settings
    )
    retrained = load_augmented(result, model, {"pairing": 20})
    old, new = (
        recall_score(labels[300:], m.predict(texts[300:]), average=None) for m in (model, retrained)
    )
    assert abs(new - old).max() < 0.04
    assert result.before.worst_class.recall == old.min()
    assert retrained[-1].class_weight == class_weight


def test_a_worse_model_is_rejected_for_the_original(
    tmp_path, train, reviews, pipeline, fast_settings
):
    train["label"].reverse()
    for _ in range(2):
        result = wordflip.harden(
            train, pipeline, out=tmp_path, test=reviews(20, seed=1), **AUGMENT, **fast_settings
        )
        assert result.rejection and result.after == result.before
        assert result.rejected.clean_accuracy < result.before.clean_accuracy
        assert (joblib.load(result.model)[-1].coef_ == pipeline[-1].coef_).all()


@pytest.mark.parametrize(
    ("clean", "attacked", "recall", "expected"),
    [
        (0.88, 0.7, 0.8, None),
        (0.95, 0.59, 0.9, "under attack is lower"),
        (0.8, 0.65, 0.8, "more clean accuracy"),
        (0.9, 0.7, 0.53, "class rare"),
    ],
)
def test_each_kind_of_regression_is_named(clean, attacked, recall, expected):
    def make_standing(clean, attacked, recall):
        worst = find_worst_class({"common": [True], "rare": [n < recall * 100 for n in range(100)]})
        return RobustnessMetrics.model_construct(
            clean_accuracy=clean, accuracy_under_attack=attacked, worst_class=worst
        )

    no_change = Change(value=0, interval=(-0.1, 0.1))
    changes = Changes(clean_accuracy=no_change, wrong_rate=no_change, kinds={})
    before, after = make_standing(0.9, 0.6, 0.87), make_standing(clean, attacked, recall)
    reason = find_regression(before, after, changes)
    assert expected in reason if expected else reason is None


def test_pairs_are_written_and_trained_as_pairs(tmp_path, train, fast_settings):
    pairs = [("a great premise", text) for text in train["text"]]
    features = make_column_transformer((TfidfVectorizer(), 0), (TfidfVectorizer(), 1))
    model = make_pipeline(features, LogisticRegression()).fit(pairs, train["label"])
    hardening = wordflip.harden(
        pairs, model, train["label"], out=tmp_path, rounds=1, **fast_settings
    )
    assert {line["premise"] for line in read_augmented_rows(hardening)} == {"a great premise"}
    assert hardening.after.flipped < hardening.before.flipped


def test_a_stopped_job_resumes_to_the_same_result(tmp_path, train, pipeline, fast_settings):
    fast_settings = fast_settings | AUGMENT

    def stop(now):
        if now.stage == "Round 2, training":
            raise KeyboardInterrupt

    whole = wordflip.harden(train, pipeline, out=tmp_path / "whole", **fast_settings)
    with pytest.raises(KeyboardInterrupt):
        wordflip.harden(train, pipeline, out=tmp_path / "cut", progress=stop, **fast_settings)
    first = tmp_path / "cut" / "rounds" / "1" / "model.joblib"
    trained = first.stat().st_mtime_ns
    resumed = wordflip.harden(train, pipeline, out=tmp_path / "cut", **fast_settings)
    assert first.stat().st_mtime_ns == trained
    assert (read_augmented_rows(resumed), resumed.after) == (
        read_augmented_rows(whole),
        whole.after,
    )
    assert (joblib.load(resumed.model)[-1].coef_ == joblib.load(whole.model)[-1].coef_).all()
    with pytest.raises(InputError, match="copies was 4, now 5"):
        wordflip.harden(train, pipeline, out=tmp_path / "cut", copies=5, **fast_settings)
    pipeline.set_params(logisticregression__alpha=9)
    with pytest.raises(InputError, match="model was"):
        wordflip.harden(train, pipeline, out=tmp_path / "cut", **fast_settings)


def test_a_model_that_cannot_be_retrained_gets_data(tmp_path, train, pipeline, fast_settings):
    hardening = wordflip.harden(train, pipeline.predict, out=tmp_path, **fast_settings)
    assert (hardening.model, hardening.written["original"]) == (None, 100)
    assert hardening.rejection and hardening.normalizer is None  # It cannot repair synonyms.
    assert wordflip.diff(tmp_path / "before", tmp_path / "after").change == 0
    flips = [line for line in read_augmented_rows(hardening) if line["origin"] == "flip"]
    assert flips and all(pipeline.predict([x["text"]])[0] != x["label"] for x in flips)


def test_with_no_model_the_constraint_filters_candidates(tmp_path):
    table = {"good": ["fine", "bad"], "not": ["very"]}
    texts = ["The food was good.", "It is not cheap."]
    options = {"profile": "natural", "kinds": "synonym", "candidates": table, "copies": 20}
    hardening = wordflip.harden(texts, labels=["pos", "neg"], out=tmp_path / "a", **options)
    assert [line["text"] for line in read_augmented_rows(hardening)] == [
        texts[0],
        "The food was fine.",
        texts[1],
    ]
    options["check"] = lambda original, edited: "fine" not in edited
    hardening = wordflip.harden(texts, labels=["pos", "neg"], out=tmp_path / "b", **options)
    assert (
        hardening.written == {"original": 2} and "No row could be edited" in hardening.warnings[0]
    )


def test_a_rejected_flip_and_its_substitution_are_excluded(
    tmp_path, train, reviews, pipeline, fast_settings
):
    run = wordflip.attack(reviews(40, seed=2), pipeline, out=tmp_path / "run", **fast_settings)
    bad = run.flips[0]
    verdicts = {"rejected": [{"row": bad.row, "adversarial": bad.adversarial}]}
    (tmp_path / "run" / "verdicts.json").write_text(json.dumps(verdicts))
    train["label"] = [label.upper() for label in train["label"]]
    hardening = wordflip.harden(
        train, out=tmp_path / "out", flips=tmp_path / "run", **fast_settings
    )
    flips = [line for line in read_augmented_rows(hardening) if line["origin"] == "flip"]
    assert [(x["source"], x["source_row"], x["text"]) for x in flips] == [
        ("flips", flip.row, flip.adversarial) for flip in run.flips[1:]
    ]
    assert {line["label"] for line in flips} <= {"POS", "NEG"}
    copies = [line["text"] for line in read_augmented_rows(hardening) if line["origin"] != "flip"]
    assert not any(bad.edits[0].after in text for text in copies)


def test_bad_input_is_refused_before_anything_is_written(tmp_path, train, pipeline, fast_settings):
    def refused(message, data=train, model=pipeline, **more):
        with pytest.raises(InputError, match=message):
            wordflip.harden(data, model, out=tmp_path, **fast_settings | more)

    refused("needs gold labels", train["text"])
    refused("has no label odd", train | {"label": ["odd", "neg"] * 50})
    refused("No training row has the label pos", train | {"label": ["neg"] * 100})
    refused("too few", {name: column[:4] for name, column in train.items()})
    refused("Every training row", test=train)
    refused("takes no start_from", start_from=tmp_path)
    refused("--rounds", rounds=0)
    refused("choose from characters", repairs="magic")
    refused("None of --repairs", model=pipeline.predict, repairs="characters")
    refused("--wrap expects a function", wrap=3)
    refused("--wrap needs a model", model=None, wrap=print)
    refused("lambda", model=pipeline.set_params(tfidfvectorizer__preprocessor=lambda text: text))
    assert not list(tmp_path.iterdir())
    (tmp_path / "model.joblib").write_text("mine")
    refused("already holds model.joblib", model=None)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_fit_that_fails_leaves_the_data(tmp_path, train, reviews, pipeline, fast_settings):
    pipeline.set_params(logisticregression__alpha=-1)
    with pytest.raises(ModelError, match="Training raised"):
        wordflip.harden(train, pipeline, out=tmp_path, test=reviews(10, seed=1), **fast_settings)
    assert (tmp_path / "augmented.jsonl").exists() and not (tmp_path / "model.joblib").exists()


def test_the_command_prints_the_table(tmp_path, train, reviews, pipeline):
    rows = map(",".join, zip(*train.values(), strict=True))
    (tmp_path / "train.csv").write_text("\n".join(["text,label", *rows]))
    (tmp_path / "swaps.tsv").write_text("\n".join(map("\t".join, reviews.swaps.items())))
    joblib.dump(pipeline, tmp_path / "model.joblib")
    arguments = "train.csv --model sklearn:model.joblib --out new --candidates table:swaps.tsv"
    fast_settings = "--profile paper --method random --no-similarity"
    hardening = run_cli("harden", *arguments.split(), *fast_settings.split(), cwd=tmp_path)
    assert hardening.returncode == 0, hardening.stderr
    after = json.loads((tmp_path / "new" / "hardening.json").read_text())["after"]
    assert "Worst class" in hardening.stdout
    assert "Inconclusive attack" in hardening.stdout  # Each row has one candidate.
    assert f"{after['flipped']} of {after['attacked']}" in hardening.stdout
    assert joblib.load(tmp_path / "new" / "model.joblib").predict(["grand film"]) == ["pos"]
    assert len(wordflip.data.load_rows(tmp_path / "new" / "augmented.jsonl").labels) > 100


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.text("aAb ", max_size=5), st.integers(0, 2))), st.integers(0, 9))
def test_a_split_is_seeded_and_respects_the_fraction(rows, seed):
    held, keys = hold_out(rows, 0.3, seed), {get_text_key(text) for text, _ in rows}
    assert held == hold_out(rows, 0.3, seed) and held <= keys
    assert 0.3 * len(keys) - 3 < len(held) <= 0.3 * len(keys)


def test_sound_and_shape_features_are_robust_to_respellings(tmp_path):
    texts, labels = ["很好吃", "味道好", "太难吃", "味道差"], ["pos", "pos", "neg", "neg"]
    model = make_pipeline(wordflip.SoundAndShape(), LogisticRegression()).fit(texts, labels)
    joblib.dump(model, tmp_path / "model.joblib")
    respelt = ["味道女子", "味道郝", "味道叉", "太南吃"]
    assert list(joblib.load(tmp_path / "model.joblib").predict(respelt)) == labels
    for options, same in (({"glyph": False}, "很郝吃"), ({"pinyin": False}, "很女子吃")):
        rows = wordflip.SoundAndShape(**options).fit(texts).transform(["很好吃", same]).toarray()
        assert rows[0].any() and (rows[0] == rows[1]).all()
