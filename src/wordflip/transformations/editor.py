"""Combine a run's transformations to find edit sites and validate flips."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from wordflip.constraints.base import ConstraintViolation
from wordflip.constraints.user import UserConstraint
from wordflip.edits import EditableText
from wordflip.languages import Language, Tokenizer, load_language
from wordflip.text import Input, Text
from wordflip.transformations.base import Dataset, Flip, Transformation
from wordflip.transformations.builtin import MAX_CACHED_TEXTS
from wordflip.transformations.function import FunctionTransformation
from wordflip.transformations.substitution import Substitution

NO_EDIT = "no kind has an edit for the text"


class LanguageUsage(NamedTuple):
    rows: int
    kinds: list[str]


@dataclass(frozen=True)
class Editor:
    language: Language
    tokenize: Tokenizer
    transformations: Sequence[Transformation]
    user_constraint: UserConstraint | None

    @property
    def everyday_kinds(self) -> list[str]:
        return [kind for t in self.transformations if t.is_everyday for kind in t.kinds]

    @property
    def substitution(self) -> Substitution | None:
        return next((t for t in self.transformations if isinstance(t, Substitution)), None)

    @property
    def kinds(self) -> list[str]:
        return [kind for transformation in self.transformations for kind in transformation.kinds]

    @property
    def has_constraints(self) -> bool:
        substitution = self.substitution
        others = [t for t in self.transformations if t is not substitution]
        return bool(others or self.user_constraint or (substitution and substitution.constraint))

    def get_fingerprint(self) -> dict[str, object]:
        substitution = self.substitution
        constraints = (substitution and substitution.constraint, self.user_constraint)
        others = {t.name: t.identity for t in self.transformations if t is not substitution}
        return {
            "candidates": substitution and substitution.identity,
            "meaning check": ", ".join(c.identity for c in constraints if c) or None,
            "kind versions": others or None,
        }

    def count_languages(self, inputs: Iterable[Input]) -> dict[str, LanguageUsage]:
        """By language name, most rows first: the row count, and the run's kinds that apply."""
        counts = Counter(map(load_language, map(self.tokenize.identifier.identify, inputs)))
        return {
            language.name: LanguageUsage(count, self._list_kinds(language))
            for language, count in counts.most_common()
        }

    def _list_kinds(self, language: Language) -> list[str]:
        kinds = [k for t in self.transformations if t.supports_language(language) for k in t.kinds]
        if not (substitution := self.substitution):
            return kinds
        has_table = substitution.candidates.supports_any_language
        available = language.substitution_kinds or (substitution.name,) * has_table
        return [kind for kind in kinds if kind in available or kind not in substitution.kinds]

    def fit(self, dataset: Dataset) -> None:
        dataset = replace(dataset, identifier=self.tokenize.identifier)
        for transformation in self.transformations:
            transformation.fit(dataset)

    def find_edits(self, texts: Sequence[Text], visible: Sequence[int]) -> list[EditableText]:
        edited: list[EditableText] = []
        for start in range(0, len(texts), MAX_CACHED_TEXTS):
            batch = slice(start, start + MAX_CACHED_TEXTS)
            found = [(t, t.find_sites(texts[batch], visible[batch])) for t in self.transformations]
            edited += (
                EditableText(text, ((t, site) for t, sites in found for site in sites[row]))
                for row, text in enumerate(texts[batch])
            )
        return edited

    def get_skip_reason(self, text: Text, visible: int) -> str:
        """Return the reason that a text has no edit site."""
        if substitution := self.substitution:
            return substitution.candidates.get_skip_reason(text, visible)
        return NO_EDIT

    def validate_flips(self, flips: Sequence[Flip]) -> list[ConstraintViolation | None]:
        """Each transformation validates its own edits. Then the user's constraint sees the flip."""
        violations: list[ConstraintViolation | None] = [None] * len(flips)
        for transformation in self.transformations:
            own = {
                n: (text, selected)
                for n, (text, edits) in enumerate(flips)
                if not violations[n]
                and (
                    selected := {
                        i: o for i, o in edits.items() if text.get_source(i, o) is transformation
                    }
                )
            }
            if own:
                results = transformation.validate_flips(list(own.values()))
                for n, violation in zip(own, results, strict=True):
                    violations[n] = violation
        for n, (text, edits) in enumerate(flips if self.user_constraint else ()):
            sources = (text.get_source(*edit) for edit in edits.items())
            is_exempt = all(isinstance(source, FunctionTransformation) for source in sources)
            if self.user_constraint and not violations[n] and not is_exempt:
                violations[n] = self.user_constraint.validate_flip(text, edits)
        return violations
