"""Decide whether two statements say the same, and whether a quote supports a statement.

The mistakes don't cost the same. A wrong `same` loses what was said, a wrong `changed` asks a
person a needless question, and a wrong `unrelated` leaves two facts. So `same` needs every word
that carries meaning to be accounted for.
"""

import re
from functools import cache, lru_cache
from itertools import combinations, pairwise, product, takewhile
from typing import Literal

from kenning.facts.comparison import english
from kenning.facts.comparison.claims import Claim, ClaimWord, claims_of, term_of

Relation = Literal["same", "changed", "unrelated"]

_CHOICE_ROLES = ("use", "is", "with", "via")
#: A repeat has the same kinds of these.
_CONDITIONS = {
    "if": "if",
    "unless": "if",
    "before": "order",
    "after": "order",
    "until": "until",
    "from": "origin",
}
#: What claims leave out and yet may be the whole point: operators, signs and quoted punctuation.
_SYMBOL = (
    r"[=!]==?|&&|\|\||(?<!\S)(?:\?\?|[<>]=?(?! ?\d|=)|[*+/|^~])(?!\S)|(?<=\d)[%+]|[~^](?=\d)"
    r"|(?<=[\"'`])[^\w\s]{1,3}(?=[\"'`])|(?<=\s)-$"
)
#: Words whose case matters: flags, and names in camel case or in backticks.
_CASED = r"(?<![\w-])-[A-Za-z]\b|\b[a-z]+[A-Z]\w*|(?<=`)\w+(?=`)"
#: A name that is being given counts letter for letter.
_GIVEN_NAME = (
    r"(?i)\b(?:renamed? (?:\S+ ){0,4}?to|(?:call|name) (?:it|them|the \w+)) \W?(\w+(?:[./-]\w+)*)"
)
_RETRACTION = (
    r"(?i)\w.*(?:[.?!,;-] *(?:(?:actually|wait|hm+),? )?(?:no|nope|nah|not)\W*$"
    r"|\b(?:no,? wait|never ?mind|scratch that|or not)\b)"
)
_LONGEST_READ = 2000
_UNINDEXED = (english.FILLER | english.NEGATORS | english.REFUSALS) - english.NAMES
#: No more of a claim's words than this are checked for having changed places.
_MOST_ORDERED = 24
#: With more words than this beside the one that is denied, a statement is about something else.
_MOST_BESIDE = 3


def compare(old: str, new: str) -> Relation:
    """Classify `new` as repeating `old`, as reversing it or changing a value, or as neither.

    A part of `old` is a repeat of it, but what says more than `old` is not.
    """
    if keywords(old).isdisjoint(keywords(new)):
        return "unrelated"
    before, after = claims_of(old), claims_of(new)
    added = [claim for claim in after if not any(_repeats(known, claim) for known in before)]
    left = [known for known in before if not any(_repeats(known, claim) for claim in after)]
    if clashes := [pair for pair in product(left, added) if _replaces(*pair, before, after)]:
        is_real = any(_share_a_point(*pair, before, after) for pair in clashes)
        return "changed" if is_real else "unrelated"
    says_more = len(added) == len(after) or not all(claim.is_passed_over for claim in added)
    if says_more or _have_other_causes(old, new) or _differ_in_form(old, new):
        return "unrelated"
    is_narrowed = any(not known.is_denied for known in left) and re.search(
        r"(?i)\b(?:only|just)\b", new
    )
    return "unrelated" if is_narrowed else "same"


def _differ_in_form(old: str, new: str) -> bool:
    """Whether statements with the same claims differ in a symbol, a name or a retraction."""
    old, new = old[:_LONGEST_READ], new[:_LONGEST_READ]
    if set(re.findall(_SYMBOL, old)) != set(re.findall(_SYMBOL, new)):
        return True
    before, after = (set(re.findall(_CASED, text)) for text in (old, new))
    if {word.lower() for word in before - after} & {word.lower() for word in after - before}:
        return True
    names = [re.findall(_GIVEN_NAME, text) for text in (old, new)]
    return (all(names) and names[0] != names[1]) or _retracts(old) != _retracts(new)


def _retracts(statement: str) -> bool:
    return bool(re.match(_RETRACTION, statement.lstrip("\"'`*( ")))


def keywords(statement: str) -> frozenset[str]:
    """What to index a statement by. Two that share none of these are unrelated."""
    terms = {term for claim in claims_of(statement) for term in claim.terms}
    return frozenset(terms.union(*(_implied(term) for term in terms)))


