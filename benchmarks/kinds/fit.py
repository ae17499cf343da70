"""Fits the prior weights of the edit model, on train rows that the victims did not see."""

from unittest.mock import patch

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import wordflip
from benchmarks import datasets
from benchmarks.victims.linear import create_featurizer
from wordflip.languages import ENGLISH
from wordflip.methods.bayes.kinds_learner import KindsLearner
from wordflip.methods.bayes.single_edits import SingleEditSearch

CELLS = (
    ("tfidf", "curekart", 200),
    ("chars", "curekart", 200),
    ("tfidf", "atis", 300),
    ("tfidf", "sst2", 200),
    ("chars", "sst2", 200),
    ("tfidf", "amazon", 80),
    ("encoder", "curekart", 50),
)


def split_train_rows(kind, name, row_count):
    """Return held-out train rows, and a victim that is trained on the others."""
    texts, labels = datasets.load_split(name, "train", 4000)
    victim = make_pipeline(
        create_featurizer(kind, datasets.get_language(name)), LogisticRegression(alpha=0.25)
    )
    victim.fit(texts[row_count:], labels[row_count:])
    return texts[:row_count], victim, labels[:row_count]


def collect_observations(kind, name, row_count):
    """Search on after a kind has flipped, or nothing would show what a flip predicts."""
    collected = []
    observe, conclude = SingleEditSearch._observe, KindsLearner.conclude

    def record(learner, *arguments):
        indices, features, flipped = learner.collect_observations()
        table = learner._table
        collected.append((np.array(table.kind_names)[table.kinds[indices]], features, flipped))
        return conclude(learner, *arguments)

    with (
        patch.object(KindsLearner, "conclude", record),
        patch.object(
            SingleEditSearch, "_observe", lambda s, n, a: observe(s, n, a._replace(valid=False))
        ),
        patch.object(SingleEditSearch, "_should_combine", lambda _: False),
    ):
        options = {"budget": 40, "option": {"give_up": 0}, "similarity": False}
        wordflip.attack(
            *split_train_rows(kind, name, row_count), kinds=ENGLISH.everyday_kinds, **options
        )
    return collected[0]


def print_prior():
    cells = [collect_observations(*cell) for cell in CELLS]
    kinds, features, flipped = map(np.concatenate, zip(*cells, strict=True))
    names = np.unique(kinds)
    design = np.hstack([features, kinds[:, None] == names])
    weights = np.concatenate([np.full(len(y), 5000 / len(y)) for _, _, y in cells])
    model = LogisticRegression(fit_intercept=False, max_iter=1000).fit(design, flipped, weights)
    shared, biases = np.split(model.coef_[0].astype(float).round(1), [features.shape[1]])
    print("PRIOR_WEIGHTS =", tuple(shared.tolist()))
    print("PRIOR_KIND_BIASES =", dict(zip(names.tolist(), biases.tolist(), strict=True)))
