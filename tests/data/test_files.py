import csv
import gzip
import io
import json
import subprocess
import sys

import duckdb
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordflip.data import Rows, limits, load_rows
from wordflip.errors import InputError

TEXTS = [
    "A warm, funny film.",
    'The so-called "twist" is dull',
    "Café scenes drag on",
    "I loved it\nfrom the start",
    "Too long; too loud",
    "Great cast and a fine score",
]
LABELS = ["pos", "neg", "neg", "pos", "neg", "pos"]
CLEAN = Rows(TEXTS, LABELS)
BODY = [list(row) for row in zip(TEXTS, LABELS, strict=True)]
TABLE = [["text", "label"], *BODY]
RECORDS = [{"text": text, "label": label} for text, label in BODY]
FRAME = pd.DataFrame(RECORDS)


def write_csv(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def create_workbook(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")

    def load(content, name="rows.csv", **options):
        path = directory / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_rows(path, **options)

    return load


GRIDS = {
    "plain": TABLE,
    "no header": BODY,
    "unusual names": [["blurb", "mood"], *BODY],
    "names in another case": [[" Review Text", "LABEL "], *BODY],
    "label first": [row[::-1] for row in TABLE],
    "title": [["Reviews"], *TABLE],
    "padded title": [["Reviews, March", ""], ["Exported", "2024-03-01"], ["", ""], *TABLE],
    "title over unusual names": [["Reviews"], ["blurb", "mood"], *BODY],
    "title and no header": [["March export", ""], ["", ""], *BODY],
    "empty rows": [[], *TABLE[:3], ["", ""], [], *TABLE[3:], [" ", ""]],
    "empty columns": [["", text, "", label, ""] for text, label in TABLE],
    "joined files": [*TABLE[:4], TABLE[0], *TABLE[4:]],
    "pandas index": [["", *TABLE[0]], *([n, *row] for n, row in enumerate(BODY))],
    "pandas numbers": [[0, 1], *BODY],
    "ids and dates": [[n, f"2024-03-0{n % 2 + 1}", *row] for n, row in enumerate(BODY, 1)],
}


@pytest.mark.parametrize("grid", GRIDS)
def test_every_layout_loads_the_expected_rows(load, grid):
    for delimiter in ",;\t|":
        for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL):
            assert load(write_csv(GRIDS[grid], delimiter=delimiter, quoting=quoting)) == CLEAN
    assert load(create_workbook(data=GRIDS[grid]), "rows.xlsx") == CLEAN


FILES = {
    "bom.csv": "\ufeff" + write_csv(TABLE),
    "unix.CSV": write_csv(TABLE, lineterminator="\n").rstrip(),
    "mac.csv": write_csv(TABLE, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "doubled-returns.csv": write_csv(TABLE, lineterminator="\r\r\n"),
    "declared.csv": "sep=;\r\n" + write_csv(TABLE, delimiter=";"),
    "excel.txt": write_csv(TABLE, delimiter="\t"),
    "commas.txt": write_csv(TABLE),
    "records.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "arrays.json": json.dumps(TABLE),
    "lists.json": json.dumps({"text": TEXTS, "label": LABELS}),
    "keys.json": json.dumps([{"Text": TEXTS[0], "LABEL": "pos"}, *RECORDS[1:]]),
    **{f"{way}.json": FRAME.to_json(orient=way) for way in ("columns", "index", "split", "table")},
    "lines.jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "lines.json": "\n".join(map(json.dumps, RECORDS)),
    "no-suffix": "\n".join(map(json.dumps, RECORDS)),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_loads_the_expected_rows_gzipped_or_not(load, name):
    assert load(FILES[name], name) == CLEAN
    assert load(gzip.compress(FILES[name].encode()), name + ".GZ") == CLEAN


def test_parquet_with_typed_and_nested_columns(load, tmp_path):
    path = tmp_path / "rows.parquet"
    duckdb.sql(
        "SELECT [0.5, 1] AS vector, now() AS seen, * FROM "
        "(VALUES ('007', true), (NULL, false), (' a ', NULL)) AS t(text, label)"
    ).write_parquet(str(path))
    expected = Rows(["007", "", " a "], ["True", "False", None])
    assert load_rows(path) == expected
    assert load(gzip.compress(path.read_bytes()), "[a]*.parquet.gz") == expected


def test_the_sheet_with_the_texts_is_found(load):
    book = create_workbook(cover=[["Exported in March"]], hidden=TABLE[:2], data=TABLE)
    assert load(book, "rows.xlsx") == CLEAN
    with pytest.raises(InputError, match="'train', 'test'"):
        load(create_workbook(train=TABLE, test=TABLE), "rows.xlsx")


def test_numbers_in_a_sheet_lose_their_decimal_point(load):
    book = create_workbook(data=[["text", "label"], [1984, 1], ["fine", 0]])
    assert load(book, "rows.xlsx") == Rows(["1984", "fine"], ["1", "0"])


def test_one_text_a_line_is_taken_as_written(load):
    texts = [
        "Awful",
        '"Quoted"',
        "Slow, but fun, too",
        "summary",
        " a\u2028b\x0c ",
        "It cost 1,000",
    ]
    assert load("\r\n".join(texts) + "\n\n", "lines.txt") == Rows(texts, None)
    assert load("Text\n" + "\n".join(texts), "lines.txt") == Rows(texts, None)


def test_a_single_column_keeps_its_commas_and_every_row(load):
    texts = ["A slow but fine film", "Dull, and long", "summary", "I loved all of it", "Fun"]
    for top in ("", "review\n", "March export\n\ntext\n"):
        assert load(top + "\n".join(texts)) == Rows(texts, None)


def test_cells_stay_as_written_and_blanks_keep_their_row(load):
    rows = load("text,label\nNA,1.0\nnull,0\n007,1\n  padded ,NA\n,0\nno label,\n")
    assert rows.inputs == ["NA", "null", "007", "  padded ", "", "no label"]
    assert rows.labels == ["1", "0", "1", None, "0", None]


def test_a_space_after_each_comma_is_no_part_of_the_text(load):
    assert load('label, text\na, Good fun\nb, "Bad, dull"\n').inputs == ["Good fun", "Bad, dull"]


@pytest.mark.parametrize("separator", ",\t")
def test_stray_quotes_are_text(load, separator):
    texts = ['"Great" film', '"Never closed', 'A 5" screen', "plain", '"Good" or "bad"']
    rows = load("\n".join(f"{text}{separator}label" for text in ["text", *texts]))
    assert rows.inputs == texts


def test_quotes_on_different_rows_never_merge_them(load):
    content = 'text,label\n"Opens here,pos\nplain,neg\nwide as 5",neg\n"Both",pos\nlast,neg\n'
    texts = ['"Opens here', "plain", 'wide as 5"', '"Both"', "last"]
    assert load(content.replace(",", "\t")).inputs == texts
    with pytest.raises(InputError, match="quote on line 2"):
        load(content)


@pytest.mark.parametrize(
    "first",
    [
        "Awful,neg",
        "Okay,neutral",
        "What is this about?,question",
        "A rare and odd case,neutral",
        "Not rated yet,",
    ],
)
def test_a_first_data_row_is_no_header(load, first):
    assert load(f"{first}\n{write_csv(BODY)}").inputs == [first.split(",")[0], *TEXTS]


def test_two_rows_are_enough_with_known_classes(load):
    assert load("Good film,1\nBad film,0\n") == Rows(["Good film", "Bad film"], ["1", "0"])


def test_a_separator_at_the_end_of_a_row_adds_no_column(load):
    assert load("text,label\ngood,pos,\nbad,neg\n") == Rows(["good", "bad"], ["pos", "neg"])


def test_a_header_may_share_its_name_with_a_class(load):
    rows = load("text,spam\nWin now,spam\nSee you,ham\nCall me,ham\nFree cash,spam\n")
    assert rows.labels == ["spam", "ham", "ham", "spam"]


def test_an_ambiguous_first_row_is_resolved_by_name_or_number(load):
    content = "blurb\nA warm and funny film\nFar too long for me\n"
    with pytest.raises(InputError, match="line 1 is a header or data"):
        load(content)
    assert len(load(content, text=["Blurb"]).inputs) == 2
    assert len(load(content, text=["1"]).inputs) == 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,label\ngood,pos\nslow, dull,neg\n", "Line 3 has 3 cell"),
        ("a.csv", 'text,label\n"a\nb",pos\ncut in\ntwo,neg\n', "Line 4 has 1 cell"),
        ("a.csv", "It is good,pos\nSlow, dull,neg\nSad, slow, long,neg\n", "Line 2 has 3 cell"),
        ("a.csv", "A fine old film,n/a\nFar too long,0\nI loved it,1\n", "header or data"),
        ("a.csv", "text,label,notes\ngood,pos,\nslow, dull,neg,\n", "Line 3 has 4 cell"),
        ("a.csv", "", "no data rows"),
        ("a.csv", "text,label\n", "no data rows"),
        ("a.csv", write_csv(TABLE).encode("cp1252"), "--encoding"),
        ("a.csv", write_csv(TABLE).encode("utf-16"), "--encoding"),
        ("a.csv", "text\ngood\n".encode("utf-16-le"), "--encoding"),
        ("a.csv.gz", gzip.compress(b"text\ngood\n")[:-9], "cannot be read"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "line 3"),
        ("a.jsonl", '{"text": "cut \\ud83d"}', "Row 0 holds"),
        ("a.jsonl", '{"text": "a", "label": {"x": 1}}', "where a label belongs"),
        ("a.json", json.dumps({"train": RECORDS, "test": RECORDS}), "'train', 'test'"),
        ("a.parquet", "text\ngood\n", "Parquet"),
        ("a.xlsx", "text\ngood\n", "workbook"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_bad_files_name_the_file_and_the_cause(load, name, content, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        load(content, name)


def test_other_encodings_are_read_when_named(load):
    for encoding in ("cp1252", "utf-16"):
        assert load(write_csv(TABLE).encode(encoding), encoding=encoding) == CLEAN
    with pytest.raises(InputError, match="no text encoding called 'klingon'"):
        load(write_csv(TABLE), encoding="klingon")


def test_limits(load, monkeypatch):
    longest = "a" * limits.MAX_ROW_CHARACTERS
    assert load(f'text,label\n"{longest}",x\n').inputs == [longest]
    with pytest.raises(InputError, match="Row 1 has 200,001 characters"):
        load(f"text,label\nshort,x\n{longest}a,x\n")
    with pytest.raises(InputError, match="2,002 columns"):
        load("text,label" + ",x" * limits.MAX_COLUMNS)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10_000)
    big = b"some text\n" * 2_000
    for content in (big, gzip.compress(big), create_workbook(data=TABLE * 100)):
        with pytest.raises(InputError, match="more than 10,000 bytes"):
            load(content)


def test_a_csv_file_needs_no_heavy_import(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("text,label\ngood,pos\n")
    code = (
        "import sys; from wordflip.data import load_rows; load_rows(sys.argv[1]); "
        "print(sys.modules.keys() & {'duckdb', 'pandas', 'python_calamine', 'torch'})"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True) == "set()\n"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.tuples(st.text('ab1 ,;|"\n\r中'), st.sampled_from(["pos", "neg"])), min_size=1),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_csv_writer_output_round_trips(load, rows, delimiter, quoting):
    content = write_csv([("text", "label"), *rows], delimiter=delimiter, quoting=quoting)
    assert load(content) == Rows(*map(list, zip(*rows, strict=True)))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from([*',\t"\n\r []{}:1', "text", "label", '"text"', "a b c", "sep="])),
    st.sampled_from(["a.csv", "a.txt", "a.json"]),
)
def test_any_file_gives_rows_or_a_message(load, pieces, name):
    try:
        rows = load("".join(pieces), name)
    except InputError as error:
        assert name in str(error)
    else:
        assert rows.inputs
        assert rows.labels is None or len(rows.labels) == len(rows.inputs)


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.train"])
@pytest.mark.parametrize(
    "template",
    [
        "__label__{1} {0}",
        "__label__{1}\t{0}",
        "__label__{1}\xa0{0}",
        "__label__{1} , {0}",
        "{0} __label__{1}",
    ],
)
def test_fasttext_lines_are_labelled(load, name, template):
    expected = Rows(["a great, great movie", "dull"], ["pos", "neg"])
    content = "\r\n\r\n".join(map(template.format, expected.inputs, expected.labels, strict=True))
    assert load(content, name) == expected


@pytest.mark.parametrize("separator", ";,\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("header", [[], [["text", "label"]]])
def test_single_quotes_are_detected(load, separator, quoting, header):
    texts = [f"one{separator} two", "it's a fine film", "far too long"]
    rows = [*header, *zip(texts, LABELS, strict=False)]
    content = write_csv(rows, delimiter=separator, quotechar="'", quoting=quoting)
    assert load(content) == Rows(texts, LABELS[:3])


def test_apostrophes_and_padding_are_not_quoting(load):
    assert load("text,label\n'Tis good,pos\n'Jaws',neg\nthe kids',pos\n").inputs == [
        "'Tis good",
        "'Jaws'",
        "the kids'",
    ]
    assert load('text,label\n"a, b" ,pos\nc,neg\n').inputs == ["a, b", "c"]


def test_separator_and_quote_override_detection(load):
    assert load(write_csv(BODY, delimiter="^", quotechar="~"), separator="^", quote="~") == CLEAN
    assert load('"a b"\tpos\n"c d"\tneg', separator="tab", quote="none").inputs == [
        '"a b"',
        '"c d"',
    ]
    assert load("text\na,1\nb,0\n", separator="none") == Rows(["a,1", "b,0"], None)
    for options in ({"separator": "ab"}, {"quote": "\n"}, {"separator": '"'}):
        with pytest.raises(InputError, match=r"--separator|--quote"):
            load("text\na\n", **options)


@pytest.mark.parametrize(
    "footer", [["Total", 400], ["TOTAL:", "1,200"], ["Grand total", ""], ["(6 rows)"], ["合计", 6]]
)
def test_a_footer_is_skipped(load, footer):
    assert load(write_csv([*TABLE, footer])) == CLEAN
    assert load(create_workbook(data=[*TABLE, [], footer]), "rows.xlsx") == CLEAN


@pytest.mark.parametrize("last", ["Total,1", "Average,0", "Total disaster,5", "Total,neg"])
def test_a_last_data_row_is_not_a_footer(load, last):
    assert len(load(f"text,label\ngood,1\nbad,0\n{last}").inputs) == 3


def create_xlsx(rows, cells=(), merged_range=None):
    book, output = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for reference, value in cells:
        book.active[reference] = value
    if merged_range:
        book.active.merge_cells(merged_range)
    book.save(output)
    return output.getvalue()


def test_a_merged_label_applies_to_each_row(load):
    assert load(create_xlsx(TABLE, merged_range="B3:B4"), "a.xlsx") == CLEAN
    assert load(create_xlsx([["Reviews"], *TABLE], merged_range="A1:B1"), "a.xlsx") == CLEAN


def test_an_unsaved_formula_is_refused_only_in_a_used_column(load):
    for reference in ("A3", "B3", "B7"):
        with pytest.raises(InputError, match=f"Cell {reference} .* no saved value"):
            load(create_xlsx(TABLE, [(reference, "=A2")]), "a.xlsx")
    cells = [("C1", "length"), ("C2", "=LEN(A2)"), ("A8", "Total"), ("B8", "=COUNTA(B2:B7)")]
    assert load(create_xlsx(TABLE, cells), "a.xlsx") == CLEAN


@pytest.mark.parametrize("reference", ["CQ1048576", "XFD1048576", "A1048576", "XFD500"])
def test_a_distant_stray_cell_is_refused_by_reference(load, reference):
    with pytest.raises(InputError, match=reference):
        load(create_xlsx(TABLE, [(reference, "x")]), "a.xlsx")
