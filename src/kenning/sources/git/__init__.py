"""Read a Git repository: its new commits, and when its files were last committed."""
