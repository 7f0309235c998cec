"""`backfill`: find a project's earlier conversations in the hosts' folders, and add them."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple, get_args

from kenning.model.errors import AccessError, InvalidError, KenningError
from kenning.model.limits import MEBIBYTE
from kenning.model.source_store import Snapshot
from kenning.operation import Path, operation
from kenning.sources.capture.capture_filter import CaptureFilter
from kenning.sources.capture.controls import Controls, read_controls
from kenning.sources.capture.gone_folders import ProjectTraces
from kenning.sources.capture.host_notes import refresh_notes
from kenning.sources.capture.places import HOSTS, transcripts_of
from kenning.sources.capture.repository_transcripts import RepositoryTranscripts, retire_copies
from kenning.sources.capture.rereading import reread
from kenning.sources.capture.transcript import known_transcript
from kenning.sources.intake import Intake, in_batches
from kenning.sources.local_store import new_among, source_store, turns_in_run
from kenning.sources.projects import Projects, home_of, worktrees_of
from kenning.sources.reading import new_runs
from kenning.sources.skipping import Skipped, left_out_text, skipping
from kenning.sources.transcripts.cleaning import clean
from kenning.sources.transcripts.compression import uncompressed_name
from kenning.sources.transcripts.events import Dialogue, Log, Recognised
from kenning.sources.transcripts.file import File, Report
from kenning.sources.transcripts.rows import row_of
from kenning.workspace.checkout import find_checkout
from kenning.workspace.indexer import indexing_aside
from kenning.workspace.location import is_inside, registry
from kenning.workspace.workspace import Workspace

Host = Literal[
    "claude",
    "codex",
    "gemini",
    "opencode",
    "cursor",
    "pi",
    "copilot",
    "cline",
    "qwen",
    "specstory",
    "aider",
    "entire",
    "git",
]

#: It starts at the `w`, to which `re` skips far sooner than to one quote among so many.
_CWD = re.compile(rb'wd"(?<="cwd"): ?("(?:[^"\\\n]{1,4096}+|\\.){1,4096}+")')
#: These hosts keep some conversations twice, in different forms.
_HOSTS_WITH_COPIES = ("cursor", "opencode", "cline")
#: These hold copies of conversations that may be in any host's own folder too.
_COPIERS = {"specstory", "entire"}
_MOST_FOLDERS_SHOWN = 20


class BackfilledConversation(NamedTuple):
    """A conversation, or a repository's commits, with the number of its turns that were new."""

    host: str
    id: str
    path: str
    turns: int
    #: The project whose store took them, or `global`.
    store: str


class UnplacedFolder(NamedTuple):
    """A folder that is gone, whose conversations aren't known to be any project's."""

    folder: str
    transcripts: list[str]


class BackfillResult(NamedTuple):
    dry_run: bool
    conversations: list[BackfilledConversation]
    turns: int
    #: How many conversations were left out because they are excluded.
    excluded: int
    #: With --all: the projects that have conversations, but no store to take them.
    without_store: list[str]
    skipped: list[Skipped]
    unknown_rows: dict[str, int] | None = None
    #: How many of the hosts' own memory notes were new or changed.
    notes: int | None = None
    unplaced: list[UnplacedFolder] | None = None


def _text(reply: BackfillResult) -> str:
    found = Counter((filled.store, filled.host) for filled in reply.conversations)
    turns = Counter[tuple[str, str]]()
    for conversation in reply.conversations:
        turns[conversation.store, conversation.host] += conversation.turns
    lines = [f"{reply.turns} turns {'would be added' if reply.dry_run else 'added'}"]
    for (store, host), count in found.items():
        lines.append(f"  {host}: {turns[store, host]} turns of {count} conversations, to {store}")
    if reply.notes:
        lines.append(f"  and {reply.notes} of the hosts' memory notes")
    if unplaced := reply.unplaced:
        for folder, transcripts in unplaced[:_MOST_FOLDERS_SHOWN]:
            lines.append(f"skipped: {len(transcripts)} transcripts of {folder}, which is gone")
        if rest := unplaced[_MOST_FOLDERS_SHOWN:]:
            lines.append(f"skipped: those of {len(rest)} more such folders; --json lists them")
        lines.append("If one was this project, run `kenning backfill --formerly FOLDER`.")
    if reply.excluded:
        lines.append(f"skipped: {reply.excluded} excluded conversations")
    for project in reply.without_store:
        lines.append(f"skipped: {project} has no store; run `kenning init` there")
    return "\n".join(lines + left_out_text(reply.skipped, reply.unknown_rows))


