"""Remove things from memory: `forget` hides, `erase` destroys, and `gc` applies retention."""
