"""The request and result types of views, and their templates, which escape all but `Markup`."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime
from typing import NamedTuple, TypeVar
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from kenning.interfaces.web.diff_rows import read_diff, word_changes
from kenning.interfaces.web.log_rows import statement_of
from kenning.model.errors import InvalidError
from kenning.model.identity import now
from kenning.text.dates import local_day, local_time, local_today
from kenning.text.encoding import storable
from kenning.text.languages import languages_among
from kenning.text.terms import terms_of
from kenning.workspace.workspace import Workspace

Choice = TypeVar("Choice", bound=str)

PAGE_SIZE = 50
STATIC = os.path.join(os.path.dirname(__file__), "static")
#: Scripts without spaces are indexed in pairs of characters, so those are tried one at a time.
_WORD = re.compile(
    r"([\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]|[^\W_\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]+)"
)
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))
_RECENT_DAYS = 7
_SPEAKERS = {"user": "User", "assistant": "Agent", "tool": "Tool"}
_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


class SiteRequest(NamedTuple):
    workspace: Workspace
    query: Mapping[str, str]
    #: What every address of the site starts with.
    root: str

    def text(self, name: str) -> str:
        return self.query.get(name, "")

    def number(self, name: str, default: int = 0) -> int:
        given = self.text(name)
        if given and not (given.isascii() and given.isdigit() and len(given) < 16):
            raise InvalidError("invalid_input", f"{name} must be a whole number, not {given!r}")
        return int(given) if given else default

    def choice(self, name: str, choices: tuple[Choice, ...]) -> Choice | None:
        given = self.text(name)
        chosen = next((choice for choice in choices if choice == given), None)
        if given and chosen is None:
            raise InvalidError(
                "invalid_input", f"{name} must be one of {', '.join(choices) or 'none'}"
            )
        return chosen


class Screen:
    """A template, and the values that it shows."""

    def __init__(self, template: str, /, **values: object) -> None:
        self.template = template
        self.values = values


View = Callable[[SiteRequest], Screen]


def render(screen: Screen, **frame: object) -> str:
    return storable(_templates.get_template(screen.template).render(frame | screen.values))


def address(path: str, /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path


@pass_context
def _url(context: Context, path: str, /, **query: object) -> str:
    """Build an address in the same store as the current view."""
    return address(context["root"] + path, **{"scope": context["query"].get("scope")} | query)


def _marked(text: str, terms: Collection[str]) -> Markup:
    """Highlight the words of `text` that match a query's terms."""
    wanted = {*terms, *(character for term in terms if not term.isascii() for character in term)}
    languages = languages_among(terms)
    return Markup().join(
        Markup("<mark>{}</mark>").format(piece)
        if position % 2 and not wanted.isdisjoint(terms_of(piece, languages))
        else piece
        for position, piece in enumerate(_WORD.split(text))
    )


def _below_heading(passage: str, title: str) -> str:
    """Drop a passage's heading if the result's title already shows it."""
    first, _, rest = passage.partition("\n")
    is_repeated = first.startswith("#") and title.endswith(first.lstrip("#").strip())
    return rest.lstrip("\r\n") if is_repeated else passage


def _with_code(message: str) -> Markup:
    """Render the backticked parts of a message as code."""
    return Markup().join(
        Markup("<code>{}</code>").format(piece) if position % 2 else piece
        for position, piece in enumerate(message.split("`"))
    )


def _ago(timestamp: str) -> str:
    try:
        seconds = (datetime.now(UTC) - datetime.fromisoformat(timestamp)).total_seconds()
    except (ValueError, TypeError):  # a transcript may date its turns in any way
        return timestamp[:10]
    if not -60 < seconds < _RECENT_DAYS * 86400:
        return local_day(timestamp)
    for unit, size in _UNITS:
        if seconds >= size:
            return f"{_counted(int(seconds // size), unit)} ago"
    return "just now"


def _long_day(timestamp: str) -> str:
    day = local_time(timestamp).date()
    named = {0: "Today", 1: "Yesterday"}.get((local_today() - day).days)
    return named or f"{day:%A}, {day.day} {day:%B %Y}"


def _counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _words(code: str) -> str:
    return code.replace("_", " ").replace("-", " ")


_templates.globals.update(url=_url, word_changes=word_changes, now=now, PAGE_SIZE=PAGE_SIZE)
_templates.filters.update(
    marked=_marked,
    below_heading=_below_heading,
    with_code=_with_code,
    ago=_ago,
    day=local_day,
    long_day=_long_day,
    clock=lambda timestamp: f"{local_time(timestamp):%H:%M}",
    statement=statement_of,
    speaker=lambda name: _SPEAKERS.get(name, name),
    counted=_counted,
    words=_words,
    read_diff=read_diff,
)
