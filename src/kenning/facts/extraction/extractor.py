"""Extract facts with the classifier, and no language model.

A statement is made of whole sentences, so that no negation, condition or subject is cut off. It
takes in the sentence, the heading or the agent's offer without which it can't be understood.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import dropwhile, pairwise, takewhile
from typing import NamedTuple

from kenning.facts.extraction import clauses, objections, own_words
from kenning.facts.extraction.candidates import CandidateSentence, candidates_in, prompts_in
from kenning.facts.extraction.classifier import Classifier, Prediction, shipped_classifier
from kenning.facts.extraction.cue_words import ORDERING, plain
from kenning.facts.extraction.cues import hints_at_lasting, plain_kind
from kenning.facts.extraction.features import features_of
from kenning.facts.extraction.offers import as_agreed
from kenning.facts.extraction.reminders import to_remember
from kenning.facts.extraction.scope import PROJECT
from kenning.model.conversation import Turn
from kenning.model.entities import CONFIDENT
from kenning.model.extraction import DOUBTFUL, Extracted, Finding

#: From this probability on, a sentence is proposed.
THRESHOLD = 0.35
#: A sentence beside a proposed one needs only this to join it, as its reason mostly does.
_TO_JOIN = 0.2
#: From this on, a sentence counts if it was said before, or reverses a fact.
_FAINT = 0.05
_MOST_A_TURN = 3
#: The more that a person types at once, the more it is a brief for one task.
_LONGEST_REMARK = 600
_LONGEST_STATEMENT = 500
#: A sentence of this many words is understood even if it opens with "it" or "that".
_SELF_CONTAINED = 14
#: An agent's message of no more than this is quoted whole, to say what "it" is.
_SHORT_MESSAGE = 300
_LOOKS_LASTING = re.compile(r"\b(?:always|never|from now on|i prefer|we decided)\b")
#: In a request for one of these, orders are addressed to its reader.
_DICTATING = re.compile(r"(?:write|draft|create) .*\b(?:prompt|persona|checklist|tutorial|blog)\b")
_LONGEST_LIST = 2000
_LONGEST_PLEASANTRY = 4
_APPROVING = re.compile(
    r"\b(?:(?:looks?|seems?|sounds?) (?:fine|good|great|right)|(?:works?|pass(?:es)?) now|thanks)\b"
)
#: Just short of confident.
_UNSURE = CONFIDENT - 0.01
#: Worded as an errand, but it may reverse a fact.
_SWITCHING = re.compile(r"\b(?:(?:go|move|change) back|switch(?: back| over)?) to\b")
_LETTING = re.compile(r"i (?:allow|permit|authori[sz]e) you\b")
#: "Which is better?", and then a list up to the mark of one of its items.
_OPTIONS_SO_FAR = re.compile(
    r"(?i)\b(?:which|what)\b[^.?!\n]{0,200}\?\s*\n"
    r"(?: *(?:\d+[.)]|[-*]) .*\n)* *(?:\d+[.)]|[-*]) +\Z"
)
#: A plain yes picks neither.
_EITHER = re.compile(r" or [^.?!]*\?\W*$")
_PERSONAL = re.compile(
    r"\b(?:(?:all|any|every|across) (?:of )?(?:my )?(?:projects?|repos?)|my projects"
    r"|(?:answer|reply|respond|talk|speak) (?:to me|in \w+(?:ish|an|ese|ch)\b)"
    r"|your (?:answers|responses|replies)|apologi[sz]\w+|call me"
    r"|my (?:name|timezone|editor|shell))\b"
)
_OF_THE_PROJECT = re.compile(rf"\b(?:(?:this|our|the) (?:{PROJECT}|app|service)|here|we)\b")
#: A taste, which is the same in any project. "I allow you to" and "I want it" are about this one.
_OF_ONESELF = re.compile(
    r"\b(?:i (?:\w+ )?(?:prefer|like|dislike|love|hate|use)|id (?:rather|prefer)|im|me|my)\b"
)
#: A fragment such as "For the legacy folder only." limits the sentence beside it.
_LIMITING = re.compile(
    r"(?:but )?(?:only |just |except )?(?:for|in|inside|within|on|under|when|if)(?: \w\S*){1,6}$"
)


class _Run(NamedTuple):
    """Neighbouring sentences that make one statement."""

    best: CandidateSentence
    score: Prediction
    first: CandidateSentence
    last: CandidateSentence


def extract(
    turns: Sequence[Turn], previous: Turn | None = None, classifier: Classifier | None = None
) -> Extracted:
    """Find what should last in some turns. `previous` is what the agent said just before them."""
    faint: list[tuple[Turn, Finding]] = []
    extracted = Extracted([], Counter(), faint)
    for turn, before in prompts_in(turns, previous):
        for outcome in dict.fromkeys(_outcomes(turn, before, classifier or shipped_classifier())):
            if isinstance(outcome, str):
                extracted.dropped[outcome] += 1
            else:
                found = faint if outcome.is_faint else extracted.findings
                found.append((turn, outcome))
    return extracted


def _outcomes(turn: Turn, previous: Turn | None, classifier: Classifier) -> Iterator[Finding | str]:
    """A finding for each statement that lasts, and a reason for each that came near."""
    for start, end, origin in own_words.stretches(turn.text):
        if origin != own_words.OWN and _LOOKS_LASTING.search(turn.text[start:end].lower()):
            yield origin
    candidates = candidates_in(turn, previous)
    scores = [_score(candidate, classifier) for candidate in candidates]
    usable: dict[int, Prediction] = {}
    outcomes: dict[int, Finding | str] = {}
    for candidate, score in zip(candidates, scores, strict=True):
        if finding := _reminder(candidate, classifier):
            outcomes[candidate.number] = finding
        elif score.probability >= _TO_JOIN or _LOOKS_LASTING.search(candidate.text.lower()):
            veto = _veto(candidate) or _passing(candidate, score)
            if not veto and score.probability >= _TO_JOIN:
                usable[candidate.number] = score
            elif score.probability >= THRESHOLD or _LOOKS_LASTING.search(candidate.text.lower()):
                doubt = _objection(candidate, candidate.start, candidate.end)
                outcomes[candidate.number] = veto or doubt or "not an instruction"
    left = set(range(len(candidates))) - outcomes.keys()
    for run in _runs(candidates, usable):
        outcomes[run.first.number] = _finding(run)
        left -= set(range(run.first.number, run.last.number + 1))
    for number in left:
        score = scores[number]
        if score.probability >= _FAINT and (finding := _faint(candidates[number], score)):
            outcomes[number] = finding
    yield from (outcomes[number] for number in sorted(outcomes))


def _score(candidate: CandidateSentence, classifier: Classifier) -> Prediction:
    score = classifier.score(features_of(candidate))
    if candidate.is_assent:
        # What is agreed to is worth what it would be if the person had said it themselves.
        offered = candidates_in(
            candidate.turn._replace(id="", text=as_agreed(candidate.offer)), None
        )
        scores = (_score(sentence, classifier) for sentence in offered)
        return max([score, *scores])
    said = candidate.text[clauses.after_lead_in(candidate.text, 0) :]
    if ORDERING.match(plain(candidate.sentence.heading)):
        return Prediction(max(score.probability, THRESHOLD), "rule")
    if hints_at_lasting(said):
        score = score._replace(probability=max(score.probability, THRESHOLD))
    kind = plain_kind(said)
    is_in_brief = sum(len(sentence.text) for sentence in candidate.typed) > _LONGEST_REMARK
    if not kind or is_in_brief or _objection(candidate, candidate.start, candidate.end):
        return score
    return Prediction(max(score.probability, CONFIDENT), kind)


def _faint(candidate: CandidateSentence, score: Prediction) -> Finding | None:
    """Word a plain assertion that scores too low to be proposed for its own sake."""
    doubt = _objection(candidate, candidate.start, candidate.end)
    is_switch = doubt == objections.ONE_OFF and _SWITCHING.search(plain(candidate.text))
    if candidate.is_reply or (doubt and not is_switch):
        return None
    finding = _finding(_Run(candidate, score._replace(probability=THRESHOLD), candidate, candidate))
    return None if isinstance(finding, str) else finding._replace(is_faint=True)


def _objection(candidate: CandidateSentence, start: int, end: int) -> str | None:
    return objections.objection_in(candidate.typed, candidate.number, start, end)


def _veto(candidate: CandidateSentence) -> str | None:
    """Why a sentence isn't proposed, whatever its score."""
    if candidate.text.endswith(":"):
        return "introduces something"
    if len(candidate.text) > _LONGEST_STATEMENT:
        return objections.TOO_LONG
    if candidate.is_reply and not candidate.offer and len(candidate.text.split()) < 3:
        return objections.LEANING
    if candidate.is_assent and _EITHER.search(candidate.offer):
        return objections.UNDECIDED
    if candidate.is_agents_words:
        return own_words.PASTED
    if _is_option(candidate):
        return objections.QUESTION
    return objections.disowned(candidate.typed, candidate.number, candidate.start)


