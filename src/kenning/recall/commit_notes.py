"""What became of a recalled commit, and where it was made, as the index tells it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property

from kenning.mirrors.index.index_schema import Excerpt, Shape, commit_term
from kenning.mirrors.index.searcher import Clause, Searcher, Within
from kenning.model.citation import RecalledCommit
from kenning.model.commits import (
    BEFORE_SUBCOMMAND,
    DROPPED,
    FATES,
    FATES_TEXT,
    LIVE,
    REPLACED,
    SHORT_LENGTH,
    abbreviations,
    standing_revert,
)
from kenning.model.entities import Citation, Source
from kenning.recall.query import RecallQuery
from kenning.store.redactions import recallable_hits
from kenning.store.view import View
from kenning.text.terms import query_terms

_COMMANDS = (Shape.WORK, Shape.FAILURE)
_MOST_LISTED = 500
_MOST_WEIGHED = 12
_SUBJECT_WORDS = 8
_COMMITS = rf"{BEFORE_SUBCOMMAND}(?:commit|revert)(?![\w-])"
_GIVES_MESSAGE = r" -[a-z]*m| --message"
#: How far a command's time may be from its commit's, with and without the subject in it. A command
#: can wait long for approval, and some hosts note its end rather than its start.
_SECONDS_WITH_SUBJECT = 3600
_SECONDS_WITHOUT = 30


class CommitNotes:
    def __init__(self, view: View, searcher: Searcher, question: RecallQuery) -> None:
        self._view = view
        self._searcher = searcher
        self._hashes = {clause.term for clause in question.clauses if clause.field == "commits"}
        self._seen: set[object] = set()
        self._reverts: dict[str, str | None] = {}

    def is_copy(self, excerpt: Excerpt) -> bool:
        """Whether another commit stands for this one, or the same one was asked about before.

        A reverted commit never stands for one that is in force, nor the other way round.
        """
        commit_id = excerpt.turn_id or ""
        if excerpt.text == FATES_TEXT or self.fate_of(commit_id) == REPLACED:
            return True
        identity = (excerpt.speaker, excerpt.said_at, excerpt.text, not self.revert_of(commit_id))
        is_repeat = identity in self._seen or self._is_squashed(commit_id, excerpt)
        if is_repeat and not self._is_named(commit_id):
            return True
        self._seen.add(identity)
        return False

    def revert_of(self, commit_id: str) -> str | None:
        """Return the short hash of the commit's revert, if one stands."""
        if commit_id not in self._reverts:
            revert = standing_revert(commit_id, self._reverts_of, self.fate_of)
            self._reverts[commit_id] = revert and revert[:SHORT_LENGTH]
        return self._reverts[commit_id]

    def fate(self, commit_id: str) -> RecalledCommit:
        """Say whether a commit was reverted, and whether it has left the branches."""
        is_dropped = self.fate_of(commit_id) == DROPPED or None
        revert = self.revert_of(commit_id)
        return RecalledCommit(commit_id[:SHORT_LENGTH], revert, is_dropped=is_dropped)

    def _is_named(self, commit_id: str) -> bool:
        return any(commit_term("is", form) in self._hashes for form in abbreviations(commit_id))

    def _is_squashed(self, commit_id: str, excerpt: Excerpt) -> bool:
        """Whether a squash that is on a branch quotes this commit, and is as much in force."""
        subject = excerpt.text.partition("\n")[0]
        return any(
            subject in copy.text
            and subject != copy.text.partition("\n")[0]
            and self.fate_of(copy.turn_id or "") == LIVE
            and bool(self.revert_of(copy.turn_id or "")) == bool(self.revert_of(commit_id))
            for copy in self._commits_with([commit_term("replaces", commit_id)])
        )

    def fate_of(self, commit_id: str) -> str:
        """Find what was last noted of a commit. Later notes are in later sources."""
        noted = [(0, LIVE)]
        for fate in FATES:
            term = commit_term(fate, commit_id)
            if count := self._searcher.frequency("commits", term):
                hits = self._searcher.best([Clause("commits", term)], Within(), count)
                versions = [hit.version for hit in hits]
                owners = recallable_hits(self._view, versions, self._searcher.operation)
                noted += [(int(source_id), fate) for _, source_id in owners.values()]
        return max(noted)[1]

    def describe(self, excerpt: Excerpt) -> RecalledCommit:
        assert excerpt.turn_id
        commit = self.fate(excerpt.turn_id)
        if made_by := self._command_that_made(excerpt):
            source, command = made_by
            lines = (command.first_line, command.last_line)
            turn = {"turn_id": command.turn_id, "role": command.role}
            cited = Citation(source.id, source.origin, lines, None, **turn)
            return commit._replace(conversation=source.session or source.origin, command=cited)
        return commit

    def _reverts_of(self, commit_id: str) -> Iterator[str]:
        terms = [commit_term("reverts", form) for form in abbreviations(commit_id)]
        return (revert.turn_id or "" for revert in self._commits_with(terms))

    def _commits_with(self, terms: list[str]) -> Iterator[Excerpt]:
        present = [term for term in terms if self._searcher.frequency("commits", term)]
        for _, excerpt in self._visible([Clause("commits", term) for term in present], Within()):
            yield excerpt

    @cached_property
    def _days(self) -> set[int] | None:
        """The days on which commands spoke of committing, or None if they are too many to list."""
        hits = self._searcher.best(_verbs(), Within(_COMMANDS), _MOST_LISTED)
        return {hit.day for hit in hits} if len(hits) < _MOST_LISTED else None

    def _command_that_made(self, commit: Excerpt) -> tuple[Source, Excerpt] | None:
        """Find the `git commit` that gave this subject about then, or else ran just then."""
        if not commit.said_at:
            return None
        made_at = datetime.fromisoformat(commit.said_at)
        reach = timedelta(seconds=_SECONDS_WITH_SUBJECT)
        first, last = made_at.toordinal(), made_at.toordinal()
        with suppress(OverflowError):
            first, last = (made_at - reach).toordinal(), (made_at + reach).toordinal()
        if self._days is not None and self._days.isdisjoint((first, last)):
            return None
        subject = commit.text.partition("\n")[0] if commit.piece <= 1 else ""
        opening = " ".join(re.findall(r"\w+", subject)[:_SUBJECT_WORDS])
        clauses = [Clause("words", term) for term in query_terms(f"git {opening}")]
        within = Within(_COMMANDS, days=[(first, last)], files=_verbs())
        found = []
        for source_id, command in self._visible(clauses, within):
            line = command.text.partition("\n")[0]
            if not (command.said_at and (call := re.search(_COMMITS, line))):
                continue
            gap = abs((datetime.fromisoformat(command.said_at) - made_at).total_seconds())
            arguments = line[call.end() :]
            words = " ".join(re.findall(r"\w+", arguments.replace("\\n", " ")))
            if opening and f" {opening} " in f" {words} ":
                if gap <= _SECONDS_WITH_SUBJECT:
                    found.append((0, gap, source_id, command))
            elif gap <= _SECONDS_WITHOUT and not re.search(_GIVES_MESSAGE, arguments):
                found.append((1, gap, source_id, command))
        if not found:
            return None
        _, _, source_id, command = min(found, key=lambda match: match[:2])
        source = self._view.get(Source, source_id)
        return (source, command) if source else None

    def _visible(self, clauses: list[Clause], within: Within) -> Iterator[tuple[int, Excerpt]]:
        """Yield the best passages that may be shown, each with its source's id."""
        hits = self._searcher.best(clauses, within, _MOST_WEIGHED) if clauses else []
        if not hits:
            return
        versions = list({hit.version for hit in hits})
        owners = recallable_hits(self._view, versions, self._searcher.operation)
        for hit in hits:
            if hit.version in owners:
                yield int(owners[hit.version][1]), self._searcher.excerpt(hit)


def _verbs() -> list[Clause]:
    return [Clause("words", term) for term in query_terms("commit revert")]
