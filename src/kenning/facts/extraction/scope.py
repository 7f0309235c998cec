"""Judge whether a phrase applies to all future work, or only to the task at hand."""

import re
from enum import IntEnum
from typing import NamedTuple

from kenning.facts.extraction.cue_words import POINTERS, PRACTICES, SCREEN_PARTS, TOOLS, mentions
from kenning.model.extraction import FindingKind


class Strength(IntEnum):
    #: It lasts if said by itself. Beside a request it is taken as part of the request.
    IMPLIED = 1
    #: It is worded as a habit: "never", "we use".
    HABITUAL = 2
    #: It says that it lasts: "from now on", "in this repo".
    STATED = 3


class Cue(NamedTuple):
    kind: FindingKind
    strength: Strength


PROJECT = r"(?:repo|repository|project|codebase|code base|monorepo|team|company|org)"
#: Time without an end. "In the future" is mostly a plan, unless it opens the clause.
ONWARD = re.compile(
    r"\b(?:from (?:now|here) on(?: out)?|(?:going|moving) forward(?! with)|henceforth|at all times"
    r"|as a (?:general )?rule|no exceptions|ever again|under (?:any|no) circumstances"
    r"|(?:for|in) (?:all|any) future (?!rows|records|users|entries|dates|events|items)\w+)\b"
    r"|^(?:in (?:the )?future(?! , but)|whenever possible|when in doubt|in general|generally"
    r"|next time(?! (?:i|it|the|you|we)\b)"
    r"|by default)\b"
)
STANDING = re.compile(
    rf"{ONWARD.pattern}|\b(?:(?:project|repo)-wide|around here"
    r"|(?:in|for|on|across|throughout) (?:this|our|all|all (?:of )?my|any|every) "
    rf"(?!teams){PROJECT}s?"
    r"(?! root| folder| dir))\b"
)
RECURRING = re.compile(
    r"\b(?:(?:before|after|with|on|for) (?:every|each|any) (?:\w+ )?(?:commit|push|pr|merge|release"
    r"|change|deploy|edit|task|migration|feature|fix|response|reply)|(?:all|every"
    r"|for any) new (?!changes|commits)\w+|for new (?:\w+ )?(?:\w+s|code|work)"
    r"|without (?:asking|checking with|telling me|my (?:ok|approval"
    r"|permission)|permission)"
    r"|before (?:delet|remov|edit|commit|push|merg|install|deploy)\w*ing any|me before \w+ing"
    r"|unless (?:i|im|asked|told|explicitly)|(?:whenever|every ?time|any ?time) (?:you|we|i ask))\b"
)
#: A condition that the program meets, rather than the agent: "if the user is logged out".
AT_RUN_TIME = re.compile(r"(?:if|when|once|after|on) (?:the|a|an|it|its|there|they|users?|no)\b")
_PHRASE_END = re.compile(r" (?:[,:;-]|because|since|so|but|and|unless|its|they|theyre) ")
#: In "comments that restate the code", "that" points at nothing.
_RELATIVE_CLAUSE = re.compile(r"(?<=[^aisu]s) that (?!you|i |we |is|are|were).*")
#: These measure the work against how it stands now: "better names", "the existing comments".
_RELATIVE = re.compile(
    r"\b(?:better|more|less|fewer|proper|different|other|same|existing|current|remaining|missing"
    r"|above|below|latest|real|actual|correct|shorter|longer|clearer|simpler|as (?:is|they are)"
    r"|too|so (?:many|much)|passing|green|working)\b"
)


def without_scope(words: str) -> str:
    return " ".join(STANDING.sub("", words).split()).strip(" ,:")


def first_phrase(words: str) -> str:
    return _PHRASE_END.split(words, maxsplit=1)[0]


def is_general(words: str) -> bool:
    """Whether a phrase is about a kind of thing, as "tests" is and "the tests" is not."""
    phrase = _RELATIVE_CLAUSE.sub("", without_scope(first_phrase(words)))
    return POINTERS.isdisjoint(phrase.split())


def is_relative(words: str) -> bool:
    return bool(_RELATIVE.search(first_phrase(words)))


def is_about_practice(words: str) -> bool:
    return (mentions(words, PRACTICES) or mentions(words, TOOLS)) and not is_about_screen(words)


def is_about_screen(words: str) -> bool:
    return mentions(
        first_phrase(words).replace("tabs", "").replace("user facing", ""), SCREEN_PARTS
    )
