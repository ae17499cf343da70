"""The run page in a real browser: figures, findings, the list and verdicts."""

import json
from dataclasses import replace

import pytest
from page_actions import (
    download_file,
    fits_viewport,
    get_listed_rows,
    read_csv,
    read_figure,
    read_table,
    reject_listed_flips,
)
from saved_runs import (
    load_rejected_rows,
    make_flip,
    make_result,
    make_tickets,
    save_run,
    save_ticket_run,
)
from word_model import attack, make_reviews, predict, predict_partly_hardened

import wordflip
from wordflip.reports import write_report
from wordflip.runs.results import Rejected
from wordflip.runs.summary import SensitiveSwap, SensitiveWord, summarise


def assert_figures_match(page, s):
    for name, rate, (low, high) in (
        ("success", s.success_rate, s.success_interval),
        ("accuracy", s.accuracy_under_attack, s.accuracy_under_attack_interval),
    ):
        assert read_figure(page, name) == f"{rate:.1%}"
        assert read_figure(page, f"{name}Interval") == f"95% interval {low * 100:.1f} to {high:.1%}"
    assert read_figure(page, "flipped") == str(s.flipped)
    assert read_figure(page, "survived") == str(s.survived)
    for facet, groups in (("kind", s.kinds), ("class", s.classes), ("group0", s.groups["channel"])):
        assert {name: count for name, count, *_ in read_table(page, f"#by-{facet}")} == {
            name: f"{rates.flipped} of {rates.rows}" for name, rates in groups.items() if rates.rows
        }


def make_class(label, flipped_count, row_count, first_row):
    rows = range(first_row, first_row + row_count)
    flips = {row: [make_flip(f"card {row}", "card", "crad")] for row in rows[:flipped_count]}
    return [make_result(row, f"card {row}", label, flips.get(row, ())) for row in rows]


def test_first_screen_shows_three_findings_with_examples_and_advice(open_report, ticket_run):
    write_report(
        replace(ticket_run, summary=ticket_run.summary.model_copy(update={"warnings": []}))
    )
    cards = open_report(ticket_run.folder).locator(".finding:visible").all()
    for card, finding in zip(cards, ticket_run.summary.findings[:3], strict=True):
        text, box = card.inner_text(), card.bounding_box()
        assert finding.title.replace("`", "") in text
        assert f"{finding.rate:.1%}" in text
        assert f"{finding.flipped} of 60 rows" in text
        assert f"to {finding.interval[1]:.1%}" in text
        assert "run wordflip harden" in text
        assert f"id {finding.examples[0].id} · channel: " in text
        assert card.locator(".examples ins").count() == 3
        assert box["y"] + box["height"] <= 800


def test_figures_follow_verdicts_as_python_applies_them(open_report, ticket_run, width):
    run, page = ticket_run, open_report(ticket_run.folder, width)
    assert_figures_match(page, run.summary)
    assert fits_viewport(page)
    page.locator(".finding-verdict").first.click()
    page.select_option("#order", "row")
    reject_listed_flips(page, [0, 1, 4])
    assert page.locator("#flips .verdict").nth(2).is_disabled()
    download_file(page, "#save", run.folder / "verdicts.json")
    reviewed = run.load_reviewed_results()
    assert [result.kind for result in reviewed[:4]] == [None, "filler", "filler", "filler"]
    assert_figures_match(page, summarise(reviewed, run.summary))

    page.evaluate("localStorage.clear()")
    wordflip.report(run.folder)
    page.reload()
    assert_figures_match(page, summarise(reviewed, run.summary))
    assert "applied" in page.inner_text("#verdicts")
    assert "refund" in page.locator(".finding h3").first.inner_text()
    page.click("#findings summary")
    page.click("text=Restore finding")
    download_file(page, "#save", run.folder / "verdicts (1).json")
    assert load_rejected_rows(run) == {0}


@pytest.mark.parametrize("keeps_storage", [True, False])
def test_no_verdict_is_lost_between_two_saves(open_report, ticket_run, width, keeps_storage):
    run, page = ticket_run, open_report(ticket_run.folder, width)
    reject_listed_flips(page, range(3))
    assert "Unsaved" in page.inner_text("#verdicts")
    download_file(page, "#save", run.folder / "verdicts.json")
    assert "Saved." in page.inner_text("#verdicts")
    assert "card" not in page.evaluate("JSON.stringify(localStorage)")
    if not keeps_storage:
        page.evaluate("localStorage.clear()")
    page = open_report(run.folder, width)
    reject_listed_flips(page, [3])
    second = download_file(page, "#save", run.folder / "verdicts (1).json")
    assert len(json.loads(second.read_text())["rejected"]) == (4 if keeps_storage else 1)
    assert len(run.load_rejected_flips()) == 4


