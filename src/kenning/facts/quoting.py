"""Check the words that an agent attributes to the person against the captured turns, and cite them.

An agent mostly records a decision before its turn is captured. The quote then stays unchecked on
the fact, and is looked for in each conversation that comes in.
"""

import re
from collections.abc import Iterator, Sequence
from typing import TypeVar

from kenning.commit.change import Change, change
from kenning.facts.authorship import is_typed_statement, is_unrecorded_rule
from kenning.facts.comparison.claims import claims_of
from kenning.facts.comparison.compare import compare, keywords, share_in
from kenning.facts.fact_lookup import distinct
from kenning.facts.rewinds import Rewinds
from kenning.model.conversation import REFUSED_CALL, Turn
from kenning.model.entities import Citation, Fact, Proposal, Source
from kenning.model.identity import now
from kenning.sources.source_lookup import current_series
from kenning.store import facts
from kenning.store.redactions import turns_of
from kenning.store.view import View
from kenning.text.replies import ASSENT
from kenning.text.wording import SENTENCE, words_of
from kenning.workspace.workspace import Workspace

Stated = TypeVar("Stated", Fact, Proposal)

_LONGEST_QUOTE = 600
#: Of a long message, only this much of the end can have been agreed to.
_LONGEST_OFFER = 6000
_MOST_SENTENCES = 3
#: A quote's turn is nearly always among the last that were captured.
LATEST_SOURCES = 30
_LATEST_QUOTES = 20
#: The share of one text's meaningful words that another must have, to say it, or to bear on it.
_ENOUGH, _RELATED = 0.5, 0.25
#: Models tidy these as they copy.
_LOOSE = "\\s*_`'\"‘’“”"
#: The agent has judged this to be a yes, so it may also be a choice, or in another language.
_ASSENT = (
    rf"(?i)\W*(?:please )?(?:{ASSENT}|good|fine|s[ií]m?|oui|ja|(?:let['’]?s )?go"
    r"|(?:option |the )?(?:\d|first|second|third|latter|former)|option \w)\b"
)
#: A number, or a word with a capital that doesn't start a sentence.
_NAME = r"\b\d+\b|(?<=[\w,] )[A-Z]\w+"
_RESERVATION = r"(?i)\b(?:no|not|never|dont|but|wait|instead|actually|except)\b|n['’]t\b|\?"


def locate(quote: str, text: str) -> tuple[int, int] | None:
    """Find a quote as whole words, ignoring case, spacing, emphasis and quotation marks."""
    runs = re.findall(f"[^{_LOOSE}]+", quote.strip().rstrip(".,;!"))
    if not runs or len(quote) > 2 * _LONGEST_QUOTE:
        return None
    words = f"[{_LOOSE}]+".join(map(re.escape, runs))
    # Neither "8080" nor "3.12" may be quoted in part.
    pattern = rf"(?<![A-Za-z0-9])`?{words}`?(?![A-Za-z0-9]|\.[0-9]|['’]t)"
    match = re.search(pattern, text, re.IGNORECASE)
    return match.span() if match else None


def cite_waiting_quotes(
    workspace: Workspace, sources: Sequence[Source], *, is_hurried: bool
) -> None:
    """Look for unchecked quotes in newly captured conversations. In a hurry, only the latest."""
    view = workspace.view
    claims = facts.with_unchecked_quotes(view)
    if not claims:
        return
    sources = [source for source in sources if source.format == "conversation"]
    if is_hurried:
        claims = sorted(claims, key=_changed_at, reverse=True)[:_LATEST_QUOTES]
        sources = sorted(sources, key=lambda source: source.id)[-LATEST_SOURCES:]
    found = [
        (waiting, checked)
        for waiting in claims
        if (checked := _checked(view, waiting, sources)) != waiting
    ]
    if not found:
        return
    with workspace.writing():
        standing = facts.with_unchecked_quotes(view)  # another process may have changed some
        changes = [change(waiting, checked) for waiting, checked in found if waiting in standing]
        if changes:
            changes += displaced_proposals(view, [checked for _, checked in found])
            workspace.commit("consolidate", "quotes", changes, waived=["admission"])


def _changed_at(claim: Fact | Proposal) -> str:
    return claim.updated_at if isinstance(claim, Fact) else claim.created_at


def _checked(view: View, claim: Fact | Proposal, sources: Sequence[Source]) -> Fact | Proposal:
    if isinstance(claim, Fact):
        return with_quote_cited(view, claim, sources)
    return _with_citations(claim, next(_bearing_out(view, claim, sources), ([], False))[0])


