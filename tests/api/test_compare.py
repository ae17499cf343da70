import json

import pytest
from toys import (
    FAST_SETTINGS,
    TABLE,
    RecordingVictim,
    attack,
    linear,
    make_sentences,
    run_cli,
    write_project,
)

import wordflip
from wordflip.runs.comparison import Trial, compare_trials

TEXTS = make_sentences(12, 25)
LABELS = ["odd" if n == 0 else label for n, label in enumerate(linear(TEXTS))]


def compare(model, **settings):
    grid = {"methods": "random,pivot+beam=2", "budgets": [3, 20], "seeds": 2}
    return wordflip.compare(
        TEXTS, model, LABELS, candidates=TABLE, **FAST_SETTINGS, **grid | settings
    )


def test_each_trial_is_the_run_that_attack_gives():
    trials = {(t.method, t.budget, t.seed): t for t in compare(linear).trials}
    alone = attack(TEXTS, linear, LABELS, method="pivot", option="beam=2", budget=20, seed=1)
    assert len(trials) == 8
    assert trials["pivot+beam=2", 20, 1] == Trial.from_run(alone, "pivot+beam=2")


def test_seeds_share_one_sample_of_rows():
    trials = compare(linear, limit=5).trials
    assert len({frozenset([*trial.flipped, *trial.survived]) for trial in trials}) == 1


def test_running_again_only_verifies_the_query_logs(tmp_path):
    model = RecordingVictim()
    first = compare(model, out=tmp_path, budgets=[20])
    model.seen.clear()
    again = compare(model, out=tmp_path, budgets=[20])
    assert [trial.flipped for trial in again.trials] == [trial.flipped for trial in first.trials]
    assert len(model.seen) <= 10 * len(first.trials)


def make_trial(method, seed, flipped):
    return Trial(
        method=method,
        budget=10,
        seed=seed,
        flipped=dict.fromkeys(flipped, 1),
        survived=[row for row in range(10) if row not in flipped],
        misclassified=10,
        queries=0,
        setup_queries=0,
        quality={},
    )


def test_metrics_match_a_worked_example():
    trials = [
        make_trial("a", 0, range(4)),
        make_trial("a", 1, range(6)),
        *(make_trial("b", s, [9]) for s in (0, 1)),
    ]
    a, b, union = compare_trials("m", trials).cells
    assert (a.success_rate, a.paper_style_rate, a.gap_to_best) == (0.5, 0.75, None)
    assert a.variation == pytest.approx(2**0.5 / 5)
    assert b.gap_to_best == pytest.approx(-0.4)
    assert b.gap_interval[0] < -0.4 < b.gap_interval[1]
    assert (union.method, union.budget, union.success_rate) == ("union", 20, 0.6)


def test_cli_prints_a_table_and_saves_it(tmp_path):
    grid = ("--methods", "random,hlbb", "--budgets", "5,20", "--seeds", 2, "--out", "c")
    done = run_cli("compare", *write_project(tmp_path), *grid, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "paper-style" in done.stdout
    assert len(json.loads((tmp_path / "c" / "comparison.json").read_text())["cells"]) == 6


def test_a_tie_does_not_depend_on_the_order_of_methods():
    trials = [make_trial("b", 0, [1, 2]), make_trial("a", 0, [3, 4]), make_trial("c", 0, [])]
    for ordered in (trials, trials[::-1]):
        assert compare_trials("m", ordered).conclusion.startswith("a and b tie: each flipped 20.0%")


def test_earlier_runs_are_kept_with_other_seeds_and_budgets(tmp_path):
    compare(linear, out=tmp_path, methods="hlbb", budgets=[3], seeds=1)
    cells = compare(linear, out=tmp_path, methods="random", budgets=[3, 5]).cells
    expected = {("hlbb", 3), ("random", 3), ("union", 6), ("random", 5)}
    assert {(cell.method, cell.budget) for cell in cells} == expected


@pytest.mark.parametrize("change", [{"max_edit_rate": 0.5}, {"limit": 6}, {"seed": 7}])
def test_runs_with_other_settings_or_rows_are_not_added(tmp_path, change):
    grid = {"out": tmp_path, "budgets": [3], "seeds": 1, "limit": 5}
    compare(linear, methods="random", **grid)
    with pytest.raises(wordflip.InputError, match="different comparison"):
        compare(linear, methods="hlbb", **grid | change)


def test_a_comparison_has_no_flips_to_export(tmp_path):
    compare(linear, out=tmp_path / "c", methods="random", budgets=[3], seeds=1)
    with pytest.raises(wordflip.InputError, match="no flips"):
        wordflip.report(tmp_path / "c", csv=tmp_path / "flips.csv")
