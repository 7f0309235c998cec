"""The exact days that a question names, and whether it only asks what was done on them.

`dates.periods_in` is loose on purpose, since it only lifts matches. This decides what is listed.
"""

import math
import re
from collections.abc import Callable
from datetime import date, timedelta

from kenning.text.dates import MONTH_NUMBERS, WEEKDAYS, Period

_COUNTS = {"a": 1, "couple": 2, "few": 3, "several": 5} | {
    word: number
    for number, word in enumerate(
        ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), start=1
    )
}
_UNIT_DAYS = {"day": 1, "week": 7, "fortnight": 14, "month": 30, "year": 365}
_COUNT = rf"(?:a )?(\d{{1,4}}|{'|'.join(_COUNTS)})(?: of)?"
_UNIT = f"({'|'.join(_UNIT_DAYS)})s?"
_MONTH = f"({'|'.join(MONTH_NUMBERS)})"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"((?:19|20)\d\d)"
_RECENT_DAYS = 7
_LONGEST_QUESTION = 200

#: A question about what was done has one of these words, and besides them only the next ones.
_DOING = """
    do did done doing work worked working happen happened happening change changed changes ship
    shipped land landed finish finished accomplish accomplished achieve achieved discuss discussed
    talk talked summarize summarise summary recap timeline standup activity progress up busy
    commits committed built fixed tasks sessions conversations
"""
_FILLER = """
    what whats which i we you ive weve youve s ve me us my our have has had was were been be is get
    got on in at over during for to about of the a an all and so far with from between here there
    this that project repo repository codebase together things stuff everything again please can
    could would tell remind show list give write quick short brief briefly exactly hey hi ok okay
    going went go made make morning afternoon evening earlier
"""
_ASKING = """
    what whats which summarize summarise summary recap timeline standup remind show list tell
"""


def period_of_work_question(question: str, today: date) -> Period | None:
    """Give the days of a question such as "what did I do last week". Any other has none."""
    if len(question) > _LONGEST_QUESTION:
        return None
    words = set(_words(question).split())
    if words.isdisjoint(_ASKING.split()) or words.isdisjoint(_DOING.split()):
        return None
    allowed = {*f"{_DOING} {_FILLER} {_ASKING}".split()}
    # Most questions have a subject, which spares a hook the milliseconds of compiling the forms.
    spelt = " ".join(["since", *_FORMS])
    if not all(word[0].isdigit() or word.removesuffix("s") in spelt for word in words - allowed):
        return None
    period, other_words = named_period(question, today)
    return period if set(other_words) <= allowed else None


def named_period(text: str, today: date) -> tuple[Period | None, list[str]]:
    """Give the days from the first that a text names to the last, and the text's other words."""
    rest = _words(text)
    periods = []
    for pattern, read in _FORMS.items():
        while match := re.search(rf"(?<!\S)(since (?:the )?)?(?:{pattern})(?!\S)", rest):
            try:
                period = read(today, *match.groups()[1:])
            except (ValueError, OverflowError):  # such as 31 February
                return None, rest.split()
            periods.append(period._replace(last=today) if match[1] else period)
            rest = rest[: match.start()] + rest[match.end() :]
    if not periods:
        return None, rest.split()
    firsts, lasts = zip(*periods, strict=True)
    return Period(min(firsts), max(lasts)), rest.split()


def _words(text: str) -> str:
    return " ".join(re.findall(r"\d{4}-\d\d(?:-\d\d)?|\w+", text.lower()))


def _one_day(day: date) -> Period:
    return Period(day, day)


def _number(word: str | None) -> int:
    return _COUNTS.get(word or "a") or int(word or 1)


def _month(year: int, month: int) -> Period:
    following = date(year + month // 12, month % 12 + 1, 1)
    return Period(date(year, month, 1), following - timedelta(1))


def _around(day: date, unit: str) -> Period:
    """The calendar's week, month or year that a day is in. A week starts on Monday."""
    if unit == "week":
        monday = day - timedelta(day.weekday())
        return Period(monday, monday + timedelta(6))
    if unit == "month":
        return _month(day.year, day.month)
    if unit == "year":
        return Period(date(day.year, 1, 1), date(day.year, 12, 31))
    return _one_day(day)


def _this_or_last(today: date, which: str, unit: str) -> Period:
    present = _around(today, unit)
    return present if which == "this" else _around(present.first - timedelta(1), unit)


def _past(today: date, count: str | None, unit: str) -> Period:
    return Period(today - timedelta(_number(count) * _UNIT_DAYS[unit]), today)


def _past_hours(today: date, hours: str) -> Period:
    return Period(today - timedelta(math.ceil(int(hours) / 24)), today)


def _ago(today: date, count: str, unit: str) -> Period:
    if count in ("couple", "few", "several"):
        return Period(_past(today, count, unit).first - timedelta(2 * _UNIT_DAYS[unit]), today)
    return _around(_past(today, count, unit).first, unit)


def _weekday(today: date, which: str | None, name: str) -> Period:
    days_back = (today.weekday() - WEEKDAYS.index(name)) % 7
    return _one_day(today - timedelta(days_back or (0 if which == "this" else 7)))


def _weekend(today: date) -> Period:
    saturday = today - timedelta((today.weekday() - WEEKDAYS.index("saturday")) % 7)
    return Period(saturday, saturday + timedelta(1))


def _named_day(today: date, month: str, day: str, year: str | None) -> Period:
    """Without a year, it is the last such day."""
    named = MONTH_NUMBERS[month], int(day)
    latest = today.year if named <= (today.month, today.day) else today.year - 1
    return _one_day(date(int(year or latest), *named))


def _named_month(today: date, month: str, year: str | None = None) -> Period:
    latest = today.year if MONTH_NUMBERS[month] <= today.month else today.year - 1
    return _month(int(year or latest), MONTH_NUMBERS[month])


#: The longer forms come first, since each takes its words out of the text.
_FORMS: dict[str, Callable[..., Period]] = {
    r"(\d{4}-\d\d-\d\d)": lambda _, day: _one_day(date.fromisoformat(day)),
    r"(\d{4})-(\d\d)": lambda _, year, month: _month(int(year), int(month)),
    f"{_DAY} (?:of )?{_MONTH}(?: {_YEAR})?": (
        lambda today, day, month, year: _named_day(today, month, day, year)
    ),
    f"{_MONTH} {_DAY}(?: {_YEAR})?": _named_day,
    f"{_MONTH} {_YEAR}": _named_month,
    # "may" and "march" are verbs too.
    f"(?:in|during|last|and|to|from|between|(?<=since )) ?{_MONTH}": _named_month,
    f"(?:in|during|(?<=since )) ?{_YEAR}": lambda _, year: _around(date(int(year), 1, 1), "year"),
    f"{_COUNT} {_UNIT} ago": _ago,
    f"(?:last|past|previous) {_COUNT} {_UNIT}": _past,
    r"(?:last|past) (\d\d?) hours": _past_hours,
    f"(?:the last|past) (){_UNIT}": _past,
    "(?:this|last|the) weekend": _weekend,
    "(this|last|previous) (week|month|year)": _this_or_last,
    f"(?:(this|last) )?({'|'.join(WEEKDAYS)})": _weekday,
    "day before yesterday": lambda today: _one_day(today - timedelta(2)),
    "yesterday": lambda today: _one_day(today - timedelta(1)),
    "last night": lambda today: Period(today - timedelta(1), today),
    "today|tonight|this (?:morning|afternoon|evening)": _one_day,
    "recently|lately": lambda today: Period(today - timedelta(_RECENT_DAYS), today),
}
