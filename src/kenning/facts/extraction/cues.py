"""Recognise the phrasings that mark a rule, preference, decision or correction."""

import re

from kenning.facts.extraction import instruction_cues
from kenning.facts.extraction.clauses import is_imperative
from kenning.facts.extraction.cue_words import (
    MANNER_VERBS,
    POINTERS,
    TOOLS,
    VERBS,
    is_order,
    listed,
    mentions,
)
from kenning.facts.extraction.scope import (
    AT_RUN_TIME,
    ONWARD,
    PROJECT,
    STANDING,
    Cue,
    Strength,
    first_phrase,
    is_about_practice,
    is_about_screen,
    is_general,
    without_scope,
)

_LABELLED = re.compile(
    r"(?:(?:new|house|hard|golden|general|team|project|standing|ground|one|final) )?"
    r"(?P<label>rule|convention|policy|decision)(?: of thumb| (?:for|here|in) ?[^:,]{0,30})? [:,] "
    r"(?!\S+ (?:is \w+ing|when|on line)\b)\S+ \S+"
    r"|(?:our|my|the|the team|the house|team|house|company) (?:\w+ )?(?:convention|policy|rule)"
    r"(?: here| in this \w+| for \w+(?: \w+)?)? is (?!not\b|\w+(?:ing|ed)\b|broken|wrong|still|too)"
    r"|we have an? (?:\w+ )?(?:policy|rule|convention) (?:of|that|against|:)"
    r"|.* (?:thats|its) (?:our|the house|the team) (?:style|convention|policy|rule|standard)$"
)
_CUSTOM = re.compile(
    rf"(?:we|(?:this|our|the|my) (?:whole )?{PROJECT}|our (?:api|ci|backend|frontend|stack))"
    r" (?:(?:also|all|generally|usually|now|strictly) )?"
    r"(?:(?P<how>always|never|dont|no longer|only) (?P<verb>\S+)"
    r"|(?:only |doesnt |cant |cannot )?(?:uses?|supports?|follows?|targets?|deploys?|allow)"
    r"|squash|rebase|pin|requires?|prefer|avoid|indent|runs? (?:on|everything|all)|ship|release"
    r"|lint|host|do(?= \S+ (?:here|not|,|based))"
    r"|(?<=we )(?P<handling>write|keep(?! \w+ing)|store|name|track|put|format|manage)) (?P<rest>.+)"
)
_DEEDS_OF_TEAMS = listed("""
    accept allow ask commit deploy do merge mock pin push rebase review ship squash support supports
    target use uses
""")
_DEEDS_OF_PROGRAMS = listed("""
    await call catch check clear close fetch handle load log parse pass read release reset return
    save send set throw update validate verify
""")
#: "We keep the old value" and "we use axios to call the endpoint" explain some code.
_EXPLAINING = re.compile(
    r"^we (?:keep|store|write|put) the | to \w+ the |^we use an? \S+ (?:here|there|to)\b"
    r"|^we use (?:too|so|more|\d+) "
)
_DECISION = re.compile(
    r"(?:(?:we|i|the team|weve|ive|team)(?: have| has)?(?: already| finally| all)? "
    r"(?:decided|agreed|settled on|standardi[sz]ed on|opted)|(?:the )?(?:final )?decision (?:is"
    r"|was)|(?:we|weve)(?: have)? (?:went with|chose|chosen|picked|ruled out|adopted)"
    r"|decided (?:to|on|against)|we (?:dropped|ended) support|lets standardi[sz]e on"
    r"|were (?:going with|sticking (?:with|to)|staying (?:on|with)|standardi[sz]ing on))\b"
    r"(?! (?:you|the wrong|to (?:try|test|check|look|see|start|go ahead|restart|revert|demo|meet"
    r"|wait|postpone|take a|\w+ it))\b)"
)
#: "We agreed on the mockup" says that something is settled, and not what it is.
_UNNAMED_CHOICE = re.compile(r" (?:on|with) the (?:\w+ )?(?:design|mockup|plan|scope|idea|layout)$")
#: "The blue we use for links" has its object in front, and describes that.
_NO_OBJECT = re.compile(r"we (?:\w+ )?use (?:for|in|to|on|at|when|with|is|was|are|now$|here$)\b")
_CHOICE = re.compile(
    r"(?:(?:lets|well|we will|im|ill|i|were) )?(?:go with|going with|went with|chose|picked"
    r"|stick(?:ing)? (?:with|to)|stay (?:on|with))\b|(?:lets|well|we will) (?:use|keep)\b"
    r"|(?:we|weve|were)(?: have)? (?:not |no longer )?(?:switch(?:ed|ing)|mov(?:ed|ing)"
    r"|migrat(?:ed|ing)|dropp(?:ed|ing)|stopped using|using|keeping|going to use|on)\b"
)
_REASON = re.compile(r"\b(?:because|since|so that|due to|instead of|rather than|over|anymore)\b")
#: Enough to make a choice of tool a decision: what it is for, what it replaces, or a remark why.
_GROUNDS = re.compile(
    r"\b(?:from|for|not|off|here|so no|back to)\b|, (?:its?|we|(?:\S+ ){1,2}(?:is|was))\b"
)
_TASTE = re.compile(
    r"(?:i (?:(?:really|much|strongly|generally|usually|always|personally|just|do) )*"
    r"(?:(?P<firm>prefer|hate|dislike|cant stand|(?:always|never|dont ever) (?:want|use|write|like)"
    r"|dont want (?=you \w+ing|.* (?:ever|anywhere)\b))|like|love|dont (?:really )?like"
    r"|(?P<need>want(?= all )|dont want(?= any )))"
    r"|(?P<stated>my (?:personal )?preference is|my preferred \w+(?: \w+)? is)"
    r"|im not a (?:big )?fan of|(?:id|i would) (?:much |always )?(?P<wish>rather|prefer))"
    r" ?\b(?<= )(?P<rest>.+)"
)
_ABOUT_ME = re.compile(
    r"my (?:name|timezone|time zone|pronouns|editor|shell|os|native language) (?:is|are) "
    r"(?!not|\w+ing\b)|(?:you can )?call me (?!when|if|back|out|crazy)|i live in |im based in "
    r"|im (?:\S+ )?(?:colou?r ?-?blind|dyslexic|left-handed)|i use a screen reader"
)
_MY_TOOLS = re.compile(
    r"(?:i (?:only |mostly |dont )?(?:use|work (?:on|in))|im on|im(?= an? \S+ user)) (?:an? )?(\S+)"
)
_REPLIES = re.compile(
    r"keep (?:your |all )?(?:answers|responses|replies|explanations|summaries)\b"
    r"|(?:answer|reply|respond|talk|speak)(?: to me| me)? in (?:\w+ )?\w+(?:ish|an|ese|ch)\b"
    r"|be (?:more )?(?:concise|brief|terse|blunt|direct)\b"
)
_SCOLDING = re.compile(
    r"(?:(?:can|could) you (?:please )?|i (?:need|want) you to )?"
    r"(?:stop|quit) (?!being|trying|talking|doing|working|wasting|messing|going)\w+ing (?P<rest>.+)"
    r"|(?:i|ive) (?:already |have )?(?:told you|keep telling you) (?:\w+ ){0,3}?"
    r"(?:not to|to (?:always|never|use|stop|not)|never|dont|we) "
    r"(?P<told>.*)"
)
_HABITS_OF_AGENTS = re.compile(
    r"stop (?:add|apologi[sz]|ask|assum|commit+|creat|explain|guess|push|say|suggest|summari[sz]"
    r"|tell|us|writ)ing"
)
_SETTING = re.compile(
    r"(?:\S+ ){0,4}?(?:(?:default|main|base|release) branch|port|database|db|server|url|region"
    r"|version|bucket|manager|runner|command|directory|folder|api|backend|frontend|prod|production"
    r"|staging|ci|package|service|config|env var|app|tests|table|domain|host) (?:\S+ )?"
    r"(?:is|are|runs?|lives?|listens?|uses) (?!not\b|still\b|\w+ing\b|slow|down|empty)"
    r"(?:(?!but)\S+ ){1,6}?not (?!\w+(?:ing|ed)\b|sure)"
)


