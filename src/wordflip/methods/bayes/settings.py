"""The settings of `bayes`, tuned on training rows. Variances are relative to a word's residual."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

NonNegative = Annotated[float, Field(ge=0, le=100)]
Positive = Annotated[float, Field(gt=0, le=100)]
Probability = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class BayesSettings:
    embedding: NonNegative = 0.4  # the variance of the part of a value that the embedding explains
    tone: NonNegative = 0.6  # how far embeddings are stretched along the sentiment axis
    names: NonNegative = 1.0  # the weight of a word's similarity to the label names
    rare: NonNegative = 0.8  # how much less a word is expected to matter, per tenfold rarity
    context: NonNegative = 0.1  # the variance of a word's value from row to row
    noise: Positive = 0.1  # the variance that each edit adds beyond its words' values
    share: bool = True  # learn from other rows' predictions
    texts: bool = True  # learn from labelled texts
    probe_share: Probability = 0.9  # the fraction of probes on a row with a low flip probability
    give_up: NonNegative = 0.02  # stop when the remaining budget's expected flips fall below this
    shrink: bool = True  # after a flip, search for one with fewer edits
    shrink_until: Probability = 0.01  # stop shrinking when a shorter flip is less likely than this
