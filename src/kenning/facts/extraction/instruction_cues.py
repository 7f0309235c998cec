"""Recognise standing instructions. Each cue reads a clause, alone and with its conditions."""

import re

from kenning.facts.extraction.cue_words import (
    MANNER_VERBS,
    POINTERS,
    PRACTICES,
    PROGRAM_DATA,
    SCREEN_VERBS,
    TOOLS,
    VERBS,
    is_among,
    is_order,
    is_plural,
    listed,
    mentions,
)
from kenning.facts.extraction.scope import (
    AT_RUN_TIME,
    ONWARD,
    RECURRING,
    STANDING,
    Cue,
    Strength,
    first_phrase,
    is_about_practice,
    is_about_screen,
    is_general,
    is_relative,
    without_scope,
)

_AGENT = r"(?:claude|codex|copilot|gemini|cursor ai|(?:ai|coding) agents?)"
_ORDER = re.compile(
    rf"(?:(?:you|we|{_AGENT}) (?:should|must|need to|have to)(?! not) |i (?:want|need|expect"
    r"|would like) you to |id like you to |(?:make|be) sure (?:to|you|that you|we) |try to |lets "
    r"|(?:can|could) you (?=(?:please )?(?:always|never))|its (?:\w+ )?important "
    r"(?:that you|that we|to) |just |please |, )*"
    r"(?P<mood>(?:always |never |ever |dont |only |(?:you|we) (?:should"
    r"|must) not |you shouldnt |(?:you are|youre) (?:not|never) (?:allowed )?to |should you "
    r"|try not to |, )*)(?P<verb>\S+) (?P<rest>.+)"
)
_BANS = listed("dont not shouldnt")
_ABSOLUTES = listed("always never ever")
#: After "don't" these tell of the speaker, or let the agent off.
_NOT_DEEDS = listed("know think understand worry care want need have like mind bother remember")
_DEEDS_OF_WORK = listed("""
    ask assume bump bypass check delete edit explain guess install merge modify push read rebase
    rebuild regenerate run touch use work write
""")
_DEEDS_OF_HABIT = listed("avoid favor favour follow indent keep name pin prefer prefix stick use")
_EVERYWHERE = re.compile(r"\b(?:ever|everywhere|anywhere|by hand|manually|directly)\b")
_IN_A_KIND_OF_PLACE = re.compile(
    r"\b(?:in|to) (?:\w+ )?(?:tests|commits|commit messages|prs|logs)\b"
    r"|(?<!where )(?<!when )\b(?:its|theyre) \S*generated"
)
_SHARED_HISTORY = re.compile(
    r"\b(?:to|on) (?:main|master|prod|production)\b|force.push|^commit \S+ files"
)
_CONTRAST = re.compile(r"(\S+) (?:here )?(?:, )?(?:not|instead of|rather than|over) (\S+)")
_CUSTOM_CITED = re.compile(r"\bwe (?:only |always |dont |never )?(?:use|prefer)\b|\bdeprecated\b")
_ROUTINE = re.compile(
    r"(?:(?P<each>whenever|(?:every|any|each) ?time|(?:before|after) (?=every|each))"
    r"|when|before|after|if) ?(?P<occasion>(?:you|i ask|i say|every|each|\w+ing)\b.*)"
)
_REQUIREMENT = re.compile(
    r"(?P<subject>(?:\S+ ){1,7}?)(?P<modal>should(?:nt)?|must|(?:has|have) to|(?:needs?"
    r"|requires?) an?|(?:is|are) (?:always|never|(?P<ban>not allowed|banned|forbidden|off.limits))"
    r"|always|never|(?:go|goes|live|lives|belong|belongs) (?:in|under|next to|through|into)|use"
    r"|follow|are (?:stored|written|named|kept|prefixed))\b ?(?P<rest>.*)"
)
_NOT_IN_A_SUBJECT = listed("i you we me lets to , if when is are some there how why so not dont")
_OUTCOMES = re.compile(
    r"(?:now |still |all )?(?:pass|work|fail|be (?:fine|ok|green|\w+ed to|there|\w+ing\b))"
)
#: What a convention asks of code. A bare "should" with anything else says how it is to behave.
_OF_FORM = re.compile(
    r"(?:not )?(?:follow|use|start|end|have|include|contain|go|live|stay|match|explain|reference"
    r"|be (?:(?!\w+ed\b)|named|prefixed|stored|typed|documented|squashed|signed|reviewed|pinned))"
)
_WHOLES = re.compile(r"the (?:public )?(?:api|build|code|codebase|main branch|schema) $")
_UPKEEP = re.compile(
    r"stored|edited|written|named|kept|committed|prefixed|utc|in\b|go\b|use\b|live|follow"
)


