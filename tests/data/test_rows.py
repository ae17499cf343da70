from enum import Enum

import numpy as np
import pandas as pd
import pytest

from wordflip.data import Rows, load_rows, normalize_label
from wordflip.errors import InputError

TEXTS = ["A warm film", "Far too long", "I loved it", "Dull and slow", "A fine cast", "Not for me"]
LABELS = ["up", "down"] * 3


@pytest.mark.parametrize(
    ("expected", "values"),
    [
        (
            "1",
            [1, 1.0, "1.0", " 1 ", "1.000e+00", "1E+00", np.int64(1), np.float32(1), np.array(1)],
        ),
        ("0", [0, -0.0, "0.00"]),
        ("100", [100.0, "100.0", "100"]),
        ("0.5", [0.5, "0.5"]),
        ("0.50", ["0.50"]),
        ("007", ["007"]),
        ("True", [True, np.True_]),
        ("pos", ["pos\n", b"pos", np.str_("pos"), Enum("Mood", {"UP": "pos"}).UP]),
        (None, [None, "", " \t", float("nan"), np.float32("nan"), pd.NA, pd.NaT]),
    ],
)
def test_label_text(expected, values):
    assert [normalize_label(value) for value in values] == [expected] * len(values)


def test_labels_in_mixed_case_take_their_most_frequent_spelling():
    rows = load_rows(TEXTS, ["POS", "pos", "Pos ", "pos", "NA", None])
    assert rows.labels == ["pos", "pos", "pos", "pos", "NA", None]


@pytest.mark.parametrize("kind", [list, tuple, iter, np.array, pd.Series])
def test_sequences_of_texts_and_pairs(kind):
    assert load_rows(kind(["a", "b"]), kind([1, 0])) == Rows(["a", "b"], ["1", "0"])
    assert load_rows(kind([("a", "b"), ("c", "d")])) == Rows([("a", "b"), ("c", "d")], None)


def test_frames_and_dicts_with_nulls():
    records = [{"Text": "a", "Label": 1}, {"Text": None, "Label": 0}, {"Text": "c"}]
    frame = pd.DataFrame(records, index=[7, 3, 5])
    for data in (records, frame, frame.convert_dtypes(), frame.to_dict("list")):
        assert load_rows(data) == Rows(["a", "", "c"], ["1", "0", None])


def test_pairs_are_found_or_chosen():
    pairs = list(zip(TEXTS, TEXTS[::-1], strict=True))
    table = {"Sentence 2": TEXTS[::-1], "sentence_1": TEXTS, "gold_label": LABELS}
    assert load_rows(table) == Rows(pairs, LABELS)
    for text in (["a", "B"], ["a, b"], ["1", "2"]):
        assert load_rows({"a": TEXTS, "b": TEXTS[::-1]}, text=text) == Rows(pairs, None)


@pytest.mark.parametrize(
    ("others", "labels"),
    [
        ({"mood": LABELS, "id": range(6), "createdAt": ["May"] * 6}, LABELS),
        ({"label": LABELS, "category": ["a", "b", "c"] * 2, "rating": [1, 5] * 3}, LABELS),
        ({"toxic": [0, 1] * 3}, ["0", "1"] * 3),
        ({"class_id": [0, 1] * 3}, ["0", "1"] * 3),
        ({"n": range(6), "when": ["2024-03-01", "2024-03-02"] * 3, "user_id": [0, 1] * 3}, None),
        ({"label": [None] * 6}, None),
    ],
)
def test_obvious_columns_are_found(others, labels):
    assert load_rows({**others, "blurb": TEXTS}) == Rows(TEXTS, labels)


@pytest.mark.parametrize(
    "others",
    [
        {"rating": [0, 1] * 3},
        {"overall": [1, 5, 5, 1, 2, 5]},
        {"predicted": LABELS},
        {"status": ["checked"] * 6},
        {"mood": LABELS, "shop": LABELS},
        {"sentiment": LABELS, "category": LABELS},
    ],
)
def test_an_ambiguous_label_column_raises(others):
    table, name = {"text": TEXTS, **others}, next(iter(others))
    with pytest.raises(InputError, match=f"1 'text', 2 '{name}'.*--label"):
        load_rows(table)
    assert load_rows(table, label=name.upper()).labels == [str(value) for value in others[name]]
    assert load_rows(table, label="none").labels is None


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("A warm film. " * 50, {}, "put it in a list"),
        ([], {}, "no data rows"),
        (7, {}, "must be a list"),
        (set(TEXTS), {}, "must be a list"),
        (["a", ("b", "c")], {}, "Row 1 holds a tuple"),
        (list(zip(TEXTS, LABELS, strict=True)), {}, r"\(text, label\) pairs"),
        (TEXTS, {"labels": [1]}, "6 rows but 1 labels"),
        (TEXTS, {"labels": "label"}, "labels must be a list"),
        ({"a": TEXTS, "b": TEXTS}, {}, "1 'a', 2 'b'.*--text"),
        ({"a": TEXTS, "b": TEXTS}, {"text": ["c"]}, "--text 'c' matches no column.*1 'a'"),
        ({"a": TEXTS}, {"text": ["a"], "label": "a"}, "both name"),
        ({"a": TEXTS}, {"text": ["a,a,a"]}, "two for a pair"),
        ({"text": TEXTS, "label": [1]}, {}, "same number of rows"),
    ],
)
def test_invalid_input_errors_name_the_cause(data, options, message):
    with pytest.raises(InputError, match=message):
        load_rows(data, **options)
