"""A conversation's turns, as they may be shown."""

from kenning.model.conversation import Turn, read_turns
from kenning.model.entities import Source
from kenning.store.veils import remembered_content, shown_content
from kenning.store.view import View
from kenning.text.secrets import mask_secrets


def turns_of(view: View, source: Source) -> list[Turn]:
    """A turn that was withdrawn is still in its place, and has no text."""
    return list(read_turns(shown_content(view, source)))


def unmasked_turns_of(view: View, source: Source) -> list[Turn]:
    """For a hook, which has no time to mask turns that it won't show. It calls `masked_turn`."""
    return list(read_turns(remembered_content(view, source)))


def masked_turn(turn: Turn) -> Turn:
    return turn._replace(text=mask_secrets(turn.text))
