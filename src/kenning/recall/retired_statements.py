"""The statements that no longer hold, and the sentences that still say them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from kenning.model.entities import Citation, Fact, Proposal
from kenning.model.records import Literal, NamedTuple
from kenning.recall.rejected_alternatives import proposes_rejected
from kenning.recall.restatements import StatementChange, Wording, wording_of
from kenning.store import facts
from kenning.store.view import View
from kenning.text.wording import SENTENCE, Stretch

_MOST_COMPARED = 10
#: Statements that share less than this of their weight are about different things.
_LEAST_SHARED_WITH_A_RIVAL = 0.4


class Retired(NamedTuple):
    how: Literal["rejected", "replaced", "expired"]
    statement: str
    citations: tuple[Citation, ...]
    #: When it stopped holding. A person who says it after that means it anew.
    since: str
    #: The fact that it was, or became after an edit.
    fact: Fact | None = None
    #: The facts that it went against, if it never became one itself.
    rivals: tuple[str, ...] = ()
    is_edited: bool = False


class CheckedPassage(NamedTuple):
    """A turn, a piece of one, or some lines of a file, which have no role."""

    source_id: int
    lines: tuple[int, int]
    role: str | None
    text: str
    date: str


class Match(NamedTuple):
    retired: Retired
    #: What holds in its place today.
    current: Fact | None
    spans: list[Stretch]


def _retired(old: list[Fact], *, with_places: bool) -> Iterator[Retired]:
    """Describe retired facts. Another store's source ids mean nothing here, so they are dropped."""
    for fact in old:
        citations = fact.citations
        if not with_places:
            citations = tuple(cited._replace(source_id=0) for cited in citations if cited.turn_id)
        if fact.status == "forgotten":  # its turns are hidden, but an echo in other words isn't
            yield Retired("rejected", fact.statement, citations, fact.updated_at, fact)
            continue
        if fact.status != "superseded":
            yield Retired("expired", fact.statement, citations, fact.expires_at or "", fact)
            continue
        since = fact.valid_to or fact.updated_at
        if fact.updated_at < fact.created_at:  # the clock was set back in between
            since = fact.created_at
        yield Retired("replaced", fact.statement, citations, since, fact)


