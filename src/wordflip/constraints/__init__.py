"""Constraints on edits, and text quality metrics."""
