"""Function words, negations and numbers of English and Chinese, which one row can mix."""

import re

from wordflip.languages.language import CHINESE, ENGLISH

_WORDS = ENGLISH.function_words | CHINESE.function_words
_NEGATION = re.compile(f"{ENGLISH.negation_pattern}|{CHINESE.negation_pattern}", re.VERBOSE)
_NUMBER = re.compile(rf"\d|{ENGLISH.number_pattern}|{CHINESE.number_pattern}", re.VERBOSE)


def is_function_word(word: str) -> bool:
    word = word.lower().replace("’", "'")
    # A contraction is classified by its first part: "they're" matches, "film's" does not.
    return word in _WORDS or word.endswith("n't") or word.partition("'")[0] in _WORDS


def is_negation(word: str) -> bool:
    return bool(_NEGATION.fullmatch(word.lower()))


def is_number(word: str) -> bool:
    return bool(_NUMBER.search(word.lower()))
