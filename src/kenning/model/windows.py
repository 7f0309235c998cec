"""What a context window holds. Each part is a small entity, so an act writes only what it changes.

`window` is always the window's id. Regions, roles and the rest refer to each other by name.
"""

from kenning.model.citation import Citation
from kenning.model.gate import GateGrant, GateSetting, GateTie
from kenning.model.records import Literal, NamedTuple

RegionType = Literal["reference", "durable", "episodic", "working", "scratchpad"]
Mode = Literal["read", "write", "read_write"]
Trigger = Literal["manual", "scheduled", "event"]
TerminalState = Literal["success", "no_op", "blocked", "stalled", "exhausted"]
Architecture = Literal["solo", "maker_checker", "manager"]
VerificationPolicy = Literal["disjoint", "attributed", "declared"]
EvidencePolicy = Literal["none", "objective", "all"]
EvidenceKind = Literal["command", "artifact", "rubric", "human"]
MemoryKind = Literal["fact", "page", "source", "conversation"]

#: Stands where a role's name would, for whoever created the window.
HOST = ""
#: Stands where a window's id would, for events that belong to no window.
NO_WINDOW = ""


class Baseline(NamedTuple):
    """A top-level region's text as it was last sent to a model."""

    text_hash: str


class Window(NamedTuple):
    id: str
    name: str
    created_at: str
    status: Literal["open", "sealed", "closed"] = "open"
    #: Each reset starts another.
    run: int = 1
    #: Every role's ticks together.
    tick: int = 0
    total_budget: int | None = None
    strict_scope: bool = False
    host_only_bridges: bool = False
    require_bounded_loops: bool = False
    max_total_iterations: int | None = None
    max_loop_depth: int | None = None
    #: The regions as they were last rendered for the host.
    baseline: tuple[Baseline, ...] = ()

    @property
    def window(self) -> str:
        return self.id


class Handle(NamedTuple):
    """The hash of the secret that identifies a host or a role."""

    window: str
    handle_hash: str
    role: str
    expires_at: str | None = None
    is_revoked: bool = False

    @property
    def id(self) -> str:
        return self.handle_hash

    def is_live(self, moment: str) -> bool:
        return not self.is_revoked and (self.expires_at is None or moment < self.expires_at)


class RegionPolicy(NamedTuple):
    #: Only the host writes what is `readonly`, and only the admit step what is `admitted`.
    mutability: Literal["readonly", "writable", "admitted"]
    eviction: Literal["reject", "fifo", "lru"]
    token_budget: int | None
    purge_on_close: bool
    bridgeable: bool
    versioned: bool
    reset_each_tick: bool
    cache: Literal["auto", "always", "never"]


class Region(NamedTuple):
    """A named part of a window, with its own budget and policy."""

    window: str
    name: str
    label: str
    type: RegionType
    policy: RegionPolicy
    parent: str | None
    #: Regions are rendered by this, and then by `number`, the event that created them.
    position: int
    number: int
    creator: str
    status: Literal["open", "sealed", "purged"] = "open"
    tokens: int = 0
    #: Grows with each entry that comes or goes.
    revision: int = 0

    @property
    def id(self) -> str:
        return f"{self.window}/{self.name}"


class RegionEntry(NamedTuple):
    window: str
    region: str
    #: The region's revision when it was written.
    number: int
    #: An entry that replaces another by its key takes that one's place.
    position: int
    key: str | None
    text: str
    tokens: int
    author: str
    #: The event that last wrote it, or read it by its key.
    used: int
    arrival: Literal["written", "promoted", "admitted", "recalled"] = "written"
    #: The entry that it was promoted or admitted from.
    came_from: str | None = None
    #: The fact, page or source that it was recalled from.
    origin: str | None = None
    citations: tuple[Citation, ...] = ()
    #: It was evicted or replaced, and is kept because its region is versioned.
    is_past: bool = False

    @property
    def name(self) -> str:
        return f"{self.region}#{self.number}"

    @property
    def id(self) -> str:
        return f"{self.window}/{self.name}"


class RegionAccess(NamedTuple):
    region: str
    mode: Mode


