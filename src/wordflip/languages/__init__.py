"""Which language a row is in, and how it splits into tokens."""

from wordflip.languages.function_words import is_function_word
from wordflip.languages.identification import RowIdentifier, choose_language
from wordflip.languages.language import CHINESE, ENGLISH, Language, find_language, load_language
from wordflip.languages.tokens import Tokenizer

__all__ = [
    "CHINESE",
    "ENGLISH",
    "Language",
    "RowIdentifier",
    "Tokenizer",
    "choose_language",
    "find_language",
    "is_function_word",
    "load_language",
]
