"""`backfill`: find a project's earlier conversations in the hosts' folders, and add them."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from glob import glob
from typing import Literal, NamedTuple, get_args

from kenning.model.errors import AccessError, KenningError
from kenning.model.limits import MEBIBYTE
from kenning.model.source_store import Snapshot
from kenning.operation import operation
from kenning.sources.capture.capture_filter import CaptureFilter
from kenning.sources.capture.controls import Controls, read_controls
from kenning.sources.capture.transcript import known_transcript
from kenning.sources.indexer import indexing_aside
from kenning.sources.intake import Intake, in_batches
from kenning.sources.local_store import new_among, source_store, turns_in_run
from kenning.sources.projects import Projects, home_of, worktrees_of
from kenning.sources.reading import new_runs
from kenning.sources.skipping import Skipped, left_out_text, skipping
from kenning.sources.transcripts.cleaning import clean
from kenning.sources.transcripts.events import Dialogue, Log
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.rows import row_of
from kenning.workspace.checkout import find_checkout
from kenning.workspace.location import registry
from kenning.workspace.workspace import Workspace

Host = Literal["claude", "codex", "gemini", "opencode", "cursor", "pi", "git"]

_CWD = re.compile(rb'"cwd": ?("(?:[^"\\\n]|\\.){1,4096}+")')
#: These hosts keep some conversations twice, in different forms.
_HOSTS_WITH_COPIES = ("cursor", "opencode")


class BackfilledConversation(NamedTuple):
    """A conversation, or a repository's commits, with the number of its turns that were new."""

    host: str
    id: str
    path: str
    turns: int
    #: The project whose store took them, or `global`.
    store: str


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


def _text(reply: BackfillResult) -> str:
    found = Counter((filled.store, filled.host) for filled in reply.conversations)
    turns = Counter[tuple[str, str]]()
    for conversation in reply.conversations:
        turns[conversation.store, conversation.host] += conversation.turns
    lines = [f"{reply.turns} turns {'would be added' if reply.dry_run else 'added'}"]
    for (store, host), count in found.items():
        lines.append(f"  {host}: {turns[store, host]} turns of {count} conversations, to {store}")
    if reply.excluded:
        lines.append(f"skipped: {reply.excluded} excluded conversations")
    for project in reply.without_store:
        lines.append(f"skipped: {project} has no store; run `kenning init` there")
    return "\n".join(lines + left_out_text(reply.skipped, reply.unknown_rows))


@operation("backfill", "batched", text=_text, is_located=False, takes_draft=False, effect="adds")
def backfill(
    workspace: Workspace,
    *,
    dry_run: bool = False,
    all: bool = False,
    host: Sequence[Host] | Host = (),
) -> BackfillResult:
    """Find this project's conversations with agents on this machine, and add them with its commits.

    A turn belongs to the project of the folder in which it took place. What `kenning capture` has
    paused or excluded is left out. A second run adds only what is new.

    Args:
        dry_run: Only say what would be added.
        all: Fill other projects too, each into its own store. With --scope global, put every
            project's conversations into the global store instead.
        host: Look only in this host's files. `git` is the commit messages.
    """
    assert isinstance(host, tuple)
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
        self._reads_commits = "git" in hosts
        self._projects = Projects(home)
        self._filled: dict[tuple[str, str], BackfilledConversation] = {}
        self._skipped: dict[Skipped, None] = {}
        self._capture_filters: list[CaptureFilter] = []
        self._without_store: list[str] = []
        self._intake: tuple[Workspace, Intake] | None = None
        self._known_folders = {os.path.realpath(workspace.caller.folder), home, *worktrees_of(home)}
        self._known_folders.update(old for record in registry().records() for old in record.homes)
        #: Each transcript, with the folders in which any of it took place.
        self._transcripts: dict[str, set[str | None]] = {}
        # Gemini comes last, since its older sessions are placed by the folders that others name.
        ordered = sorted(hosts, key=lambda host: host == "gemini")
        paths = [path for host in ordered for path in transcripts_of(host)]
        for done, path in enumerate(paths):
            workspace.caller.progress(done, len(paths), path)
            with skipping(path, self._skipped):
                folders = set(_folders_in(File(path, path, lambda *_: None, self._known_folders)))
                self._transcripts[path] = folders
                self._known_folders.update(filter(None, folders))
        for folder in self._known_folders:
            self._projects.of(folder)  # which notices each move, for the controls to follow
        self._controls = read_controls()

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
        capture_filter = _DeduplicatingFilter(self._controls, self._projects, wants)
        self._capture_filters.append(capture_filter)
        paths = [
            path
            for path, folders in self._transcripts.items()
            if any(map(capture_filter.takes_from, folders))
        ]
        # A conversation that is kept twice goes on from the file that it was first taken from.
        paths.sort(key=lambda path: not source_store(store).has_file(store.location.tracked(path)))
        homes: dict[str, str | None] = dict.fromkeys(paths)
        if self._controls.pause_on(home) or self._controls.excludes_folder(home):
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

    def _runs(
        self, store: Workspace, path: str, home: str | None, capture_filter: CaptureFilter
    ) -> Iterator[Snapshot]:
        name = store.location.tracked(path)
        with skipping(name, self._skipped) as report:
            file = File(path, name, report, self._known_folders)
            capture_filter.start_file(file, home)
            yield from new_runs(source_store(store), file, known_transcript(file), capture_filter)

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


