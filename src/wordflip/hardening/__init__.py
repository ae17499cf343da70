"""Data augmentation and retraining for `harden`."""
