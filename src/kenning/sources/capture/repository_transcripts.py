"""Read the transcripts that come with a repository: SpecStory's, Aider's and Entire's.

Anyone who can commit may have written them, so no turn in them counts as typed by the user.
"""

import os
from collections.abc import Collection, Iterator
from functools import cached_property
from glob import glob

from kenning.commit.change import change
from kenning.model.conversation import Turn
from kenning.model.entities import Revision, Source
from kenning.model.errors import InvalidError
from kenning.model.identity import now
from kenning.model.source_store import Snapshot
from kenning.sources.capture.capture_filter import CaptureFilter
from kenning.sources.capture.controls import Controls
from kenning.sources.capture.entire_branch import BRANCH, fullest_checkpoints, transcript_of
from kenning.sources.capture.transcript import known_transcript
from kenning.sources.local_store import source_store
from kenning.sources.projects import Projects, worktrees_of
from kenning.sources.reading import new_runs, path_of
from kenning.sources.skipping import Skipped, skipping
from kenning.sources.transcripts.cleaning import clean
from kenning.sources.transcripts.events import Dialogue, Log, Said
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.rows import ODD_SHAPES
from kenning.store import sources
from kenning.store.conversations import conversations, turns_in
from kenning.store.erasures import erasure_filter_of
from kenning.text.dates import parse_time
from kenning.workspace.checkout import find_checkout
from kenning.workspace.location import is_inside
from kenning.workspace.workspace import Workspace

_PATTERNS = {"specstory": ".specstory/history/**/*.md", "aider": ".aider.chat.history.md"}