def rough_keywords(statement: str) -> frozenset[str]:
    """Nearly its `keywords`, in a tenth of the time: it isn't parsed, so idioms stay as typed."""
    words = set(re.findall(r"\w+", re.sub(r"n['’]t\b|['’]\w+", "", statement.lower())))
    terms = {term_of(word) for word in words - _UNINDEXED}
    return frozenset(terms.union(*map(_implied, terms)))


def claimed_words(statement: str) -> str:
    """A statement's words that carry its claims, without filler or reasons."""
    return " ".join(word.surface for claim in claims_of(statement) for word in claim.words)


def rivals_of(statement: str) -> frozenset[str]:
    """The words for other answers to what a statement answers, such as "spaces" for "tabs"."""
    words = set(re.findall(r"\w+", statement.lower()))
    answers = (set(line.split()[1:]) for line in english.RIVALS.strip().splitlines())
    return frozenset().union(*(rivals - words for rivals in answers if rivals & words))


def subject_of(statement: str) -> str | None:
    """A few of the statement's own words that say what it is about."""
    for claim in claims_of(statement):
        words = [word for word in claim.words if not word.is_number]
        topic = [word for word in words if word.role == "for"]
        if not topic and any(word.role == "is" for word in claim.words):
            topic = list(takewhile(lambda word: word.role != "is", words))
        own = [word.surface for word in topic or words if word.surface in statement.lower()]
        if own:
            return " ".join(list(dict.fromkeys(own))[:3])
    return None


def _have_other_causes(old: str, new: str) -> bool:
    """Whether two events have different causes. A choice with a new reason is the same choice."""
    if any(claim.is_denied or claim.words[0].role == "use" for claim in claims_of(new)):
        return False
    causes = [
        {term for claim in claims_of(text, with_reasons=True) for term in claim.terms}
        - keywords(text)
        for text in (old, new)
    ]
    return all(causes) and causes[0].isdisjoint(causes[1])


@cache
def _rivalries() -> list[tuple[str, frozenset[str]]]:
    lines = (line.split(":") for line in english.RIVALS.strip().splitlines())
    return [
        (term_of(topic.strip()), frozenset(map(term_of, rivals.split()))) for topic, rivals in lines
    ]


def is_known_name(word: str) -> bool:
    """Whether a word names one of the products that compete with each other, such as a database."""
    return not _implied(term_of(word)).isdisjoint(map(term_of, english.PRODUCTS.split()))


@cache
def _attributes() -> frozenset[str]:
    return frozenset(map(term_of, english.ATTRIBUTES.split()))


@lru_cache(maxsize=8192)
def _implied(term: str) -> frozenset[str]:
    return frozenset(topic for topic, rivals in _rivalries() if term in rivals)


def _differences(one: Claim, other: Claim) -> tuple[frozenset[str], frozenset[str]]:
    """The terms that only one claim has, less those that go without saying."""
    implied = {topic for term in one.terms | other.terms for topic in _implied(term)}
    gone, come = one.terms - other.terms, other.terms - one.terms
    for first, second in zip(one.shades, other.shades, strict=True):
        if first and second and first != second:
            gone, come = gone | {first}, come | {second}
    return (gone, come) if gone & implied and come & implied else (gone - implied, come - implied)


def _repeats(old: Claim, new: Claim) -> bool:
    return (
        old.is_denied == new.is_denied
        and not old.terms.isdisjoint(new.terms)
        and not any(_differences(old, new))
        and not _is_rearranged(old, new)
        and _conditions(old) == _conditions(new)
    )


def _conditions(claim: Claim) -> set[str]:
    return {_CONDITIONS[word.role] for word in claim.words if word.role in _CONDITIONS}


def _is_rearranged(old: Claim, new: Claim) -> bool:
    """Whether the same words were put together to say something else."""
    if {w.term for w in old.words if w.is_negated} != {w.term for w in new.words if w.is_negated}:
        return True
    for first, second in product(old.words, new.words):
        if first.term == second.term and {first.role, second.role} == {"before", "after"}:
            return True
    for role in ("before", "after", "from", "into", "to", "if"):
        objects = [{word.term for word in claim.words if word.role == role} for claim in (old, new)]
        if all(objects) and objects[0].isdisjoint(objects[1]):
            return True
    if _conditions(old) == {"order"}:
        return False
    if _swaps_operands(old, new):
        return True
    if len(old.words) != len(new.words):
        return False
    pairs = list(zip(old.words, new.words, strict=True))
    moved = [place for place, (first, second) in enumerate(pairs) if first.term != second.term]
    is_alike = all(first.role == second.role for first, second in pairs)
    return len(moved) == 2 and is_alike and moved[1] - moved[0] > 1


