"""Decide whether a prompt gets a brief, and on what. Most prompts get none."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING

from kenning.mirrors.index.index_schema import Shape
from kenning.mirrors.index.searcher import Searcher, Within
from kenning.model.conversation import Turn
from kenning.model.records import NamedTuple
from kenning.recall.items import Item, items
from kenning.recall.query import RecallQuery
from kenning.recall.relevance import TURNS_WEIGHED, odds_of_episode, odds_with_meaning
from kenning.recall.repeats import without_repeats
from kenning.recall.unconfirmed import UnconfirmedStatements
from kenning.recall.vocabulary import subject_terms
from kenning.text.rationale import ENOUGH, weight_of_message, weight_of_remark
from kenning.workspace.searching import Opened

if TYPE_CHECKING:
    from kenning.recall.brief import Subject
    from kenning.recall.episode_items import MatchedEpisode


class Occasion(NamedTuple):
    """How readily a kind of prompt is answered."""

    #: It gets a brief if the log odds that it is about the best match reach this...
    least_odds: float
    #: ...with this much added for each factor of e by which that conversation leads the third best.
    worth_of_lead: float
    #: The share of the best match's score that another needs.
    least_share: float
    most_episodes: int


#: Someone who asks wants to know, and the answer may be in any of several episodes.
QUESTION = Occasion(1.3, 0.0, 0.45, 5)
#: A task needs the one decision that binds it. Many episodes that match alike are only its setting.
TASK = Occasion(6.0, 8.0, 0.6, 3)
#: In the middle of a conversation the agent has its bearings, and more words match by chance.
LOOK_BACK = Occasion(2.5, 0.0, 0.6, 3)
CHANGE_OF_SUBJECT = Occasion(8.5, 8.0, 0.75, 2)

_SHAPES = (Shape.TURN, Shape.RECORD, Shape.WORK, Shape.FAILURE)
_DEPTH = 40
_MOST_READ = 60
_MOST_MATCHES = 12
_LONGEST_LEAD = 1.5
#: No lead makes up for less than this.
_LEAST_ODDS = -0.5
_LONGEST_QUESTION = 300
#: A few words are easily matched in full, by all the work on one part of a project.
_SHORTEST_REPORT, _BEST_ODDS_OF_FEW_WORDS = 120, 3.0
#: With fewer words about a subject, a prompt in the middle of a conversation is a mere chore.
_FEWEST_TERMS_OF_A_TASK = 4
#: An answer that is shorter than this, to the same words as the prompt, settled nothing.
_SHORTEST_FINDING = 300
#: A match's score is about the share of the prompt that it has. A long prompt shares a little with
#: everything, so a small share needs sure odds and a clear lead.
_SMALL_SHARE, _LARGE_SHARE = 0.15, 0.4
_SURE_ODDS, _CLEAR_LEAD = 4.0, 0.9
_MOST_REMARKS = 20
_ASKS = r"(?i)\W*(?:why|what|how|where|when|which|who)\b"
_ONLY_POLITE = r"(?i)\W*(?:can|could|would|will) (?:you|we)\b"
_LOOKS_BACK = (
    r"(?i)\b(?:why (?:did|do|does|is|are|was|were)(?:n['’]?t)? (?!you\b|i\b|it\b|this\b|that\b)"
    r"|(?:did|have|had)(?:n['’]?t)? we\b|previously|last (?:time|week|month)|remind me"
    r"|we (?:recently|once|used to|decided|agreed|discussed)\b)"
)


def occasion_of(
    searcher: Searcher, question: RecallQuery, earlier_turns: Callable[[], Sequence[Turn]]
) -> Occasion | None:
    """Say what kind of prompt it is, or None if it gets no brief whatever may match it.

    `earlier_turns` are its conversation's.
    """
    if not (question.clauses and searcher.shapes_among(_SHAPES)):
        return None
    return TASK if _names_commit(question) else _occasion(question.text, earlier_turns())


def _names_commit(question: RecallQuery) -> bool:
    return any(clause.field == "commits" for clause in question.clauses)


def subject_of_prompt(
    opened: Opened,
    question: RecallQuery,
    occasion: Occasion,
    is_wanted: Callable[[Item], bool],
    unconfirmed: UnconfirmedStatements,
) -> "Subject | None":
    """Find the episodes that a prompt should be given."""
    store, searcher = opened
    # A commit that the prompt names is relevant whatever else it says.
    names_commit = _names_commit(question)
    question = question._replace(within=Within(searcher.shapes_among(_SHAPES)), depth=_DEPTH)
    ranking = filter(is_wanted, islice(items(store, searcher, question), _MOST_READ))
    first = list(islice(ranking, TURNS_WEIGHED))
    if not first:
        return None
    odds = math.inf if names_commit else odds_of_episode(question, searcher, first)
    if not names_commit:
        # A task says much that no answer has, so its similarity can only count for it.
        meant = odds_with_meaning(odds, first)
        odds = meant if occasion in (QUESTION, LOOK_BACK) else max(odds, meant)
    if odds < max(_LEAST_ODDS, occasion.least_odds - occasion.worth_of_lead * _LONGEST_LEAD):
        return None
    matches = list(islice(without_repeats(chain(first, ranking), question.terms), _MOST_MATCHES))
    if occasion.worth_of_lead and len(question.text) < _SHORTEST_REPORT and not names_commit:
        odds = min(odds, _BEST_ODDS_OF_FEW_WORDS)  # it must have a lead too
    lead, score = _lead(matches), first[0].score
    if odds + occasion.worth_of_lead * lead < occasion.least_odds:
        return None
    is_asked_for = names_commit or occasion in (QUESTION, LOOK_BACK)
    is_borne_out = odds >= _SURE_ODDS and lead >= _CLEAR_LEAD
    if not (is_asked_for or score >= _SMALL_SHARE or is_borne_out):
        return None
    from kenning.recall.brief import gather

    share = occasion.least_share
    if question.embedding and occasion.worth_of_lead:  # with meaning, scores lie closer together
        share = math.sqrt(share)
    # A lift says nothing of relevance, so it counts only once that is settled.
    lifted = unconfirmed.lifted(question, matches)
    matches = [item for item in lifted if item.score >= share * first[0].score]
    subject = gather(opened, question, matches, is_wanted, occasion.most_episodes, unconfirmed)
    if not subject.episodes or _only_repeats(subject.episodes[0], question.text):
        return None
    # Earlier work near a task is mostly routine, and the code tells as much.
    is_the_same_task = score >= _LARGE_SHARE and lead >= _CLEAR_LEAD
    is_of_use = is_asked_for or is_the_same_task or _lays_something_down(subject.episodes[0])
    return subject if is_of_use else None


def _occasion(prompt: str, earlier: Sequence[Turn]) -> Occasion | None:
    from kenning.recall.episodes import PLAN_OPENINGS, carries_on

    if prompt.startswith(PLAN_OPENINGS):
        return None  # it has been researched, so what matches it is what it already says
    is_short = len(prompt) <= _LONGEST_QUESTION
    is_question = is_short and _asks(prompt) and not re.match(_ONLY_POLITE, prompt)
    if not earlier:
        return QUESTION if is_question else TASK
    if is_short and re.search(_LOOKS_BACK, prompt):
        return LOOK_BACK
    is_a_chore = not is_question and len(subject_terms(prompt)) < _FEWEST_TERMS_OF_A_TASK
    return None if is_a_chore or carries_on(prompt, earlier) else CHANGE_OF_SUBJECT


def _asks(prompt: str) -> bool:
    return any(mark in prompt for mark in "?？؟") or bool(re.match(_ASKS, prompt))


def _lead(matches: Sequence[Item]) -> float:
    """The log of the best score over that of the third best conversation or commit.

    The second best may well be an amendment, or the commit that the best one made.
    """
    best: dict[str, float] = {}
    for item in matches:
        best.setdefault(item.handle if item.commit else item.citations[0].path, item.score)
    third = list(best.values())[2:3] or [item.score for item in matches[_MOST_MATCHES - 1 :]]
    if not (third and third[0]):
        return _LONGEST_LEAD
    return min(math.log(matches[0].score / third[0]), _LONGEST_LEAD)


def _lays_something_down(matched: "MatchedEpisode") -> bool:
    """Whether an episode states a constraint or a reason, and doesn't only tell what was done."""
    if matched.episode.is_commit:
        return weight_of_message(matched.best.text) >= ENOUGH
    if any(item.unconfirmed for item in matched.matches[:TURNS_WEIGHED]):
        return True
    said = (turn.text for _, turn in matched.dialogue if turn.role == "user")
    texts = chain((item.text for item in matched.matches[:TURNS_WEIGHED]), said)
    return any(weight_of_remark(text) >= ENOUGH for text in islice(texts, _MOST_REMARKS))


def _only_repeats(matched: "MatchedEpisode", prompt: str) -> bool:
    """Whether an episode is just this prompt sent before, as a test is, with nothing come of it."""
    episode = matched.episode
    if episode.is_commit or episode.files or not episode.request or len(matched.dialogue) > 2:
        return False
    own, earlier = set(subject_terms(prompt)), set(subject_terms(episode.request[1].text))
    answer = episode.outcome[1].text if episode.outcome else ""
    return own == earlier and len(answer) < _SHORTEST_FINDING and not _asks(prompt)
