"""The text of the generated files."""

from collections.abc import Collection
from itertools import groupby

from kenning.markdown.keys import portable
from kenning.model.entities import Fact, Page, Source
from kenning.model.log import LIVE
from kenning.store import log, pages
from kenning.store.guides import guide_text
from kenning.store.pages import PageInfo
from kenning.store.view import View
from kenning.text.printable import one_line
from kenning.text.secrets import mask_live_secrets

_NOTICE = "<!-- kenning generates this file, and writes over any edit to it. -->"
_LOGGED_OPERATIONS = 100
_ENTRY = "- [["
_ESCAPES = str.maketrans({"<": "&lt;", "[": "&#91;", "]": "&#93;", "|": "&#124;"})


def raw_path(source: Source) -> str:
    """Return the path of a source's raw copy, or "" for a conversation, which has none."""
    if source.format == "conversation":
        return ""
    name = source.origin.replace("\\", "/").rpartition("/")[2]
    return f"raw/sources/{source.id}--{portable(name)}"


def guides(live: View) -> dict[str, str]:
    return {"schema.md": guide_text(live, "schema"), "purpose.md": guide_text(live, "purpose")}


def summaries(live: View) -> dict[str, str]:
    """Render the log and overview, which every commit changes. Their size is bounded."""
    operations = [
        f"- {entry.created_at} {entry.intent.action} {_text(entry.intent.target)}"
        for entry in log.recent(live.database, LIVE, _LOGGED_OPERATIONS)
    ]
    counts = [f"- {kind.__name__}s: {live.count(kind)}" for kind in (Source, Page, Fact)]
    return {
        "wiki/log.md": _file("Log", ["The latest operations, newest first.", "", *operations]),
        "wiki/overview.md": _file("Overview", [*counts, "", guide_text(live, "purpose").rstrip()]),
    }


def index(live: View, old: str | None = None, changed_keys: Collection[str] = ()) -> str:
    """Render the wiki's index. Given the old one, only the changed pages are read."""
    if old is None:
        entries = [_entry(page) for page in pages.describe_all(live)]
    else:
        stale = {_ENTRY + _link_target(key) for key in changed_keys}
        lines = (line for line in old.split("\n") if line.startswith(_ENTRY))
        entries = [line for line in lines if line[: line.index("|")] not in stale]
        changed = filter(None, (live.first(Page, key=key) for key in changed_keys))
        entries += [_entry(pages.describe(live, page.id)) for page in changed]
    body = []
    for folder, listed in groupby(sorted(sorted(entries), key=_folder), key=_folder):
        body += [f"## {folder.capitalize() or 'Top level'}", "", *listed, ""]
    return _file("Index", body[:-1])


def _entry(described: PageInfo) -> str:
    link = f"{_ENTRY}{_link_target(described.page.key)}|{_text(described.title)}]]"
    return f"{link}: {_text(described.summary)}" if described.summary else link


def _link_target(key: str) -> str:
    return key.translate(_ESCAPES).replace("\n", "&#10;")


def _folder(entry: str) -> str:
    return entry[len(_ENTRY) : max(entry.find("/", 0, entry.index("|")), 0)]


def _text(text: str) -> str:
    return one_line(mask_live_secrets(text), 300).translate(_ESCAPES)


def _file(title: str, lines: list[str]) -> str:
    return "\n".join([_NOTICE, "", f"# {title}", "", *lines, ""])
