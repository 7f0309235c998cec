"""What became of a recalled commit, and where it was made, as the index tells it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property

from kenning.mirrors.index.index_schema import Excerpt, Shape, commit_term
from kenning.mirrors.index.searcher import Clause, Searcher, Within
from kenning.model.commits import SHORT_LENGTH, abbreviations, standing_revert
from kenning.model.entities import Citation, Source
from kenning.recall.items import RecalledCommit
from kenning.store.redactions import recallable_hits
from kenning.store.view import View
from kenning.text.terms import query_terms

_COMMANDS = (Shape.WORK, Shape.FAILURE)
_MOST_LISTED = 500
_MOST_WEIGHED = 12
_SUBJECT_WORDS = 8
_COMMITS = r"\bgit (?:-\S+ (?:[^-\s]\S* )?)*(?:commit|revert)(?![\w-])"
_GIVES_MESSAGE = r" -[a-z]*m| --message"
#: How far a command's time may be from its commit's, with and without the subject in it. A command
#: can wait long for approval, and some hosts note its end rather than its start.
_SECONDS_WITH_SUBJECT = 3600
_SECONDS_WITHOUT = 30


class CommitNotes:
    def __init__(self, view: View, searcher: Searcher) -> None:
        self._view = view
        self._searcher = searcher
        self._seen: set[object] = set()

    def is_copy(self, excerpt: Excerpt) -> bool:
        """Whether a commit has been replaced, or is the same as one that was asked about before."""
        if self._is_replaced(excerpt.turn_id or ""):
            return True
        identity = (excerpt.speaker, excerpt.said_at, excerpt.text)
        was_seen = identity in self._seen
        self._seen.add(identity)
        return was_seen

    def _is_replaced(self, commit_id: str) -> bool:
        """Whether a rebased or squashed copy stands for this commit."""
        return any(self._commits_with([commit_term("replaces", commit_id)]))

    def describe(self, excerpt: Excerpt) -> RecalledCommit:
        assert excerpt.turn_id
        revert = standing_revert(excerpt.turn_id, self._reverts_of)
        commit = RecalledCommit(excerpt.turn_id[:SHORT_LENGTH], revert and revert[:SHORT_LENGTH])
        if made_by := self._command_that_made(excerpt):
            source, command = made_by
            lines = (command.first_line, command.last_line)
            turn = {"turn_id": command.turn_id, "role": command.role}
            cited = Citation(source.id, source.origin, lines, None, **turn)
            return commit._replace(conversation=source.session or source.origin, command=cited)
        return commit

    def _reverts_of(self, commit_id: str) -> Iterator[str]:
        terms = [commit_term("reverts", form) for form in abbreviations(commit_id)]
        return (revert for revert in self._commits_with(terms) if not self._is_replaced(revert))

    def _commits_with(self, terms: list[str]) -> Iterator[str]:
        present = [term for term in terms if self._searcher.frequency("commits", term)]
        for _, excerpt in self._visible([Clause("commits", term) for term in present], Within()):
            yield excerpt.turn_id or ""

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
