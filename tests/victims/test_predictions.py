"""The rules that convert a model's output to labels, and models loaded from Python files."""

import enum
import threading
from collections import namedtuple
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from toys import attack

from wordflip import InputError, ModelError, load_rows
from wordflip.settings import ModelSettings
from wordflip.victims import load_victim, timeouts
from wordflip.victims.predictions import PredictionError, parse_predictions

Scored = namedtuple("Scored", "score label")
Sentiment = enum.Enum("Sentiment", {"POSITIVE": "pos"})
TEXTS, LABELS = ["good film", "bad film"], ["pos", "neg"]


def predict(model, inputs=TEXTS, **options):
    return load_victim(model, ModelSettings(**options)).labels(inputs)


@pytest.mark.parametrize(
    ("prediction", "expected"),
    [
        ((2, 0.9), "2"),
        ((0, 1.0), "0"),
        ([1, 0.9], "1"),
        ((np.int64(1), np.float32(0.4)), "1"),
        ((True, 0.9), "True"),
        (("pos", 1), "pos"),
        ([1, 1e-9], "0"),
        ([0.0, 0.4], "1"),
        ([-1.5, 2.5, 0.1], "1"),
        ([0, 0, 1], "2"),
        ("4.10", "4.10"),
        (4.0, "4"),
        (0.8, "1"),
        (b"pos", "pos"),
        (Sentiment.POSITIVE, "pos"),
        (pd.NA, None),
        ([float("nan"), 0.1], None),
        (Scored(0.9, "pos"), "pos"),
        ({"neg": 0.1, "pos": np.float32(0.9)}, "pos"),
        ({"score": 0.7, "schedule": 0.3}, "score"),
        (pd.Series({"neg": 0.1, "pos": 0.9}), "pos"),
        ({"sequence": "x", "labels": ["neg", "pos"], "scores": [0.2, 0.8]}, "pos"),
        ([{"label": "neg", "score": 0.2}, {"label": "pos", "score": 0.8}], "pos"),
        ([("neg", 0.2), ("pos", 0.8)], "pos"),
        ((("__label__pos",), np.array([0.9])), "pos"),
        (((), np.array([])), None),
        ({"prediction": 2, "probability": 0.9}, "2"),
        ({"class_id": 0, "confidence": 0.9}, "0"),
        ({"0": "pos"}, "pos"),
        (SimpleNamespace(cats={"neg": 0.3, "pos": 0.7}), "pos"),
    ],
)
@pytest.mark.parametrize("text_count", [1, 2, 3])
def test_prediction_is_parsed_at_any_batch_size(prediction, expected, text_count):
    for container in (list, tuple):
        output = container([prediction] * text_count)
        assert parse_predictions(output, text_count) == [expected] * text_count


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (([["__label__pos"], ["__label__neg"]], [np.array([0.9]), np.array([0.8])]), LABELS),
        (([["pos", "neg"], ["neg", "pos"]], np.array([[0.9, 0.1], [0.8, 0.2]])), LABELS),
        ((np.array([2, 1]), np.array([0.9, 0.8])), ["2", "1"]),
        ({"labels": LABELS, "scores": [0.6, 0.9]}, LABELS),
        ({"predictions": [{"label": "pos"}, {"label": "neg"}]}, LABELS),
        ({"logits": np.array([[0.1, 2.2], [1.5, -1.1]])}, ["1", "0"]),
        (pd.DataFrame({"neg": [0.1, 0.9], "pos": [0.9, 0.1]}), LABELS),
        (pd.DataFrame({"label": [2, 1], "score": [0.9, 0.9]}), ["2", "1"]),
        (pd.DataFrame({"p": [0.9, 0.1]}), ["1", "0"]),
        (pd.Series(LABELS, index=[7, 3], dtype="category"), LABELS),
    ],
)
def test_batch_output_is_split_into_predictions(output, expected):
    assert parse_predictions(output, 2) == expected


@pytest.mark.parametrize(
    ("prediction", "message"),
    [
        ({"positive": 0.02}, "threshold"),
        ({"score": 0.9}, "threshold"),
        ({"logits": [0.3]}, "one logit"),
        (3.7, "regression"),
        ([-2.5], "regression"),
        (np.array([2, 0.9]), "label and its confidence"),
        ((2, 90), "label and its confidence"),
        ({"labels": ["a", "b"], "scores": [0.9, 0.8]}, "multi-label"),
        (SimpleNamespace(cats={"a": 0.1, "b": 0.2}), "multi-label"),
        ({"error": "timeout"}, "Cannot read"),
        (object(), "Cannot read"),
    ],
)
def test_ambiguous_prediction_is_rejected_with_its_cause(prediction, message):
    with pytest.raises(PredictionError, match=message):
        parse_predictions([prediction], 1)


