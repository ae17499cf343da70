"""Adapters that put any model behind `Victim`."""

from wordflip.victims.base import Failed, Prediction, Victim
from wordflip.victims.loading import load_victim

__all__ = ["Failed", "Prediction", "Victim", "load_victim"]
