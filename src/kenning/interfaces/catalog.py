"""The one list of commands, from which the CLI, MCP, HTTP, `Memory` and the reference are built.

It says where each operation is declared, so that an interface imports only what was asked for.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from kenning.model.records import NamedTuple

if TYPE_CHECKING:
    from kenning.operation import Operation

#: A module, the subcommands that it declares ("" is the command itself), and whether MCP may
#: offer them.
_Listing = tuple[str, tuple[str, ...], bool]


def _tools(module: str, *subcommands: str) -> _Listing:
    """List operations that are also MCP tools."""
    return module, subcommands or ("",), True


def _not_tools(module: str, *subcommands: str) -> _Listing:
    """List operations that MCP must never offer.

    That is whatever lets an agent choose what its host runs, who reaches the store, what leaves it
    or whether it exists.
    """
    return module, subcommands or ("",), False


class CatalogCommand:
    """The operations whose names start with one word."""

    def __init__(self, *listings: _Listing, about: str = "") -> None:
        self.listings = listings
        #: Its line in the help, by default the first line of the operation's docstring.
        self.about = about


class ProtocolCommand(NamedTuple):
    """A command that is no operation: it speaks to another program, in that program's format."""

    #: The module has `add_own_arguments(parser)`, and `run(arguments)`, which gives the exit
    #: status. One that reads its own arguments has `main(argv)` in place of `run`.
    module: str
    about: str
    #: It shows the store in ways that no role's grants narrow, so it is not for roles.
    shows_all: bool = False

    def load(self) -> ModuleType:
        return import_module(f"kenning.{self.module}")


