"""Features to add to a pipeline, built only from scikit-learn and the standard library."""

import re
import string
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer

from wordflip.constraints.encoder import Encoder
from wordflip.languages import Language
from wordflip.networks.vectors import normalize_rows

_MAX_FEATURES = 100_000
_WORD = r"[^\W\d_]+"
_COMMON_WORD_COUNT, _MAX_OWN_WORDS, _DIMENSIONS = 20_000, 10_000, 192
_SMOOTHING = 1e-3  # Arora et al. 2017: a word of this frequency has half the weight.


def create_character_features(language: Language) -> Any:
    return TfidfVectorizer(
        analyzer="char_wb",
        ngram_range=(2, 5) if language.word_separator else (1, 3),
        preprocessor=methodcaller("translate", _create_folding_table()),
        sublinear_tf=True,
        max_features=_MAX_FEATURES,
    )


def create_bigram_features() -> Any:
    return TfidfVectorizer(ngram_range=(2, 2), sublinear_tf=True, max_features=_MAX_FEATURES)


def create_embedding_features(language: Language, texts: Iterable[str]) -> Any:
    """The mean of pretrained word vectors, so that a word absent from `texts` still counts."""
    common_words, common_vectors, projection = _embed_common_words(language)
    counts = Counter(word for text in texts for word in re.findall(_WORD, text.lower()))
    known = set(common_words)
    own_words = [word for word, _ in counts.most_common() if word not in known][:_MAX_OWN_WORDS]
    vectors = common_vectors
    if own_words:
        embeddings = _load_encoder(language).embed_statically(own_words)
        vectors = np.vstack([vectors, _project_words(own_words, embeddings, projection, language)])
    counter = CountVectorizer(
        vocabulary=common_words + own_words, token_pattern=_WORD, binary=True, dtype=np.float32
    )
    return make_pipeline(counter, FunctionTransformer(methodcaller("dot", vectors)), Normalizer())


@cache
def _create_folding_table() -> dict[int, str]:
    """Lower the case and blank out punctuation, or the features would be sensitive to both."""
    table = {code: chr(code).lower() for code in range(0x600) if chr(code).isupper()}
    return table | dict.fromkeys(map(ord, f"{string.punctuation}‘’“”–—，。？！"), " ")


type _Projection = tuple[NDArray[Any], NDArray[Any]]
"""The mean and the principal axes."""


@cache
def _load_encoder(language: Language) -> Encoder:
    return Encoder(language.encoder, "cpu")


@cache
def _embed_common_words(language: Language) -> tuple[list[str], NDArray[Any], _Projection]:
    words = list(islice(filter(str.isalpha, language.words.frequencies), _COMMON_WORD_COUNT))
    embeddings = _load_encoder(language).embed_statically(words)
    _, axes = np.linalg.eigh(np.cov(embeddings, rowvar=False))
    projection = embeddings.mean(axis=0), axes[:, -_DIMENSIONS:]
    return words, _project_words(words, embeddings, projection, language), projection


def _project_words(
    words: Sequence[str], embeddings: NDArray[Any], projection: _Projection, language: Language
) -> NDArray[Any]:
    mean, axes = projection
    frequencies = np.array(list(map(language.words.get_frequency, words)))[:, None]
    vectors = normalize_rows((embeddings - mean) @ axes) * _SMOOTHING / (_SMOOTHING + frequencies)
    return np.asarray(vectors, np.float32)
