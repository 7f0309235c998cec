"""The files of the memory branch: a header between `---` lines, then the document's own text.

Each line of a header is `name: JSON`, which is YAML too. A revision's id is a hash of its whole
file, which has a random salt in it. So a changed file is noticed, and an id that outlives its file
leaves nothing to check a guess against.
"""

import json
import os
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from kenning.markdown.keys import key_problem
from kenning.model.citation import is_relative
from kenning.model.codec import checked_table, plain, typed
from kenning.model.entities import Actor, Format, Provenance, Tombstone
from kenning.model.identity import now, sha256
from kenning.text.encoding import storable

_NAME = re.compile(r"(facts|sources)/(?:fact|source)_[0-9a-f]{12}\.md|(pages)/(?s:.+)\.md")
_TOMBSTONE_NAME = re.compile(r"erased/(erasure_[0-9a-f]{12})\.md")
_OPENING = re.compile(rb'---\nrevision: "([0-9a-f]{16})"\n')
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")
_LONGEST_AUTHOR = 200


class Quote(NamedTuple):
    """A citation that carries its text, and so needs no source."""

    path: str
    lines: tuple[int, ...]
    text: str
    #: The hash of the whole source.
    source: str | None = None
    #: With this, the lines are not those of a file in the project.
    turn_id: str | None = None
    role: str | None = None

    @property
    def key(self) -> tuple[object, ...]:
        """The quote's identity, which is the same in every store."""
        return self.path, self.lines, self.text


class SharedFact(NamedTuple):
    kind: str
    provenance: Provenance
    actor: Actor
    created_at: str
    #: Whose words they are, if not the author's of this revision.
    said_by: str | None = None
    subject: str | None = None
    valid_from: str | None = None
    #: Set once it has been replaced.
    valid_to: str | None = None
    replaced_by: str | None = None
    expires_at: str | None = None
    model: str | None = None
    quotes: tuple[Quote, ...] = ()
    body: bytes = b""


class SharedPage(NamedTuple):
    body: bytes = b""


class SharedSource(NamedTuple):
    path: str
    title: str
    format: Format
    body: bytes = b""


class SharedTurn(NamedTuple):
    """A line in the body of a shared conversation."""

    id: str
    role: str
    text: str
    line: int
    ts: str | None = None
    speaker: str | None = None


Content = SharedFact | SharedPage | SharedSource
_CONTENTS: dict[str, type[Content]] = {
    "facts": SharedFact,
    "pages": SharedPage,
    "sources": SharedSource,
}


class _Stamp(NamedTuple):
    author: str
    at: str
    salt: str
    follows: tuple[str, ...] = ()
    withdrawn: bool = False


class BranchRecord(NamedTuple):
    """One revision of one document."""

    name: str
    #: Every revision that it takes into account, and then its own.
    revisions: tuple[str, ...]
    author: str
    #: None for a fact that was forgotten, or a page that was removed.
    content: Content | None
    file: bytes

    @property
    def revision(self) -> str:
        return self.revisions[-1]

    @property
    def needs(self) -> str | None:
        """The name of the file that this record refers to, if any."""
        successor = self.content.replaced_by if isinstance(self.content, SharedFact) else None
        return fact_name(successor) if successor else None


def fact_name(id: str) -> str:
    return f"facts/{id}.md"


def page_name(key: str) -> str:
    return f"pages/{key}.md"


def tombstone_name(tombstone: Tombstone) -> str:
    return f"erased/{tombstone.id}.md"


def split_name(name: str) -> tuple[str, str]:
    """The kind of a file's document, and its id or key."""
    folder, _, rest = name.partition("/")
    return folder.removesuffix("s"), rest.removesuffix(".md")


def new_record(
    name: str, follows: tuple[str, ...], author: str, content: Content | None
) -> BranchRecord:
    """Build a record and parse it back, raising ValueError if a teammate would refuse it."""
    author = "".join(char if char.isprintable() else " " for char in author[:_LONGEST_AUTHOR])
    stamp = _Stamp(author, now(), os.urandom(16).hex(), follows, content is None)
    fields = plain(stamp) | plain(content._replace(body=b"") if content else {})
    fields = {
        field: value
        for field, value in fields.items()
        if field != "body" and value is not False and value != []
    }
    return read_record(name, _serialise(name, fields, content.body if content else b""))


def tombstone_file(tombstone: Tombstone) -> bytes:
    fields = {"created_at": tombstone.created_at, "revisions": list(tombstone.revisions)}
    return _serialise(tombstone_name(tombstone), fields, b"")


