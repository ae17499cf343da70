"""Quote a row's text for an assistant's prompt."""

import json
import re

_CONTROL_TOKEN_START = re.compile(r"<(?=[|｜]|/?s>|\w+_\w+>)|\[(?=/?[A-Z_]{4,}\])")
"""A server may read text such as <|im_end|> or [INST] as a token of its chat template."""


def quote_text(text: str) -> str:
    """Return a JSON string on one line, which no content of `text` can terminate."""
    quoted = json.dumps(text, ensure_ascii=False)
    return _CONTROL_TOKEN_START.sub(lambda match: f"\\u{ord(match[0]):04x}", quoted)
