"""The history in Cursor's `state.vscdb`: a record for each chat, and one for each bubble."""

import os
from collections.abc import Iterator
from glob import glob

from kenning.model.codec import dig
from kenning.model.errors import KenningError
from kenning.sources.transcripts.cells import Cells
from kenning.sources.transcripts.events import Dialogue, Did, Event, Said, Unknown, session_of
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.rows import Row, local_path, row_of, rows_in, string
from kenning.sources.transcripts.tools import call_of, ended, status_among
from kenning.store.foreign import ForeignDatabase, live_database

_TABLE = "cursorDiskKV"
_FROM_PERSON, _FROM_AGENT = 1, 2


def recognise(file: File) -> Iterator[Dialogue] | None:
    with live_database(file.path, file.name) as database:
        return _dialogues(file) if database.has(_TABLE, "key", "value") else None


def _dialogues(file: File) -> Iterator[Dialogue]:
    folders = _folders_of_chats(os.path.join(os.path.dirname(file.path), "..", "workspaceStorage"))
    with live_database(file.path, file.name) as database:
        for key in database.values_starting(_TABLE, "key", "composerData:"):
            id = key.partition(":")[2]
            cells = Cells(file, id)
            chat = cells.record(_cell(database, _TABLE, key)) or {}
            place = dig(chat, "workspaceIdentifier", "uri")
            folder = local_path(dig(place, "fsPath") or dig(place, "path")) or folders.get(id)
            parent = dig(chat, "subagentInfo", "parentComposerId")
            events = _events(_bubbles(database, cells, id, chat), chat, is_subagent=bool(parent))
            session = session_of(id, parent)
            yield Dialogue("cursor", session, events, chat.get("name"), folder, is_one_of_many=True)


def _cell(database: ForeignDatabase, table: str, key: str) -> object:
    return next((row.get("value") for row in database.rows(table, key=key)), None)


def _folders_of_chats(storage: str) -> dict[str, str | None]:
    """Map chat ids to folders. Older versions record that only in each folder's database."""
    folders: dict[str, str | None] = {}
    for name in glob("*", root_dir=storage):
        about = os.path.join(storage, name, "workspace.json")
        state = os.path.join(storage, name, "state.vscdb")
        try:
            folder = local_path(File(about, about, lambda *_: None).json().get("folder"))
            with live_database(state, state) as database:
                listing = row_of(_cell(database, "ItemTable", "composer.composerData"))
        except (OSError, KenningError):
            continue
        chats = rows_in(listing.get("allComposers"))
        folders |= {string(chat.get("composerId")): folder for chat in chats}
    return folders


def _bubbles(database: ForeignDatabase, cells: Cells, id: str, chat: Row) -> Iterator[Row]:
    if inline := rows_in(chat.get("conversation")):
        yield from inline
        return
    for header in rows_in(chat.get("fullConversationHeadersOnly")):
        bubble = cells.record(_cell(database, _TABLE, f"bubbleId:{id}:{header.get('bubbleId')}"))
        if bubble is not None:
            yield header | bubble


def _events(bubbles: Iterator[Row], chat: Row, *, is_subagent: bool) -> Iterator[Event]:
    time = chat.get("createdAt")
    for bubble in bubbles:
        own, text = bubble.get("bubbleId"), string(bubble.get("text"))
        time = bubble.get("createdAt") or dig(bubble, "timingInfo", "clientRpcSendTime") or time
        if bubble.get("type") == _FROM_PERSON:
            if not is_subagent and not bubble.get("isSimulatedMsg"):
                yield Said(own, "user", text, time, is_typed=True)
        elif bubble.get("type") == _FROM_AGENT:
            yield Said(own, "assistant", "" if bubble.get("isThought") else text, time)
            for did in _work(row_of(bubble.get("toolFormerData"))):
                yield did._replace(time=time)
        else:
            yield Unknown(bubble.get("type"))


def _work(tool: Row) -> list[Did]:
    arguments = row_of(tool.get("rawArgs")) | row_of(tool.get("params"))
    call = call_of(tool.get("toolCallId"), tool.get("name"), arguments)
    result = row_of(tool.get("result"))
    if not call or result.get("rejected") or tool.get("status") not in ("completed", "error"):
        return []
    status = status_among(result, "exitCodeV2", "exitCode")
    return ended(call, string(result.get("output")), status, tool["status"] == "error" or None)
