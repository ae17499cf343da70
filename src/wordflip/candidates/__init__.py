"""Candidate substitutions for each word of a text."""

from wordflip.candidates.base import Source, WordSource
from wordflip.candidates.merging import Candidates
from wordflip.candidates.spec import load_candidates

__all__ = ["Candidates", "Source", "WordSource", "load_candidates"]
