"""Why some words of a turn are not a fact, whichever extractor proposed them."""

import re
from collections.abc import Sequence

from kenning.facts.extraction import clauses, own_words
from kenning.facts.extraction.clauses import Sentence
from kenning.facts.extraction.cue_words import WORK_VERBS, plain
from kenning.facts.extraction.scope import (
    PROJECT,
    STANDING,
    first_phrase,
    without_scope,
)
from kenning.text.replies import RETRACTION

QUESTION, ONE_OFF, UNDECIDED = "question", "one-off request", "undecided"
_BUG_REPORT = "bug report"
_SHORT, TOO_LONG, LEANING = "too short", "too long", "needs its conversation"
#: Words with one of these may be worth proposing, but nothing should rely on them unreviewed.
DOUBTS = (QUESTION, ONE_OFF, UNDECIDED, _BUG_REPORT)
#: It says that something is a habit, and not a task.
HABITUAL = re.compile(
    rf"{STANDING.pattern}|\b(?:always|never|every|whenever|any ?time|we (?:only |dont )?use)\b"
)
_LONGEST = 500

_ASKING = re.compile(
    r"(?:why|how(?! many times)|what|whats|which|where|who|whether|(?:can|could|would) (?:i|we|it"
    r"|this)|(?:should|shall|will|do|does|did|is|are|isnt|arent|shouldnt|didnt|doesnt|wouldnt|have"
    r"|dont) (?:i|we|you|it|this|that|there|they)"
    r"|(?:is|are|does|did|should) (?:the|an?)|any idea|i wonder|wondering)\b"
)
_REQUEST = re.compile(
    r"(?:(?:can|could|would|will) you|now|help me|go ahead|i (?:want|need) (?:to|a|an|the|you to)"
    r"|we need (?:to|a|an)|lets (?:add|fix|start|try|make|build|create|do|get|move|work))\b"
)
_HANDS_OFF = re.compile(r"dont (?:change|break|worry|bother|forget|do) (?:the|about|to|any\w*)\b")
_OF_A_SCREEN = re.compile(
    r"the (?:\S+ )?(?:banner|button|card|dialog|dropdown|footer|form|header|icon|label|menu|modal"
    r"|page|panel|screen|sidebar|tooltip)s?\b"
)
_PASSING = re.compile(
    r"\b(?:for now|right now|for the moment|for the time being|at the moment|this time|this once"
    r"|today|tonight|tomorrow|in a (?:hurry|rush)|temporar(?:y|ily)|yet|throwaway"
    r"|until (?:i|we|im|then|the|this|that|its|you)"
    rf"|(?:for|in|on|during) (?:this|that|these|the current) (?!{PROJECT})"
    r"(?:\w+ )?(?:one|task|pr|commit|change"
    r"|fix|step|session|chat|conversation|run|case|test|ticket|bug|demo|refactor|function|file"
    r"|method|script|branch|part|page|component|loop|endpoint|query|feature|migration|example"
    r"|class)s?|this (?:week|sprint|afternoon|morning)|for the (?:demo|rest of)|when youre (?:done"
    r"|finished)|while (?:youre at it|i|im|were|we)|(?:it|this|that) now|a (?:sec|second|minute)"
    r"|(?:and|to) see (?:if|whether|what)|step by step|you get a chance|youre ready|just the)\b"
)
_TROUBLE = re.compile(
    r"\b(?:fails?|failing(?! test)|failed|crash(?:es|ed|ing)|hangs|broken|times out|not working"
    r"|(?:doesnt|dont|isnt|didnt) work\w*|(?:im|i|we) (?:get|getting|got|keep getting)"
    r"|(?:is|are) (?:\w+ )?(?:empty|null|undefined|missing|wrong|slow|blank))\b"
)
_NARRATIVE = re.compile(
    r"\b(?:and (?:then )?(?:it|its|now|nothing)|which is wrong"
    r"|and the \S+ (?:is not|isnt|wont|doesnt|cant|keeps)|and \S+ has been)\b"
)
_UNMET = re.compile(
    r"\bbut (?:\w+ ){0,3}?(?:(?:doesnt|isnt|arent|still|sometimes|currently|now)\b|dont$)"
    r"|\bthe same (?:error|exception|issue|problem)\b"
)
#: After "we store sessions in memory", these show that it is no custom but a fault.
_DISAPPROVAL = re.compile(
    r"\b(?:wrong|twice|for some reason|which is (?:bad|dumb|silly|stupid|slow|a problem)"
    r"|(?:fix|change|add) (?:it|that|this)|find out|make it)\b"
)
_REASON = re.compile(r"(?:^| )(?:[,:;-]|because|since|so|if|when|unless|that|or)(?= )")
_COMMANDING = re.compile(
    r"(?:\S+ ){0,3}?(?:never|should|must|not allowed)\b|(?:please |we )?(?:always|dont|stop)\b"
)
_DOUBT = re.compile(
    r"\b(?:maybe|perhaps|probably|might|not sure|i guess|what if|suppose|imagine|hypothetically"
    r"|thinking (?:about|of)|(?:i|we) used to|havent decided|undecided|in theory|pretend|idk"
    r"|i think (?:the|it|its|this|that))\b"
)
_REPORTING = re.compile(
    r"\b(?:(?<!\bi )(?<!\bwe )(?:says?|said|saying|wrote|told)|claims?|suggest(?:s|ed)|recommends?"
    r"|according to|states|thinks|insists|tells|reads|mentions|warns|(?:i|we) (?:read|heard"
    r"|thought)|not true|ignore|(?<!dont )forget (?:what|about|the|that)|disregard|something like"
    r"|such as|for example|(?:prompt|tooltip|banner|heading|title|slogan|sentence|phrase|line|text"
    r"|label) :)(?= |$)"
)
_REPORT = re.compile(
    r"(?!i |we |as |like )(?:\S+ ){1,3}(?:says?|said|told me|claims?)\b|according to"
)
_RETRACTING = re.compile(rf"{RETRACTION}\b|/s$")
#: At the start of a sentence, those words take back something else, and the rest is a reversal.
_RETRACTED = re.compile(rf"\w \S.* (?:{_RETRACTING.pattern})")
_REFUTING = re.compile(
    r"(?:but |and )?(?:(?:thats|its|(?:that|this|it) (?:is|was)) (?:\w+ )?(?:wrong|false|outdated"
    r"|obsolete|nonsense|not true|no longer|a (?:bad idea|mistake))|i (?:disagree|dont agree)"
    r"|(?:please )?(?:stop(?: doing)?|ignore|disregard|i (?:hate|dislike)d?) (?:it|that|this))\b"
)
_POINTING = re.compile(
    r"(?:(?:always|never|ever|dont|please|just|stop|you|we|i|should|must|,|remember|to"
    r"|lets|can|think) )*"
    r"(?!(?:mention|note|ensure|assume|know|say|remember) that )"
    rf"(?:\S+ )?(?:it|them|they|those|these|(?:this|that)(?! {PROJECT}| you\b))\b(?! when| if)"
    r"|(?:its|thats|theyre)\b(?! (?:\w+ )?important)|if (?:yes|so|not?) ,"
)
_ELSEWHERE = re.compile(
    r"\b(?:option (?:\d|[a-d]|one|two|three)|the (?:first|second|third|last|other|former|latter"
    r"|same) (?:one|option|approach|way|version|design|plan|idea|solution)"
    r"|the (?:former|latter|above)|like (?:this|that)$"
    r"|for (?:that|this)(?= \S+$|$)(?! repo| project| codebase)"
    r"|(?<!keep it )(?:this|that) (?:way|approach|one|pattern|format|style)"
    r"|(?<!explain )(?<!me )(?<!describe )your (?:suggestion|approach|plan|idea))\b"
)
#: "In that mode" means nothing to a later reader.
_THING_AT_HAND = re.compile(
    r"\b(?:(?:in|on|for|from|of|to|with|inside) that|this|these|those) "
    rf"(?!(?:\w+ )?(?:{PROJECT}|app|service|package|library|workspace|machine|order|shop)s?\b)"
    r"(?!(?:is|are|was|were|would|will|can|means)\b)"
)
#: What is said only to be asked about: "..., why is that".
_ASKED_ABOUT = re.compile(r"[, ]*(?:why is|is|isnt|could|does) (?:that|this)\b")
_NEGATION = re.compile(r"\b(?:not|never|dont|doesnt|shouldnt|no|stop|avoid|cant|wont)\b(?! forget)")
_DISOWNED = re.compile(r"\b(?:bad|old|outdated|myths?|mistakes|anti-?patterns?|examples?|remove)\b")
_CONDITION = re.compile(r"(?:if|when|whenever|unless|only|except)\b")
_EXCEPTION = re.compile(r"\b(?:unless|except|only (?:if|when)|as long as)\b")


