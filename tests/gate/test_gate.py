import json
from xml.etree import ElementTree

import pytest
import word_model
from toys import run_cli
from word_model import SUBSTITUTIONS, make_fast_settings, make_reviews, predict, predict_hardened

import wordflip
from wordflip import GateError, InputError, ModelError
from wordflip.gate.checks import run_checks
from wordflip.settings.gate import GateSettings
from wordflip.victims import Failed, Victim

TEXTS, LABELS = make_reviews()
# A conclusive run needs ten edits a row.
CANDIDATES = {old: [new] for old, new in SUBSTITUTIONS.items()} | {
    "film": [f"film{c}" for c in "abcdefghi"]
}


def attack(*arguments, **settings):
    return word_model.attack(*arguments, candidates=CANDIDATES, **settings)


def read_failures(junit):
    cases = ElementTree.parse(junit).iter("testcase")
    return [case.get("name") for case in cases if case.find("failure") is not None]


def get_failed_checks(tmp_path, texts, model, labels=None, **settings):
    """The checks that fail under a limit which any rate meets."""
    with pytest.raises(GateError):
        attack(tmp_path, texts, model, labels, fail_above=1, junit=tmp_path / "j.xml", **settings)
    return read_failures(tmp_path / "j.xml")


@pytest.mark.parametrize(
    ("limit", "passes"),
    [
        ({"fail_above": 0.5}, True),
        ({"fail_above": 0.49}, False),
        ({"fail_above": 0}, False),
        ({"min_accuracy": 0.5}, True),
        ({"min_accuracy": 0.51}, False),
    ],
)
def test_limits_are_inclusive(tmp_path, limit, passes):
    settings = {"method": "random", **make_fast_settings(tmp_path), **limit}
    if passes:
        assert wordflip.assert_robust(TEXTS, predict, LABELS, **settings).summary.flipped == 10
    else:
        with pytest.raises(AssertionError, match=r"is 50\.0%") as caught:
            wordflip.assert_robust(TEXTS, predict, LABELS, **settings)
        assert len(caught.value.run.flips) == 10


def test_a_robust_model_passes_a_limit_of_zero(tmp_path):
    assert attack(tmp_path, TEXTS, predict_hardened, LABELS, fail_above=0).summary.attacked == 20


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "a limit"),
        ({"fail_above": 20}, "--fail-above"),
        ({"fail_above": "nan"}, "--fail-above"),
        ({"min_accuracy": 0.5}, "needs labels"),
        ({"fail_above": 0.5, "junit": "."}, "Cannot write"),
    ],
)
def test_invalid_settings_cost_no_queries(tmp_path, settings, message):
    seen = []
    with pytest.raises(InputError, match=message):
        wordflip.assert_robust(
            TEXTS, seen.extend, method="random", **make_fast_settings(tmp_path), **settings
        )
    assert not seen


def test_mostly_skipped_rows_never_pass(tmp_path):
    texts = TEXTS + [f"nothing to swap {n}" for n in range(21)]
    assert get_failed_checks(tmp_path, texts, predict_hardened) == ["rows tested"]


def test_mostly_misclassified_rows_never_pass(tmp_path):
    labels = LABELS[:8] + [{"pos": "neg", "neg": "pos"}[label] for label in LABELS[8:]]
    assert get_failed_checks(tmp_path, TEXTS, predict_hardened, labels) == ["rows tested"]


def test_a_run_that_exhausts_the_total_budget_never_passes(tmp_path):
    texts = [f"{text} {' '.join(['superb'] * 5)}" for text in TEXTS]
    assert get_failed_checks(tmp_path, texts, predict_hardened, total_budget=45) == ["rows tested"]


def test_rows_that_have_the_target_label_do_not_fail_a_run(tmp_path):
    texts = TEXTS + [f"a superb film {n}" for n in range(20)]
    assert (
        attack(tmp_path, texts, predict_hardened, to_label="pos", fail_above=0).summary.attacked
        == 10
    )


def test_a_constant_model_never_passes(tmp_path):
    assert get_failed_checks(tmp_path, TEXTS, lambda texts: ["pos"] * len(texts)) == [
        "more than one label"
    ]