def order(clause: str, statement: str) -> Cue | None:
    """As in "never force-push", "from now on use uv" and "don't add emojis to commit messages"."""
    found = _ORDER.match(without_scope(clause))
    if not found:
        return None
    mood, verb, rest = found["mood"].split(), found["verb"], found["rest"]
    is_ban = not _BANS.isdisjoint(mood) or (verb == "no" and is_about_practice(rest))
    is_absolute = not _ABSOLUTES.isdisjoint(mood) or clause.startswith("under no circumstances")
    can_be_order = is_order(verb) or verb == "no" or (verb == "work" and rest.startswith("on ma"))
    if not (verb in VERBS or ((is_absolute or is_ban) and can_be_order)):
        return None
    if (is_ban and verb in _NOT_DEEDS) or (found["mood"] == "dont " and verb == "forget"):
        return None
    # In "store the lib in our repo" the project is only where one thing goes.
    is_scoped = is_general(rest) and STANDING.search(first_phrase(clause))
    is_of_a_kind = is_scoped or verb in _DEEDS_OF_HABIT or STANDING.match(statement)
    is_manner = is_ban or "only" in mood or (verb in MANNER_VERBS and is_of_a_kind)
    if ONWARD.search(statement) or (STANDING.search(statement) and (is_manner or is_absolute)):
        return Cue("rule", Strength.STATED)
    if is_absolute:
        return _absolute(verb, rest, statement, is_emphatic="ever" in mood)
    if is_about_screen(rest):
        return None
    if RECURRING.search(statement) or re.search(r" (?:always|ever)$", rest):
        return Cue("rule", Strength.HABITUAL)
    if is_ban and verb != "no" and _CUSTOM_CITED.search(rest):
        return Cue("correction", Strength.HABITUAL)
    if (is_ban or verb in _DEEDS_OF_HABIT or "only" in mood) and not clause.startswith(
        ("lets", "we ", "try")
    ):
        return _manner(verb, rest, is_ban)
    return None


def _absolute(verb: str, rest: str, statement: str, is_emphatic: bool) -> Cue | None:
    """An order with "always" or "never" may also describe a feature to be built."""
    if rest.startswith("me "):
        return Cue("rule", Strength.HABITUAL)
    is_shown = verb in SCREEN_VERBS and not re.match(r"the (?:diff|plan|command)\b", rest)
    if not is_general(rest) and (is_shown or is_about_screen(rest)):
        return None
    if AT_RUN_TIME.match(statement) and not is_about_practice(statement):
        return None
    is_of_work = verb in _DEEDS_OF_WORK or mentions(f"{verb} {rest}", PRACTICES | TOOLS)
    if is_of_work or is_emphatic:
        return Cue("rule", Strength.HABITUAL)
    is_of_one_thing = rest.startswith("the ") and not re.search(r" (?:before|after|first)\b", rest)
    return None if is_of_one_thing else Cue("rule", Strength.IMPLIED)


