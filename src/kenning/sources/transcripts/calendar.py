"""iCalendar files. Each event, to-do and journal entry is a turn; a repeating one is given once."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any

from icalendar import Calendar

from kenning.model.errors import InvalidError
from kenning.sources.transcripts.events import Dialogue, Event, Said, Unknown
from kenning.sources.transcripts.file import File

_ENTRIES = ("VEVENT", "VTODO", "VJOURNAL")


def recognise(file: File) -> list[Dialogue]:
    # Trailing spaces are dropped, except before a folded line, where they count.
    text = re.sub(r"(?<![ \t])[ \t]+\n(?![ \t])", "\n", file.text())
    try:
        calendars = Calendar.from_ical(text.strip().encode(), multiple=True)
    except (ValueError, LookupError, TypeError) as error:
        message = f"{file.name} is not a valid calendar: {error}"
        raise InvalidError("invalid_input", message) from error
    if not calendars:
        raise InvalidError("invalid_input", f"{file.name} is a calendar without END:VCALENDAR")
    entries = [entry for calendar in calendars for entry in calendar.subcomponents]
    return [Dialogue("calendar", None, _events(entries, text), calendars[0].get("X-WR-CALNAME"))]


def _events(entries: list[Any], text: str) -> Iterator[Event]:
    opening = re.compile(f"BEGIN:(?:{'|'.join(_ENTRIES)})", re.I)
    lines = (number for number, line in enumerate(text.split("\n"), 1) if opening.match(line))
    for entry in entries:
        if entry.name in _ENTRIES:
            yield _said(entry, next(lines, None))
        elif entry.name != "VTIMEZONE":
            yield Unknown(entry.name)


def _said(entry: Any, line: int | None) -> Said:
    start = _time(entry, "DTSTART") or _time(entry, "DUE")
    rule = entry.get("RRULE")
    details = {
        "When": start,
        "Repeats": rule.to_ical().decode() if hasattr(rule, "to_ical") else None,
        "Where": entry.get("LOCATION"),
        "With": ", ".join(_names(entry.get("ATTENDEE"))),
        "Status": "cancelled" if entry.get("STATUS") == "CANCELLED" else None,
    }
    labelled = [f"{label}: {value}" for label, value in details.items() if value]
    parts = [entry.get("SUMMARY"), *labelled, entry.get("DESCRIPTION")]
    text = "\n".join(map(str, filter(None, parts)))
    id = " ".join(map(str, filter(None, [entry.get("UID"), _time(entry, "RECURRENCE-ID")])))
    organiser = next(iter(_names(entry.get("ORGANIZER"))), None)
    return Said(id, "event", text, start, organiser, line=line)


def _time(entry: Any, name: str) -> str | None:
    try:
        moment = entry.decoded(name, None)
    except ValueError:
        return None
    return moment.isoformat() if isinstance(moment, date) else None


def _names(people: Any) -> list[str]:
    listed = people if isinstance(people, list) else [people] if people else []
    return [str(person.params.get("CN") or person).removeprefix("mailto:") for person in listed]
