"""What one kind of edit must provide."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from wordflip.constraints.base import ConstraintViolation
from wordflip.edits import EditableText, EditSite
from wordflip.languages import Language, RowIdentifier, load_language
from wordflip.text import Edit, EditSet, Input, Text
from wordflip.transformations.traits import DatasetTraits

type Flip = tuple[EditableText, EditSet]


@dataclass(frozen=True, eq=False)
class Dataset:
    """The user's rows, from which a transformation may learn its guards."""

    inputs: Sequence[Input]
    labels: Sequence[str | None]
    """The data's label, or else the victim's prediction if there is one."""
    target: str | None = None
    seed: int = 0
    identifier: RowIdentifier = field(default_factory=RowIdentifier)
    """The editor sets it to the one that its tokenizer uses."""
    _traits: dict[Language, DatasetTraits] = field(default_factory=dict, init=False)

    def get_language(self, item: Input) -> Language:
        return load_language(self.identifier.identify(item))

    def get_traits(self, language: Language) -> DatasetTraits:
        if language not in self._traits:
            self._traits[language] = DatasetTraits(
                self.inputs, self.labels, language, self.identifier
            )
        return self._traits[language]


class Transformation(ABC):
    """Its results for one text must not depend on which other texts it is given with."""

    name: str
    """The kind, as `--kinds` and the results name it."""
    identity = "1"
    """Change it when the edits change, so that a run is not resumed with other edits."""
    max_edits: int | None = 1
    """The maximum number of its edits in one flip. None leaves only `--max-edit-rate`."""
    is_everyday = False
    """Whether ordinary traffic contains its edits, so that they count toward the everyday rate."""
    advice = "Add examples with this kind of edit to the training data."
    """One sentence on how to fix a model that fails on this kind."""
    substitutes_words = False
    """Whether it replaces a token by a real word, which has an embedding and needs its article."""

    @property
    def kinds(self) -> Sequence[str]:
        """Every value that `get_kind` can return."""
        return [self.name]

    def supports_language(self, language: Language) -> bool:
        return True

    def fit(self, dataset: Dataset) -> None:  # noqa: B027 - most kinds need no data
        """Called before any edit is proposed."""

    def download_models(self) -> None:  # noqa: B027 - most kinds need no model
        """Called before the first query."""

    @abstractmethod
    def propose_edits(self, text: Text) -> Iterable[EditSite]:
        """Options that alter a protected span, or that the victim does not read, are dropped."""

    def filter_edits(self, text: Text, site: EditSite) -> Iterable[str]:
        """The cheap constraint: return the site's options that are worth a query."""
        return site.options

    def validate_flip(self, text: Text, edits: Sequence[Edit]) -> str | None:
        """The expensive constraint, on its own edits in a flip. Return a reason to reject it."""
        return None

    def get_kind(self, before: str, after: str) -> str:
        return self.name

    def get_cost(self, before: str, after: str) -> int:
        """The number of tokens that an edit counts as, against `--max-edit-rate`."""
        return 1

    def find_sites(self, texts: Sequence[Text], visible: Sequence[int]) -> list[list[EditSite]]:
        """Propose and filter. `visible` is the number of tokens that the victim reads in each."""
        return [
            [
                EditSite(*site[:3], options, site.pass_probabilities)
                for site in self.propose_edits(text)
                if _is_visible(text, site, count) and (options := self._filter_site(text, site))
            ]
            for text, count in zip(texts, visible, strict=True)
        ]

    def validate_flips(self, flips: Sequence[Flip]) -> list[ConstraintViolation | None]:
        """Override it where a batch is cheaper. An edit that fails alone is not tried again."""
        reasons = (self.validate_flip(text.base, text.describe(edits)) for text, edits in flips)
        return [
            ConstraintViolation(reason, list(edits) if len(edits) == 1 else ()) if reason else None
            for reason, (_, edits) in zip(reasons, flips, strict=True)
        ]

    def _filter_site(self, text: Text, site: EditSite) -> tuple[str, ...]:
        field, start, end = site[:3]
        content = text.fields[field]
        if (inside := text.cluster_offsets[field]) and (start in inside or end in inside):
            return ()
        options = dict.fromkeys(self.filter_edits(text, site))
        options.pop(content[start:end], None)
        if not text.protected_spans[field] or not text.is_protected(field, start, end):
            return tuple(options)
        spans = [(a, b) for a, b in text.protected_spans[field] if a < end and start < b]
        if spans[0][0] < start or spans[-1][1] > end or spans[0] == (start, end):
            return ()
        return tuple(o for o in options if all(content[a:b] in o for a, b in spans))


def _is_visible(text: Text, site: EditSite, visible: int) -> bool:
    return visible == len(text) or site[:2] < text.tokens[visible][:2]
