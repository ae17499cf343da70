"""A verdict never claims more robustness than the predictions support."""

import json
import random
import sqlite3
import zlib
from contextlib import closing

import pytest
from toys import FAST_SETTINGS, RecordingVictim, attack, linear, make_sentences

import wordflip
from wordflip import GateError, InputError, ModelError, Run
from wordflip.engine import job
from wordflip.gate.checks import run_checks
from wordflip.settings.gate import GateSettings
from wordflip.victims import Victim

# Twelve edits a row at a cap of one, so every search is exhaustive or ends with a flip.
CANDIDATES = {"film": [f"film{letter}" for letter in "abcdefghijkl"]}
TEXTS = [f"{('good', 'bad')[n % 2]} film {n}" for n in range(40)]
LABELS = ["pos", "neg"] * 20
OPPOSITE = {"pos": "neg", "neg": "pos"}


def make_model(override=lambda text, label: label):
    return lambda texts: [override(text, "pos" if "good" in text else "neg") for text in texts]


def get_row(text):
    return int(text.split()[-1])


def flip_first_half(text, label):
    return OPPOSITE[label] if "filma" in text and get_row(text) < 20 else label


ROBUST, FRAGILE = make_model(), make_model(flip_first_half)


def run_attack(model, texts=TEXTS, labels=LABELS, **settings):
    return attack(texts, model, labels, **{"candidates": CANDIDATES} | settings)


def get_reasons(assessed):
    return [entry.reason for entry in assessed.inconclusive]


def passes_gate(run, **limits):
    return all(check.passed for check in run_checks(run, GateSettings(**limits)))


def test_a_passing_run_has_no_warning():
    summary = run_attack(ROBUST, fail_above=0).summary
    assert (summary.conclusive, summary.warnings) == (True, [])


@pytest.mark.parametrize(
    ("model", "settings", "reason"),
    [
        (ROBUST, {"candidates": {"film": ["movie"]}}, "too_few_candidates"),
        (ROBUST, {"candidates": {"absent": ["gone"]}}, "too_few_rows"),
        (ROBUST, {"total_budget": 450}, "total_budget_exhausted"),
        (ROBUST, {"to_label": "odd", "classes": "pos,neg,odd"}, "target_never_predicted"),
        (make_model(lambda text, label: "pos"), {"labels": None}, "single_label"),
        (make_model(lambda t, label: label if t in TEXTS else None), {}, "mostly_unanswered"),
    ],
)
def test_every_output_carries_the_reason(tmp_path, model, settings, reason):
    with pytest.raises(GateError, match="inconclusive") as caught:
        run_attack(model, fail_above=1, out=tmp_path, **settings)
    run = caught.value.run
    assert get_reasons(run.summary) == get_reasons(Run.load(tmp_path).summary) == [reason]
    assert "inconclusive" in (tmp_path / "report.html").read_text("utf-8").split("</style>")[1]
    found = wordflip.diff(run_attack(FRAGILE), run)
    assert found.verdict == "inconclusive"
    assert f"In the second run: {run.summary.warnings[0]}" in found.warnings


def test_compare_carries_the_reasons_of_its_runs(tmp_path):
    settings = {"methods": "random", "candidates": {"film": ["movie"]}, **FAST_SETTINGS}
    comparison = wordflip.compare(TEXTS, ROBUST, LABELS, out=tmp_path, **settings)
    assert not comparison.conclusive
    assert "ran out of candidates" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("labels", [LABELS, None])
@pytest.mark.parametrize("option", ["to_label", "from_label"])
def test_a_label_option_must_name_a_class(labels, option):
    with pytest.raises(InputError, match="neg, pos"):
        run_attack(ROBUST, labels=labels, **{option: "negative"})


