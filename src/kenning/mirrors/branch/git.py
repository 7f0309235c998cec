"""Git's plumbing, one process for any number of objects. No work tree or index is touched."""

import getpass
import io
import os
import shlex
import subprocess
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from kenning.mirrors.git_process import run_git
from kenning.model.errors import StoreError
from kenning.text.command_lines import split_command
from kenning.text.printable import one_line
from kenning.text.secrets import mask_secrets

PLAIN_FILE = "100644"

#: Objects stay loose, so that an erasure can remove them without touching anything else.
_OPTIONS = ("-c", "fastimport.unpackLimit=1000000", "-c", "fetch.unpackLimit=1000000")
_SCRATCH_REF = b"refs/kenning/scratch"
#: How long an unattended Git may take to hear from a remote, and to do anything else.
CONTACT_SECONDS, WORK_SECONDS = 30.0, 900.0
#: An empty GIT_ASKPASS also overrides `core.askPass` and SSH_ASKPASS.
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
_BATCH_OPTIONS = {"ssh": "-o BatchMode=yes", "plink": "-batch", "tortoiseplink": "-batch"}


class TreeEntry(NamedTuple):
    mode: str
    object: str
    size: int


class Git:
    def __init__(self, top: str, *options: str) -> None:
        self.top = top
        self._options = (*_OPTIONS, *options)
        #: Nobody is there to answer, so nothing may ask for credentials or wait without end.
        self.is_unattended = False

    def attempt(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        try:
            if self.is_unattended:
                return self._unattended(arguments, stdin)
            may_prompt = os.isatty(0) or "GIT_TERMINAL_PROMPT" in os.environ
            variables = {} if may_prompt else {"GIT_TERMINAL_PROMPT": "0"}
            return run_git(self.top, *self._options, *arguments, stdin=stdin, variables=variables)
        except FileNotFoundError:
            hint = "Install Git, or put it on the PATH."
            raise StoreError("git_failed", "there is no program git", hint=hint) from None

    def _unattended(
        self, arguments: tuple[str, ...], stdin: bytes
    ) -> subprocess.CompletedProcess[bytes]:
        seconds = CONTACT_SECONDS if arguments[0] == "ls-remote" else WORK_SECONDS
        try:
            return run_git(
                self.top,
                *(*self._options, "-c", "credential.interactive=false", *arguments),
                stdin=stdin,
                variables=_NO_PROMPTS | self._ssh_in_batch_mode,
                timeout=seconds,
                without_terminal=True,
            )
        except TimeoutError:
            message = f"git {arguments[0]} didn't finish in {seconds:g} seconds"
            raise StoreError("git_failed", message) from None

    @cached_property
    def _ssh_in_batch_mode(self) -> dict[str, str]:
        """The person's own SSH command, with the option that stops it from asking."""
        configured = run_git(self.top, *self._options, "config", "core.sshCommand").stdout
        command = os.environ.get("GIT_SSH_COMMAND") or os.fsdecode(configured).strip()
        command = command or shlex.quote(os.environ.get("GIT_SSH") or "ssh")
        with suppress(ValueError, LookupError):
            program = os.path.basename(split_command(command)[0]).lower().removesuffix(".exe")
            return {"GIT_SSH_COMMAND": f"{command} {_BATCH_OPTIONS[program]}"}
        return {}

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        done = self.attempt(*arguments, stdin=stdin)
        if done.returncode:
            raise failure(arguments[0], done)
        return done.stdout

    def lines(self, *arguments: str, stdin: bytes = b"") -> list[str]:
        return self.run(*arguments, stdin=stdin).decode(errors="replace").splitlines()

    @cached_property
    def author(self) -> str:
        """`Name <address>`, as the person's own commits have it."""
        ident = self.attempt("var", "GIT_AUTHOR_IDENT").stdout.decode(errors="replace")
        with suppress(OSError, KeyError):
            ident = ident or f"{getpass.getuser()} <>"
        return ident.rpartition(">")[0] + ">" if ident else "unknown <>"

    def files(self, commit: str) -> dict[str, TreeEntry]:
        files = {}
        for row in self.run("ls-tree", "-r", "-l", "-z", commit).split(b"\0")[:-1]:
            about, _, name = row.partition(b"\t")
            mode, _, object, size = about.decode().split()
            length = int(size) if size.isdecimal() else 0
            files[name.decode(errors="surrogateescape")] = TreeEntry(mode, object, length)
        return files

    def contents(self, objects: Iterable[str]) -> dict[str, bytes]:
        """Read those of these objects that exist. A name may also be `COMMIT:PATH`."""
        names = list(dict.fromkeys(objects))
        if not names:
            return {}
        stream = io.BytesIO(self.run("cat-file", "--batch", stdin=_listed(names)))
        contents = {}
        for name in names:
            if (size := stream.readline().split()[-1]).isdigit():
                contents[name] = stream.read(int(size) + 1)[:-1]
        return contents

    def objects(self, tips: Iterable[str], *more: str) -> list[str]:
        """List the objects reachable from `tips`. A partial clone doesn't fetch missing ones."""
        options = ("--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any")
        return self.lines("rev-list", *options, "--stdin", *more, stdin=_listed(tips))

    def commit(self, files: Mapping[str, str | bytes], parent: str | None, message: str) -> str:
        """Write a commit without moving a ref. Each file is an object id, or new content."""
        stream = [
            b"commit %b\nmark :1\n" % _SCRATCH_REF,
            f"committer {self.author} {int(time.time())} +0000\n".encode(),
            _data(message.encode()),
            f"from {parent}\ndeleteall\n".encode() if parent else b"",
        ]
        for name, file in files.items():
            path = name.replace("\\", "\\\\").replace('"', '\\"')
            is_new = isinstance(file, bytes)
            stream.append(f'M {PLAIN_FILE} {"inline" if is_new else str(file)} "{path}"\n'.encode())
            stream += [_data(file)] if isinstance(file, bytes) else []
        stream.append(b"\nget-mark :1\nreset %b\n\ndone\n" % _SCRATCH_REF)
        return self.lines("fast-import", "--quiet", "--done", stdin=b"".join(stream))[0]

    def remove_loose(self, objects: Iterable[str]) -> None:
        [folder] = self.lines("rev-parse", "--git-path", "objects")
        for object in objects:
            path = os.path.join(self.top, folder, object[:2], object[2:])
            with suppress(FileNotFoundError):
                if os.name == "nt":  # where a file that is read-only can't be removed
                    os.chmod(path, 0o600)
                os.remove(path)


def failure(command: str, done: subprocess.CompletedProcess[bytes]) -> StoreError:
    said = mask_secrets((done.stderr + done.stdout).decode(errors="replace"))
    return StoreError("git_failed", f"git {command} failed: {one_line(said, 1000)}")


def _listed(names: Iterable[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)
