"""A greeting, lead-in, sign-off, handle, link or neutral emoji at one end of the text."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from wordflip.edits import EditSite
from wordflip.languages import Language
from wordflip.transformations.base import Dataset
from wordflip.transformations.builtin import LanguageKind
from wordflip.transformations.passage import (
    QUESTION_MARKS,
    SENTENCE_MARKS,
    Passage,
    separate_clitics,
)

_MIN_WORD_COUNT = 3  # A filler would be the main content of a shorter text.
_MIN_CORRESPONDENCE_WORD_COUNT = 7
_MIN_LONG_WORD_COUNT = 12
_NON_WORDS = re.compile(r"https?://\S+|@\w+|[^\w']+")

type _Groups = list[tuple[Mapping[str, Any], list[str]]]


class Filler(LanguageKind):
    name = "filler"
    identity = "2"
    max_edits = 2
    advice = "Strip greetings and signatures, or add them to training examples of every label."

    def __init__(self) -> None:
        self._groups: dict[Language, _Groups] = {}

    def fit(self, dataset: Dataset) -> None:
        super().fit(dataset)
        self._groups.clear()

    def propose_sites(self, passage: Passage, table: Mapping[str, Any]) -> Iterator[EditSite]:
        keys, language = passage.keys, passage.language
        is_premise = passage.field < len(passage.text.fields) - 1
        word_count = sum(map(passage.is_word, range(len(keys))))
        if is_premise or word_count < _MIN_WORD_COUNT:
            return
        if language not in self._groups:
            self._groups[language] = _select_groups(passage, table)
        is_question = keys[-1] in QUESTION_MARKS or passage.has_question_syntax
        first = passage.words[0]
        is_command = bool(language.get_pattern("request").match(keys[0]))
        conditions = {
            "informal": passage.is_informal,
            # A message to a person, as opposed to a search query or a voice command.
            "correspondence": word_count >= _MIN_CORRESPONDENCE_WORD_COUNT
            and not is_command
            and bool(language.get_pattern("personal").search(passage.content.lower())),
            "question": is_question and not SENTENCE_MARKS.intersection(keys[:-1]),
            "long": word_count >= _MIN_LONG_WORD_COUNT,
            "opening": keys[0] not in language.get_words("openers"),
            "statement": not is_question and not is_command,
            # A lead-in that ends in a comma cannot precede a capital or another lead-in.
            "continuation": passage.tokens[0].editable
            and (first == first.lower() or keys[0] in language.get_words("capitalized"))
            and keys[0] not in language.get_words("openers"),
        }
        options: dict[str, list[str]] = {"start": [], "end": []}
        for group, phrases in self._groups[language]:
            has_equivalent = not set(group.get("cues", "").split()).isdisjoint(keys)
            if not has_equivalent and all(conditions[name] for name in group.get("requires", ())):
                options[group["position"]] += phrases
        separator = ""
        final_marks = language.tables["punctuation"].get("final_marks")
        if passage.tokens[-1].editable and final_marks:
            separator = final_marks[is_question]
            separator = " " * passage.is_tokenized + separator
        starts = [_match_style(phrase, passage) for phrase in options["start"]]
        ends = [
            separator * _is_sentence(phrase) + _match_style(phrase, passage)
            for phrase in options["end"]
        ]
        yield passage.create_insertion(passage.tokens[0].start, starts)
        yield passage.create_insertion(passage.tokens[-1].end, ends)


def _select_groups(passage: Passage, table: Mapping[str, Any]) -> _Groups:
    """Keep the phrases that suit the dataset's register and are unrelated to its labels."""
    traits, language = passage.traits, passage.language

    def is_neutral(phrase: str) -> bool:
        words = set(_NON_WORDS.split(phrase.lower())) - language.function_words - {""}
        return not traits.has_label(words) and not any(map(traits.marks_label, words))

    return [
        (group, list(filter(is_neutral, group["phrases"])))
        for group in table["groups"]
        if traits.register in group["registers"]
        and not traits.has_label(group.get("labels", "").split())
        and not any(map(traits.marks_label, group.get("cues", "").split()))
    ]


def _is_sentence(phrase: str) -> bool:
    initial = phrase.lstrip(" ")[0]
    return initial.isalpha() and not initial.islower()


def _match_style(phrase: str, passage: Passage) -> str:
    return _restyle_phrase(phrase, passage.language, passage.is_tokenized, passage.is_lower)


@cache
def _restyle_phrase(phrase: str, language: Language, is_tokenized: bool, is_lower: bool) -> str:
    phrase = separate_clitics(phrase, language) if is_tokenized else phrase
    return phrase.lower() if is_lower else phrase
