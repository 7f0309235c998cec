"""Mirrors: data derived from the store. Each follows the log by a cursor, and can be rebuilt."""
