"""Dates in questions and in transcripts."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import cache

from kenning.model.errors import InvalidError
from kenning.model.identity import timestamp
from kenning.model.records import NamedTuple

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTH_NUMBERS = {
    name: number for number, month in enumerate(MONTHS, start=1) for name in (month, month[:3])
} | {"sept": 9}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_TIME_WORDS = frozenset(
    {"yesterday", "today", "tomorrow", "tonight", "ago", "last", "next", "recently", "since"}
    | {"weekend", *WEEKDAYS, *_UNIT_DAYS, *(unit + "s" for unit in _UNIT_DAYS)}
    | set(MONTHS) - {"may"}
)
_AS_KEPT = r"\d{4}-\d\d-\d\dT(?!24)\d\d:\d\d:\d\d\.\d{3}Z"
_NO_TIME = "T00:00:00.000Z"
_COUNT = r"\d{9,}(\.\d+)?|\d\.\d+e\+\d+"
#: The mail parser takes far more, but ignores what it doesn't know, such as PM or CET.
_MAIL_DATE = r"(\w{3}, )?\d\d? [A-Za-z]+ \d{4} \d\d:\d\d(:\d\d)? ([-+]\d{4}|GMT|UTC)"
_WORD = re.compile(r"\d{4}-\d\d-\d\d|[a-z0-9]+")

#: The zone of the client that a server is answering. None stands for this process's own.
_ZONE: ContextVar[timezone | None] = ContextVar("zone", default=None)


class Period(NamedTuple):
    """Days, both ends included."""

    first: date
    last: date


class TimeRange(NamedTuple):
    """Stored times, both ends included. An end that is None is open."""

    since: str | None = None
    until: str | None = None

    @classmethod
    def of_days(cls, period: Period) -> "TimeRange":
        """From the start of the first of these local days to the end of the last."""
        first = datetime.combine(period.first, time.min)
        return cls(_stored(first), _stored(datetime.combine(period.last, time.max)))

    @property
    def is_bounded(self) -> bool:
        return bool(self.since or self.until)

    @property
    def utc_days(self) -> tuple[int, int]:
        """The numbers of the UTC days that may hold such a time, with a day to spare each way."""
        first = date.fromisoformat(self.since[:10]) if self.since else date.min
        last = date.fromisoformat(self.until[:10]) if self.until else date.max
        return max(first.toordinal() - 1, 1), last.toordinal() + 1

    def holds(self, stored: str) -> bool:
        if stored.endswith(_NO_TIME):
            stored = _stored(local_time(stored))
        return (self.since or "") <= stored <= (self.until or stored)

    def within(self, other: "TimeRange") -> "TimeRange":
        starts = filter(None, (self.since, other.since))
        ends = filter(None, (self.until, other.until))
        return TimeRange(max(starts, default=None), min(ends, default=None))


ALL_TIME = TimeRange()


def parse_time(value: object) -> str | None:
    """Read ISO 8601, a mail's date, or a count since 1970. A time without a zone is UTC."""
    if isinstance(value, bool) or not isinstance(value, (str, int, float)):
        return None
    try:
        if isinstance(value, str) and _as_kept().fullmatch(value):
            datetime.fromisoformat(value)  # which raises if there is no such day
            return value
        text = str(value).strip()
        moment = _counted_time(float(text)) if re.fullmatch(_COUNT, text) else _written_time(text)
        return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError, OSError):
        return None


@cache
def _as_kept() -> re.Pattern[str]:
    return re.compile(_AS_KEPT, re.ASCII)


def _counted_time(count: float) -> datetime:
    """Read a Unix time. Its size tells seconds from milli-, micro- and nanoseconds."""
    per_second = next((scale for scale in (1, 1e3, 1e6) if count <= 1e11 * scale), 1e9)
    return datetime.fromtimestamp(count / per_second, UTC)


def _written_time(text: str) -> datetime:
    if re.fullmatch(_MAIL_DATE, text):
        from email.utils import parsedate_to_datetime

        return parsedate_to_datetime(text)
    return datetime.fromisoformat(re.sub(r" ?(UTC|GMT)$", "", text.upper().replace("/", "-")))


def read_moment(text: str, name: str, *, is_end: bool = False) -> str:
    """Parse a date, a time or an offset such as 30d. A bare date is its day's start or end.

    Someone has typed it, so without a zone it is local time.
    """
    if (offset := _duration(text)) is not None:
        return timestamp(datetime.now(UTC) + offset)
    moment = parse_time(text)
    if moment is None:
        raise InvalidError(
            "invalid_input",
            f"{name} must be like 2031-04-09, 2031-04-09T14:00 or 30d, not {text!r}",
        )
    if re.fullmatch(_COUNT, text.strip()):
        return moment
    written = _written_time(text.strip())
    is_date = len(text.strip()) <= len("2031-04-09")
    return _stored(datetime.combine(written, time.max) if is_end and is_date else written)


def read_range(since: str | None, until: str | None) -> TimeRange:
    """Parse `--since` and `--until`: each a date, a time, an age such as 7d, or named days."""
    asked = TimeRange(
        None if since is None else _range_end(since, "--since", is_end=False),
        None if until is None else _range_end(until, "--until", is_end=True),
    )
    if asked.since and asked.until and asked.since > asked.until:
        raise InvalidError("invalid_input", f"--since {since} is after --until {until}")
    return asked


