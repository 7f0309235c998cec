"""Tell from its wording what an English request wants: a check, a plain answer or a small chore.

The library's tags say what a task is about. These patterns say whether anyone should check it.
"""

import re
from typing import Literal, NamedTuple

#: `checked work` is still to be done, and `review` is of work that exists.
Want = Literal["checked work", "review", "answer", "chore"]


class TaskWording(NamedTuple):
    want: Want
    #: The words that show it.
    phrase: str


def _pattern(*alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(alternatives)})\b")


#: Up to the end of the sentence.
_LATER = r"\b[^.?!]{0,60}?\b"
#: Where a clause that gives an order can begin.
_ORDER = r"(?:^|(?<=[.?!:;,] )|(?<=\band )|(?<=\bthen ))"
_POLITE = re.compile(
    r"(?:^|(?<=[.?!,] ))(?:(?:please|pls|hey|ok|okay|so|now|just|quickly|(?:can|could|would"
    r"|will) you"
    r"|help me|let's|(?:i|we)(?: need| want|'d like| would like)(?: you)? to),? )+"
)
_CHECK = (
    r"(?:check|verif|confirm|validat|review|test|inspect|audit|vet|approv|examin|assess|evaluat"
    r"|critici[sz]|challeng|prov|scrutini[sz]|reproduc|measur|judg)(?:e|y|s|es|ies|ing|ed|ied|ted)?"
)
_CHECKED = (
    r"(?:checked|verified|confirmed|validated|reviewed|tested|inspected|audited|vetted|approved"
    r"|examined|assessed|evaluated|critiqued|challenged|scrutini[sz]ed|reproduced"
    r"|looked (?:at|over))"
)
_SOMEONE = (
    r"(?:some(?:one|body)|(?:an?other|different|separate|second|fresh|other|senior|outside)"
    r" (?:\w+ )?(?:agent|subagent|model|person|engineer|dev|developer|reader|party|session"
    r"|llm|ai)s?"
    r"|an? (?:expert|editor|critic|s[ck]eptic|subagent|colleague))"
)
_WORK = (
    r"(?:work|code|changes?|patch|fix|solution|implementation|logic|reasoning|maths?|proof|analysis"
    r"|calculations?|numbers|figures|results?|claims?|draft|essay|paper|report|proposal|plan|design"
    r"|argument|approach|answers?|script|function|query|pr|diff|migration|schema|config)"
)

