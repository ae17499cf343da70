"""The comparison and explanation pages, in a real browser."""

import random

from page_actions import fits_viewport, read_table
from saved_runs import write_verdicts
from word_model import make_fast_settings, make_reviews, predict

import wordflip

TEXTS, LABELS = make_reviews()


def compare(directory, labels=LABELS, **settings):
    defaults = {"methods": "random", "budgets": "1,10", **make_fast_settings(directory)}
    return wordflip.compare(TEXTS, predict, labels, out=directory / "c", **defaults | settings)


def test_a_comparison_has_a_table_and_a_chart(open_report, tmp_path):
    compare(tmp_path, seeds=2)
    written = (tmp_path / "c" / "report.html").read_bytes()
    assert wordflip.report(tmp_path / "c").read_bytes() == written
    assert [row[3] for row in read_table(open_report(tmp_path / "c"), ".wide")] == ["50.0%"] * 2
    assert open_report(tmp_path / "c", name="chart.svg").locator(".series > circle").count() == 2


def test_a_comparison_carries_warnings_and_verdicts_and_links_to_runs(open_report, tmp_path, width):
    wrong_labels = ["neg" if label == "pos" else "pos" for label in LABELS[:12]] + LABELS[12:]
    compare(tmp_path, wrong_labels, budgets="10")
    run = wordflip.Run.load(tmp_path / "c" / "random-10-0")
    write_verdicts(run, [{"row": f.row, "adversarial": f.adversarial} for f in run.flips[:3]])
    wordflip.report(tmp_path / "c")
    page = open_report(tmp_path / "c", width)
    assert "Inconclusive: random flipped 12.5% of 8 attacked rows" in page.inner_text("h1")
    assert run.summary.warnings
    assert all(warning in page.inner_text(".warnings") for warning in run.summary.warnings)
    assert "Verdicts reject 3 flipped rows" in page.inner_text(".warnings")
    assert fits_viewport(page)
    page.click("#runs a")
    page.wait_for_selector("#flips")
    assert read_table(page, "#by-class")
    assert "12.5%" in page.inner_text("h1")


def test_a_comparison_keeps_earlier_methods_and_names_a_tie(open_report, tmp_path, width):
    compare(tmp_path, methods="random,hlbb", budgets="10")
    compare(tmp_path, methods="random", budgets="10")
    page = open_report(tmp_path / "c", width)
    assert "hlbb and random tie: each flipped 50.0% of 20 attacked rows" in page.inner_text("h1")
    assert page.locator("#runs a").count() == 2


def test_an_explanation_marks_its_pivot_set(open_report, tmp_path, width):
    text = "<img src=x.png> a great film </p>"
    wordflip.explain(text, predict, out=tmp_path)
    written = (tmp_path / "report.html").read_bytes()
    assert wordflip.report(tmp_path).read_bytes() == written
    page = open_report(tmp_path, width)
    assert (page.text_content(".text"), page.inner_text("mark")) == (text, "great")
    assert fits_viewport(page)


def test_an_explanation_without_a_pivot_set_says_so_first(open_report, tmp_path, width):
    text = " ".join(f"word{a}{b}" for a in "abcde" for b in "abcdefgh")

    def predict_at_random(texts):
        return ["neg" if t == text or random.Random(t).random() < 0.5 else "pos" for t in texts]

    explanation = wordflip.explain(text, predict_at_random, out=tmp_path)
    assert explanation.estimates[-1].kept
    assert explanation.pivot_set == []
    page = open_report(tmp_path, width)
    assert page.inner_text("h1").startswith("No pivot set was found")
    assert page.locator("mark").count() == 0
