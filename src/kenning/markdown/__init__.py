"""Pure functions over Markdown: blocks, front matter, links, editing, normal form and schemas."""
