"""Fuzz targets for kenning's own parsers. CONTRIBUTING.md says how to run them.

Each module has `SEEDS` to start from, `WORDS` to splice in, and `target(folder)`, a context manager
that gives a function of bytes. That function raises if a promise is broken.
"""

TARGETS = ("front_matter", "transcripts", "queries", "block_edits")
