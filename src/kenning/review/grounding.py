"""Check that a page keeps its evidence's names, numbers, units, negations and conditions.

A page is a paraphrase, so its other words are free. It may also take a name or a number from the
turns around its quote, unless that stands in for one that the quote has.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from kenning.facts.comparison import compare
from kenning.facts.comparison.claims import Claim, claims_of, term_of
from kenning.facts.comparison.compare import drops_condition, is_known_name, keywords
from kenning.facts.comparison.english import NUMBERS
from kenning.markdown.frontmatter import read_front_matter
from kenning.model.conversation import WORK
from kenning.model.entities import Citation, Proposal, Source
from kenning.recall.vocabulary import forms_of, is_common
from kenning.sources.source_lookup import current_series
from kenning.store.redactions import turns_of
from kenning.store.view import View
from kenning.text.printable import one_line
from kenning.text.terms import terms_of
from kenning.workspace.workspace import Workspace

_SENTENCE_END = r"(?<=[.!?])\s+|\n+"
#: A link's target, and a list's or a heading's mark.
_MARKUP = r"(?m)(?<=\])\([^)]*\)|\[\[[^\]]*\]\]|^\s*(?:\d+[.)]|[-*+>]|#+)\s"
_WORD = r"[^\W_]+"
_NUMBER = r"\d+(?:\.\d+)*"
#: Each unit by its spellings.
_UNITS = {
    "milliseconds": r"ms|milli(?:second)?s?",
    "seconds": r"s|sec(?:ond)?s?",
    "minutes": r"min(?:ute)?s?",
    "hours": r"h|h(?:ou)?rs?",
    "days": r"d|days?",
    "weeks": r"w(?:ee)?ks?",
    "months": r"months?",
    "years": r"y(?:ea)?rs?",
    "bytes": r"bytes?",
    "kilobytes": r"ki?b|kilobytes?",
    "megabytes": r"mi?b|megabytes?",
    "gigabytes": r"gi?b|gigabytes?",
    "terabytes": r"ti?b|terabytes?",
    "percent": r"%|percent",
    "characters": r"char(?:acter)?s?|columns?",
    "words": r"words?",
    "lines": r"lines?",
    "tokens": r"tokens?",
}
#: Before a unit, these stand for one of it.
_ONE = ("a", "an", "per", "each", "every", "/")
#: Code, a flag, a path, or a word with an underscore or a capital within it.
_CODE = (
    r"`[^`\n]+`|(?<![\w-])--\w[\w-]*|\w+(?:/\w+)*\.[a-z]{2,4}\b|\w+_\w+|\b[A-Za-z][a-z\d]*[A-Z]\w*"
)
#: A sentence with one of these may rule a thing out without a "not".
_AGAINST = (
    r"(?i)\b(?:bad|wrong|brok\w+|break\w*|fail\w*|h[au]ng\w*|crash\w*|drop\w*|remov\w+|delet\w+"
    r"|ban\w*|stop\w*|off|out|instead|rather|unless|until|without|except|leave|alone|un\w+ed)\b"
)
#: Names that a writer may supply without adding anything.
_GENERAL = frozenset("api apis ci cli db git github http id ids pr prs sql ui url urls".split())  # noqa: SIM905
#: A heading such as "Friday migrations" names a subject, and says nothing of it.
_LABEL = r"(?i)(?!(?:always|use|no|never|avoid|don['’]?t)\b)[\w-]+(?: [\w-]+){0,2}"
#: Two claims are about one thing if they share this much of the shorter.
_SAME_SUBJECT = 0.6


def is_ungrounded(proposal: Proposal) -> bool:
    """Whether it is a staged page that was found not to follow from its quote."""
    is_staged = bool(proposal.plan and proposal.session and proposal.citations)
    return is_staged and proposal.provenance != "source-grounded"


def with_grounding(workspace: Workspace, proposal: Proposal) -> Proposal:
    """Give a proposed page the provenance that it deserves, and warn if that is the lesser."""
    assert proposal.plan
    # An addition's title isn't written, but it is what the inbox shows.
    title, body = proposal.plan.title, proposal.plan.text
    why = why_ungrounded(workspace.view, title, body, proposal.citations)
    if why is None:
        return proposal._replace(provenance="source-grounded")
    workspace.warnings.append(f"the page doesn't count as source-grounded, since {why}")
    is_persons = workspace.caller.actor == "person"
    return proposal._replace(provenance="user-provided" if is_persons else "agent-observed")


def why_ungrounded(view: View, title: str, body: str, citations: Sequence[Citation]) -> str | None:
    """Say how a page departs from the turns that it cites, or return None if it follows."""
    quotes = "\n".join(citation.quote or "" for citation in citations)
    around = "\n".join(chain.from_iterable(_turns_around(view, cited) for cited in citations))
    return departure(title, body, quotes, around)


def _turns_around(view: View, cited: Citation) -> Iterator[str]:
    """The cited turn with its date, and the dialogue from the turn before it to the one after."""
    source = view.get(Source, cited.source_id)
    series = current_series(view, source)[1] if source else []
    if source in series:
        at = series.index(source)
        series = series[max(at - 1, 0) : at + 2]
    turns = [
        turn
        for run in series
        for turn in turns_of(view, run)
        if turn.role != WORK or turn.id == cited.turn_id
    ]
    for at, turn in enumerate(turns):
        if turn.id == cited.turn_id:
            yield (turn.ts or "")[:10]
            yield from (near.text for near in turns[max(at - 1, 0) : at + 2])


def departure(title: str, body: str, quote: str, around: str = "") -> str | None:
    """Say how a title or a body departs from a quote. `around` is what was said beside that."""
    body = re.sub(_MARKUP, " ", body[read_front_matter(body).body_start :])
    sentences = [part.strip() for part in re.split(_SENTENCE_END, f"{title}\n{body}")]
    page = "\n".join(sentences)
    own, quoted, nearby = _words(page), _words(quote), _words(f"{quote}\n{around}")
    names = {*_names(quote, loosely=True), *_names(around)}
    kept = [_words(name) <= own for name in names if _words(name) <= quoted]
    lacks_name = not all(kept)
    lacks_number = bool(_numbers(quote) - _numbers(page))
    numbers = _numbers(quote if lacks_number else f"{quote}\n{around}")
    numbers |= {word for word in quoted if word.isdecimal()} & {"1", "2"}
    for sentence in filter(None, sentences):
        for name in _names(sentence, loosely=lacks_name):
            if not _words(name) <= (quoted if lacks_name else nearby):
                return f"its evidence doesn't name {one_line(name, 60)}"
        if lacks_name and not any(kept):  # so whatever it names instead is a stand-in
            for name in _stand_ins(sentence):
                if not _words(name) <= nearby:
                    return f"its evidence doesn't name {one_line(name, 60)}"
        if invented := _numbers(sentence) - numbers:
            return f"its evidence doesn't have the number {min(invented)}"
        if _is_contrary(sentence, quote):
            return f"its evidence says otherwise than {one_line(sentence, 80)!r}"
    if unit := _changed_unit(page, quote):
        return f"its evidence doesn't count that in {unit}"
    if _loses_condition(sentences, quote, around):
        return "it leaves out a condition of its evidence"
    subject = {term for term in terms_of(body) if not is_common(term)}
    said = set(terms_of(f"{quote}\n{around}"))
    if subject and all(said.isdisjoint(forms_of(term)) for term in subject):
        return "its evidence is about something else"
    return None


def _words(text: str) -> set[str]:
    return {term_of(word) for word in re.findall(_WORD, text.lower())}


def _numbers(text: str) -> set[str]:
    """The numbers in digits or in words, less "one" and "twice", which a paraphrase adds freely."""
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text.lower())
    words = set(re.findall(_WORD, text)) - {"one", "once", "twice"}
    spelt = {NUMBERS[word] for word in words if word in NUMBERS}
    return {number.lstrip("0") or "0" for number in re.findall(_NUMBER, text)} | spelt


def _loses_condition(sentences: list[str], quote: str, around: str) -> bool:
    """A quote may stop short of its condition, so its sentences are taken whole."""
    said = re.split(_SENTENCE_END, around)
    whole = "\n".join(
        next((sentence for sentence in said if part in sentence), part)
        for part in filter(None, re.split(_SENTENCE_END, quote))
    )
    restated = [part for part in sentences if not keywords(part).isdisjoint(keywords(whole))]
    return drops_condition("\n".join(restated), whole)


def _changed_unit(page: str, quote: str) -> str | None:
    """Find a unit that the page gives to a number in place of the quote's."""
    own, quoted = _amounts(page), _amounts(quote)
    lost = {number for number, _ in quoted - own}
    return min((unit for number, unit in own - quoted if number in lost), default=None)


