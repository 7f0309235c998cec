"""Follow cited lines through edits, renames and moves to other files."""
