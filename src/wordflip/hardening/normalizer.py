"""Fill in the tables of `normalizer_template.py`, from the training rows and their edits."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from pprint import pformat
from typing import Any

from wordflip.edits import EditableText
from wordflip.hardening.repairs import Repair
from wordflip.languages import Language
from wordflip.text import Input, get_fields

_REVERSIBLE_KINDS = ("chat", "contraction", "punctuation", "variant")
_PHRASE = re.compile(r"[^\W\d_][\w'/]*( [\w']+){0,3}")
_WORD = re.compile(r"[\w']+")
_MAX_VOCABULARY, _COMMON_WORD_COUNT = 20_000, 2000
_MIN_REAL_WORD_FREQUENCY = 1.5e-6  # The most common misspellings are just below it.
# A pickle that holds source code loads without wordflip, and on any version of Python.
_LOADER = "exec(SOURCE, globals()) or Normalizer()"
_PICKLING = f"""
class Normalizer:
    def __call__(self, inputs):
        return normalize_all(inputs)

    def __deepcopy__(self, memo):
        return self

    def __reduce__(self):
        return eval, ({_LOADER!r}, {{"SOURCE": SOURCE}})
"""


@dataclass
class NormalizerBuilder:
    """It reverses only edits that a kind has proposed, so each kind's guards apply to it too."""

    language: Language
    weak_kinds: set[str] = field(default_factory=set)
    """The kinds known to flip the model. Capitals and marks are dropped only for these."""
    _originals: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    _prefixes: set[str] = field(default_factory=set)
    _suffixes: set[str] = field(default_factory=set)

    def record_edits(self, text: EditableText) -> None:
        for index, source, site in text.list_sites():
            if source.kinds[0] == "filler":
                is_prefix = site.start <= text.tokens[0].start
                (self._prefixes if is_prefix else self._suffixes).update(site.options)
            elif source.kinds[0] in _REVERSIBLE_KINDS:
                before = text.words[index].lower().replace("’", "'")
                for after in map(str.lower, site.options):
                    if _PHRASE.fullmatch(before) and _PHRASE.fullmatch(after):
                        self._originals[after][before] += 1

    def render_source(self, repair: Repair, inputs: Sequence[Input], is_final: bool) -> str:
        """`is_final` takes the time to leave out the words that no correction would change."""
        texts = [content.lower() for item in inputs for content in get_fields(item)]
        tables = self._build_rules(texts) if repair.normalizer else {}
        if repair.spelling:
            frequencies = self.language.words.frequencies
            counts = Counter(w for text in texts for w in _WORD.findall(text))
            words = [w for w, _ in counts.most_common(_MAX_VOCABULARY)]
            words += islice(frequencies, _COMMON_WORD_COUNT)
            tables["VOCABULARY"] = " ".join(w for w in dict.fromkeys(words) if w.isalpha())
            real_words = [w for w, f in frequencies.items() if f >= _MIN_REAL_WORD_FREQUENCY]
            others = list(dict.fromkeys([*real_words, *counts]))
            if is_final:
                correct_word = _execute_source(_fill_template(tables))["correct_word"]
                others = [word for word in others if correct_word(word) != word]
            tables["OTHER_WORDS"] = " ".join(others)
        return _fill_template(tables, is_final)

    def _build_rules(self, texts: Sequence[str]) -> dict[str, Any]:
        corpus = f" {' '.join(_WORD.findall(' '.join(texts)))} "
        count = lru_cache(None)(lambda phrase: (corpus.count(f" {phrase} "), len(phrase), phrase))
        replacements = {}
        for after, originals in sorted(self._originals.items()):
            before = max(originals, key=count)
            # A form that the data uses may mean something else there, unless the edit is two-way.
            is_equivalent = after in self._originals.get(before, ()) or not count(after)[0]
            if is_equivalent and count(before) > count(after):
                replacements[after] = before
        groups = self.language.tables.get("filler", {}).get("groups", ())
        cues = {cue for group in groups for cue in group.get("cues", "").split()}
        greetings = cues.intersection(p.lower().strip(" ,") for p in self._prefixes)
        return {
            "LOWER_CASE": "case" in self.weak_kinds,
            "STRIP_MARKS": "punctuation" in self.weak_kinds,
            "PREFIXES": sorted(set(map(_create_pattern, self._prefixes)))
            + [rf"{re.escape(word)}[,.!]* " for word in sorted(greetings)],
            "SUFFIXES": sorted(set(map(_create_suffix_pattern, self._suffixes))),
            "REPLACEMENTS": {a: replacements.get(b, b) for a, b in replacements.items()},
        }


def load_normalizer(source: str) -> Any:
    """Return `normalize_all` of `source`, as a callable that pickles by value."""
    return eval(_LOADER, {"SOURCE": source + _PICKLING})


def _execute_source(source: str) -> dict[str, Any]:
    namespace: dict[str, Any] = {}
    exec(source, namespace)
    return namespace


def _create_pattern(phrase: str) -> str:
    """Match the phrase with any link, handle or signature in place of its own."""
    words = list(map(re.escape, unicodedata.normalize("NFKC", phrase).lower().split()))
    if phrase.startswith("\n") and len(words) > 2:
        words[-1] = r"\w+"
    pattern = re.sub(r"@\w+", r"@\\w+", " ".join(words))
    pattern = re.sub(r"https://\S+", r"https?://\\S+", pattern).removesuffix(r"\.")
    return pattern + r"\b" * phrase.rstrip()[-1:].isalnum()


def _create_suffix_pattern(phrase: str) -> str:
    """Words such as "Read more" are a sign-off only after a mark."""
    phrase = phrase.lstrip(" .?!。？！।؟")
    is_sentence = phrase[:1].isalpha() and "://" not in phrase
    return (r"(?<![^.?!,。।؟]{2})" if is_sentence else r"(?<!\w)") + _create_pattern(phrase)


def _fill_template(tables: dict[str, Any], wraps_lines: bool = False) -> str:
    def fill_line(match: re.Match[str]) -> str:
        if match[2] not in tables:
            return match[0]
        value = tables[match[2]]
        return match[1] + (pformat(value, width=96, compact=True) if wraps_lines else repr(value))

    template = Path(__file__).with_name("normalizer_template.py").read_text("utf-8")
    return re.sub(r"^(([A-Z_]+)(?:: [^=]+)? = ).*", fill_line, template, flags=re.MULTILINE)