def _amounts(text: str) -> set[tuple[str, str]]:
    tokens = re.findall(r"\d+(?:\.\d+)*|[a-z]+|[%/]", re.sub(r"(?<=\d),(?=\d)", "", text.lower()))
    numbers = ("1" if token in _ONE else NUMBERS.get(token, token) for token in tokens)
    return {
        (number, unit)
        for number, following in zip(numbers, tokens[1:], strict=False)
        if number[0].isdecimal()
        for unit, spellings in _UNITS.items()
        if re.fullmatch(spellings, following)
    }


def _names(text: str, *, loosely: bool = False) -> Iterator[str]:
    """Find code, known products and capitalised words.

    `loosely` adds what may be a name: a sentence's subject, and whatever is chosen.
    """
    return (name for name in _candidates(text, loosely) if name.lower() not in _GENERAL)


def _candidates(text: str, loosely: bool) -> Iterator[str]:
    for sentence in re.split(_SENTENCE_END, text):
        yield from (code.strip("`") for code in re.findall(_CODE, sentence))
        words = re.findall(_WORD, sentence)
        yield from (word for word in words if is_known_name(word.lower()))
        long = [word for word in words if len(word) > 3]
        is_heading = len(long) > 1 and not sentence.endswith(".")
        is_title_case = is_heading and all(word[0].isupper() for word in long)
        likely = [word for word in words[1:] if word[0].isupper() and not is_title_case]
        if loosely:
            likely += words if is_title_case else re.findall(r"^(\w+) (?:is|\w+s)\b", sentence)
            for claim in claims_of(sentence):
                likely += [word.surface for word in claim.words if word.role in ("use", "with")][:1]
        yield from (word for word in likely if not all(map(is_common, terms_of(word))))


