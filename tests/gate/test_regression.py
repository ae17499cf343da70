"""--fail-if-worse, suites, and limits by kind and outcome."""

import json
import random
import zlib
from xml.etree import ElementTree

import pytest
from toys import RecordingVictim
from typer.testing import CliRunner

import wordflip
from wordflip import GateError, InputError
from wordflip.cli import app
from wordflip.runs.regression import compute_binomial_tail

ROW_COUNT = 120
TEXTS = [f"{('refund', 'parcel')[n % 2]} question {n}" for n in range(ROW_COUNT)]
LABELS = ["billing", "shipping"] * (ROW_COUNT // 2)
OTHER = {"billing": "shipping", "shipping": "billing"}


def greet(text):
    return f"hi {text}"


def sign(text):
    return [f"{text} bye{letter}" for letter in "abcdef"]


def make_model(override=lambda row, text, label: label):
    """A greeting flips every fourth row."""

    def predict(text):
        row, label = int(text.split("question ")[1].split()[0]), LABELS["parcel" in text]
        is_flipped = text.startswith("hi") and row % 4 == 0
        return override(row, text, OTHER[label] if is_flipped else label)

    return lambda texts: list(map(predict, texts))


def make_noisy_boundary(seed):
    """Rows near the boundary get labels that depend on `seed`, as after a retraining."""

    def override(row, text, label):
        is_flipped = row < 40 and zlib.crc32(text.encode()) * (seed + 7) ** 5 % 1009 < 200
        return OTHER[label] if is_flipped else label

    return make_model(override)


BASELINE = make_model()
FIXED = make_model(lambda row, text, label: LABELS[row])
CLEAN_FAULT = make_model(lambda row, text, label: OTHER[label] if row % 10 == 1 else label)
EDIT_FAULT = make_model(
    lambda row, text, label: OTHER[LABELS[row]] if row % 8 == 1 and "bye" in text else LABELS[row]
)
"""Also fixes every flip of the baseline."""
ROUTER = make_model(lambda row, text, label: "unsure" if row < 9 or label != LABELS[row] else label)
NO_THRESHOLD = make_model(lambda row, text, label: OTHER[LABELS[row]] if row < 8 else LABELS[row])


def attack(model=BASELINE, labels=LABELS, texts=TEXTS, **settings):
    defaults = {"kinds": [greet, sign], "method": "random", "similarity": False, "language": "en"}
    return wordflip.attack(texts, model, labels, **defaults | settings)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("baseline")
    rows = (f"T-{n},{text},{LABELS[n]},web|{n % 2}\n" for n, text in enumerate(TEXTS))
    (data := directory / "data.csv").write_text("ticket,text,label,channel\n" + "".join(rows))
    return attack(labels=None, texts=data, id="ticket", group_by="channel", out=directory / "run")


@pytest.fixture
def suite(run, tmp_path):
    wordflip.report(run.folder, suite=tmp_path / "suite.jsonl")
    return tmp_path / "suite.jsonl"


def compare(command, run, model, labels=LABELS, **settings):
    if command == "replay":
        return wordflip.replay(run, model, fail_if_worse=True).comparison
    return wordflip.diff(run, attack(model, labels, **settings), fail_if_worse=True)


@pytest.mark.parametrize("command", ["replay", "diff"])
@pytest.mark.parametrize("labels", [LABELS, None])
def test_only_a_worse_model_fails(command, labels):
    run = attack(labels=labels)
    for model in (BASELINE, FIXED):
        assert compare(command, run, model, labels).regressions == []
    with pytest.raises(GateError, match="Failures on clean text rose"):
        compare(command, run, CLEAN_FAULT, labels)
    with pytest.raises(GateError, match="Failures on sign edits rose"):
        compare(command, run, EDIT_FAULT, labels)


@pytest.mark.parametrize("command", ["replay", "diff"])
def test_a_retraining_passes_although_it_loses_rows(command):
    run = attack(make_noisy_boundary(0))
    for seed in range(1, 4):
        assert compare(command, run, make_noisy_boundary(seed)).regressions


@pytest.mark.parametrize("command", ["replay", "diff"])
def test_a_router_that_lost_its_threshold_fails(command):
    run = attack(ROUTER, fallback="unsure")
    clean = compare(command, run, ROUTER, fallback="unsure").rates["clean"]
    assert (clean["fallback"].after, clean["wrong"].after) == (9 / ROW_COUNT, 0)
    with pytest.raises(GateError, match="Wrong labels on clean text rose"):
        compare(command, run, NO_THRESHOLD, fallback="unsure")


@pytest.mark.parametrize("seed", range(5))
def test_abstaining_never_turns_a_failure_into_a_pass(run, seed):
    def abstain(texts):
        answers = zip(texts, EDIT_FAULT(texts), strict=True)
        return [None if random.Random(f"{seed}{t}").random() < seed / 10 else y for t, y in answers]

    with pytest.raises(GateError):
        wordflip.replay(run, abstain, fail_if_worse=True)


def test_an_inconclusive_comparison_fails(run):
    small = attack(limit=10)
    with pytest.raises(GateError, match="inconclusive"):
        wordflip.replay(small, BASELINE, fail_if_worse=True)
    with pytest.raises(GateError, match="searches differ"):
        wordflip.diff(run, attack(budget=50), fail_if_worse=True)


def test_a_baseline_without_flips_is_a_valid_suite():
    run = attack(FIXED)
    assert wordflip.replay(run, FIXED, fail_if_worse=True).summary.conclusive
    with pytest.raises(GateError, match="greet edits rose"):
        wordflip.replay(run, BASELINE, fail_if_worse=True)


def test_a_suite_replays_as_its_run_does(run, suite):
    expected, actual = (wordflip.replay(x, FIXED, fail_if_worse=True) for x in (run, suite))
    assert (actual.results, actual.comparison) == (expected.results, expected.comparison)
    assert actual.findings == expected.findings != []
    content = suite.read_bytes()
    wordflip.report(run.folder, suite=suite)
    assert suite.read_bytes() == content


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: lines[:-1], "first line counts 120"),
        (lambda lines: lines[1:], "Cannot read a suite"),
        (lambda lines: [*lines[:-1], "[]"], "Cannot read a suite"),
        (lambda lines: [json.dumps({"format_version": 99})], "newer wordflip"),
    ],
)
def test_a_damaged_suite_is_refused(suite, damage, message):
    suite.write_text("\n".join(damage(suite.read_text().splitlines())))
    with pytest.raises(InputError, match=message):
        wordflip.replay(suite, BASELINE)


