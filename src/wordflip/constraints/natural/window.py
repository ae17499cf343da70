"""The context window of an edit, which is the input of the neural constraints."""

from typing import NamedTuple

from wordflip.text import Text

_WINDOW = 8


class EditWindow(NamedTuple):
    left: str
    old: str
    right: str
    new_left: str
    """`left` after article agreement."""
    new: str


def extract_window(text: Text, position: int, word: str) -> EditWindow:
    """Exclude other edits, so that an edit has the same score in every flip."""
    token = text.tokens[position]
    context = text.tokens[max(0, position - _WINDOW) : position + _WINDOW + 1]
    first, *_, last = 2 * [other for other in context if other.field == token.field]
    content = text.fields[token.field]
    [edit] = text.describe({position: word})
    new_left = content[first.start : edit.start] + edit.after.removesuffix(word)
    left, right = content[first.start : token.start], content[token.end : last.end]
    # Tokenizers reject lone surrogates.
    pieces = (left, text.words[position], right, new_left, word)
    return EditWindow(*(piece.encode(errors="replace").decode() for piece in pieces))
