"""Label sets from functions, pipelines, services and language models."""

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from tagging import CLASSES, SETTINGS, make_tickets, tag_texts
from victims.services import run_server

import wordflip
from wordflip.settings import ModelSettings
from wordflip.victims import load_victim
from wordflip.victims.predictions import OutputFormat, PredictionError, parse_predictions
from wordflip.victims.prompted.answers import LabelSetParser

NAMES = ["a", "b", "c"]
TEXTS = make_tickets(16)
LABELS = tag_texts(TEXTS)


@pytest.mark.parametrize(
    ("prediction", "is_declared", "expected"),
    [
        (["c", "a"], False, ["a", "c"]),
        (["a"], False, ["a"]),
        ([], False, []),
        ({2, 0}, False, ["0", "2"]),
        ({"labels": ["b", "a"]}, False, ["a", "b"]),
        ([1, 0, 1], False, ["a", "c"]),
        ({"a": True, "b": False, "c": True}, False, ["a", "c"]),
        (None, True, None),
        ([0, 1, 0], True, ["b"]),
        ([0, 1], True, ["a", "b"]),
        ([0.9, 0.5, 0.6], True, ["a", "c"]),
        ({"a": 0.2, "b": 0.1}, True, []),
        ({"logits": [0.1, -0.1, 3]}, True, ["a", "c"]),
        ([{"label": "a", "score": 0.2}], True, []),
        ({"labels": ["b", "a"], "scores": [0.9, 0.8]}, True, ["a", "b"]),
    ],
)
@pytest.mark.parametrize("text_count", [1, 2, 3])
def test_prediction_is_parsed_at_any_batch_size(prediction, is_declared, expected, text_count):
    for container in (list, tuple):
        output, output_format = (
            container([prediction] * text_count),
            OutputFormat(is_declared, NAMES),
        )
        assert parse_predictions(output, text_count, output_format) == [expected] * text_count


def test_matrices_and_frames_are_read_by_column():
    matrix, output_format = np.array([[1, 0, 1], [0, 0, 0]]), OutputFormat(classes=NAMES)
    for output in (matrix, sparse.csr_array(matrix), pd.DataFrame(matrix, columns=NAMES)):
        assert parse_predictions(output, 2, output_format) == [["a", "c"], []]
    assert parse_predictions(np.array([["a"], ["b"]]), 2) == ["a", "b"]


@pytest.mark.parametrize(
    ("output", "output_format", "message"),
    [
        ([[], [3, 7]], OutputFormat(), "--multi-label"),
        ([[2.5, -1.0, 0.1]], OutputFormat(True), "outside 0 to 1"),
        ([[1, 1, 0, 0]], OutputFormat(True, NAMES), "4 columns, and --classes names 3"),
    ],
)
def test_ambiguous_output_is_rejected(output, output_format, message):
    with pytest.raises(PredictionError, match=message):
        parse_predictions(output, len(output), output_format)


@pytest.mark.parametrize(
    "estimator",
    [
        OneVsRestClassifier(LogisticRegression()),
        MultiOutputClassifier(LogisticRegression()),
        KNeighborsClassifier(1),
    ],
)
def test_sklearn_columns_are_named_by_the_binarizer_or_classes(tmp_path, estimator):
    binarizer = MultiLabelBinarizer()
    pipeline = make_pipeline(CountVectorizer(), estimator)
    pipeline.fit(TEXTS, binarizer.fit_transform(LABELS))
    joblib.dump({"model": pipeline, "binarizer": binarizer}, tmp_path / "model.joblib")
    for model, classes in [
        (pipeline, binarizer.classes_.tolist()),
        ((pipeline, binarizer), ()),
        (f"sklearn:{tmp_path / 'model.joblib'}", ()),
    ]:
        assert load_victim(model, ModelSettings(classes=classes)).labels(TEXTS) == LABELS
    with pytest.raises(wordflip.InputError, match="--classes"):
        wordflip.attack(TEXTS, pipeline, LABELS, **SETTINGS)


def test_service_with_one_hot_and_other_rows_is_multi_label():
    def respond(request):
        [tags] = tag_texts([request.body["text"]])
        return {"label": {tag: tag in tags for tag in CLASSES}}

    with run_server(respond) as server:
        run = wordflip.attack(TEXTS[1:5], server.url, **SETTINGS | {"budget": 3})
    assert [result.label for result in run.results] == LABELS[1:5]


def test_chat_model_is_asked_for_every_label():
    def respond(request):
        prompt = request.body["messages"][0]["content"]
        [tags] = tag_texts([prompt]) if "every label that applies" in prompt else [["?"]]
        return {"choices": [{"message": {"content": ", ".join(tags) or "None."}}]}

    with run_server(respond) as server:
        settings = SETTINGS | {"base_url": server.url, "budget": 3}
        run = wordflip.attack(TEXTS[:5], "openai:tagger", LABELS[:5], **settings)
    assert [result.predicted for result in run.results] == LABELS[:5]


@pytest.mark.parametrize(
    ("completion", "expected"),
    [
        ("Labels: Login and billing.", ["billing", "login"]),
        ("<think>not login</think>\n- shipping\n- billing\n\nBecause.", ["billing", "shipping"]),
        ('```json\n["login"]\n```', ["login"]),
        ('{"reason": "login", "labels": []}', []),
        ('{"billing": true, "login": false}', ["billing"]),
        ("none", []),
        ("", None),
        ("billing, but not login", None),
        ("billing, refunds", None),
    ],
)
def test_completion_is_a_list_of_labels_or_an_abstention(completion, expected):
    assert LabelSetParser(CLASSES).parse(completion) == expected
