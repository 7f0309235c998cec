"""Deciding what is kept: the inbox, the MEMORY policy, reviewed capture, and upkeep of both."""
