from dataclasses import dataclass

import pytest
from toys import RecordingVictim, attack, linear, make_keyword_victim, make_sentences

from wordflip import InputError, ModelError, Run
from wordflip.engine import examples
from wordflip.methods.base import Method
from wordflip.runs.rates import compute_wilson_interval
from wordflip.text import MASK


@dataclass(frozen=True)
class Scripted(Method):
    name = "scripted"
    uses_vectors = False
    requests: tuple

    def search(self, example):
        while True:
            for request in self.requests:
                _ = yield request


def test_probes_are_counted_and_are_never_flips():
    probes = [{0: MASK}, {0: ""}, {0: "zebra"}, {0: "awful", 1: "movie"}]
    [result] = attack(
        ["great film"], make_keyword_victim("great"), method=Scripted((probes,))
    ).results
    assert (result.status, result.queries, result.reason) == ("survived", 4, "stalled")


def test_the_prefix_of_a_request_within_budget_is_queried():
    model = RecordingVictim(make_keyword_victim(""))
    request = [{0: "x"}, {0: "x"}, {}, {0: "y"}, {0: "z"}]
    [result] = attack(["great film"], model, method=Scripted((request,)), budget=2).results
    assert set(model.seen) == {"great film", "x film", "y film"}
    assert (result.queries, result.reason) == (2, "budget")


def test_a_duplicate_row_costs_no_query():
    model = RecordingVictim(make_keyword_victim(""))
    run = attack(["great film"] * 2, model)
    assert [result.queries for result in run.results] == [6, 0]
    assert run.summary.model_calls == len(model.seen) == 6 + run.summary.setup_queries


def test_a_row_does_not_depend_on_its_shard(monkeypatch):
    texts = make_sentences(9, 25)
    whole = attack(texts)
    monkeypatch.setattr(examples, "MAX_SHARD_ROWS", 2)
    assert attack(texts).results == whole.results
    assert attack(texts, seed=1).results != whole.results


def test_total_budget_is_shared_between_shards(monkeypatch):
    monkeypatch.setattr(examples, "MAX_SHARD_ROWS", 4)
    run = attack(make_sentences(8, 40), make_keyword_victim(""), budget=30, total_budget=120)
    spent = [result.queries for result in run.results]
    assert spent[0] == spent[4] == 30
    assert abs(sum(spent[:4]) - sum(spent[4:])) <= 7  # The first leaves its reserves unspent.
    assert (run.results[3].status, run.results[3].reason) == ("skipped", "total budget")


def test_intervals_have_positive_width_at_zero_and_one():
    assert compute_wilson_interval(0, 10) == pytest.approx((0, 0.2775), abs=1e-3)
    assert compute_wilson_interval(10, 10) == pytest.approx((0.7225, 1), abs=1e-3)


def test_a_saved_run_loads_unchanged(tmp_path):
    run = attack(["great\u2028film 😀", "很好 great"], make_keyword_victim("great"), out=tmp_path)
    loaded = Run.load(tmp_path)
    assert (loaded.results, loaded.summary) == (run.results, run.summary)
    assert len((tmp_path / "results.jsonl").read_text("utf-8").splitlines()) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [({"budget": 7}, "budget was 100, now 7"), ({"candidates": {"a": ["b"]}}, "candidates was")],
)
def test_another_run_is_refused_with_what_differs(tmp_path, change, message):
    attack(make_sentences(3, 20), out=tmp_path)
    before = (tmp_path / "results.jsonl").read_bytes()
    with pytest.raises(InputError, match=message):
        attack(make_sentences(3, 20), out=tmp_path, **change)
    assert (tmp_path / "results.jsonl").read_bytes() == before


def test_a_model_that_changed_under_the_same_identity_is_detected(tmp_path):
    texts = make_sentences(6, 20)
    first = dict(zip(texts, linear(texts), strict=True))
    attack(texts, RecordingVictim(), out=tmp_path)
    hardened = RecordingVictim(lambda batch: [first.get(text, "other") for text in batch])
    with pytest.raises(InputError, match="no longer gives"):
        attack(texts, hardened, out=tmp_path)


def test_a_stopped_run_is_saved_as_incomplete(tmp_path):
    model = RecordingVictim(lambda batch: linear(batch) if len(model.seen) < 80 else 1 / 0)
    with pytest.raises(ModelError):
        attack(make_sentences(8, 40), model, out=tmp_path)
    run = Run.load(tmp_path)
    assert not run.summary.complete
    assert run.summary.survived == 0 < run.summary.errors


def test_files_that_are_not_a_run_are_not_overwritten(tmp_path):
    (tmp_path / "results.jsonl").write_text("mine")
    with pytest.raises(InputError, match="no run to resume"):
        attack(make_sentences(1, 5), out=tmp_path)
    run = attack(make_sentences(1, 5))
    with pytest.raises(InputError, match="no results file"):
        run.save(tmp_path)
    assert (tmp_path / "results.jsonl").read_text() == "mine"
    for _ in range(2):
        run.save(tmp_path / "copy")
