"""Any file is refused by name or gives turns, and a log read in two goes gives the same ones."""

import json
from contextlib import contextmanager
from random import Random

from kenning import Memory
from kenning.model.conversation import read_turns
from kenning.model.errors import KenningError
from kenning.sources.local_store import source_store
from kenning.sources.reading import snapshots
from kenning.sources.transcripts.events import Log
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.importers import recognised
from kenning.sources.transcripts.runs import Reader
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.fuzzing.shapes import reshape
from tests.support import hosts

_CHAT = [
    {"id": "1", "role": "user", "text": hosts.RULE, "ts": hosts.TIME, "speaker": "A"},
    {"id": "2", "role": "assistant", "content": [{"type": "text", "text": "Done."}], "ts": 1e9},
]
_GEMINI_WHOLE = hosts.gemini()[0] | {"messages": hosts.gemini()[1:]}
_ROWS = [
    *(hosts.claude_code(), hosts.codex(), hosts.older_codex(), hosts.gemini(), hosts.pi()),
    *(hosts.cursor(), _CHAT, [_GEMINI_WHOLE], [[hosts.chatgpt()]], [[hosts.claude_ai()]]),
]
SEEDS = [hosts.lines(rows).encode() for rows in _ROWS] + [
    b"BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:1\nDTSTART;TZID=Europe/Oslo:20240301T100000\n"
    b"RRULE:FREQ=DAILY\nATTENDEE;CN=A:mailto:a@example.org\nSUMMARY:Ship\nEND:VEVENT\n"
    b"END:VCALENDAR\n",
    b"WEBVTT\n\n00:01.000 --> 00:02.000\n<v A>Ship &amp; <b>see</b>.\n",
    b"1\n00:00:01,000 --> 00:00:02,000\nShip it\n\n2\n00:00:02,000 --> 00:00:03,000\nnow.\n",
    b"commit " + b"a" * 40 + b"\nAuthor: A <a@example.org>\n"
    b"Date:   Fri Mar 1 10:00:01 2024 +0100\n\n    Ship it\n\nM\tsrc/app.py\n",
]
WORDS = ["\\ud83d", "\\u0000", "null", "NaN", "\ufeff", "\r", "<system-reminder>", "Exit code "]
_VALUES = [None, True, 0, -1, 1e308, float("nan"), 10**30, "", "\ud83d", "\0", "~", "{", "file://"]
_VALUES += [[], {}, [None], [[]], [{}], {"type": []}, "user", "0001-01-01T00:00+23:59", "a" * 300]


def mutated(data, seed):
    try:
        rows = [json.loads(line) for line in data.splitlines()]
        reshape(rows, Random(seed), _VALUES, ["type", "text", "content", "id", "$set", "messages"])
    except (ValueError, RecursionError):
        return None
    return hosts.lines(rows).encode()


def turns_in(runs):
    turns = [turn for run in runs if run.bookmark for turn in read_turns(run.content)]
    for turn in turns:
        assert all(isinstance(each, str) and each for each in (turn.id, turn.role, turn.text))
        assert "\0" not in turn.text
        assert turn.exit_status is None or isinstance(turn.exit_status, int)
    return turns


@contextmanager
def target(folder):
    Memory.open(folder).init()
    path = folder / "transcript.txt"

    def file_of(data):
        path.write_bytes(data)
        return File(str(path), path.name, lambda *_: None)

    def read_log(data, known=None):
        file = file_of(data)
        log = recognised(file)
        is_log = isinstance(log, Log)
        return list(Reader().runs_of_log(file, log, known)) if is_log else []

    def check(data):
        try:
            whole = list(snapshots(source_store(workspace), file_of(data), Reader()))
            first = read_log(data[: data.find(b"\n", len(data) // 2) + 1])
        except KenningError:
            return
        turns = turns_in(whole)
        if first and whole and first[0].host == whole[0].host:
            rest = read_log(data, first[-1].bookmark)
            assert turns_in(first + rest) == turns

    with Workspace(Caller(str(folder))) as workspace:
        yield check
