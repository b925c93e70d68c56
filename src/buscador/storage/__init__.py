"""Segments on disk, and the manifest that commits them."""
