"""Decide whether a statement is a person's own words, when no person is present to confirm it.

The evidence is a stored turn that is marked as typed. A citation's own fields prove nothing, since
whoever cites a transcript may have written it.
"""

import re
from collections.abc import Iterable, Iterator

from kenning.facts.comparison.compare import agrees, compare, drops_condition, drops_subject
from kenning.facts.rewinds import Rewinds
from kenning.model.conversation import Turn
from kenning.model.entities import CONFIDENT, Citation, Fact, Proposal, Source
from kenning.store import facts
from kenning.store.redactions import turns_of
from kenning.store.view import View
from kenning.text.terms import analyzer

#: All that a rewording may add to the person's words.
_JOINING = "a an the we is are be do use for to of in on with not instead rather than"
#: Without one of these, what was only allowed would be ordered.
_PERMITTING = "can could may might allowed permitted acceptable fine optional try"


def is_own_quote(turn: Turn, quote: str) -> bool:
    """Whether a person typed the turn, and the quote doesn't seem to be pasted into it."""
    from kenning.facts.extraction.own_words import may_be_pasted

    return turn.role == "user" and bool(turn.is_typed) and not may_be_pasted(turn.text, quote)


def is_typed_proposal(view: View, proposal: Proposal) -> bool:
    """Whether a proposal says only what a person typed, so that anyone may admit it as verified."""
    if proposal.author != "person":
        return proposal.provenance in ("user-provided", "source-grounded") and is_typed_statement(
            view, proposal.statement, proposal.kind, proposal.citations
        )
    # An extractor chose the words and their kind, but a language model may have reworded them.
    return any(
        _words(proposal.statement) in _words(quote) and is_own_quote(turn, quote)
        for turn, quote in _cited_turns(view, proposal.citations)
    )


def is_unrecorded_rule(proposal: Proposal, recorded: Fact) -> bool:
    """Whether a person's rule says what an agent's record does, but that record isn't standing."""
    is_standing = recorded.verified and recorded.kind in facts.STANDING_KINDS
    is_persons_rule = proposal.author == "person" and proposal.kind in facts.STANDING_KINDS
    is_agents_record = recorded.rationale is not None and recorded.author == "agent"
    return is_persons_rule and is_agents_record and not is_standing


def is_typed_statement(
    view: View,
    statement: str,
    kind: str,
    citations: Iterable[Citation],
    *,
    may_reword: bool = False,
) -> bool:
    """Whether a person typed what an agent says they did, and hasn't taken it back since.

    It is a standing rule only if they worded it as one: an agent can't promote a passing remark.
    With `may_reword`, the statement may have their words in another order or form.
    """
    for turn, _ in _cited_turns(view, citations):
        sentence = sentence_stating(statement, turn.text, may_reword=may_reword)
        if sentence is None:
            continue
        if not is_own_quote(turn, statement if statement in sentence else sentence):
            continue
        if kind not in facts.STANDING_KINDS or _is_whole_rule(statement, turn):
            return not _was_overruled(view, statement)
    return False


def sentence_stating(statement: str, text: str, *, may_reword: bool = False) -> str | None:
    """Find the sentence of a turn that asserts a statement in the same words."""
    from kenning.facts.extraction.objections import objection

    wanted = _words(statement)
    for sentence in re.split(r"(?<=[.!?])\s+|\n", text):
        if (
            (_rewords(statement, sentence) if may_reword else wanted in _words(sentence))
            and agrees(statement, sentence)
            and not drops_condition(statement, sentence)
            and not objection(text, sentence)
        ):
            return sentence
    return None


def _rewords(statement: str, sentence: str) -> bool:
    stated, said = _stems(statement), _stems(sentence)
    return (
        stated <= said | _stems(_JOINING)
        and said & _stems(_PERMITTING) <= stated
        and compare(sentence, statement) == "same"
        and not drops_subject(statement, sentence)
    )


def _stems(text: str) -> set[str]:
    return set(analyzer().analyze(re.sub("n['’]t", " not", text)))


def _cited_turns(view: View, citations: Iterable[Citation]) -> Iterator[tuple[Turn, str]]:
    """Each cited turn of a user that is in the store, with the citation's quote."""
    rewinds = Rewinds(view)
    for citation in citations:
        source = view.get(Source, citation.source_id) if citation.role == "user" else None
        if source is None or source.format != "conversation" or not citation.quote:
            continue
        for turn in turns_of(view, source):
            if turn.id == citation.turn_id and turn.text and not rewinds.took_back(source, turn):
                yield turn, citation.quote


def _is_whole_rule(statement: str, turn: Turn) -> bool:
    from kenning.facts.extraction.extractor import extract

    return any(
        finding.kind in facts.STANDING_KINDS
        and (finding.confidence or 0) >= CONFIDENT
        and _words(finding.statement) in _words(statement)
        for _, finding in extract([turn]).findings
    )


def _was_overruled(view: View, statement: str) -> bool:
    replaced = [fact.statement for fact in view.find(Fact, status="superseded")]
    rejected = [proposal.statement for proposal in facts.proposals(view, "rejected")]
    return any(compare(earlier, statement) == "same" for earlier in replaced + rejected)


def _words(text: str) -> str:
    return " ".join(["", *re.findall(r"\w+", text.casefold()), ""])
