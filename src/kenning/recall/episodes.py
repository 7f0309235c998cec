"""Cut a conversation into episodes: pieces of work, each from a request to its outcome.

Episodes are derived from the stored turns whenever they are read, so they can be cut differently
without a migration. A cut depends only on the turns before it, so an episode keeps its start, and
with that its handle, while its conversation grows.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain, pairwise

from kenning.model.commits import BEFORE_SUBCOMMAND
from kenning.model.conversation import APPROVED_PLAN, RECORDS, REFUSED_CALL, WORK, Turn
from kenning.model.entities import Source
from kenning.model.records import NamedTuple
from kenning.recall.vocabulary import has_subject_terms, subject_terms
from kenning.store.redactions import unmasked_turns_of
from kenning.store.view import View
from kenning.text.narration import is_in_mid_work, is_narration
from kenning.text.printable import cut_short
from kenning.text.terms import terms_among

SourcedTurn = tuple[Source, Turn]

#: How the importers, and Claude Code itself, begin a plan that the person has approved.
PLAN_OPENINGS = (APPROVED_PLAN, "Implement the following plan:")
_ASKS_FOR_A_REPLY = (REFUSED_CALL, *PLAN_OPENINGS)
#: A request that starts so takes up what was just said.
_REPLY = (
    r"(?i)\W*(?:yes|yeah|yep|no|nope|not|don['’]?t|do not|actually|but|then|so|wait|instead"
    r"|\d+[.):])(?!\w)"
)
_GIT_COMMIT = rf"{BEFORE_SUBCOMMAND}commit(?![\w-])"

#: A request with fewer words about a subject only carries on, as "commit and push" does.
_FEWEST_SUBJECT_TERMS = 2
#: After this long, people mostly come back with something else.
_PAUSE = timedelta(hours=2)
#: An episode with fewer characters than this is only ended by a commit, a pause or a new branch.
_LONG_EPISODE = 8000
#: A request is on a new subject if at most this share of its terms were in the recent turns. The
#: second figure holds once the work before it has been closed.
_SHARED_WITH_OPEN_WORK, _SHARED_WITH_CLOSED_WORK = 0.34, 0.67
_RECENT_CHARACTERS = 4000
_LONGEST_TITLE = 100


class Episode(NamedTuple):
    """One piece of work. A commit is an episode of one turn."""

    #: All that was said and done, in order. There is at least one.
    turns: Sequence[SourcedTurn]

    @property
    def is_commit(self) -> bool:
        return self.turns[0][1].role == "commit"

    @property
    def dialogue(self) -> list[SourcedTurn]:
        """What was said, less commands, edits and the agent's narration."""
        return [
            (source, turn)
            for source, turn, after in self._with_following()
            if turn.role != WORK and not narrates(turn, after)
        ]

    @property
    def request(self) -> SourcedTurn | None:
        """The first words of the person's that name a subject, or the plan that they approved."""
        asked = [pair for pair in self.turns if pair[1].role == "user" or is_plan(pair[1])]
        return next((pair for pair in asked if _names_a_subject(pair[1])), next(iter(asked), None))

    @property
    def outcome(self) -> SourcedTurn | None:
        """The agent's last answer about the work itself, rather than to "commit this"."""
        first = last = None  # the earliest answer so far, and the last one to the request at hand
        for source, turn, after in reversed(self._with_following()):
            if turn.role == "user":
                if last and (not _is_housekeeping(turn) or _names_a_subject(turn)):
                    return last
                last = None
            elif turn.role == "assistant" and not (is_plan(turn) or narrates(turn, after)):
                first = source, turn
                last = last or first
        return last or first

    def _with_following(self) -> list[tuple[Source, Turn, Turn | None]]:
        following = [*(turn for _, turn in self.turns[1:]), None]
        return [(*pair, after) for pair, after in zip(self.turns, following, strict=True)]

    @property
    def title(self) -> str:
        """A plan's heading, a commit's subject, or the start of the request."""
        text = (self.request or self.turns[0])[1].text
        for opening in PLAN_OPENINGS:
            text = text.removeprefix(opening)
        line, _, rest = text.strip().partition("\n")
        if line.endswith(":"):  # it only introduces what follows
            line += " " + rest.strip().partition("\n")[0]
        line = line.lstrip("# ").removeprefix("Plan:")
        return cut_short(" ".join(line.split()), _LONGEST_TITLE)

    @property
    def started_at(self) -> str:
        return next((turn.ts for _, turn in self.turns if turn.ts), self.turns[0][0].created_at)

    @property
    def ended_at(self) -> str:
        times = (turn.ts for _, turn in reversed(self.turns) if turn.ts)
        return next(times, self.turns[-1][0].created_at)

    @property
    def branch(self) -> str | None:
        return next((turn.branch for _, turn in reversed(self.turns) if turn.branch), None)

    @property
    def last_on_branch(self) -> Turn:
        """The turn by which to tell whether its work has been merged."""
        return next((turn for _, turn in reversed(self.turns) if turn.branch), self.turns[-1][1])

    @property
    def files(self) -> list[str]:
        """The files that it changed, in the order of their first change."""
        return list(dict.fromkeys(file for _, turn in self.turns for file in turn.files or ()))

    @property
    def commit_commands(self) -> list[SourcedTurn]:
        """The `git commit` commands that it ran, less those known to have failed."""
        return [(source, turn) for source, turn in self.turns if _commits(turn)]


