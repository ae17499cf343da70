"""The default search: choose each query with a Bayesian surrogate of the victim."""

from wordflip.methods.bayes.method import Bayes

__all__ = ["Bayes"]
