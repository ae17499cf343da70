"""One word for another from the candidate sources: synonyms, and Chinese respellings."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from wordflip.candidates import Candidates
from wordflip.candidates.kinds import SYNONYM, classify_respelling
from wordflip.candidates.vocabulary import is_han
from wordflip.constraints.base import ConstraintViolation, Options
from wordflip.constraints.natural import NaturalConstraint
from wordflip.constraints.natural.terms import find_terms
from wordflip.edits import EditSite
from wordflip.languages import ENGLISH, Language
from wordflip.text import Text
from wordflip.transformations.base import Dataset, Flip, Transformation


@dataclass(eq=False)
class Substitution(Transformation):
    """A user's table can hold both synonyms and respellings, so one class serves these kinds."""

    name = SYNONYM
    max_edits = None
    is_everyday = True
    advice = "Train on more varied wording, or start from a pretrained sentence encoder."
    substitutes_words = True

    candidates: Candidates
    constraint: NaturalConstraint | None
    selected_kinds: Sequence[str]
    language: Language
    adjust_candidates: Callable[[Text, Options], Options] = lambda _, options: options

    def __post_init__(self) -> None:
        self.identity = self.candidates.identity

    @property
    def kinds(self) -> Sequence[str]:
        return self.selected_kinds

    def fit(self, dataset: Dataset) -> None:
        if self.constraint and self.language is ENGLISH:
            traits = dataset.get_traits(ENGLISH)
            self.constraint.terms = find_terms(
                dataset.inputs, traits.label_words, traits.is_tone_sensitive
            )

    def download_models(self) -> None:
        if self.constraint and self.language is ENGLISH:
            self.constraint.download_models(self.candidates.name != "default")

    def propose_edits(self, text: Text) -> Iterable[EditSite]:
        return self.find_sites([text], [len(text)])[0]

    def find_sites(self, texts: Sequence[Text], visible: Sequence[int]) -> list[list[EditSite]]:
        proposed = self.candidates.get_options(texts, visible)
        options = [self.adjust_candidates(*pair) for pair in zip(texts, proposed, strict=True)]
        if not self.constraint:
            return [
                [EditSite(*text.tokens[index][:3], words) for index, words in by_index.items()]
                for text, by_index in zip(texts, options, strict=True)
            ]
        return [
            [EditSite(*text.tokens[i][:3], tuple(words), words) for i, words in by_index.items()]
            for text, by_index in zip(
                texts, self.constraint.filter_options(texts, options), strict=True
            )
        ]

    def validate_flips(self, flips: Sequence[Flip]) -> list[ConstraintViolation | None]:
        if not self.constraint:
            return [None] * len(flips)
        return self.constraint.validate_flips([(text.base, edits) for text, edits in flips])

    def get_kind(self, before: str, after: str) -> str:
        return (
            found.kind
            if is_han(before) and (found := classify_respelling(before, after))
            else SYNONYM
        )
