"""PivotAttack: find the words that hold the label in place, then replace those first."""

from wordflip.methods.pivot.attack import Pivot

__all__ = ["Pivot"]
