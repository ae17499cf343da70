"""The `rephrase` kind: a language model's rewrites of a row, as span edits."""

from wordflip.transformations.rephrase.kind import Rephrase

__all__ = ["Rephrase"]
