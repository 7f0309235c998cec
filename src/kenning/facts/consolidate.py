"""`consolidate`: extract facts from unread conversations, and propose or admit them."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, NamedTuple, Protocol, Unpack

from kenning.commit.change import Change, change
from kenning.commit.validators import is_erased
from kenning.facts.authorship import is_own_quote
from kenning.facts.comparison import subject_of
from kenning.facts.deduplication import Deduplicator, Outcome
from kenning.facts.quoting import cite_waiting_quotes, decided_page_of
from kenning.facts.rewinds import HOSTS_THAT_DELETE, Rewinds
from kenning.llm.model_options import ModelOptions
from kenning.llm.spending import CapReached, Spent
from kenning.mirrors.index.passages import passages
from kenning.model.conversation import WORK, Turn, read_turns
from kenning.model.entities import Citation, Proposal, Reading, Source, Tally
from kenning.model.erasure import ERASED
from kenning.model.errors import InvalidError, NotFoundError
from kenning.model.extraction import LOCAL_PROGRESS, Extracted, Finding
from kenning.model.identity import now
from kenning.operation import CliOption, operation
from kenning.operation.review_queue import new_proposal
from kenning.sources.source_lookup import source_named
from kenning.store import facts, sources
from kenning.store.conversations import preceding
from kenning.store.erasure_filter import ErasureFilter
from kenning.store.erasures import erasure_filter_of
from kenning.store.redactions import shown_content
from kenning.store.view import View
from kenning.text.encoding import decode, storable
from kenning.text.fences import without_own_words
from kenning.text.secrets import MASK, describe_secret
from kenning.workspace.workspace import Workspace

#: What has been read is committed at least this often.
_SECONDS_A_COMMIT = 1.0
#: What is longer is someone thinking aloud, which only a review makes a standing rule.
_LONGEST_RULE = 140
#: Any other outcome is a reason why a statement was dropped.
_KEPT = ("proposed", "admitted", "repeat")


class Extractor(Protocol):
    #: The origin of its proposals, and the name under which its progress is kept.
    name: str
    progress_name: str
    model: str | None

    def batches(self, turns: Sequence[Turn]) -> Iterator[Sequence[Turn]]: ...

    def extract(self, batch: Sequence[Turn], previous: Turn | None) -> Extracted:
        """`previous` is what the agent said just before the batch."""


class LocalExtractor:
    """The classifier, which needs no language model."""

    name = "rules"
    progress_name = LOCAL_PROGRESS
    model: str | None = None

    def batches(self, turns: Sequence[Turn]) -> Iterator[Sequence[Turn]]:
        yield turns

    def extract(self, batch: Sequence[Turn], previous: Turn | None) -> Extracted:
        if not any(turn.role == "user" for turn in batch):
            return Extracted([], Counter())
        from kenning.facts.extraction.extractor import extract

        return extract(batch, previous)


class ConsolidateResult(NamedTuple):
    #: New proposals that wait in the inbox.
    proposed: int
    #: Facts that the admission policy let in at once.
    admitted: int
    #: Statements that only added evidence.
    repeats: int
    dropped: dict[str, int]
    #: Conversations, or runs of their turns, that are still to be read.
    backlog: int
    #: The language model that was asked, if one was.
    model: str | None = None
    spent: Spent | None = None
    is_capped: bool | None = None


def _text(result: ConsolidateResult) -> str:
    lines = [f"{result.proposed} proposed, {result.admitted} admitted, {result.repeats} repeated"]
    lines += [f"dropped: {times} {reason}" for reason, times in result.dropped.items()]
    if result.backlog:
        lines.append(f"{result.backlog} still to read")
    if spent := result.spent:
        cost = "" if spent.cost is None else f", costing {spent.cost:.4f}"
        tokens = spent.input_tokens + spent.output_tokens
        lines.append(f"{result.model}: {spent.calls} call(s), {tokens:,} tokens{cost}")
    if result.proposed:
        lines.append("Decide with `kenning inbox review`.")
    return "\n".join(lines)


@operation(
    "consolidate",
    "batched",
    text=_text,
    is_located=False,
    effect="adds",
    served="admin",
    served_with=("only",),
)
def consolidate(
    workspace: Workspace,
    only: Annotated[Sequence[str], CliOption(metavar="SOURCE")] = (),
    *,
    extractor: Literal["rules", "llm", "host"] = "rules",
    **options: Unpack[ModelOptions],
) -> ConsolidateResult:
    """Propose facts from what people said in the conversations that haven't been read yet.

    A repeat adds evidence to its fact, and a reversal is proposed as that fact's replacement. An
    interrupted run keeps what it has finished.

    Args:
        only: Read only this source, or the sources at or under this path.
        extractor: How to find the facts. llm sends what people typed to a model's endpoint, and
            host to your own Claude Code or Codex.
    """
    workspace.database.check_writable()
    chosen = _named(workspace, only) if only else None
    if extractor != "rules":
        return _with_model(workspace, chosen, options, by_host=extractor == "host")
    if given := [name.replace("_", "-") for name, value in options.items() if value is not None]:
        raise InvalidError("invalid_input", f"--{given[0]} is for --extractor llm or host")
    return Consolidation(workspace, LocalExtractor()).run(chosen)


def _with_model(
    workspace: Workspace, chosen: Sequence[Source] | None, options: ModelOptions, *, by_host: bool
) -> ConsolidateResult:
    """Consolidate with a language model. Reaching its cap is an error only if nothing was read."""
    from kenning.facts.extraction.llm_extractor import ModelExtractor

    extractor = ModelExtractor(workspace, options, by_host=by_host)
    consolidation = Consolidation(workspace, extractor)
    try:
        result = consolidation.run(chosen)._replace(is_capped=False)
    except CapReached as cap:
        if not extractor.batches_read:
            raise
        workspace.warnings.append(f"{cap.message}. {cap.hint}")
        result = consolidation.result()._replace(is_capped=True)
    return result._replace(model=extractor.model, spent=extractor.spent)


def consolidate_until(workspace: Workspace, deadline: float) -> ConsolidateResult | None:
    """Run the classifier until a `time.monotonic` deadline. None if nothing is unread."""
    # The newest come first, so that a long backlog doesn't keep today's rule waiting.
    unread = facts.unread(workspace.view, LOCAL_PROGRESS)[::-1]
    return Consolidation(workspace, LocalExtractor(), deadline).run(unread) if unread else None


def _named(workspace: Workspace, names: Sequence[str]) -> list[Source]:
    view, found = workspace.view, []
    for name in names:
        place = workspace.location.tracked(workspace.path(name))
        paths = (
            path
            for path in sources.tracked_paths(view)
            if place in (path, ".") or path.startswith((f"{place}/", f"{place}#"))
        )
        named = [source for path in paths for source in sources.current_at(view, path)]
        if not named and (source := source_named(view, name)):
            named = [source]
        if not named:
            raise NotFoundError(
                "source_not_found", f"there is no source {name}", hint="Add it with `kenning add`."
            )
        found += named
    return list(dict.fromkeys(found))


class _Step(NamedTuple):
    """What was extracted from one batch of a source's turns, and the range of those turns."""

    source: Source
    start: int
    end: int
    is_done: bool
    extracted: Extracted
    #: What the agent said last in the source before this one.
    previous: tuple[Source, Turn] | None = None