def test_unsaved_verdicts_survive_a_reload(open_report, ticket_run):
    page = open_report(ticket_run.folder)
    reject_listed_flips(page, [0])
    page.reload()
    assert "1 flip rejected" in page.inner_text("#verdicts")
    assert "Unsaved" in page.inner_text("#verdicts")


def test_headline_names_the_class_and_the_target(open_report, tmp_path, width):
    settings = {"from_label": "spam", "to_label": "ham"}
    save_run(tmp_path, make_class("spam", 1, 16, 0), settings)
    # 6.25% rounds to the even digit, as in the terminal.
    expected = "Small edits flipped 6.2% of 16 attacked “spam” rows to “ham”"
    assert open_report(tmp_path, width).inner_text("h1") == expected


def test_figures_state_their_base_and_why_rows_were_skipped(open_report, tmp_path, width):
    skipped = [make_result(278 + n, f"?{n}", status="skipped", reason="no word") for n in range(80)]
    languages = {"german": {"rows": 278, "kinds": ["typo"]}, "thai": {"rows": 80, "kinds": []}}
    save_run(tmp_path, make_class("card", 26, 278, 0) + skipped, languages=languages)
    page = open_report(tmp_path, width)
    assert page.inner_text("h1") == "Small edits flipped 9.4% of 278 attacked rows"
    assert "26 of 278 attacked rows" in page.inner_text("#verdict")
    assert "of 358 labelled rows" in page.inner_text("#verdict")
    assert "no word (80 rows)" in page.inner_text("#skip-reasons")
    assert "German (278 rows): typo. Thai (80 rows): none." in page.inner_text("#languages")


def test_classes_are_ranked_by_the_low_end_and_shown_whole(open_report, tmp_path, width):
    results = [*make_class("small", 1, 2, 0), *make_class("large", 8, 23, 2)]
    names = [f"balance_not_updated_after_cheque_or_cash_deposit_{n}" for n in range(74)]
    results += [make_result(25 + n, name, name) for n, name in enumerate(names)]
    save_run(tmp_path, [*results, make_result(99, "a", "unseen", status="misclassified")])
    page = open_report(tmp_path, width)
    page.click("text=Show all 76")
    large, small, *others = read_table(page, "#by-class")
    assert large[:3] == ["large", "8 of 23", "34.8% 18.8 to 55.1%"]
    assert small[:2] == ["small", "1 of 2"]
    assert [row[0] for row in others] == sorted(names)
    assert "18.8 to 55.1%" in page.inner_text("#by-class")
    assert page.locator("#by-class tr > *").evaluate_all(
        "cells => cells.every(cell => cell.scrollWidth <= cell.clientWidth)"
    )
    assert fits_viewport(page)
    assert page.inner_text("#untested-class .chip") == "unseen"
    assert page.inner_text("#untested-kind .chip") == "name"


def test_fallback_and_wrong_label_rates_follow_verdicts(open_report, tmp_path, width):
    run = save_ticket_run(tmp_path, fallback="handoff")
    page = open_report(tmp_path, width)
    assert (read_figure(page, "wrong"), read_figure(page, "fallback")) == ("66.7%", "0.0%")
    assert read_table(page, "#by-change")[0][:2] == ["billing → other", "20 of 30"]
    page.locator(".finding-verdict").first.click()
    download_file(page, "#save", tmp_path / "verdicts.json")
    edited = summarise(run.load_reviewed_results(), run.summary).outcomes.edited
    assert (edited.wrong.count, edited.fallback.count) == (20, 7)
    assert (read_figure(page, "wrongCount"), read_figure(page, "fallbackCount")) == ("20", "7")
    assert fits_viewport(page)


def test_search_and_filters_apply_also_after_going_back(open_report, ticket_run, tmp_path, width):
    page = open_report(ticket_run.folder, width)
    page.select_option("#order", "row")
    page.select_option("#kind", "typo")
    odd_rows = list(range(1, 40, 2))
    for search, expected in [
        ("lost card", odd_rows),
        ("it's", odd_rows),
        ("CARDD", odd_rows),
        ("row 3", [3]),
        ("37", [37]),
        ("t-012", [12]),
    ]:
        page.fill("#search", search)
        assert get_listed_rows(page) == expected, search
    assert "id T-012 · channel: web" in page.inner_text("#flips")

    (tmp_path / "other.html").write_text("<p>Another page</p>")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    assert (page.input_value("#search"), get_listed_rows(page)) == ("t-012", [12])

    page.click("#by-class >> text=lost_card")
    assert set(get_listed_rows(page)) <= set(odd_rows)
    assert page.inner_text("#found") == "27 of 55 flips, in 20 rows"
    page.select_option("#group0", "web")
    page.select_option("#finding", index=3)
    assert get_listed_rows(page) == [3, 9]
    page.go_back()
    page.wait_for_selector("#found:text-matches('^1 of')")
    assert get_listed_rows(page) == [12]


