"""Query syntax to a tree."""