def _swaps_operands(old: Claim, new: Claim) -> bool:
    """Whether two words have traded places, around a verb or a preposition."""
    before, after = (
        {word.term: (place, word.role) for place, word in enumerate(claim.words[:_MOST_ORDERED])}
        for claim in (old, new)
    )
    shared = sorted(before.keys() & after.keys(), key=before.__getitem__)
    if _is_passive(old) != _is_passive(new):  # so the same order means the opposite
        return len(shared) > 2 and shared == sorted(shared, key=after.__getitem__)
    for (start, first), (end, second) in combinations(enumerate(shared), 2):
        roles = before[first][1], before[second][1]
        if after[first] < after[second] or roles != (after[second][1], after[first][1]):
            continue
        if roles[0] != roles[1] and (roles[1] in english.PREPOSITIONS or roles[1] == "then"):
            return True
        is_list = "or" in old.shades or "is" in roles
        between = shared[start + 1 : end]
        if not is_list and any(after[second] < after[term] < after[first] for term in between):
            return True
    return False


def _is_passive(claim: Claim) -> bool:
    return any(pair[0].role == "is" and pair[1].role == "by" for pair in pairwise(claim.words))


def _replaces(old: Claim, new: Claim, before: tuple[Claim, ...], after: tuple[Claim, ...]) -> bool:
    if old.is_denied != new.is_denied:
        denied, affirmed, beside = (old, new, before) if old.is_denied else (new, old, after)
        return _denies(denied, affirmed, beside)
    gone, come = _differences(old, new)
    if not gone and not come:
        return _is_rearranged(old, new)
    if gone | come == {term_of("optional")}:
        return True
    if not gone:
        return all(word.is_negated and word.role != "if" for word in _only(new, come))
    if not come or not (gone <= old.terms and come <= new.terms):
        return False
    return _is_new_value(old, new, _only(old, gone), _only(new, come))


def _share_a_point(old: Claim, new: Claim, *statements: tuple[Claim, ...]) -> bool:
    """Whether clashing claims are about the same thing, and don't just meet in a word.

    In real talk, "this shouldn't be an issue" turns up beside any number of other issues.
    """
    if old.is_denied == new.is_denied:
        return True  # a new value is only found where the rest agrees
    shared = old.terms & new.terms
    if all(any(word.role == "use" for word in _only(claim, shared)) for claim in (old, new)):
        return True
    if any(map(_implied, shared)):  # it names a tool, or one of the answers to a common question
        return True
    if len(shared) > 1:
        return len(old.terms ^ new.terms) < _MOST_BESIDE + len(shared)
    said = ({term for claim in claims for term in claim.terms} for claims in statements)
    return all(len(terms - shared) <= _MOST_BESIDE for terms in said)


def _only(claim: Claim, terms: frozenset[str]) -> list[ClaimWord]:
    return [word for word in claim.words if word.term in terms]


def _denies(denied: Claim, affirmed: Claim, beside: tuple[Claim, ...]) -> bool:
    only_denied, only_affirmed = _differences(denied, affirmed)
    only_affirmed -= {term_of("optional")}
    if denied.terms.isdisjoint(affirmed.terms):
        return False
    if not only_denied and not only_affirmed:
        return not _is_rearranged(denied, affirmed)
    if denied.is_passed_over:
        winner = beside[beside.index(denied) - 1]
        if only_denied or (winner.scope and affirmed.scope and _are_apart(winner, affirmed)):
            return False
        context = only_affirmed - winner.terms - affirmed.scope
        is_chosen = all(word.role in _CHOICE_ROLES for word in _only(affirmed, denied.terms))
        # "We moved the blog from one to another" says nothing of where the shop is.
        is_same_thing = all(w.role == "use" or w.term in affirmed.terms for w in winner.words)
        return is_chosen or not context or (is_same_thing and _lives_at(affirmed, denied.terms))
    if not only_denied:  # "never use tabs" leaves no room for "use tabs in Makefiles"
        is_chosen = all(word.role in _CHOICE_ROLES for word in _only(affirmed, denied.terms))
        is_excepted = any(word.role == "if" for word in _only(affirmed, only_affirmed))
        return is_chosen or is_excepted or only_affirmed <= affirmed.scope
    return False


def _lives_at(claim: Claim, place: frozenset[str]) -> bool:
    """Whether it says that something is hosted, run or kept there."""
    is_placing = {"host", term_of("deploy"), "run", "keep"} & {*claim.terms, *claim.shades}
    return bool(is_placing) and all(w.role in ("on", "in", "at", "to") for w in _only(claim, place))


