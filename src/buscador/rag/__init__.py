"""Context for a prompt: the passages that answer a question, ready to cite."""