def test_an_unanswered_edit_is_neither_a_flip_nor_a_fix():
    model = make_model(lambda t, label: label if flip_first_half(t, label) == label else None)
    before, after = run_attack(FRAGILE), run_attack(model)
    summary = after.summary
    assert (summary.flipped, summary.unanswered, summary.survived) == (0, 20, 20)
    assert summary.accuracy_under_attack == summary.failure_rate == 0.5
    assert not passes_gate(after, fail_above=0.4)
    found = wordflip.diff(before, after)
    assert (found.verdict, found.fixed, len(found.newly_unanswered)) == ("within chance", [], 20)
    assert wordflip.replay(before, model).summary.survived == 0


def test_an_unanswered_original_is_not_correct():
    summary = run_attack(make_model(lambda t, label: None if get_row(t) < 10 else label)).summary
    assert (summary.clean_accuracy, summary.unanswered_originals) == (0.75, 10)
    assert summary.failure_rate == 0.25


def test_both_accuracies_share_their_rows():
    texts = [text.replace("film", "show") if n < 10 else text for n, text in enumerate(TEXTS)]
    model = make_model(lambda text, label: OPPOSITE[label] if get_row(text) > 35 else label)
    summary = run_attack(model, texts).summary
    assert summary.clean_accuracy == summary.accuracy_under_attack == 0.9


@pytest.mark.parametrize("method", ["random", "bayes"])
def test_a_repeated_text_is_searched_and_counted_once(method):
    run = run_attack(FRAGILE, TEXTS + TEXTS[:1] * 45, LABELS + LABELS[:1] * 45, method=method)
    distinct = run_attack(FRAGILE, method=method).summary
    assert (run.summary.duplicates, run.results[-1].duplicate_of) == (45, 0)
    for name in ("success_interval", "accuracy_under_attack_interval", "queries", "model_calls"):
        assert run.summary[name] == distinct[name]
    assert run.summary.conclusive


def test_one_text_with_two_labels_is_once_right_and_once_wrong():
    run = run_attack(ROBUST, [*TEXTS, TEXTS[0]], [*LABELS, "neg"])
    assert (run.summary.duplicates, run.results[-1].status) == (0, "misclassified")


def test_samples_overlap_when_the_file_changes():
    before = run_attack(FRAGILE, limit=25)
    assert wordflip.diff(before, run_attack(FRAGILE, TEXTS[2:], LABELS[2:], limit=25)).paired >= 23
    few = wordflip.diff(before, run_attack(FRAGILE, limit=5))
    assert (few.verdict, get_reasons(few)) == ("inconclusive", ["too_few_pairs"])


@pytest.mark.parametrize("labels", [LABELS, None])
def test_rows_that_became_wrong_are_no_improvement(labels):
    model = make_model(lambda text, label: OPPOSITE[label] if get_row(text) < 18 else label)
    before, after = run_attack(FRAGILE, labels=labels), run_attack(model, labels=labels)
    assert wordflip.diff(before, after).verdict == "worse"
    assert wordflip.diff(run_attack(ROBUST, labels=labels), after).verdict == "worse"
    assert wordflip.diff(before, run_attack(ROBUST, labels=labels)).verdict == "better"


@pytest.mark.parametrize("settings", [{}, {"to_label": "neg"}])
def test_replay_fails_a_model_that_is_constant_but_for_one_text(settings):
    model = make_model(lambda text, label: label if text == TEXTS[1] else "pos")
    with pytest.raises(GateError):
        wordflip.replay(run_attack(FRAGILE, **settings), model, fail_above=0.1)


def add_noise(model, rate):
    rng = random.Random(0)
    return RecordingVictim(
        lambda texts: [OPPOSITE[y] if rng.random() < rate else y for y in model(texts)]
    )


def test_replay_does_not_take_noise_for_a_fix():
    model = add_noise(FRAGILE, 0.15)
    summary = wordflip.replay(run_attack(FRAGILE), model).summary
    assert (summary.noisy, summary.survived, summary.model_calls) == (True, 0, len(model.seen))


def test_a_budget_too_small_for_repeats_is_inconclusive():
    assert "budget_too_small" in get_reasons(run_attack(add_noise(FRAGILE, 0.1), budget=5).summary)


