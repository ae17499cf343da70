"""A language: its data file, if it has one, over the defaults of `data/und.toml`."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import regex

from wordflip.errors import InputError
from wordflip.languages.word_list import WordList, load_word_list

HAN = regex.compile(r"\p{Han}")
HANGUL = regex.compile(r"\p{Hangul}")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_LATIN_WORD = regex.compile(r"[A-Za-z]+")

DATA_DIRECTORY = Path(__file__).parent / "data"
UNDETERMINED = "und"
EVERYDAY_KINDS = (
    *("typo", "homophone", "case", "punctuation", "spacing", "contraction", "chat", "variant"),
    *("grammar", "filler"),
)
_CASED_SCRIPTS = frozenset(["Latn", "Cyrl", "Grek", "Armn"])
_UNSPACED_SCRIPTS = frozenset(["Jpan", "Thai", "Laoo", "Khmr", "Mymr", "Tibt"])
_MIN_NEGATION_FREQUENCY = 5e-4


@dataclass(frozen=True, eq=False)
class Language:
    """The fields of one file in `data/`."""

    name: str
    code: str
    """The ISO 639 code, which wordfreq also uses."""
    encoder: str
    """The hub name of the sentence encoder that measures similarity."""
    masked_lm: str
    languagetool_code: str
    substitution_kinds: tuple[str, ...]
    word_separator: str
    function_words: frozenset[str] = field(repr=False)
    negation_pattern: str = field(repr=False)
    """A verbose regular expression that matches a whole lower-case word."""
    number_pattern: str = field(repr=False)
    patterns: Mapping[str, str] = field(repr=False)
    word_classes: Mapping[str, str] = field(repr=False)
    tables: Mapping[str, Mapping[str, Any]] = field(repr=False)
    """Each kind's data, by the kind's name."""
    capitalizes_nouns: bool = False

    @property
    def everyday_kinds(self) -> tuple[str, ...]:
        return tuple(kind for kind in EVERYDAY_KINDS if kind in self.tables)

    @property
    def kinds(self) -> tuple[str, ...]:
        """The default kinds under the natural profile."""
        return self.substitution_kinds + self.everyday_kinds

    @cache  # noqa: B019 - languages live as long as the process
    def get_words(self, word_class: str) -> frozenset[str]:
        return frozenset(self.word_classes.get(word_class, "").split())

    @cache  # noqa: B019
    def get_pattern(self, name: str) -> re.Pattern[str]:
        """Compile an entry of `patterns`. A missing entry matches nothing."""
        return re.compile(self.patterns.get(name, "(?!)"), re.VERBOSE | re.IGNORECASE)

    @lru_cache(maxsize=1 << 16)  # noqa: B019
    def is_invariant(self, word: str) -> bool:
        """Whether a lower-case word is a negation or a number, which no slip may alter."""
        negation, number = self._invariant_patterns
        if negation.fullmatch(word) or number.search(word):
            return True
        # Without a list of negations, any short or very frequent word may be one.
        return not self.negation_pattern and (
            len(word) < 3 or self.words.get_frequency(word) >= _MIN_NEGATION_FREQUENCY
        )

    @cached_property
    def _invariant_patterns(self) -> tuple[re.Pattern[str], re.Pattern[str]]:
        number = rf"\d|{self.number_pattern or '(?!)'}"
        return re.compile(self.negation_pattern, re.VERBOSE), re.compile(number, re.VERBOSE)

    @cached_property
    def words(self) -> WordList:
        return load_word_list(self.code)


@cache
def load_language(code: str) -> Language:
    fields = _read_data_file(code)
    if not fields.pop("is_standalone", False):
        fields = _merge_fields(_create_defaults(code), fields if code != UNDETERMINED else {})
    fields["function_words"] = frozenset(fields["function_words"].split())
    fields["substitution_kinds"] = tuple(fields["substitution_kinds"])
    return Language(**fields)


def find_language(name: str) -> Language:
    """Resolve a value of --language."""
    key = name.strip().lower()
    codes = {other: code for code, other in _load_names().items()}
    if key in codes or key in codes.values() or (key.isalpha() and _read_data_file(key)):
        return load_language(codes.get(key, key))
    raise InputError(
        f"Unknown language {name!r}. Give --language an ISO 639-1 code or an English name, "
        "such as de or german, or omit it."
    )


@cache
def _load_names() -> dict[str, str]:
    entries = (DATA_DIRECTORY / "names.txt").read_text("utf-8").split()
    return dict(entry.split(":") for entry in entries)


def _read_data_file(code: str) -> dict[str, Any]:
    file = DATA_DIRECTORY / f"{code}.toml"
    return tomllib.loads(file.read_text("utf-8")) if file.is_file() else {}


def _create_defaults(code: str) -> dict[str, Any]:
    import langcodes

    script = langcodes.get(code).maximize().script
    fields = _read_data_file(UNDETERMINED)
    if script not in _CASED_SCRIPTS:
        del fields["tables"]["case"]
    return fields | {
        "name": _load_names().get(code, code),
        "code": code,
        "languagetool_code": code,
        "word_separator": "" if script in _UNSPACED_SCRIPTS else " ",
        # Labels often have English names, whatever the language of the rows.
        "word_classes": {k: v for k, v in ENGLISH.word_classes.items() if k.endswith("_labels")},
    }


def _merge_fields(base: dict[str, Any], own: dict[str, Any], table: str = "") -> dict[str, Any]:
    """Tables, lists, patterns and word classes extend the defaults. Other values replace them."""
    merged = base | own
    for key in base.keys() & own.keys():
        if isinstance(own[key], dict):
            merged[key] = _merge_fields(base[key], own[key], key)
        elif isinstance(own[key], list):
            merged[key] = own[key] + base[key]
        elif separator := {"patterns": "|", "word_classes": " "}.get(table):
            merged[key] = own[key] + separator + base[key]
    return merged


ENGLISH, CHINESE = map(load_language, ("en", "zh"))


def is_japanese(text: str) -> bool:
    # Chinese text can contain a few decorative kana.
    return 3 * len(_KANA.findall(text)) > len(HAN.findall(text))


def is_chinese(text: str) -> bool:
    if text.isascii() or is_japanese(text):
        return False
    # A few words in Han characters do not make an English row Chinese.
    return 2 * len(HAN.findall(text)) > len(_LATIN_WORD.findall(text))
