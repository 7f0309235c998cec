"""The two lines that open a conversation: what memory holds, and when to ask it."""

from collections import Counter

from kenning.interfaces.hooks.briefing import Briefing
from kenning.store.inventory import inventory

_ADVICE = (
    "Before you fix a bug, change behaviour, choose a design or ask the user, call kenning's"
    ' `recall` tool (or run `kenning recall "QUESTION"`) with the subject, file or error: it may'
    " be settled already. `read` opens the handle in any label."
)


def introduce_memory(briefing: Briefing) -> None:
    """Say nothing of an empty memory, since asking it would waste a call."""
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
    if parts:
        listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
        briefing.introduce(
            f"This project's memory holds {listed}: decisions, their reasons and failed attempts"
            f" that the code doesn't show.\n{_ADVICE}"
        )
