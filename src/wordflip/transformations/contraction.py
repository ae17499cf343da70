"""A contraction expanded, or the reverse."""

from wordflip.transformations.builtin import LanguageKind


class Contraction(LanguageKind):
    name = "contraction"
    max_edits = 4
    advice = "Expand contractions before both training and prediction."
