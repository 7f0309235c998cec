"""Tell the tools that run a command or change a file from the rest, whatever a host calls them."""

import re

from kenning.model.codec import dig
from kenning.sources.transcripts.events import Did
from kenning.sources.transcripts.rows import row_of, string

_SHELLS = (
    *("bash", "shell", "powershell", "shell_command", "exec_command", "container.exec"),
    *("run_shell_command", "run_terminal_cmd", "run_terminal_command", "run_in_terminal"),
)
_EDITORS = (
    *("edit", "multiedit", "notebookedit", "edit_file", "write", "write_file", "delete"),
    *("delete_file", "replace", "strreplace", "search_replace", "patch", "apply_patch"),
    *("applypatch", "create_file", "replace_string_in_file", "insert_edit_into_file"),
)
_PATH_ARGUMENTS = (
    *("file_path", "filePath", "notebook_path", "path", "target_file", "targetFile"),
    "relativeWorkspacePath",
)
_PATCHED = re.compile(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$")
_STATUS = re.compile(r"(?im)^(?:exit code:?|(?:process|command) exited with code) (-?\d{1,10})\s*$")


def call_of(id: object, tool: object, arguments: object) -> Did | None:
    """What a tool call sets out to do. None for reading, searching and everything else."""
    name = string(tool).lower().removesuffix("_v2")
    fields = row_of(arguments)
    if name in _SHELLS:
        command = command_line(fields.get("command") or fields.get("cmd"))
        if command.startswith(("apply_patch", "applypatch")):
            return Did(id, files=_PATCHED.findall(command))
        return Did(id, command=command) if command else None
    if name in _EDITORS:
        named = [fields[argument] for argument in _PATH_ARGUMENTS if fields.get(argument)]
        patch = "\n".join(map(string, fields.values())) or string(arguments)
        return Did(id, files=named[:1] or _PATCHED.findall(patch))
    return None


def command_line(command: object) -> str:
    """Convert a command, given as a string or as arguments, to one shell line."""
    if not isinstance(command, list):
        return string(command)
    words = [string(word) for word in command]
    is_script = len(words) == 3 and words[1] in ("-c", "-lc", "-Command")
    return words[2] if is_script else " ".join(words)


def status_in(output: str) -> int | None:
    """The exit status that a host has written into a command's output."""
    found = _STATUS.search(output)
    return int(found[1]) if found else None


def without_status(output: str) -> str:
    return _STATUS.sub("", output)


def status_among(fields: object, *names: str) -> int | None:
    return next((status for name in names if type(status := dig(fields, name)) is int), None)


def ended(call: Did, output: str, status: int | None, has_failed: bool | None = None) -> list[Did]:
    """A call with its result. An edit that failed changed nothing, and is left out."""
    has_failed = has_failed if status is None else status != 0
    if call.command is None:
        return [] if has_failed else [call]
    if has_failed is False and ("|" in call.command or ";" in call.command):
        from kenning.sources.failed_calls import hides_failure

        has_failed = hides_failure(call.command, output)
    output = without_status(output) if has_failed or call.keeps_output else ""
    return [call._replace(has_failed=has_failed, exit_status=status, output=output)]
