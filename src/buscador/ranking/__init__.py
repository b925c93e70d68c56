"""From several lists of scores to one order: fusion and reranking."""
