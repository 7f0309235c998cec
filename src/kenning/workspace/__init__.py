"""Find, create, open and configure a store."""
