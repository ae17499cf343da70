"""The obfuscations that a spam or abuse filter must withstand. They apply in any language."""

from collections.abc import Iterator

from wordflip.edits import EditSite
from wordflip.languages.function_words import is_function_word, is_negation, is_number
from wordflip.languages.language import HAN
from wordflip.text import Text, split_graphemes
from wordflip.transformations.base import Transformation

_DIGITS = dict(zip("eoiaEOIA", "30143014", strict=True))
_SYMBOLS = dict(zip("asiASI", "@$!@$!", strict=True))
_CYRILLIC = dict(zip("aceopxACEOPX", "асеорхАСЕОРХ", strict=True))
_MAX_SPACED_LENGTH = 8


class Disguise(Transformation):
    name = "disguise"
    max_edits = None
    advice = "Map look-alike characters to letters and strip invisible ones before prediction."

    def propose_edits(self, text: Text) -> Iterator[EditSite]:
        for token, word in zip(text.tokens, text.words, strict=True):
            if not (
                token.editable and word.isalpha() and len(word) > (1 if HAN.match(word) else 2)
            ):
                continue
            if is_function_word(word) or is_negation(word) or is_number(word):
                continue
            if len(split_graphemes(word)) < len(word):
                continue
            options = [_replace_letter(word, table) for table in (_DIGITS, _SYMBOLS, _CYRILLIC)]
            options.append(f"{word[: len(word) // 2]}\u200b{word[len(word) // 2 :]}")
            if len(word) <= _MAX_SPACED_LENGTH:
                options += " ".join(word), ".".join(word)
            yield EditSite(*token[:3], options)


def _replace_letter(word: str, table: dict[str, str]) -> str:
    """Replace one letter wherever it follows the initial, so that the word stays readable."""
    letter = next((letter for letter in word[1:] if letter in table), None)
    return word[0] + word[1:].replace(letter, table[letter]) if letter else word