class Consolidation:
    """One run of an extractor. It extracts without the write lock, and deduplicates under it."""

    def __init__(
        self, workspace: Workspace, extractor: Extractor, deadline: float | None = None
    ) -> None:
        self._workspace = workspace
        self._extractor = extractor
        #: By `time.monotonic`. What is left by then stays in the backlog.
        self._deadline = deadline
        self._outcomes: Counter[str] = Counter()
        self._rewinds = Rewinds(workspace.view)
        self._read_at: dict[str, dict[str, str]] = {}

    def run(self, chosen: Sequence[Source] | None = None) -> ConsolidateResult:
        steps: list[_Step] = []
        chosen = self._unread() if chosen is None else chosen
        # First, so that what an agent has recorded isn't proposed again.
        cite_waiting_quotes(self._workspace, chosen, is_hurried=self._deadline is not None)
        committed = time.monotonic()
        try:
            for step in self._steps(chosen):
                steps.append(step)
                if self._extractor.model or time.monotonic() - committed > _SECONDS_A_COMMIT:
                    steps, finished = [], steps
                    self._commit(finished)
                    committed = time.monotonic()
        finally:
            self._commit(steps)
        return self.result()

    def result(self) -> ConsolidateResult:
        outcomes = self._outcomes.copy()
        proposed, admitted, repeats = (outcomes.pop(name, 0) for name in _KEPT)
        dropped = dict(outcomes.most_common())
        return ConsolidateResult(proposed, admitted, repeats, dropped, len(self._unread()))

    def _unread(self) -> list[Source]:
        return facts.unread(self._workspace.view, self._extractor.progress_name)

    def _reading(self, source: Source) -> Reading | None:
        return self._workspace.view.get(Reading, f"{source.id} {self._extractor.progress_name}")

    def _steps(self, chosen: Sequence[Source]) -> Iterator[_Step]:
        view = self._workspace.view
        for done, source in enumerate(chosen):
            self._workspace.caller.progress(done, len(chosen), source.origin)
            reading = self._reading(source)
            if self._deadline and time.monotonic() > self._deadline:
                return
            if reading and reading.is_done:
                continue
            start = reading.turns if reading else 0
            read = self._read_before(source)
            unread = [
                (number, turn)
                for number, turn in _numbered_turns(view, source)
                if number >= start and turn.text not in read.get(turn.id, "")
            ]
            if not unread:
                yield _Step(source, start, start, True, Extracted([], Counter()))
                continue
            taken, previous = 0, _last_reply_before(view, source, unread[0][1])
            for batch in self._extractor.batches([turn for _, turn in unread]):
                taken += len(batch)
                end = unread[taken - 1][0] + 1
                extracted = self._extractor.extract(batch, previous[1] if previous else None)
                yield _Step(source, start, end, taken == len(unread), extracted, previous)
                start, previous = end, None

    def _read_before(self, source: Source) -> dict[str, str]:
        """The texts, by turn id, that were read in the sources that this conversation replaces."""
        view = self._workspace.view
        if source.format != "conversation" or source.session is None:
            return {}
        if source.origin not in self._read_at:
            self._read_at[source.origin] = {
                turn.id: turn.text
                for earlier in sources.superseded_at(view, source.origin)
                if earlier.format == "conversation" and not view.is_collected(earlier.content_hash)
                if (reading := self._reading(earlier))
                for number, turn in _numbered_turns(view, earlier)
                if number < reading.turns
            }
        return self._read_at[source.origin]

    def _withdraw_rewound(self, steps: list[_Step]) -> None:
        if any(
            self._rewinds.periods_in(step.source)
            or (step.source.host in HOSTS_THAT_DELETE and self._read_before(step.source))
            for step in steps
        ):
            self._rewinds.withdraw(self._workspace)

    def _commit(self, steps: list[_Step]) -> None:
        workspace = self._workspace
        if not steps:
            return
        self._withdraw_rewound(steps)
        with workspace.writing():
            deduplicator = Deduplicator(workspace)
            progress: list[Change] = []
            dropped = {step.source.id: Counter(step.extracted.dropped) for step in steps}
            before = {step.source.id: self._reading(step.source) for step in steps}
            # Another process may have read the same turns in the meantime.
            steps = [step for step in steps if _is_next(step, before[step.source.id])]
            extracted = [
                (self._proposal(step, turn, finding), finding, step)
                for step in steps
                for turn, finding in (*step.extracted.findings, *step.extracted.faint)
                if not self._rewinds.took_back(step.source, turn)
            ]
            erasure_filter = erasure_filter_of(workspace.database)
            origins = {proposal.id: (finding, step) for proposal, finding, step in extracted}
            for proposal in deduplicator.in_order(proposal for proposal, _, _ in extracted):
                finding, step = origins[proposal.id]
                if finding.is_faint and not deduplicator.has_heard_of(proposal):
                    continue
                barred = _why_barred(proposal, erasure_filter)
                outcome = barred or self._weigh(deduplicator, proposal, finding)
                counter = self._outcomes if outcome in _KEPT else dropped[step.source.id]
                counter[outcome] += 1
            for step in steps:
                old = before[step.source.id]
                self._outcomes += dropped[step.source.id]
                tallies = dropped[step.source.id] + Counter(dict(old.dropped if old else ()))
                reading = Reading(
                    step.source.id,
                    self._extractor.progress_name,
                    step.end,
                    step.is_done,
                    tuple(map(Tally._make, sorted(tallies.items()))),
                )
                progress.append(change(old, reading))
            deduplicator.commit("consolidate", f"{len(steps)} source(s)", progress)

    def _weigh(self, deduplicator: Deduplicator, proposal: Proposal, finding: Finding) -> Outcome:
        # A server has no global store, so what is personal waits to be placed.
        if self._workspace.caller.remote_caller and finding.is_personal:
            return deduplicator.weigh(proposal, is_explicit=False, admits=False)
        is_passage = proposal.kind in facts.STANDING_KINDS and len(finding.quote) > _LONGEST_RULE
        is_unsure = proposal.confidence is not None and (is_passage or not proposal.is_confident)
        admits = self._workspace.settings.admission.mode == "auto" and not is_unsure
        is_explicit = finding.is_explicit and proposal.author == "person"
        # Had the two waited together, one decision would have settled both.
        page = decided_page_of(deduplicator.staged_pages, proposal)
        if page and page.status == "rejected" and not is_explicit:
            return "rejected before"
        if page and page.decided and page.decided.by == "person":
            admits = admits or not (finding.is_personal or deduplicator.may_be_opposed(proposal))
        return deduplicator.weigh(proposal, is_explicit=is_explicit, admits=admits)

    def _proposal(self, step: _Step, turn: Turn, finding: Finding) -> Proposal:
        workspace, source = self._workspace, step.source
        is_said = source.format == "conversation"
        paths = sources.paths_holding(workspace.view, source.id)
        path = paths[0] if paths else source.origin
        first = turn.line + (0 if is_said else turn.text.partition(finding.quote)[0].count("\n"))
        lines = (first, first if is_said else first + finding.quote.count("\n"))
        turn_fields = (turn.id, turn.role) if is_said else ()
        proposal = new_proposal(workspace, finding.statement, finding.kind, self._extractor.name)
        is_persons = is_own_quote(turn, finding.quote)
        citations = [Citation(source.id, path, lines, finding.quote, *turn_fields)]
        if finding.offer:
            asked, words = finding.offer
            holder = step.previous[0] if step.previous and step.previous[1] is asked else source
            place = (asked.line, asked.line)
            citations.append(Citation(holder.id, path, place, words, asked.id, asked.role))
        return proposal._replace(
            citations=tuple(citations),
            scope="global" if finding.is_personal else proposal.scope,
            provenance="user-provided" if is_persons else "source-grounded",
            author="person" if is_persons else "agent",
            subject=subject_of(finding.statement),
            valid_from=min(turn.ts or source.created_at, now()),
            branch=turn.branch,
            model=self._extractor.model,
            confidence=finding.confidence,
        )


