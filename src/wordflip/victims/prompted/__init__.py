"""Prompted language models as classifiers."""
