"""The language server. It never writes a file: it proposes edits, and the editor makes them."""
