import ast
import json
import random
import runpy
import subprocess
import sys
import zlib
from collections import Counter

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from toys import RecordingVictim

import wordflip
from wordflip.hardening.repairs import ORIGINAL, Repair, RepairSelector, RowOutcomes
from wordflip.transformations import Transformation

KEYWORDS = {"billing": ["invoice", "payment"], "shipping": ["delivery", "package"]}
OPENINGS = ["Can you check", "Where do I find", "Please explain", "I don't understand", "Show me"]
ENDINGS = ["today", "from last week", "for my order", "again", "this month", "on my account"]
ROWS = [
    (f"{opening} the {word} {ending}", label)
    for label, words in KEYWORDS.items()
    for word in words
    for opening in OPENINGS
    for ending in ENDINGS
]
TEXTS, LABELS = map(list, zip(*ROWS, strict=True))
SETTINGS = {"kinds": "typo,spacing", "method": "random", "budget": 24, "similarity": False}
MISSPELLED = ["my invoyce", "my paymnet", "my delievry", "my pakage"]
EXPECTED = ["billing", "billing", "shipping", "shipping"]
ENCODED = Counter()


def fit_pipeline(features=None):
    return make_pipeline(features or TfidfVectorizer(), LogisticRegression()).fit(TEXTS, LABELS)


def encode_texts(texts):
    ENCODED.update(texts)
    vectors = np.zeros((len(texts), 64))
    for vector, text in zip(vectors, texts, strict=True):
        vector[[zlib.crc32(word.encode()) % 64 for word in text.lower().split()]] = 1
    return vectors


def predict_exactly(texts):
    """A service that knows only exact keywords, and takes any greeting for small talk."""
    labels = ({k for k, words in KEYWORDS.items() if {*words} & {*t.split()}} for t in texts)
    return [
        "smalltalk" if text.lower().startswith(("hi", "hello")) else min(found, default="unknown")
        for text, found in zip(texts, labels, strict=True)
    ]


@pytest.mark.parametrize("repairs", [(), "characters", "spelling"])
def test_the_repair_handles_unseen_slips_without_wordflip(tmp_path, repairs):
    result = wordflip.harden(
        TEXTS, fit_pipeline(), LABELS, out=tmp_path, repairs=repairs, **SETTINGS
    )
    assert result.selection.repair != ORIGINAL and "typo" in result.selection.weak_kinds
    assert result.after.everyday_rate < result.before.everyday_rate / 2
    assert (
        result.changes.kinds["typo"].success_rate.value < 0 == result.changes.clean_accuracy.value
    )
    if repairs == "spelling":
        program = f"""
import sys, pickle, joblib, sklearn.base
sys.modules["wordflip"] = sys.modules["wordfreq"] = None
model = pickle.loads(pickle.dumps(joblib.load(sys.argv[1])))
sklearn.base.clone(model)
print(*model.predict({MISSPELLED}))"""
        output = subprocess.check_output([sys.executable, "-c", program, result.model], text=True)
        assert output.split() == EXPECTED
    assert joblib.load(result.model).predict(MISSPELLED).tolist() == EXPECTED


def test_word_vectors_cover_words_that_no_row_or_edit_has(tmp_path):
    options = SETTINGS | {"kinds": "synonym", "profile": "paper", "repairs": "embeddings"}
    options["candidates"] = {
        "invoice": ["invoices"],
        "package": ["packages"],
        "payment": ["pay"],
        "delivery": ["deliver"],
    }
    result = wordflip.harden(TEXTS, fit_pipeline(), LABELS, out=tmp_path, **options)
    assert b"wordflip" not in result.model.read_bytes()
    texts = ["my billing", "my repayment", "my shipment", "my parcel"]
    assert joblib.load(result.model).predict(texts).tolist() == EXPECTED


def test_a_hardened_model_can_be_hardened_again(tmp_path):
    options = {"repairs": "spelling", **SETTINGS}
    first = wordflip.harden(TEXTS, fit_pipeline(), LABELS, out=tmp_path / "1", **options)
    second = wordflip.harden(TEXTS, f"sklearn:{first.model}", LABELS, out=tmp_path / "2", **options)
    assert joblib.load(second.model).predict(MISSPELLED).tolist() == EXPECTED


def test_a_frozen_encoder_is_kept_and_not_run_for_every_fit(tmp_path):
    model = fit_pipeline(FunctionTransformer(encode_texts))
    ENCODED.clear()
    result = wordflip.harden(TEXTS, model, LABELS, out=tmp_path, **SETTINGS)
    assert len(result.selection.trials) > 5 >= max(ENCODED[text] for text in TEXTS)
    assert b"wordflip.hardening" not in result.model.read_bytes()
    assert joblib.load(result.model).predict(MISSPELLED).tolist() == EXPECTED


@pytest.fixture(scope="module")
def service_hardening(tmp_path_factory):
    service = RecordingVictim(predict_exactly)
    options = SETTINGS | {"kinds": "typo,spacing,case,chat,filler,punctuation,disguise"}
    options["classes"] = "billing,shipping,unknown,smalltalk"
    out = tmp_path_factory.mktemp("service")
    return service, wordflip.harden(TEXTS, service, LABELS, out=out, round_rows=40, **options)


