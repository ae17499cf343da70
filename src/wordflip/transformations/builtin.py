"""The base class of the kinds that a language's data file defines."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from wordflip.edits import EditSite
from wordflip.languages import Language, load_language
from wordflip.text import Text
from wordflip.transformations.base import Dataset, Transformation
from wordflip.transformations.passage import Passage
from wordflip.transformations.rules import load_rules

MAX_CACHED_TEXTS = 1024


class LanguageKind(Transformation):
    """Proposes its table's rules, then `propose_sites`, if the row's language has that table."""

    is_everyday = True
    dataset = Dataset((), ())

    def supports_language(self, language: Language) -> bool:
        return self.name in language.tables

    def fit(self, dataset: Dataset) -> None:
        self.dataset = dataset

    def propose_edits(self, text: Text) -> Iterator[EditSite]:
        for passage in _split_passages(text, self.dataset):
            table = passage.language.tables.get(self.name)
            if table is not None and self.supports_passage(passage, table):
                if "rules" in table:
                    yield from load_rules(passage.language, self.name).find_sites(passage)
                yield from self.propose_sites(passage, table)

    def supports_passage(self, passage: Passage, table: Mapping[str, Any]) -> bool:
        return passage.traits.register not in table.get("excluded", ())

    def propose_sites(self, passage: Passage, table: Mapping[str, Any]) -> Iterable[EditSite]:
        """Propose the edits that rules cannot express."""
        return ()


def list_editable_fields(text: Text) -> list[int]:
    return sorted({token.field for token in text.tokens if token.editable})


@lru_cache(maxsize=MAX_CACHED_TEXTS)  # Every kind reads the same texts in turn.
def _split_passages(text: Text, dataset: Dataset) -> list[Passage]:
    language = load_language(text.language)
    traits = dataset.get_traits(language)
    return [Passage(text, field, language, traits) for field in list_editable_fields(text)]
