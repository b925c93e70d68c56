"""Documents into segments, and segments into commits."""