def _stand_ins(sentence: str) -> Iterator[str]:
    """Find a last word that says what or where a thing is, even if it doesn't look like a name."""
    for word in re.findall(r"\b(?:in|on|is) (\w+)\W*$", sentence):
        is_everyday = all(map(is_common, terms_of(word))) or word.endswith(("ed", "ing", "ble"))
        if word[0].isupper() or not is_everyday:
            yield word


def _is_contrary(sentence: str, quote: str) -> bool:
    if re.fullmatch(_LABEL, sentence):
        return False
    # "It fails unless you do X" is fairly put as "do X, or it fails".
    is_turned = "unless" in quote.lower() and re.search(r"\b(?:or|otherwise)\b", sentence)
    is_needless = re.search(r"(?:n['’]t|not) (?:needed|necessary)", sentence)
    if is_turned or (is_needless and any(claim.is_denied for claim in claims_of(quote))):
        return False
    if compare(quote, sentence) == "changed":
        return True
    quoted = claims_of(quote, with_reasons=True)
    for claim in claims_of(sentence):
        best = max((_overlap(claim, other) for other in quoted), default=0.0)
        nearest = [other for other in quoted if _overlap(claim, other) == best]
        if best < _SAME_SUBJECT or any(other.is_denied == claim.is_denied for other in nearest):
            continue
        denied, affirmed = (claim, nearest[0]) if claim.is_denied else (nearest[0], claim)
        # "Use a real database" doesn't affirm what "don't mock the database" denies.
        is_flipped = denied.words[0].term in affirmed.terms
        is_implied = re.search(_AGAINST, quote if claim.is_denied else sentence)
        if is_flipped and not (is_implied or (claim.is_denied and "only" in quote.lower())):
            return True
    return False


def _overlap(one: Claim, other: Claim) -> float:
    return len(one.terms & other.terms) / min(len(one.terms), len(other.terms))