def _is_option(candidate: CandidateSentence) -> bool:
    """Whether a sentence is in a list of things that the person asks the agent to choose from."""
    start = candidate.sentence.start
    return bool(_OPTIONS_SO_FAR.search(candidate.turn.text[max(start - _LONGEST_LIST, 0) : start]))


def _passing(candidate: CandidateSentence, score: Prediction) -> str | None:
    """A decision "for now" may stand for months, but an order for today or for a text can't."""
    words = plain(candidate.text)
    if _LETTING.match(words) and not objections.HABITUAL.search(words):
        return objections.ONE_OFF
    if score.kind not in ("rule", "preference") and not plain_kind(candidate.text):
        return None
    turn = (plain(sentence.text) for sentence in candidate.typed[: candidate.number])
    is_dictated = any(map(_DICTATING.match, turn))
    is_for_now = objections.is_for_now(plain(f"{candidate.sentence.heading} {candidate.text}"))
    return objections.ONE_OFF if is_dictated or is_for_now else None


def _reminder(candidate: CandidateSentence, classifier: Classifier) -> Finding | None:
    """What a person asks to have remembered may skip review, so nothing may speak against it."""
    found = to_remember(candidate)
    if found is None or _objection(candidate, *found):
        return None
    asked = candidate._replace(start=found[0], end=found[1], offer="")
    score = _score(asked, classifier)
    kind = score.kind if score.probability >= THRESHOLD else "note"
    quote = _trimmed(asked.text)
    return Finding(" ".join(quote.split()), quote, kind, True, _is_personal(quote, kind), 1.0)