#: These generalise about anything at all, so the rest must show that it is about working.
_LOOSELY = re.compile(r"in general|generally|by default")
_DEPRECATION = re.compile(r"(?:\S+ ){1,5}(?:is|are) (?:deprecated|legacy|frozen) .*(?:dont|never) ")
_SUPPORT = re.compile(r"(?:our|the) (?:minimum|oldest) supported (?:\S+ ){1,2}is ")
_RESOLUTION = re.compile(r"(?:we|well|were|you|lets|every\w*|all|any\w*|new|no|only|when|if) ")


def cue_of(clause: str, statement: str) -> Cue | None:
    """How a clause is worded to last. The statement is the clause with its conditions.

    Both are in plain words.
    """
    if _LOOSELY.match(statement):
        pointers = sum(word in POINTERS for word in statement.split())
        if pointers > 2 or not is_about_practice(statement):
            return None
    for recognise in (
        _custom,
        _decision,
        _preference,
        _correction,
        instruction_cues.order,
        instruction_cues.routine,
        instruction_cues.requirement,
        _declaration,
    ):
        if cue := recognise(clause, statement):
            return cue._replace(strength=Strength.STATED) if STANDING.search(statement) else cue
    return None


def _custom(clause: str, statement: str) -> Cue | None:
    """As in "we use pnpm", "our convention is" and "rule: no default exports"."""
    if labelled := _LABELLED.match(clause):
        return Cue("decision" if labelled["label"] == "decision" else "rule", Strength.STATED)
    found = _CUSTOM.match(without_scope(clause))
    if not found or _NO_OBJECT.match(clause):
        return None
    if AT_RUN_TIME.match(statement) and not is_about_practice(statement):
        return None
    return Cue("rule", Strength.HABITUAL) if _is_habit(found, statement) else None


