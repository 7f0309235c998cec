"""ChatGPT's export. Each conversation is a tree, and the branch that was last shown is read."""

from collections.abc import Iterator

from kenning.model.codec import dig
from kenning.sources.transcripts.events import Dialogue, Event, Said, Unknown
from kenning.sources.transcripts.exports import exported
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.rows import Row, lineage, row_of

_MESSAGE_TYPES = ("text", "multimodal_text")
_OTHER_TYPES = (
    *("code", "execution_output", "model_editable_context", "reasoning_recap", "system_error"),
    *("tether_browsing_display", "tether_quote", "thoughts", "user_editable_context"),
)
_HOST_FLAGS = ("is_visually_hidden_from_conversation", "is_user_system_message")


def recognise(file: File) -> Iterator[Dialogue] | None:
    records = exported(file, r'"mapping"\s*:\s*\{', r'"author"\s*:\s*\{', r'"create_time"\s*:')
    return None if records is None else map(_dialogue, records)


def _dialogue(record: Row) -> Dialogue:
    session = record.get("conversation_id") or record.get("id") or str(record.get("create_time"))
    return Dialogue("chatgpt", session, _events(record), record.get("title"), is_one_of_many=True)


def _events(record: Row) -> Iterator[Event]:
    nodes = row_of(record.get("mapping"))
    leaf = record.get("current_node")
    if leaf not in nodes:
        leaf = max(
            nodes, key=lambda id: dig(nodes[id], "message", "create_time") or 0, default=None
        )
    for node in lineage(nodes, leaf, "parent"):
        message = row_of(node.get("message"))
        role, kind = dig(message, "author", "role"), dig(message, "content", "content_type")
        is_hidden = any(dig(message, "metadata", flag) for flag in _HOST_FLAGS)
        if role not in ("user", "assistant") or is_hidden:
            continue
        if kind in _MESSAGE_TYPES and message.get("recipient") in (None, "all"):
            text = "\n\n".join(filter(None, map(_words, dig(message, "content", "parts") or ())))
            time = message.get("create_time") or record.get("create_time")
            yield Said(message.get("id") or node.get("id"), role, text, time, is_typed=True)
        elif kind not in _MESSAGE_TYPES + _OTHER_TYPES:
            yield Unknown(kind)


def _words(part: object) -> str | None:
    if dig(part, "content_type") == "audio_transcription":
        part = dig(part, "text")
    return part if isinstance(part, str) else None
