"""The workflow of a wiki that is compiled from sources: ingest, guides, tags, weights and spans."""