def objection(text: str, quote: str) -> str | None:
    """Why that quote of that turn isn't a fact, or None if nothing speaks against it."""
    quote = quote.strip()
    start = text.find(quote) if quote else -1
    if start < 0:
        return "not in the turn"
    end = start + len(quote)
    stretches = own_words.stretches(text)
    touched = [stretch for stretch in stretches if stretch.start < end and start < stretch.end]
    for stretch in touched:
        if stretch.origin != own_words.OWN:
            return stretch.origin
    typed = list(clauses.sentences(text, stretches))
    held = [
        index
        for index, sentence in enumerate(typed)
        if sentence.start < end and start < sentence.end
    ]
    if not held:
        return own_words.PASTED
    if len(quote) > _LONGEST:
        return TOO_LONG
    reasons = [objection_in(typed, index, start, end) for index in held]
    # A later sentence may lean on the first: "We use uv. It is faster."
    reasons[1:] = [reason for reason in reasons[1:] if reason not in (_SHORT, LEANING)]
    return next(filter(None, reasons), None)


def objection_in(typed: Sequence[Sentence], index: int, start: int, end: int) -> str | None:
    """The objection to part of one of a turn's sentences, given by its place in the turn."""
    sentence = typed[index]
    first = clauses.after_lead_in(sentence.text, max(start - sentence.start, 0))
    last = max(end - sentence.start, first)
    before, after = plain(sentence.text[:first]), plain(sentence.text[last:])
    words, heading = plain(sentence.text[first:last]), plain(sentence.heading)

    if len(words.split()) < 2:
        return _SHORT
    if last - first > _LONGEST:
        return TOO_LONG
    if _is_question(sentence.text, first, last) or _ASKED_ABOUT.match(after):
        return QUESTION
    if reason := disowned(typed, index, start):
        return reason
    if _DOUBT.search(words) or _DOUBT.search(before):
        return UNDECIDED
    if any(map(_PASSING.search, (words, heading))) or _is_one_off(words):
        return ONE_OFF
    if _is_complaint(words) or _is_disapproved(words, after):
        return _BUG_REPORT
    if leans(words):
        return LEANING
    if _loses_negation(sentence, first) or _loses_condition(sentence, first, after):
        return "loses a negation or a condition"
    return None


