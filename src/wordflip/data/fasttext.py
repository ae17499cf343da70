"""fastText's format: one text a line, with `__label__NAME` before or after it."""

import io
import re

from wordflip.data.table import Column, from_columns

# The published data sets have " , " between the label and the text.
_LABEL = re.compile(r"(?:^|\s)__label__([^\s,;|]+)(?!\S)(?: ,(?= ))?")


def is_fasttext(text: str) -> bool:
    first_line = next(io.StringIO(text[:1_000_000].lstrip(), newline=None), "").strip()
    # A further tab-separated column makes it a table.
    return bool(_LABEL.search(first_line)) and "\t" not in _LABEL.sub("", first_line).strip()


def read_fasttext(text: str) -> list[Column]:
    lines = list(filter(None, map(str.strip, io.StringIO(text, newline=None))))
    texts = [_LABEL.sub("", line).strip() for line in lines]
    labels = [found if len(found) > 1 else "".join(found) for found in map(_LABEL.findall, lines)]
    return from_columns([("text", texts), ("label", labels)])
