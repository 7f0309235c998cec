"""The vector index: an embedding of each passage, from one model."""
