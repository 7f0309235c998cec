"""What a store holds. Every entity has an `id`, and is changed only by committing a new state.

These are named tuples because importing `dataclasses` alone would take a fifth of the time that
a whole `recall` process may use.
"""

import re
from typing import TypeVar

from kenning.model.citation import Citation as Citation
from kenning.model.citation import is_relative
from kenning.model.records import Literal, NamedTuple
from kenning.model.windows import WINDOW_KINDS, WindowEntity

Format = Literal["markdown", "prose", "code", "html", "conversation"]
Provenance = Literal["source-grounded", "user-provided", "agent-observed", "hypothesis"]
FactStatus = Literal["active", "disputed", "superseded", "expired", "forgotten", "pending"]
#: The provenance that is stated. `source-grounded` follows from citing a source.
Declared = Literal["user-provided", "agent-observed", "hypothesis"]
Judge = Literal["user-provided", "agent-observed"]
JobStatus = Literal["pending", "analyzing", "generating", "completed", "failed"]
Actor = Literal["person", "agent", "editor"]
Interface = Literal["cli", "python", "mcp", "hook", "lsp", "ui", "http"]
ProposalStatus = Literal["pending", "accepted", "rejected", "dropped"]

MAIN_CHECKOUT = 0
#: The tree of the pages in the store's own wiki, which all worktrees share.
OWN_WIKI = 0


class Source(NamedTuple):
    """An immutable snapshot of a file, or of a run of a conversation's turns."""

    id: int
    content_hash: str
    title: str
    origin: str
    format: Format
    bytes: int
    created_at: str
    #: A conversation that grows is a series of sources, named after the first of them.
    thread: int | None = None
    #: How many of the conversation's turns come before this source.
    first_turn: int = 0
    #: It was superseded at a path whose revisions have been removed. Only a new one brings it back.
    is_retired: bool = False
    #: For a conversation: the program that wrote it down, and the id that it has there.
    host: str | None = None
    session: str | None = None
    #: The teammate from whom it came.
    shared_by: str | None = None

    @property
    def is_teammates_quote(self) -> bool:
        """Whether it holds only what a teammate's fact quotes, and not the whole file."""
        return bool(self.shared_by) and self.is_retired


#: Raise it when the importers keep words that they used to drop, so transcripts are read again.
IMPORTERS_EDITION = 1


class Bookmark(NamedTuple):
    """How far a transcript has been read."""

    offset: int
    lines: int
    turns: int
    #: The hash of the bytes before `offset`, which tells growth from a rewrite.
    prefix_hash: str
    #: Where the first tool call stands whose result hadn't been written yet.
    open_call: int | None = None
    #: A hook or `backfill` read it, and took only what the capture controls allow.
    is_captured: bool = False
    #: The `IMPORTERS_EDITION` that read the start of it.
    edition: int | None = None


class Revision(NamedTuple):
    """The observation that a path held a source."""

    path: str
    number: int
    #: The first revision that still counts as of this one: `number`, unless the file only grew.
    base: int
    source_id: int
    observed_at: str
    bookmark: Bookmark | None = None
    #: Worktrees hold different things at one path, so each supersedes only its own revisions.
    checkout: int = MAIN_CHECKOUT
    #: The file has been removed or emptied; `source_id` is what it last held.
    is_gone: bool = False

    @property
    def id(self) -> str:
        return f"{self.checkout}:{self.number}:{self.path}"


class Root(NamedTuple):
    """A folder or file that was named to `add`, and that a refresh reads again."""

    #: Its path, or `CHECKOUT//PATH` for a folder in which that worktree shares others' revisions.
    id: str

    @classmethod
    def shared_by(cls, checkout: int, path: str) -> "Root":
        return cls(f"{checkout}//{path}")

    @property
    def sharer(self) -> int | None:
        checkout, mark, _ = self.id.partition("//")
        return int(checkout) if mark and checkout.isdecimal() else None

    @property
    def path(self) -> str:
        return self.id if self.sharer is None else self.id.partition("//")[2]