@operation(
    "backfill",
    "batched",
    text=_text,
    is_located=False,
    takes_draft=False,
    effect="adds",
    runs_on_client=True,
)
def backfill(
    workspace: Workspace,
    *,
    dry_run: bool = False,
    all: bool = False,
    host: Sequence[Host] | Host = (),
    formerly: Sequence[Path] | Path = (),
) -> BackfillResult:
    """Find this project's conversations with agents on this machine, and add them with its commits.

    A turn belongs to the project of the folder in which it took place. What `kenning capture` has
    paused or excluded is left out. A second run adds only what is new.

    Args:
        dry_run: Only say what would be added.
        all: Fill other projects too, each into its own store. With --scope global, put every
            project's conversations into the global store instead.
        host: Look only in this host's files. `git` is the commit messages.
        formerly: A folder that is gone, and was this project or one of its worktrees.
    """
    assert isinstance(host, tuple) and isinstance(formerly, tuple)
    former_folders = [os.path.realpath(workspace.path(folder)) for folder in formerly]
    if existing := next(filter(os.path.exists, former_folders), None):
        raise InvalidError("invalid_input", f"{existing} still exists, so it isn't a former folder")
    if workspace.server:
        if dry_run or all:
            raise AccessError("not_served", "a server can't be filled with --dry-run or --all")
    elif not dry_run:
        workspace.database.check_writable()
    home = home_of(workspace.caller.folder)
    run = _Backfill(workspace, home, host or get_args(Host), is_dry=dry_run)
    if all and workspace.location.scope == "global":
        run.fill(workspace, home, lambda _: True)
        return run.result()
    run.place_gone_folders(former_folders)
    run.fill(workspace, home, lambda project: project == home)
    if not all:
        return run.result()
    for other in run.other_projects():
        with Workspace(workspace.caller._replace(folder=other, request_id=None)) as store:
            store.warnings = workspace.warnings
            run.fill_other(store, other)
    return run.result()


