"""Copies of a local model in other processes, behind one Victim."""
