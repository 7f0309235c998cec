"""Convert importers' events to turns, masking secrets and removing text that kenning wrote."""

import re
from collections.abc import Sequence
from functools import lru_cache

from kenning.model.conversation import REFUSED_CALL, WORK, Turn
from kenning.sources.error_output import error_lines
from kenning.sources.projects import Projects
from kenning.sources.transcripts.events import Did, Said
from kenning.text.dates import parse_time
from kenning.text.encoding import storable
from kenning.text.fences import without_own_words
from kenning.text.private import without_private
from kenning.text.secrets import mask_label, mask_secrets
from kenning.text.terminal import without_escapes

#: Its arguments may be what was to be forgotten, and its output is the store's own content.
_OWN_COMMAND = re.compile(r"""(?<![\w.-])kenning(?:\.exe)?["']?[ \t]+[-a-z]|\.kenning[/\\]""")
_USUAL_ROLES = ("user", "assistant")
_LONGEST_COMMAND = 400
_MOST_FILES = 100


def turn_of(event: Said | Did, id: str, line: int, cwd: object, projects: Projects) -> Turn | None:
    """Convert an event, or return None if it has no text. `id` and `cwd` are fallbacks."""
    folder = clean(event.cwd or cwd)
    files = _names(event.files, folder, projects) if event.files else []
    role, speaker, text, has_failed, status = WORK, None, "", None, None
    is_typed = rewinds_to = None
    if isinstance(event, Said):
        role = event.role if event.role in _USUAL_ROLES else clean(event.role) or "unknown"
        speaker = None if event.speaker is None else clean(event.speaker)
        text = _words(without_private(event.text, is_prompt=role == "user"))
        is_typed = True if event.is_typed and role == "user" else None
        rewinds_to = parse_time(event.rewinds_to) if event.rewinds_to else None
    elif event.refused_tool:
        role, text, files = "assistant", _refused_text(event, files), []
    elif event.command is None:
        text = f"Edited {', '.join(files)}" if files else ""
    elif not _OWN_COMMAND.search(event.command):
        text, has_failed, status = _command_text(event), event.has_failed, event.exit_status
    if not text:
        return None
    id, time, branch = _id(event.id) or id, parse_time(event.time), clean(event.branch)
    # fmt: off
    return Turn(
        id, role, text, line, time, speaker, folder, branch, files or None, has_failed, status,
        is_typed, rewinds_to,
    )
    # fmt: on


def _id(value: object) -> str | None:
    """Like `clean`, but quick for a UUID: no rule finds a secret in hexadecimal digits alone."""
    if isinstance(value, str) and not value.strip("0123456789abcdef-"):
        return value
    return clean(value)


def _names(files: Sequence[object], folder: str | None, projects: Projects) -> list[str]:
    named = (projects.name_of(file, folder) for file in map(clean, files) if file)
    return list(dict.fromkeys(named))[:_MOST_FILES]


def _refused_text(did: Did, files: list[str]) -> str:
    if did.command and not _OWN_COMMAND.search(did.command):
        return f"{REFUSED_CALL}{_command_text(did)}"
    return f"{REFUSED_CALL}{clean(did.refused_tool)} {', '.join(files)}".rstrip()


def _command_text(did: Did) -> str:
    # Masking comes before cutting, which could leave a secret too short to be recognised.
    command = " ".join(_words(did.command or "").split())
    if not command:
        return ""
    if len(command) > _LONGEST_COMMAND:
        command = command[:_LONGEST_COMMAND] + "…"
    lines = [f"$ {command}"]
    if did.has_failed:
        lines.append(f"Failed with status {did.exit_status}:" if did.exit_status else "Failed:")
    if did.has_failed or did.keeps_output:
        lines += error_lines(_words(did.output))
    return "\n".join(lines)


def _words(text: str) -> str:
    text = without_private(text)
    text = without_own_words(without_escapes(text))
    return mask_secrets(storable(text).strip())


def clean(value: object) -> str | None:
    """Convert an id, name or path to storable text with secrets masked. None if it is blank."""
    if type(value) is str:
        return _label(value)
    return _label(str(value)) if isinstance(value, (str, int)) else None


@lru_cache(maxsize=256)  # every row repeats its folder, branch and role
def _label(text: str) -> str | None:
    return mask_label(storable(without_private(text)).strip()) or None
