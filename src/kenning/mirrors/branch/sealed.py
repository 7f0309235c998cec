"""The personal branch, whose records only the holders of one key can read or write.

Each record is encrypted, and bound to its file's name and its branch. A seal lists every file with
its object, so none can be added, dropped or exchanged for an older one. All that is left to someone
without the key is to damage the branch, or to put back a whole earlier state.

The branch is kept in a repository of its own in the store's folder, so that no push from the
project's can carry it. That repository is only a cache.
"""

import hashlib
import hmac
import json
import os
import shutil
import stat
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from kenning.mirrors.branch.branch import Branch
from kenning.mirrors.branch.git import Git
from kenning.model.errors import InvalidError
from kenning.model.identity import now

FOLDER_NAME = "personal.git"
BRANCH_PREFIX = "kenning-personal/"
KEY_BYTES = 32

_FORMAT = 1
_SEAL = "SEAL"
_NONCE_BYTES = 12
#: Ciphertext doesn't compress, and nothing else in this repository needs its objects loose.
_OPTIONS = (
    *("--git-dir=.", "-c", "core.compression=0", "-c", "pack.window=0"),
    *("-c", "fastimport.unpackLimit=100", "-c", "fetch.unpackLimit=100"),
    *("-c", "gc.autoDetach=false", "-c", "core.logAllRefUpdates=false"),
)


class PersonalKey:
    """The secret that a person's machines have in common."""

    def __init__(self, secret: bytes) -> None:
        from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

        self._naming = hmac.digest(secret, b"kenning names", "sha256")
        self._cipher = ChaCha20Poly1305(hmac.digest(secret, b"kenning records", "sha256"))

    def name(self, *parts: object) -> str:
        """A name that is the same on every machine, and means nothing without the key."""
        return hmac.digest(self._naming, json.dumps(parts).encode(), "sha256")[:16].hex()

    @property
    def branch_prefix(self) -> str:
        return f"{BRANCH_PREFIX}{self.name('key')[:8]}/"

    def encrypt(self, content: bytes, place: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, zlib.compress(content), place.encode())

    def decrypt(self, file: bytes, place: str) -> bytes:
        """Raise ValueError unless this key encrypted the file for this place."""
        from cryptography.exceptions import InvalidTag

        try:
            packed = self._cipher.decrypt(file[:_NONCE_BYTES], file[_NONCE_BYTES:], place.encode())
        except InvalidTag:
            raise ValueError("it wasn't written with this key") from None
        return zlib.decompress(packed)


class SealedContent(NamedTuple):
    """One entity, in a form that is the same on every machine."""

    kind: str
    #: None if it has been removed.
    fields: dict[str, Any] | None = None
    #: How it stands on the team's branch, if it is shared there too.
    team: dict[str, Any] | None = None
    is_erased: bool = False
    #: It is a page that its machine's settings keep from the team.
    is_withheld: bool = False
    body: bytes = b""


class SealedRecord(NamedTuple):
    name: str
    #: Every revision that it takes into account, and then its own.
    revisions: tuple[str, ...]
    content: SealedContent


class SealedFile(NamedTuple):
    revision: str
    object: str


class SealedTree(NamedTuple):
    """What the branch holds at one commit. Listing it decrypts nothing but the seal."""

    tip: str | None
    files: dict[str, SealedFile]
    sealed_at: str | None = None


