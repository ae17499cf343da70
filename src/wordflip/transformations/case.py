"""Lower case, upper case and sentence case."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from wordflip.edits import EditSite
from wordflip.transformations.builtin import LanguageKind
from wordflip.transformations.function import find_changed_span
from wordflip.transformations.passage import Passage

_MAX_UPPER_TOKENS = 25
_DOTTED_I_CODES = ("tr", "az")


class Case(LanguageKind):
    name = "case"
    max_edits = 2
    advice = "Lower-case the text before both training and prediction."

    def propose_sites(self, passage: Passage, table: Mapping[str, Any]) -> Iterator[EditSite]:
        words, language, traits = passage.words, passage.language, passage.traits
        acronyms = language.get_words("ambiguous_acronyms")
        is_dotted = language.code in _DOTTED_I_CODES

        def upper_word(word: str) -> str:
            return (word.replace("i", "İ") if is_dotted else word).upper()

        def lower_letters(word: str) -> str:
            return (word.replace("I", "ı") if is_dotted else word).replace("İ", "i").lower()

        def lower_word(word: str) -> str:
            is_emphasis = traits.is_tone_sensitive and len(word) > 1 and word.isupper()
            is_acronym = word.isupper() and not passage.is_upper and word.lower() in acronyms
            return word if is_emphasis or is_acronym else lower_letters(word)

        converters: list[Callable[[str], str]] = [lower_word]
        if (
            traits.register in ("message", "report")
            and not traits.is_tone_sensitive
            and len(words) <= _MAX_UPPER_TOKENS
            and "!" not in words
        ):
            converters.append(upper_word)
        for convert in converters:
            if (edited := _convert_words(passage, convert)) != passage.content:
                yield find_changed_span(passage.text, passage.field, edited)
        for index, word in enumerate(words):
            is_toggled = index == 0 or passage.keys[index] in language.get_words("capitalized")
            if is_toggled and passage.tokens[index].editable and word[1:] == word[1:].lower():
                initial = (lower_letters if word[0].isupper() else upper_word)(word[0])
                if len(initial) == 1:
                    yield passage.create_site(index, index, [initial + word[1:]])


def _convert_words(passage: Passage, convert: Callable[[str], str]) -> str:
    content, offset = passage.content, 0
    parts: list[str] = []
    for (_, start, end, is_editable), word in zip(passage.tokens, passage.words, strict=True):
        is_emoticon = len(word) == 1 and content[start - 1 : start] in (":", ";", "=", "-")
        if is_editable and not is_emoticon:
            parts += content[offset:start], convert(word)
            offset = end
    return "".join([*parts, content[offset:]])
