"""Find the file paths that a text mentions."""

import re
from functools import lru_cache

from kenning.text.skimming import words_ending

_WORD = re.compile(r"[\w@~+./\\-]+")
_FILE = re.compile(r"(?:^|/)\.?[\w@+.-]*\.[A-Za-z][\w-]{0,15}$|\w/\w|^[A-Z]\w+file$")
_SEPARATOR = re.compile(r"[./\\]\w[^ ]*")
_BUILD_FILE = re.compile(r"file(?<=\wfile)[^ ]*")
_LONGEST_PATH = 300


def paths_in(text: str, cwd: str | None = None) -> set[str]:
    """Words that look like a path. One that starts with `cwd` is given from there."""
    likely = words_ending(_SEPARATOR, text)
    if "file" in text:
        likely += words_ending(_BUILD_FILE, text)
    if not likely:
        return set()
    prefix = (cwd or ".").replace("\\", "/").rstrip("/") + "/"
    paths = filter(None, map(_as_path, _WORD.findall(likely.replace("\\", "/"))))
    return {path.removeprefix(prefix).removeprefix("./") for path in paths}


@lru_cache(maxsize=1 << 12)  # a project's conversations name the same files again and again
def _as_path(word: str) -> str | None:
    path = word.strip("@").rstrip(".")
    return path if len(path) <= _LONGEST_PATH and _FILE.search(path) else None


def with_folders(path: str) -> list[str]:
    """A path and its parent folders: `a/b/c.py`, `a/b` and `a`."""
    parts = path.split("/")
    return ["/".join(parts[:length]) for length in range(len(parts), 0, -1)]


def endings(path: str) -> list[str]:
    """A path's shorter suffixes: `b/c.py` and `c.py`, for `a/b/c.py`."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(1, len(parts))]
