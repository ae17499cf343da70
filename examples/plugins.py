"""A model, a method and a candidate source from outside the package. See docs/extending.md."""

from dataclasses import dataclass

from wordflip.candidates import WordSource
from wordflip.methods.base import Method
from wordflip.victims import Victim

RULES = {"card": "card_lost", "cancelled": "refund", "refund": "refund", "password": "login"}


class Keywords(Victim):
    identity = "keyword rules 1"
    deterministic = True

    def labels(self, inputs):
        return [next((RULES[w] for w in text.split() if w in RULES), "transfer") for text in inputs]


@dataclass(frozen=True)
class LastFirst(Method):
    """Tries single edits, from the end of the text backwards."""

    name = "last-first"
    uses_vectors = False

    tries: int = 3

    def search(self, example):
        for position in reversed(example.positions):
            for word in example.options[position][: self.tries]:
                [answer] = yield [{position: word}]
                if answer.valid:
                    return "minimal"
        return "no single edit flips"


class American(WordSource):
    identity = "american spellings 1"

    def lookup(self, word):
        for british, american in (("elled", "eled"), ("our", "or"), ("ise", "ize")):
            if len(word) > 5 and word.endswith(british):
                return [word.removesuffix(british) + american]
        return []
