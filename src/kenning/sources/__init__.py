"""Read files and conversations into sources: the immutable snapshots that evidence cites."""
