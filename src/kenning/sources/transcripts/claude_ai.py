"""Claude.ai's export. An edited message starts a branch, and the latest branch is read."""

from collections.abc import Iterable, Iterator

from kenning.sources.transcripts.events import Dialogue, Event, Said, Unknown
from kenning.sources.transcripts.exports import exported
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.rows import Row, lineage, rows_in, string, text_in

_ROLES = {"human": "user", "assistant": "assistant"}


def recognise(file: File) -> Iterator[Dialogue] | None:
    records = exported(file, r'"chat_messages"\s*:\s*\[', r'"uuid"\s*:')
    return None if records is None else map(_dialogue, records)


def _dialogue(record: Row) -> Dialogue:
    session, title = record.get("uuid"), record.get("name")
    return Dialogue("claude.ai", session, _events(record), title, is_one_of_many=True)


def _events(record: Row) -> Iterator[Event]:
    for message in _latest_branch(record):
        role = _ROLES.get(string(message.get("sender")))
        # `text` repeats the blocks, with whatever was injected among them.
        blocks = rows_in(message.get("content"))
        text = text_in(blocks, "text") if blocks else string(message.get("text"))
        time = message.get("created_at") or record.get("created_at")
        if role:
            yield Said(message.get("uuid"), role, text, time, is_typed=True)
        else:
            yield Unknown(message.get("sender"))


def _latest_branch(record: Row) -> Iterable[Row]:
    messages = rows_in(record.get("chat_messages"))
    nodes = {string(message.get("uuid")): message for message in messages}
    if not any(message.get("parent_message_uuid") in nodes for message in messages):
        return messages  # older exports have no tree
    leaf = record.get("current_leaf_message_uuid")
    if leaf not in nodes:
        leaf = max(reversed(nodes), key=lambda id: string(nodes[id].get("created_at")))
    return lineage(nodes, leaf, "parent_message_uuid")