def with_quote_cited(view: View, fact: Fact, sources: Sequence[Source]) -> Fact:
    """Cite the latest turn that bears out a fact's quote, and verify the fact if that turn may."""
    citations, still_stands = next(_bearing_out(view, fact, sources), ([], False))
    if not citations:
        return fact
    fact = _with_citations(fact, citations)._replace(updated_at=now())
    if (
        still_stands
        and fact.provenance != "hypothesis"
        and is_typed_statement(view, fact.statement, fact.kind, citations, may_reword=True)
    ):
        return fact._replace(verified=True, provenance="user-provided")
    return fact


def _with_citations(claim: Stated, citations: list[Citation]) -> Stated:
    if not (citations and claim.rationale):
        return claim
    return claim._replace(
        citations=distinct(claim.citations, citations),
        provenance="source-grounded" if claim.provenance == "agent-observed" else claim.provenance,
        rationale=claim.rationale._replace(unchecked_quote=None),
    )


def _bearing_out(
    view: View, claim: Fact | Proposal, sources: Sequence[Source]
) -> Iterator[tuple[list[Citation], bool]]:
    """Yield the citations of each prompt that has the quote and is about the statement.

    With them comes whether the person has let it stand since. The latest prompt is first.
    """
    quote = claim.rationale.unchecked_quote if claim.rationale else None
    if not quote:
        return
    # Most conversations are ruled out without being parsed.
    clues = set(re.findall(b"[a-z0-9]+", quote.encode().lower()))
    for source in sorted(sources, key=lambda source: -source.id):
        if view.is_collected(source.content_hash):
            continue
        rows = view.content(source.content_hash).lower().split(b"\n")
        if not any(b'"role": "user"' in row and all(map(row.__contains__, clues)) for row in rows):
            continue
        prompts = [turn for turn in turns_of(view, source) if turn.role == "user"]
        for prompt in reversed(prompts):
            if said := _own_sentences(quote, prompt.text):
                yield from _citing(view, claim, source, prompt, said)


def _own_sentences(quote: str, text: str) -> str | None:
    """The whole sentences that a quote is from, so that it can't hide a "never" before it."""
    from kenning.facts.extraction.own_words import OWN, stretches

    if (span := locate(quote, text)) is None:
        return None

    def is_touched(start: int, end: int) -> bool:
        return start < span[1] and span[0] < end

    own = [stretch for stretch in stretches(text) if is_touched(stretch.start, stretch.end)]
    if not own or any(stretch.origin != OWN for stretch in own):
        return None
    sentences = SENTENCE.finditer(text, own[0].start, own[-1].end)
    held = [sentence for sentence in sentences if is_touched(*sentence.span())]
    return text[held[0].start() : held[-1].end()] if held else None


def _citing(
    view: View, claim: Fact | Proposal, source: Source, prompt: Turn, said: str
) -> Iterator[tuple[list[Citation], bool]]:
    # People seldom spell out what they decide, and a quote that is only cited is shown as it is.
    is_about_it = (
        _likeness(claim, said) >= _RELATED or len(keywords(said) & keywords(claim.statement)) > 1
    )
    is_assent = bool(re.match(_ASSENT, said)) and not re.search(_RESERVATION, prompt.text)
    if not (is_about_it or is_assent) or is_at_odds(claim, said):
        return
    if Rewinds(view).took_back(source, prompt):
        return
    path, series = current_series(view, source)
    if source not in series:
        return
    nearby = series[max(series.index(source) - 1, 0) :]
    turns = [(run, turn) for run in nearby for turn in turns_of(view, run)]
    position = turns.index((source, prompt))
    cited = list(_agreed_to(claim, turns[:position])) if is_assent else []
    if not (cited or is_about_it):
        return
    later = [prompt.text.partition(said)[2]]
    later += [turn.text for _, turn in turns[position + 1 :] if turn.role == "user"]
    still_stands = not any(
        compare(claim.statement, sentence) == "changed"
        for text in later
        for sentence in SENTENCE.findall(text[:_LONGEST_OFFER])
    )
    citations = [
        Citation(run.id, path, (turn.line, turn.line), words, turn.id, turn.role)
        for run, turn, words in [*cited, (source, prompt, said)]
    ]
    yield citations, still_stands


