"""A keyword model with known vulnerabilities, and fast attacks on it."""

import wordflip

SUBSTITUTIONS = {"great": "fine", "awful": "poor", "superb": "grand", "dreadful": "dire"}
GOOD = {"great", "superb", "grand"}
BAD = {"awful", "dreadful", "dire"}
# In each list, the first text can be flipped and the second cannot.
POSITIVE = ["a great film", "a superb film"]
NEGATIVE = ["an awful film so nice", "a dreadful film"]


def predict(texts, good=GOOD, bad=BAD):
    def label(item):
        words = set((item if isinstance(item, str) else item[1]).lower().split())
        return "pos" if not words & bad and words & (good | {"nice"}) else "neg"

    return [label(item) for item in texts]


def predict_hardened(texts):
    return predict(texts, GOOD | {"fine"}, BAD | {"poor"})


def predict_partly_hardened(texts):
    return predict(texts, GOOD | {"fine"})


def make_reviews(copies=5):
    """Return texts and labels. The model predicts all correctly, and half can be flipped."""
    texts = [f"{text} {'x ' * n}#{n}" for n in range(copies) for text in POSITIVE + NEGATIVE]
    return texts, predict(texts)


def make_fast_settings(directory):
    table = directory / "swaps.tsv"
    table.write_text("".join(f"{old}\t{new}\n" for old, new in SUBSTITUTIONS.items()), "utf-8")
    return {"profile": "paper", "candidates": f"table:{table}", "similarity": False}


def attack(directory, texts, model=predict, labels=None, **settings):
    return wordflip.attack(
        texts, model, labels, **{"method": "random", **make_fast_settings(directory), **settings}
    )