def test_decimal_labels_in_a_file_stay_distinct(tmp_path):
    (tmp_path / "data.csv").write_text("text,label\ngood film,4.1\nbad film,4.10\n")
    assert load_rows(tmp_path / "data.csv").labels == ["4.1", "4.10"]


def test_spacy_and_setfit_models_are_accepted_as_objects():
    documents = [SimpleNamespace(cats={"pos": p, "neg": 1 - p}) for p in (0.9, 0.2)]
    assert (
        predict(SimpleNamespace(pipe_names=["textcat"], pipe=lambda _: iter(documents))) == LABELS
    )
    setfit = SimpleNamespace(predict=lambda _: LABELS, multi_target_strategy=None)
    assert predict(setfit) == LABELS
    setfit.multi_target_strategy = "one-vs-rest"
    assert load_victim(setfit, ModelSettings()).is_multi_label


def test_sklearn_regressor_is_rejected():
    pipeline = make_pipeline(TfidfVectorizer(), Ridge()).fit(TEXTS, [0, 1])
    with pytest.raises(PredictionError, match="regression"):
        load_victim(pipeline, ModelSettings())


def test_column_transformer_receives_a_table():
    def fit_pipeline(table, column, **options):
        columns = ColumnTransformer([("words", TfidfVectorizer(), column)], **options)
        return make_pipeline(columns, LogisticRegression()).fit(table, LABELS)

    frame = pd.DataFrame({"stars": [5, 1], "review": TEXTS})
    assert predict(fit_pipeline(frame, "review")) == predict(fit_pipeline(frame, 1)) == LABELS
    assert predict(fit_pipeline(frame[["review"]].to_numpy(), 0)) == LABELS
    with pytest.raises(InputError, match="stars, review"):
        predict(fit_pipeline(frame, "review", remainder="passthrough"))


def test_joblib_file_imports_its_class_or_names_the_module(tmp_path):
    # A protocol 0 pickle of `module.Router()`, written without importing the module.
    for module in ("local_router", "absent_router"):
        (tmp_path / f"{module}.joblib").write_text(f"c{module}\nRouter\n(tR.")
    (tmp_path / "local_router.py").write_text("class Router:\n  def predict(self, x): return x")
    assert predict(f"sklearn:{tmp_path / 'local_router.joblib'}") == TEXTS
    with pytest.raises(InputError, match="No module named 'absent_router'"):
        predict(f"sklearn:{tmp_path / 'absent_router.joblib'}")
    joblib.dump({}, tmp_path / "dict.joblib")
    with pytest.raises(InputError, match="not a model"):
        predict(f"sklearn:{tmp_path / 'dict.joblib'}")


CLOSURES = """
def make(word):
    def route(texts): return [str(word in text) for text in texts]
    return route
first, second = make("good"), make("film")
"""


def test_python_model_is_named_by_its_spec_and_cannot_resume_after_an_edit(tmp_path):
    file = tmp_path / "routes.py"
    file.write_text(CLOSURES)
    for name in ("first", "second"):
        identity = load_victim(f"py:{file}:{name}", ModelSettings()).identity
        assert identity.startswith(f"py:routes.py:{name}@")
    attack(TEXTS, f"py:{file}:first", out=tmp_path / "out")
    file.write_text(CLOSURES.replace("film", "plot"))
    with pytest.raises(InputError, match="different run"):
        attack(TEXTS, f"py:{file}:first", out=tmp_path / "out")


PROCESS_POOL = """
from concurrent.futures import ProcessPoolExecutor
def classify(text): return LABEL
def predict(texts):
    with ProcessPoolExecutor(1) as pool: return list(pool.map(classify, texts))
"""


def test_python_models_with_one_file_name_each_run_in_a_process_pool(tmp_path):
    for label in LABELS:
        (tmp_path / label).mkdir()
        file = tmp_path / label / "pooled_model.py"
        file.write_text(PROCESS_POOL.replace("LABEL", repr(label)))
        assert predict(f"py:{file}:predict", ["x"]) == [label]


def test_hanging_model_times_out_or_is_logged(monkeypatch, caplog):
    released = threading.Event()

    def block(texts):
        released.wait(30)
        return texts

    with pytest.raises(ModelError, match=r"--timeout 0\.05 s"):
        predict(block, timeout=0.05)
    monkeypatch.setattr(timeouts, "WARNING_DELAY_SECONDS", 0.01)
    threading.Timer(0.5, released.set).start()
    assert predict(block) == predict(block, timeout=30) == TEXTS
    assert "has not returned" in caplog.text
