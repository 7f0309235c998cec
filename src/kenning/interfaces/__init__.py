"""The ways to reach kenning. Each parses a request, calls an operation and renders its result."""