#: The group that bare `--help` shows. It must fit 24 lines of 80 columns.
EVERYDAY = "Every day"
#: In the order of the help.
GROUPS: dict[str, dict[str, CatalogCommand | ProtocolCommand]] = {
    EVERYDAY: {
        "init": CatalogCommand(_tools("admin.init"), about="Make a store for this project."),
        "setup": CatalogCommand(
            _not_tools("interfaces.agents.setup"),
            about="Give an agent this memory: its MCP server, hooks and skills.",
        ),
        "add": CatalogCommand(
            _tools("sources.add"),
            about="Add files, folders and agent transcripts, or refresh them.",
        ),
        "remember": CatalogCommand(_tools("facts.remember"), about="Keep one statement as a fact."),
        "recall": CatalogCommand(
            _tools("recall.recall"),
            about="Get the facts, pages and passages that answer a question.",
        ),
        "read": CatalogCommand(
            _tools("recall.read"), about="Open a recalled item, with what surrounds it."
        ),
        "timeline": CatalogCommand(
            _tools("recall.timeline"), about="List the work done in a period, file or branch."
        ),
        "why": CatalogCommand(
            _tools("recall.why"), about="Show what the hooks gave an agent, and why."
        ),
        "inbox": CatalogCommand(
            _tools("review.inbox", "list", "show", "accept", "reject", "review"),
            about="Accept or reject what has been proposed.",
        ),
        "forget": CatalogCommand(
            _tools("erasure.forget"), about="Hide a fact and the turns that it was drawn from."
        ),
        "undo": CatalogCommand(
            _tools("history.undo_command"), about="Take back your last command."
        ),
        "ui": ProtocolCommand(
            "interfaces.web.ui_command", "See and correct the memory in a browser.", shows_all=True
        ),
        "page": CatalogCommand(
            _tools("pages.put", "put"),
            _tools("pages.page_citing", "confirm"),
            _tools("pages.page_commands", "show", "list", "links", "remove"),
            about="Write a page with `page put`; confirm, show, list or remove pages.",
        ),
        "status": CatalogCommand(
            _tools("admin.status"), about="Say where the store is and what it holds."
        ),
        "doctor": CatalogCommand(
            _tools("interfaces.doctor"),
            about="Check the store and the agents' setup, and say what to mend.",
        ),
    },
    "Inside agents": {
        "backfill": CatalogCommand(_tools("sources.capture.backfill")),
        "capture": CatalogCommand(
            _tools(
                "sources.capture.capture_commands",
                "status",
                "pause",
                "resume",
                "exclude",
                "include",
            ),
            about="Pause capture, or keep a project or a conversation out.",
        ),
        "writeback": CatalogCommand(_tools("facts.writeback")),
        "prompt": CatalogCommand(_tools("interfaces.agents.skills")),
    },
    "Facts and evidence": {
        "fact": CatalogCommand(
            _tools("facts.remember", "list", "show", "confirm"),
            about="List, show and confirm facts.",
        ),
        "evidence": CatalogCommand(_tools("recall.evidence")),
        "search": CatalogCommand(_tools("recall.search")),
        "span": CatalogCommand(
            _tools("pages.wiki.spans", "get", "expand"), about="Read an exact passage or sentence."
        ),
        "graph": CatalogCommand(
            _tools("pages.graph.related", "related"),
            _tools(
                "pages.graph.walks", "explore", "neighbors", "impact", "path", "node", "overview"
            ),
            _tools("pages.graph.relations", "relation set", "relation list", "relation retract"),
            _tools("pages.graph.engine_commands", "status", "verify", "query"),
            about="Follow links, citations and stated relations.",
        ),
    },
    "Choosing what is kept": {
        "consolidate": CatalogCommand(_tools("facts.consolidate")),
        "enable": CatalogCommand(_tools("review.enable")),
        "policy": CatalogCommand(_tools("review.policy_check")),
        "session": CatalogCommand(
            _tools("review.distill.session_brief", "brief"),
            _tools("review.distill.chunks", "read"),
            _tools("review.distill.staging", "stage", "inbox"),
            _tools("review.distill.sessions", "list", "adopt"),
            _tools("review.distill.completing", "complete"),
            about="Go through conversations, and propose pages from them.",
        ),
        "digest": CatalogCommand(_tools("review.distill.chunks")),
        "reflect": CatalogCommand(_tools("review.reflect")),
        "tidy": CatalogCommand(_tools("review.tidy")),
        "task": CatalogCommand(
            _tools("review.tasks", "add", "edit", "finish", "list"),
            about="Keep a list of what is still to do.",
        ),
    },
    "Search by meaning": {
        "models": CatalogCommand(
            _not_tools("admin.models", "pull", "list", "remove"),
            about="Get, list and remove local models.",
        ),
        "embed": CatalogCommand(_tools("admin.models")),
    },
    "Querying documents": {
        "find": CatalogCommand(_tools("pages.query.find")),
        "retrieve": CatalogCommand(_tools("pages.query.retrieve")),
        "count": CatalogCommand(_tools("pages.query.find")),
        "tree": CatalogCommand(_tools("pages.query.tree")),
        "squash": CatalogCommand(_tools("pages.query.tree")),
        "query": CatalogCommand(_tools("pages.query.query_command")),
        "stats": CatalogCommand(
            _tools("pages.graph.stats"), _tools("pages.graph.stats", "similarity")
        ),
        "export": CatalogCommand(_tools("pages.graph.export")),
    },
    "Changing documents": {
        "create": CatalogCommand(_tools("pages.refactor.create")),
        "new": CatalogCommand(_tools("pages.refactor.create")),
        "update": CatalogCommand(_tools("pages.query.update_command")),
        "delete": CatalogCommand(_tools("pages.refactor.delete")),
        "rename": CatalogCommand(_tools("pages.refactor.rename")),
        "extract": CatalogCommand(_tools("pages.refactor.sections")),
        "inline": CatalogCommand(_tools("pages.refactor.sections")),
        "attach": CatalogCommand(_tools("pages.refactor.attach")),
        "normalize": CatalogCommand(_tools("pages.refactor.normalize")),
    },
    "Keeping a wiki": {
        "context": CatalogCommand(_tools("recall.wiki_context")),
        "source": CatalogCommand(
            _tools("sources.source_add", "add", "add-dir", "add-manifest"),
            _tools("sources.source_commands", "list", "show", "remove"),
            _tools("sources.source_status", "status"),
            _tools("sources.diff", "diff"),
            _tools("pages.page_commands", "refs"),
            about="Add evidence, read it, and see whether it has changed.",
        ),
        "ingest": CatalogCommand(
            _tools(
                "pages.wiki.ingest", "list", "next", "claim", "analyze", "complete", "fail", "retry"
            ),
            about="Compile each new source into pages.",
        ),
        "changeset": CatalogCommand(
            _tools(
                "history.changesets",
                "begin",
                "show",
                "diff",
                "list",
                "discard",
                "commit",
                "rollback",
            ),
            about="Stage several writes, then publish them as one.",
        ),
        "lint": CatalogCommand(_tools("pages.lint.lint_command")),
        "purpose": CatalogCommand(
            _tools("pages.wiki.guides", "show", "set"), about="Say what the wiki is for."
        ),
        "schema": CatalogCommand(
            _tools("pages.query.infer"),
            _tools("pages.lint.validate", "validate"),
            _tools("pages.wiki.guides", "show", "set"),
            about="Infer, check and say how its pages are written.",
        ),
        "tag": CatalogCommand(
            _tools("pages.wiki.tags", "set", "remove", "delete", "autoload", "list"),
            about="Gather pages into sets.",
        ),
        "load": CatalogCommand(
            _tools("pages.wiki.tags", "tag"), about="Read a set of pages whole."
        ),
        "weight": CatalogCommand(
            _tools("pages.wiki.weights", "set", "list", "clear", "feedback", "feedback-clear"),
            about="Move a document up or down among the matches.",
        ),
    },
    "Context windows": {
        "window": CatalogCommand(
            _tools(
                "windows.formations.compact", "start", "brief", "submit", "judge", "allow", "finish"
            ),
            _tools("windows.lifecycle", "create", "reset", "seal", "close", "handle", "list"),
            _tools(
                "windows.regions", "region create", "region write", "region read", "region close"
            ),
            _tools("windows.memories", "region fill", "propose"),
            _tools("windows.prompts", "prompt create", "prompt revise", "prompt render"),
            _tools("windows.harnesses", "harness create", "harness call"),
            _tools("windows.criteria", "criterion pin", "criterion repin"),
            _tools("windows.scopes", "scope bind", "scope closure"),
            _tools("windows.region_rendering", "render"),
            _tools("windows.bridges", "bridge open", "bridge close"),
            _tools("windows.handoff", "bridge promote", "admit"),
            _tools("windows.attestation", "evidence attest"),
            _tools("windows.verdicts", "verdict submit"),
            _tools("windows.ticks", "scope tick", "scope unbind"),
            _tools("windows.inspection", "inspect"),
            _tools("windows.disjointness", "disjointness"),
            _tools(
                "windows.assertions",
                "assert can-read",
                "assert cannot-read",
                "assert scope-closed",
                "assert disjoint",
                "assert admitted",
            ),
            _tools("windows.ledger", "ledger", "verify"),
            _tools("windows.formations.binding", "route bind", "formation build"),
            about="Share a task among roles, each of which sees only its part.",
        ),
        "observe": CatalogCommand(
            _tools("windows.gate.gate_settings", "gate-mode", "gate-policy"),
            _tools("windows.gate.activity", "gate-activity"),
            _tools("windows.gate.isolation", "isolation-level"),
            _tools("windows.observation", "events", "attempts", "traces"),
            _tools("interfaces.web.studio", "studio"),
            about="Confine roles outside their window, and see what they did.",
        ),
        "loops": CatalogCommand(
            _tools("windows.formations.routing", "route"),
            _tools("windows.formations.browsing", "concepts", "skills", "agents", "catalog"),
            _tools("windows.formations.designing", "show", "check", "save", "remove"),
            _tools(
                "windows.formations.crosswindow",
                "crosswindow create",
                "crosswindow status",
                "crosswindow ingest",
                "crosswindow run",
                "crosswindow report",
            ),
            _tools("interfaces.mcp.menu", "menu"),
            about="Choose, design and run formations of roles.",
        ),
    },
    "Working with a team": {
        "share": CatalogCommand(_not_tools("sharing.marking")),
        "publish": CatalogCommand(_not_tools("sharing.sync")),
        "sync": CatalogCommand(_not_tools("sharing.sync")),
        "token": CatalogCommand(
            _not_tools("admin.access_tokens", "create", "list", "revoke"),
            about="Say who may reach this store over HTTP.",
        ),
        "store": CatalogCommand(
            _not_tools("admin.stores", "list", "remove", "copy"),
            about="List, delete and copy stores.",
        ),
    },
    "Going back": {
        "log": CatalogCommand(_tools("history.undo_command")),
        "history": CatalogCommand(_tools("history.versions")),
        "checkpoint": CatalogCommand(
            _tools("history.checkpoints", "create", "list", "restore"),
            about="Name a state of the store, and return to it.",
        ),
        "backup": CatalogCommand(_not_tools("admin.backup"), _not_tools("admin.backup", "list")),
        "restore": CatalogCommand(_not_tools("admin.backup")),
    },
    "Removing for good": {
        "erase": CatalogCommand(_tools("erasure.erase")),
        "erasure": CatalogCommand(
            _tools("erasure.erase", "finish", "list", "lift"),
            about="List erasures, finish them, or end a ban.",
        ),
        "gc": CatalogCommand(_tools("erasure.gc")),
    },
    "The store": {
        "config": CatalogCommand(
            _tools("admin.config_commands", "show", "set", "unset"),
            about="Show and change settings.",
        ),
        "import": CatalogCommand(
            _tools("admin.import_lwc", "lwc"),
            _not_tools("sharing.import_store", "store"),
            about="Bring over another store.",
        ),
        "maintenance": CatalogCommand(
            _tools("admin.jobs", "reindex", "materialize", "compact"),
            about="Rebuild mirrors, and reclaim space.",
        ),
        "work": CatalogCommand(
            _tools("admin.jobs", "list", "status", "watch", "cancel", "resume"),
            about="Follow, cancel and resume background work.",
        ),
        "eval": CatalogCommand(_tools("recall.evaluation")),
    },
    "For other programs": {
        "serve": ProtocolCommand(
            "interfaces.mcp.serve_command", "Serve the operations over MCP, to an agent or on HTTP."
        ),
        "lsp": ProtocolCommand(
            "interfaces.lsp.lsp_command",
            "Serve the pages to an editor, as a language server.",
            shows_all=True,
        ),
        "hook": ProtocolCommand(
            "interfaces.hooks.hook_command", "Answer an event that an agent's host has sent."
        ),
        "gate": ProtocolCommand(
            "interfaces.gate.gate_command", "Confine a role's tool call, as a hook of its host."
        ),
        "completions": ProtocolCommand(
            "interfaces.cli.completions", "Print a shell's completion script."
        ),
    },
}
_ENTRIES = [entry for group in GROUPS.values() for entry in group.items()]
COMMANDS = {word: entry for word, entry in _ENTRIES if isinstance(entry, CatalogCommand)}
PROTOCOLS = {word: entry for word, entry in _ENTRIES if isinstance(entry, ProtocolCommand)}