def test_explain_samples_a_noisy_model_afresh():
    model = add_noise(ROBUST, 0.15)
    found = [wordflip.explain("good film", model, seed=seed) for seed in range(10)]
    assert sum(e.queries for e in found) == len(model.seen) <= 3000
    intervals = [e.estimates[-1].interval for e in found if e.pivot_set[:1] == ["good"]]
    assert sum(low <= 0.85 <= high for low, high in intervals) >= 8


@pytest.mark.parametrize("method", ["random", "bayes"])
def test_another_spelling_is_no_flip(method):
    model = make_model(lambda text, label: label if text in TEXTS else f" {label.title()}")
    assert run_attack(model, method=method).summary.survived == 40
    assert wordflip.replay(run_attack(FRAGILE), model).summary.survived == 20


@pytest.mark.parametrize(
    ("names", "settings"),
    [(("1-2", "12"), {}), (("a_b", "ab"), {}), (("A", "a"), {"labels": None, "classes": "A,a"})],
)
def test_labels_that_the_class_list_distinguishes_stay_distinct(names, settings):
    spelling = dict(zip(("pos", "neg"), names, strict=True))
    model = make_model(lambda text, label: spelling[flip_first_half(text, label)])
    run = run_attack(model, **{"labels": list(names) * 20} | settings)
    assert (run.summary.flipped, run.summary.survived) == (20, 20)


