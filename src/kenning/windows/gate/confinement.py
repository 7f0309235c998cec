"""Check one tool call against one role's policy. Nothing here knows the caller, or writes."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import filterfalse

from kenning.model.gate import GateGrant
from kenning.windows.gate.findings import GateFinding, lacking
from kenning.windows.gate.path_rules import (
    PathAccess,
    ProtectedPaths,
    absolute,
    check_path,
    touches_the_gate,
)
from kenning.windows.gate.shell import OpaqueError, Redirect, ShellCommand, ShellWord, steps_of
from kenning.windows.gate.tool_calls import Call, check_address
from kenning.workspace.checkout import find_checkout

#: Programs that change the files that they are given. `cp` and `sed` do so only at times.
_WRITERS = ("chmod", "chown", "ln", "mkdir", "mv", "rm", "rmdir", "tee", "touch", "truncate")
#: Their words are text, though the shell still expands a glob.
_PRINTERS = ("echo", "printf")
#: Given no file, they work on the folder that they are in.
_LISTERS = ("du", "fd", "find", "ls", "rg", "tree")
#: Given no file, they show what the whole checkout's files hold.
_GIT_SEARCHES = (["git", "diff"], ["git", "grep"])
_SWEEPERS = ("cp", "grep", "rsync", "tar", "zip")
_ADDRESS = re.compile(r"\b(?!file:)[a-z][a-z0-9+]*://\S+", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"\w+=")
#: Each `cd` may or may not have happened, so each doubles the folders that a line may be in.
_MOST_FOLDERS = 16


def grant_of(pattern: str) -> ShellCommand | None:
    """Parse a `bash_allow` pattern. None for a compound one, which grants only its own text."""
    try:
        steps = steps_of(pattern)
    except OpaqueError:
        return None
    return steps[0] if len(steps) == 1 and isinstance(steps[0], ShellCommand) else None


def free_words(command: ShellCommand, grant: ShellCommand) -> list[ShellWord] | None:
    """Return the words that wildcards matched, or None if the grant doesn't cover the command.

    A grant is matched word by word, and a last `*` stands for any number of words.
    """
    is_open = grant.words[-1].pattern == "*"
    fixed = grant.words[:-1] if is_open else grant.words
    given, rest = command.words[: len(fixed)], command.words[len(fixed) :]
    if len(given) < len(fixed) or (rest and not is_open):
        return None
    for word, wanted in zip(given, fixed, strict=True):
        if not (fnmatchcase(word.text, wanted.pattern) if wanted.pattern else word == wanted):
            return None
    return [word for word, wanted in zip(given, fixed, strict=True) if wanted.pattern] + list(rest)


def program_of(command: ShellCommand) -> str:
    return os.path.basename(next(filterfalse(_ASSIGNMENT.match, command.texts), ""))


def addresses_in(command: ShellCommand, words: Sequence[ShellWord]) -> list[str]:
    if program_of(command) in _PRINTERS:
        return []
    return [address for word in words for address in _ADDRESS.findall(word.text)]


def accesses_of(
    command: ShellCommand, words: Sequence[ShellWord], folder: str
) -> Iterator[PathAccess]:
    """Infer the files that a command reads and writes, as far as its words alone can tell."""
    program, texts = program_of(command), command.texts
    flags = "".join(text for text in texts if re.match(r"-[a-zA-Z]|--in-place|--recursive", text))
    edits = program in _WRITERS or (program == "sed" and "i" in flags)
    sweeps = program in _SWEEPERS
    lists = (program in _LISTERS and program != "rg") or texts[:2] == ["git", "status"]
    for word in words:
        if word is command.words[0] or (program in _PRINTERS and not word.pattern):
            continue
        writes = edits or (program == "cp" and word is command.words[-1])
        is_operand = writes and program not in ("sed", "chmod", "chown")
        if is_operand and not word.text.startswith("-"):
            paths = expanded(word, folder)
        else:
            paths = list(_paths_in(word, folder))
        yield from (PathAccess(path, writes, sweeps, lists) for path in paths)
    looks_around = program in _LISTERS or (program == "grep" and "r" in flags.lower())
    if words and looks_around and not _names_a_file(command, folder):
        yield PathAccess(folder, sweeps=sweeps, lists=lists)
    elif len(texts) == 1 and looks_around:
        yield PathAccess(folder, lists=lists)


def expanded(word: ShellWord, folder: str) -> list[str]:
    names = glob.glob(word.pattern, root_dir=folder) if word.pattern else []
    return [os.path.join(folder, name) for name in names or [word.text]]


def _paths_in(word: ShellWord, folder: str) -> Iterator[str]:
    """Find paths in all or part of a word: `--out=a`, `-fa`, `@a`, `HEAD:a`, `a::test`."""
    text = _ADDRESS.sub("", word.text)
    parts = re.split(r"[=:@,]", text)
    if text.startswith("-"):
        parts.append(text[2:])
    named = [os.path.join(folder, os.path.expanduser(part)) for part in parts if part]
    for path in dict.fromkeys([*(expanded(word, folder) if word.text else ()), *named]):
        parent = os.path.dirname(path)
        # A name that is not there yet counts if it points into some other folder that is.
        if os.path.lexists(path) or (parent not in (folder, os.sep) and os.path.isdir(parent)):
            yield path


def _names_a_file(command: ShellCommand, folder: str) -> bool:
    operands = [word for word in command.words[1:] if not word.text.startswith("-")]
    if program_of(command) in ("grep", "rg", "fd"):
        operands = operands[1:]  # the first is what to look for
    return any(os.path.lexists(path) for word in operands for path in expanded(word, folder))


def findings(call: Call, policy: GateGrant, protected: ProtectedPaths) -> Iterator[GateFinding]:
    """Yield each way in which a call breaks the policy, the most basic first."""
    if call.kind == "inert":
        return
    is_granted = any(fnmatchcase(name, tool) for name in call.names for tool in policy.tools)
    # kenning's own tools go by the role's handle.
    if not is_granted and call.kind != "kenning":
        yield lacking("tool_not_granted", f"this role may not use {call.tool}", "tools")
    if (accesses := call.accesses()) is None:
        message = f"the gate can't tell which files this call of {call.tool} would touch"
        yield GateFinding("path_undeterminable", message, "Name the file or folder plainly.")
    for access in accesses or ():
        yield from _check_access(access, policy, protected)
    yield from filter(None, (check_address(address, policy) for address in call.addresses()))
    if call.kind == "shell":
        yield from _check_line(call, policy, protected)


def _check_access(
    access: PathAccess, policy: GateGrant, protected: ProtectedPaths
) -> Iterator[GateFinding]:
    if "\0" in access.path:
        yield GateFinding("path_undeterminable", "the path holds a NUL", "Name the file plainly.")
    elif finding := touches_the_gate(access, protected) or check_path(access, policy, protected):
        yield finding


def _check_line(call: Call, policy: GateGrant, protected: ProtectedPaths) -> Iterator[GateFinding]:
    line = call.argument("command").strip()
    grants = {pattern: grant_of(pattern) for pattern in policy.bash_allow}
    if line in grants and grants[line] is None:
        return
    workdir = absolute(call.argument("workdir", "dir_path", "cwd") or os.curdir, call.folder)
    folders = [os.path.realpath(workdir)]
    try:
        if not (steps := steps_of(line)):
            raise OpaqueError("no command")
        for step in steps:
            if isinstance(step, Redirect):
                for path in (match for start in folders for match in expanded(step.target, start)):
                    yield from _check_access(PathAccess(path, step.writes), policy, protected)
            elif program_of(step) in ("cd", "pushd", "popd"):
                entered = _entered(step, folders)
                yield from _check_cd(entered, policy, protected)
                folders = list(dict.fromkeys(folders + entered))
            else:
                granted = [grant for grant in grants.values() if grant]
                yield from _check_command(step, granted, folders, policy, protected)
    except OpaqueError as error:
        yield GateFinding(
            "command_undeterminable",
            f"the gate can't tell what a line with {error} would do",
            "Write plain commands, with each value spelled out.",
        )


def accesses_in(call: Call) -> Iterator[PathAccess]:
    """Yield each path that a call names, as far as the gate can tell."""
    yield from call.accesses() or ()
    if call.kind != "shell":
        return
    folders = [absolute(call.argument("workdir", "dir_path", "cwd") or os.curdir, call.folder)]
    with suppress(OpaqueError):
        for step in steps_of(call.argument("command").strip()):
            if isinstance(step, Redirect):
                paths = (path for folder in folders for path in expanded(step.target, folder))
                yield from (PathAccess(path, step.writes) for path in paths)
            elif program_of(step) in ("cd", "pushd", "popd"):
                folders = list(dict.fromkeys(folders + _entered(step, folders)))
            else:
                for folder in folders:
                    yield from accesses_of(step, step.words, folder)
                    is_open = step.texts[:2] in _GIT_SEARCHES and not _names_a_file(step, folder)
                    if is_open and (checkout := find_checkout(folder)):
                        yield PathAccess(checkout.top)


def _entered(command: ShellCommand, folders: list[str]) -> list[str]:
    program, *rest = command.words
    is_plain = program.text == "cd" and len(rest) == 1 and not rest[0].pattern
    if not is_plain or rest[0].text.startswith("-") or len(folders) > _MOST_FOLDERS:
        raise OpaqueError("such a change of folder")
    paths = [os.path.join(folder, rest[0].text) for folder in folders]
    return [os.path.realpath(form) for path in paths for form in (path, os.path.normpath(path))]


def _check_cd(
    folders: list[str], policy: GateGrant, protected: ProtectedPaths
) -> Iterator[GateFinding]:
    """Check a `cd`. It needs no grant, to the role's own folder or to one that it may read."""
    homes = (protected.root, os.path.realpath(absolute(policy.workdir, protected.root)))
    for folder in folders:
        if folder not in homes and os.path.isdir(folder):
            yield from _check_access(PathAccess(folder), policy, protected)


def _check_command(
    command: ShellCommand,
    grants: list[ShellCommand],
    folders: list[str],
    policy: GateGrant,
    protected: ProtectedPaths,
) -> Iterator[GateFinding]:
    tried = (free_words(command, grant) for grant in grants)
    fitting = [words for words in tried if words is not None]
    if not fitting:
        message = f"this role may not run `{' '.join(command.texts)[:200]}`"
        yield lacking("command_not_granted", message, "bash_allow")
    # What the host spelled out in a grant, it has granted.
    words = min(fitting, key=len, default=list(command.words))
    for folder in folders:
        for access in accesses_of(command, words, folder):
            yield from _check_access(access, policy, protected)
    for address in addresses_in(command, words):
        if finding := check_address(address, policy):
            yield finding
