"""One editable field of a row, with the context that the built-in kinds' guards read."""

import re
from functools import cached_property, lru_cache

import regex

from wordflip.edits import EditSite
from wordflip.languages import Language
from wordflip.languages.language import HANGUL
from wordflip.text import Text
from wordflip.transformations.traits import DatasetTraits

PERIODS, QUESTION_MARKS = frozenset(".。।۔։።។။"), frozenset("?？؟")
SENTENCE_MARKS = PERIODS | QUESTION_MARKS | frozenset("!！")
_TRAILING = " \n" + "".join(SENTENCE_MARKS)
_LETTERS = regex.compile(r"\p{L}[\p{L}\p{M}]*+")
MIN_COMMON_FREQUENCY = 1e-6
_TOKENIZED = re.compile(r" [.,](?: |$)| n't\b| 's\b")
_SENTENCE_BREAK = re.compile(r"[.?!]\s|[。？！؟।\n]")


class Passage:
    def __init__(self, text: Text, field: int, language: Language, traits: DatasetTraits) -> None:
        self.text, self.field, self.language, self.traits = text, field, language, traits
        self.content = text.fields[field]
        self.tokens = [token for token in text.tokens if token.field == field]
        self.words = [self.content[token.start : token.end] for token in self.tokens]
        self.keys = [word.lower().replace("’", "'") for word in self.words]

    @cached_property
    def is_tokenized(self) -> bool:
        """Whether punctuation and clitics are separated by spaces, as in "it 's fine ."."""
        return bool(_TOKENIZED.search(self.content))

    @cached_property
    def is_lower(self) -> bool:
        # A Latin word does not make a row in a script without case a lower-case row.
        return self.content.islower() and "case" in self.language.tables

    @cached_property
    def is_upper(self) -> bool:
        return self.content.isupper() and "case" in self.language.tables

    @cached_property
    def has_question_syntax(self) -> bool:
        """Whether the last sentence is a question even without its question mark."""
        sentence = _SENTENCE_BREAK.split(self.content.rstrip(_TRAILING))[-1].strip()
        return bool(self.language.get_pattern("question").search(sentence))

    @cached_property
    def is_informal(self) -> bool:
        """Whether the row is a message, or matches the language's `informal` pattern."""
        if self.traits.register in ("message", "report"):
            return self.traits.register == "message"
        if "informal" not in self.language.patterns:
            return True
        return bool(self.language.get_pattern("informal").search(self.content.lower()))

    def create_site(self, first: int, last: int, options: list[str]) -> EditSite:
        return EditSite(self.field, self.tokens[first].start, self.tokens[last].end, options)

    def create_insertion(self, offset: int, options: list[str]) -> EditSite:
        return EditSite(self.field, offset, offset, options)

    def get_gap(self, index: int) -> str:
        """Return the characters between a token and the next."""
        return self.content[self.tokens[index].end : self.tokens[index + 1].start]

    def is_word(self, index: int) -> bool:
        key = self.keys[index] if 0 <= index < len(self.keys) else ""
        # A word can end in a combining mark.
        return key[-1:].isalnum() or (not key.isascii() and key[0].isalpha())

    def is_sentence_start(self, index: int) -> bool:
        return index == 0 or self.keys[index - 1] in SENTENCE_MARKS

    def is_name_or_code(self, index: int) -> bool:
        word, key = self.words[index], self.keys[index]
        if key in self.language.get_words("proper_nouns"):
            return True
        if word == word.lower() or self.is_upper or key in self.language.get_words("capitalized"):
            return False
        if self.language.capitalizes_nouns and word.istitle():
            return self.language.words.get_frequency(key) < 3 * MIN_COMMON_FREQUENCY
        if not self.is_sentence_start(index) or word[1:] != word[1:].lower():
            return True
        if key.partition("'")[0] in self.language.function_words:
            return False
        is_before_name = self.is_word(index + 1) and self.words[index + 1][1:].islower()
        is_before_name = is_before_name and self.words[index + 1][0].isupper()
        return is_before_name or self.language.words.get_frequency(key) < 10 * MIN_COMMON_FREQUENCY

    @cached_property
    def plain_indices(self) -> list[int]:
        """The common alphabetic words that are not negations, numbers, names or codes."""
        return [
            index
            for index, key in enumerate(self.keys)
            if self.tokens[index].editable
            and _is_plain_word(key, self.language)
            and not self.is_name_or_code(index)
        ]

    def match_tokenization(self, phrase: str) -> str:
        return separate_clitics(phrase, self.language) if self.is_tokenized else phrase


@lru_cache(maxsize=1 << 16)
def _is_plain_word(key: str, language: Language) -> bool:
    words = language.words
    # wordfreq lists Korean morphemes, not the words that they form.
    is_unlisted = not words.frequencies or bool(HANGUL.match(key))
    is_common = is_unlisted or words.get_frequency(key) >= MIN_COMMON_FREQUENCY
    return is_common and bool(_LETTERS.fullmatch(key)) and not language.is_invariant(key)


def separate_clitics(phrase: str, language: Language) -> str:
    return language.get_pattern("clitic").sub(r" \g<0>", phrase)