class _Backfill:
    def __init__(
        self, workspace: Workspace, home: str, hosts: Sequence[Host], *, is_dry: bool
    ) -> None:
        self._home = home
        self._is_dry = is_dry
        self._hosts = hosts
        self._reads_commits = "git" in hosts
        self._notes = 0
        self._unplaced: list[UnplacedFolder] = []
        self._projects = Projects(home)
        self._filled: dict[tuple[str, str], BackfilledConversation] = {}
        self._skipped: dict[Skipped, None] = {}
        self._capture_filters: list[CaptureFilter] = []
        self._without_store: list[str] = []
        self._intake: tuple[Workspace, Intake] | None = None
        self._known_folders = {os.path.realpath(workspace.caller.folder), home, *worktrees_of(home)}
        self._known_folders.update(old for record in registry().records() for old in record.homes)
        #: Each transcript, with the folders in which any of it took place, in order.
        self._transcripts: dict[str, list[str | None]] = {}
        #: The conversations in the hosts' folders, asked for or not: id, transcript and folders.
        self._sessions: list[tuple[str | None, str, list[str | None]]] = []
        #: The logs that have been recognised and not yet read.
        self._logs: dict[str, Log] = {}
        searched = [host for host in HOSTS if host in hosts or _COPIERS.intersection(hosts)]
        paths = {path: host in hosts for host in searched for path in transcripts_of(host)}
        for done, (path, is_asked_for) in enumerate(paths.items()):
            workspace.caller.progress(done, len(paths), path)
            with skipping(path, self._skipped if is_asked_for else {}) as report:
                self._survey(path, report, is_asked_for)
        for folder in self._known_folders:
            self._projects.of(folder)  # which notices each move, for the controls to follow
        self._controls = read_controls()

    def _survey(self, path: str, report: Report, is_asked_for: bool) -> None:
        """Note a transcript's conversations and folders."""
        problems: list[tuple[int, str]] = []
        file = File(path, path, lambda *problem: problems.append(problem), self._known_folders)
        recognised = known_transcript(file)
        sessions = list(_sessions_in(file, recognised))
        if isinstance(recognised, Log):
            self._logs[path] = recognised
            file.release()
        self._sessions += [(session, path, folders) for session, folders in sessions]
        folders = list(dict.fromkeys(folder for _, found in sessions for folder in found))
        self._known_folders.update(filter(None, folders))
        if is_asked_for:
            self._transcripts[path] = folders
        if problems and not any(folders):  # no project will read it, and so report it
            report(*problems[0])

    def place_gone_folders(self, former_folders: Sequence[str]) -> None:
        """Claim the gone folders that were this project, and note those that are nobody's."""
        projects, controls = self._projects, self._controls
        for folder in former_folders:
            projects.claim(folder)
        begun_in: dict[str, list[str]] = defaultdict(list)
        for _, path, folders in self._sessions:
            if first := next(filter(None, folders), None):
                begun_in[first].append(path)
        repository = ProjectTraces(self._home)
        for folder in sorted(begun_in):
            is_placed = projects.of_present_or_former(folder)
            if is_placed or os.path.exists(folder) or controls.excludes_folder(folder):
                continue
            paths = list(dict.fromkeys(begun_in[folder]))
            if repository.was_at(folder, paths):
                projects.claim(folder)
            elif asked_for := [path for path in paths if path in self._transcripts]:
                self._unplaced.append(UnplacedFolder(folder, asked_for))
        beside = os.path.dirname(self._home)
        self._unplaced.sort(key=lambda gone: not is_inside(gone.folder, beside))

    def other_projects(self) -> list[str]:
        is_excluded, projects = self._controls.excludes_folder, self._projects
        folders = {folder for found in self._transcripts.values() for folder in found if folder}
        folders |= {projects.today(folder, "") for folder in folders}
        allowed = (folder for folder in folders if not is_excluded(projects.real(folder)))
        homes = {project.home for project in map(projects.of, allowed) if project}
        return sorted(home for home in homes - {self._home} if not is_excluded(home))

    def fill_other(self, store: Workspace, home: str) -> None:
        try:
            if store.location.exists and store.location.root == home:
                self.fill(store, home, lambda project: project == home)
            else:
                self._without_store.append(home)
        except KenningError as error:
            self._skipped[Skipped(home, f"{home}: {error.message}")] = None

    def fill(self, store: Workspace, home: str, wants: Callable[[str | None], bool]) -> None:
        """Take the turns of the projects that `wants` names, and the commits of `home`."""
        if not self._is_dry:
            reread(store, self._controls)
        capture_filter = _DeduplicatingFilter(self._controls, self._projects, wants)
        self._capture_filters.append(capture_filter)
        paths = [
            path
            for path, folders in self._transcripts.items()
            if any(map(capture_filter.takes_from, folders))
        ]
        # A conversation that is kept twice goes on from the file that it was first taken from.
        paths.sort(key=lambda path: not source_store(store).has_file(_stored_name(store, path)))
        homes: dict[str, str | None] = dict.fromkeys(paths)
        if is_held := self._controls.withholds(home, store.caller.folder):
            store.warnings.append(f"{home} is paused or excluded; see `kenning capture status`")
        elif self._reads_commits and (checkout := find_checkout(home)):
            homes[checkout.common] = home

        def runs() -> Iterator[Snapshot]:
            for done, path in enumerate(homes):
                store.caller.progress(done, len(homes), path)
                yield from self._runs(store, path, homes[path], capture_filter)

        with indexing_aside(store):
            for batch in in_batches(runs()):
                self._commit(store, batch)
            if not is_held:
                self._fill_from_repository(store, home, capture_filter)
        projects = self._projects if home == self._home else None
        self._notes += refresh_notes(
            store,
            self._controls,
            self._skipped,
            hosts=self._hosts,
            projects=projects,
            is_dry=self._is_dry,
        )

    def _fill_from_repository(self, store: Workspace, home: str, own: CaptureFilter) -> None:
        """Take the repository's transcripts, less copies of what `own` takes or holds back."""
        controls = self._controls
        known = {
            session
            for session, path, folders in self._sessions
            if session
            and (
                controls.excludes_conversation(None, path)
                or any(map(own.takes_from, folders))
                or any(map(controls.excludes_folder, filter(None, folders)))
            )
        }
        transcripts = RepositoryTranscripts(store, home, controls, self._projects, known)
        self._capture_filters.append(transcripts)
        for batch in in_batches(transcripts.runs(self._hosts, self._skipped)):
            self._commit(store, batch)
        if not self._is_dry:
            retire_copies(store)

    def _runs(
        self, store: Workspace, path: str, home: str | None, capture_filter: CaptureFilter
    ) -> Iterator[Snapshot]:
        with skipping(store.location.tracked(path), self._skipped) as report:
            file = File(path, _stored_name(store, path), report, self._known_folders)
            capture_filter.start_file(file, home)
            found = self._logs.pop(path, None) or known_transcript(file)
            yield from new_runs(source_store(store), file, found, capture_filter)

    def _commit(self, store: Workspace, batch: list[Snapshot]) -> None:
        destination = source_store(store)
        name = destination.name
        if self._is_dry:
            taken = list(map(self._dry_run_intake(store).try_take, batch))
        else:
            taken = destination.put("backfill", name, batch)
        for run in new_among(batch, taken):
            host, id = run.host or "", run.session or run.path
            empty = BackfilledConversation(host, id, run.path, 0, name)
            filled = self._filled.get((name, run.path), empty)
            self._filled[name, run.path] = filled._replace(turns=filled.turns + turns_in_run(run))

    def _dry_run_intake(self, store: Workspace) -> Intake:
        """An intake that is never committed, in which a dry run's batches follow each other."""
        if self._intake is None or self._intake[0] is not store:
            self._intake = (store, Intake(store.view))
        self._intake[1].changes.clear()
        return self._intake[1]

    def result(self) -> BackfillResult:
        excluded: set[str] = set()
        unknown_rows: Counter[str] = Counter()
        for capture_filter in self._capture_filters:
            excluded |= capture_filter.excluded
            unknown_rows += capture_filter.unknown_rows
        return BackfillResult(
            self._is_dry,
            list(self._filled.values()),
            sum(conversation.turns for conversation in self._filled.values()),
            len(excluded),
            self._without_store,
            list(self._skipped),
            dict(unknown_rows) or None,
            self._notes or None,
            self._unplaced or None,
        )


