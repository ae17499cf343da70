import csv
import itertools
import re
import zlib

import pandas as pd
import pytest
from toys import RecordingVictim

import wordflip
from wordflip import InputError, ModelError, Run
from wordflip.cli.summary import print_run
from wordflip.edits import apply_edits
from wordflip.engine import examples
from wordflip.runs.findings import UPPER_CASE, Rule, list_rules
from wordflip.text import Edit

KINDS = "typo,case,filler,chat,spacing,punctuation,contraction"
TEXTS = [
    f"{opening} {verb} my {noun} {time}{mark}"
    for (opening, mark), verb, noun, time in itertools.product(
        [("Can you please", "?"), ("I do not know how to", "."), ("I would like to", ".")],
        ["check", "change", "cancel", "update"],
        ["card", "order", "address"],
        ["today", "this morning"],
    )
]


def predict(texts):
    """No everyday edit changes the label, which depends on one word's first letter."""
    return ["edit" if re.search(r"my\s*c", text, re.I) else "other" for text in texts]


def predict_with_faults(texts):
    def has_fault(text):
        has_typo = re.search(r"my\s*o", text, re.I) and not re.search("order(?!r)", text, re.I)
        return has_typo or text.isupper() or text.startswith("Hi, ")

    swapped = {"edit": "other", "other": "edit"}
    return [swapped[y] if has_fault(t) else y for t, y in zip(texts, predict(texts), strict=True)]


def attack(model=predict_with_faults, data=TEXTS, **settings):
    defaults = {"kinds": KINDS, "similarity": False, "method": "random"}
    return wordflip.attack(data, model, **defaults | settings)


@pytest.fixture(scope="module")
def run():
    return attack(method="bayes")


def test_planted_faults_are_the_findings(run):
    assert {(f.title.partition(" breaks ")[0], f.reach) for f in run.summary.findings} == {
        ("Writing in upper case", 72),
        ("Starting with “Hi,”", 72),
        ("A typo in “order”", 24),
    }


def test_a_finding_links_to_edits_that_flip(run):
    for finding in run.summary.findings:
        assert finding.interval[0] < finding.rate == finding.flipped / finding.rows
        assert len(finding.examples) == 3
        for example in finding.examples:
            assert predict_with_faults([example.adversarial]) == [example.adversarial_label]
        linked = [result for result in run.results if finding.key in result.finding_keys]
        assert [result.row for result in linked] == finding.flipped_rows
        for result in linked:
            edit = result.finding_keys[finding.key]
            assert finding.rule.matches(edit, result.label, result.text)
            assert predict_with_faults([apply_edits(result.text, [edit])]) != [result.label]


def test_stored_draws_have_their_outcomes(run):
    for result in run.results:
        assert len(result.held) + len(result.drawn_flips) == len(result.draws) > 0
        texts = [apply_edits(result.text, [edit]) for edit in result.held]
        assert set(predict_with_faults(texts)) == {result.label}


def test_findings_lead_the_terminal_output(run, capsys):
    print_run(run)
    output = capsys.readouterr().out
    assert output.startswith("Findings")
    assert re.search(r"No flip: .*chat", output)
    assert output.count("\n") < 50


def test_a_robust_victim_has_no_finding():
    summary = attack(predict).summary
    assert (summary.flipped, summary.findings) == (0, [])


def test_the_paper_profile_has_no_finding():
    summary = attack(profile="paper").summary
    assert summary.flipped
    assert not summary.findings


def test_a_run_without_draws_stores_searched_edits_that_held():
    results = attack(predict, budget=5).results
    assert {(len(result.draws), len(result.held)) for result in results} == {(0, 3)}


def test_the_rate_ignores_what_the_search_found():
    def predict_by_hash(texts):
        is_flip = [text not in TEXTS and zlib.crc32(text.encode()) % 10 == 0 for text in texts]
        return [
            "b" if flip or text == "?" else "a" for flip, text in zip(is_flip, texts, strict=True)
        ]

    summary = attack(predict_by_hash, [*TEXTS, "?"], kinds="typo").summary
    assert summary.success_rate > 0.6
    assert summary.findings[0].interval[0] < 0.1 < summary.findings[0].interval[1]


def test_a_fault_within_one_class_names_the_class():
    def predict_greeting(texts):
        return [
            "edit" if t.startswith("Hi, ") else y
            for t, y in zip(texts, predict(texts), strict=True)
        ]

    [finding] = attack(predict_greeting, kinds="filler").summary.findings
    assert finding.rule == Rule("filler", "", "hi,", "other", "start")
    assert finding.rate == 1


@pytest.mark.parametrize(("budget", "total_budget"), [(12, None), (30, None), (100, 1500)])
def test_trials_stay_within_the_budgets(budget, total_budget):
    model = RecordingVictim(predict_with_faults)
    run = attack(model, budget=budget, total_budget=total_budget)
    assert run.summary.findings
    assert max(result.queries for result in run.results) <= budget
    assert (
        len(model.seen) <= run.summary.queries + run.summary.setup_queries <= (total_budget or 1e9)
    )


