"""Leave private text out of a host's memory note, whenever its file is stored or compared."""

import os

from kenning.model.errors import InvalidError
from kenning.text.encoding import decode
from kenning.text.private import without_private


def public_content(content: bytes, on_disk: str) -> bytes:
    """A file's content, less the private text if it is a host's note. Lines keep their numbers."""
    if not (on_disk.endswith(".md") and os.path.isabs(on_disk) and b"<" in content):
        return content
    try:
        text = decode(content, on_disk).text
    except InvalidError:  # it isn't text, which each caller reports in its own way
        return content
    public = without_private(text, may_be_open=False, keeps_lines=True)
    return public.encode() if public != text and _is_note(on_disk) else content


def _is_note(on_disk: str) -> bool:
    """Whether a file is a host's note, even one that the host reaches through a symbolic link."""
    from glob import glob

    from kenning.sources.capture.places import claude_folders, codex_folders

    places = [(folder, "projects/*/memory/**/*.md") for folder in claude_folders()]
    places += [(folder, "memories/**/*.md") for folder in codex_folders()]
    return os.path.realpath(on_disk) in (
        os.path.realpath(os.path.join(folder, name))
        for folder, pattern in places
        for name in glob(pattern, root_dir=folder, recursive=True)
    )
