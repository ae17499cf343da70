"""Label sets in files and data frames."""

import duckdb
import numpy as np
import pandas as pd
import pytest

from wordflip import InputError, load_rows

TEXTS = ["you won a prize", "see you at noon", "buy now you fool"]
EXPECTED = [["spam"], [], ["abuse", "spam"]]


def write_csv(path, header, cells):
    path.write_text("\n".join([f"text,{header}", *map(",".join, zip(TEXTS, cells, strict=True))]))
    return path


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("labels", ['"[""spam""]"', "[]", '"[""Spam"", ""abuse""]"'], {}),
        ("tags", ["['spam']", "[]", "['spam' 'abuse']"], {}),
        ("label", ["spam", "", "spam | abuse"], {"label_separator": "|"}),
        ("spam,abuse", ["1,0", "0,0", "1.0,TRUE"], {"label": "spam,abuse"}),
    ],
)
def test_csv_cells_become_sorted_sets(tmp_path, header, cells, options):
    assert load_rows(write_csv(tmp_path / "a.csv", header, cells), **options).labels == EXPECTED


def test_list_column_survives_each_format(tmp_path):
    frame = pd.DataFrame({"text": TEXTS, "labels": [["spam"], [], ["spam", "abuse"]]})
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    frame.to_json(tmp_path / "a.json")
    duckdb.read_json(str(tmp_path / "a.jsonl")).write_parquet(str(tmp_path / "a.parquet"))
    for source in (frame, *tmp_path.iterdir()):
        assert load_rows(source).labels == EXPECTED


def test_python_labels_may_be_sets_a_matrix_or_a_frame():
    matrix = np.array([[0, 1], [0, 0], [1, 1]])
    assert load_rows(TEXTS, [{"spam"}, (), None]).labels == [["spam"], [], None]
    assert load_rows(TEXTS, matrix).labels == [["1"], [], ["0", "1"]]
    assert load_rows(TEXTS, pd.DataFrame(matrix, columns=["abuse", "spam"])).labels == EXPECTED


def test_bracketed_class_name_is_not_a_list():
    assert load_rows(TEXTS, ["[1]", "two", "[OTHER]"]).labels == ["[1]", "two", "[OTHER]"]


def test_indicator_columns_need_the_label_option_and_flags(tmp_path):
    path = write_csv(tmp_path / "a.csv", "spam,abuse", ["1,0", "0,0", "1,1"])
    with pytest.raises(InputError, match="--label spam,abuse"):
        load_rows(path)
    write_csv(path, "spam,abuse", ["1,0", "0,0.4", "1,1"])
    with pytest.raises(InputError, match=r"Row 1 holds '0\.4' in the column 'abuse'"):
        load_rows(path, label="spam,abuse")
