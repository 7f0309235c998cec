"""Taking things out of memory: hiding them, erasing them, and letting old ones go."""
