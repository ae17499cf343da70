"""Outputs that a new user relies on: keys, usage, hints and the replay report."""

import json
import re
import shlex
import warnings
from statistics import fmean
from types import SimpleNamespace

import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import wordflip
from wordflip.cli.terminal import deduplicate_warnings
from wordflip.runs.display import create_excerpt
from wordflip.runs.regression import LOST_FALLBACK_NOTICE
from wordflip.text import Edit
from wordflip.victims import Victim

TEXTS = [f"please {verb} my order {n}" for n in range(15) for verb in ("cancel", "track")]
LABELS = [text.split()[1] for text in TEXTS]
SETTINGS = {
    "candidates": {"cancel": ["stop"], "track": ["trace"], "order": ["purchase"]},
    "profile": "paper",
    "method": "random",
    "similarity": False,
}


def route(texts):
    return [word if (word := text.split()[1]) in LABELS else "human" for text in texts]


def fit_pipeline():
    return make_pipeline(TfidfVectorizer(), LinearSVC()).fit(TEXTS, LABELS)


@pytest.mark.parametrize("has_test_file", [False, True])
def test_harden_keeps_ids_and_groups_of_the_test_rows(tmp_path, has_test_file):
    data = {"text": TEXTS, "label": LABELS, "ticket": [f"T{n}" for n in range(30)]}
    data["channel"] = ["chat", "chat", "mail"] * 10
    train, test = data, None
    if has_test_file:
        train = {"text": TEXTS[:20], "label": LABELS[:20]}
        test = {name: values[20:] for name, values in data.items()}
    settings = SETTINGS | {"id": "ticket", "group_by": "channel", "repairs": "augmentation"}
    wordflip.harden(train, fit_pipeline(), out=tmp_path, test=test, rounds=1, **settings)
    for name in ("before", "after"):
        run = wordflip.Run.load(tmp_path / name)
        assert run.summary.groups["channel"]
        for result in run.results:
            index = TEXTS.index(result.text)
            assert (result.id, result.groups) == (f"T{index}", {"channel": data["channel"][index]})


def test_harden_requests_each_rewrite_once(tmp_path):
    prompts = []

    def rewrite(batch):
        prompts.extend(batch)
        texts = (json.loads(re.findall(r'"please[^"]*"', prompt)[-1]) for prompt in batch)
        return [text.replace("cancel", "stop").replace("track", "trace") for text in texts]

    settings = SETTINGS | {"rewriter": rewrite, "repairs": "augmentation"}
    wordflip.harden(TEXTS, fit_pipeline(), LABELS, out=tmp_path, **settings)
    assert (tmp_path / "rounds/2/summary.json").exists()
    assert len(prompts) == len(set(prompts)) == len(TEXTS)


def test_replay_report_lists_fixed_findings_after_a_rebuild(tmp_path):
    run = wordflip.attack(
        TEXTS, route, LABELS, fallback="human", kinds="case,typo", similarity=False
    )

    def route_uncased(texts):
        return route([text.lower() for text in texts])

    replayed = wordflip.replay(run, route_uncased, out=tmp_path)
    assert {finding.status for finding in replayed.findings} == {"fixed", "not fixed"}
    page = wordflip.report(tmp_path).read_text("utf-8")
    assert re.findall(r"<td>((?:not )?fixed), ", page) == [f.status for f in replayed.findings]


def test_a_lost_threshold_is_reported_on_too_few_rows_to_fail():
    def route_without_threshold(texts):
        return ["track" if "tra" in text else "cancel" for text in texts]

    texts, labels = [*TEXTS, "nice weather today"], [*LABELS, "human"]
    before, after = (
        wordflip.attack(texts, model, labels, fallback="human", kinds="typo", similarity=False)
        for model in (route, route_without_threshold)
    )
    assert LOST_FALLBACK_NOTICE in wordflip.diff(before, after).warnings
    assert not wordflip.diff(before, before).warnings
    replayed = wordflip.replay(before, route_without_threshold, fail_if_worse=True)
    assert LOST_FALLBACK_NOTICE in replayed.summary.warnings


def test_fragility_counts_flips_to_the_fallback_label():
    run = wordflip.attack(TEXTS, route, LABELS, fallback="human", kinds="typo", similarity=False)
    fragility = fmean(result.fragility for result in run.results)
    low, high = run.summary.everyday_interval
    assert 0.1 < low < fragility < high


@pytest.mark.parametrize("rare_label", ["rare", "rare, it's new"])
def test_the_suggested_classes_make_a_multi_label_run_conclusive(rare_label):
    def tag(texts):
        return [["order", rare_label if label == "human" else label] for label in route(texts)]

    summary = wordflip.attack(TEXTS, tag, **SETTINGS).summary
    assert not summary.conclusive
    classes = shlex.split(summary.warnings[0].rpartition("give ")[2])[1::2]
    summary = wordflip.attack(TEXTS, tag, classes=classes, **SETTINGS).summary
    assert summary.conclusive
    assert summary.flipped == len(TEXTS)


def test_usage_includes_an_invocation_that_stopped_before_the_search(tmp_path):
    class MeteredVictim(Victim):
        identity, batch_size = "metered", 10

        def __init__(self, quota):
            self.quota, self.request_count = quota, 0

        def labels(self, inputs):
            if self.request_count >= self.quota:
                raise wordflip.ModelError("The quota is exhausted.")
            self.request_count += 1
            return route(inputs)

        def get_usage(self):
            return {"requests": self.request_count}

    with pytest.raises(wordflip.ModelError):
        wordflip.attack(TEXTS, MeteredVictim(2), LABELS, out=tmp_path, **SETTINGS)
    run = wordflip.attack(TEXTS, victim := MeteredVictim(1000), LABELS, out=tmp_path, **SETTINGS)
    assert run.summary.usage == {"requests": 2 + victim.request_count}


def test_text_added_on_both_sides_is_shown_as_two_insertions():
    edit = Edit("text", 0, len(TEXTS[0]), TEXTS[0], f"hello {TEXTS[0]} bye")
    flip = SimpleNamespace(text=TEXTS[0], edits=[edit])
    segments = [(role, part.strip("␣ ")) for role, part in create_excerpt(flip) if part]
    assert segments == [("after", "hello"), ("same", TEXTS[0]), ("after", "bye")]


def test_a_repeated_warning_is_shown_once():
    shown = []
    with warnings.catch_warnings(action="always"):
        warnings.showwarning = lambda message, *_: shown.append(str(message))
        deduplicate_warnings()
        for message in ("first", "first", "second"):
            warnings.warn(message, stacklevel=1)
    assert shown == ["first", "second"]