def _is_habit(custom: re.Match[str], statement: str) -> bool:
    """People also say "we" of what their code does: "we never validate the email"."""
    verb, rest = custom["verb"], custom["rest"]
    is_of_work = is_about_practice(f"{verb} {first_phrase(rest)}") or STANDING.search(statement)
    if verb is None:
        is_at_hand = _first(rest) in POINTERS - {"the"} or _EXPLAINING.search(custom[0])
        has_a_place = is_general(rest) and re.search(r" (?:in|under|next to) ", rest)
        is_data = custom["handling"] and not (is_of_work or has_a_place or is_about_practice(rest))
        return not (is_at_hand or is_data or is_about_screen(rest))
    if verb in _DEEDS_OF_TEAMS or (verb == "release" and not rest.startswith("the ")):
        return bool(is_of_work) or is_general(rest)
    if verb in _DEEDS_OF_PROGRAMS and not (is_general(rest) or STANDING.search(statement)):
        return False
    if custom["how"] in ("always", "never"):
        return is_order(verb) and verb not in ("reach", "hit", "enter") and bool(is_of_work)
    is_deed = verb in VERBS - {"get", "show"} and not rest.startswith("anything")
    return is_deed and bool(is_of_work)


def _decision(clause: str, statement: str) -> Cue | None:
    """As in "we decided on Postgres" and "let's go with SQLite because there is no server"."""
    clause = re.sub(r"^after (?:\w+ ){1,4}?(?:, )?(?=we)", "", without_scope(clause))
    if is_about_screen(clause):
        return None
    if _DECISION.match(clause):
        is_whim = clause.startswith("i") and not (
            is_about_practice(clause) or _REASON.search(clause)
        )
        is_unnamed = _UNNAMED_CHOICE.search(first_phrase(clause))
        return None if is_whim or is_unnamed else Cue("decision", Strength.HABITUAL)
    choice = _CHOICE.match(clause)
    rest = clause[choice.end() :].strip() if choice else ""
    if not rest or _first(rest) in POINTERS:
        return None
    has_reason = _REASON.search(rest) or STANDING.search(statement)
    if mentions(first_phrase(rest), TOOLS):
        if has_reason or _GROUNDS.search(rest):
            return Cue("decision", Strength.HABITUAL)
    elif has_reason and _first(rest) not in ("a", "an", "too", "my", "your"):
        return Cue("decision", Strength.IMPLIED)
    return None


