"""Find the words of an agent's message that a short reply, such as "yes" or "option B", answers."""

import re

from kenning.model.conversation import APPROVED_PLAN, REFUSED_CALL

#: How the importers begin the options that a person picked from a list.
PICKED = "Picked: "
#: A reply is about the end of a message.
_TAIL = 6000
_LONGEST_OFFER = 400
_FEWEST_WORDS = 8

_CHOICE = re.compile(
    r"(?i:\b(?:option|approach|alternative) \(?([1-9a-f])\b)"
    r"|^(?:(?i:i think|i like|i prefer|let['’]?s (?:do|go with)|go with|do) )?\(?([1-9A-F])"
    r"(?:\)?[.!]?$|\)?,|\) (?=is\b|it)| (?:is|and|please|sounds|but)\b)"
)
_SENTENCE = re.compile(r"[^\s*#>-].*?(?:(?<!\be\.g)(?<!\bi\.e)(?<!\d)[.!?]+\**(?=\s)|$)", re.M)
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_PROPOSING = re.compile(
    r"(?i)\b(?:recommend\w*|suggest\w*|propos\w+|my (?:take|vote|pick)|i(?:['’]d| would| think)"
    r"|we (?:could|should|can))\b"
)
_OFFERING = re.compile(
    r"(?i)\b(?:(?:shall|should) (?:i|we)|(?:do you )?want me to|would you like me to) "
)
#: "Want me to do that?" asks about what was said before it.
_POINTING_BACK = re.compile(
    r"(?i)\b(?:that|this|it|these|those|proceed|go ahead|sound|think|agree|ok(?:ay)?|prefer)\b"
    r"[\w ]{0,12}\W*$|\b(?:that|this) (?:approach|plan|change|direction|option)"
)


def offer_in(message: str, reply: str) -> str:
    """Return the exact words of `message` that `reply` answers, or nothing if that is unclear."""
    if message.startswith(APPROVED_PLAN):
        return ""
    if message.startswith(REFUSED_CALL):
        return message[:_LONGEST_OFFER]
    if reply.startswith(PICKED) and len(message) <= _LONGEST_OFFER:
        return message
    message = message[-_TAIL:]
    prose = _CODE.sub(lambda code: "\n" * len(code[0]), message)
    if choice := _CHOICE.search(reply):
        return _option(prose, choice[1] or choice[2])
    sentences = list(_SENTENCE.finditer(prose))[-4:]
    asking = [found for found in sentences if found[0].rstrip("* ").endswith("?")]
    if asking and len(asking[-1][0].split()) >= _FEWEST_WORDS - 2:
        question = asking[-1][0]
        if reply.startswith(PICKED) or not _POINTING_BACK.search(question):
            return question if len(question) <= _LONGEST_OFFER else ""
    proposing = [found for found in sentences if _PROPOSING.search(found[0])]
    if not proposing and asking and asking[-1] is not sentences[0]:
        proposing = [sentences[sentences.index(asking[-1]) - 1]]
    if not proposing:
        return ""
    start = proposing[0].start()
    offer = message[start : (asking[-1] if asking else proposing[-1]).end()]
    return offer if len(offer.split()) >= _FEWEST_WORDS and len(offer) <= _LONGEST_OFFER else ""


def as_agreed(offer: str) -> str:
    """Word an offer as a person who agrees would: "Shall I use X?" becomes "let's use X"."""
    return _OFFERING.sub("let's ", offer).replace("?", ".")


def _option(message: str, label: str) -> str:
    """Find the line that sets out an option. Two lists with the same labels leave it unclear."""
    for marker in (rf"(?:option|approach|alternative) {label}\b", rf"\(?{label}[.):]"):
        # A short title takes the line after it too.
        pattern = rf"(?im)^[ #*-]*?(\**{marker}(?:.{{1,30}}\n+(?=[-A-Z])(?!option)\S.*|.{{8,}}))$"
        lines: list[str] = re.findall(pattern, message)
        if lines:
            is_clear = len(lines) == 1 or marker.startswith("(?:")
            return lines[0].strip() if is_clear and len(lines[0]) <= _LONGEST_OFFER else ""
    return ""
