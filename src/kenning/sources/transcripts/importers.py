"""Tell by its content whether a file is a transcript, and which importer reads it."""

import os
import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from kenning.model.errors import InvalidError, KenningError
from kenning.sources.transcripts.events import Dialogue, Log, Recognised
from kenning.sources.transcripts.file import File

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "kenning.importers"

_DATABASE = "SQLite format 3\0"
_ARCHIVE = "PK\3\4"
#: How a file starts, and the modules to ask about one that does. No other is even imported.
_BUILT_IN = {
    r"(?:[^\n]{0,1000}\n){0,4}[ \t]*\{": (
        *("codex", "claude_code", "gemini", "pi", "cursor", "opencode_files", "ide", "chat"),
    ),
    r"(?:\[\s*)?\{|" + _ARCHIVE: ("chatgpt", "claude_ai"),
    _DATABASE: ("opencode", "cursor_editor"),
    r"(?i:BEGIN:VCALENDAR)": ("calendar",),
    r"WEBVTT|(?:\d+\s+)?\d+:\d\d:\d\d[,.]\d+\s*-->": ("subtitles",),
    r"commit [0-9a-f]{40}|\Z": ("commits",),
}

#: Looking for installed importers takes longer than adding a file, so these are never offered.
_ORDINARY = """
    adoc astro bash bat bmp c cc cfg clj cmake conf cpp cs css csv dart diff docx el erl ex exs gif
    go gradle graphql h hpp hs htm html ico in ini ipynb jar java jpeg jpg js json jsx kt less lock
    lua m markdown md mdc mdx mjs ml mod mp3 mp4 nix org patch pdf php pl png pptx properties proto
    ps1 py pyc pyi r rb rs rst rtf scala scss sh so sql sum svelte svg swift tex text tf toml ts tsv
    tsx ttf txt typed vue wasm webp whl woff woff2 xhtml xlsx xml yaml yml zig zsh
"""
_HOLDS_MESSAGES = r'"(?:role|messages|sender|speaker)"\s*:'


def recognised(file: File) -> Recognised | None:
    """Offer a file to the built-in importers, then to installed ones. None if none takes it."""
    for opening, modules in _BUILT_IN.items():
        if not re.match(opening, file.start):
            continue
        for name in modules:
            found: Recognised | None = import_module(f"{__package__}.{name}").recognise(file)
            if found is not None:
                return found
    return None if _is_ordinary(file) else _recognised_by_installed(file)


def kind_of_container(file: File) -> str | None:
    """What to call a file that might have held conversations, when no importer knows it."""
    if file.start.startswith(_DATABASE):
        return "a SQLite database"
    if file.start.startswith(_ARCHIVE) and not _is_ordinary(file):
        return "a zip archive"
    return None


def _is_ordinary(file: File) -> bool:
    extension = os.path.splitext(file.path)[1][1:].lower()
    if extension == "json" and re.search(_HOLDS_MESSAGES, file.start):
        return False
    return not extension or extension in _ORDINARY.split()


@cache
def _installed() -> list["EntryPoint"]:
    from importlib.metadata import entry_points

    return sorted(entry_points(group=GROUP), key=lambda entry: entry.name)


def _recognised_by_installed(file: File) -> Recognised | None:
    for entry in _installed():
        try:
            found: Recognised | None = entry.load()(file)
        except (KenningError, OSError):
            raise
        except Exception as error:
            raise _failure(entry, file, error) from error
        if found is not None:
            return found if isinstance(found, Log) else _guarded(entry, file, found)
    return None


def _guarded(entry: "EntryPoint", file: File, dialogues: Recognised) -> Iterator[Dialogue]:
    """Read an installed importer's dialogues. Its errors fail only this file, and name it."""
    assert not isinstance(dialogues, Log)
    try:
        for dialogue in dialogues:
            yield dialogue._replace(events=list(dialogue.events))
    except Exception as error:
        raise _failure(entry, file, error) from error


def _failure(entry: "EntryPoint", file: File, error: Exception) -> InvalidError:
    message = f"the importer {entry.name} failed on {file.name}: {error!r}"
    return InvalidError("invalid_input", message)