def _runs(candidates: list[CandidateSentence], usable: dict[int, Prediction]) -> Iterator[_Run]:
    """Grow the best sentences into runs. A confident neighbour is a statement of its own."""
    left = dict(usable)
    for _ in range(_MOST_A_TURN + sum(score.probability >= CONFIDENT for score in left.values())):
        number = max(left, key=lambda number: left[number].probability, default=None)
        if number is None or left[number].probability < THRESHOLD:
            return
        score = left.pop(number)
        best = first = last = candidates[number]
        if scene := _scene_of(best, candidates):
            first, last = scene
            score = score._replace(probability=min(score.probability, _UNSURE))
            left = {at: left[at] for at in left if not first.number <= at <= last.number}
        while first.number and _adjoin(before := candidates[first.number - 1], last):
            is_wanted = before.number in left and left[before.number].probability < CONFIDENT
            if not (is_wanted or _leans(first) or _limits(before)) or _veto(before):
                break
            first = before
            left.pop(first.number, None)
        for after in candidates[last.number + 1 :]:
            own = left.get(after.number)
            is_wanted = own is not None and (own.probability < CONFIDENT or _leans(after))
            if not ((is_wanted or _limits(after)) and _adjoin(first, after)):
                break
            last = after
            left.pop(last.number, None)
        yield _Run(best, score, first, last)