def _last_reply_before(view: View, source: Source, first: Turn) -> tuple[Source, Turn] | None:
    """Find what a source's opening prompt replies to. A hook stores each exchange by itself."""
    earlier = preceding(view, source) if source.first_turn and first.role == "user" else None
    if earlier is None or view.is_collected(earlier.content_hash):
        return None
    spoken = [turn for _, turn in _numbered_turns(view, earlier) if turn.role != WORK]
    return (earlier, spoken[-1]) if spoken and spoken[-1].role == "assistant" else None


def _why_barred(proposal: Proposal, erasure_filter: ErasureFilter | None) -> str | None:
    if describe_secret(proposal.statement) or MASK in proposal.statement:
        return "holds a secret"
    if erasure_filter and (ERASED in proposal.statement or is_erased(erasure_filter, proposal)):
        return "was erased"
    return None


def _is_next(step: _Step, reading: Reading | None) -> bool:
    return (reading.turns, reading.is_done) == (step.start, False) if reading else step.start == 0


def _numbered_turns(view: View, source: Source) -> list[tuple[int, Turn]]:
    """A source's turns or passages, with numbers that don't change when others are forgotten."""
    content = shown_content(view, source)
    if source.format != "conversation":
        found = passages(without_own_words(storable(decode(content).text)), source.format)
        return [
            (number, Turn(str(number), "note", passage.text, passage.first_line))
            for number, passage in enumerate(found)
        ]
    return [(number, turn) for number, turn in enumerate(read_turns(content)) if turn.text]
