import json
import pickle
import re
from dataclasses import asdict
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import run_cli

import wordflip
from wordflip import InputError
from wordflip.detection.fitting import build_case
from wordflip.detection.lexicon import hash_text
from wordflip.runs.results import Flip, Result
from wordflip.text import Edit


def model(texts):
    return ["pos" if "great" in str(text) or "superb" in str(text) else "neg" for text in texts]


@pytest.fixture(scope="module")
def run(tmp_path_factory, reviews, fast_settings):
    return wordflip.attack(reviews(120), model, out=tmp_path_factory.mktemp("run"), **fast_settings)


@pytest.fixture(scope="module")
def detector(run):
    return wordflip.detect.fit(run)


def test_it_flags_the_flips_of_another_run(detector, reviews, fast_settings):
    assert (detector.held_out.clean, detector.held_out.flips) == (36, 18)
    assert detector.held_out.auroc > 0.95
    flips = wordflip.attack(reviews(40, seed=5), model, **fast_settings).flips
    edited = wordflip.detect.score([flip.adversarial for flip in flips], detector)
    clean = wordflip.detect.score([flip.text for flip in flips], detector)
    assert min(edited) > max(*clean, detector.threshold)


def test_held_out_metrics_do_not_reward_memorization(reviews, fast_settings):
    """Each row's edit swaps one word of its own for another, so nothing carries to a new row."""
    texts = [f"{text} x{n}a" for n, text in enumerate(reviews(100)["text"])] * 2
    table = {f"x{n}a": [f"x{n}b"] for n in range(100)}

    def last_letter(texts):
        return [text[-1] for text in texts]

    run = wordflip.attack(texts, last_letter, **fast_settings | {"candidates": table})
    held = wordflip.detect.fit(run).held_out
    assert (held.flips, held.auroc) == (30, pytest.approx(0.5, abs=0.02))


def test_the_commands_save_json_and_print_only_scores(tmp_path, run, detector):
    fitted = run_cli("detect", "fit", run.folder, "--out", "detector.json", cwd=tmp_path)
    assert fitted.returncode == 0 and f"{detector.held_out.auroc:.3f}" in fitted.stdout
    assert json.loads((tmp_path / "detector.json").read_text("utf-8"))["lexicon"]["swaps"]
    texts = [run.flips[0].adversarial, "", "好 🙂"]
    (tmp_path / "new.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in texts))
    scored = run_cli("detect", "score", "new.jsonl", "--detector", "detector.json", cwd=tmp_path)
    lines = [json.loads(line) for line in scored.stdout.splitlines()]
    assert [(x["row"], x["score"]) for x in lines] == list(enumerate(detector.score(texts)))
    assert [line["flagged"] for line in lines[:2]] == [True, False]


def test_the_file_holds_no_readable_text(tmp_path, detector):
    detector.save(tmp_path / "detector.json")
    lexicon = json.loads((tmp_path / "detector.json").read_text())["lexicon"]
    assert lexicon.pop("language") == "en"
    assert all(map(str.isdigit, re.findall(r'"(.*?)"', json.dumps([*lexicon.values()]))))


def test_a_format_1_file_scores_the_same_and_is_saved_hashed(tmp_path):
    directory = Path(__file__).with_name("format_1")
    expected = json.loads((directory / "scores.json").read_text())
    wordflip.Detector.load(directory / "detector.json").save(tmp_path / "detector.json")
    for path in (directory / "detector.json", tmp_path / "detector.json"):
        assert wordflip.detect.score(list(expected), path) == pytest.approx([*expected.values()])
    assert "gloomy" not in (tmp_path / "detector.json").read_text()


def test_rejected_flips_are_not_learned(tmp_path, run):
    run.save(tmp_path)
    rejected = [asdict(f) for f in run.flips if f.edits[0].after == "grand"]
    (tmp_path / "verdicts.json").write_text(json.dumps({"rejected": rejected}))
    assert list(wordflip.detect.fit(tmp_path).lexicon.swaps) == [hash_text("stellar")]


def test_bad_input_is_explained(tmp_path, run, detector, reviews, fast_settings):
    with pytest.raises(InputError, match="Attack more rows"):
        wordflip.detect.fit(wordflip.attack(reviews(8), model, **fast_settings))
    assert (
        wordflip.detect.fit(wordflip.attack(reviews(10), model, **fast_settings)).held_out.flips
        == 1
    )
    cut = detector.model_dump() | {"word_model": [1.0]}
    for content in (pickle.dumps(detector.model_dump()), json.dumps(cut).encode(), b"[]"):
        (tmp_path / "file").write_bytes(content)
        with pytest.raises(InputError, match="Cannot read a detector"):
            wordflip.detect.score(["a text"], tmp_path / "file")
        with pytest.raises(InputError, match="is no detector"):
            wordflip.detect.fit(run, out=tmp_path / "file")
        assert (tmp_path / "file").read_bytes() == content


@pytest.mark.parametrize(
    ("text", "edited", "edits", "replaced"),
    [
        (
            ("A dog.", "A great, long film"),
            ("A dog.", "An awesome, drawn out film"),
            [
                ("hypothesis", 0, 7, "A great", "An awesome"),
                ("hypothesis", 9, 13, "long", "drawn out"),
            ],
            {"awesome": "great", "drawn": "long", "out": "long"},
        ),
        ("味道很好", "味道很女子", [("text", 3, 4, "好", "女子")], {"女子": "好"}),
    ],
)
def test_edited_words_are_found_whatever_their_length(text, edited, edits, replaced):
    result = Result(row=0, status="flipped", text=text, reason="")
    [flip] = build_case(result, [Flip("synonym", edited, "", [Edit(*e) for e in edits])]).flips
    assert {flip.sample.words[i]: old for i, old in flip.replaced.items()} == replaced


@pytest.mark.parametrize("kinds", ["disguise,padding", "padding", "case"])
def test_each_kind_is_learned_and_measured(reviews, kinds):
    def filter_spam(texts):
        return ["spam" if "I see" in t and "great" in t and len(t) < 80 else "ham" for t in texts]

    texts = [f"Can I see {text}?" for text in reviews(200)["text"]]
    settings = {"kinds": kinds, "from_label": "spam", "method": "random", "similarity": False}
    run = wordflip.attack(texts, filter_spam, filter_spam(texts), **settings)
    metrics = wordflip.detect.fit(run).held_out
    assert set(metrics.kinds) == set(kinds.split(","))
    assert all(kind.auroc > 0.9 for kind in metrics.kinds.values())


@pytest.mark.parametrize("language", ["de", "sw"])
def test_any_language_works_with_or_without_a_word_list(tmp_path, language):
    texts = [f"die {word} Nummer {n}" for n in range(20) for word in ("Rechnungen", "Lieferung")]
    settings = {"kinds": "disguise", "method": "random", "similarity": False}
    run = wordflip.attack(
        texts, lambda texts: ["Rechnungen" in t for t in texts], language=language, **settings
    )
    wordflip.detect.fit(run, out=tmp_path / "detector.json")
    edited, clean = wordflip.detect.score(
        [run.flips[0].adversarial, texts[0]], tmp_path / "detector.json"
    )
    assert edited > clean


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.text(max_size=40), min_size=1, max_size=3))
def test_any_text_gets_a_score_that_ignores_the_others(detector, texts):
    scores = detector.score(texts)
    assert all(0 <= score <= 1 for score in scores)
    assert scores[-1:] == detector.score(texts[-1:])
