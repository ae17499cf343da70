"""Multi-label models through each command."""

import json

import pytest
from tagging import CLASSES, SETTINGS, make_tickets, tag_texts
from toys import RecordingVictim, read_results, run_cli

import wordflip

TEXTS = make_tickets(32)
LABELS = tag_texts(TEXTS)


def attack(model=tag_texts, labels=LABELS, **settings):
    return wordflip.attack(TEXTS, model, labels, **SETTINGS | settings)


def tag_without_login(texts):
    return [[tag for tag in tags if tag != "login"] for tags in tag_texts(texts)]


def tag_shouting(texts):
    """Capitals lose every label, and gain `login`."""
    return [["login"] if text.isupper() else tag_texts([text])[0] for text in texts]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return attack(out=tmp_path_factory.mktemp("run"))


def test_flips_are_changes_of_the_set(run):
    assert run.summary.conclusive and run.summary.clean_accuracy == 1
    assert (run.summary.attacked, run.summary.flipped, run.summary.abstentions) == (32, 28, 0)
    for result in run.flips:
        for flip in result.flips:
            assert result.label != flip.adversarial_label == tag_texts([flip.adversarial])[0]
    assert [row["label"] for row in read_results(run.folder)] == LABELS
    assert wordflip.Run.load(run.folder).results == run.results
    assert {name: rates.rows for name, rates in run.summary.classes.items()} == dict.fromkeys(
        CLASSES, 16
    )
    assert run.summary.transitions["login"].keys() == {"not login"}
    assert run.summary.findings
    assert {finding.rule.label for finding in run.summary.findings} <= {None, *CLASSES}


def test_resumed_run_reads_sets_from_its_query_log(tmp_path):
    def interrupt(texts):
        if len(victim.seen) > 200:
            raise KeyboardInterrupt
        return tag_texts(texts)

    victim = RecordingVictim(interrupt)
    with pytest.raises(KeyboardInterrupt):
        attack(victim, None, out=tmp_path)
    resumed = attack(RecordingVictim(tag_texts), None, out=tmp_path)
    assert resumed.summary.reused_answers and resumed.results == attack(labels=None).results


def test_from_label_must_be_lost_and_to_label_gained():
    lost = attack(tag_shouting, from_label="login")
    assert lost.summary.flipped == len(lost.results) == 16
    assert not any("login" in f.adversarial_label for r in lost.flips for f in r.flips)
    gained = attack(tag_shouting, to_label="login")
    assert gained.summary.attacked == gained.summary.flipped == 16
    assert all(f.adversarial.isupper() for r in gained.flips for f in r.flips)
    assert wordflip.replay(lost, tag_shouting).summary.flipped == 16
    assert wordflip.replay(gained, tag_texts).summary.flipped == 0


@pytest.mark.parametrize("method", ["bayes", "random", "viwhard", "pivot"])
@pytest.mark.parametrize("tags", [CLASSES, CLASSES[:1]])
def test_word_substitution_finds_flips_that_need_two_edits(method, tags):
    def tag_repeats(texts):
        return [[tag for tag in found if tag in tags] for found in tag_texts(texts)]

    texts = [f"{text} about the invoice" for text in TEXTS[1:16:2]] + TEXTS[:1]
    table = {"invoice": ["bill"], "check": ["inspect", "review"], "about": ["regarding"]}
    settings = {"candidates": table, "profile": "paper", "similarity": False, "max_edit_rate": 0.3}
    run = wordflip.attack(texts, tag_repeats, method=method, **settings)
    assert run.summary.flipped == 8
    assert not any("billing" in result.adversarial_label for result in run.flips)


def test_unseen_combination_is_a_flip_and_an_unseen_label_is_not():
    def make_victim(extra):
        return lambda texts: [extra if t.isupper() else tag_texts([t])[0] for t in texts]

    texts, settings = [TEXTS[n] for n in (0, 1, 2)], SETTINGS | {"kinds": "case"}
    assert wordflip.attack(texts, make_victim(["billing", "login"]), **settings).results[0].flips
    unknown = wordflip.attack(texts, make_victim(["billing", "other"]), **settings)
    assert unknown.results[0].unknown_labels == {"other": 1}


def test_rare_exact_matches_leave_the_run_conclusive():
    labels = [[*tags, "urgent"] if row > 11 else tags for row, tags in enumerate(LABELS)]
    summary = attack(labels=labels).summary
    assert (summary.attacked, summary.misclassified, summary.clean_accuracy) == (12, 20, 12 / 32)
    assert summary.conclusive and "--label none" in summary.warnings[-1]


def test_delimited_labels_name_the_option():
    labels = [";".join(tags) for tags in LABELS]
    with pytest.raises(wordflip.InputError, match="--label-separator ';'"):
        attack(labels=labels)
    assert attack(labels=labels, label_separator=";", budget=1).summary.clean_accuracy == 1


def test_set_after_single_labels_names_the_option():
    def predict(texts):
        return [[] if text.isupper() else CLASSES[len(text) % 2] for text in texts]

    with pytest.raises(wordflip.ModelError, match="--multi-label"):
        attack(predict, None)
    assert attack(predict, None, multi_label=True, limit=4).summary.flipped == 4


def test_gate_diff_and_suite_detect_a_lost_label(run, tmp_path):
    with pytest.raises(wordflip.GateError):
        attack(limit=12, fail_above=0.1, junit=tmp_path / "a.xml", markdown=tmp_path / "a.md")
    assert wordflip.diff(run, run).verdict == "within chance"
    assert wordflip.diff(run, attack(tag_without_login)).verdict == "worse"
    wordflip.report(run.folder, suite=tmp_path / "suite.jsonl")
    replayed = wordflip.replay(tmp_path / "suite.jsonl", tag_texts, fail_if_worse=True)
    assert replayed.summary.flipped == run.summary.flipped
    with pytest.raises(wordflip.GateError):
        wordflip.replay(tmp_path / "suite.jsonl", tag_without_login, fail_if_worse=True)


def test_explanation_holds_the_whole_set():
    explanation = wordflip.explain(TEXTS[3], tag_texts)
    assert explanation.label == ["billing", "login"]
    assert sorted(explanation.pivot_set) == ["invoice", "password"]
    assert explanation.label_without == []


def test_command_reads_indicator_columns(tmp_path):
    rows = [
        ",".join([text, *(str(int(tag in tags)) for tag in CLASSES)])
        for text, tags in zip(TEXTS, LABELS, strict=True)
    ]
    (tmp_path / "data.csv").write_text("\n".join([f"text,{','.join(CLASSES)}", *rows]))
    (tmp_path / "model.py").write_text("from tagging import tag_texts\n")
    arguments = "--model py:model.py:tag_texts --kinds case --no-similarity --out run --label"
    process = run_cli("attack", "data.csv", *arguments.split(), ",".join(CLASSES), cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    assert "login → not login" in " ".join(process.stdout.split()) and "['" not in process.stdout
    assert json.loads((tmp_path / "run/summary.json").read_text())["flipped"] == 28