def test_shards_resume_to_the_same_findings_at_any_batch_size(monkeypatch, tmp_path):
    monkeypatch.setattr(examples, "MAX_SHARD_ROWS", 30)
    whole_model = RecordingVictim(predict_with_faults)
    whole = attack(whole_model, budget=40)
    limit = len(whole_model.seen) * 0.75
    model = RecordingVictim(lambda t: predict_with_faults(t) if len(model.seen) < limit else 1 / 0)
    with pytest.raises(ModelError):
        attack(model, budget=40, out=tmp_path)
    resumed = attack(RecordingVictim(predict_with_faults), budget=40, out=tmp_path, batch_size=7)
    assert len(whole.summary.findings) >= 3
    assert (resumed.summary.findings, resumed.results) == (whole.summary.findings, whole.results)
    assert Run.load(tmp_path).summary.findings == whole.summary.findings


@pytest.mark.parametrize(
    ("text", "edit", "expected"),
    [
        ("a b", Edit("text", 3, 3, "", ". Thanks!", "k"), Rule("k", "", "thanks!", None, "end")),
        (" a b", Edit("text", 1, 1, "", "Hi, ", "k"), Rule("k", "", "hi,", None, "start")),
        ("a b", Edit("text", 0, 0, "", "hi , ", "k"), Rule("k", "", "hi,", None, "start")),
        ("a b", Edit("text", 0, 3, "a b", "A B", "k"), Rule("k", after=UPPER_CASE)),
        ("don't", Edit("text", 0, 5, "don't", "don’t", "k"), Rule("k", "'", "’")),
        ("a ?", Edit("text", 1, 3, " ?", "", "k"), Rule("k", "?", "")),
        ("Card", Edit("text", 0, 4, "Card", "Crad", "k"), Rule("k", "card")),
    ],
)
def test_an_edit_generalizes_to_rules(text, edit, expected):
    assert expected in list_rules(edit, text)


def test_a_title_shows_invisible_characters():
    def predict_newline(texts):
        return ["edit" if "\n" in t else y for t, y in zip(texts, predict(texts), strict=True)]

    [finding] = attack(predict_newline, kinds="spacing").summary.findings
    assert finding.title.startswith("Ending with “⏎” breaks")


def create_frame():
    columns = {"Ticket": [f"{n:04}" for n in range(len(TEXTS))], "text": TEXTS}
    columns |= {"channel": ["chat", "mail", None] * 24, "status": "open", "email": "a@example.org"}
    return pd.DataFrame(columns | {"label": predict(TEXTS)})


def test_keys_reach_every_output_and_other_columns_none(tmp_path, capsys):
    run = attack(
        data=create_frame(), id="ticket", group_by="channel,status", budget=20, out=tmp_path / "run"
    )
    assert (run.results[7].id, run.results[7].groups) == (
        "0007",
        {"channel": "mail", "status": "open"},
    )
    assert {value: rates.rows for value, rates in run.summary.groups["channel"].items()} == {
        "": 24,
        "chat": 24,
        "mail": 24,
    }
    assert list(run.to_frame().loc[7, ["id", "channel", "group_status"]]) == [
        "0007",
        "mail",
        "open",
    ]
    run.to_csv(tmp_path / "flips.csv")
    with (tmp_path / "flips.csv").open(encoding="utf-8-sig") as file:
        assert [row["id"] for row in csv.DictReader(file)] == [flip.id for flip in run.flips]
    print_run(run)
    assert f"({run.summary.findings[0].examples[0].id}, " in capsys.readouterr().out
    assert not any(b"a@example" in path.read_bytes() for path in (tmp_path / "run").iterdir())


def test_a_finished_run_takes_new_key_columns(tmp_path):
    attack(data=create_frame(), budget=5, out=tmp_path)
    run = attack(data=create_frame(), budget=5, out=tmp_path, id="Ticket")
    assert run.results[1].id == "0001"


@pytest.mark.parametrize("settings", [{"id": "key"}, {"group_by": ["channel", "key"]}])
def test_a_missing_key_column_is_refused(settings):
    with pytest.raises(InputError, match=r"'key' matches no column.*'Ticket'.*'channel'"):
        attack(data=create_frame(), **settings)


def route(texts):
    """Any typo gives the fallback, except one in "order", which gives a wrong label."""
    vocabulary = {word for text in TEXTS for word in text.split()}

    def route_text(text, label):
        if " my o" in text and "order" not in text:
            return "edit"
        return label if vocabulary >= set(text.split()) else "Unknown"

    return list(map(route_text, texts, predict(texts), strict=True))


@pytest.mark.parametrize("method", ["random", "bayes", "hlbb"])
def test_the_search_goes_past_the_fallback_to_a_wrong_label(method):
    texts = [*TEXTS[:12], "gibberish here", "I would like to check my card today."]
    labels = [*predict(TEXTS[:12]), "other", "other"]
    run = attack(route, texts, labels=labels, kinds="typo", fallback="unknown", method=method)
    assert run.summary.conclusive
    assert [flip.flips[0].outcome for flip in run.flips] == [
        "wrong" if "order" in text else "fallback" for text in TEXTS[:12]
    ]
    outcomes = run.summary.outcomes
    assert (outcomes.label, outcomes.rows) == ("Unknown", 14)
    assert (outcomes.clean.wrong.count, outcomes.clean.fallback.count) == (1, 1)
    assert (outcomes.edited.wrong.count, outcomes.edited.fallback.count) == (5, 9)
    assert run.summary.transitions == {"other": {"edit": 4, "Unknown": 4}, "edit": {"Unknown": 4}}
    assert run.summary.kinds["typo"].wrong == 4


def test_the_fallback_is_a_class_although_no_row_has_it():
    summary = attack(route, TEXTS[:6], kinds="typo", fallback="Unknown").summary
    assert summary.conclusive
    assert summary.flipped == 6
