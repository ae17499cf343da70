"""A final mark or a comma dropped or added, and other apostrophes and quotes."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from wordflip.edits import EditSite
from wordflip.transformations.builtin import LanguageKind
from wordflip.transformations.passage import PERIODS, QUESTION_MARKS, SENTENCE_MARKS, Passage

_QUOTATION = re.compile(r'(?<!\S)"(\w[^"\n]{0,60}(?<=\S))"(?!\w)')
_APOSTROPHES = str.maketrans("'’", "’'")


class Punctuation(LanguageKind):
    name = "punctuation"
    max_edits = 3
    advice = "Normalize quotes, and train on copies with and without punctuation."

    def propose_sites(self, passage: Passage, table: Mapping[str, Any]) -> Iterator[EditSite]:
        yield from _edit_final_mark(passage, table)
        keys, tokens = passage.keys, passage.tokens
        for index, key in enumerate(keys):
            if "'" in key[1:-1] and tokens[index].editable:
                option = passage.words[index].translate(_APOSTROPHES)
                yield passage.create_site(index, index, [option])
            elif key in ",،" and _is_optional_comma(passage, index):
                yield EditSite(passage.field, tokens[index - 1].end, tokens[index].end, [""])
            elif key in "¿¡" and not SENTENCE_MARKS.isdisjoint(keys[index : index + 60]):
                yield passage.create_site(index, index, [""])
        for match in _QUOTATION.finditer(passage.content):
            yield EditSite(passage.field, *match.span(), [f"“{match[1]}”"])


def _is_optional_comma(passage: Passage, index: int) -> bool:
    """A comma next to a negation or a number is required: "no, thanks", "2, 3"."""
    return all(
        passage.is_word(neighbor) and not passage.language.is_invariant(passage.keys[neighbor])
        for neighbor in (index - 1, index + 1)
    ) and bool(passage.get_gap(index))


def _edit_final_mark(passage: Passage, table: Mapping[str, Any]) -> Iterator[EditSite]:
    last, traits = len(passage.keys) - 1, passage.traits
    mark, token = passage.keys[last], passage.tokens[last]
    is_question = passage.has_question_syntax
    if token.editable:
        # Without a data file, a statement cannot be told from a question.
        if "final_marks" in table and (not is_question or traits.register == "message"):
            option = table["final_marks"][is_question]
            yield passage.create_insertion(token.end, [" " * passage.is_tokenized + option])
    elif mark in SENTENCE_MARKS and passage.is_word(last - 1):
        is_exclamation = mark not in PERIODS | QUESTION_MARKS
        is_optional = is_question == (mark in QUESTION_MARKS)
        if is_exclamation:
            is_optional = not traits.is_tone_sensitive
        if is_optional:
            yield EditSite(passage.field, passage.tokens[last - 1].end, token.end, [""])
        is_informal = traits.register == "message" and not traits.is_tone_sensitive
        if is_informal or is_exclamation:
            yield passage.create_site(last, last, [mark * 2])