_ASKS_FOR_A_CHECK = _pattern(
    r"(?:second|2nd|another|outside|independent|unbiased|impartial|objective|fresh|expert|honest)"
    r" (?:opinions?|look|take|view|perspective|assessment|pass|eyes|read)",
    r"(?:pairs?|sets?) of eyes|four eyes|(?:few|several|multiple) (?:opinions|views|perspectives)",
    r"(?:double|triple|sanity|gut|sense|fact|cross|spot) ?check(?:ed|ing|s)?",
    r"(?:peer|code|design|independent|external|blind|critical|thorough) review(?:ed|s)?",
    r"(?:independent(?:ly)?|separately|critically) (?:\w+ )?(?:verification|validation|confirmation"
    rf"|{_CHECK})",
    rf"{_CHECK}{_LATER}(?:independently|separately)",
    rf"{_SOMEONE}{_LATER}(?:{_CHECK}|look|go (?:over|through)|read|critique|hunt|find|weigh in)",
    rf"(?:by|from|past) {_SOMEONE}",
    rf"(?:have|get|want|needs?|be|been|it's|with){_LATER}{_CHECKED}",
    r"(?:needs?|with|get|want|for|after|before|passes|do) (?:an? |some )?(?:\w+ )?"
    r"(?:review|verification|audit|qa|critique|pushback)",
    r"reviewers?|checker|verifier|critics?|tester|s[ck]eptic|grader|roast|critique[ds]?"
    r"|critici[sz]es?",
    r"proofread|scrutini[sz]e|signs? off|signed off|stress test|pressure test|pre ?mortem",
    r"feedback on|poke holes|(?:tear|pick|rip) (?:\w+ ){0,4}apart|brutally honest",
    r"(?:look|go|read) over (?:my|our|this|these|the)|(?:hard|critical|close|careful) look",
    r"(?:find|spot|point out|any|for) (?:\w+ ){0,2}(?:flaws|mistakes|weaknesses|holes|blind spots)",
    r"(?:i|we) (?:\w+ )?(?:miss(?:ed|ing)?|overlook(?:ed|ing)?) (?:any|some)thing",
    r"anything (?:i|we)(?:'ve| have)? (?:missed|overlooked)|(?:could|might|can) (?:go wrong|fail)",
    r"(?:ready|safe|ok|good) to (?:merge|ship|deploy|release|publish|apply)",
    r"own (?:home)?work|(?:don't|do not|not) (?:just )?(?:trust|take \S+ (?:\w+ )?word)",
    r"(?:look|check|scan|search|hunt) for (?:\w+ )?(?:bugs|errors|problems|issues|edge cases)",
    r"anything wrong|be critical|thoughts on (?:my|our|this)|flag (?:any )?(?:problems|issues)",
    rf"{_CHECKED} by",
    rf"{_ORDER}(?:review|audit|qa|vet|assess|evaluate|challenge) (?:my|our|this|these|the|from)",
    rf"{_ORDER}(?:{_CHECK}|make sure) (?:(?:that|whether|if) )?(?:my|our|this|these|the)"
    rf" (?:\w+ ){{0,2}}{_WORK}",
    rf"(?:is|are|does|do) (?:my|our|this|these|the) (?:\S+ ){{0,3}}{_WORK}{_LATER}"
    r"(?:correct|right|sound|safe|valid|hold up|any good|make sense)",
)
_SEVERAL_REVIEWERS = _pattern(
    r"reviewers|reviews|critics|experts|specialists|people|agents|models|panel|committee"
    r"|opinions|views|viewpoints|perspectives|angles|pairs of eyes|(?:perspective|view) of an?"
)
#: Work is ordered, and then a check of it.
_THEN_CHECK = _pattern(
    r"(?:and|then|but|also|[.,;]) ?(?:then )?"
    r"(?:verify|confirm|validate|check|test|prove|review|make sure|ensure"
    r"|show me (?:evidence|proof))"
)
_MAKES = _pattern(
    rf"{_ORDER}(?:add|build|create|write|draft|implement|fix|patch|make(?! sure)|code"
    rf"|develop|design"
    r"|refactor|rewrite|port|convert|migrate|move|upgrade|update|change|replace|swap|remove|set up"
    r"|generate|produce|calculate|compute|solve|optimi[sz]e|speed up|improve|ship|extract|research"
    r"|hook up|handle|cut|reduce|enable|rework|redesign|automate|harden|resolve|support"
    r"|prepare|clean up|wire|configure|integrate|finish|revise|analy[sz]e|summari[sz]e"
    r"|translate|put|get \w+ working|do (?:the|this))",
    r"(?:need|want|like|get|have) (?:\S+ ){1,4}(?:rewritten|implemented|built|fixed|written"
    r"|added|hardened)",
    r"one (?:agent )?writes|while you|then (?:have|get|let|ask)",
)
#: A question about the world or about a tool, and not about the asker's own work.
_QUESTION = re.compile(
    r"(?:how (?:do|does|can|to|many|much)|what(?:'s| is| are| does| do| was| year| time)|whats"
    r"|where|who|when (?:is|was|did)|which (?:file|version|command|\w+ (?:is|am|does|has))"
    r"|define|explain|difference between|tell me (?:about|a)|recommend"
    r"|(?:is|are|does|can)(?! (?:my|our|this|these|the|it|there|i|a|an|some\w+|any\w+)\b)"
    r"|give me an? (?:example|regex|command|snippet))\b"
)
_OWN_CONCERN = _pattern(
    r"caus(?:e|es|ing)|wrong|broke|failing|odds|best way|trade ?offs?|pros and cons|risks?"
    r"|fail|our|we|us|new hire"
)
_CHORE = re.compile(
    r"(?:show|open|list|print|display|cat|tail|grep|run|rerun|start|stop|restart|kill|install"
    r"|uninstall|download|delete|copy|count|commit|push|pull|stash|squash|rebase|tag"
    r"|check ?out|switch|undo|revert"
    r"|format|indent|sort|comment|turn|set(?! up)|zip|unzip|remind|book)\b"
)
#: An edit is a chore only if it is about one small thing.
_SMALL_EDIT = re.compile(
    r"(?:rename|bump|change|update|fix|add|remove|create|move)\b.*\b(?:typos?|variable|comment"
    r"|version|year|line|newline|folder|directory|branch|imports?|colou?r|font|indentation)\b"
    r"|rename \S+ to \S+(?: in \S+)?$"
)
#: A request of more words than this says enough to be more than a question or a chore.
_MOST_PLAIN_WORDS = 12
_LONGEST_READ = 2000


def normalised(task: str) -> str:
    """Put a request in lower case, without hyphens or the courtesies that open its sentences."""
    spaced = task[:_LONGEST_READ].lower().replace("\u2019", "'").replace("-", " ")
    return _POLITE.sub("", " ".join(spaced.replace("&", "and").replace("+", "and").split()))


def asks_for_several(task: str) -> bool:
    """Whether a request for a review speaks of more than one reviewer, or point of view."""
    return bool(_SEVERAL_REVIEWERS.search(normalised(task)))


def orders_work(task: str) -> bool:
    """Whether a request orders that something be made or changed."""
    return bool(_MAKES.search(normalised(task)))


def wording_of(task: str) -> TaskWording | None:
    """Say what a request's wording shows that it wants, if it shows anything."""
    text = normalised(task)
    is_one_sentence = not re.search(r"[.?!] \w", text)
    is_short = is_one_sentence and len(text.split()) <= _MOST_PLAIN_WORDS
    if is_short and (asked := _QUESTION.match(text)) and not _OWN_CONCERN.search(text):
        return TaskWording("answer", asked[0])
    making = _MAKES.search(text)
    check = _ASKS_FOR_A_CHECK.search(text)
    if making and (check := check or _THEN_CHECK.search(text, making.end())):
        return TaskWording("checked work", check[0].lstrip(".,; "))
    if check:
        return TaskWording("review", check[0])
    if is_short and (chore := _CHORE.match(text) or _SMALL_EDIT.match(text)):
        return TaskWording("chore", chore[0])
    return None