def test_export_is_what_the_list_shows(open_report, ticket_run, tmp_path, width):
    page = open_report(ticket_run.folder, width)
    page.select_option("#order", "row")
    page.select_option("#kind", "typo")
    ticket_run.to_csv(tmp_path / "python.csv")
    exported = read_csv(download_file(page, "#export", tmp_path / "page.csv"))
    assert exported == read_csv(tmp_path / "python.csv")
    reject_listed_flips(page, [1, 2])
    page.select_option("#state", "rejected")
    exported = read_csv(download_file(page, "#export", tmp_path / "page.csv"))
    assert [(r["row"], r["verdict"]) for r in exported] == [("1", "rejected"), ("2", "rejected")]


def test_focus_follows_the_view_and_stays_clear_of_the_bar(open_report, ticket_run, width):
    page = open_report(ticket_run.folder, width)
    page.locator("#by-edit button").first.press("Enter")
    page.keyboard.press("Tab")
    assert page.locator("#search:focus").count() == 1
    page.press("#filters button", "Enter")
    assert page.locator("#review :focus").count() == 1
    page.press("#more", "Enter")
    page.keyboard.press("Tab")
    assert page.locator("#flips > li:nth-child(26) .verdict:focus").count() == 1
    page.keyboard.press("Enter")
    bar_top = page.locator("#verdicts").bounding_box()["y"]
    for _ in range(12):
        page.keyboard.press("Tab")
        assert page.evaluate("document.activeElement.getBoundingClientRect().bottom") <= bar_top


def test_print_has_every_flip_and_settings_are_a_table(open_report, tmp_path, width):
    save_ticket_run(tmp_path, settings={"option": {"beam": 3}, "similarity": False})
    page = open_report(tmp_path, width)
    page.evaluate(
        "addEventListener('beforeprint', () => printed = document.querySelector('#flips')"
        ".childElementCount + ' ' + document.querySelectorAll('details:not([open])').length)"
    )
    page.pdf()
    assert page.evaluate("printed") == "55 0"
    assert len(get_listed_rows(page)) == 25
    settings = dict(read_table(page, "#settings"))
    assert (settings["option"], settings["similarity"]) == ("beam = 3", "no")
    assert settings["kinds"] == "typo, filler, name"


def test_a_large_run_draws_one_page_of_flips(open_report, tmp_path):
    save_run(tmp_path, [replace(r, row=n) for n, r in enumerate(make_tickets()[:10] * 1000)])
    page = open_report(tmp_path)
    assert page.inner_text("#found") == "20,000 of 20,000 flips, in 10,000 rows"
    assert page.locator("*").count() < 2000


def test_runs_without_flips_show_an_empty_state(open_report, tmp_path):
    for n, (texts, headline) in enumerate(
        [(["a superb film"], "flipped 0.0%"), (["no swap here"], "says nothing about the model")]
    ):
        page = open_report(attack(tmp_path, texts, out=tmp_path / str(n), budget=1).folder)
        assert headline in page.inner_text("h1")
        assert page.locator(".warnings li").count()


def test_violations_and_what_a_method_learned_are_shown(open_report, tmp_path):
    flipped, survived = results = make_class("pos", 1, 2, 0)
    flipped.notes = {"pivot_set": ["<b>"], "weights": [[0, 5, 6, -1.0], [0, 0, 4, 2.0]]}
    survived.rejections, survived.rejected = 1, [Rejected(flipped.edits, "neg", "<i>")]
    words = [SensitiveWord(word="<u>", label="pos", weight=1)]
    swaps = [SensitiveSwap(before="a", after="b", label="pos", weight=1)]
    save_run(tmp_path, results, sensitive_words=words, sensitive_swaps=swaps)
    page = open_report(tmp_path)
    assert page.locator("#flips .note").all_inner_texts() == ["Pivot set <b>", "Weighs most card"]
    assert "100.0%" in page.inner_text("#any-change")
    assert read_table(page, "#refusals") == [["<i>", "1 row", "card → crad"]]
    assert page.inner_text("#learned .chip") == "<u>"
    assert read_table(page, "#learned") == [["a → b", "away from pos"]]


def test_a_replay_has_a_report(open_report, tmp_path):
    texts, labels = make_reviews()
    run = attack(tmp_path, texts, predict, labels)
    wordflip.replay(run, predict_partly_hardened, out=tmp_path / "replay")
    page = open_report(tmp_path / "replay")
    assert page.inner_text("h1") == "50.0% of the saved flips still fool this model"
