"""The one write path: changes, validators, the hash-chained log, drafts and undo."""
