"""Hardening of a multi-label model."""

import joblib
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC
from tagging import CLASSES, make_tickets, tag_texts

import wordflip


def test_harden_refits_a_pipeline_on_an_indicator_matrix(tmp_path):
    texts = make_tickets(120)
    targets = MultiLabelBinarizer().fit_transform(labels := tag_texts(texts))
    pipeline = make_pipeline(TfidfVectorizer(), OneVsRestClassifier(LinearSVC())).fit(
        texts, targets
    )
    settings = {"kinds": "typo", "budget": 16, "rounds": 1, "repairs": ["characters"]}
    hardening = wordflip.harden(texts, pipeline, labels, out=tmp_path, classes=CLASSES, **settings)
    assert hardening.after.clean_accuracy == 1
    assert hardening.after.everyday_rate < hardening.before.everyday_rate
    assert (joblib.load(tmp_path / "model.joblib").predict(texts) == targets).all()
