"""One given name for another, across origins and genders, with the person's pronouns."""

import zlib
from collections.abc import Iterator, Mapping
from typing import Any

from wordflip.edits import EditSite
from wordflip.text import match_case
from wordflip.transformations.builtin import LanguageKind
from wordflip.transformations.passage import Passage

_NAMES_PER_GENDER = 6


class Name(LanguageKind):
    name = "name"
    is_everyday = False
    advice = "Mask names before prediction, or train on copies with the names swapped."

    def propose_sites(self, passage: Passage, table: Mapping[str, Any]) -> Iterator[EditSite]:
        keys, language = passage.keys, passage.language
        names = {gender: table[gender].split() for gender in ("female", "male")}
        genders = {name: gender for gender, members in names.items() for name in members}
        stems = [key.removesuffix(table.get("possessive_suffix", "")) for key in keys]
        indices = [index for index, stem in enumerate(stems) if stem in genders]
        if len(found := {stems[index] for index in indices}) != 1:
            return
        [name] = found
        others = [c for n, c in enumerate(passage.text.fields) if n != passage.field]
        if any(name in other.lower() for other in others) or not all(
            _is_given_name(passage, index) for index in indices
        ):
            return
        # A gendered noun, or a pronoun in the other text of a pair, would contradict the new name.
        is_gender_fixed = others or not language.get_words("gendered").isdisjoint(keys)
        for gender, members in names.items():
            is_same_gender = gender == genders[name]
            if is_gender_fixed and not is_same_gender:
                continue
            pronouns = {} if is_same_gender else _swap_pronouns(passage, table[f"to_{gender}"])
            first, last = min(*indices, *pronouns, len(keys)), max(*indices, *pronouns, 0)
            ranked = sorted(set(members) - found, key=lambda n: zlib.crc32((name + n).encode()))
            options = [
                _render_span(
                    passage,
                    first,
                    last,
                    pronouns
                    | {index: other + passage.words[index][len(name) :] for index in indices},
                )
                for other in ranked[:_NAMES_PER_GENDER]
            ]
            yield passage.create_site(first, last, options)


def _is_given_name(passage: Passage, index: int) -> bool:
    """A name next to another name identifies a particular person or place."""
    language = passage.language
    if not language.word_separator:
        return passage.tokens[index].editable
    return passage.tokens[index].editable and not any(
        passage.is_word(neighbor)
        and (
            passage.is_name_or_code(neighbor)
            or language.words.get_frequency(passage.keys[neighbor]) < 1e-5
        )
        for neighbor in (index - 1, index + 1)
    )


def _swap_pronouns(passage: Passage, pronouns: Mapping[str, list[str]]) -> dict[int, str]:
    """A pronoun's first form stands alone, and its last form precedes a content word."""
    swapped = {}
    for index, key in enumerate(passage.keys):
        if forms := pronouns.get(key):
            is_determiner = (
                passage.is_word(index + 1)
                and passage.keys[index + 1] not in passage.language.function_words
            )
            swapped[index] = forms[-1 if is_determiner else 0]
    return swapped


def _render_span(passage: Passage, first: int, last: int, replacements: dict[int, str]) -> str:
    return "".join(
        (match_case(word, replacements[index]) if index in replacements else word)
        + (passage.get_gap(index) if index < last else "")
        for index, word in enumerate(passage.words[first : last + 1], first)
    )
