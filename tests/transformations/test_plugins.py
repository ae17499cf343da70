import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import TABLE, RecordingVictim, attack, linear, make_sentences, splice_edits

import wordflip
from wordflip import InputError
from wordflip.edits import EditableText, apply_edits, split_windows
from wordflip.languages import Tokenizer
from wordflip.methods import METHODS
from wordflip.transformations import EditSite, Transformation
from wordflip.transformations.function import FunctionTransformation, find_changed_span

HEDGE = f"py:{Path(__file__).parents[2]}/examples/hedge.py:Hedge"
TEXTS = ["the film is good", "the plot was bad", "the cast is fine and the tale is long"]


def predict_hedged(texts):
    return ["neg" if "seems" in text or "bad" in text else "pos" for text in texts]


def attack_with(kinds, texts=TEXTS, model=predict_hedged, **options):
    return attack(texts, model, **{"kinds": kinds, "candidates": None} | options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("options", [{}, {"candidates": TABLE, "max_edit_rate": 0.5}], ids=len)
def test_inserted_phrase_flips_with_every_method(method, options):
    kinds = ["synonym", HEDGE] if options else HEDGE
    model = lambda texts: ["neg" if "seems" in t or "was" in t else "pos" for t in texts]  # noqa: E731
    run = attack_with(kinds, model=model, method=method, budget=300, **options)
    assert [flip.row for flip in run.flips] == [0, 2]
    for flip in run.flips:
        [edit] = [edit for edit in flip.edits if edit.kind == "hedge"]
        assert (edit.start, edit.before, edit.after) == (edit.end, "", ", it seems,")
        assert splice_edits(flip.text, flip.edits) == flip.adversarial


def test_inserted_phrase_reaches_the_report_and_the_training_data(tmp_path):
    attack_with(HEDGE, out=tmp_path / "run", similarity=True)
    assert ", it seems," in (tmp_path / "run/report.html").read_text()
    done = wordflip.harden(
        TEXTS,
        predict_hedged,
        predict_hedged(TEXTS),
        kinds=HEDGE,
        method="random",
        out=tmp_path / "h",
    )
    rows = map(json.loads, done.data.read_text().splitlines())
    assert ("the film is, it seems, good", "pos") in {(row["text"], row["label"]) for row in rows}


def test_function_may_return_one_text_several_or_none():
    def append_verb(text):
        return [f"{text} it {verb}" for verb in ("is", "seems")] if "film" in text else []

    run = attack_with([append_verb, str.upper], check=lambda original, edited: False)
    assert [(flip.adversarial, flip.kind) for flip in run.flips] == [
        ("the film is good it seems", "append_verb"),
        ("THE PLOT WAS BAD", "upper"),
    ]


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("typpo", "There is no kind 'typpo'"),
        (lambda text: 1 / 0, "The kind lambda raised ZeroDivisionError"),
        (lambda text: None, "The kind lambda returned None"),
        (lambda text: [text, 3], "The kind lambda returned 3"),
        ([], "--kinds is empty"),
    ],
)
def test_invalid_kind_is_named(kind, message):
    with pytest.raises(InputError, match=message):
        attack_with(kind)


def test_changed_kinds_refuse_to_resume(tmp_path):
    attack(make_sentences(3, 8), linear, out=tmp_path)
    with pytest.raises(InputError, match="kinds was"):
        attack(make_sentences(3, 8), linear, out=tmp_path, kinds=["synonym", HEDGE])


def test_protected_spans_survive_any_transformation():
    class Everywhere(Transformation):
        name = "everywhere"

        def propose_edits(self, text):
            content = text.fields[0]
            yield EditSite(0, 0, len(content), [content.upper(), f"so {content}"])
            for start in range(len(content)):
                yield from (EditSite(0, start, start + n, ["x"]) for n in (0, 1))

    model = RecordingVictim()
    attack_with(Everywhere, ["see t.co/happy good"], model, budget=500)
    assert len(model.seen) > 10
    assert all("t.co/happy" in text for text in model.seen)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text("ab ,", min_size=1, max_size=12), st.lists(st.text("ab ,", max_size=12), max_size=4))
def test_overlapping_edits_render_as_they_are_described(content, outputs):
    text, source = Tokenizer(article_agreement=True)(content), FunctionTransformation(str, "f", "")
    sites = [find_changed_span(text, 0, output) for output in outputs]
    editable = EditableText(text, ((source, site) for site in sites))
    singles = {editable.render({i: o}) for i, options in editable.options.items() for o in options}
    assert singles == set(outputs)
    edits = {index: options[0] for index, options in editable.options.items()}
    described = editable.describe(edits)
    assert (
        editable.render(edits)
        == splice_edits(content, described)
        == apply_edits(content, described)
    )
    if len(text):
        windows = split_windows(text, described, 2)
        assert "".join(windows).replace(" ", "") == editable.render(edits).replace(" ", "")