def _adjoin(first: CandidateSentence, last: CandidateSentence) -> bool:
    """Whether these sentences are in one paragraph, and short enough to be one statement."""
    if last.end - first.start > _LONGEST_STATEMENT:
        return False
    text = first.turn.text
    span = first.typed[first.number : last.number + 1]
    gaps = (text[one.end : other.start] for one, other in pairwise(span))
    return all(gap in (" ", "  ", "\n", "\r\n") for gap in gaps)


def _leans(candidate: CandidateSentence) -> bool:
    return objections.leans(plain(candidate.text[clauses.after_lead_in(candidate.text, 0) :]))


def _scene_of(
    order: CandidateSentence, candidates: list[CandidateSentence]
) -> tuple[CandidateSentence, CandidateSentence] | None:
    """Find a remark that leads up to a bare order, and the last of the orders that follow it.

    "Never write tests" doesn't say whose rule it is, or where it holds. The remark may.
    """
    if not _is_bare_order(order):
        return None
    earlier = dropwhile(_is_bare_order, reversed(candidates[: order.number]))
    remark = next(earlier, None)
    if remark is None or not _adjoin(remark, order) or _veto(remark) or "?" in remark.text:
        return None
    said = remark.text[clauses.after_lead_in(remark.text, 0) :]
    if len(said.split()) <= _LONGEST_PLEASANTRY or objections.is_request(plain(said)):
        return None
    if plain_kind(said) or _APPROVING.search(plain(said)):
        return None  # it is a statement of its own, or it closes what went before
    later = takewhile(_is_bare_order, candidates[order.number :])
    return remark, [last for last in later if _adjoin(remark, last)][-1]


def _is_bare_order(candidate: CandidateSentence) -> bool:
    return bool(ORDERING.match(plain(candidate.text))) and not _veto(candidate)


def _limits(candidate: CandidateSentence) -> bool:
    return bool(_LIMITING.match(plain(candidate.text))) and "?" not in candidate.text


def _finding(run: _Run) -> Finding | str:
    first, best, text = run.first, run.best, run.first.turn.text
    offer = first.offer
    if _leans(first) and not offer and first.number == 0 and first.previous:
        message = first.previous.text
        offer = message if len(message) <= _SHORT_MESSAGE else ""
    start = first.start if offer else clauses.after_lead_in(text, first.start)
    quote = _trimmed(text[start : run.last.end])
    is_unclear = not offer and _leans(first) and first is run.last
    if not quote or (is_unclear and len(quote.split()) < _SELF_CONTAINED):
        return objections.LEANING
    statement = " ".join(quote.split())
    heading = first.sentence.heading_range
    if heading and not own_words.HOUSE_RULES.search(first.sentence.heading):
        is_later_item = first.number and first.typed[first.number - 1].heading_range == heading
        omitted = ["…"] if is_later_item else []
        statement = " ".join([*text[slice(*heading)].split(), *omitted, statement])
    kind = run.score.kind
    if offer:
        statement += f" (in reply to: “{' '.join(offer.replace('**', '').split())}”)"
        kind = "decision"  # an agent's words are no part of a standing rule
    confidence = run.score.probability
    doubt = None if best.is_assent else _objection(best, best.start, best.end)
    if is_unclear or doubt in objections.DOUBTS:
        confidence = DOUBTFUL
    is_personal = not offer and _is_personal(quote, kind)
    offered = (first.previous, offer) if offer and first.previous else None
    return Finding(statement, quote, kind, False, is_personal, round(confidence, 2), offered)


def _trimmed(quote: str) -> str:
    quote = quote.rstrip(" ,;:")
    return quote if "(" in quote or len(quote) < 4 else quote.removesuffix(")")


def _is_personal(quote: str, kind: str) -> bool:
    words = plain(quote)
    is_of_person = (kind == "preference" and _OF_ONESELF.search(words)) or _PERSONAL.search(words)
    return bool(is_of_person) and not _OF_THE_PROJECT.search(words)
