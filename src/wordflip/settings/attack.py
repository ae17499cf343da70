"""Data, edit and search settings."""

from pathlib import Path
from typing import Any, Literal

from wordflip.settings.assistants import AssistantSettings
from wordflip.settings.group import Group, Pairs, Strings, setting
from wordflip.settings.model import ModelSettings

PER_TRIAL_SETTINGS = ("method", "option", "budget")
"""The settings that the `methods` and `budgets` of `compare` replace."""
_LOADED_SETTINGS = {"candidates", "check", "kinds", "method", "option", "start_from", "train"}


class DataSettings(Group):
    heading = "Data"

    text: Strings = setting((), "COL", "The text column. Give it twice for a pair.")
    label: str | None = setting(
        None, "COL", "The label column, none to ignore labels, or A,B for one 0/1 column a label."
    )
    label_separator: str | None = setting(
        None, "CHAR", "The character between the labels of one cell, for label sets."
    )
    encoding: str = setting("utf-8", "NAME", "The data file's encoding.")
    separator: str | None = setting(
        None, "CHAR", "The column separator: a character, tab or none. Detected by default."
    )
    quote: str | None = setting(None, "CHAR", "The quote character, or none. Detected by default.")
    label_map: Pairs = setting({}, "DATA=MODEL", "A label of the data and the model's name for it.")

    def get_reader_options(self) -> dict[str, Any]:
        """The keyword arguments of `load_rows`."""
        return self.model_dump(include=DataSettings.model_fields.keys() - {"label_map"})


class ColumnSettings(Group):
    heading = "Data"

    id: str | None = setting(None, "COL", "The column with your key for each row.")
    group_by: Strings = setting((), "COL,COL", "Columns to break the rates down by.")


class EditSettings(AssistantSettings):
    heading = "Edits"

    profile: Literal["natural", "paper"] = setting(
        "natural", "NAME", "natural counts only flips that keep the meaning; paper counts any."
    )
    kinds: Any = setting(
        None, "A,B", "The kinds of edit to try: default, a kind's name, or py:FILE.py:NAME."
    )
    check: Any = setting(
        None, "SPEC", "Your own check of the original and the edited text: py:FILE.py:FUNCTION."
    )
    candidates: Any = setting(
        None,
        "SOURCE",
        "Where replacements come from: thesaurus, wordnet, mlm, counter-fitted, vectors:FILE, "
        "table:FILE, py:FILE.py:NAME, pinyin, glyph or split. Commas join sources.",
    )
    max_edit_rate: float = setting(
        0.1, "RATE", "The fraction of tokens that may change.", gt=0, le=1
    )
    protect: Strings = setting((), "WORD", "A word, phrase or re:PATTERN never to edit.")
    edit: Literal["hypothesis", "premise", "both"] = setting(
        "hypothesis", "FIELD", "What to edit in a pair: hypothesis, premise or both."
    )
    language: str | None = setting(
        None,
        "NAME",
        "An ISO 639-1 code or English name, for every row. Identified per row if not given.",
    )


class SearchSettings(Group):
    heading = "Search"

    method: Any = setting("bayes", "NAME", "The search method.")
    option: Pairs = setting({}, "NAME=VALUE", "One of the method's own settings.")
    budget: int = setting(100, "N", "Maximum queries per row.", ge=1, le=1_000_000)
    total_budget: int | None = setting(None, "N", "Maximum total queries, with setup.", ge=2)
    train: Any = setting(None, "FILE", "More texts for a method to learn from.")
    start_from: Path | None = setting(None, "DIR", "An earlier run for bayes to start from.")
    from_label: str | None = setting(
        None, "LABEL", "Attack only rows of this label. A label set must lose it."
    )
    to_label: str | None = setting(
        None, "LABEL", "Count only flips to this label. A label set must gain it."
    )
    fallback: str | None = setting(
        None, "LABEL", "The label that means no decision. The search goes on for a wrong label."
    )
    limit: int | None = setting(None, "N", "Attack a seeded sample of this many rows.", ge=1)
    per_class: int | None = setting(
        None, "N", "Attack a seeded sample of N rows of each label.", ge=1
    )
    seed: int = setting(0, "N", "The seed of every random choice.", ge=0, lt=2**32)


class QualitySettings(Group):
    heading = "Measures of each flip"

    similarity: bool = setting(True, "", "Score all flips with a sentence encoder, not only 200.")
    perplexity: str | None = setting(
        None, "MODEL", "Score each flip with a language model, such as distilbert/distilgpt2."
    )
    languagetool: str | None = setting(None, "URL", "Count added grammar errors with this server.")


class Settings(
    QualitySettings, ModelSettings, ColumnSettings, DataSettings, EditSettings, SearchSettings
):
    """The settings of `attack`."""

    def dump_result_settings(self) -> dict[str, Any]:
        """Return the plain settings that affect results. Loaded objects have their own identity."""
        names = {*EditSettings.model_fields, *SearchSettings.model_fields, "label_map"}
        names -= AssistantSettings.model_fields.keys()
        return self.model_dump(mode="json", include=names - _LOADED_SETTINGS)
