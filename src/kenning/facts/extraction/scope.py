"""Judge whether a phrase applies to all future work, or only to the task at hand."""

import re

from kenning.facts.extraction.cue_words import POINTERS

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
_PHRASE_END = re.compile(r" (?:[,:;-]|because|since|so|but|and|unless|its|they|theyre) ")
#: In "comments that restate the code", "that" points at nothing.
_RELATIVE_CLAUSE = re.compile(r"(?<=[^aisu]s) that (?!you|i |we |is|are|were).*")


def without_scope(words: str) -> str:
    return " ".join(STANDING.sub("", words).split()).strip(" ,:")


def first_phrase(words: str) -> str:
    return _PHRASE_END.split(words, maxsplit=1)[0]


def is_general(words: str) -> bool:
    """Whether a phrase is about a kind of thing, as "tests" is and "the tests" is not."""
    phrase = _RELATIVE_CLAUSE.sub("", without_scope(first_phrase(words)))
    return POINTERS.isdisjoint(phrase.split())
