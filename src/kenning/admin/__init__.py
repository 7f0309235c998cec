"""Look after a store as a whole: set-up, settings, checks, backups, tokens, jobs and imports."""
