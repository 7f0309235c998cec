"""Choose a formation for a task, build it in a window or run it as separate calls."""
