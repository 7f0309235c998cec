"""A conversation's turns, and the form in which a source holds them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from json.encoder import encode_basestring as _quoted

from kenning.model.records import NamedTuple

#: The role of a command that was run, or of an edit. Only a prompt has the role `user`.
WORK = "tool"
#: The roles of what is no part of a dialogue, and stands by itself.
RECORDS = ("commit", "event")
#: How the importers begin a call that the person refused, and a plan that they approved.
REFUSED_CALL, APPROVED_PLAN = "Refused call: ", "Approved plan:"
_LONGEST_CALL = 200
_LONGEST_ERROR = 600
#: A turn's first fields are its own. The rest are mostly those of the turns around it.
_OWN_FIELDS = 5


class Turn(NamedTuple):
    """One thing that a person or an agent said, or did.

    A command's text is `$ COMMAND` on one line. If it failed, the next says so, then the error.
    """

    id: str
    role: str
    text: str
    #: Its line in the transcript that it came from, or its position if that has no lines.
    line: int
    ts: str | None = None
    speaker: str | None = None
    cwd: str | None = None
    branch: str | None = None
    #: The files that it changed, named from the top of their project.
    files: Sequence[str] | None = None
    #: These two are None where the host doesn't record how a command ended.
    has_failed: bool | None = None
    exit_status: int | None = None
    #: True if a person is known to have typed it. Only then can it verify a fact.
    is_typed: bool | None = None
    #: The conversation was rewound just before this turn, taking back the turns from this time on.
    rewinds_to: str | None = None
    #: For a commit: the ids of the rebased, amended or squashed commits that it is a copy of.
    replaces: Sequence[str] | None = None
    #: For a revert: the commits that it undoes, if they aren't those that its message names.
    reverts: Sequence[str] | None = None
    #: On a turn without text, among commits: what has become of earlier ones, by their ids.
    fates: Mapping[str, str] | None = None

    @property
    def blank(self) -> "Turn":
        """This turn without its content, to keep the numbering when it is withdrawn."""
        return Turn(self.id, self.role, "", self.line, self.ts, rewinds_to=self.rewinds_to)

    @property
    def command(self) -> str | None:
        is_command = self.role == WORK and self.text.startswith("$ ")
        return self.text.partition("\n")[0].removeprefix("$ ") if is_command else None

    @property
    def abridged(self) -> str:
        """Its text for someone who reads the conversation: of work, only the start."""
        if self.role != WORK:
            return self.text
        call, _, result = self.text.partition("\n")
        return f"{_cut(call, _LONGEST_CALL)}\n{_cut(result, _LONGEST_ERROR)}".strip()

    @property
    def error(self) -> str | None:
        return "\n".join(self.text.split("\n")[2:]) if self.has_failed else None


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def write_turns(turns: Iterable[Turn]) -> bytes:
    """Encode turns as chat JSON Lines, the stored form for every host."""
    return "".join(map(_line_of, turns)).encode()


def _line_of(turn: Turn) -> str:
    """Write what `_as_json` would, in a third of the time if the turn is of the usual shape."""
    id, role, text, line, ts = turn.id, turn.role, turn.text, turn.line, turn.ts
    try:
        time = "" if ts is None else f', "ts": {_quoted(ts)}'
        return (
            f'{{"id": {_quoted(id)}, "role": {_quoted(role)}, "text": {_quoted(text)},'
            f' "line": {line:d}{time}{_ending(*turn[_OWN_FIELDS:])}\n'
        )
    except (TypeError, ValueError):  # as for a list, which can't be looked up
        return _as_json(Turn._fields, turn) + "\n"


@lru_cache(maxsize=64, typed=True)
def _ending(*values: object) -> str:
    written = _as_json(Turn._fields[_OWN_FIELDS:], values)
    return "}" if written == "{}" else f", {written[1:]}"


def _as_json(names: Iterable[str], values: Iterable[object]) -> str:
    row = {name: value for name, value in zip(names, values, strict=True) if value is not None}
    return json.dumps(row, ensure_ascii=False)


def without_typed_marks(content: bytes) -> bytes:
    """Drop `is_typed` from encoded turns. Within a string, these quotes would be escaped."""
    return content.replace(b', "is_typed": true', b"")


def read_turns(content: bytes) -> Iterator[Turn]:
    for row in json.loads(b"[%b]" % b",".join(content.splitlines())):
        yield Turn._make(map(row.get, Turn._fields))