def _manner(verb: str, rest: str, is_ban: bool) -> Cue | None:
    """A bare "use" or "don't" lasts only if its object is a kind of thing, or a choice of tool."""
    phrase = first_phrase(rest)
    contrast = _CONTRAST.search(rest)
    if contrast and verb in ("use", "prefer") and TOOLS.issuperset(contrast.groups()):
        return Cue("correction", Strength.IMPLIED)
    if verb == "no" or verb in SCREEN_VERBS or re.match(r"any changes|in\b|anything$", rest):
        return None
    if verb in ("change", "modify", "touch") and rest.startswith("any "):
        return None
    if (is_ban and _IN_A_KIND_OF_PLACE.search(rest)) or (
        _EVERYWHERE.search(phrase) and (is_ban or verb == "use")
    ):
        return Cue("rule", Strength.IMPLIED)
    if not is_general(rest) or is_relative(rest):
        return None
    is_of_a_kind = any(is_plural(word) and is_among(word, PRACTICES) for word in phrase.split())
    is_maxim = verb in ("prefer", "favor", "favour") or (
        verb == "avoid" and is_about_practice(rest)
    )
    if is_of_a_kind or is_maxim or (is_ban and _SHARED_HISTORY.search(f"{verb} {phrase}")):
        return Cue("rule", Strength.IMPLIED)
    return None


def routine(clause: str, statement: str) -> Cue | None:
    """As in "whenever you add a route, update the spec"."""
    found = _ROUTINE.match(clause)
    if not found:
        return None
    words = found["occasion"].split()
    before_nouns = POINTERS | listed("a an to you i new and or every each")
    for index in range(2, len(words) - 1):
        is_deed = words[index] in VERBS or words[index] in ("dont", "always", "never")
        if not is_deed or words[index - 1] in before_nouns:
            continue
        if found["each"] and "step" not in words[:index]:
            return Cue("rule", Strength.HABITUAL)
        occasion = " ".join(words[:index])
        is_of_a_kind = re.search(r"\b(?:an?|any\w*|new|\w+[^s ]s|commit\w*|push\w*)\b", occasion)
        if is_of_a_kind and index < 8 and is_general(occasion) and is_about_practice(occasion):
            return Cue("rule", Strength.IMPLIED)
    return None


def requirement(clause: str, statement: str) -> Cue | None:
    """As in "commit messages must be in English" and "tests live in spec/"."""
    found = _REQUIREMENT.match(without_scope(clause))
    if not found or not (found["rest"] or found["ban"]) or _OUTCOMES.match(found["rest"]):
        return None
    subject = found["subject"].split()
    if not _NOT_IN_A_SUBJECT.isdisjoint(subject) or subject[0] in VERBS - PRACTICES:
        return None
    if found["ban"]:
        return None if is_about_screen(clause) else Cue("rule", Strength.IMPLIED)
    # "imports always fail" is a complaint, and "migrations are never edited" is a rule.
    deed = found["rest"].partition(" ")[0]
    is_standing = STANDING.search(statement)
    is_upkeep = _UPKEEP.match(found["rest"]) or (is_standing and is_order(deed))
    if found["modal"].endswith(("always", "never")) and not is_upkeep:
        return None
    if is_standing:
        return Cue("rule", Strength.STATED)
    if deed in SCREEN_VERBS or is_relative(found["subject"]):
        return None
    if _WHOLES.match(found["subject"]) and re.search(r"must (?:always|never) ", clause):
        return Cue("rule", Strength.HABITUAL)
    if not POINTERS.isdisjoint(subject) or subject[0] == "my" or is_about_screen(found["subject"]):
        return None
    is_universal = subject[0] in ("all", "every", "any", "new")
    is_of_a_kind = is_universal or any(map(is_plural, subject)) or subject[-1] in ("code", "money")
    if not is_of_a_kind or not mentions(found["subject"], PRACTICES):
        return None
    if not is_upkeep and not mentions(found["subject"], PRACTICES - PROGRAM_DATA):
        is_for_good = is_universal or "always" in clause or "never" in clause
        return Cue("rule", Strength.IMPLIED) if is_for_good else None
    is_firm = (is_universal and "should" not in found["modal"]) or re.search(
        r"\b(?:always|never|must)\b", first_phrase(clause)
    )
    if re.search(r"\bthe (?:\w+ )?output\b", clause):
        return None
    if is_firm:
        return Cue("rule", Strength.HABITUAL)
    is_of_form = "should" not in found["modal"] or _OF_FORM.match(found["rest"])
    return Cue("rule", Strength.IMPLIED) if is_of_form and not is_relative(found["rest"]) else None