class Page(NamedTuple):
    """A Markdown file. Its title, links and citations are read from its text."""

    id: str
    key: str
    content_hash: str
    created_at: str
    updated_at: str
    #: An adopted folder has different pages in each worktree.
    tree: int = OWN_WIKI

    @property
    def name(self) -> str:
        """The key's last segment."""
        return self.key.rpartition("/")[2]


class Replacement(NamedTuple):
    #: In characters of the text before any replacement.
    offset: int
    old: str
    new: str


class FileEdit(NamedTuple):
    """The links that a refactoring rewrote in a file that isn't a page, such as a canvas.

    The folder's mirror makes the replacements when this is stored, and reverses them when it is
    removed. The file's other text never enters the store.
    """

    id: str
    #: From the folder of pages.
    path: str
    tree: int
    #: It orders the edits of one file.
    number: int
    #: The file's hashes.
    before: str
    after: str
    replacements: tuple[Replacement, ...]


class Adoption(NamedTuple):
    """The folder that holds the pages, in place of the store's own wiki."""

    path: str

    @property
    def id(self) -> str:
        return "pages"


class Decision(NamedTuple):
    """Who accepted or rejected a proposal, through which interface, and when."""

    #: An actor, or `policy` where the admission policy did.
    by: str
    #: The interface. The name is part of the stored format.
    door: Interface
    at: str


class Rationale(NamedTuple):
    """What was recorded with a decision. No person vouches for it, even in a verified fact."""

    reason: str | None = None
    #: The alternative that was turned down.
    rejected: str | None = None
    #: The person's words as the caller gave them. Once a turn bears them out, they are a citation.
    unchecked_quote: str | None = None

    @property
    def lines(self) -> list[str]:
        parts = {"Reason": self.reason, "Rejected": self.rejected}
        return [f"{label}: {text}" for label, text in parts.items() if text]

    @property
    def alternatives(self) -> list[str]:
        """The name of each thing that was rejected, in lower case and without why it lost."""
        explanation = r"(?:[(:—]|\s-\s|\b(?:because|since|which)\b)[^;]*"
        names = re.split(r"[,;]| or ", re.sub(explanation, "", (self.rejected or "").lower()))
        return [name.strip() for name in names if name.strip()]


class Fact(NamedTuple):
    """One statement, with who made it and what it rests on."""

    id: str
    statement: str
    kind: str
    status: FactStatus
    provenance: Provenance
    #: Whether a person is known to stand behind it, as opposed to a caller saying so.
    verified: bool
    author: Actor
    citations: tuple[Citation, ...]
    created_at: str
    updated_at: str
    replaces: str | None = None
    replaced_by: str | None = None
    subject: str | None = None
    #: When it became true, if that wasn't when it was stored; and when it was replaced.
    valid_from: str | None = None
    valid_to: str | None = None
    expires_at: str | None = None
    #: The Git branch on which it was learnt.
    branch: str | None = None
    #: The language model that drew it from its quote.
    model: str | None = None
    admitted: Decision | None = None
    #: While it is disputed: the newer words that speak against it.
    disputed_by: str | None = None
    #: The teammate whose words these are, if they came by the memory branch.
    shared_by: str | None = None
    rationale: Rationale | None = None

    @property
    def text(self) -> str:
        """The statement with its rationale, as it is indexed and recalled."""
        return "\n".join([self.statement, *(self.rationale.lines if self.rationale else ())])


class Plan(NamedTuple):
    """A change to pages that is worked out when it is accepted, from the pages as they are then.

    So several may wait on one page. `write` makes `key` or adds `text` to it, and `extend` only
    adds. `amend` adds `text` to the section `title`. `fill` gives `pages` the field `title`.
    `merge` folds `pages` into `key`, and `gather` has `key` include them. `replace` makes `text`
    the whole of `key`, and `remove` removes it.
    """

    action: Literal["write", "extend", "amend", "fill", "merge", "gather", "replace", "remove"]
    key: str
    title: str = ""
    text: str = ""
    pages: tuple[str, ...] = ()
    #: The `type` field of a page that it makes.
    type: str | None = None
    #: For `replace`, the text that `text` is an edit of. What others have edited since is kept.
    base: str | None = None


#: From this confidence on, a proposal is of use before anyone has reviewed it.
CONFIDENT = 0.7


