"""How the pages show users' texts and edits, in a real browser."""

import pytest
from page_actions import download_file, fits_viewport, read_csv, reject_listed_flips
from saved_runs import make_finding, make_flip, make_result, save_run
from word_model import attack, predict

from wordflip.reports.page import format_label
from wordflip.runs.findings import Rule

MARKUP = "</script><!--<script>alert(1)</script><img src=x.png onerror=alert(2)>\"'&amp;{{7*7}}"
UNUSUAL_TEXTS = [
    f"{MARKUP} great {MARKUP}",
    "😀😀 𝒳 great \u2028 很好\r\n\ttabs  kept \x00\x1b",
    "=1+1 great",
    "\u202eright to left great " + "w" * 200,
    "an awful __proto__ nice",
]
ARABIC = "أريد استرجاع المبلغ من PayPal اليوم"


def predict_markup_labels(texts):
    return [{"pos": MARKUP, "neg": "=SUM(1)"}[label] for label in predict(texts)]


predict_markup_labels.__name__ = f"</title>{MARKUP}"


def open_flips(open_report, directory, edits, width=1280):
    results = [
        make_result(row, text, flips=[make_flip(text, before, after, start=start)])
        for row, (text, before, after, start) in enumerate(edits)
    ]
    page = open_report(save_run(directory, results).folder, width)
    page.select_option("#order", "row")
    return page


@pytest.mark.parametrize("pairs", [False, True])
def test_markup_stays_text_on_a_phone_and_in_both_files(open_report, tmp_path, pairs):
    texts = [(MARKUP, text) for text in UNUSUAL_TEXTS] if pairs else UNUSUAL_TEXTS
    run = attack(tmp_path, texts, predict_markup_labels, out=tmp_path / "run")
    assert len(run.flips) == len(UNUSUAL_TEXTS)
    page = open_report(run.folder, 360)
    assert page.locator("img").count() == 0
    assert "</title></script>" in page.title()
    assert MARKUP in page.text_content("#by-class")
    page.select_option("#order", "row")
    while (fold := page.locator("#flips .text button")).count():
        fold.first.click()
    assert page.locator("#flips .before").all_text_contents() == UNUSUAL_TEXTS
    edited = [flip.adversarial[1] if pairs else flip.adversarial for flip in run.flips]
    assert page.locator("#flips .after").all_text_contents() == edited
    assert fits_viewport(page)

    run.to_csv(tmp_path / "python.csv")
    exported = read_csv(download_file(page, "#export", tmp_path / "page.csv"))
    assert exported == read_csv(tmp_path / "python.csv")

    reject_listed_flips(page, range(len(UNUSUAL_TEXTS)))
    download_file(page, "#save", run.folder / "verdicts.json")
    assert run.load_accepted_flips() == []


def test_markup_stays_text_in_findings_ids_and_groups(open_report, tmp_path):
    flips = [make_flip(f"{MARKUP} card", "card", "crad")]
    results = [make_result(0, f"{MARKUP} card", flips=flips, id=MARKUP, groups={MARKUP: MARKUP})]
    finding = make_finding(results, Rule("typo"), f"`{MARKUP}` {MARKUP}")
    page = open_report(save_run(tmp_path, results, findings=[finding]).folder, 390)
    assert page.locator("img").count() == 0
    assert f"{MARKUP} {MARKUP}" in page.inner_text(".finding h3")
    assert f"id {MARKUP} · {MARKUP}: {MARKUP}" in page.inner_text("#flips")
    assert fits_viewport(page)


def test_every_edit_is_visible(open_report, tmp_path, width):
    cases = {
        ("top up", " ", "\u00a0", None): ("␣", "NBSP"),
        ("top up", " ", "  ", None): ("␣", "␣␣"),
        ("top up", "", " ", 4): ("", "␣"),
        ("top up", "top up", "topup", None): ("top␣up", "topup"),
        ("top up", "", "\n", 6): ("", "↵"),
        ("free", "free", "fr\u200bee", None): ("free", "frZWSPee"),
        ("free", "free", "fr\u2060ee", None): ("free", "frU+2060ee"),
        ("free", "free", "fr\u0435e", None): ("free", "fr\u0435eU+0435"),
        ("my card", "", "Hi there, ", 0): ("", "Hi there, "),
        ("my card", "", " ✌️", 7): ("", " ✌️"),
        ("my card?", "?", "", None): ("?", ""),
        ("my card", "my card", "MY CARD", None): ("my card", "MY CARD"),
        ("My card is lost", "My card is lost", "my card is lost", None): ("My", "my"),
    }
    page = open_flips(open_report, tmp_path, cases, width)
    removed, added = (page.locator(f"#flips {tag}").all_text_contents() for tag in ("del", "ins"))
    assert list(zip(removed, added, strict=True)) == list(cases.values())
    assert page.locator("#flips :is(del, ins)").evaluate_all(
        "marks => marks.every(mark => mark.getBoundingClientRect().width >= 2)"
    )


def test_right_to_left_text_keeps_its_direction_and_letter_joining(open_report, tmp_path, width):
    edits = [(ARABIC, "ج", "ح", None), (ARABIC, "", "Hi, ", 0), ("مرحبا my card", "my", "mu", None)]
    page = open_flips(open_report, tmp_path, edits, width)
    lines = page.locator("#flips .after")
    assert [line.get_attribute("dir") for line in lines.all()] == ["rtl", "rtl", "ltr"]
    assert lines.first.text_content() == ARABIC.replace("ج", "ح")
    # Letters that no longer join take their isolated forms, which are wider.
    marked_width, plain_width = lines.first.evaluate(
        """line => [0, 1].map(() => {
            const range = new Range();
            range.selectNodeContents(line);
            const { width } = range.getBoundingClientRect();
            line.textContent += "";
            return width;
        })"""
    )
    assert marked_width == pytest.approx(plain_width, abs=0.5)


def test_a_label_set_has_one_display_form():
    assert [format_label(label) for label in ("a", ["a", "b"], [])] == ["a", "a, b", "no label"]
