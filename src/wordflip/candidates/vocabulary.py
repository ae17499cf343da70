"""Word frequencies, and the words that built-in sources may edit or propose."""

import re
from collections import defaultdict
from functools import cache
from itertools import takewhile

from wordflip.languages import is_function_word
from wordflip.languages.language import HAN
from wordflip.languages.word_list import read_buckets

_LETTERS = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_MIN_FREQUENCY = 2e-7  # Below this, most readers would not know the word.
_PROFANITY = re.compile(r"fuck|shit|^(cunt|negro|nigg[ae]|fag(s?$|got)|slut|whore)")
_COMMON_CHARACTERS = 4000


def is_han(word: str) -> bool:
    return not word.isascii() and bool(HAN.match(word))


def is_content_word(word: str) -> bool:
    """Accept alphabetic non-function words, of three or more letters unless Chinese."""
    long_enough = len(word) > 2 or is_han(word)
    return long_enough and bool(_LETTERS.fullmatch(word)) and not is_function_word(word)


@cache
def get_frequencies(language: str) -> dict[str, float]:
    """Return the frequencies of common, non-profane words in "en" or "zh"."""
    common = takewhile(lambda bucket: bucket[0] >= _MIN_FREQUENCY, read_buckets(language))
    frequencies = {word: f for f, words in common for word in words}
    for word in list(filter(_PROFANITY.search, filter(str.isascii, frequencies))):
        del frequencies[word]
    return frequencies


@cache
def get_common_characters() -> list[str]:
    """Return simplified Chinese characters by descending frequency."""
    totals: dict[str, float] = defaultdict(float)
    for word, frequency in get_frequencies("zh").items():
        for char in word:
            totals[char] += frequency
    return sorted(filter(is_han, totals), key=lambda char: -totals[char])[:_COMMON_CHARACTERS]
