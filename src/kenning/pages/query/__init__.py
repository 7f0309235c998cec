"""The query language: YAML in, checked and compiled, with errors that name the place."""
