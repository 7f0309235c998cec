"""Register kenning with the programs that run agents (hosts), and check those registrations."""
