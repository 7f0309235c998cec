"""Recover what was typed from the prompts that OpenCode stores.

Version 1 stores a custom command's expanded template with no mark, so it is recognised by the
command's own file.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from kenning.sources.transcripts.events import Event, Said

#: How the templates of `/init` and `/review` start.
_BUILT_IN = (
    "Please analyze this codebase and create an AGENTS.md",
    "Create or update `AGENTS.md` for this repository",
    "You are a code reviewer. Your job is to review code changes",
)
_PLACEHOLDER = re.compile(r"(\$ARGUMENTS|\$\d+|!`[^`]+`)")
#: A template with fewer characters of its own could match a prompt by chance.
_SHORTEST_TEMPLATE = 12


def as_typed(events: Iterable[Event], folder: str) -> Iterator[Event]:
    """Replace each prompt by the words that were typed for it, in a session held in `folder`."""
    for event in events:
        if isinstance(event, Said) and event.role == "user":
            yield event._replace(text=_typed(event.text.strip(), folder))
        else:
            yield event


def _typed(text: str, folder: str) -> str:
    if text.startswith(_BUILT_IN):
        return ""
    for name, template in _templates(folder):
        if (words := _arguments(text, template)) is not None:
            return f"/{name} {words}" if words else ""
    # `opencode run` puts quotes around an argument that has spaces.
    if " " in text and re.fullmatch(r'(?s)"(?:\\"|[^"])*+"', text):
        return text[1:-1].replace('\\"', '"')
    return text


def _arguments(text: str, template: str) -> str | None:
    """The words that filled a template's placeholders, or None if `text` didn't come from it."""
    pieces = _PLACEHOLDER.split(template)
    if len("".join(pieces[::2]).strip()) < _SHORTEST_TEMPLATE or not text.startswith(pieces[0]):
        return None
    rest, words = text.removeprefix(pieces[0]), []
    for placeholder, following in zip(pieces[1::2], pieces[2::2], strict=True):
        end = rest.find(following) if following else len(rest)
        if end < 0:
            return None
        if placeholder.startswith("$"):
            words.append(rest[:end].strip())
        rest = rest[end + len(following) :]
    # The arguments of a template without placeholders are appended to it.
    return " ".join(dict.fromkeys([*words, rest.strip()])).strip()


@lru_cache(maxsize=64)
def _templates(folder: str) -> list[tuple[str, str]]:
    """List the names and templates of the commands that the project and the user have."""
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    projects = [Path(folder), *Path(folder).parents] if os.path.isabs(folder) else []
    templates = []
    for place in (*(project / ".opencode" for project in projects), Path(settings, "opencode")):
        with suppress(OSError, ValueError):
            for path in filter(Path.is_file, sorted(place.glob("command*/**/*.md"))):
                body = re.sub(r"(?s)\A---\n.*?\n---\n", "", path.read_text("utf-8", "replace"))
                templates.append((path.stem, body.strip()))
    return templates
