"""A dropped article, pronoun or inflection, or an agreement error."""

from collections.abc import Iterator, Mapping
from typing import Any

from wordflip.constraints.natural.phrases import is_in_set_phrase
from wordflip.edits import EditSite
from wordflip.transformations.builtin import LanguageKind
from wordflip.transformations.passage import Passage

_MIN_STEM_FREQUENCY = 5e-6


class Grammar(LanguageKind):
    name = "grammar"
    identity = "2"
    max_edits = 2
    advice = "Stem or lemmatize words, and train on terse and non-native phrasing."

    def propose_sites(self, passage: Passage, table: Mapping[str, Any]) -> Iterator[EditSite]:
        language = passage.language
        # In a pair, grammatical number can decide an entailment.
        if passage.traits.register == "pair" or "inflected" not in language.patterns:
            return
        pattern, frequencies = language.get_pattern("inflected"), language.words.frequencies
        for index in passage.plain_indices:
            key = passage.keys[index]
            if not (match := pattern.fullmatch(key)) or key in language.get_words("uninflected"):
                continue
            if is_in_set_phrase(passage.keys, index):
                continue
            stem = match["stem"]
            is_common = frequencies.get(stem, 0) >= max(
                _MIN_STEM_FREQUENCY, frequencies.get(key, 0) / 3
            )
            if is_common and language.function_words.isdisjoint((key, stem)):
                yield passage.create_site(index, index, [passage.words[index][: len(stem)]])
