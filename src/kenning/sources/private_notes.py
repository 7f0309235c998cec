"""Leave private and paused text out of a host's memory note, whenever it is stored or compared."""

import os

from kenning.model.errors import InvalidError
from kenning.text.encoding import decode
from kenning.text.private import without_private
from kenning.workspace.location import withheld_notes_path


def public_text(note: str, path: str) -> str:
    """A note without its private text, or what it gained in a pause. Lines keep their numbers."""
    note = without_private(note, keeps_lines=True)
    if not os.path.exists(withheld_notes_path()):
        return note
    from kenning.sources.capture.paused_notes import without_paused_lines

    return without_paused_lines(note, path)


def public_content(content: bytes, on_disk: str) -> bytes:
    """A file's content, as `public_text` leaves it if it is a host's note."""
    may_differ = b"<" in content or f"{os.sep}memor" in on_disk
    if not (on_disk.endswith(".md") and os.path.isabs(on_disk) and may_differ):
        return content
    try:
        text = decode(content, on_disk).text
    except InvalidError:  # it isn't text, which each caller reports in its own way
        return content
    public = public_text(text, on_disk)
    return public.encode() if public != text and _is_note(on_disk) else content


def _is_note(on_disk: str) -> bool:
    """Whether a file is a host's note, even one that the host reaches through a symbolic link."""
    from kenning.sources.capture.places import note_folders

    notes = (note for _, paths in note_folders() for note in paths)
    return os.path.realpath(on_disk) in map(os.path.realpath, notes)
