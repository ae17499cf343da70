"""Merging of sources into per-token candidate lists."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordflip.candidates.base import MAX_CANDIDATES, Source, WordSource, interleave
from wordflip.candidates.masked_lm import MaskedLM
from wordflip.candidates.table import Table
from wordflip.candidates.vectors import Vectors
from wordflip.errors import InputError
from wordflip.text import Text, match_case

type WordVectors = Callable[[Sequence[str]], NDArray[np.floating[Any]]]
type TextOptions = dict[int, tuple[str, ...]]
_MAX_CURATED_ENTRIES = 10  # Longer lists are assumed to be generated.
_MAX_CACHED_CANDIDATES = 600_000  # A Chinese word has about 100.


class Candidates:
    def __init__(self, name: str, sources: Sequence[Source]) -> None:
        self.name = name
        self.identity = ",".join(source.identity for source in sources)
        self.vectors: WordVectors | None = next(
            (source.embed for source in sources if isinstance(source, Vectors)), None
        )
        self._sources = sources
        self._tables = [source for source in sources if isinstance(source, Table)]
        self._caches = {
            k: _WordCache(s) for k, s in enumerate(sources) if isinstance(s, WordSource)
        }
        self._merged: dict[str, tuple[str, ...]] = {}
        self.phrases = {phrase for table in self._tables for phrase in table.entries}
        """The keys of the user's tables, for `Tokenizer`."""
        user_sources = [source for source in sources if not _is_built_in(source, name)]
        self.supports_any_language = bool(user_sources) or not sources
        self._skips_foreign_rows = len(user_sources) < len(sources)
        self._user_candidates = (
            Candidates(name, user_sources) if user_sources and self._skips_foreign_rows else None
        )

    def get_skip_reason(self, text: Text, visible: int) -> str:
        """Explain why `text` has no options. The victim reads its first `visible` tokens."""
        if self.get_options([text], [visible])[0]:
            return "the meaning check refused every candidate"
        if self._is_foreign(text):
            return "the text is in neither English nor Chinese"
        if visible < len(text) and self.get_options([text], [len(text)])[0]:
            return "the model does not read as far as any word with a candidate"
        protected = [
            word for word, t in zip(text.words, text.tokens, strict=True) if not t.editable
        ]
        parts = (part for word in protected for part in (word, *re.findall(r"\w+", word)))
        if any(table.lookup(part.lower()) for part in parts for table in self._tables):
            return "every word with a candidate is protected"
        return "no word has a candidate"

    def get_options(self, texts: Sequence[Text], visible: Sequence[int]) -> list[TextOptions]:
        """Return the candidates at each editable token among each text's first `visible`."""
        options = self._collect_options(texts, visible)
        for row, text in enumerate(texts):
            if options[row] and self._is_foreign(text):
                fallback = self._user_candidates
                options[row] = fallback.get_options([text], [visible[row]])[0] if fallback else {}
        return options

    def _is_foreign(self, text: Text) -> bool:
        return self._skips_foreign_rows and text.language not in ("en", "zh")

    def _collect_options(self, texts: Sequence[Text], visible: Sequence[int]) -> list[TextOptions]:
        editable = [
            [i for i, token in enumerate(text.tokens[:count]) if token.editable]
            for text, count in zip(texts, visible, strict=True)
        ]
        rows = list(zip(texts, editable, strict=True))
        merged = self._merged
        if sum(cache.size for cache in self._caches.values()) > _MAX_CACHED_CANDIDATES:
            self._caches = {k: _WordCache(cache.source) for k, cache in self._caches.items()}
            merged.clear()
        uncached = {text.words[i] for text, positions in rows for i in positions}.difference(merged)
        for cache in self._caches.values():
            cache.fill({word.lower() for word in uncached})
        if len(self._caches) < len(self._sources):
            return self._collect_contextual(texts, editable)
        for word in uncached:
            merged[word] = self._merge(
                word, [c.entries[word.lower()] for c in self._caches.values()]
            )
        return [
            {i: words for i in positions if (words := merged[text.words[i]])}
            for text, positions in rows
        ]

    def is_user_provided(self, word: str, other: str) -> bool:
        """Return whether a user table has `other` in a short list, or capitalized."""
        lists = (table.lookup(word.lower()) for table in self._tables)
        return any(
            entry.lower() == other.lower()
            and (len(entries) <= _MAX_CURATED_ENTRIES or entry != entry.lower())
            for entries in lists
            for entry in entries
        )

    def _collect_contextual(
        self, texts: Sequence[Text], editable: list[list[int]]
    ) -> list[TextOptions]:
        proposed = {
            k: source.propose(texts, editable)
            for k, source in enumerate(self._sources)
            if k not in self._caches
        }

        def merge_at(row: int, position: int) -> tuple[str, ...]:
            word = texts[row].words[position]
            proposals = [
                proposed[k][row].get(position, ())
                if k in proposed
                else self._caches[k].entries[word.lower()]
                for k in range(len(self._sources))
            ]
            return self._merge(word, proposals)

        return [
            {i: words for i in positions if (words := merge_at(row, i))}
            for row, positions in enumerate(editable)
        ]

    def _merge(self, word: str, proposals: Sequence[Sequence[str]]) -> tuple[str, ...]:
        limit = MAX_CANDIDATES
        for source, proposal in zip(self._sources, proposals, strict=True):
            if isinstance(source, Table):
                limit = max(limit, len(proposal))
        # Insert the original first, to exclude all its case variants.
        unique = {word.casefold(): word}
        for other in interleave(proposals):
            # A replacement such as "iPhone" keeps its own capitals.
            is_lowercase = other.partition(" ")[0].islower()
            cased = match_case(word, other) if is_lowercase or word[1:].isupper() else other
            unique.setdefault(cased.casefold(), cased)
        return tuple(unique.values())[1 : limit + 1]


def _is_built_in(source: Source, spec: str) -> bool:
    """Return whether `source` is limited to English and Chinese."""
    if isinstance(source, Vectors | MaskedLM):
        return ("counter-fitted" if isinstance(source, Vectors) else "mlm") in spec.split(",")
    return not isinstance(source, Table) and type(source).__module__.startswith("wordflip.")


class _WordCache:
    def __init__(self, source: WordSource) -> None:
        self.source, self.size = source, 0
        self.entries: dict[str, Sequence[str]] = {}

    def fill(self, words: set[str]) -> None:
        if uncached := sorted(words.difference(self.entries)):
            entries = [entry or () for entry in self.source.lookup_all(uncached)]
            # A str would be iterated as single-character candidates.
            if any(isinstance(entry, str) for entry in entries):
                name = type(self.source).__name__
                raise InputError(f"{name}.lookup returned a string. Return a list of words.")
            self.entries.update(zip(uncached, entries, strict=True))
            self.size += sum(map(len, entries))
