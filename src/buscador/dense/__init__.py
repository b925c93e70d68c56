"""Dense retrieval: texts to vectors, and vectors to their nearest passages."""
