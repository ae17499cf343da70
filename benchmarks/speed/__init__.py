"""Time and memory of each command, and of the default search beside other tools."""
