"""Backups: their format, where they are kept, and when one is made unasked."""
