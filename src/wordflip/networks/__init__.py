"""Inference for the pretrained encoders that wordflip itself uses, without torch.

Weights are memory-mapped, so loading takes no time and unread embedding rows take no memory.
"""

from wordflip.networks.bert import Bert, DistilBert
from wordflip.networks.deberta import Deberta

__all__ = ["Bert", "Deberta", "DistilBert"]
