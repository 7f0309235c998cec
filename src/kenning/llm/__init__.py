"""The client for language models, which are asked only on request."""