class _DeduplicatingFilter(CaptureFilter):
    """Takes a conversation from the first file that has it."""

    def __init__(
        self, controls: Controls, projects: Projects, wants: Callable[[str | None], bool]
    ) -> None:
        super().__init__(controls, projects, wants)
        self._seen: set[tuple[str, str | None]] = set()

    def admits(self, conversation: Log | Dialogue, path: str) -> bool:
        name = (conversation.host, clean(conversation.session))
        if name in self._seen or not super().admits(conversation, path):
            return False
        if conversation.host in _HOSTS_WITH_COPIES:
            self._seen.add(name)
        return True


def _stored_name(store: Workspace, path: str) -> str:
    """A transcript keeps its name when its host compresses it, so that it isn't stored twice."""
    return store.location.tracked(uncompressed_name(path))


def _sessions_in(file: File, found: Recognised) -> Iterator[tuple[str | None, list[str | None]]]:
    """The id of each conversation in a transcript, with its working folders."""
    if isinstance(found, Log):
        yield clean(found.session), [found.cwd, *_folders_in(file)]
    else:
        yield from ((clean(dialogue.session), [dialogue.cwd]) for dialogue in found)


def _folders_in(file: File) -> Iterator[str | None]:
    """Find a log's working folders without parsing it, as most are other projects'."""
    quoted_folders: dict[bytes, None] = {}
    with file.open() as opened:
        while chunk := opened.read(MEBIBYTE) + opened.readline(MEBIBYTE):
            quoted_folders |= dict.fromkeys(_CWD.findall(chunk))
    for quoted in quoted_folders:
        yield clean(row_of(b'{"cwd": %b}' % quoted).get("cwd"))
