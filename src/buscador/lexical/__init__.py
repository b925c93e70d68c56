"""The inverted index, and the rankings that read it."""
