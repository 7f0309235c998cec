"""Sync a whole store between the machines of one person, through a branch that is sealed."""
