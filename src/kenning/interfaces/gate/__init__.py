"""`kenning gate`: the hook that confines roles. Unlike the memory hooks, it fails closed."""
