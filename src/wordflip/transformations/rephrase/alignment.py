"""Align a rewrite with its original by word, check it, and split it into edit sites."""

from collections import Counter
from difflib import SequenceMatcher
from itertools import product
from typing import NamedTuple

import regex

from wordflip.edits import EditSite
from wordflip.languages import Language
from wordflip.text import Text, normalize_phrase

MIN_HUNK_GAP = 2
"""Changes with fewer unchanged words between them depend on each other's grammar."""

_SEPARATOR = regex.compile(r"[\s\p{P}]")
_SYMBOL = regex.compile(r"[\p{Sc}\p{So}%]|(?<!\w)[-−+](?=\d)")
_MARKUP = regex.compile(r'[][(){}<>"“”*`|\\\p{Cc}\p{Cs}]')
_COMMENTARY = regex.compile(
    r"rewrit|rephras|paraphras|reword|\bjson\b|\bas an ai\b|language model|\bhere (?:are|you go)\b"
    r"|^(?:sure|certainly|of course|note|text|original|(?:i'm |i am )?sorry)\b|[:：]$|改写"
)


class Hunk(NamedTuple):
    """A range of the original's words, and the range of the rewrite's that replaces it."""

    start: int
    end: int
    new_start: int
    new_end: int


class Words:
    """A single text without its punctuation."""

    def __init__(self, text: Text) -> None:
        [self.content] = text.fields
        pairs = zip(text.tokens, text.words, strict=True)
        self.spans = [token[1:3] for token, word in pairs if any(map(str.isalnum, word))]
        self.words = [self.content[start:end] for start, end in self.spans]
        self.keys = list(map(normalize_phrase, self.words))
        self.protected = Counter(self.content[a:b] for a, b in text.protected_spans[0])

    def get_region(self, start: int, end: int) -> tuple[int, int]:
        """Return the offsets of a range of words, with the gaps to the words beside it."""
        left = self.spans[start - 1][1] if start else self.spans[0][0]
        return left, self.spans[end][0] if end < len(self.spans) else self.spans[-1][1]


class Alignment:
    def __init__(self, original: Words, rewrite: Words, language: Language) -> None:
        self.original, self.rewrite, self._language = original, rewrite, language
        matcher = SequenceMatcher(None, original.keys, rewrite.keys, autojunk=False)
        self._hunks = [Hunk(*bounds) for tag, *bounds in matcher.get_opcodes() if tag != "equal"]
        self.overlap = matcher.ratio()

    def is_valid(self) -> bool:
        """Whether words changed, all invariants are kept, and no commentary was added."""
        old, new = self.original, self.rewrite
        return (
            bool(self._hunks and old.keys and new.keys)
            and len(old.keys) <= 2 * len(new.keys) <= 3 * len(old.keys) + 8
            and old.protected == new.protected
            and _SYMBOL.findall(old.content) == _SYMBOL.findall(new.content)
            and set(_MARKUP.findall(new.content)) <= set(old.content)
            and _find_commentary(new.content) <= _find_commentary(old.content)
            # By hunk, because a negation or a number that moves applies to other words.
            and all(
                self._list_invariants(before) == self._list_invariants(after)
                and not any(map(_differ_by_prefix, product(before, after)))
                for before, after in map(self._get_keys, self._hunks)
            )
        )

    def create_sites(self, field: int) -> list[EditSite]:
        """Return the fragments that are valid alone, and last the whole rewrite."""
        hunks = self._hunks[:1]
        for hunk in self._hunks[1:]:
            are_substitutions = self._is_substitution(hunks[-1]) and self._is_substitution(hunk)
            if hunk.start - hunks[-1].end >= MIN_HUNK_GAP or are_substitutions:
                hunks.append(hunk)
            else:
                hunks[-1] = _merge_hunks(hunks[-1], hunk)
        fragments = [hunk for hunk in hunks if self._is_independent(hunk, hunks)]
        selected = dict.fromkeys([*fragments, _merge_hunks(hunks[0], hunks[-1])])
        return [self._create_site(field, hunk) for hunk in selected]

    def _get_keys(self, hunk: Hunk) -> tuple[list[str], list[str]]:
        before = self.original.keys[hunk.start : hunk.end]
        return before, self.rewrite.keys[hunk.new_start : hunk.new_end]

    def _get_content_words(self, hunk: Hunk) -> tuple[set[str], set[str]]:
        before, after = (set(keys) - self._language.function_words for keys in self._get_keys(hunk))
        return before, after

    def _list_invariants(self, keys: list[str]) -> list[str]:
        """Return the numbers, and a placeholder for each negation, whose form may change."""
        language, invariants = self._language, []
        # Without spaces, a negation can be part of a token.
        match = regex.fullmatch if language.word_separator else regex.search
        for key in keys:
            if match(language.negation_pattern or "(?!)", key, regex.VERBOSE):
                invariants.append("")
            elif language.is_invariant(key):
                invariants.append(key)
        return invariants

    def _is_substitution(self, hunk: Hunk) -> bool:
        is_one_word = hunk.end - hunk.start == hunk.new_end - hunk.new_start == 1
        return is_one_word and all(self._get_content_words(hunk))

    def _is_independent(self, hunk: Hunk, hunks: list[Hunk]) -> bool:
        """An insertion, a deletion or a moved word is only one half of a change."""
        before, after = self._get_content_words(hunk)
        others = [self._get_content_words(other) for other in hunks if other != hunk]
        has_move = any(before & added or after & removed for removed, added in others)
        is_balanced = bool(before) == bool(after) and abs(len(before) - len(after)) <= 1
        return all(self._get_keys(hunk)) and is_balanced and not has_move

    def _create_site(self, field: int, hunk: Hunk) -> EditSite:
        old, new = self.original, self.rewrite
        # A change at the start of a sentence can change the case of the next word.
        extra = old.words[hunk.end : hunk.end + 1] != new.words[hunk.new_end : hunk.new_end + 1]
        start, end = old.get_region(hunk.start, hunk.end + extra)
        after = new.content[slice(*new.get_region(hunk.new_start, hunk.new_end + extra))]
        while start < end and _SEPARATOR.match(after) and after[0] == old.content[start]:
            start, after = start + 1, after[1:]
        while start < end and _SEPARATOR.match(after[-1:]) and after[-1] == old.content[end - 1]:
            end, after = end - 1, after[:-1]
        return EditSite(field, start, end, [after])


def _merge_hunks(first: Hunk, last: Hunk) -> Hunk:
    return Hunk(first.start, last.end, first.new_start, last.new_end)


def _differ_by_prefix(words: tuple[str, str]) -> bool:
    """In many languages a short prefix negates a word, as in "unhappy" and "disconnect"."""
    short, long = sorted(words, key=len)
    return len(short) >= 4 and long.endswith(short) and 0 < len(long) - len(short) <= 4


def _find_commentary(content: str) -> set[str]:
    return set(_COMMENTARY.findall(normalize_phrase(content)))
