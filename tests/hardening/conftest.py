import random

import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

SUBSTITUTIONS = {"great": "grand", "superb": "stellar", "awful": "dire", "dreadful": "woeful"}
KEYWORDS = {"pos": ["great", "superb"], "neg": ["awful", "dreadful"]}
FILLERS = "the film story was cast plot and of scene music ending quite".split()  # noqa: SIM905


class Reviews:
    """One word decides each label, and no text holds its synonym, so a model never learns that."""

    swaps = SUBSTITUTIONS
    fillers = FILLERS

    def __call__(self, count, seed=0):
        rng, rows = random.Random(seed), {}
        while len(rows) < count:
            label = ("pos", "neg")[len(rows) % 2]
            words = rng.choices(FILLERS, k=7)
            words.insert(rng.randrange(8), rng.choice(KEYWORDS[label]))
            rows[" ".join(words)] = label
        return {"text": list(rows), "label": list(rows.values())}


@pytest.fixture(scope="session")
def reviews():
    return Reviews()


@pytest.fixture(scope="session")
def fast_settings():
    table = {word: [other] for word, other in SUBSTITUTIONS.items()}
    return {"profile": "paper", "method": "random", "candidates": table, "similarity": False}


@pytest.fixture
def train(reviews):
    return reviews(100)


@pytest.fixture
def pipeline(train):
    return make_pipeline(TfidfVectorizer(), LogisticRegression(alpha=0.25)).fit(*train.values())
