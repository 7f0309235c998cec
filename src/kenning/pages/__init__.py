"""Pages, the cited and linked Markdown documents: read, write, query, refactor and lint them."""