def test_replay_covers_every_kind():
    signed = make_model(lambda row, text, y: OTHER[y] if row % 4 == 0 and "bye" in text else y)
    replayed = wordflip.replay(
        attack(signed), lambda texts: signed([t.lstrip("hi") for t in texts])
    )
    assert {k: r.flipped for k, r in replayed.summary.kinds.items()} == {"greet": 0, "sign": 30}


@pytest.mark.parametrize(("model", "status"), [(BASELINE, "not fixed"), (FIXED, "fixed")])
def test_findings_are_reported_as_fixed_or_not(run, model, status):
    for result in (wordflip.replay(run, model), wordflip.diff(run, attack(model))):
        assert {finding.status for finding in result.findings} == {status}


@pytest.mark.parametrize(
    ("limits", "passes"),
    [
        ({"greet": 0.25, "sign": 0}, True),
        (["greet=0.24"], False),
        ([0.24, "greet=1"], False),
        ("wrong=0,fallback=0.31", True),
        ({"fallback": 0.2}, False),
    ],
)
def test_limits_by_kind_and_outcome(limits, passes):
    try:
        attack(ROUTER, fallback="unsure", fail_above=limits)
    except GateError:
        assert not passes
    else:
        assert passes


@pytest.mark.parametrize("name", ["greet", "wrong"])
def test_an_unanswered_edit_counts_against_a_named_limit(name):
    model = make_model(lambda row, text, label: label if label == LABELS[row] else None)
    with pytest.raises(GateError, match="30 of 120 rows"):
        attack(model, fail_above={name: 0.2})


def test_a_kind_that_tested_no_row_fails():
    with pytest.raises(GateError, match="no row tested it"):
        attack(kinds=[sign, "contraction"], fail_above="contraction=1")


@pytest.mark.parametrize("limit", ["gret=0.1", "typo=0.1", "fallback=0.1", "greet=7", [0.1, 0.2]])
def test_an_invalid_limit_costs_no_query(run, limit):
    model = RecordingVictim(BASELINE)
    for command in (attack, lambda model, **limits: wordflip.replay(run, model, **limits)):
        with pytest.raises(InputError, match="--fail-above"):
            command(model, fail_above=limit)
    assert not model.seen


def test_findings_and_kinds_lead_the_markdown_summary(tmp_path):
    for _ in range(2):
        attack(fail_above=1, markdown=tmp_path / "s.md")
    content = (tmp_path / "s.md").read_text("utf-8")
    offsets = [content.index(part) for part in ("Finding 1,", "| Kind |", "| Figure |", "- pass")]
    assert offsets == sorted(offsets)
    assert content.count("## wordflip") == 1


@pytest.mark.parametrize("command", ["replay", "diff"])
def test_the_commands_write_their_verdict_with_row_keys(run, suite, tmp_path, command):
    arguments = [suite, "--model", f"py:{__file__}:CLEAN_FAULT"]
    if command == "diff":
        data, keys = run.folder.parent / "data.csv", {"id": "ticket", "group_by": "channel"}
        arguments = [run.folder, attack(CLEAN_FAULT, None, data, out=tmp_path / "b", **keys).folder]
    arguments += ["--fail-if-worse", "--junit", tmp_path / "j.xml", "--markdown", tmp_path / "s.md"]
    for _ in range(2):
        result = CliRunner().invoke(app, [command, *map(str, arguments)])
    assert isinstance(result.exception, GateError)
    markdown = (tmp_path / "s.md").read_text("utf-8")
    assert markdown.count("## wordflip: gate failed") == 1
    assert all("[T-1, channel=web|1] clean" in text for text in (result.output, markdown))
    cases = ElementTree.parse(tmp_path / "j.xml").iter("testcase")
    assert next(c for c in cases if c.find("failure") is not None).get("name") == (
        "failures on clean text"
    )


def test_binomial_tail():
    assert compute_binomial_tail(7, 0, odds=1) == pytest.approx(2**-7)
    assert compute_binomial_tail(2, 1, odds=0.25) == pytest.approx(0.104)
    assert compute_binomial_tail(50_000, 49_999, odds=1) == pytest.approx(0.5)


def test_a_rejected_finding_is_left_out_of_the_suite_and_the_diff(tmp_path):
    run = attack(out=tmp_path / "run")
    verdicts = {"rejected": [{"finding": finding.key} for finding in run.summary.findings]}
    (run.folder / "verdicts.json").write_text(json.dumps(verdicts))
    wordflip.report(run.folder, suite=tmp_path / "suite.jsonl")
    model = RecordingVictim(BASELINE)
    assert wordflip.replay(tmp_path / "suite.jsonl", model, fail_if_worse=True).findings == []
    assert not {flip.adversarial for flip in run.flips} & set(model.seen)
    assert wordflip.diff(run, attack(), fail_if_worse=True).verdict == "within chance"
