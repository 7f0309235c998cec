"""Quote the start of a turn or title an episode, as a handoff or a list of episodes does."""

from kenning.recall.episodes import Episode, SourcedTurn
from kenning.recall.replaced import Outdated, OutdatedTurns
from kenning.text.printable import cut_short
from kenning.text.secrets import mask_said

#: Only this much more of a turn than is shown is searched for secrets.
_MASKED_BEYOND = 400
_TITLED_FROM = 200


def opening_words(said: SourcedTurn, outdated_turns: OutdatedTurns, longest: int) -> str:
    """Give the start of a turn on one line, without secrets or what no longer holds."""
    source, turn = said
    outdated = outdated_turns.of_turn(source, turn)
    text = _masked_start(outdated.rest if outdated else turn.text, turn.role, longest)
    return cut_short(" ".join(text.split()), longest)


def standing_title(episode: Episode, outdated_turns: OutdatedTurns) -> tuple[str, Outdated | None]:
    """Title an episode by what still holds of its request, without secrets.

    If none of the request holds, the title is made of it all the same, and how it is outdated is
    given too. The whole turn is checked, since a sentence that is cut short isn't recognised.
    """
    source, turn = episode.request or episode.turns[0]
    outdated = outdated_turns.of_turn(source, turn)
    text = turn.text
    if outdated and outdated.rest:
        text, outdated = outdated.rest, None
    turn = turn._replace(text=_masked_start(text, turn.role, _TITLED_FROM))
    return Episode([(source, turn)]).title, outdated


def _masked_start(text: str, role: str, longest: int) -> str:
    return mask_said(cut_short(text, longest + _MASKED_BEYOND), role)
