"""Generalizes flips into rules, measures each on other rows, and ranks them as findings."""
