"""Tokens and starting vectors for the CNN and the LSTM.

The papers start from GloVe. Its stand-in here is BERT's embedding table, reduced by PCA, with a
word that BERT splits taking the mean of its pieces. It is not the table of wordflip's sentence
encoder, which would tell an attack how the victim sees words.
"""

import re
from itertools import repeat

import torch

from wordflip.hub import load_pretrained

DIMENSIONS = 200
COMMON_WORDS = 40_000
# Chinese goes by character. "n't" stays whole, as the tokenised sets write it.
_TOKEN = re.compile(r"[a-z0-9]+(?:'t)?|\S")


class Vocabulary:
    """Numbers tokens from 1. Zero is both padding and the unknown token, and has a zero vector."""

    def __init__(self, words):
        self._number = {word: i for i, word in enumerate(words, 1)}.get

    def encode(self, text):
        return list(map(self._number, _TOKEN.findall(text.lower()), repeat(0))) or [0]


def load_embeddings(texts, chinese):
    """The tokens of `texts` and the language's common ones, and their vectors after a zero row."""
    from wordfreq import top_n_list

    common = top_n_list("zh" if chinese else "en", COMMON_WORDS)
    words = sorted(set(_TOKEN.findall(" ".join([*texts, *common]).lower())))
    base = f"google-bert/bert-base-{'chinese' if chinese else 'uncased'}"
    pieces = load_pretrained("AutoTokenizer", base)(words, add_special_tokens=False)["input_ids"]
    table = load_pretrained("AutoModel", base).get_input_embeddings().weight.detach()
    offsets = torch.tensor([0, *map(len, pieces[:-1])]).cumsum(0)
    vectors = torch.nn.functional.embedding_bag(
        torch.tensor([piece for word in pieces for piece in word]), table, offsets
    )
    vectors -= vectors.mean(0)
    axes = torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -DIMENSIONS:]
    vectors = torch.nn.functional.normalize(vectors @ axes) * 4
    return words, torch.cat([torch.zeros(1, DIMENSIONS), vectors])