def _range_end(text: str, name: str, *, is_end: bool) -> str | None:
    if (age := _duration(text)) is not None:
        return timestamp(datetime.now(UTC) - age)
    if parse_time(text) is not None:
        return read_moment(text, name, is_end=is_end)
    from kenning.text.periods import named_period

    period, other_words = named_period(f"in {text}", local_today())
    if period is None or set(other_words) - {"in"}:
        message = f"{name} must be like 2031-04-09, 2031-04-09T14:00, 7d or yesterday, not {text!r}"
        raise InvalidError("invalid_input", message)
    days = TimeRange.of_days(period)
    return days.until if is_end else days.since


def _duration(text: str) -> timedelta | None:
    match = re.fullmatch(r"(\d{1,5})([hdw])", text.strip())
    return match and timedelta(hours=int(match[1]) * {"h": 1, "d": 24, "w": 168}[match[2]])


def _stored(moment: datetime) -> str:
    """Write a time as it is stored. One without a zone is local."""
    try:
        return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=_ZONE.get()))
    except (OverflowError, OSError, ValueError):  # at the calendar's ends, or before 1970
        return timestamp(moment.replace(tzinfo=UTC))


@contextmanager
def in_zone(utc_offset_minutes: int | None) -> Iterator[None]:
    """Take local time to be this far ahead of UTC, while answering a client."""
    zone = None
    if utc_offset_minutes is not None:
        if abs(utc_offset_minutes) >= 24 * 60:
            raise InvalidError("invalid_input", "a time zone is less than 24 hours from UTC")
        zone = timezone(timedelta(minutes=utc_offset_minutes))
    token = _ZONE.set(zone)
    try:
        yield
    finally:
        _ZONE.reset(token)


def local_today() -> date:
    return datetime.now(_ZONE.get()).date()


def local_time(stored: str) -> datetime:
    """Convert a stored time to the user's zone, as it is now set.

    A date that came without a time is stored as midnight in UTC. It is that date in every zone.
    """
    moment = datetime.fromisoformat(stored)
    try:
        if stored.endswith(_NO_TIME):
            return moment.replace(tzinfo=_ZONE.get()).astimezone(_ZONE.get())
        return moment.astimezone(_ZONE.get())
    except (OverflowError, OSError, ValueError):  # at the calendar's ends, or before 1970
        return moment


def local_day(stored: str) -> str:
    """Give the user's day of a stored time, as `2031-04-09`."""
    return local_clock(stored)[:10]


def local_clock(stored: str) -> str:
    """Give a stored time on the user's clock, as `2031-04-09 14:00:00`. Other text stays."""
    try:
        return local_time(stored).isoformat(" ")[:19]
    except ValueError:
        return stored


def without_dates(question: str) -> str:
    """Remove numbers and words of time from a question."""
    words = [word for word in question.lower().split() if not word[0].isdigit()]
    dated = _TIME_WORDS.union(MONTH_NUMBERS)
    return " ".join(word for word in words if word.strip("?.,!") not in dated)


def periods_in(question: str, today: date) -> list[Period]:
    """The periods that a question names: `8 May 2023`, `in June`, `2023-05-08`, `yesterday`."""
    words = ["", "", *_WORD.findall(question.lower()), "", ""]
    periods = []
    for position in range(2, len(words) - 2):
        around = words[position - 2 : position + 3]
        try:
            periods += _calendar_periods(around, today) or _relative_periods(around, today)
        except (ValueError, OverflowError):
            continue  # such as 2031-02-31
    return periods


def _calendar_periods(around: list[str], today: date) -> list[Period]:
    second_before, before, word, after, second_after = around
    if "-" in word:
        return [Period(date.fromisoformat(word), date.fromisoformat(word))]
    if (year := _year(word)) and before in ("in", "during"):
        return [Period(date(year, 1, 1), date(year, 12, 31))]
    month = MONTH_NUMBERS.get(word)
    if month is None:
        return []
    day = _day(after) or _day(second_before if before == "of" else before)
    year = _year(after) or (_year(second_after) if _day(after) else None)
    if not day and not year and before not in ("in", "during", "last", "of", "early", "late"):
        return []  # "may" and "march" are verbs too
    # Without a year, any of the last few will do.
    years = [year] if year else range(today.year - 4, today.year + 1)
    if day:
        days = []
        for candidate in years:
            with suppress(ValueError):  # most years have no 29 February
                days.append(date(candidate, month, day))
        return [Period(moment, moment) for moment in days]
    return [
        Period(
            date(candidate, month, 1),
            date(candidate + month // 12, month % 12 + 1, 1) - timedelta(1),
        )
        for candidate in years
    ]


def _relative_periods(around: list[str], today: date) -> list[Period]:
    second_before, before, word, _, _ = around
    if word in ("today", "yesterday"):
        oldest = newest = int(word == "yesterday")
    elif word in WEEKDAYS and before in ("last", "on"):
        oldest = newest = (today.weekday() - WEEKDAYS.index(word) - 1) % 7 + 1
    elif word in ("week", "month") and before in ("this", "last"):
        oldest, newest = _UNIT_DAYS[word] * (2 if before == "last" else 1), 0
    elif word == "ago" and second_before.isdecimal() and before.rstrip("s") in _UNIT_DAYS:
        unit = _UNIT_DAYS[before.rstrip("s")]
        middle = int(second_before) * unit
        oldest, newest = middle + unit // 2, middle - unit // 2
    else:
        return []
    return [Period(today - timedelta(oldest), today - timedelta(newest))]


def _day(word: str) -> int | None:
    digits = word[:-2] if word.endswith(("st", "nd", "rd", "th")) else word
    return int(digits) if len(digits) <= 2 and digits.isdecimal() else None


def _year(word: str) -> int | None:
    return int(word) if len(word) == 4 and word.isdecimal() and "1970" <= word <= "2100" else None
