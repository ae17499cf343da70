"""A hash-based model with negligible cost. It does not import wordflip, so it loads quickly."""

from zlib import crc32


def get_label(text, period=300):
    """Return "rare" for about one text in `period`."""
    return "rare" if crc32(text.encode()) % period == 0 else "usual"


def predict(texts):
    return list(map(get_label, texts))
