"""Identifying each row's language. The file's other rows settle a short one."""

import math
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import regex

from wordflip.languages.language import (
    CHINESE,
    ENGLISH,
    UNDETERMINED,
    Language,
    find_language,
    is_chinese,
    is_japanese,
    load_language,
)
from wordflip.languages.prose import UNSPACED, find_non_prose_spans
from wordflip.languages.word_list import load_word_list
from wordflip.text import Input, get_fields

_MAX_SAMPLE_ROWS, _MAX_CHARACTERS, _MAX_CACHED_ROWS = 200, 1000, 1 << 15
_MIN_WORD_COUNT = 3
_MIN_FREQUENCY = 1e-7
_MIN_SHARE, _RARE_SHARE = 0.1, 0.01
_NAME_WEIGHT = 0.25
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*+(?:['’]\p{L}++)?")
_OTHER_SCRIPT = regex.compile(r"[\p{L}--[\p{Latin}\p{Common}]]", regex.VERSION1)
_UNSPACED = regex.compile(f"[{UNSPACED}]")
# English function words that are also frequent in another language.
_SHARED = """
a i an in on no so me we he be by do to at as am is of or us my was her has had for all also will
per via over under ai ca wo im don ten till most more mine else same one ones are can even none
"""
_ENGLISH_MARKERS = ENGLISH.function_words.difference(_SHARED.split())
# Frequent words of other languages in the Latin script. They make a row worth py3langid's time.
_FOREIGN = """
der die das den des und ist ich nicht ein eine mit wie mein meine bitte sehr zu auf es wird von
le la les et est un une en de du je pas pour mon que qui il di da el los las y por para con una mi
muy del quiero uma um com meu minha foi che non sono della questo het een van ik niet voor mijn
wat zijn och att jag inte det jeg ikke og nie jest czy jak bir ve bu yang dan tidak saya ini ang ng
"""
_FOREIGN_MARKERS = frozenset(_FOREIGN.split())
_STANDARD_CODES = {"arz": "ar", "ary": "ar", "hbo": "he", "grc": "el", "zxx": UNDETERMINED}


class RowIdentifier:
    """`requested` is the value of --language, which applies to every row."""

    def __init__(self, inputs: Sequence[Input] = (), requested: str | None = None) -> None:
        self._sample = inputs[:: math.ceil(len(inputs) / _MAX_SAMPLE_ROWS) or 1]
        self._requested = requested and find_language(requested).code
        self._codes: dict[Input, str] = {}

    @cached_property
    def shares(self) -> dict[str, float]:
        """The fraction of the sampled rows in each language, largest first."""
        if self._requested:
            return {self._requested: 1.0}
        rows = [words for item in self._sample if (words := _extract_words(item))]
        codes, priors = [], {"en": 1.0}
        for words in rows:
            codes.append(_identify_words(words, priors))
            priors.setdefault(codes[-1], _RARE_SHARE)
        # Rows that are too short to identify alone are identified together.
        doubtful = [n for n, code in enumerate(codes) if code == "en" and not _is_english(rows[n])]
        keys = [word.lower() for n in doubtful for word in rows[n][:30]]
        if 2 * len(doubtful) > codes.count("en") and 2 * _count_unknown(keys) >= max(5, len(keys)):
            code = _choose_code(keys, {"en": 1.0}, is_latin=True)
            for n in doubtful:
                codes[n] = code
        counts = Counter(codes or ["en"])
        return {code: count / counts.total() for code, count in counts.most_common()}

    def identify(self, item: Input) -> str:
        """Return the ISO 639 code of a row."""
        if self._requested:
            return self._requested
        if item not in self._codes:
            if len(self._codes) >= _MAX_CACHED_ROWS:
                self._codes.clear()
            self._codes[item] = _identify_words(_extract_words(item), self.shares)
        return self._codes[item]

    def get_main_language(self) -> Language:
        """English, unless 10% of the rows are not. Then Chinese or the most frequent other one."""
        others = {code: share for code, share in self.shares.items() if code != "en"}
        if sum(others.values()) < _MIN_SHARE:
            return ENGLISH
        return CHINESE if others.get("zh", 0) >= _MIN_SHARE else load_language(next(iter(others)))


def choose_language(name: str | None, inputs: Sequence[Input]) -> Language:
    return RowIdentifier(inputs, name).get_main_language()


def _extract_words(item: Input) -> list[str]:
    content = " ".join(field[:_MAX_CHARACTERS] for field in get_fields(item))
    bounds = [0, *(bound for span in find_non_prose_spans(content) for bound in span), len(content)]
    prose = " ".join(content[a:b] for a, b in zip(bounds[::2], bounds[1::2], strict=True))
    return _WORD.findall(unicodedata.normalize("NFKC", prose))


def _identify_words(words: list[str], shares: Mapping[str, float]) -> str:
    majority = next(iter(shares))
    if not words:
        return majority
    if not (content := " ".join(words)).isascii():
        if is_chinese(content):
            # A Japanese row can lack kana.
            return "ja" if shares.get("ja", 0) > shares.get("zh", _RARE_SHARE) else "zh"
        other = [word for word in words if _OTHER_SCRIPT.search(word)]
        count = len(other) + len(_UNSPACED.findall(content)) / 3
        # A capitalized Latin word is probably part of a name or a title.
        latin_count = sum(not word[0].isupper() for word in words if word.isascii())
        if count > latin_count and len("".join(other)) > 1 and not is_chinese("".join(other)):
            return "ja" if is_japanese(content) else _choose_code(other, shares, is_latin=False)
    if shares.get("en", 0) + shares.get("zh", 0) > 1 - _MIN_SHARE and not _may_be_foreign(words):
        return "en"
    return _choose_code(words, {**shares, "en": shares.get("en", _RARE_SHARE)}, is_latin=True)


def _is_english(words: list[str]) -> bool:
    """Whether function words show English."""
    keys = [word.lower().replace("’", "'").partition("'")[0] for word in words if word.islower()]
    keys = [*keys, words[0].lower()] if keys else [word.lower() for word in words]
    count = sum(key in _ENGLISH_MARKERS for key in keys)
    return 8 * count >= len(keys) and count > len(_FOREIGN_MARKERS.intersection(keys))


def _count_unknown(keys: list[str]) -> int:
    frequencies = load_word_list("en", "small").frequencies
    # Short foreign words, such as "mit", occur in English text at a low frequency.
    return sum(frequencies.get(key, 0) <= (len(key) < 5) * 1e-5 for key in keys)


def _may_be_foreign(words: list[str]) -> bool:
    """A cheap test, which spares an ordinary English file the identifier."""
    if len(words) < _MIN_WORD_COUNT or _is_english(words):
        return False
    keys = [word.lower() for word in words]
    unknown_count = _count_unknown(keys)
    cues = [key for key in keys if key in _FOREIGN_MARKERS or not key.replace("’", "").isascii()]
    # One foreign word among English ones is probably a name.
    if (cue_count := len(cues)) and cue_count + unknown_count - _count_unknown(cues) > 1:
        english_count = sum(key in _ENGLISH_MARKERS for key in keys)
        return cue_count > english_count and 3 * (cue_count + unknown_count) > len(keys)
    return unknown_count > 3 and 4 * unknown_count > 3 * len(keys)


def _is_in_title(words: list[str], index: int) -> bool:
    """Whether a word is capitalized inside the row, or is the "of" or "the" between such words."""
    if words[index] not in ENGLISH.function_words:
        return index > 0 and words[index][0].isupper()
    sides = words[max(1, index - 2) : index], words[index + 1 : index + 3]
    return all(any(word[0].isupper() for word in side) for side in sides)


def _choose_code(words: list[str], shares: Mapping[str, float], is_latin: bool) -> str:
    """py3langid proposes languages. Word frequencies decide, since slang and names mislead it."""
    keys = [word.lower() for word in words[:60]]
    weights = [_NAME_WEIGHT if _is_in_title(words, index) else 1 for index in range(len(keys))]
    absent_log_prior = -0.5 * max(5, sum(weights))

    @cache
    def score_language(code: str) -> tuple[float, float]:
        """Return the log10 posterior, and the weighted fraction of the words that are listed."""
        frequencies = list(map(load_word_list(code, "small").get_frequency, keys))
        pairs = list(zip(weights, frequencies, strict=True))
        prior = max(absent_log_prior, 1.5 * math.log10(shares.get(code, 1e-99)))
        score = prior + sum(w * math.log10(frequency or _MIN_FREQUENCY) for w, frequency in pairs)
        return score, sum(w for w, frequency in pairs if frequency) / sum(weights)

    candidates = [code for code in shares if code != "zh"] or ["en"]
    best = max(candidates, key=score_language)
    is_explained = score_language(best)[1] >= 0.9 and (best != "en" or _is_english(words))
    if is_explained or (is_latin and len(words) < _MIN_WORD_COUNT and score_language(best)[1]):
        return best
    ranking: dict[str, float] = {}
    for code, probability in _load_identifier().rank(" ".join(keys))[:3]:
        code = _STANDARD_CODES.get(code, code)
        ranking[code] = ranking.get(code, 0) + probability
    first = next(iter(ranking))
    best = max([best, *ranking], key=score_language)
    coverage = score_language(best)[1]
    if not is_latin and not coverage:
        return next((code for code in shares if code in ranking), first)
    # Some languages have no word list.
    if first != UNDETERMINED and not load_word_list(first, "small").frequencies:
        is_certain = ranking[first] > (0.5 if first in shares or not is_latin else 0.9)
        if is_certain and coverage < (0.5 if is_latin else 0.7):
            return first
    return best


@cache
def _load_identifier() -> Any:
    """Takes over half a second, so callers try function words and word lists first."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # type: ignore[import-untyped]

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