def disowned(typed: Sequence[Sentence], index: int, start: int) -> str | None:
    """Why a sentence, from `start` on, isn't what the person holds: it is quoted or taken back."""
    sentence = typed[index]
    first = clauses.after_lead_in(sentence.text, max(start - sentence.start, 0))
    words = plain(sentence.text[first:])
    following = plain(typed[index + 1].text) if index + 1 < len(typed) else ""
    if own_words.is_quoted_in_question(sentence.text, typed[-1].text):
        return own_words.PASTED
    leads = (sentence.text[:first], sentence.heading)
    if any(_REPORTING.search(plain(lead)) for lead in leads) or _REPORT.match(words):
        return "someone else's words"
    # After "don't use floats", "that is wrong" gives the reason.
    is_refuted = _REFUTING.match(following) and not _NEGATION.search(words)
    if is_refuted or _RETRACTED.search(words) or _RETRACTING.match(following):
        return "taken back"
    return None


def is_for_now(words: str) -> bool:
    """Whether plain words limit themselves to today, or to the task at hand."""
    return bool(_PASSING.search(words))


def is_request(words: str) -> bool:
    """Whether plain words ask for a piece of work, and not for a way of working."""
    verb = words.removeprefix("just ").partition(" ")[0]
    is_asking = _REQUEST.match(words) or (verb in WORK_VERBS and not words.startswith("make sure"))
    return bool(is_asking) and not HABITUAL.search(words)


def _is_one_off(words: str) -> bool:
    is_work = is_request(words) or _HANDS_OFF.match(words) or _OF_A_SCREEN.match(words)
    return bool(is_work) and not (HABITUAL.search(words) or " before " in words)


def leans(words: str) -> bool:
    """Whether plain words point at something that was said before them."""
    bare = without_scope(words)
    return bool(
        _POINTING.match(bare)
        or _ELSEWHERE.search(words)
        or _THING_AT_HAND.search(first_phrase(bare))
    )


def _is_complaint(words: str) -> bool:
    """Trouble may be the reason for a rule, or its occasion, but not what is said."""
    said = _REASON.split(words, maxsplit=1)[0]
    if _UNMET.search(words):
        return True
    if _COMMANDING.match(without_scope(said)):
        return False
    return bool(_TROUBLE.search(said) or _NARRATIVE.search(said))


def _is_disapproved(words: str, after: str) -> bool:
    """In "we use uv, not pip, fix it" the fault is the agent's."""
    is_correction = re.search(r" (?:not|always|never|here)\b", words)
    if not words.startswith("we ") or is_correction or STANDING.search(words):
        return False
    return bool(_DISAPPROVAL.search(f"{words} {after}"))


def _is_question(sentence: str, first: int, last: int) -> bool:
    if "?" in sentence[first:last] or sentence[last:].strip() in ("?", "??"):
        return True
    opening = plain(sentence[clauses.after_lead_in(sentence, 0) :])
    # In "why is this a class, we only write functions" the question is over by the comma.
    is_apart = re.search(r"[,;–—-]|also|btw", sentence[:first])
    return bool(_ASKING.match(plain(sentence[first:last]) if is_apart else opening))


def _loses_negation(sentence: Sentence, first: int) -> bool:
    starts = clauses.clause_starts(sentence.text)
    clause = max((start for start in starts if start <= first), default=0)
    before = plain(sentence.text[:first])
    label = before if before.endswith(":") else plain(sentence.heading)
    return bool(
        _NEGATION.search(plain(sentence.text[clause:first]))
        or re.search(r"\b(?:never|dont)(?: ,| ever)*$", before)
        or _NEGATION.search(label)
        or _DISOWNED.search(label)
    )


def _loses_condition(sentence: Sentence, first: int, after: str) -> bool:
    start = clauses.statement_start(sentence.text, clauses.clause_starts(sentence.text), first)
    return bool(
        _CONDITION.match(plain(sentence.text[start:first]))
        or clauses.FRAME.match(without_scope(plain(sentence.heading)))
        or _CONDITION.match(after)
        or _EXCEPTION.search(after)
    )