def read_episodes(view: View, series: Iterable[Source]) -> Iterator[Episode]:
    """Read a conversation's sources as episodes. The caller masks the turns that it shows."""
    return cut_into_episodes(
        (source, turn) for source in series for turn in unmasked_turns_of(view, source)
    )


def cut_into_episodes(turns: Iterable[SourcedTurn]) -> Iterator[Episode]:
    """Lazily cut one conversation's turns, or a run of commits. Withdrawn turns are left out."""
    shown = [(source, turn) for source, turn in turns if turn.text]
    bounds = chain(_starts([turn for _, turn in shown]), [len(shown)])
    return (Episode(shown[start:end]) for start, end in pairwise(bounds))


def carries_on(request: str, earlier: Sequence[Turn]) -> bool:
    """Whether a request only takes up what its conversation has just been about."""
    return bool(re.match(_REPLY, request)) or not _changes_subject(
        request, earlier, _SHARED_WITH_OPEN_WORK
    )


def is_plan(turn: Turn) -> bool:
    return turn.text.startswith(PLAN_OPENINGS)


def narrates(turn: Turn, following: Turn | None) -> bool:
    """Whether a turn is the agent's commentary on steps that it went on to take."""
    return is_in_mid_work(turn, following) and is_narration(turn.text)


def _starts(turns: Sequence[Turn]) -> Iterator[int]:
    start, characters, is_committed = 0, 0, False
    for position, turn in enumerate(turns):
        if position == 0 or turn.role in RECORDS or turns[position - 1].role in RECORDS:
            is_new = True
        elif _may_open_an_episode(turn, turns[position - 1]):
            is_closed = is_committed or _is_a_break(turns[position - 1], turn)
            most_shared = _SHARED_WITH_CLOSED_WORK if is_closed else _SHARED_WITH_OPEN_WORK
            is_new = (is_closed or characters > _LONG_EPISODE) and (
                _changes_subject(turn.text, turns[start:position], most_shared)
            )
        else:
            is_new = False
        if is_new:
            yield position
            start, characters, is_committed = position, 0, False
        if turn.role != WORK:
            characters += len(turn.text)
        elif turn.files or _commits(turn):
            is_committed = not turn.files


def _may_open_an_episode(turn: Turn, before: Turn) -> bool:
    """Only a request does, and not a second message or the reply to a question or a refusal."""
    if turn.role != "user" or before.role == "user" or before.text.startswith(_ASKS_FOR_A_REPLY):
        return False
    return not before.id.endswith(".question") and not re.match(_REPLY, turn.text)


def _is_a_break(before: Turn, turn: Turn) -> bool:
    if before.branch and turn.branch and before.branch != turn.branch:
        return True
    if not (before.ts and turn.ts):
        return False
    return datetime.fromisoformat(turn.ts) - datetime.fromisoformat(before.ts) > _PAUSE


def _changes_subject(request: str, earlier: Sequence[Turn], most_shared: float) -> bool:
    terms = subject_terms(request[:_RECENT_CHARACTERS])
    if len(terms) < _FEWEST_SUBJECT_TERMS:
        return False
    recent = ""
    for turn in reversed(earlier):
        if turn.role != WORK and len(recent := f"{turn.text} {recent}") > _RECENT_CHARACTERS:
            break
    shared = terms_among(terms, recent[-_RECENT_CHARACTERS:])
    return len(shared) <= most_shared * len(terms)


def _names_a_subject(turn: Turn) -> bool:
    return has_subject_terms(turn.text[:_RECENT_CHARACTERS], _FEWEST_SUBJECT_TERMS)


def _is_housekeeping(turn: Turn) -> bool:
    return bool(re.search(r"(?i)\b(?:comm?it|push|thanks|thank you)\b", turn.text))


def _commits(turn: Turn) -> bool:
    command = turn.command or ""
    return "commit" in command and not turn.has_failed and bool(re.search(_GIT_COMMIT, command))
