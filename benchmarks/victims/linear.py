"""Logistic regression on word TF-IDF, character n-gram TF-IDF or frozen sentence embeddings."""

from functools import cache

import joblib
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer

from benchmarks import datasets
from wordflip.constraints.encoder import Encoder

SUFFIX = ".joblib"
ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_load_encoder = cache(Encoder)


class MultiLabelClassifier(ClassifierMixin, BaseEstimator):
    """One binary classifier per label. Targets and predictions are lists of label names."""

    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, features, labels):
        self.binarizer_ = MultiLabelBinarizer().fit(labels)
        targets = self.binarizer_.transform(labels)
        self.model_ = OneVsRestClassifier(self.estimator).fit(features, targets)
        return self

    def predict(self, features):
        return list(map(list, self.binarizer_.inverse_transform(self.model_.predict(features))))


def embed_texts(texts, encoder_name):
    return _load_encoder(encoder_name).embed(list(texts))


def create_featurizer(kind, language):
    if kind == "encoder":
        name = ENGLISH_ENCODER if language == "en" else MULTILINGUAL_ENCODER
        return FunctionTransformer(embed_texts, kw_args={"encoder_name": name})
    options = {}
    if kind == "chars":
        options = {"analyzer": "char_wb", "ngram_range": (1 if language in ("zh", "ja") else 2, 4)}
    elif language in ("zh", "ja", "th"):  # No spaces separate the words.
        options = {"analyzer": "char", "ngram_range": (1, 2)}
    elif language == "hi":  # The default pattern splits words at vowel signs.
        options = {"token_pattern": r"[\w\u0900-\u0963]{2,}"}
    return TfidfVectorizer(sublinear_tf=True, **options)


def build(kind, name, path):
    features = create_featurizer(kind, datasets.get_language(name))
    if name in datasets.PAIRS:
        features = make_column_transformer((features, 0), (features, 1))
    classifier = LogisticRegression(alpha=0.25, max_iter=1000)
    if name in datasets.MULTI_LABEL:
        classifier = MultiLabelClassifier(classifier)
    joblib.dump(make_pipeline(features, classifier).fit(*datasets.load_split(name, "train")), path)


def load(path):
    model = joblib.load(path)
    return model.predict_log_proba, model.classes_.tolist()
