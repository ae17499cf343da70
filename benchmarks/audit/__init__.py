"""How many flips a reader would accept, judged blind on rows that no threshold has seen."""
