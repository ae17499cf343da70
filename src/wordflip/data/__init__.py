"""Load texts and labels from files, lists and data frames."""

from wordflip.data.labels import normalize_label
from wordflip.data.rows import Rows, load_rows

__all__ = ["Rows", "load_rows", "normalize_label"]
