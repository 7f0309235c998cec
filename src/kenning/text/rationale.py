"""Tell words that lay something down, or say why, from words that only say what was done."""

import re

_TRAILER = (
    r"(?im)\n+(?:(?:[a-z-]+-(?:by|id|session)|entire-[a-z-]+): .*|.{0,3}Generated with \[.*"
    r"|-{9})$"
)
_CODE = r"(?s)```.*?(?:```|\Z)|`[^`\n]*`"
#: It binds whoever changes the code next.
_CONSTRAINT = (
    r"(?i)\b(?:must(?:n't)?|never|invariant|on purpose|by design|deliberate(?:ly)?"
    r"|intentional(?:ly)?|(?:the|new|amended|our) (?:rule|policy)|agreed|settled|decided|decision"
    r"|mandated|required by|pinned|source of truth|workaround|work around"
    r"|(?:has|have|needs?) to (?:stay|remain|match))\b"
    r"|(?:^|[.;:,!-] |\n)(?:please |so |and |but )?(?:do not|don't|dont|keep|leave|always)\b"
    r"|\b(?:policy|rule|order|warning|important):|(?-i:\b(?:NOT|ONLY|BEFORE|AFTER)\b)"
)
_CAUSE = (
    r"(?i)\b(?:because|otherwise|since (?:the|it|they|we|a)|so that|due to|caus(?:ed|es|ing)"
    r"|to (?:avoid|prevent)|(?:avoid|prevent)s|(?:which|that|this|it|those) (?:broke|breaks)"
    r"|turn(?:s|ed) out|traced to|incident|outage|deadlocks?|rejects|requires|relie[sd] on"
    r"|depends? on)\b|[,-] so \w"
)
#: It tells how things were before, or would be.
_CONTRAST = (
    r"(?i)\b(?:previously|used to|regression|race|(?:was|were|kept) (?:\w+ly )?\w+(?:ing|ed)"
    r"|(?:would|could) \w+|can(?:no|')t|(?:does|did)(?: not|n't)|instead of|rather than|no longer"
    r"|silently)\b"
)
#: How a person turns an agent from its course, or holds it there.
_STEERING = (
    r"(?i)^\W*(?:no|nope|wait|stop|hold on|not|almost|close|exactly|right|yes,? (?:and|but))\b"
    r"|\b(?:actually|instead|rather|wrong|(?:do not|don't|dont)"
    r" (?:want|need|like|think)|prefer|only|revert|from now on|amend\w*)\b"
)
_WISH = r"(?i)\b(?:should(?:n't)?(?! (?:i|we)\b)|we (?:want|need) to be)\b"
_FIX = r"(?i)\W*(?:fix|hotfix|bug|revert|security|stop|prevent|guard)"

#: With this, a text explains something. One constraint is enough, or two reasons.
ENOUGH = 1.0
_MOST = 2.0
#: Cues turn up by chance in a text that is longer than this.
_USUAL_LENGTH = 900
_SHORTEST_EXPLANATION = 80


def without_trailers(message: str) -> str:
    """Drop `Co-Authored-By` and its like from a commit's message. A squash has them throughout."""
    return re.sub(_TRAILER, "", message) if "\n" in message else message


def weight_of_message(message: str) -> float:
    """How firmly a commit's message states a constraint or a reason, from 0 to 2."""
    subject, _, body = without_trailers(message).partition("\n")
    weight = _weight(f"{subject}\n{body}", [_CONSTRAINT], [_CAUSE, _CONTRAST])
    prose = " ".join(line for line in body.split("\n") if line[:1] not in ("", "-", "*", " "))
    if len(prose) >= _SHORTEST_EXPLANATION:
        if not _is_english(prose):
            return ENOUGH  # the cues can't judge it, and someone took the trouble
        # A fix that is explained at all says what must not come back.
        if re.match(_FIX, subject) or re.search(_CAUSE, prose):
            weight = max(ENOUGH, weight + ENOUGH / 2)
    return min(weight, _MOST)


def weight_of_remark(text: str) -> float:
    """How firmly a turn lays something down or corrects the other side, from 0 to 2."""
    if len(text) >= _SHORTEST_EXPLANATION and not _is_english(text):
        return ENOUGH / 2
    return min(_weight(text, [_CONSTRAINT, _WISH], [_CAUSE, _CONTRAST, _STEERING]), _MOST)


def _weight(text: str, firm_cues: list[str], weak_cues: list[str]) -> float:
    text = re.sub(_CODE, "it", text.replace("’", "'"))
    constraints, reasons = (
        {cue.lower() for pattern in cues for cue in re.findall(pattern, text)}
        for cues in (firm_cues, weak_cues)
    )
    weight = ENOUGH * (len(constraints) + len(reasons) / 2)
    return weight * min(1, _USUAL_LENGTH / max(1, len(text)))


def _is_english(prose: str) -> bool:
    return bool(re.search(r"(?i)\b(?:the|and|to|of|for|with|is|that|when|from|it)\b", prose))