class Proposal(NamedTuple):
    """A fact, or a change to pages or facts, that waits in the inbox or has left it."""

    id: str
    status: ProposalStatus
    #: The fact's statement, or what the change is.
    statement: str
    kind: str
    citations: tuple[Citation, ...]
    #: The ids of the facts that it would replace.
    conflicts_with: tuple[str, ...]
    #: The store that it is meant for.
    scope: Literal["project", "global"]
    #: An extractor's name, or the command that made it.
    origin: str
    provenance: Provenance
    author: Actor
    created_at: str
    #: For a change: the layer in which it was staged.
    draft: int | None = None
    subject: str | None = None
    valid_from: str | None = None
    expires_at: str | None = None
    branch: str | None = None
    model: str | None = None
    #: The conversation in which it came up.
    session: str | None = None
    decided: Decision | None = None
    #: Why it was rejected.
    reason: str | None = None
    fact_id: str | None = None
    plan: Plan | None = None
    #: How likely it is to be worth keeping, from 0 to 1, if its extractor can tell.
    confidence: float | None = None
    rationale: Rationale | None = None

    @property
    def is_confident(self) -> bool:
        return self.confidence is not None and self.confidence >= CONFIDENT

    @property
    def is_fact(self) -> bool:
        return self.draft is None and self.plan is None

    @property
    def is_from_doubtful_prompt(self) -> bool:
        """Whether it came from a prompt that a script may have sent, or that may be a paste."""
        is_extracted = self.is_fact and self.origin not in ("remember", "sync")
        is_prompted = any(citation.role == "user" for citation in self.citations)
        return is_extracted and is_prompted and self.author != "person"


class Completion(NamedTuple):
    """One pass of distilling a conversation into pages."""

    at: str
    through: int
    wrote: tuple[str, ...]
    offered: int


class Session(NamedTuple):
    """How far a conversation has been gone through for pages. Its candidates are proposals."""

    id: str
    distilled_lines: int = 0
    #: The last of its sources in which nothing that a person said is left to read.
    finished_source: int = 0
    #: It was last marked as read without being read.
    is_adopted: bool = False
    title: str | None = None
    summary: str | None = None
    captures: tuple[Completion, ...] = ()


class Task(NamedTuple):
    id: int
    title: str
    status: Literal["open", "done"]
    created_at: str
    updated_at: str
    note: str | None = None


class Redacted(NamedTuple):
    """A hidden passage: a turn, or the cited lines of a file."""

    path: str
    text: str
    quote: str
    turn_id: str | None = None
    said_at: str | None = None


class Redaction(NamedTuple):
    """The passages that a forgotten fact was drawn from. They are hidden while this exists."""

    #: The id of the forgotten fact.
    id: str
    statement: str
    passages: tuple[Redacted, ...]


class Writeback(NamedTuple):
    """An instruction file in which kenning keeps a block of facts."""

    #: Its path.
    id: str
    budget: int
    has_file_facts: bool


class Tally(NamedTuple):
    """How many candidates an extractor dropped for one reason."""

    reason: str
    times: int


class Reading(NamedTuple):
    """How far an extractor has come in a source. It is committed with what that produced."""

    source_id: int
    extractor: str
    turns: int
    is_done: bool
    dropped: tuple[Tally, ...]

    @property
    def id(self) -> str:
        return f"{self.source_id} {self.extractor}"


class Job(NamedTuple):
    """A source's progress from being added to being compiled into pages."""

    source_id: int
    status: JobStatus
    attempts: int
    updated_at: str
    analysis: str | None = None
    last_error: str | None = None
    no_derived_pages_reason: str | None = None
    #: After this, someone else may claim it.
    claim_expires_at: str | None = None

    @property
    def id(self) -> int:
        return self.source_id


class Guide(NamedTuple):
    """Prose that tells agents what the wiki is for, or how to keep it."""

    id: Literal["schema", "purpose"]
    text: str


class Tag(NamedTuple):
    """A named set of pages, and whether to load them at the start of a conversation."""

    id: str
    reason: str
    updated_at: str
    autoload: bool = False
    autoload_priority: int = 0
    autoload_limit: int = 10
    autoload_max_chars: int = 50_000


