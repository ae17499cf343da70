"""Splitting texts into words, punctuation and protected spans."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Literal

import regex

from wordflip.errors import InputError
from wordflip.languages.identification import RowIdentifier
from wordflip.languages.prose import (
    COMPLEX_SCRIPT,
    LETTER,
    UNSPACED,
    compile_protect_pattern,
    find_non_prose_spans,
    find_pattern_spans,
    merge_spans,
)
from wordflip.text import (
    Input,
    Span,
    Text,
    Token,
    find_cluster_offsets,
    get_fields,
    normalize_phrase,
    overlaps_span,
)

_TOKEN = regex.compile(
    rf"""
    \s*+ (?:
      (?P<han> \p{{Han}}++ )
    | (?P<word>
        (?<!\S) ['’] (?i: s | re | ve | ll | d | m | em ) (?!{LETTER})
      | (?!.[\ufe0f\u20e3])                                 # a keycap is an emoji, not a digit
        (?: (?: Ph | [A-Za-z] ) (?: \.[A-Za-z] (?!{LETTER}) )++ \.? | {LETTER}++ )
        (?: (?: [-‐‑'’_\xad\u200c\u200d] | (?<=\d)[.,:/](?=\d) ) {LETTER}++ )*+
      )
    | (?P<fixed>
        \p{{Regional_Indicator}}{{2}}
      | [^\s\p{{Cf}}]
        (?: [\p{{M}}\p{{Emoji_Modifier}}\U000e0020-\U000e007f] | \u200d\p{{ExtPict}} )*+
      )
    | \p{{Cf}}++ | $                                        # invisible, so no token
    )
    """,
    regex.VERBOSE | regex.VERSION1,
)
# Most of a text is ASCII words and punctuation, which the standard library matches far faster.
_PLAIN = re.compile(r"""\s*+(?:([A-Za-z]++)(?=[,.;:!?]?\s)|([,.;:!?()"-])(?=\s))""", re.ASCII)
_ICU_RUN, _JAPANESE_ICU_RUN = (
    regex.compile(rf"[{letters}][{letters}\p{{M}}]*+") for letters in (COMPLEX_SCRIPT, UNSPACED)
)
_EDITED_FIELDS = {"premise": (0,), "hypothesis": (1,), "both": (0, 1)}
_MAX_PHRASE_CHARACTERS = 200


class Tokenizer:
    """`phrases` are the normalized keys of the user's table. Each match is one editable token."""

    def __init__(
        self,
        protect: Sequence[str] = (),
        edit: Literal["hypothesis", "premise", "both"] = "hypothesis",
        article_agreement: bool = False,
        phrases: Collection[str] = (),
        identifier: RowIdentifier | None = None,
    ) -> None:
        if edit not in _EDITED_FIELDS:
            raise InputError(f"Cannot edit {edit!r}. Choose hypothesis, premise or both.")
        self.identifier = identifier or RowIdentifier()
        self._pair_fields = _EDITED_FIELDS[edit]
        self._article_agreement = article_agreement
        self._patterns = [compile_protect_pattern(item) for item in protect if item.strip()]
        self._phrases = {phrase for phrase in phrases if any(map(str.isalpha, phrase))}
        self._prefixes = {
            phrase[:length]
            for phrase in self._phrases
            if not (phrase.isascii() and phrase.isalpha())
            for length in range(1, min(len(phrase), _MAX_PHRASE_CHARACTERS))
        }

    def __call__(self, item: Input) -> Text:
        tokens: list[Token] = []
        protected_spans = []
        is_unspaced = not (
            joined := "".join(get_fields(item))
        ).isascii() and _JAPANESE_ICU_RUN.search(joined)
        is_japanese = bool(is_unspaced) and self.identifier.identify(item) == "ja"
        for field, content in enumerate(get_fields(item)):
            if isinstance(item, str) or field in self._pair_fields:
                field_tokens, spans = self._tokenize_field(field, content, is_japanese)
                tokens += field_tokens
            else:
                spans = [(0, len(content))]
            protected_spans.append(spans)
        return Text(
            item, tokens, self._article_agreement, protected_spans, self.identifier.identify
        )

    def _tokenize_field(
        self, field: int, content: str, is_japanese: bool
    ) -> tuple[list[Token], list[Span]]:
        spans = find_non_prose_spans(content)
        tokens: list[Token] = []
        offset = 0
        for start, end in spans:
            tokens += _split_scripts(field, content, offset, start, is_japanese)
            tokens.append(Token(field, start, end, False))
            offset = end
        tokens += _split_scripts(field, content, offset, len(content), is_japanese)
        if inside := find_cluster_offsets(content):
            tokens = [
                t if inside.isdisjoint(t[1:3]) else t._replace(editable=False) for t in tokens
            ]
        if self._phrases:
            tokens = list(self._join_phrases(content, tokens))
            # A code or an address that the table lists in full is editable.
            editable = [(token.start, token.end) for token in tokens if token.editable]
            spans = [span for span in spans if not overlaps_span(editable, *span)]
        if matches := [
            s for pattern in self._patterns for s in find_pattern_spans(pattern, content)
        ]:
            spans = merge_spans(spans + matches)
            tokens = [
                token._replace(editable=False)
                if overlaps_span(spans, token.start, token.end)
                else token
                for token in tokens
            ]
        return tokens, spans

    def _join_phrases(self, content: str, tokens: list[Token]) -> Iterator[Token]:
        """Join the longest listed phrase at each token, from left to right."""
        index = 0
        while index < len(tokens):
            token = tokens[index]
            for last in range(index, len(tokens)):
                key = normalize_phrase(content[token.start : tokens[last].end])
                if key in self._phrases:
                    token, index = Token(token.field, token.start, tokens[last].end, True), last
                if key not in self._prefixes:
                    break
            yield token
            index += 1


def _split_scripts(
    field: int, content: str, offset: int, limit: int, is_japanese: bool
) -> list[Token]:
    """ICU's dictionaries segment the scripts without spaces, except Chinese."""
    tokens: list[Token] = []
    pattern = _JAPANESE_ICU_RUN if is_japanese else _ICU_RUN
    for run in () if content.isascii() else pattern.finditer(content, offset, limit):
        from icu4py.breakers import WordBreaker

        tokens += _split_prose(field, content, offset, offset := run.start())
        for word in WordBreaker(run[0], "und"):
            tokens.append(Token(field, offset, offset := offset + len(word), word[0].isalpha()))
    return tokens + _split_prose(field, content, offset, limit)


def _split_prose(field: int, content: str, offset: int, limit: int) -> list[Token]:
    tokens = []
    end = offset
    while end < limit:
        if plain := _PLAIN.match(content, end, limit):
            start, end = plain.span(group := plain.lastindex or 0)
            tokens.append(Token(field, start, end, group == 1))
            continue
        match = _TOKEN.match(content, end, limit)
        assert match, "_TOKEN matches any character."
        start, end = match.span(kind := match.lastgroup or 0)
        if kind == "han":
            import rjieba

            for word in rjieba.cut(content[start:end]):
                tokens.append(Token(field, start, start := start + len(word), True))
        elif kind:
            tokens.append(Token(field, start, end, kind == "word"))
    return tokens