def _folders_in(file: File) -> Iterator[str | None]:
    """Find a transcript's working folders without parsing it, as most are other projects'."""
    found = known_transcript(file)
    if not isinstance(found, Log):
        yield from (dialogue.cwd for dialogue in found)
        return
    yield found.cwd
    quoted_folders = set()
    with file.open() as opened:
        while chunk := opened.read(MEBIBYTE) + opened.readline(MEBIBYTE):
            quoted_folders.update(_CWD.findall(chunk))
    for quoted in quoted_folders:
        yield clean(row_of(b'{"cwd": %b}' % quoted).get("cwd"))


def transcripts_of(host: Host) -> list[str]:
    """List a host's transcripts. Of two forms of one conversation, the fuller comes first."""
    paths = [
        os.path.realpath(os.path.join(folder, name))
        for folder, pattern in _places(host)
        for name in sorted(glob(pattern, root_dir=folder, recursive=True))
    ]
    # Gemini goes on with an older `.json` session in a `.jsonl` file of the same name.
    return [path for path in dict.fromkeys(paths) if not os.path.exists(path + "l")]


def _places(host: Host) -> Iterator[tuple[str, str]]:
    if host == "claude":
        for folder in (_folder("CLAUDE_CONFIG_DIR", ".claude"), _home(".claude")):
            yield folder, "projects/*/*.jsonl"
            yield folder, "projects/*/*/subagents/**/agent-*.jsonl"
    elif host == "codex":
        for folder in (_folder("CODEX_HOME", ".codex"), _home(".codex")):
            yield folder, "sessions/**/*.jsonl"
            yield folder, "archived_sessions/**/*.jsonl"
    elif host == "gemini":
        for pattern in (".gemini/tmp/*/chats/**/*.jsonl", ".gemini/tmp/*/chats/**/*.json"):
            yield _folder("GEMINI_CLI_HOME", ""), pattern
    elif host == "opencode":
        for pattern in ("opencode/opencode*.db", "opencode/storage/session/*/*.json"):
            yield _folder("XDG_DATA_HOME", ".local/share"), pattern
    elif host == "cursor":
        for folder in (
            _folder("XDG_CONFIG_HOME", ".config"),
            _home("Library/Application Support"),
            _folder("APPDATA", "AppData/Roaming"),
        ):
            yield folder, "Cursor/User/globalStorage/state.vscdb"
        yield _home(".cursor"), "projects/*/agent-transcripts/**/*.jsonl"
    elif host == "pi":
        for folder in (_folder("PI_CODING_AGENT_DIR", ".pi/agent"), _home(".omp/agent")):
            yield folder, "sessions/*/*.jsonl"


def _folder(variable: str, usual: str) -> str:
    return os.path.expanduser(os.environ.get(variable) or _home(usual))


def _home(folder: str) -> str:
    return os.path.join(os.path.expanduser("~"), folder)
