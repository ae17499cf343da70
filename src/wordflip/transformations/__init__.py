"""The kinds of edit. Each is a `Transformation`."""

from wordflip.edits import EditSite
from wordflip.transformations.base import Dataset, Transformation

__all__ = ["Dataset", "EditSite", "Transformation"]
