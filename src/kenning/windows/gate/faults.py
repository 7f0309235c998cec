"""Record calls that the gate failed to judge, outside the database, which may be the cause."""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime

from kenning.model.identity import now, timestamp
from kenning.model.records import NamedTuple
from kenning.workspace.location import Location


class GateFault(NamedTuple):
    at: str
    cause: str
    is_denied: bool


def note_fault(location: Location, cause: str, *, is_denied: bool) -> None:
    with suppress(OSError):
        os.makedirs(os.path.dirname(_path(location)), exist_ok=True)
        with open(_path(location), "ab", buffering=0) as file:
            file.write(json.dumps(GateFault(now(), cause, is_denied)).encode() + b"\n")


def faults_since(location: Location, moment: str) -> list[GateFault]:
    try:
        with open(_path(location), "rb") as file:
            lines, written = file.readlines(), os.fstat(file.fileno()).st_mtime
    except FileNotFoundError:
        return []
    faults, latest = [], timestamp(datetime.fromtimestamp(written, UTC))
    for line in reversed(lines):
        faults.append(_read(line, latest))
        latest = faults[-1].at
    return [fault for fault in reversed(faults) if fault.at >= moment]


def _read(line: bytes, latest: str) -> GateFault:
    """Parse a record. A torn one is given the latest time that it could have."""
    try:
        return GateFault(*json.loads(line))
    except (ValueError, TypeError):
        return GateFault(latest, "the record of a fault is torn", is_denied=False)


def _path(location: Location) -> str:
    return location.inside("hooks", "gate-faults.jsonl")
