"""The hooks that an agent's host runs: they put memory in front of the model, and capture turns."""
