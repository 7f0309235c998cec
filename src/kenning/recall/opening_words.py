"""Quote the start of a turn, as a handoff or a list of episodes does."""

from kenning.recall.episodes import SourcedTurn
from kenning.recall.replaced import OutdatedTurns
from kenning.text.secrets import mask_said

#: Only this much more of a turn than is shown is searched for secrets.
_MASKED_BEYOND = 400


def opening_words(said: SourcedTurn, outdated_turns: OutdatedTurns, longest: int) -> str:
    """Give the start of a turn on one line, without secrets or what no longer holds."""
    source, turn = said
    outdated = outdated_turns.of_turn(source, turn)
    whole = outdated.rest if outdated else turn.text
    text = mask_said(_cut(whole, longest + _MASKED_BEYOND), turn.role)
    return _cut(" ".join(text.split()), longest)


def _cut(text: str, longest: int) -> str:
    """Cut between words, since half a secret would go unrecognised."""
    if len(text) <= longest:
        return text
    start = text[:longest]
    return f"{start.rpartition(' ')[0] or start}…"
