"""`serve --http`: the operations as a JSON API and over MCP, for callers with a token."""
