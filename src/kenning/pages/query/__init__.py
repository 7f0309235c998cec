"""The YAML query language, and the commands that find, read and update pages with it."""