class Seen(NamedTuple):
    region: str
    revision: int
    #: For another role's work, the hash of a snapshot of the project's files at that reading.
    files: str | None = None


class FileDigest(NamedTuple):
    path: str
    #: Empty if there was no such file.
    digest: str


class JudgedFiles(NamedTuple):
    """The files that a verdict or a piece of evidence is about, and their content then."""

    #: The hash of a snapshot of the whole project.
    snapshot: str
    #: The parts of it that count, written as in a policy: the maker's, and the judge's.
    writable: tuple[str, ...]
    readable: tuple[str, ...]
    #: What the gate saw the maker write or the judge read, even if Git ignores it.
    touched: tuple[FileDigest, ...]


class MemoryGrant(NamedTuple):
    kind: MemoryKind
    #: A fact's kind, or a key or a path with all that lies below it. Empty stands for any.
    under: str


class Role(NamedTuple):
    """An agent's part in a window: what it may read and write, and its loop's state."""

    window: str
    name: str
    root: str
    descend: bool
    exposes: tuple[str, ...]
    #: The bridges that it may open for itself.
    may_bridge: tuple[RegionAccess, ...]
    #: If there are any, no other role's verdict on it is taken.
    judges: tuple[str, ...]
    memory: tuple[MemoryGrant, ...]
    trigger_kind: Trigger
    goal: str | None = None
    max_iterations: int | None = None
    verification_level: int | None = None
    prompt: str | None = None
    prompt_version: int | None = None
    harness: str | None = None
    criterion: str | None = None
    parent: str | None = None
    status: Literal["bound", "exhausted", "ended"] = "bound"
    terminal_state: TerminalState | None = None
    #: Ticks since it was last bound. The counts below are for its whole life.
    iteration: int = 0
    ticks: int = 0
    accepted_ticks: int = 0
    ticks_since_accepted: int = 0
    tokens_rendered: int = 0
    tokens_reprocessed: int = 0
    undeclared_calls: int = 0
    #: The output that its last accepted tick was for.
    accepted_hash: str | None = None
    #: Every region that it has read, as of the last time, and every one that it has written.
    seen: tuple[Seen, ...] = ()
    written: tuple[str, ...] = ()
    #: Actions that the host has approved, for one call each.
    approvals: tuple[str, ...] = ()
    baseline: tuple[Baseline, ...] = ()
    #: The subagent that the gate has tied it to.
    agent: str | None = None
    #: The files that its last accepted tick was for.
    accepted_files: JudgedFiles | None = None

    @property
    def id(self) -> str:
        return f"{self.window}/{self.name}"

    @property
    def is_bound(self) -> bool:
        return self.status != "ended"


class Bridge(NamedTuple):
    """Temporary access from one region to another. It exists only while it is open."""

    window: str
    name: str
    from_region: str
    to_region: str
    mode: Mode
    opened_by: str
    #: The one role that may cross it. Without one, any role whose own regions it leaves from.
    holder: str | None = None
    reason: str | None = None
    #: Counted in the ticks of the role that opened it, or in the window's if the host did.
    expires_at_tick: int | None = None

    @property
    def id(self) -> str:
        return f"{self.window}/{self.name}"


class Variable(NamedTuple):
    name: str
    value: str


class WindowPrompt(NamedTuple):
    window: str
    name: str
    label: str
    template: str
    #: Values for the slots that a rendering doesn't bind.
    variables: tuple[Variable, ...]
    revision: int
    is_locked: bool

    @property
    def id(self) -> str:
        return f"{self.window}/{self.name}"


class Harness(NamedTuple):
    """The rules for a role's work: its tools, approvals and how it is verified."""

    window: str
    name: str
    label: str
    architecture: Architecture
    verification_policy: VerificationPolicy
    evidence_policy: EvidencePolicy
    skills: tuple[str, ...]
    strict_skills: bool
    tool_grants: tuple[str, ...]
    requires_approval: tuple[str, ...]
    #: The command lines that kenning may run for evidence, by name.
    commands: tuple[Variable, ...]
    timeout_seconds: int
    sandbox: str | None = None
    iteration_budget: int | None = None

    @property
    def id(self) -> str:
        return f"{self.window}/{self.name}"


