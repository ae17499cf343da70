"""A detector of edited texts, from shifts in word frequency and weight (WordBlitz, section 5)."""
