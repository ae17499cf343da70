"""One row with synthetic word vectors, for testing single search steps."""

import random
import zlib

import numpy as np

from wordflip.edits import EditableText
from wordflip.languages import Tokenizer
from wordflip.methods.base import Answer, Example
from wordflip.text import MASK

tokenize = Tokenizer()


def make_word_vectors(fixed=None):
    """Return an encoder of 16-dimensional unit vectors: zero-padded from `fixed`, else random."""

    def vector(word):
        raw = np.random.default_rng(zlib.crc32(word.encode())).standard_normal(16)
        if fixed and word in fixed:
            raw = np.pad(fixed[word], (0, 16 - len(fixed[word])))
        return raw / np.linalg.norm(raw)

    return lambda words: np.array([vector(word) for word in words]).reshape(len(words), 16)


def make_words(count):
    """Return `count` distinct words. Their default candidates are WORDx, WORDy and WORDz."""
    return " ".join(f"w{chr(97 + i // 26)}{chr(97 + i % 26)}" for i in range(count))


class Row:
    """A row and its account. `flips` says whether an edit set changes the label."""

    def __init__(self, text, flips, options=None, cap=2, budget=200, seed=0, vectors=None):
        text, vectors = tokenize(text), make_word_vectors(vectors)
        options = options or {i: [word + end for end in "xyz"] for i, word in enumerate(text.words)}
        self.example = Example(
            row=0,
            text=EditableText(text, []),
            label="kept",
            target=None,
            options=options,
            visible=len(text),
            cap=cap,
            budget=budget,
            rng=random.Random(seed),
            vectors=vectors,
            encoder=vectors,
            account=self,
        )
        self.flips, self.rejected_words = flips, ()
        self.history, self.best, self._seen = [], None, {frozenset()}

    @property
    def query_count(self):
        return len(self.history)

    @property
    def remaining(self):
        return self.example.budget - self.query_count

    @property
    def queried(self):
        return [answer.edits for answer in self.history]

    def run(self, search):
        """Return the search's result, or None if the budget is exhausted first."""
        try:
            request = next(search)
            while self.remaining > 0:
                request = search.send([self._predict(edits) for edits in request])
        except StopIteration as stop:
            return stop.value

    def _predict(self, edits):
        flipped = bool(self.flips(edits))
        allowed = len(edits) <= self.example.cap and not {MASK, *self.rejected_words} & {
            *edits.values()
        }
        answer = Answer(edits, "flipped" if flipped else "kept", flipped, flipped and allowed)
        if (key := frozenset(edits.items())) not in self._seen:
            self._seen.add(key)
            self.history.append(answer)
        if answer.valid and (not self.best or len(edits) < len(self.best.edits)):
            self.best = answer
        return answer