def _agreed_to(
    claim: Fact | Proposal, before: list[tuple[Source, Turn]]
) -> Iterator[tuple[Source, Turn, str]]:
    """Find where the agent's last message proposes a statement, and how that message ends."""
    spoken = (pair for pair in reversed(before) if pair[1].role in ("user", "assistant"))
    source, turn = next(spoken, (None, None))
    if not (source and turn) or turn.role == "user" or turn.text.startswith(REFUSED_CALL):
        return
    text, wanted = turn.text, keywords(claim.statement)
    names = set(words_of(" ".join(re.findall(_NAME, claim.statement))))
    rejected = words_of(claim.rationale.rejected or "") if claim.rationale else []
    if not names.issubset([*words_of(text), *rejected]):
        return  # "Redis for the queue" has most of the words of "SQLite for the queue"
    sentences = list(SENTENCE.finditer(text))
    recent = [found for found in sentences if len(text) - found.end() < _LONGEST_OFFER]
    shared = [keywords(sentence[0]) & wanted for sentence in recent]
    runs = [
        (len(frozenset().union(*shared[first : first + size])), -size, first)
        for size in range(1, _MOST_SENTENCES + 1)
        for first in range(len(recent) - size + 1)
    ]
    if not runs:
        return
    _, fewer, first = max(runs)
    start, end = recent[first].start(), recent[first - fewer - 1].end()
    if share_in(claim.statement, text[start:end]) < _ENOUGH:
        return
    if _contradicts(claim.statement, text[start:end]):
        return
    if len(text) - start <= _LONGEST_QUOTE:
        yield source, turn, text[start:].strip()
        return
    yield source, turn, text[start:end][:_LONGEST_QUOTE]
    if recent[-1].start() >= end:
        yield source, turn, recent[-1][0][:_LONGEST_QUOTE]


def _likeness(claim: Fact | Proposal, words: str) -> float:
    """The share of some words that a claim and its rationale have, or the other way round."""
    rationale = claim.rationale[:2] if claim.rationale else ()
    recorded = "\n".join(filter(None, [claim.statement, *rationale]))
    if not words.isascii():  # a script without spaces has no words to compare, only characters
        said = set(words_of(words))
        if len(said.intersection(words_of(recorded))) > _ENOUGH * len(said):
            return _ENOUGH
    return max(share_in(words, recorded), share_in(claim.statement, words))


def is_at_odds(claim: Fact | Proposal, words: str) -> bool:
    """Whether some words go against a claim's statement, or choose what it calls rejected."""
    rejected = claim.rationale.alternatives if claim.rationale else []
    if any(compare(f"never use {name}", words) == "changed" for name in rejected):
        return True
    return _contradicts(claim.statement, words)


def _contradicts(statement: str, words: str) -> bool:
    """Whether some words say otherwise. Unlike `agrees`, this lets the statement say more."""
    stated, said = (
        {
            (word.term, claim.is_denied != word.is_negated)
            for claim in claims_of(text, with_reasons=True)
            for word in claim.words
            if not word.is_scope or word.role == "that"  # as in "I suggest that we ..."
        }
        for text in (statement, words)
    )
    is_turned_over = any((term, not is_negative) in said for term, is_negative in stated - said)
    return is_turned_over or compare(words, statement) == "changed"


def is_same_decision(recorded: Fact | Proposal, extracted: Fact | Proposal) -> bool:
    """Whether an agent recorded, in other words, what an extractor drew from the same sentence."""
    return (
        recorded.rationale is not None
        and any(_overlap(one, other) for one in recorded.citations for other in extracted.citations)
        and _likeness(recorded, extracted.statement) >= _ENOUGH
        and not _contradicts(recorded.statement, extracted.statement)
    )


def decided_page_of(pages: Sequence[Proposal], extracted: Proposal) -> Proposal | None:
    """Find a staged page that makes the same point from the same words, and has been decided."""
    for page in pages:
        is_decided = page.status in ("accepted", "rejected")
        if not (page.plan and is_decided and page.provenance == "source-grounded"):
            continue
        text = f"{page.plan.title}\n{page.plan.text}"
        if (
            any(_overlap(one, other) for one in page.citations for other in extracted.citations)
            and share_in(extracted.statement, text) >= _ENOUGH
            and not _contradicts(page.plan.text, extracted.statement)
        ):
            return page
    return None


def _overlap(one: Citation, other: Citation) -> bool:
    if one.turn_id is None or (one.source_id, one.turn_id) != (other.source_id, other.turn_id):
        return False
    words = (" ".join(words_of(cited.quote or "")) for cited in (one, other))
    shorter, longer = sorted(words, key=len)
    return bool(shorter) and shorter in longer


def displaced_proposals(view: View, recorded: Sequence[Fact | Proposal]) -> list[Change]:
    """Drop what an extractor proposed of the same decisions, unless it disputes some other fact."""
    changes = []
    for proposal in facts.proposals(view, "pending"):
        if not proposal.is_fact or proposal.rationale:
            continue
        for claim in recorded:
            replaced = [claim.replaces] if isinstance(claim, Fact) else claim.conflicts_with
            if isinstance(claim, Fact) and is_unrecorded_rule(proposal, claim):
                continue
            if is_same_decision(claim, proposal) and set(proposal.conflicts_with) <= set(replaced):
                dropped = proposal._replace(status="dropped", reason=f"{claim.id} says it")
                changes.append(change(proposal, dropped))
                break
    return changes
