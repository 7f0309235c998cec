"""Recognise the few wordings that plainly lay down a rule, whatever it is about.

They are rare in real turns, so the classifier underrates them when their subject is an everyday
errand, as in "never commit to main".
"""

import re

from kenning.facts.extraction.cue_words import VERBS, plain
from kenning.facts.extraction.scope import without_scope
from kenning.model.extraction import FindingKind

_ORDER = re.compile(
    r"(?:(?:you|we|claude|codex|agents) (?:should |must )?)?"
    r"(?:always|never|dont ever) (?:ever )?(?P<verb>[\w-]+) "
)
_OF_A_FEATURE = frozenset({"get", "show", "return", "open", "sort", "start", "send", "set", "pass"})
_OF_WORK = frozenset({"force", "force-push", "touch", "amend", "mock", "modify", "hardcode"})
_CUES: dict[FindingKind, re.Pattern[str]] = {
    "rule": re.compile(
        r"we (?:only |dont )?use (?:\S+ ){1,3}(?:here|not|instead of|rather than)\b"
    ),
    "preference": re.compile(r"i (?:\w+ly |much )?prefer (?!it|th[aei]|to |option|\w\b)\S+ \S"),
    "correction": re.compile(
        r"stop (?:add|apologi[sz]|ask|assum|commit+|creat|explain|guess|push|suggest|us|writ)ing \S"
    ),
    "decision": re.compile(r"(?:we|weve|we have) (?:decided|chose|settled on|standardi[sz]ed on) "),
}
#: In real turns, these mark something worth keeping as often as a proposal does.
_HINT = re.compile(
    r"\b(?:(?:should|must) (?:never|always)|from now on|going forward|by default|on purpose"
    r"|i (?:dont|never) want (?!to)|(?:also|and) remember"
    r"|wher(?:e|ever) (?:possible|(?:we|you) can)$|whenever possible)\b"
    r"|^(?:any|every)thing (?:in|under) .* (?:can|should|must) be\b"
    r"|^(?:lets (?:rename|call)|im on (?:windows|linux|mac\w*)|call me|remember to)\b"
)


def hints_at_lasting(statement: str) -> bool:
    return bool(_HINT.search(plain(statement))) and "?" not in statement


def plain_kind(statement: str) -> FindingKind | None:
    """The kind of a statement that says in so many words that it lasts."""
    words = plain(statement)
    bare = without_scope(words)
    order = _ORDER.match(bare)
    if order and order["verb"] in (VERBS | _OF_WORK) - _OF_A_FEATURE:
        return "rule"
    if words.startswith(("from now on", "going forward")):
        return "rule"
    return next((kind for kind, cue in _CUES.items() if cue.match(bare)), None)
