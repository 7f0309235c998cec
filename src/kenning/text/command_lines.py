"""Command lines that people write in settings, and that no shell reads."""

import shlex
import sys


def split_command(command: str) -> list[str]:
    """Split into arguments, or raise ValueError. On Windows a backslash belongs to a path."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":
        lexer.escape = ""
    return list(lexer)
