"""Ways in. A door parses a request, calls an operation and renders its result."""