def _are_apart(one: Claim, other: Claim) -> bool:
    """Whether each holds in a place that the other doesn't name."""
    places = [
        {word.term for word in claim.words if word.role in ("in", "for", "if")}
        for claim in (one, other)
    ]
    return all(places) and places[0].isdisjoint(places[1])


def _is_new_value(old: Claim, new: Claim, gone: list[ClaimWord], come: list[ClaimWord]) -> bool:
    words = gone + come
    shared = old.terms & new.terms
    if old.is_denied:  # two things can both be ruled out, but a limit has one value
        is_limit = not shared.isdisjoint(map(term_of, ("above", "below")))
        return is_limit and all(word.is_number for word in words)
    if any(word.role in ("for", "if") and not word.is_number for word in words):
        return False
    if sum(word.is_number for word in gone) > 1:  # one of them is likely to say which thing it is
        return False
    if all(_has_rival(word, come) for word in gone) and all(_has_rival(w, gone) for w in come):
        return True
    if len(gone) > 2 or len(come) > 2 or not shared:
        return False
    if not any(word.term.isalpha() for word in words):  # paths, hosts and the like
        return all(word.role not in ("", "use") for word in words) or bool(shared & _attributes())
    if all(word.role == "is" for word in words):
        subject = [word.term for word in new.words if word.role == ""]
        is_attribute = bool(subject) and subject[-1] in _attributes()
        return is_attribute and not any(map(_describes, words))
    is_one_choice = len(words) == 2 and all(word.role in _CHOICE_ROLES for word in words)
    return is_one_choice and len(shared) == 1


def _describes(word: ClaimWord) -> bool:
    """Whether a word is a quality ("slow", "shared"), of which a thing can have several."""
    return word.surface in english.QUALITIES or word.surface.endswith(("ed", "ing", "ble"))


def _has_rival(word: ClaimWord, others: list[ClaimWord]) -> bool:
    if word.is_number:
        return any(other.is_number for other in others)
    return any(
        word.term in rivals and other.term in rivals
        for _, rivals in _rivalries()
        for other in others
    )


def agrees(statement: str, quote: str) -> bool:
    """Whether the quote supports the statement in what it negates and in its numbers."""
    stated, quoted = _claims(statement), _claims(quote)
    said = {signed for claim in quoted for signed in _signed(claim)}
    for claim in stated:
        for word, (term, is_negative) in zip(claim.words, _signed(claim), strict=True):
            if (term, is_negative) in said:
                continue
            if word.is_number or ((term, not is_negative) in said and not word.is_scope):
                return False
    denies = any(claim.is_denied for claim in stated)
    denials = [claim.is_denied for claim in quoted]
    if (denies and not any(denials)) or (not denies and denials and all(denials)):
        return False
    return compare(quote, statement) != "changed"


def share_in(statement: str, quote: str) -> float:
    """The share of the statement's meaningful words that the quote has too."""
    terms = _terms(statement)
    return len(terms & (_terms(quote) | keywords(quote))) / len(terms) if terms else 0


def drops_condition(statement: str, quote: str) -> bool:
    """Whether the quote says where or when the statement holds, and the statement doesn't."""
    terms = _terms(statement) | keywords(statement)
    for source in _sources(statement, quote):
        limits: dict[str, set[str]] = {}
        for word in source.words:
            if word.is_scope:
                limits.setdefault(word.role, set()).add(word.term)
        if any(terms.isdisjoint(limit) for limit in limits.values()):
            return True
    return False


def drops_subject(statement: str, quote: str) -> bool:
    """Whether the statement lacks what the quote speaks of: "staging", in "staging needs a VPN"."""
    terms = _terms(statement) | keywords(statement)
    return any(source.words[0].term not in terms for source in _sources(statement, quote))


def _sources(statement: str, quote: str) -> list[Claim]:
    """For each claim of the statement, the most similar claim of the quote."""
    return [
        max(claims_of(quote), key=lambda quoted: len(quoted.terms & claim.terms), default=claim)
        for claim in claims_of(statement)
    ]


def _claims(text: str) -> tuple[Claim, ...]:
    return claims_of(text, with_reasons=True)


def _terms(text: str) -> set[str]:
    return {term for claim in _claims(text) for term in claim.terms}


def _signed(claim: Claim) -> list[tuple[str, bool]]:
    return [(word.term, claim.is_denied != word.is_negated) for word in claim.words]