def test_an_inaccurate_model_that_omits_a_class_runs():
    def predict(text, label):
        return "abd"[get_row(text) // 3 % 3]

    summary = run_attack(make_model(predict), labels=["abc"[n % 3] for n in range(40)]).summary
    assert 0 < summary.clean_accuracy < 0.5


@pytest.mark.parametrize("answer", ["Error: upstream timeout", "neutral"])
def test_an_unknown_label_is_reported_separately(answer):
    model = make_model(
        lambda t, label: answer if "filma" in t and get_row(t) >= 20 else flip_first_half(t, label)
    )
    summary = run_attack(model).summary
    assert (summary.success_rate, summary.unanswered) == (0.5, 20)
    assert get_reasons(summary) == ["unknown_labels"]
    assert answer in summary.warnings[0]
    assert run_attack(model, classes=["pos", "neg", answer]).summary.success_rate == 1


@pytest.mark.parametrize(
    "texts", [TEXTS[:1], [*TEXTS[:2], "good filma 2"]], ids=["one known label", "in an original"]
)
def test_an_error_message_is_never_a_class(texts):
    model = make_model(lambda text, label: "Error: 504" if "filma" in text else label)
    summary = run_attack(model, texts, None).summary
    assert summary.flipped == 0
    assert "unknown_labels" in get_reasons(summary)


class BatchDependentVictim(Victim):
    """Flips the last twenty rows only when they share a batch."""

    identity, deterministic, batch_invariant = "padded", True, False
    query_count = 0

    def labels(self, inputs):
        self.query_count += len(inputs)
        flips = ["filma" in text and (len(inputs) > 1 or get_row(text) < 20) for text in inputs]
        return [OPPOSITE[y] if flip else y for y, flip in zip(ROBUST(inputs), flips, strict=True)]


@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.parametrize("total_budget", [None, 250])
def test_every_reported_flip_reproduces_unbatched(total_budget, deterministic):
    victim = BatchDependentVictim()
    victim.deterministic = deterministic
    run = run_attack(victim, total_budget=total_budget)
    summary = run.summary
    assert summary.model_calls == victim.query_count <= summary.queries + summary.setup_queries
    assert victim.query_count <= (total_budget or 10_000)
    assert total_budget or summary.flipped == 20
    assert all(flip.row < 20 for flip in run.flips)


def degrade(model, seed, rate, answer, affects):
    """Replaces the predictions of a random subset of the texts that `affects` selects."""

    def override(text, label):
        chosen = affects(text) and random.Random(f"{seed}{text}").random() < rate
        return answer(label) if chosen else model([text])[0]

    return make_model(override)


@pytest.mark.parametrize("seed", range(24))
def test_a_worse_model_never_gets_a_better_verdict(seed):
    rng = random.Random(seed)
    abstains = seed % 2
    affects = [TEXTS.__contains__, lambda text: text not in TEXTS, bool][seed % 3]
    model = degrade(ROBUST, "base", rng.choice([0, 0.01, 0.05]), OPPOSITE.get, bool)
    answer = {}.get if abstains else OPPOSITE.get
    worse = degrade(model, seed, rng.choice([0.03, 0.1, 0.4]), answer, affects)
    baseline, runs = run_attack(FRAGILE), [run_attack(model), run_attack(worse)]
    replays = [wordflip.replay(baseline, candidate) for candidate in (model, worse)]
    # The success rate is defined over correct originals, so only accuracy sees wrong ones.
    limits = ["min_accuracy", "fail_above"] if abstains or seed % 3 == 1 else ["min_accuracy"]
    for level in (n / 10 for n in range(11)):
        for pair, limit in [(replays, "fail_above"), *((runs, name) for name in limits)]:
            first, second = (passes_gate(run, **{limit: level}) for run in pair)
            assert first >= second
    ranks = {"better": 2, "within chance": 1, "worse": 0, "inconclusive": 0}
    first, second = (ranks[wordflip.diff(baseline, run).verdict] for run in runs)
    assert first >= second


@pytest.mark.parametrize("cut", [lambda s: s[: s.rindex(b"\n", 0, -1) + 1], lambda s: s[:-20]])
def test_truncated_results_are_refused(tmp_path, cut):
    run_attack(ROBUST, out=tmp_path)
    path = tmp_path / "results.jsonl"
    path.write_bytes(cut(path.read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        Run.load(tmp_path)


def test_a_version_1_warning_of_a_single_label_stays_inconclusive(tmp_path):
    run = run_attack(make_model(lambda text, label: "pos"), labels=None, out=tmp_path)
    added = {"inconclusive", "notices", "single_label", "failure_rate", "unanswered", "duplicates"}
    warnings = ["The model gave the same label to every text, so nothing here shows that."]
    stored = run.summary.model_dump(exclude=added)
    stored |= {"format_version": 1, "findings": warnings, "warnings": warnings}
    (tmp_path / "summary.json").write_text(json.dumps(stored))
    summary = Run.load(tmp_path).summary
    assert (get_reasons(summary), summary.warnings) == (["single_label"], warnings)


def test_an_unfinished_version_1_sample_resumes(tmp_path, monkeypatch):
    texts = make_sentences(40, 30)
    model = RecordingVictim(lambda batch: linear(batch) if len(model.seen) < limit else 1 / 0)
    limit = 80
    with monkeypatch.context() as patch:
        patch.setattr(job.select_rows, "__defaults__", (True,))
        with pytest.raises(ModelError):
            attack(texts, model, limit=10, out=tmp_path)
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as db:
        db.execute("PRAGMA user_version = 1")
    limit, rows = 10_000, [result.row for result in Run.load(tmp_path).results]
    for _ in range(2):
        run = attack(texts, model, limit=10, out=tmp_path)
        assert ([r.row for r in run.results], run.summary.complete) == (rows, True)
    assert rows != [result.row for result in attack(texts, limit=10).results]


def test_bayes_handles_ten_thousand_classes():
    def predict(texts):
        return [f"c{zlib.crc32(text.encode()) % 10_000}" for text in texts]

    class ManyClassVictim(Victim):
        identity, deterministic = "many", True
        classes = tuple(f"c{n}" for n in range(10_000))
        labels = staticmethod(predict)

    texts = make_sentences(3000, 12)
    run = attack(texts, ManyClassVictim(), predict(texts), method="bayes", limit=30)
    assert run.summary.flipped == 30