class Criterion(NamedTuple):
    """A rubric in a region, pinned by its hash so that it can't change unseen."""

    window: str
    name: str
    label: str
    region: str
    pinned_hash: str

    @property
    def id(self) -> str:
        return f"{self.window}/{self.name}"


class Attestation(NamedTuple):
    """Evidence about a role's output, such as a command's exit code or a score."""

    window: str
    name: str
    #: Whose work it is about.
    role: str
    attested_by: str
    kind: EvidenceKind
    #: That role's published output when it was taken.
    output_hash: str
    #: Kenning ran, hashed or asked it, or it is a score from a role other than the maker.
    is_witnessed: bool
    #: The command line, the file, the criterion or the approver.
    subject: str
    exit_code: int | None = None
    score: float | None = None
    #: Of the file, or of what the command printed.
    result_hash: str | None = None
    result_bytes: int | None = None
    note: str | None = None
    is_used: bool = False
    files: JudgedFiles | None = None

    @property
    def id(self) -> str:
        return f"{self.window}/{self.name}"


class Verdict(NamedTuple):
    """A judge's latest pass or fail on a maker's output."""

    window: str
    maker: str
    judge: str
    passed: bool
    reason: str | None
    output_hash: str
    criterion_hash: str | None
    #: All five rules held. Under a lax harness a verdict is taken although they don't.
    is_earned: bool
    #: The event in which it was given.
    seq: int
    created_at: str
    #: The subagent that the gate saw submit it.
    agent: str | None = None
    is_used: bool = False
    #: None where the project's files are out of the store's sight, as on a server.
    files: JudgedFiles | None = None

    @property
    def id(self) -> str:
        return f"{self.window}/{self.maker}/{self.judge}"


class RunMaterial(NamedTuple):
    """Something that the host supplied for a cross-window run."""

    window: str
    name: str
    text: str
    #: A random word that goes wherever the text is shown.
    canary: str

    @property
    def id(self) -> str:
        return f"{self.window}/{self.name}"


class RunCall(NamedTuple):
    """One role's turn in a cross-window run."""

    window: str
    name: str
    number: int
    role: str
    brief: str
    #: The materials and the earlier calls that make up its prompt.
    given: tuple[str, ...]
    #: The materials and roles that must not reach it, even through another call.
    never: tuple[str, ...]
    canary: str
    response: str | None = None
    #: How many calls were answered before it.
    answered: int | None = None
    #: What the model was really sent, and who says so.
    sent: str | None = None
    witness: Literal["kenning", "caller"] | None = None

    @property
    def id(self) -> str:
        return f"{self.window}/{self.name}"


class WindowEvent(NamedTuple):
    """One line of a window's ledger. Its time, detail and hash are those of its log entry."""

    window: str
    seq: int
    type: str
    #: Who acted. None if the caller's handle said nothing.
    role: str | None
    region: str
    #: The code with which it was refused.
    error: str | None = None

    @property
    def id(self) -> str:
        return f"{self.window}/{self.seq}"


WindowEntity = (
    Window
    | Handle
    | Region
    | RegionEntry
    | Role
    | Bridge
    | WindowPrompt
    | Harness
    | Criterion
    | Attestation
    | RunMaterial
    | RunCall
    | Verdict
    | GateSetting
    | GateGrant
    | GateTie
    | WindowEvent
)

#: Replay, reset and verification cover these, and no undo or restore does.
WINDOW_KINDS: dict[str, type[WindowEntity]] = {
    "context_window": Window,
    "handle": Handle,
    "region": Region,
    "region_entry": RegionEntry,
    "role": Role,
    "bridge": Bridge,
    "prompt": WindowPrompt,
    "harness": Harness,
    "criterion": Criterion,
    "evidence": Attestation,
    "run_material": RunMaterial,
    "run_call": RunCall,
    "verdict": Verdict,
    "gate_setting": GateSetting,
    "gate_grant": GateGrant,
    "gate_tie": GateTie,
    "window_event": WindowEvent,
}
