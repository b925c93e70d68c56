"""Files and records to batches of documents, and the types of their fields."""
