"""Capture conversations from agent hosts' own files, as far as the user's controls allow."""