def _preference(clause: str, statement: str) -> Cue | None:
    """As in "I prefer small commits", "I'm on Windows" and "keep your answers short"."""
    clause = without_scope(clause)
    tool = _MY_TOOLS.match(clause)
    if _ABOUT_ME.match(clause) or (ONWARD.search(statement) and clause.startswith("i want")):
        return Cue("preference", Strength.HABITUAL)
    if _REPLIES.match(clause) or (tool and tool[1] in TOOLS):
        return Cue("preference", Strength.IMPLIED)
    taste = _TASTE.match(clause)
    if not taste:
        return None
    if not taste["firm"] and taste["rest"].startswith("you to "):  # "I'd like you to"
        return None
    rest = re.sub(r"^(?:it (?:when|if)|when|that(?= you)) ", "", taste["rest"])
    if taste["stated"] or (rest.startswith("you ") and not taste["wish"] and "that" not in clause):
        return Cue("preference", Strength.HABITUAL)
    if taste["need"]:
        is_of_a_kind = is_general(rest.partition(" that ")[0]) and is_about_practice(rest)
        return Cue("preference", Strength.IMPLIED) if is_of_a_kind else None
    if _first(rest) in POINTERS | {"how", "what", "your", "where", "all"} or is_about_screen(rest):
        return None
    if taste["firm"] or " always " in clause:
        # "I prefer truncation" answers a question about the work at hand.
        is_of_work = is_about_practice(rest) or re.search(
            r" (?:over|to|than|always|never) ", clause
        )
        return Cue("preference", Strength.HABITUAL) if is_of_work else None
    if " but " in rest:
        return None
    if is_general(rest) and (is_about_practice(rest) or rest.startswith("you ")):
        return Cue("preference", Strength.IMPLIED if taste["wish"] else Strength.HABITUAL)
    return None


def _correction(clause: str, statement: str) -> Cue | None:
    """As in "stop adding emojis" and "the default branch is trunk, not main"."""
    if scolding := _SCOLDING.match(clause):
        rest = scolding["rest"]
        if rest is None:
            told = scolding["told"]
            is_of_a_kind = is_general(told) or is_about_practice(first_phrase(told))
            is_durable = is_of_a_kind and not is_about_screen(told)
            return Cue("correction", Strength.HABITUAL) if is_durable else None
        is_of_work = is_about_practice(rest) or _HABITS_OF_AGENTS.search(clause)
        if is_of_work and _first(rest) not in POINTERS | listed("and , for now so things"):
            return Cue("correction", Strength.HABITUAL)
    if _SETTING.match(clause) and not is_imperative(clause):
        return Cue("correction", Strength.IMPLIED)
    return None


def _declaration(clause: str, statement: str) -> Cue | None:
    """As in "from now on every PR gets a label" and "in this repo errors are returned"."""
    bare = without_scope(clause)
    if _DEPRECATION.match(bare) or _SUPPORT.match(bare):
        return Cue("rule", Strength.HABITUAL)
    if not STANDING.match(clause) or re.match(r"in (?:the )?(?:future|general)|next|by", clause):
        return None
    if ONWARD.match(clause) and _RESOLUTION.match(bare):
        return Cue("rule", Strength.STATED)
    who, verb, *_ = [*bare.split(), "", ""]
    if who == "we" and verb in MANNER_VERBS and is_general(bare):
        return Cue("rule", Strength.STATED)
    is_state = re.match(r"(?!i |there )(?:\S+ ){1,4}(?:is|are) (?!\w+ing\b|not\b)", bare)
    return Cue("rule", Strength.STATED) if is_state and is_about_practice(bare) else None


def _first(words: str) -> str:
    return words.partition(" ")[0]
