"""Where each command is declared, so that a door imports only the one that was asked for."""

from importlib import import_module
from types import ModuleType
from typing import Any

from kenning.model.records import NamedTuple
from kenning.operation import OPERATIONS, Operation


class Command(NamedTuple):
    modules: tuple[str, ...]
    #: What a command with subcommands is about. A single command's own docstring says that.
    about: str = ""


class Protocol(NamedTuple):
    """A command that writes for another program, in that program's format, and is no operation."""

    #: It has `add_own_arguments(parser)`, and `run(arguments)`, which gives the exit status. One
    #: that reads its own arguments has `main(argv)` in place of `run`.
    module: str
    about: str
    #: It shows the store in ways that no role's grants narrow, so it is not for roles.
    shows_all: bool = False

    def load(self) -> ModuleType:
        return import_module(f"kenning.{self.module}")


#: In the order of the help: by task, everyday commands first.
GROUPS: dict[str, dict[str, Command | Protocol]] = {
    "Every day": {
        "init": Command(("upkeep.init",)),
        "add": Command(("sources.add",)),
        "remember": Command(("facts.operations",)),
        "recall": Command(("recall.recall",)),
        "inbox": Command(("curation.inbox",), "Accept or reject what has been proposed."),
        "forget": Command(("withdrawal.forget",)),
        "undo": Command(("upkeep.log",)),
        "ui": Protocol(
            "doors.web.command", "See and correct the memory in a browser.", shows_all=True
        ),
    },
    "Inside agents": {
        "setup": Command(("doors.hosts.setup",)),
        "doctor": Command(("doors.doctor",)),
        "why": Command(("recall.why",)),
        "backfill": Command(("sources.capture.backfill",)),
        "capture": Command(
            ("sources.capture.operations",),
            "Pause capture, or keep a project or a conversation out.",
        ),
        "writeback": Command(("facts.writeback",)),
        "prompt": Command(("doors.hosts.skills",)),
    },
    "Facts and pages": {
        "fact": Command(("facts.operations",), "List, show and confirm facts."),
        "page": Command(("pages.put", "pages.operations"), "Write, read and remove pages."),
        "evidence": Command(("recall.evidence",)),
        "search": Command(("recall.search",)),
        "span": Command(("pages.spans",), "Read an exact passage or sentence."),
        "graph": Command(
            tuple(f"pages.graph.{each}" for each in ("related", "walks", "relations", "engines")),
            "Follow links, citations and stated relations.",
        ),
    },
    "Choosing what is kept": {
        "consolidate": Command(("facts.consolidate",)),
        "enable": Command(("curation.enable",)),
        "policy": Command(("curation.checking",)),
        "session": Command(
            tuple(
                f"curation.{each}"
                for each in ("brief", "windows", "staging", "sessions", "completing")
            ),
            "Go through conversations, and propose pages from them.",
        ),
        "digest": Command(("curation.windows",)),
        "reflect": Command(("curation.reflect.operation",)),
        "tidy": Command(("curation.tidy",)),
        "task": Command(("curation.tasks",), "Keep a list of what is still to do."),
    },
    "Search by meaning": {
        "models": Command(("upkeep.models",), "Get, list and remove local models."),
        "embed": Command(("upkeep.models",)),
    },
    "Querying documents": {
        "find": Command(("documents.find",)),
        "retrieve": Command(("documents.retrieve",)),
        "count": Command(("documents.find",)),
        "tree": Command(("documents.tree",)),
        "squash": Command(("documents.tree",)),
        "query": Command(("documents.query",)),
        "stats": Command(("documents.stats.operations",)),
        "export": Command(("documents.export",)),
    },
    "Changing documents": {
        "create": Command(("documents.create",)),
        "new": Command(("documents.create",)),
        "update": Command(("documents.update",)),
        "delete": Command(("documents.delete",)),
        "rename": Command(("documents.rename",)),
        "extract": Command(("documents.extract",)),
        "inline": Command(("documents.inline",)),
        "attach": Command(("documents.attach",)),
        "normalize": Command(("documents.normalize",)),
    },
    "Keeping a wiki": {
        "context": Command(("recall.context",)),
        "source": Command(
            (
                "sources.curated",
                "sources.operations",
                "sources.lineage",
                "sources.diff",
                "pages.operations",
            ),
            "Add evidence, read it, and see whether it has changed.",
        ),
        "ingest": Command(("pages.ingest",), "Compile each new source into pages."),
        "changeset": Command(
            ("upkeep.changesets",), "Stage several writes, then publish them as one."
        ),
        "lint": Command(("pages.lint.operation",)),
        "purpose": Command(("pages.guides",), "Say what the wiki is for."),
        "schema": Command(
            ("documents.infer", "documents.validate", "pages.guides"),
            "Infer, check and say how its pages are written.",
        ),
        "tag": Command(("pages.tags",), "Gather pages into sets."),
        "load": Command(("pages.tags",), "Read a set of pages whole."),
        "weight": Command(("pages.weights",), "Move a document up or down among the matches."),
    },
    "Context windows": {
        "window": Command(
            (
                *("windows.lifecycle", "windows.regions", "windows.memories", "windows.prompts"),
                *("windows.harnesses", "windows.criteria", "windows.scopes", "windows.rendering"),
                *("windows.bridges", "windows.handoff", "windows.evidence", "windows.verdicts"),
                *("windows.ticks", "windows.inspection", "windows.disjointness"),
                *("windows.assertions", "windows.ledger", "windows.routing.binding"),
            ),
            "Share a task among roles, each of which sees only its part.",
        ),
        "observe": Command(
            (
                *("windows.gate.controls", "windows.gate.activity", "windows.gate.isolation"),
                *("windows.history", "doors.web.studio"),
            ),
            "Confine roles outside their window, and see what they did.",
        ),
        "loops": Command(
            (
                *("windows.routing.routes", "windows.routing.browsing"),
                *("windows.routing.designing", "windows.routing.crosswindow", "doors.mcp.menu"),
            ),
            "Choose, design and run formations of roles.",
        ),
    },
    "Working with a team": {
        "share": Command(("sharing.marking",)),
        "publish": Command(("sharing.operations",)),
        "sync": Command(("sharing.operations",)),
        "token": Command(("upkeep.tokens",), "Say who may reach this store over HTTP."),
        "store": Command(("upkeep.stores", "upkeep.copying"), "List, delete and copy stores."),
    },
    "Going back": {
        "log": Command(("upkeep.log",)),
        "history": Command(("upkeep.history",)),
        "checkpoint": Command(
            ("upkeep.checkpoints",), "Name a state of the store, and return to it."
        ),
        "backup": Command(("upkeep.backups",)),
        "restore": Command(("upkeep.backups",)),
    },
    "Removing for good": {
        "erase": Command(("withdrawal.erase",)),
        "erasure": Command(("withdrawal.erase",), "List erasures, finish them, or end a ban."),
        "gc": Command(("withdrawal.gc",)),
    },
    "The store": {
        "status": Command(("upkeep.status",)),
        "config": Command(("upkeep.config",), "Show and change settings."),
        "import": Command(
            ("upkeep.lwc.operation", "sharing.importing"), "Bring over another store."
        ),
        "maintenance": Command(("upkeep.work.operations",), "Rebuild mirrors, and reclaim space."),
        "work": Command(("upkeep.work.operations",), "Follow, cancel and resume background work."),
        "eval": Command(("recall.evaluation",)),
    },
    "For other programs": {
        "serve": Protocol(
            "doors.mcp.command", "Serve the operations over MCP, to an agent or on HTTP."
        ),
        "lsp": Protocol(
            "doors.lsp.command",
            "Serve the pages to an editor, as a language server.",
            shows_all=True,
        ),
        "hook": Protocol("doors.hooks.command", "Answer an event that an agent's host has sent."),
        "gate": Protocol(
            "doors.gate.command", "Confine a role's tool call, as a hook of its host."
        ),
        "completions": Protocol("doors.cli.completions", "Print a shell's completion script."),
    },
}
_ENTRIES = [entry for group in GROUPS.values() for entry in group.items()]
COMMANDS = {word: each for word, each in _ENTRIES if isinstance(each, Command)}
PROTOCOLS = {word: each for word, each in _ENTRIES if isinstance(each, Protocol)}
#: Other programs' spellings: the first words of a command line, and what they stand for.
ALIASES = {
    "internal claude enable": "enable",
    "internal claude policy": "policy",
    "internal claude session": "session",
    "internal claude digest": "digest",
    "internal claude prompt": "prompt",
}


def operations_under(word: str) -> dict[str, Operation[..., Any]]:
    """The operations whose name starts with `word`, in the order of the catalog."""
    modules = [import_module(f"kenning.{module}").__name__ for module in COMMANDS[word].modules]
    return {
        name: operation
        for module in modules
        for name, operation in OPERATIONS.items()
        if name.partition(" ")[0] == word and operation.function.__module__ == module
    }


def operation_named(name: str) -> Operation[..., Any]:
    return operations_under(name.partition(" ")[0])[name]
