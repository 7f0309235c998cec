"""Keep what was worked out from Git in small JSON files, any of which may be lost or deleted."""

import json
from contextlib import suppress
from typing import Any

from kenning.workspace.location import Location

FOLDER_NAME = "git-cache"


class GitCache:
    """The last writer wins, and a store that can't be written only keeps nothing."""

    def __init__(self, location: Location) -> None:
        self._location = location

    def read(self, name: str) -> dict[str, Any]:
        with suppress(OSError, ValueError), open(self._path(name), "rb") as file:
            if isinstance(saved := json.loads(file.read()), dict):
                return saved
        return {}

    def write(self, name: str, content: dict[str, Any]) -> None:
        from kenning.mirrors.files import replace_file

        if self._location.exists and not self._location.is_unmoved:
            encoded = json.dumps(content, ensure_ascii=False).encode(errors="replace")
            with suppress(OSError):
                replace_file(self._path(name), encoded, durable=False)

    def _path(self, name: str) -> str:
        return self._location.inside(FOLDER_NAME, f"{name}.json")
