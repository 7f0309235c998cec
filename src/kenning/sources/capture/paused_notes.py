"""Keep out what a host wrote in its notes during a pause, however they are edited afterwards.

A note has only the time of its last edit. So the notes are fingerprinted when a pause begins and
ends, by hashes of their shingles: each run of five words. A line that has one of the shingles that
came in between is never captured. The hashes lie beside the capture controls, for the same reasons.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from kenning.mirrors.files import replace_file
from kenning.model.identity import sha256
from kenning.sources.capture.controls import Pause
from kenning.workspace.location import global_location, withheld_notes_path

_SHINGLE_WORDS = 5
_HASH_DIGITS = 12


def note_start(pause: Pause, notes: Iterable[tuple[str, str]]) -> None:
    """Record the notes, each a path and its text, as a pause begins. Hold the controls' lock."""
    if shingles := _shingles_of_notes(notes):
        _write(_start_file(pause), shingles)


def note_end(pause: Pause, notes: Iterable[tuple[str, str]]) -> None:
    """Withhold what the notes gained in a pause that has ended. Call it under the same lock."""
    withheld, before = withheld_notes_path(), _start_file(pause)
    if gained := _shingles_of_notes(notes) - _read(before):
        _write(withheld, _read(withheld) | gained)
    with suppress(FileNotFoundError):
        os.remove(before)


def without_paused_lines(note: str, path: str) -> str:
    """Empty the lines of a note that were written during a pause."""
    withheld = _read(withheld_notes_path())

    def is_withheld(line: str) -> bool:
        words = _words(line)
        # A line that was too short for a shingle may have been added to since.
        forms = [words, *(words[:count] for count in range(2, _SHINGLE_WORDS))]
        return any(shingle in withheld for form in forms for shingle in _shingles(form, path))

    return "\n".join("" if is_withheld(line) else line for line in note.split("\n"))


def _shingles_of_notes(notes: Iterable[tuple[str, str]]) -> set[str]:
    lines = ((path, line) for path, text in notes for line in text.split("\n"))
    return {shingle for path, line in lines for shingle in _shingles(_words(line), path)}


def _words(line: str) -> list[str]:
    return re.findall(r"\w+", line.casefold())


def _shingles(words: list[str], path: str) -> Iterator[str]:
    """Hash a line's shingles. A shorter line is too common to count outside its own note."""
    runs = [words[at : at + _SHINGLE_WORDS] for at in range(len(words) - _SHINGLE_WORDS + 1)]
    if words and not runs:
        runs = [[os.path.basename(path), *words]]
    return (sha256(ascii(run).encode())[:_HASH_DIGITS] for run in runs)


def _start_file(pause: Pause) -> str:
    return global_location().inside(f"capture-before-{re.sub(r'[^0-9]', '', pause.since)}")


def _read(path: str) -> set[str]:
    with suppress(FileNotFoundError), open(path, encoding="ascii", errors="replace") as file:
        return set(file.read().split())
    return set()


def _write(path: str, shingles: set[str]) -> None:
    replace_file(path, "\n".join(sorted(shingles)).encode())