#: Commands of lwc and IWE for which kenning has a way of its own, and that way. Help and the
#: reference list them apart.
TWINS = {
    "lwc": {
        "search": "recall",
        "source add": "add",
        "source add-dir": "add",
        "source add-manifest": "add",
    },
    "IWE": {
        "create": "page put",
        "new": "page put",
        "query": "find",
    },
}
#: IWE's longer names for commands: the first words of a command line, and what they stand for.
ALIASES = {
    "internal claude enable": "enable",
    "internal claude policy": "policy",
    "internal claude session": "session",
    "internal claude digest": "digest",
    "internal claude prompt": "prompt",
}


def is_twin(name: str) -> bool:
    return any(name in twins for twins in TWINS.values())


def listed_operations(*, only_tools: bool = False) -> dict[str, str]:
    """Map each operation's name to its module, without importing any."""
    return {
        f"{word} {subcommand}".rstrip(): f"kenning.{module}"
        for word, command in COMMANDS.items()
        for module, subcommands, are_tools in command.listings
        if are_tools or not only_tools
        for subcommand in subcommands
    }


def operations_under(word: str) -> "dict[str, Operation[..., Any]]":
    """Import the operations whose name starts with `word`, in the order of the catalog."""
    from kenning.operation import OPERATIONS

    modules = [import_module(f"kenning.{module}") for module, _, _ in COMMANDS[word].listings]
    return {
        name: operation
        for module in modules
        for name, operation in OPERATIONS.items()
        if name.partition(" ")[0] == word and operation.function.__module__ == module.__name__
    }


def operation_named(name: str) -> "Operation[..., Any]":
    """Import one operation."""
    from kenning.operation import OPERATIONS

    if name not in OPERATIONS:
        import_module(listed_operations()[name])
    return OPERATIONS[name]