class Tagging(NamedTuple):
    """The membership of one page in a tag."""

    tag: str
    target: str
    priority: int
    reason: str

    @property
    def id(self) -> str:
        return f"{self.target} {self.tag}"


class Weight(NamedTuple):
    """A judgment of how much a document matters: to every query, or to one."""

    target: str
    provenance: Judge
    #: The fingerprint of the one query that it is about, or empty.
    query: str
    value: int
    reason: str
    updated_at: str

    @property
    def id(self) -> str:
        return f"{self.target} {self.provenance} {self.query}"


class Relation(NamedTuple):
    """A claim about how two documents, or spans of them, bear on each other."""

    origin: str
    type: str
    target: str
    confidence: float | None
    provenance: str
    reason: str | None
    source_ids: tuple[int, ...]
    origin_span: str | None = None
    target_span: str | None = None

    @property
    def id(self) -> str:
        return f"{self.origin_span or self.origin} {self.type} {self.target_span or self.target}"


class Share(NamedTuple):
    """A document that is on the memory branch, or is marked to go there."""

    #: The name of its file on the branch.
    id: str
    target: str
    #: The revisions of that file which this store has taken into account, the latest last.
    revisions: tuple[str, ...] = ()
    #: The log entry after which the document said what the latest revision says. 0 if none did.
    as_of: int = 0
    #: The conversations, and the files outside the project, whose quotes may leave with it.
    source_ids: tuple[int, ...] = ()
    #: The last teammate to have changed it.
    shared_by: str | None = None

    def lets_out(self, citation: Citation) -> bool:
        """Whether a citation's quote may be shared with this document.

        Evidence joins a fact unasked, so by default only the project's own files are quoted.
        """
        is_common = citation.turn_id is None and is_relative(citation.path)
        return bool(citation.quote) and (is_common or citation.source_id in self.source_ids)

    def with_every_quote(self, fact: Fact) -> "Share":
        quoted = (citation for citation in fact.citations if citation.quote)
        more = sorted({citation.source_id for citation in quoted if not self.lets_out(citation)})
        return self._replace(source_ids=(*self.source_ids, *more), as_of=0) if more else self


class Replica(NamedTuple):
    """What this store knows of one record on the personal branch."""

    #: The record's name, which is a keyed hash.
    id: str
    #: The `KIND:ID` that it has here, or had. Unlike a `target`, it outlives an erasure.
    local: str
    #: The record's revisions that this store has taken into account, the latest last.
    revisions: tuple[str, ...] = ()
    #: The log entry after which the entity said what the latest revision says. 0 if none did.
    as_of: int = 0


class Tombstone(NamedTuple):
    """Revisions on the memory branch that were erased. Their ids say nothing of their text."""

    id: str
    revisions: tuple[str, ...]
    created_at: str


Entity = (
    Source
    | Revision
    | Root
    | Page
    | FileEdit
    | Fact
    | Proposal
    | Redaction
    | Reading
    | Writeback
    | Session
    | Task
    | Job
    | Guide
    | Tag
    | Tagging
    | Weight
    | Relation
    | Adoption
    | Share
    | Replica
    | Tombstone
    | WindowEntity
)
EntityT = TypeVar("EntityT", bound=Entity)

#: The entities that can be recalled.
Document = Source | Page | Fact

KINDS: dict[str, type[Entity]] = {
    "source": Source,
    "revision": Revision,
    "root": Root,
    "page": Page,
    "file_edit": FileEdit,
    "adoption": Adoption,
    "fact": Fact,
    "proposal": Proposal,
    "veil": Redaction,
    "reading": Reading,
    "writeback": Writeback,
    "session": Session,
    "task": Task,
    "job": Job,
    "guide": Guide,
    "tag": Tag,
    "tagging": Tagging,
    "weight": Weight,
    "relation": Relation,
    "share": Share,
    "replica": Replica,
    "tombstone": Tombstone,
    **WINDOW_KINDS,
}
_NAMES: dict[type, str] = {kind: name for name, kind in KINDS.items()}


def kind_name(kind: type) -> str:
    return _NAMES[kind]


def reference(entity: Entity) -> str:
    """How an `origin` or a `target` names an entity. Unlike a slug, it survives a rename."""
    return f"{kind_name(type(entity))}:{entity.id}"
