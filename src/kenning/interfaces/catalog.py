"""Where each command is declared, so that a door imports only the one that was asked for."""

from importlib import import_module
from types import ModuleType
from typing import Any

from kenning.model.records import NamedTuple
from kenning.operation import OPERATIONS, Operation


class CatalogCommand(NamedTuple):
    modules: tuple[str, ...]
    #: What a command with subcommands is about. A single command's own docstring says that.
    about: str = ""


class ProtocolCommand(NamedTuple):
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
GROUPS: dict[str, dict[str, CatalogCommand | ProtocolCommand]] = {
    "Every day": {
        "init": CatalogCommand(("admin.init",)),
        "add": CatalogCommand(("sources.add",)),
        "remember": CatalogCommand(("facts.remember",)),
        "recall": CatalogCommand(("recall.recall",)),
        "inbox": CatalogCommand(("review.inbox",), "Accept or reject what has been proposed."),
        "forget": CatalogCommand(("erasure.forget",)),
        "undo": CatalogCommand(("history.undo_command",)),
        "ui": ProtocolCommand(
            "interfaces.web.ui_command", "See and correct the memory in a browser.", shows_all=True
        ),
    },
    "Inside agents": {
        "setup": CatalogCommand(("interfaces.agents.setup",)),
        "doctor": CatalogCommand(("interfaces.doctor",)),
        "why": CatalogCommand(("recall.why",)),
        "backfill": CatalogCommand(("sources.capture.backfill",)),
        "capture": CatalogCommand(
            ("sources.capture.capture_commands",),
            "Pause capture, or keep a project or a conversation out.",
        ),
        "writeback": CatalogCommand(("facts.writeback",)),
        "prompt": CatalogCommand(("interfaces.agents.skills",)),
    },
    "Facts and pages": {
        "fact": CatalogCommand(("facts.remember",), "List, show and confirm facts."),
        "page": CatalogCommand(
            ("pages.put", "pages.page_commands"), "Write, read and remove pages."
        ),
        "evidence": CatalogCommand(("recall.evidence",)),
        "search": CatalogCommand(("recall.search",)),
        "span": CatalogCommand(("pages.wiki.spans",), "Read an exact passage or sentence."),
        "graph": CatalogCommand(
            (
                "pages.graph.related",
                "pages.graph.walks",
                "pages.graph.relations",
                "pages.graph.engine_commands",
            ),
            "Follow links, citations and stated relations.",
        ),
    },
    "Choosing what is kept": {
        "consolidate": CatalogCommand(("facts.consolidate",)),
        "enable": CatalogCommand(("review.enable",)),
        "policy": CatalogCommand(("review.policy_check",)),
        "session": CatalogCommand(
            (
                "review.distill.session_brief",
                "review.distill.chunks",
                "review.distill.staging",
                "review.distill.sessions",
                "review.distill.completing",
            ),
            "Go through conversations, and propose pages from them.",
        ),
        "digest": CatalogCommand(("review.distill.chunks",)),
        "reflect": CatalogCommand(("review.reflect",)),
        "tidy": CatalogCommand(("review.tidy",)),
        "task": CatalogCommand(("review.tasks",), "Keep a list of what is still to do."),
    },
    "Search by meaning": {
        "models": CatalogCommand(("admin.models",), "Get, list and remove local models."),
        "embed": CatalogCommand(("admin.models",)),
    },
    "Querying documents": {
        "find": CatalogCommand(("pages.query.find",)),
        "retrieve": CatalogCommand(("pages.query.retrieve",)),
        "count": CatalogCommand(("pages.query.find",)),
        "tree": CatalogCommand(("pages.query.tree",)),
        "squash": CatalogCommand(("pages.query.tree",)),
        "query": CatalogCommand(("pages.query.query_command",)),
        "stats": CatalogCommand(("pages.graph.stats",)),
        "export": CatalogCommand(("pages.graph.export",)),
    },
    "Changing documents": {
        "create": CatalogCommand(("pages.refactor.create",)),
        "new": CatalogCommand(("pages.refactor.create",)),
        "update": CatalogCommand(("pages.query.update_command",)),
        "delete": CatalogCommand(("pages.refactor.delete",)),
        "rename": CatalogCommand(("pages.refactor.rename",)),
        "extract": CatalogCommand(("pages.refactor.sections",)),
        "inline": CatalogCommand(("pages.refactor.sections",)),
        "attach": CatalogCommand(("pages.refactor.attach",)),
        "normalize": CatalogCommand(("pages.refactor.normalize",)),
    },
    "Keeping a wiki": {
        "context": CatalogCommand(("recall.wiki_context",)),
        "source": CatalogCommand(
            (
                "sources.source_add",
                "sources.source_commands",
                "sources.source_status",
                "sources.diff",
                "pages.page_commands",
            ),
            "Add evidence, read it, and see whether it has changed.",
        ),
        "ingest": CatalogCommand(("pages.wiki.ingest",), "Compile each new source into pages."),
        "changeset": CatalogCommand(
            ("history.changesets",), "Stage several writes, then publish them as one."
        ),
        "lint": CatalogCommand(("pages.lint.lint_command",)),
        "purpose": CatalogCommand(("pages.wiki.guides",), "Say what the wiki is for."),
        "schema": CatalogCommand(
            ("pages.query.infer", "pages.lint.validate", "pages.wiki.guides"),
            "Infer, check and say how its pages are written.",
        ),
        "tag": CatalogCommand(("pages.wiki.tags",), "Gather pages into sets."),
        "load": CatalogCommand(("pages.wiki.tags",), "Read a set of pages whole."),
        "weight": CatalogCommand(
            ("pages.wiki.weights",), "Move a document up or down among the matches."
        ),
    },
    "Context windows": {
        "window": CatalogCommand(
            (
                *("windows.lifecycle", "windows.regions", "windows.memories", "windows.prompts"),
                *(
                    "windows.harnesses",
                    "windows.criteria",
                    "windows.scopes",
                    "windows.region_rendering",
                ),
                *("windows.bridges", "windows.handoff", "windows.attestation", "windows.verdicts"),
                *("windows.ticks", "windows.inspection", "windows.disjointness"),
                *("windows.assertions", "windows.ledger", "windows.formations.binding"),
            ),
            "Share a task among roles, each of which sees only its part.",
        ),
        "observe": CatalogCommand(
            (
                *("windows.gate.gate_settings", "windows.gate.activity", "windows.gate.isolation"),
                *("windows.observation", "interfaces.web.studio"),
            ),
            "Confine roles outside their window, and see what they did.",
        ),
        "loops": CatalogCommand(
            (
                *("windows.formations.routing", "windows.formations.browsing"),
                *(
                    "windows.formations.designing",
                    "windows.formations.crosswindow",
                    "interfaces.mcp.menu",
                ),
            ),
            "Choose, design and run formations of roles.",
        ),
    },
    "Working with a team": {
        "share": CatalogCommand(("sharing.marking",)),
        "publish": CatalogCommand(("sharing.sync",)),
        "sync": CatalogCommand(("sharing.sync",)),
        "token": CatalogCommand(
            ("admin.access_tokens",), "Say who may reach this store over HTTP."
        ),
        "store": CatalogCommand(("admin.stores", "admin.stores"), "List, delete and copy stores."),
    },
    "Going back": {
        "log": CatalogCommand(("history.undo_command",)),
        "history": CatalogCommand(("history.versions",)),
        "checkpoint": CatalogCommand(
            ("history.checkpoints",), "Name a state of the store, and return to it."
        ),
        "backup": CatalogCommand(("admin.backup",)),
        "restore": CatalogCommand(("admin.backup",)),
    },
    "Removing for good": {
        "erase": CatalogCommand(("erasure.erase",)),
        "erasure": CatalogCommand(("erasure.erase",), "List erasures, finish them, or end a ban."),
        "gc": CatalogCommand(("erasure.gc",)),
    },
    "The store": {
        "status": CatalogCommand(("admin.status",)),
        "config": CatalogCommand(("admin.config_commands",), "Show and change settings."),
        "import": CatalogCommand(
            ("admin.import_lwc", "sharing.import_store"), "Bring over another store."
        ),
        "maintenance": CatalogCommand(("admin.jobs",), "Rebuild mirrors, and reclaim space."),
        "work": CatalogCommand(("admin.jobs",), "Follow, cancel and resume background work."),
        "eval": CatalogCommand(("recall.evaluation",)),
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
COMMANDS = {word: each for word, each in _ENTRIES if isinstance(each, CatalogCommand)}
PROTOCOLS = {word: each for word, each in _ENTRIES if isinstance(each, ProtocolCommand)}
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
