import pytest
from saved_runs import load_rejected_rows, write_verdicts
from toys import run_cli

from wordflip import InputError


def make_entry(run, row, index=0, **fields):
    return {"row": row, "adversarial": run.results[row].flips[index].adversarial, **fields}


def test_a_row_falls_back_to_its_next_accepted_flip(ticket_run):
    run = ticket_run
    write_verdicts(run, [make_entry(run, 0), make_entry(run, 1, 1), make_entry(run, 20)])
    first, second, *others = run.load_accepted_flips()
    assert (first.kind, first.adversarial_label) == ("filler", "handoff")
    assert first.adversarial == f"Hi, {first.text}"
    assert [flip.kind for flip in second.flips] == ["typo"]
    assert len(others) == 37
    assert load_rejected_rows(run) == {20}
    assert len(run.results[0].flips) == 2


def test_rejecting_a_finding_rejects_its_flips(ticket_run):
    write_verdicts(ticket_run, [{"finding": ticket_run.summary.findings[0].key}])
    assert {flip.edits[0].before for flip in ticket_run.load_rejected_flips()} == {"card"}
    assert load_rejected_rows(ticket_run) == set(range(15, 40, 2))


def test_a_rejected_edit_is_no_evidence_for_another_finding(ticket_run):
    run, any_typo = ticket_run, ticket_run.summary.findings[3]
    for result in run.results[:3]:
        result.finding_keys = {any_typo.key: result.edits[0]}
    write_verdicts(run, [make_entry(run, 0), {"finding": run.summary.findings[0].key}])
    assert [len(result.finding_keys) for result in run.load_reviewed_results()[:3]] == [0, 0, 1]


def test_the_latest_verdict_counts_whatever_its_file(ticket_run):
    run = ticket_run
    write_verdicts(run, [make_entry(run, 20), make_entry(run, 21, time=9)])
    restored = [make_entry(run, 20, time=5), make_entry(run, 21, time=5)]
    write_verdicts(run, [], restored, name="verdicts (1).json")
    assert load_rejected_rows(run) == {21}


def test_a_second_file_of_another_run_is_refused(ticket_run):
    write_verdicts(ticket_run, [make_entry(ticket_run, 0)])
    write_verdicts(ticket_run, [{"finding": "another"}], name="verdicts-2.json")
    with pytest.raises(InputError, match=r"verdicts-2\.json names none"):
        ticket_run.load_accepted_flips()


def test_report_says_how_many_verdicts_it_applied(ticket_run):
    run = ticket_run
    write_verdicts(run, [make_entry(run, 0), {"row": 0, "adversarial": "another"}])
    write_verdicts(run, [make_entry(run, 1)], name="verdicts (1).json")
    output = " ".join(run_cli("report", run.folder, cwd=run.folder).stdout.split())
    assert "Applied 2 verdicts from verdicts (1).json, verdicts.json: 2 of 55 flips" in output
    assert "Ignored 1" in output