def read_file(name: str, file: bytes) -> BranchRecord | Tombstone:
    """Parse and check a file of the branch. A ValueError says what is wrong with it."""
    if match := _TOMBSTONE_NAME.fullmatch(name):
        tombstone: Tombstone = _shape(Tombstone, _parse(name, file)[1] | {"id": match[1]})
        _check_times(tombstone.created_at)
        return tombstone
    return read_record(name, file)


def read_record(name: str, file: bytes) -> BranchRecord:
    match = _NAME.fullmatch(name)
    if match is None or storable(name) != name:
        raise ValueError("no file of a memory branch has such a name")
    if match[2] and (problem := key_problem(split_name(name)[1])):
        raise ValueError(f"it can't be a page's name: {problem}")
    revision, fields, body = _parse(name, file)
    stamp = _shape(_Stamp, {key: fields.pop(key) for key in _Stamp._fields if key in fields})
    _check_author(stamp.author)
    content = None
    if not stamp.withdrawn:
        content = _shape(_CONTENTS[match[1] or match[2]], fields)._replace(body=body)
        _check(content)
    return BranchRecord(name, (*stamp.follows, revision), stamp.author, content, file)


def turns_in(body: bytes) -> list[SharedTurn]:
    return [_shape(SharedTurn, _json(line, "a turn")) for line in body.splitlines()]


def _check(content: Content) -> None:
    if isinstance(content, SharedFact):
        _check_times(content.created_at, content.valid_from, content.valid_to, content.expires_at)
        if content.said_by is not None:
            _check_author(content.said_by)
        if storable(statement := content.body.decode()) != statement:
            raise ValueError("its statement has characters that can't be stored")
        for quote in content.quotes:
            _check_path(quote.path)
            if len(quote.lines) != 2 or not quote.lines[0] <= quote.lines[1] < 2**31:
                raise ValueError(f"{list(quote.lines)} is not a range of lines")
    elif isinstance(content, SharedSource):
        _check_path(content.path)
        if content.format == "conversation":
            _check_times(*(turn.ts for turn in turns_in(content.body)), is_exact=False)


def _check_author(author: str) -> None:
    if not author.isprintable() or not 0 < len(author) <= _LONGEST_AUTHOR:
        raise ValueError(f"its author must be one line of up to {_LONGEST_AUTHOR} characters")


def _check_path(path: str) -> None:
    """Refuse a path outside the project, since recall reads the files that a fact cites."""
    if not is_relative(path):
        raise ValueError(f"the path {path!r} leads out of the project")


def _check_times(*times: str | None, is_exact: bool = True) -> None:
    for time in (moment for moment in times if moment is not None):
        datetime.fromisoformat(time)
        if is_exact and not _TIME.fullmatch(time):
            raise ValueError(f"{time!r} is not a time in UTC with milliseconds")


def _serialise(name: str, fields: dict[str, Any], body: bytes) -> bytes:
    rest = "".join([*_header(fields), "---\n"]).encode() + body
    return f'---\nrevision: "{_revision(name, rest)}"\n'.encode() + rest


def _header(fields: dict[str, Any]) -> Iterator[str]:
    for name, value in fields.items():
        if name == "quotes":
            yield f"{name}:\n"
            yield from (f"  - {json.dumps(quote, ensure_ascii=False)}\n" for quote in value)
        else:
            yield f"{name}: {json.dumps(value, ensure_ascii=False)}\n"


def _parse(name: str, file: bytes) -> tuple[str, dict[str, Any], bytes]:
    opening = _OPENING.match(file)
    if opening is None:
        raise ValueError("it doesn't start with a header that gives its revision")
    rest = file[opening.end() :]
    if _revision(name, rest) != opening[1].decode():
        raise ValueError("it doesn't match its revision, so it was edited or renamed by hand")
    header, _, body = rest.partition(b"\n---\n")
    fields: dict[str, Any] = {}
    for number, line in enumerate(header.replace(b"quotes:\n", b"").split(b"\n"), start=3):
        if line.startswith(b"  - "):
            fields.setdefault("quotes", []).append(_json(line[4:], "a quote"))
            continue
        field, _, value = line.partition(b": ")
        if field in (b"quotes", b"body"):
            raise ValueError(f"line {number} has no place in a header")
        fields[field.decode()] = _json(value, f"line {number}")
    return opening[1].decode(), fields, body


def _revision(name: str, rest: bytes) -> str:
    return sha256(name.encode(errors="replace") + b"\0" + rest)[:16]


def _json(text: bytes, what: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError(f"{what} is not JSON") from None


def _shape(kind: Any, data: Any) -> Any:
    data = checked_table(kind, data)
    if any(storable(text) != text for text in _texts(data)):
        raise ValueError("it has characters that can't be stored")
    return typed(kind, data)


def _texts(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, list | dict):
        for element in data.values() if isinstance(data, dict) else data:
            yield from _texts(element)