def test_a_model_that_refuses_every_edit_never_passes(tmp_path):
    def refusing(texts):
        return [predict([text])[0] if text in TEXTS else None for text in texts]

    assert get_failed_checks(tmp_path, TEXTS, refusing) == ["answered"]


def test_an_incomplete_run_never_passes(tmp_path):
    class Flaky(Victim):
        identity = "flaky"

        def labels(self, inputs):
            return [
                Failed("503") if "dire film #0" in x else predict_hardened([x])[0] for x in inputs
            ]

    assert get_failed_checks(tmp_path, TEXTS, Flaky()) == ["complete"]


def test_a_crash_leaves_no_earlier_pass_behind(tmp_path):
    files = {"junit": tmp_path / "j.xml", "markdown": tmp_path / "s.md", "fail_above": 0}
    attack(tmp_path, TEXTS, predict_hardened, **files)
    assert read_failures(files["junit"]) == []
    assert "gate passed" in files["markdown"].read_text("utf-8")
    with pytest.raises(ModelError):
        attack(tmp_path, TEXTS, lambda texts: 1 / 0, **files)
    assert read_failures(files["junit"]) == ["complete"]
    assert "gate failed" in files["markdown"].read_text("utf-8")


def test_cached_predictions_never_pass(tmp_path):
    seen = []

    def counting(texts):
        seen.extend(texts)
        return predict_hardened(texts)

    attack(tmp_path, TEXTS, counting, out=tmp_path / "run")
    resumed = attack(tmp_path, TEXTS, counting, out=tmp_path / "run")
    checks = run_checks(resumed, GateSettings(fail_above=1))
    assert [check.name for check in checks if not check.passed] == ["fresh answers"]
    seen.clear()
    with pytest.raises(InputError, match="choose a new --out"):
        attack(tmp_path, TEXTS, counting, out=tmp_path / "run", fail_above=1)
    assert not seen


def test_a_directory_left_by_a_label_error_can_be_gated(tmp_path):
    labels = [{"pos": "yes", "neg": "no"}[label] for label in LABELS]
    settings = {"out": tmp_path / "run", "fail_above": 0}
    with pytest.raises(InputError, match="--label-map"):
        attack(tmp_path, TEXTS, predict_hardened, labels, **settings)
    run = attack(tmp_path, TEXTS, predict_hardened, labels, label_map="yes=pos,no=neg", **settings)
    assert run.summary.attacked == 20


def test_texts_stay_text_in_both_summaries(tmp_path):
    def model(texts):
        return [f"<b>{label}\x01]]>" for label in predict(texts)]

    model.__name__ = "m\x02</testsuite>"
    texts = ["a great `` @team\n# ![x](x.png) <b>", "a dreadful film"]
    attack(tmp_path, texts, model, junit=tmp_path / "j.xml", markdown=tmp_path / "s.md")
    assert "</testsuite>" in ElementTree.parse(tmp_path / "j.xml").findtext("*/system-out")
    lines = (tmp_path / "s.md").read_text("utf-8").splitlines()
    assert lines[-1].endswith("``` a [great → fine] `` @team # ![x](x.png) <b> ```")


@pytest.mark.parametrize(("model", "status"), [("predict", 1), ("predict_hardened", 0)])
def test_the_command_shows_the_run_then_exits_with_the_verdict(tmp_path, model, status):
    data = tmp_path / "rows.json"
    data.write_text(json.dumps([{"text": t, "label": predict([t])[0]} for t in TEXTS]))
    table = tmp_path / "table.tsv"
    table.write_text("\n".join("\t".join([old, *new]) for old, new in CANDIDATES.items()))
    done = run_cli(
        *("attack", data, "--model", f"py:{word_model.__file__}:{model}", "--method", "random"),
        *("--profile", "paper", "--candidates", f"table:{table}", "--no-similarity"),
        *("--out", tmp_path / "run", "--fail-above", "0.2", "--junit", tmp_path / "j.xml"),
        cwd=tmp_path,
    )
    assert done.returncode == status, done.stderr
    assert f"Open the report: {tmp_path / 'run' / 'report.html'}" in done.stdout
    assert ("The gate failed" in done.stderr) == bool(status)
    assert ("The gate passed" in done.stdout) != bool(status)
    assert read_failures(tmp_path / "j.xml") == ["success rate"] * status
