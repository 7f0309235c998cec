"""Choose the commits and episodes that someone who is about to edit a file must know of.

Most of a file's history is routine. What counts states a reason or a constraint, and is about this
file rather than about twenty at once. What names the code that is being edited counts most.
"""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise

from kenning.mirrors.index.index_schema import Excerpt, Shape
from kenning.mirrors.index.searcher import Clause, Hit, Searcher, Within
from kenning.model.citation import RecalledCommit
from kenning.model.commits import COMMIT, DROPPED, reverted_ids
from kenning.model.conversation import REFUSED_CALL, WORK, Turn, read_turns
from kenning.model.entities import Source
from kenning.model.records import NamedTuple
from kenning.recall.commit_notes import CommitNotes
from kenning.recall.edited_file import EditedFile, compounds_in, symbols_in, term_of
from kenning.recall.episodes import Episode, SourcedTurn, is_plan, read_episodes
from kenning.recall.query import parse_query
from kenning.recall.vocabulary import subject_terms
from kenning.sources.source_lookup import current_series
from kenning.store.redactions import recallable_hits, remembered_content
from kenning.text.rationale import ENOUGH, weight_of_message, weight_of_remark, without_trailers
from kenning.text.terms import query_terms
from kenning.workspace.searching import Opened

_MOST_GIVEN = 3
_MOST_SEQUELS = 2
_MOST_EXCHANGES = 3
_ENOUGH_AMONG_MANY = 1.5
#: A later text is on the same subject if it shares this many terms, and the two are this alike or
#: this much of it is shared, as with a one-line amendment to a long discussion.
_FEWEST_SHARED, _LEAST_COSINE, _MOST_OF_IT = 3, 0.27, 0.5
#: A word is rare if no more than this share of the passages have it.
_RARE = 0.01
#: A small store can't tell a rare word from a common one, so it is taken to have this many more.
_PRIOR_PASSAGES = 200
_MOST_HITS = 2000
_MOST_COMMITS = 40
_MOST_CONVERSATIONS = 6
_MOST_SYMBOLS = 80
#: A change to more files than this is a sweep, whichever of them it names.
_MANY_FILES = 12
#: After this many later commits to the file, one counts less and less.
_COMMITS_OUTLIVED = 10
_TESTS_A_FILE = 4
_SOME_FOCUS = 0.5
_PARAGRAPH = r"\n\n|\n(?=[-*] )"
#: An episode with fewer characters has one subject, so all that is said in it bears on the file.
_SHORT_EPISODE = 6000
LONGEST_REMARK = 1500
#: What it multiplies a weight by to name the code that is being edited.
_AT_THE_EDIT = 2.0


class FileDecision(NamedTuple):
    """A commit or an episode, and why it bears on the file."""

    episode: Episode
    score: float
    is_at_edit: bool
    #: In a long episode, the turns that are about the file. Otherwise empty.
    about: Sequence[SourcedTurn] = ()

    @property
    def turn(self) -> Turn:
        """The commit, or the episode's first turn."""
        return self.episode.turns[0][1]

    @property
    def key(self) -> tuple[int, int]:
        return self.episode.turns[0][0].id, self.turn.line

    @property
    def telling(self) -> list[SourcedTurn]:
        """The turns to give: all that was said if that is little, and else the file's part."""
        return list(self.about or self.episode.dialogue)


class _Subject:
    """What a decision is about, as its words weighed by their rarity."""

    def __init__(self, decision: FileDecision, searcher: Searcher) -> None:
        self._searcher = searcher
        text = _words_of(decision)
        self._names = compounds_in(text)
        self._weights = self._weighed(text)
        self.rarest = sorted(self._weights, key=lambda term: -self._weights[term])[:_MOST_SYMBOLS]

    def _weighed(self, text: str) -> dict[str, float]:
        size = self._searcher.size + _PRIOR_PASSAGES
        terms = subject_terms(text[:_SHORT_EPISODE])
        return {
            term: math.log(size / (1 + self._searcher.frequency("words", term))) for term in terms
        }

    def is_taken_up_by(self, later: FileDecision) -> bool:
        text = _words_of(later)
        if later.episode.is_commit and compounds_in(later.episode.title) & self._names:
            return True
        ours, theirs = self._weights, self._weighed(text)
        shared = [weight for term, weight in theirs.items() if term in ours]
        if len(shared) < _FEWEST_SHARED:
            return False
        cosine = (
            math.hypot(*shared) ** 2 / math.hypot(*ours.values()) / math.hypot(*theirs.values())
        )
        return cosine >= _LEAST_COSINE or sum(shared) >= _MOST_OF_IT * sum(theirs.values())


