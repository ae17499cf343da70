"""What a run leaves behind: its store, its results and their summary."""
