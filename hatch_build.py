"""Put Cytoscape.js, which draws the graph in `kenning ui`, into the package as it is built."""

import base64
import hashlib
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

VERSION = "3.35.1"
#: From `npm view cytoscape@VERSION dist.integrity`.
SHA512 = "Eq7vF+RzjDVmUrfm/FpgVHHhnHKEjHLhbLlvbLfsUnDYgQHZ3WoQzMUWPz5F5OCDSBmoobMmL5xGqvrPOmzcAg=="
FOLDER = "src/kenning/interfaces/web/static/cytoscape"
FILES = ("LICENSE", "dist/cytoscape.min.js")
#: Installing works without the library, so it mustn't wait long for a network that isn't there.
NPM_OPTIONS = (
    "--silent",
    "--prefer-offline",
    "--fetch-retries=0",
    "--fetch-timeout=8000",
    "--no-update-notifier",
)


class GraphLibrary(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        folder = Path(self.root, FOLDER)
        stamp = folder / "VERSION"
        build_data["artifacts"].append(f"/{FOLDER}")  # Git ignores it, so the build would
        if stamp.exists() and stamp.read_text() == VERSION:
            return
        try:
            fetch(folder)
        except (OSError, subprocess.SubprocessError) as error:
            cause = "npm is missing" if isinstance(error, FileNotFoundError) else "npm failed"
            self.app.display_warning(
                f"{cause}, so `kenning ui` will list graphs and not draw them. ({error})"
            )
        else:
            stamp.write_text(VERSION)


def fetch(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        npm = shutil.which("npm") or "npm"
        command = [npm, "pack", f"cytoscape@{VERSION}", *NPM_OPTIONS]
        subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL, timeout=30)
        archive = Path(scratch, f"cytoscape-{VERSION}.tgz")
        if hashlib.sha512(archive.read_bytes()).digest() != base64.b64decode(SHA512):
            raise ValueError(f"{archive.name} doesn't have the hash that is pinned")
        folder.mkdir(parents=True, exist_ok=True)
        with tarfile.open(archive) as package:
            for name in FILES:
                (folder / Path(name).name).write_bytes(
                    package.extractfile(f"package/{name}").read()
                )