class FileHistory:
    """One file's commits and episodes in one store."""

    def __init__(self, opened: Opened, file: EditedFile) -> None:
        self._view, self._searcher = opened.store.view, opened.searcher
        self._file = file
        self._branches = opened.store.branches
        self._notes = CommitNotes(self._view, self._searcher, parse_query("", self._searcher))
        self._found: list[FileDecision] = []
        self._episodes: dict[int, list[Episode]] = {}
        self._excerpts: dict[str, Excerpt] = {}
        self._rows: dict[int, list[bytes]] = {}
        #: The commits that changed it, newest first, under any of its names.
        self.commits = self._commits_of(file.names)
        self._former = None if opened.store.branches.checkout else self._former_name()
        if self._former:
            self.commits += self._commits_of([self._former])

    def decisions(self) -> list[FileDecision]:
        """List the few that matter most, best first. Of equals, the later is first."""
        found = [*self._commit_decisions(), *self._episode_decisions()]
        found = [decision for decision in found if not self._is_abandoned(decision.episode)]
        found.sort(key=lambda decision: (decision.score, decision.episode.ended_at), reverse=True)
        self._found = found
        if len(found) > _MOST_GIVEN:  # where every change is explained, that alone is routine
            found = [decision for decision in found if decision.score >= _ENOUGH_AMONG_MANY]
        if any(decision.is_at_edit for decision in found) and len(found) > _MOST_GIVEN:
            found = [decision for decision in found if decision.is_at_edit]
        return found[:_MOST_GIVEN]

    def sequels(self, decision: FileDecision) -> list[FileDecision]:
        """Find what may have changed a decision: its revert, and the last words on its subject."""
        episode, subject = decision.episode, _Subject(decision, self._searcher)
        commits = [FileDecision(Episode([pair]), 0, False) for pair in self.commits]
        revert = self._notes.revert_of(episode.turns[0][1].id) if episode.is_commit else None
        reverts = [later for later in commits if revert and later.turn.id.startswith(revert)]
        talks = [known for known in self._found if not known.episode.is_commit]
        if not decision.about:
            talks += self._talks_after(episode, subject)
        found = {
            later.key: later
            for later in (*commits, *talks)
            if _place(later.episode) > _place(episode) and subject.is_taken_up_by(later)
            if not self._is_abandoned(later.episode)
        }
        latest = sorted(found.values(), key=lambda later: _place(later.episode))[-_MOST_SEQUELS:]
        return list({later.key: later for later in (*reverts, *latest)}.values())

    def changes_since(self, given: Sequence[FileDecision]) -> list[SourcedTurn]:
        """List a few of the file's other commits after the first of these, in order.

        One may have lost what was decided. Those that share its words go first, then the latest.
        """
        keys, since = {known.key for known in given}, min(_place(known.episode) for known in given)
        terms = set(subject_terms("\n".join(map(_words_of, given))))
        later = [
            (source, commit)
            for source, commit in self.commits
            if _place(Episode([(source, commit)])) > since and (source.id, commit.line) not in keys
        ]

        def shared(commit: SourcedTurn) -> int:
            subject = commit[1].text.partition("\n")[0]
            return len(terms.intersection(subject_terms(subject.partition(": ")[2] or subject)))

        chosen = [*later[:1], *sorted(later[1:], key=shared, reverse=True)][:_MOST_GIVEN]
        return [commit for commit in reversed(later) if commit in chosen]

    def _is_abandoned(self, episode: Episode) -> bool:
        unmerged = self._branches.of_turn(episode.last_on_branch)
        return unmerged is not None and unmerged.is_abandoned

    def describe(self, commit: FileDecision) -> RecalledCommit:
        return self._notes.describe(self._excerpts[commit.turn.id])

    def _talks_after(self, episode: Episode, subject: "_Subject") -> Iterator[FileDecision]:
        """Search for short talks on a subject. An amendment seldom names the file again."""
        day = date.fromisoformat(episode.ended_at[:10]).toordinal()
        within = Within([Shape.TURN], period=(day, date.max.toordinal()))
        clauses = [Clause("words", term) for term in subject.rarest]
        own = episode.turns[0][0]
        hits = self._searcher.best(clauses, within, _MOST_COMMITS) if clauses else []
        others = {
            source.thread or source.id: source
            for source, _ in self._visible(hits)
            if (source.thread or source.id) != (own.thread or own.id)
        }
        for source in [own, *list(others.values())[:_MOST_SEQUELS]]:
            for later in self._episodes_of(source):
                remarks = [turn.text for _, turn in later.turns if turn.role == "user"]
                if _is_short(later) and sum(map(weight_of_remark, remarks)) >= ENOUGH / 2:
                    yield FileDecision(later, 0, False)

    def _commit_decisions(self) -> Iterator[FileDecision]:
        for later, (source, commit) in enumerate(self.commits):
            message, focus = without_trailers(commit.text), self._focus(commit.files or ())
            weight = focus * weight_of_message(message)
            is_at_edit = bool(symbols_in(message, self._file.at_edit))
            if focus < 1 and len(commit.files or ()) <= _MANY_FILES:
                # Of a wide change, what is said where this file is named counts in full.
                parts = [part for part in re.split(_PARAGRAPH, message) if self._is_about_it(part)]
                weight = max(weight, weight_of_message("\n" + "\n".join(parts)))
            is_shared = any(map(self._is_another, commit.files or ()))
            if (
                is_shared
                and self._file.lacks_all_named_in(message)
                and not self._file.is_named_in(message)
            ):
                weight = 0
            if not is_at_edit and later > _COMMITS_OUTLIVED:
                weight *= 2 / (1 + later / _COMMITS_OUTLIVED)
            if reverted_ids(commit) and focus >= _SOME_FOCUS:
                weight = max(weight, ENOUGH)  # that it was tried and undone is worth knowing
            score = weight * (_AT_THE_EDIT if is_at_edit else 1)
            if score >= ENOUGH and weight >= _SOME_FOCUS * ENOUGH:
                yield FileDecision(Episode([(source, commit)]), score, is_at_edit)

    def _focus(self, files: Sequence[str]) -> float:
        """How far a change to these files is about this one, from 0 to 1."""
        others = {name for name in files if not self._file.is_called(name)} - {self._former}
        main = list(filter(self._is_another, others))
        if _is_beside_the_point(self._file.name):
            return 0.0 if main else min(1.0, 2 / (1 + len(others)))
        return min(1.0, 2 / (1 + len(main) + len(others) // _TESTS_A_FILE))

    def _is_another(self, name: str) -> bool:
        """Whether a change may have been about that other file instead."""
        return not (
            self._file.is_called(name) or name == self._former or _is_beside_the_point(name)
        )

    def _is_about_it(self, text: str) -> bool:
        return self._file.is_named_in(text) or bool(symbols_in(text, self._file.defined))

    def _commits_of(self, names: Sequence[str]) -> list[SourcedTurn]:
        clauses = [
            Clause("files", name) for name in names if self._searcher.frequency("files", name)
        ]
        if not clauses:
            return []
        hits = self._searcher.best(clauses, Within([Shape.RECORD]), _MOST_HITS)
        hits.sort(key=lambda hit: (hit.day, hit.place), reverse=True)
        found = []
        for source, excerpt in self._visible(hits[:_MOST_COMMITS]):
            is_gone = (
                excerpt.role != COMMIT or self._notes.fate_of(excerpt.turn_id or "") == DROPPED
            )
            if not is_gone and not self._notes.is_copy(excerpt):
                found.append((source, self._turn(source, excerpt)))
                self._excerpts[excerpt.turn_id or ""] = excerpt
        found = [pair for pair in found if not self._is_abandoned(Episode([pair]))]
        return sorted(found, key=lambda pair: (pair[1].ts or "", pair[1].line), reverse=True)

    def _former_name(self) -> str | None:
        """Without Git to ask, find the one namesake that the file's first commit removed."""
        if not self.commits or len(self.commits) >= _MOST_COMMITS:
            return None
        base = self._file.name.rpartition("/")[2]
        alike = [
            file for file in self.commits[-1][1].files or () if file.rpartition("/")[2] == base
        ]
        others = [file for file in alike if file != self._file.name]
        return others[0] if len(others) == 1 and self._file.lacks_file(others[0]) else None

    def _turn(self, source: Source, excerpt: Excerpt) -> Turn:
        """Read one turn, without parsing the thousand commits beside it."""
        if source.id not in self._rows:
            self._rows[source.id] = remembered_content(self._view, source).splitlines()
        return next(read_turns(self._rows[source.id][excerpt.turn_number - 1]))

    def _visible(self, hits: Sequence[Hit]) -> Iterator[tuple[Source, Excerpt]]:
        versions = list({hit.version for hit in hits})
        owners = recallable_hits(self._view, versions, self._searcher.operation) if hits else {}
        documents = self._view.documents(owners)
        for hit in hits:
            if isinstance(source := documents.get(hit.version), Source):
                yield source, self._searcher.excerpt(hit)

    def _episode_decisions(self) -> Iterator[FileDecision]:
        for source in self._conversations():
            yield from filter(None, map(self._weigh, self._episodes_of(source)))

    def _episodes_of(self, source: Source) -> list[Episode]:
        """Cut a source's conversation into episodes."""
        thread = source.thread or source.id
        if thread not in self._episodes:
            series = current_series(self._view, source)[1]
            self._episodes[thread] = list(read_episodes(self._view, series))
        return self._episodes[thread]

    def _conversations(self) -> list[Source]:
        """Find a source of each conversation that edited the file, or named it or its symbols."""
        file, searcher = self._file, self._searcher
        forms = [*file.names, *file.endings]
        clauses = [Clause("files", form) for form in forms if form in file.names or "/" in form]
        clauses += [Clause("mentions", form, 0.5) for form in forms]
        for symbol in sorted(file.defined, key=lambda name: (name not in file.at_edit, name))[
            :_MOST_SYMBOLS
        ]:
            if (term := term_of(symbol)) and searcher.frequency("words", term):
                clauses.append(Clause("words", term, 1 if symbol in file.at_edit else 0.5))
        hits = searcher.best([], Within([Shape.TURN], files=clauses), _MOST_HITS)
        hits += self._edits()
        scores: dict[int, float] = {}
        for hit in hits:
            scores[hit.version] = scores.get(hit.version, 0) + hit.score
        best = sorted(scores, key=lambda version: (min(scores[version], 3), version), reverse=True)
        best = best[: 5 * _MOST_CONVERSATIONS]
        documents = self._view.documents(recallable_hits(self._view, best, searcher.operation))
        found = (source for source in map(documents.get, best) if isinstance(source, Source))
        return list({source.thread or source.id: source for source in found}.values())[
            :_MOST_CONVERSATIONS
        ]

    def _edits(self) -> list[Hit]:
        """Find edits by the words of the path, since another checkout's begins differently."""
        words = [
            Clause("words", term) for term in query_terms(" ".join(["Edited", *self._file.names]))
        ]
        return [
            hit._replace(score=0.5)
            for hit in self._searcher.best(words, Within([Shape.WORK]), _MOST_COMMITS)
            if self._file.is_named_in(text := self._searcher.excerpt(hit).text)
            if text.startswith("Edited ")
        ]

    def _weigh(self, episode: Episode) -> FileDecision | None:
        """Score an episode by the firmest thing that the person said while at work on the file."""
        file = self._file
        said = [turn for _, turn in episode.turns if turn.role != WORK]
        if _is_short(episode) and not episode.files:
            return self._weigh_discussion(episode, said)
        best, is_at_edit = 0.0, False
        about: list[SourcedTurn] = []
        exchanges = _exchanges(episode)
        for at, (before, exchange) in enumerate(pairwise([(), *exchanges])):
            turns = [turn for _, turn in exchange]
            if weight := self._weigh_exchange(turns, before[-1][1] if before else None):
                words = "\n".join(turn.text for turn in turns if turn.role != WORK)
                names_edit = bool(symbols_in(words, file.at_edit))
                if (score := weight * (_AT_THE_EDIT if names_edit else 1)) >= ENOUGH:
                    best, is_at_edit = max(best, score), is_at_edit or names_edit
                    about += [pair for pair in _until_settled(exchanges[at:]) if pair not in about]
        return FileDecision(episode, best, is_at_edit, about) if about else None

    def _weigh_exchange(self, turns: list[Turn], before: Turn | None) -> float:
        remark = turns[0].text
        if turns[0].role != "user" or is_plan(turns[0]) or len(remark) > LONGEST_REMARK:
            return 0
        is_refusal = before is not None and before.text.startswith(REFUSED_CALL)
        if (
            before
            and is_refusal
            and "$ " not in before.text
            and self._file.is_named_in(before.text)
        ):
            return ENOUGH + weight_of_remark(remark) / 2 if subject_terms(remark) else 0
        if self._is_about_it(remark):
            return weight_of_remark(remark)
        edited = [name for turn in turns for name in turn.files or ()]
        if any(map(self._file.is_called, edited)) and self._file.has_most_of(subject_terms(remark)):
            return weight_of_remark(remark) * self._focus(edited)
        return 0

    def _weigh_discussion(self, episode: Episode, said: list[Turn]) -> FileDecision | None:
        """Score a short talk that edited nothing. The person must have had more to say than ask."""
        file, text = self._file, "\n".join(turn.text for turn in said)
        # In talk, nobody puts the name of a function such as `slugify` in backticks.
        spoken = file.at_edit.intersection(re.findall(r"\w+", text))
        is_at_edit = bool(symbols_in(text, spoken)) or any(map(self._is_rare, spoken))
        if not (is_at_edit or self._is_about_it(text)):
            return None
        remarks = [turn.text for turn in said if turn.role == "user" and not is_plan(turn)]
        told = [remark for remark in remarks if not remark.rstrip().endswith("?")]
        weight = sum(map(weight_of_remark, told))
        if len(told) > 1 and episode.outcome:
            weight += weight_of_remark(episode.outcome[1].text) / 2
        score = min(weight, 2 * ENOUGH) * (_AT_THE_EDIT if is_at_edit else 1)
        return FileDecision(episode, score, is_at_edit) if score >= ENOUGH else None

    def _is_rare(self, symbol: str) -> bool:
        count = self._searcher.frequency("words", term_of(symbol) or "")
        return count <= _RARE * (self._searcher.size + _PRIOR_PASSAGES)


def _words_of(decision: FileDecision) -> str:
    return "\n".join(without_trailers(turn.text) for _, turn in decision.telling)


def _place(episode: Episode) -> tuple[str, int, int]:
    """Order episodes by time and, within a second, as they were stored."""
    source, turn = episode.turns[-1]
    return episode.ended_at, source.id, turn.line


def _is_short(episode: Episode) -> bool:
    return sum(len(turn.text) for _, turn in episode.turns if turn.role != WORK) <= _SHORT_EPISODE


def _exchanges(episode: Episode) -> list[Sequence[SourcedTurn]]:
    """Cut an episode before each turn of the person's."""
    starts = [at for at, (_, turn) in enumerate(episode.turns) if turn.role == "user" or not at]
    return [episode.turns[start:end] for start, end in pairwise([*starts, len(episode.turns)])]


def _until_settled(exchanges: list[Sequence[SourcedTurn]]) -> Iterator[SourcedTurn]:
    """Yield a remark and its answer, and go on while the agent was cut short or asked back."""
    for exchange in exchanges[:_MOST_EXCHANGES]:
        answers = [
            (source, turn)
            for source, turn in Episode(exchange).dialogue
            if turn.role == "assistant" and not turn.text.startswith(REFUSED_CALL)
        ]
        yield exchange[0]
        yield from answers[-1:]
        if answers and not answers[-1][1].text.endswith("?"):
            return


def _is_beside_the_point(path: str) -> bool:
    """Whether a file mostly changes because another did, as tests, notes and lock files do."""
    name = path.lower()
    return (
        "test" in name
        or ".spec." in name
        or name.endswith((".md", ".mdx", ".lock", "lock.json", ".sum"))
    )
