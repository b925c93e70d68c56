"""Queries against one snapshot: options in, hits out."""
