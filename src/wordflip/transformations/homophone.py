"""A word confused with one that sounds like it, such as "to" and "too"."""

from wordflip.transformations.builtin import LanguageKind


class Homophone(LanguageKind):
    name = "homophone"
    max_edits = 2
    advice = "Add training examples that confuse similar-sounding words."
