"""The constraint of the natural profile."""

from wordflip.constraints.natural.check import NaturalConstraint

__all__ = ["NaturalConstraint"]
