"""Makes invisible characters visible, since some edits consist of nothing else."""

import unicodedata

MAX_QUOTED_LENGTH = 60
_SYMBOLS = {"\n": "⏎", "\t": "⇥"}


def reveal_invisible(text: str) -> str:
    """Ordinary spaces are shown only in a text that has nothing else."""
    if not text.strip(" "):
        return "␣" * len(text)
    return "".join(map(_reveal_character, text))


def _reveal_character(character: str) -> str:
    is_invisible = unicodedata.category(character) in ("Cc", "Cf", "Zs", "Zl", "Zp")
    if character == " " or not is_invisible:
        return character
    return _SYMBOLS.get(character, f"⟨U+{ord(character):04X}⟩")


def quote_text(text: str) -> str:
    suffix = "…" * (len(text) > MAX_QUOTED_LENGTH)
    return f"“{reveal_invisible(text[:MAX_QUOTED_LENGTH])}{suffix}”"
