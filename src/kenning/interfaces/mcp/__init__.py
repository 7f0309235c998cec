"""Serve the operations as tools over the Model Context Protocol, through its official SDK."""
