"""Register kenning with the programs that run agents, and check that it is."""
