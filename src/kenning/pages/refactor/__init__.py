"""Changes that create, move or restructure pages, and keep their links working."""
