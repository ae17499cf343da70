"""Read keys from the environment, and redact them from all that is shown or stored."""

import html
import os
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

from wordflip.errors import InputError

REDACTED = "***"
VARIABLE = re.compile(r"\$\{(?!(?:text|premise|hypothesis)\})(\w+)\}")

_FRAGMENT_LENGTH = 8
"""A word that shares this many consecutive characters with a key is redacted."""
_MAX_ENCODING_DEPTH = 3
_KEY_FIELD = re.compile(
    r"(key|token|secret|password|auth|authorization|signature|credentials?)$", re.IGNORECASE
)


class Secrets:
    def __init__(self) -> None:
        self.keys: set[str] = set()
        self.variables: dict[str, str] = {}
        self._fragments: set[str] = set()

    def read_variable(self, name: str, source: str) -> str:
        value = os.environ.get(name, "").strip()
        if not value:
            # `name` is omitted, because shell expansion may have put the key itself there.
            raise InputError(
                f"{source} names an environment variable that is not set. Export the value, and "
                "give the variable's name rather than its value."
            )
        if not (value.isascii() and value.isprintable()):
            raise InputError(f"{name} holds characters that HTTP cannot carry. Set it again.")
        self.variables[name] = value
        self.add_keys([value])
        return value

    def add_keys(self, keys: Iterable[str]) -> None:
        for key in filter(None, keys):
            self.keys.add(key)
            self._add_fragments(key)

    def add_possible_keys(self, values: Iterable[str]) -> None:
        """Redact `values` from messages, but allow them in labels."""
        for value in values:
            if len(value) >= _FRAGMENT_LENGTH:
                self._add_fragments(value)

    def add_body(self, node: Any, field_name: str = "") -> None:
        """Register the variables in a JSON request body, and any keys written literally."""
        match node:
            case dict():
                for name, value in node.items():
                    self.add_body(value, name)
            case list():
                for value in node:
                    self.add_body(value, field_name)
            case str() if names := VARIABLE.findall(node):
                for name in names:
                    self.read_variable(name, "--body")
            case str() | int() if _KEY_FIELD.search(field_name) and not isinstance(node, bool):
                self.add_keys([str(node)])
            case str():
                self.add_possible_keys(node.split())

    def redact(self, text: str) -> str:
        """Replace each word that contains part of a key: servers truncate what they echo."""
        return re.sub(r"\S+", lambda m: REDACTED if self._has_fragment(m[0]) else m[0], text)

    def contains_key(self, label: str) -> bool:
        keys = [key for key in self.keys if len(key) >= _FRAGMENT_LENGTH]
        return any(key in decoded for decoded in _list_decodings(label) for key in keys)

    def _add_fragments(self, key: str) -> None:
        for word in key.split():
            starts = range(max(0, len(word) - _FRAGMENT_LENGTH) + 1)
            self._fragments.update(word[start : start + _FRAGMENT_LENGTH] for start in starts)

    def _has_fragment(self, word: str) -> bool:
        return any(f in decoded for decoded in _list_decodings(word) for f in self._fragments)


def _list_decodings(text: str) -> set[str]:
    """Return `text` with each combination of percent, HTML and backslash escapes decoded."""
    decodings = {text}
    for _ in range(_MAX_ENCODING_DEPTH):
        decodings |= {
            decode(item) for item in decodings for decode in (unquote, html.unescape, _unescape)
        }
    return decodings


def _unescape(text: str) -> str:
    return re.sub(r"\\(?:u([0-9a-fA-F]{4})|(.))", lambda m: m[2] or chr(int(m[1], 16)), text)
