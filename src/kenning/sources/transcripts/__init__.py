"""Turn transcripts into turns: one importer a format, with shared reading and cleaning."""