@pytest.fixture(scope="module")
def normalize(service_hardening):
    return runpy.run_path(service_hardening[1].normalizer)["normalize"]


def test_a_service_is_measured_behind_a_standalone_normalizer(service_hardening):
    service, result = service_hardening
    assert result.after.everyday_rate < result.before.everyday_rate / 4
    assert result.model is None and result.model_calls == len(service.seen)
    ast.parse(result.normalizer.read_text("utf-8"), feature_version=(3, 9))
    program = "from normalizer import normalize; print(normalize('my pakage'))"
    command = [sys.executable, "-S", "-E", "-c", program]
    assert subprocess.check_output(command, cwd=result.normalizer.parent) == b"my package\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hello where is the PAYMNET? Sent from my Android", "where is the payment?"),
        ("pls check the inv oice", "please check the invoice"),
        (
            "the p4ck4ge, the d e l i v e r y, the pay\u200bment",
            "the package, the delivery, the payment",
        ),
        ("is it late? Let me know.", "is it late?"),
        ("if it is late then let me know", "if it is late then let me know"),
        ("Hi there, ok", "hi there, ok"),
        ("unpaid cart AB-1234 a@pakage.com 1000 $40", "unpaid cart ab-1234 a@pakage.com 1000 $40"),
    ],
)
def test_the_normalizer_repairs_slips_and_keeps_the_rest(normalize, text, expected):
    assert normalize(text) == expected


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(max_size=60), st.integers(0, 10**9))
def test_the_normalizer_takes_any_text_and_keeps_numbers(normalize, text, number):
    assert str(number) in normalize(f"{text} pay {number} for it")


@pytest.mark.parametrize(
    "source",
    [
        "def wrap(model):\n    return lambda texts: route(model, texts)",
        "def wrap(model, texts):\n    return route(model, texts)",
    ],
)
def test_a_wrapped_model_is_measured_as_deployed(tmp_path, source):
    (tmp_path / "router.py").write_text(f"""
def route(model, texts):
    scores = model.predict_proba(texts)
    return [model.classes_[s.argmax()] if s.max() > 0.6 else "human" for s in scores]
{source}""")
    options = {"wrap": f"py:{tmp_path}/router.py:wrap", "fallback": "human", "repairs": "spelling"}
    texts = TEXTS + [f"Tell me joke number {n}" for n in range(10)]
    labels = LABELS + ["human"] * 10
    result = wordflip.harden(
        texts, fit_pipeline(), labels, out=tmp_path / "out", **options, **SETTINGS
    )
    before, after = result.before, result.after
    assert before.clean_accuracy == after.clean_accuracy > 0.9
    assert before.outcomes.edited.wrong.count == before.wrong_rate == 0
    assert after.outcomes.edited.fallback.rate < before.outcomes.edited.fallback.rate / 2


def test_a_repair_that_the_wrapper_cannot_use_is_skipped(tmp_path):
    def wrap(model, texts):
        assert model.named_steps["tfidfvectorizer"]
        return model.predict(texts)

    options = {"wrap": wrap, "repairs": "characters,spelling", **SETTINGS}
    selection = wordflip.harden(TEXTS, fit_pipeline(), LABELS, out=tmp_path, **options).selection
    assert selection.repair == Repair(spelling=True)
    assert "KeyError" in selection.trials[1].objection


def test_a_copy_that_fails_validation_gets_no_label(tmp_path):
    class Negate(Transformation):
        name = "negate"

        def propose_edits(self, text):
            yield wordflip.edits.EditSite(0, 0, 0, ["Never ", "So "])

        def validate_flip(self, text, edits):
            return "the meaning changed" if edits[0].after == "Never " else None

    result = wordflip.harden(TEXTS, labels=LABELS, out=tmp_path, kinds=[Negate])
    lines = map(json.loads, result.data.read_text().splitlines())
    assert {edit["after"] for line in lines for edit in line["edits"]} == {"So "}


@pytest.mark.parametrize(
    ("clean", "edited", "objection"),
    [
        ({"correct": 900, "fallback": 100}, 0.9, None),
        ({"correct": 890, "fallback": 110}, 0.9, "loses clean accuracy"),
        ({"correct": 950, "fallback": 35, "wrong": 15}, 0.9, "gives more wrong labels"),
        ({"correct": 900, "fallback": 100}, 0.4, None),
    ],
)
def test_a_repair_must_gain_and_cost_no_clean_accuracy(clean, edited, objection):
    def validate(repair):
        counts, rate = (
            (clean, edited) if repair.spelling else ({"correct": 900, "fallback": 100}, 0.5)
        )
        rng = random.Random(0)
        return [
            RowOutcomes(outcome, ["correct" if rng.random() < rate else "wrong"])
            for outcome in Counter(counts).elements()
        ]

    selection = RepairSelector(validate).select(["spelling"], ["typo"])
    assert selection.trials[-1].objection == objection
    assert selection.repair == Repair(spelling=not objection and edited > 0.5)