class RetiredStatements:
    """Finds retired statements in passages. The first view is the store that has the passages."""

    def __init__(
        self,
        views: Sequence[View],
        old: Sequence[list[Fact]],
        rejected: list[Proposal],
        reworded: list[tuple[Proposal, Proposal]],
        verified: list[Fact],
        decisions: list[Fact],
    ) -> None:
        self._decisions = decisions
        self._views = views
        self._verified = verified
        self._all: list[Retired] = []
        self._wordings: list[Wording] = []
        self._by_term: dict[str, list[int]] = defaultdict(list)
        self._by_source: dict[int, list[int]] = defaultdict(list)
        self._outcomes: dict[int, tuple[StatementChange, Fact | None] | None] = {}
        self._weighed: set[CheckedPassage] = set()
        for view, own in zip(views, old, strict=True):
            for retired in _retired(own, with_places=view is views[0]):
                self._add(retired)
        for proposal in rejected:
            about = (proposal.statement, proposal.citations, _decided_at(proposal))
            self._add(Retired("rejected", *about, rivals=proposal.conflicts_with))
        for before, after in reworded:
            about = (before.statement, before.citations, _decided_at(after))
            if fact := self._fact(after.fact_id):
                self._add(Retired("replaced", *about, fact, is_edited=True))

    def _add(self, retired: Retired) -> None:
        number, wording = len(self._all), Wording(retired.statement)
        self._all.append(retired)
        self._wordings.append(wording)
        for term in wording.terms:
            self._by_term[term].append(number)
        for cited in retired.citations:
            self._by_source[cited.source_id].append(number)

    def _add_overruled(self, prompt: CheckedPassage | None) -> None:
        """Retire what a person said before they stood behind a fact that says otherwise.

        No record ties the two if the earlier words never became a fact, or still wait in the inbox.
        """
        if prompt is None or prompt in self._weighed:
            return
        self._weighed.add(prompt)
        later = [fact for fact in self._verified if _said_at(fact) > prompt.date]
        said = Wording(prompt.text).terms if later else frozenset()
        near = [fact for fact in later if _is_near(wording_of(fact.statement), said)]
        for _, sentence in _sentences(prompt.text) if near else ():
            for fact in near:
                stated = wording_of(fact.statement)
                if (
                    _is_near(stated, sentence.terms)
                    and _is_near(sentence, stated.terms)
                    and not sentence.text.endswith("?")
                    and not any(_is_cited(cited, prompt) for cited in fact.citations)
                    and _contradicts(fact.statement, sentence)
                ):
                    cited = Citation(prompt.source_id, "", prompt.lines, sentence.text, role="user")
                    since = _said_at(fact)
                    self._add(Retired("replaced", sentence.text, (cited,), since, None, (fact.id,)))

    def matches(
        self, passage: CheckedPassage, asked: Callable[[], CheckedPassage | None]
    ) -> Iterator[Match]:
        """Find what a passage says that is retired. `asked` gives the prompt that it answers."""
        if self._verified and passage.role in ("user", "assistant"):
            self._add_overruled(passage if passage.role == "user" else asked())
        if passage.role == "assistant":
            yield from self._rejected_alternatives(passage)
        if not self._all:
            return
        whole = Wording(passage.text)
        shared = Counter(number for term in whole.terms for number in self._by_term.get(term, ()))
        sentences: list[tuple[Stretch, Wording]] = []
        for number in sorted({*shared, *self._by_source.get(passage.source_id, ())}):
            retired = self._all[number]
            quotes = _quotes_in(retired, passage)
            is_near = shared[number] > 1 and 2 * shared[number] >= len(self._wordings[number].terms)
            prompt = asked() if passage.role == "assistant" and not quotes else None
            is_reply = bool(prompt and _quotes_in(retired, prompt))
            if not (quotes or is_near or is_reply):
                continue
            sentences = sentences or _sentences(passage.text)
            if not (quotes or is_reply):
                old = self._wordings[number]
                if not any(_is_near(old, sentence.terms) for _, sentence in sentences):
                    continue
            if outcome := self._outcome(number):
                replacement, current = outcome
                spans = _cited_spans(retired, replacement, sentences, quotes, current, passage)
                if not spans and _may_restate(retired, replacement, passage, prompt):
                    spans = _restating(replacement, sentences, is_reply=is_reply)
                if spans:
                    yield Match(retired, current, spans)

    def _rejected_alternatives(self, passage: CheckedPassage) -> Iterator[Match]:
        """Find where an agent proposed what a later decision turned down.

        The alternative is in an agent's words, so it never retires a person's.
        """
        later = [fact for fact in self._decisions if _is_before(passage, fact)]
        said = Wording(passage.text).terms if later else frozenset()
        for fact in later:
            rejected = (fact.rationale.rejected if fact.rationale else None) or ""
            if said.isdisjoint(wording_of(rejected).terms):
                continue
            agreed = [cited.quote or "" for cited in fact.citations if _is_cited(cited, passage)]
            spans = [
                span
                for span, sentence in _sentences(passage.text)
                if proposes_rejected(fact, sentence)
                and not any(sentence.text in quote for quote in agreed)
            ]
            if spans:
                yield Match(Retired("rejected", rejected, (), _said_at(fact)), fact, spans)

    def _outcome(self, number: int) -> tuple[StatementChange, Fact | None] | None:
        """Work out what took a statement's place. None if the statement holds after all."""
        if number not in self._outcomes:
            retired, old = self._all[number], self._wordings[number]
            new, current = self._successor(retired, old)
            replacement = StatementChange(old, new.statement if new else None)
            is_retired = (
                replacement.is_contradiction if retired.is_edited else replacement.is_change
            )
            is_retired = is_retired and not any(
                not StatementChange(old, fact.statement).is_change for fact in self._nearest(old)
            )
            self._outcomes[number] = (replacement, current) if is_retired else None
        return self._outcomes[number]

    def _successor(self, retired: Retired, old: Wording) -> tuple[Fact | None, Fact | None]:
        """Find the fact that says what is new, and that fact again if it may be recalled."""
        if retired.fact and retired.how == "replaced":
            first = retired.fact if retired.is_edited else self._fact(retired.fact.replaced_by)
            current = self._current(first)
            return current or first, current
        for id in retired.rivals:
            if current := self._current(self._fact(id)):
                return current, current
        for fact in self._nearest(old):
            if _contradicts(fact.statement, old):
                return fact, fact
        return None, None

    def _fact(self, id: str | None) -> Fact | None:
        found = (view.get(Fact, id) for view in self._views) if id else ()
        return next(filter(None, found), None)

    def _current(self, fact: Fact | None) -> Fact | None:
        """Follow a chain of replacements, which may cross stores, to the fact that holds."""
        passed = set()
        while fact and fact.id not in passed:
            if any(view.recallable_version("fact", fact.id) is not None for view in self._views):
                return fact
            passed.add(fact.id)
            fact = self._fact(fact.replaced_by)
        return None

    @cached_property
    def _current_facts(self) -> list[tuple[Fact, frozenset[str]]]:
        found = (fact for view in self._views for fact in reversed(facts.current(view)))
        return [(fact, wording_of(fact.statement).terms) for fact in found]

    def _nearest(self, old: Wording) -> list[Fact]:
        alike = [known for known in self._current_facts if not known[1].isdisjoint(old.terms)]
        alike.sort(key=lambda known: -old.share_in(known[1]))
        return [fact for fact, _ in alike[:_MOST_COMPARED]]


