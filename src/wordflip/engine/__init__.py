"""Runs searches against a victim: batching, charging, passes and resume."""
