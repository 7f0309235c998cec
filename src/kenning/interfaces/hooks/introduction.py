"""The lines that open a conversation: what memory holds, when to ask it, and when to add to it."""

from collections import Counter

from kenning.interfaces.hooks.briefing import Briefing
from kenning.store.inventory import inventory

_ADVICE = (
    "Before you fix a bug, change behaviour, choose a design or ask the user, call kenning's"
    ' `recall` tool (or run `kenning recall "QUESTION"`) with the subject, file or error: it may'
    " be settled already. `read` opens the handle in any label."
)
_RECORDING = (
    "When the user settles a decision that outlasts this task, call kenning's `remember` tool once,"
    " with its `reason`, what was `rejected`, and their exact words as `quote`."
)


def introduce_memory(briefing: Briefing) -> None:
    """Give no advice to ask an empty memory, since that would waste a call."""
    held: Counter[str] = Counter()
    for store in briefing.stores():
        held.update(inventory(store.view, briefing.event.conversation)._asdict())
    nouns = {
        "conversations": "earlier conversation",
        "facts": "fact",
        "pages": "page",
        "files": "document",
    }
    parts = [
        f"{held[kind]:,} {noun}" if held[kind] == 1 else f"{held[kind]:,} {noun}s"
        for kind, noun in nouns.items()
        if held[kind]
    ]
    if held["has_commits"]:
        parts.append("the commit history")
    lines = []
    if parts:
        listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
        lines.append(
            f"This project's memory holds {listed}: decisions, their reasons and failed attempts"
            f" that the code doesn't show.\n{_ADVICE}"
        )
    workspace = briefing.workspace
    hears_user = not (briefing.event.agent or workspace.caller.role)
    if hears_user and workspace.location.scope == "project":
        lines.append(_RECORDING)
    if lines:
        briefing.introduce("\n".join(lines))