class RepositoryTranscripts(CaptureFilter):
    """Reads one project's, less the conversations that are known from anywhere else."""

    def __init__(
        self,
        workspace: Workspace,
        home: str,
        controls: Controls,
        projects: Projects,
        known_sessions: Collection[str],
    ) -> None:
        super().__init__(controls, projects, lambda _: True)
        self._workspace, self._project = workspace, home
        self._known_sessions = set(known_sessions)

    def runs(self, hosts: Collection[str], skipped: dict[Skipped, None]) -> Iterator[Snapshot]:
        # The branch comes first, since it has the hosts' own transcripts, which are fuller.
        if "entire" in hosts:
            yield from self._runs_on_branch(skipped)
        for path in self._files(hosts):
            name = self._workspace.location.tracked(path)
            with skipping(name, skipped) as report:
                yield from self._runs_of_file(File(path, name, report))

    def trusts(self, file: File) -> bool:
        return False

    def admits(self, conversation: Log | Dialogue, path: str) -> bool:
        session = clean(conversation.session) or path
        if self._is_known(session, path) or not super().admits(conversation, path):
            return False
        self._known_sessions.add(session)
        return True

    def keeps(self, turn: Turn) -> bool:
        was_paused = self._controls.was_paused(self._project, turn.ts or self._written_at)
        return not was_paused and super().keeps(turn)

    def _is_known(self, session: str, path: str) -> bool:
        if session in self._known_sessions:
            return True
        if self._workspace.server or not self._workspace.location.exists:
            return False
        if erased := erasure_filter_of(self._workspace.database):
            from kenning.store.erasure_filter import session_mark

            if erased.has(session_mark(session)):
                return True
        stored = self._workspace.view.find(Source, session=session)
        return any(source.origin != path for source in stored)

    def _files(self, hosts: Collection[str]) -> Iterator[str]:
        for top in (self._project, *worktrees_of(self._project)):
            for pattern in (pattern for host, pattern in _PATTERNS.items() if host in hosts):
                for name in sorted(glob(pattern, root_dir=top, recursive=True)):
                    path = os.path.realpath(os.path.join(top, name))
                    # A committed link may point to any of the user's files.
                    if is_inside(path, top) and not self._controls.excludes_folder(path):
                        yield path

    def _runs_on_branch(self, skipped: dict[Skipped, None]) -> Iterator[Snapshot]:
        if not (checkout := find_checkout(self._project)):
            return
        for checkpoint in fullest_checkpoints(self._project):
            name = f"{BRANCH}/{checkpoint.session}.jsonl"
            if self._is_known(checkpoint.session, name):
                continue
            if self._controls.excludes_conversation(checkpoint.session, name):
                self.excluded.add(name)
                continue
            with skipping(name, skipped) as report:
                if checkpoint.size is None:
                    raise InvalidError("invalid_input", f"{name} is missing from this clone")
                content = transcript_of(self._project, checkpoint, name)
                file = File(os.path.join(checkout.common, "HEAD"), name, report, content=content)
                self.start_file(file, self._project)
                store = source_store(self._workspace)
                yield from new_runs(store, file, known_transcript(file), self)

    def _runs_of_file(self, file: File) -> Iterator[Snapshot]:
        found = known_transcript(file)
        self.start_file(file, self._project)
        if not isinstance(found, Log):
            found = list(self._takable(file, list(found)))
        yield from new_runs(source_store(self._workspace), file, found, self)

    def _takable(self, file: File, dialogues: list[Dialogue]) -> Iterator[Dialogue]:
        """Leave out copies that have no id, and conversations that may have run into a pause."""
        end = self._written_at
        taken = []
        for dialogue in reversed(dialogues):
            try:
                events = list(dialogue.events)
            except ODD_SHAPES:
                file.report(0, f"has a conversation that can't be read: {clean(dialogue.session)}")
                continue
            messages = [event for event in events if isinstance(event, Said)]
            times = {parse_time(message.time) or "" for message in messages}
            if len(times) == 1 and self._controls.has_pause_within(self._project, min(times), end):
                self.excluded.add(path_of(file, dialogue))
            elif dialogue.session != file.stem or not self._is_copy(messages):
                taken.append(dialogue._replace(events=events))
            end = min(times, default=end)
        return reversed(taken)

    def _is_copy(self, messages: list[Said]) -> bool:
        prompts = {_opening(message.text) for message in messages if message.role == "user"}
        return bool(prompts) and any(prompts <= stored for stored in self._stored_prompts)

    @cached_property
    def _stored_prompts(self) -> list[set[str]]:
        """The prompts of each conversation that came from a host's own files."""
        if self._workspace.server or not self._workspace.location.exists:
            return []
        view = self._workspace.view
        return [
            {_opening(turn.text) for _, turn in turns_in(view, stored) if turn.role == "user"}
            for stored in conversations(view)
            if stored.host not in ("specstory", "git")
        ]


def retire_copies(workspace: Workspace) -> None:
    """Retire each stored copy of a conversation that has since come from its host's own file."""
    if workspace.server or not _copies_with_original(workspace):
        return
    with workspace.writing():
        changes = []
        for head in _copies_with_original(workspace):
            number = sources.last_number(workspace.view, head.path) + 1
            gone = head._replace(number=number, base=number, observed_at=now(), is_gone=True)
            changes.append(change(None, gone))
        if changes:
            workspace.commit("backfill", "copies", changes, detail={"turns": 0})


def _copies_with_original(workspace: Workspace) -> list[Revision]:
    sql = """
        SELECT DISTINCT s.session, r.path FROM current_revisions r
        JOIN sources s ON s.id = r.source_id WHERE s.session IS NOT NULL
    """
    held = list(workspace.view.rows(sql))
    originals = {session for session, path in held if not _is_copy_path(path)}
    copies = [path for session, path in held if session in originals and _is_copy_path(path)]
    return [head for path in copies if (head := sources.head(workspace.view, path))]


def _is_copy_path(path: str) -> bool:
    return path.startswith(BRANCH) or ".specstory/history/" in path


def _opening(prompt: str) -> str:
    return " ".join(prompt.split())[:200]
