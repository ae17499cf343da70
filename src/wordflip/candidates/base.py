"""Base classes of candidate sources."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest

from wordflip.text import Text

type Proposals = Mapping[int, Sequence[str]]
"""Replacements by token position, best first."""

MAX_CANDIDATES = 50  # The limit in published attacks.


class Source(ABC):
    identity: str
    """Identifies the source and its file content in the run fingerprint."""

    @abstractmethod
    def propose(self, texts: Sequence[Text], wanted: Sequence[Sequence[int]]) -> list[Proposals]:
        """Return, for each text, replacements at the token positions in `wanted`."""


class WordSource(Source):
    """A context-independent source."""

    @abstractmethod
    def lookup(self, word: str) -> Sequence[str]:
        """Return replacements for a lowercase word, best first."""

    def lookup_all(self, words: Sequence[str]) -> list[Sequence[str]]:
        """Override this if a batched lookup is faster."""
        return [self.lookup(word) for word in words]

    def propose(self, texts: Sequence[Text], wanted: Sequence[Sequence[int]]) -> list[Proposals]:
        return [
            {i: candidates for i in positions if (candidates := self.lookup(text.words[i].lower()))}
            for text, positions in zip(texts, wanted, strict=True)
        ]


def substitute_characters(word: str, lookup: Callable[[str], Sequence[str]]) -> list[str]:
    """Return the single-character substitutions of `word`, interleaved by rank."""
    variants = ([word[:i] + new + word[i + 1 :] for new in lookup(c)] for i, c in enumerate(word))
    return list(interleave(variants))


def interleave(candidate_lists: Iterable[Sequence[str]]) -> Iterator[str]:
    """Merge the lists round-robin."""
    return (word for rank in zip_longest(*candidate_lists) for word in rank if word)
