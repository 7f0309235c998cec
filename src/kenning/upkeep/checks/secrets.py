"""Find the secrets that a store holds, which readers see masked and only erasing removes."""

from collections.abc import Iterator

from kenning.model.check import Check
from kenning.model.conversation import read_turns
from kenning.model.entities import Fact, Page, Proposal, Source
from kenning.store import contents
from kenning.store.view import View
from kenning.text.encoding import decode, split_lines
from kenning.text.secrets import mask_result, mask_secrets
from kenning.text.secrets.files import mask_file
from kenning.workspace.workspace import Workspace

_PLACES_NAMED = 10
_REMEDY = (
    "Change each one, then give it to `kenning erase --text - --yes` on standard input."
    " `kenning erase ID --yes` removes a whole source, page or fact."
)


def check_secrets(workspace: Workspace) -> Iterator[Check]:
    """It never fails: a masked secret harms no reader, and some were stored on purpose."""
    live = workspace.live
    with live.database.reading():
        states = dict.fromkeys(version.state for version in contents.every_version(live.database))
        places = list(
            dict.fromkeys(filter(None, (_place_of_secret(live, state) for state in states)))
        )
    if not places:
        yield Check("secrets", True, "none found in the store")
        return
    named = "; ".join(places[:_PLACES_NAMED])
    if len(places) > _PLACES_NAMED:
        named += f"; and {len(places) - _PLACES_NAMED:,} more"
    yield Check("secrets", True, f"shown masked, but still stored in: {named}. {_REMEDY}", _REMEDY)


def _place_of_secret(live: View, state: object) -> str | None:
    if isinstance(state, Fact | Proposal):
        return state.id if mask_result(state) != state else None
    if not isinstance(state, Source | Page):
        return None
    content = live.content(state.content_hash)
    if isinstance(state, Page):
        text = decode(content).text
        return f"page {state.key}" if mask_result(text) != text else None
    if state.format == "conversation":
        lines = (turn.line for turn in read_turns(content) if mask_secrets(turn.text) != turn.text)
    else:
        stored = split_lines(decode(content).text)
        shown = split_lines(decode(mask_file(content, state.origin)).text)
        pairs = enumerate(zip(stored, shown, strict=False), 1)
        lines = (number for number, (line, masked) in pairs if line != masked)
    line = next(lines, None)
    return None if line is None else f"source {state.id} ({state.origin}:{line})"