class SealedBranch:
    def __init__(self, folder: str, name: str, key: PersonalKey, remote: str) -> None:
        self.key, self.name, self._remote = key, name, remote
        self.transport = cache_branch(folder, name)
        self._git = self.transport.git

    def fetch(self) -> str | None:
        _ensure_cache(self._git.top)
        return self.transport.fetch(self._remote)

    def tree(self, tip: str | None) -> SealedTree:
        """List a commit's records, once its seal has been checked."""
        if tip is None:
            return SealedTree(None, {})
        objects = {path: entry.object for path, entry in self._git.files(tip).items()}
        seal = objects.pop(_SEAL, None)
        try:
            file = self._git.contents([seal])[seal] if seal else b""
            version, digest, time = json.loads(self.key.decrypt(file, self._place(_SEAL)))[:3]
        except (ValueError, KeyError):
            raise self._damaged("has no seal that was made with your key") from None
        if version != _FORMAT:
            message = "a newer kenning wrote the personal branch"
            raise InvalidError("invalid_branch", message, hint="Upgrade on this machine too.")
        if not hmac.compare_digest(digest, _digest(objects)):
            raise self._damaged("has been changed by someone without your key")
        files = {}
        for path, object in objects.items():
            name, _, revision = path.replace("/", "").partition(".")
            files[name] = SealedFile(revision, object)
        return SealedTree(tip, files, time)

    def read(self, tree: SealedTree, names: Iterable[str]) -> dict[str, SealedRecord]:
        files = {name: tree.files[name] for name in names}
        contents = self._git.contents(file.object for file in files.values())
        records = {}
        for name, (revision, object) in files.items():
            try:
                opened = self.key.decrypt(contents[object], self._place(_path(name, revision)))
            except (ValueError, KeyError):
                raise self._damaged("has a record that can't be read") from None
            header, _, body = opened.partition(b"\n")
            revisions, *content = json.loads(header)
            records[name] = SealedRecord(
                name, tuple(revisions), SealedContent._make([*content, body])
            )
        return records

    def push(
        self,
        old: str | None,
        kept: Mapping[str, SealedFile],
        written: Iterable[SealedRecord],
        *,
        afresh: bool,
    ) -> str | None:
        """Replace the commit `old`, and return the new one. None if another machine came first."""
        objects = {_path(name, file.revision): file.object for name, file in kept.items()}
        files: dict[str, str | bytes] = dict(objects)
        for name, revisions, content in written:
            path = _path(name, revisions[-1])
            header = json.dumps([revisions, *content[:-1]]).encode()
            files[path] = file = self.key.encrypt(header + b"\n" + content.body, self._place(path))
            objects[path] = hashlib.sha1(b"blob %d\0%b" % (len(file), file)).hexdigest()
        seal = json.dumps([_FORMAT, _digest(objects), now()]).encode()
        files[_SEAL] = self.key.encrypt(seal, self._place(_SEAL))
        commit = self._git.commit(files, None if afresh else old, "Sync")
        if not self.transport.push(self._remote, old, commit):
            return None
        self._git.run("update-ref", self.transport.tracking(self._remote), commit)
        self._git.attempt("gc", "--quiet", "--prune=now" if afresh else "--auto")
        return commit

    def _place(self, path: str) -> str:
        return f"{self.name}:{path}"

    def _damaged(self, problem: str) -> InvalidError:
        return InvalidError(
            "invalid_branch",
            f"the personal branch {problem}",
            hint="Nothing was applied. See who else can push there. A sync with --personal"
            " --rewrite writes the branch anew, and your other machines then add what they have.",
        )


def cache_branch(folder: str, name: str) -> Branch:
    """A branch in the store's own repository, which is made if it is missing."""
    _ensure_cache(folder)
    return Branch(folder, name, *_OPTIONS)


def _ensure_cache(folder: str) -> None:
    if not os.path.exists(os.path.join(folder, "HEAD")):
        empty_cache(folder)
        os.makedirs(folder, mode=0o700)
        Git(folder).run("init", "--quiet", "--bare", "--template=", "--object-format=sha1")


def empty_cache(folder: str) -> None:
    """Delete all that was fetched. The next sync fetches what the remote has then."""
    with suppress(FileNotFoundError):
        os.remove(os.path.join(folder, "HEAD"))
    for top, _, names in os.walk(folder):
        for name in names:  # Windows can't remove a file that is read-only
            os.chmod(os.path.join(top, name), stat.S_IRUSR | stat.S_IWUSR)
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)


def _path(name: str, revision: str) -> str:
    return f"{name[:2]}/{name[2:]}.{revision}"


def _digest(objects: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(sorted(objects.items())).encode()).hexdigest()
