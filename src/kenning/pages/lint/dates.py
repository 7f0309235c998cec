"""Dates in front matter that a filter or a sort would get wrong, since both compare text."""

import json
import re
from collections.abc import Iterator

from kenning.pages.lint.issue import Issue, warning
from kenning.store.pages import Described

_YEAR = r"(?:19|20)\d\d"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_SPELLINGS = (
    rf"(?!{_YEAR}-\d\d-\d\d){_YEAR}[-/]\d\d?[-/]\d\d?",  # with dots it may be a version
    rf"\d\d?[-/.]\d\d?[-/.]{_YEAR}",
    rf"{_MONTH} {_DAY},? {_YEAR}",
    rf"{_DAY}[ -]{_MONTH},?[ -]{_YEAR}",
)
_UNCLEAR = re.compile(
    rf"(?:\w+day, |\w{{3}}, )?(?:{'|'.join(_SPELLINGS)})(?:,?[ T]\d\d?:.*)?", re.I
)


def date_issues(described: Described) -> Iterator[Issue]:
    for name, value in json.loads(described.fields).items():
        if isinstance(value, str) and _UNCLEAR.fullmatch(value):
            message = f"{value!r} is filtered and sorted as text; write it as YYYY-MM-DD"
            yield warning("unclear_date", described.slug, name, message)
