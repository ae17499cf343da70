"""The papers' victims, trained on first use and cached.

Each family's module has `build(kind, name, path)` and `load(path)`.
"""

from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
from filelock import FileLock
from platformdirs import user_cache_path

from benchmarks.datasets import CHINESE, MULTI_LABEL, NAMES, PAIRS
from benchmarks.versions import get_version_suffix

_ENGLISH = ("mr", "sst2", "yelp", "amazon", "yahoo", "imdb")
# The victims in results/victims.json. Those in GENERIC_KINDS also train on any other data set.
SETS = {
    "tfidf": (*_ENGLISH, "ag", *CHINESE, "snli"),
    "cnn": (*_ENGLISH, *CHINESE, "snli"),
    "lstm": ("mr", "sst2", "yelp"),
    "distilbert": ("sst2", "amazon"),  # Never mr: SST-2 was made from its sentences.
    "bert": ("sst2", "waimai"),
    "albert": ("sst2",),
    "nli": PAIRS,
}
GENERIC_KINDS = ("tfidf", "chars", "encoder", "distilbert")
BACKENDS = {
    **dict.fromkeys(SETS, "transformer"),
    **dict.fromkeys(("tfidf", "chars", "encoder"), "linear"),
    **dict.fromkeys(("cnn", "lstm"), "light"),
}
PRETRAINED = {
    "distilbert": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "nli": "cross-encoder/nli-MiniLM2-L6-H768",
}


def load_predictor(kind, name):
    """Return a function from a list of texts or pairs to a list of labels."""
    if name in MULTI_LABEL:
        return joblib.load(get_or_train(kind, name)).predict
    scores, classes = load_scorer(kind, name)
    return lambda inputs: [classes[i] for i in scores(inputs).argmax(1)] if len(inputs) else []


@cache
def load_scorer(kind, name):
    """Return a function from inputs to [n, classes] log-probabilities, and the classes."""
    location = get_or_train(kind, name)
    return import_backend(kind).load(location)


def get_model_spec(kind, name):
    """Return the victim as a value of `--model`."""
    location = get_or_train(kind, name)
    if BACKENDS[kind] == "light":
        raise ValueError(f"kind={kind!r} has no --model format. Use load_predictor().")
    return f"sklearn:{location}" if BACKENDS[kind] == "linear" else f"hf:{location}"


def get_or_train(kind, name):
    """Return the victim's path or hub name. Train it if it is not cached."""
    if name not in (names := NAMES if kind in GENERIC_KINDS else SETS.get(kind, ())):
        raise ValueError(f"Unknown victim {kind}:{name}. Data sets for kind={kind!r}: {names}.")
    if name in MULTI_LABEL and BACKENDS[kind] != "linear":
        raise ValueError(f"{name} is multi-label. Expected kind tfidf, chars or encoder.")
    if kind in PRETRAINED and name in SETS[kind]:
        return PRETRAINED[kind]
    directory = user_cache_path("wordflip-benchmarks", ensure_exists=True)
    path = directory / f"{kind}-{name}{get_version_suffix(kind, name)}{import_backend(kind).SUFFIX}"
    with FileLock(f"{path}.lock"):
        if not path.exists():
            # Rename atomically, so that an interrupted build is not cached.
            with TemporaryDirectory(dir=directory) as temp_directory:
                temp_path = Path(temp_directory, path.name)
                import_backend(kind).build(kind, name, temp_path)
                temp_path.rename(path)
    return path


def import_backend(kind):
    return import_module(f"{__name__}.{BACKENDS[kind]}")
