import json

import pytest
import word_model
from toys import run_cli
from word_model import attack, make_reviews, predict, predict_hardened, predict_partly_hardened

import wordflip
from wordflip import GateError, InputError
from wordflip.victims import Failed, Victim

TEXTS, LABELS = make_reviews()


@pytest.fixture
def run(tmp_path):
    return attack(tmp_path, TEXTS, predict, LABELS, out=tmp_path / "run")


def reject_flips(run, flips):
    entries = [{"row": flip.row, "adversarial": flip.adversarial} for flip in flips]
    (run.folder / "verdicts.json").write_text(json.dumps({"rejected": entries}))


def test_queries_each_original_and_flip_then_checks_for_noise(run):
    seen = []

    def model(texts):
        seen.extend(texts)
        return predict_partly_hardened(texts)

    replayed = wordflip.replay(run.folder, model)
    assert set(seen) == {text for flip in run.flips for text in (flip.text, flip.adversarial)}
    s = replayed.summary
    assert (s.flipped, s.survived, s.model_calls, s.queries + s.setup_queries) == (5, 5, 44, 44)
    assert {flip.edits[0].after for flip in replayed.flips} == {"poor"}


def test_a_row_that_is_now_wrong_is_not_fixed(run):
    s = wordflip.replay(run, lambda texts: predict(texts, {"fine"})).summary
    assert (s.flipped, s.survived, s.misclassified) == (5, 0, 5)


def test_labels_are_matched_by_spelling_or_by_a_map(run):
    def renamed(names):
        return lambda texts: [names[label] for label in predict_partly_hardened(texts)]

    assert wordflip.replay(run, renamed({"pos": "POS", "neg": "Neg"})).summary.flipped == 5
    with pytest.raises(InputError, match="--label-map"):
        wordflip.replay(run, renamed({"pos": 1, "neg": 0}))
    s = wordflip.replay(run, renamed({"pos": 1, "neg": 0}), label_map="pos=1,neg=0").summary
    assert (s.flipped, s.survived) == (5, 5)


def test_only_flips_to_the_target_count_in_a_targeted_run(tmp_path):
    def model(texts):
        return ["meh" if "fine" in text else predict([text])[0] for text in texts]

    run = attack(tmp_path, TEXTS, to_label="neg")
    assert wordflip.replay(run, predict).summary.flipped == 5
    assert wordflip.replay(run, model).summary.flipped == 0


def test_verdicts_are_honoured(run):
    reject_flips(run, [flip for flip in run.flips if flip.label == "neg"])
    s = wordflip.replay(run.folder, predict_partly_hardened, fail_above=0).summary
    assert (s.rows, s.flipped) == (5, 0)


def test_a_constant_model_is_not_reported_as_fixed(run):
    reject_flips(run, [flip for flip in run.flips if flip.label == "neg"])
    with pytest.raises(GateError, match="one label"):
        wordflip.replay(run.folder, lambda texts: ["pos"] * len(texts), fail_above=0)


def test_an_unanswered_flip_is_not_fixed(run):
    class Flaky(Victim):
        identity = "flaky"

        def labels(self, inputs):
            return [
                Failed("503") if x == "a fine film #0" else predict_hardened([x])[0] for x in inputs
            ]

    with pytest.raises(GateError, match="incomplete"):
        wordflip.replay(run, Flaky(), fail_above=0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "Cannot read"),
        ('{"rejected": [{"row": 0, "adversarial": "another"}]}', "none of this run's flips"),
    ],
)
def test_bad_verdicts_are_refused(run, content, message):
    (run.folder / "verdicts.json").write_text(content)
    with pytest.raises(InputError, match=message):
        wordflip.replay(run.folder, predict)


def test_never_overwrites_a_run(run, tmp_path):
    with pytest.raises(InputError, match="new --out"):
        wordflip.replay(run, predict_hardened, out=run.folder)
    for model, flipped in ((predict_hardened, 0), (predict, 10)):
        wordflip.replay(run, model, out=tmp_path / "again")
        assert wordflip.Run.load(tmp_path / "again").summary.flipped == flipped


def test_diff_pairs_rows_by_their_text(run, tmp_path):
    texts, labels = ["a great new row", *TEXTS], ["pos", *LABELS]
    found = wordflip.diff(
        run.folder, attack(tmp_path, texts, predict_partly_hardened, labels, budget=7)
    )
    assert (found.paired, found.rate_before, found.rate_after) == (20, 0.5, 0.25)
    assert (found.fixed, found.newly_flipped) == ([1, 5, 9, 13, 17], [])
    assert found.change_interval[0] < found.change == -0.25 < found.change_interval[1] < 0
    assert "budget was 100, now 7" in found.warnings[0]


def test_diff_shows_rows_lost_to_misclassification(run, tmp_path):
    worse = attack(tmp_path, TEXTS, lambda texts: predict(texts, {"superb", "grand"}), LABELS)
    found = wordflip.diff(run, worse)
    assert (found.change, len(found.newly_misclassified)) == (0, 5)
    with pytest.raises(InputError, match="same data"):
        wordflip.diff(run, attack(tmp_path, ["other great text"]))


def test_cli_replay_and_diff(run, tmp_path):
    model = f"py:{word_model.__file__}:predict_partly_hardened"
    done = run_cli("replay", run.folder, "--model", model, "--fail-above", "0.4", cwd=tmp_path)
    assert done.returncode == 1, done.stderr
    assert "5 still flip, 5 fixed" in done.stdout
    attack(tmp_path, TEXTS, predict_hardened, LABELS, out=tmp_path / "after")
    done = run_cli("diff", run.folder, tmp_path / "after", cwd=tmp_path)
    assert "50.0% → 0.0%" in done.stdout, done.stderr