def _contradicts(statement: str, old: Wording) -> bool:
    """Whether a fact gives another value for the thing that a statement is about."""
    from kenning.facts.comparison import compare

    new = Wording(statement)
    for gone in filter(str.isdecimal, old.terms - new.terms):
        numbers = filter(str.isdecimal, new.terms - old.terms)
        is_same_measure = any(old.beside(gone) & new.beside(come) for come in numbers)
        if is_same_measure and old.share_in(new.terms | {gone}) >= 0.75:
            return True
    return compare(old.text, statement) == "changed"


def _is_near(statement: Wording, terms: frozenset[str]) -> bool:
    return statement.share_in(terms) >= _LEAST_SHARED_WITH_A_RIVAL


def _said_at(fact: Fact) -> str:
    return fact.valid_from or fact.created_at


def _is_before(passage: CheckedPassage, fact: Fact) -> bool:
    """Whether a passage came before a fact, by the clock or by the order in which it was stored."""
    place = (passage.source_id, passage.lines)
    prompts = (cited for cited in fact.citations if cited.role == "user")
    return passage.date <= _said_at(fact) or any(
        place < (cited.source_id, cited.lines) for cited in prompts
    )


def _decided_at(proposal: Proposal) -> str:
    return proposal.decided.at if proposal.decided else proposal.created_at


def _sentences(text: str) -> list[tuple[Stretch, Wording]]:
    return [(found.span(), Wording(found[0])) for found in SENTENCE.finditer(text)]


def _quotes_in(retired: Retired, passage: CheckedPassage) -> list[str]:
    """The words by which a statement cites this passage, or a copy of its turn."""
    if passage.role is None and (retired.how != "replaced" or retired.is_edited):
        return []  # a file says what it says, whatever was made of it
    # A "yes" means something else wherever else it is said.
    is_assent = any(cited.role == "assistant" for cited in retired.citations)
    may_be_copy = passage.role == "user" and not is_assent
    return [
        cited.quote or passage.text
        for cited in retired.citations
        if _is_cited(cited, passage)
        or (may_be_copy and cited.role == "user" and _is_copy(cited, passage, retired.since))
    ]


def _is_cited(cited: Citation, passage: CheckedPassage) -> bool:
    shares_lines = cited.lines[0] <= passage.lines[1] and passage.lines[0] <= cited.lines[1]
    return cited.source_id == passage.source_id and shares_lines and cited.role == passage.role


def _is_copy(cited: Citation, passage: CheckedPassage, since: str) -> bool:
    return passage.date <= since and " " in (quote := cited.quote or "") and quote in passage.text


def _cited_spans(
    retired: Retired,
    replacement: StatementChange,
    sentences: list[tuple[Stretch, Wording]],
    quotes: list[str],
    current: Fact | None,
    passage: CheckedPassage,
) -> list[Stretch]:
    """Find the cited sentences that say a statement. Whoever cited them may have misread them."""
    quoted = [
        (span, sentence)
        for span, sentence in sentences
        if any(sentence.text in quote or quote in sentence.text for quote in quotes)
    ]
    if not quoted:
        return []
    old, was_turned_down = replacement.old, retired.how == "rejected" or retired.is_edited
    # "We moved from A to B" names the fact that was upheld, and is still what was rejected.
    spans = [span for span, said in quoted if old.text.rstrip(".") in said.text]
    if spans and was_turned_down:
        return spans
    if spans := _restating(replacement, quoted, is_reply=True):
        return spans
    if was_turned_down:
        return []
    supports_new = current and any(_is_cited(cited, passage) for cited in current.citations)
    if supports_new or any(replacement.states_new(sentence) for _, sentence in quoted):
        return []
    return [span for span, _ in quoted]  # the fact put them in words of its own


def _may_restate(
    retired: Retired,
    replacement: StatementChange,
    passage: CheckedPassage,
    prompt: CheckedPassage | None,
) -> bool:
    """Whether a passage is from before the decision, or is an agent's own later repetition."""
    if passage.role is None and retired.how != "replaced":
        return False
    if passage.date <= retired.since:
        return True
    if passage.role != "assistant":
        return False
    is_later = prompt is not None and prompt.date > retired.since
    return not (
        prompt and is_later and _restating(replacement, _sentences(prompt.text), is_reply=True)
    )


def _restating(
    replacement: StatementChange, sentences: list[tuple[Stretch, Wording]], *, is_reply: bool
) -> list[Stretch]:
    return [
        span
        for span, sentence in sentences
        if replacement.states_old(sentence, is_reply=is_reply)
        and not replacement.states_new(sentence)
    ]
