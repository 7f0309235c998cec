"""Keep what tracking has worked out. Each erasure empties it, since it may hold a file's text."""

import json
import os
from contextlib import suppress
from typing import Any

from kenning.mirrors.files import replace_file
from kenning.workspace.location import Location

try:
    from _blake2 import blake2b  # `hashlib` would load OpenSSL, which takes as long as a search
except ImportError:
    from hashlib import blake2b

FOLDER_NAME = "tracking"
#: Raise it when the rules of matching change, or those that find secrets.
_FORMAT = 4
_MOST_ENTRIES = 10_000


def digest(*parts: object) -> str:
    """Hash contents, and plain values such as strings, numbers and lists of them."""
    hashed = blake2b(digest_size=16)
    for part in parts:
        data = part if isinstance(part, bytes) else ascii(part).encode()
        hashed.update(b"%d:" % len(data))
        hashed.update(data)
    return hashed.hexdigest()


class TrackingCache:
    """One file for each question, with its latest answer and a digest of what that depended on.

    A store that can't be written to only works each answer out again.
    """

    def __init__(self, location: Location) -> None:
        self._root = location.root
        is_private = not location.is_unmoved and os.path.isdir(location.folder)
        self._folder = location.inside(FOLDER_NAME) if is_private else None

    def get(self, question: object, inputs: str) -> Any:
        """Return the answer if it was worked out from the same inputs, or else None."""
        if self._folder is None:
            return None
        with suppress(OSError, ValueError), open(self._path(self._folder, question), "rb") as file:
            if file.readline() == f"{inputs}\n".encode():
                return json.loads(file.read())
        return None

    def put(self, question: object, inputs: str, answer: object) -> None:
        if self._folder is None:
            return
        path = self._path(self._folder, question)
        with suppress(OSError):
            if path.endswith("00") and len(names := os.listdir(self._folder)) > _MOST_ENTRIES:
                for name in names:
                    os.remove(os.path.join(self._folder, name))
            replace_file(path, f"{inputs}\n{json.dumps(answer)}".encode(), durable=False)

    def _path(self, folder: str, question: object) -> str:
        return os.path.join(folder, digest(_FORMAT, self._root, question))
