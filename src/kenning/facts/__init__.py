"""Facts: remember, extract, compare and deduplicate single statements, each with its evidence."""
