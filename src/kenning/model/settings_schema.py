"""What a `config.toml` can say. The tables and their defaults are IWE's, with kenning's added."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from kenning.model.records import Literal, NamedTuple

LinkFormat = Literal["markdown", "wiki"]
Provider = Literal["openai", "anthropic"]
ActionType = Literal["attach", "extract", "extract_all", "link", "inline", "sort", "transform"]

_EMPTY: Mapping[str, Any] = MappingProxyType({})


class WorkspaceSettings(NamedTuple):
    """The `[workspace]` table. Its formats are for keys."""

    path: str = ""
    date_format: str = "%Y-%m-%d"
    time_format: str | None = None
    locale: str | None = None
    default_template: str = "default"
    frontmatter_document_title: str | None = None


class Formatting(NamedTuple):
    emphasis_token: Literal["*", "_"] = "*"
    strong_token: Literal["**", "__"] = "**"
    list_token: Literal["-", "*", "+"] = "-"
    ordered_list_token: Literal[".", ")"] = "."
    code_block_token: Literal["`", "~"] = "`"
    code_block_token_count: int = 3
    rule_token: Literal["-", "*", "_"] = "-"
    rule_token_count: int = 72
    increment_ordered_list_bullets: bool = True
    ordered_list_content_indent: int | None = None
    bullet_list_content_indent: int | None = None
    wrap_column: int | None = None
    preserve_newlines: bool = False
    preserve_line_breaks: bool = False
    line_break_style: Literal["backslash", "spaces"] = "backslash"


class MarkdownSettings(NamedTuple):
    refs_extension: str = ""
    refs_path: Literal["relative", "absolute"] = "relative"
    refs_text: Literal["preserve", "normalize"] = "preserve"
    wiki_link_path: Literal["preserve", "full", "short"] = "preserve"
    list_inclusions: bool = False
    date_format: str = "%b %d, %Y"
    time_format: str | None = None
    locale: str | None = None
    formatting: Formatting = Formatting()


class CompletionSettings(NamedTuple):
    link_format: LinkFormat = "markdown"
    min_prefix_length: int = 0
    trigger_characters: tuple[str, ...] = ("[",)


class SearchSettings(NamedTuple):
    language: str = "english"


class Template(NamedTuple):
    key_template: str = "{{slug}}"
    document_template: str = "# {{title}}\n\n{{content}}"


class Binding(NamedTuple):
    """The keys that a document schema governs."""

    match: tuple[str, ...]
    #: A write that breaks the schema gets a warning, and isn't refused.
    warn_only: bool = False


class CommandSettings(NamedTuple):
    run: str = ""
    args: tuple[str, ...] = ()
    cwd: str | None = None
    env: Mapping[str, str] = _EMPTY
    shell: bool = True
    timeout_seconds: int = 120


class Action(NamedTuple):
    """An editor action, from `[actions.NAME]`. Each type reads only its own fields."""

    type: ActionType
    title: str = ""
    key_template: str = "{{slug}}"
    document_template: str = "{{content}}\n"
    link_type: LinkFormat | None = None
    inline_type: Literal["section", "quote"] = "section"
    keep_target: bool = False
    reverse: bool = False
    command: str = "default"
    input_template: str = "{{context}}"


class GraphSettings(NamedTuple):
    engine: str | None = None


class AdmissionSettings(NamedTuple):
    #: `default` lets explicit writes in, and makes extracted ones wait. `review` makes every write
    #: of an agent's wait. `auto` lets in whatever passes the checks.
    mode: Literal["default", "review", "auto"] = "default"


class LlmSettings(NamedTuple):
    """Which language model may be asked, and how much may be spent on one run."""

    provider: Provider | None = None
    base_url: str | None = None
    model: str | None = None
    max_tokens: int = 500_000
    max_cost: float | None = None
    #: For a million tokens, in the currency of `max_cost`.
    input_price: float | None = None
    output_price: float | None = None
    reply_tokens: int = 2000
    timeout_seconds: float = 120
    retries: int = 4


class SemanticSettings(NamedTuple):
    #: Whether recall uses the store's vectors, and any are made.
    enabled: bool = True
    #: Whether a server that has nothing to do embeds what is new.
    embed_when_idle: bool = True


class RerankSettings(NamedTuple):
    #: Whether every recall is reranked, and not only one with --rerank.
    always: bool = False
    #: How many of the first items are.
    depth: int = 30
    #: An endpoint to ask in place of a local cross-encoder.
    base_url: str | None = None
    #: Its name there, or among the local models.
    model: str | None = None
    timeout_seconds: float = 10


#: Only the global store's settings may have these tables: a project's may have come with a clone.
GLOBAL_TABLES = ("llm", "rerank")
#: These decide what is sent, run, admitted or deleted, so no file in the work tree may set them.
PRIVATE_TABLES = (
    "admission",
    "backup",
    "commands",
    "hooks",
    "retention",
    "semantic",
    "sharing",
    "windows",
)
#: The exceptions: a file in the work tree may give a setting its most cautious value.
CAUTIOUS_VALUES: Mapping[str, Mapping[str, object]] = {
    "admission": {"mode": "review"},
    "hooks": dict.fromkeys(("enabled", "start", "prompt", "tools", "capture", "worker"), False),
    "semantic": {"enabled": False, "embed_when_idle": False},
    "sharing": dict.fromkeys(("pages", "facts", "conversations"), "marked"),
}


class HookSettings(NamedTuple):
    """Which hooks do anything. `enabled` stands for them all."""

    enabled: bool = True
    start: bool = True
    prompt: bool = True
    tools: bool = True
    capture: bool = True
    #: A running server answers hooks, in a process that keeps the store and the model loaded.
    worker: bool = True


class RetentionSettings(NamedTuple):
    """How many days `gc` keeps things. What isn't set is kept for ever."""

    #: A conversation that nothing cites, from its last turn.
    transcripts_days: int | None = None
    #: The text of a page or a file, from when it was replaced or removed.
    versions_days: int | None = None


class BackupSettings(NamedTuple):
    automatic: bool = True


class WindowSettings(NamedTuple):
    #: The command lines that an agent may declare for evidence over MCP, without asking anyone.
    commands: tuple[str, ...] = ()
    #: The digests of the project's formation files that may replace a shipped or global entry.
    approved_formations: tuple[str, ...] = ()


class SharingSettings(NamedTuple):
    """What goes to the memory branch: `all` of a kind, or what is `marked` with `share`."""

    branch: str = "memory"
    pages: Literal["all", "marked"] = "all"
    facts: Literal["marked", "all"] = "marked"
    conversations: Literal["marked", "all"] = "marked"
    #: Whether what a teammate has erased is erased here too, without anyone being asked.
    follow_erasures: bool = True


class Settings(NamedTuple):
    version: int = 4
    format: Literal["markdown", "djot"] = "markdown"
    workspace: WorkspaceSettings = WorkspaceSettings()
    markdown: MarkdownSettings = MarkdownSettings()
    djot: MarkdownSettings = MarkdownSettings()
    completion: CompletionSettings = CompletionSettings()
    search: SearchSettings = SearchSettings()
    templates: Mapping[str, Template] = _EMPTY
    schemas: Mapping[str, Binding] = _EMPTY
    commands: Mapping[str, CommandSettings] = _EMPTY
    actions: Mapping[str, Action] = _EMPTY
    graph: GraphSettings = GraphSettings()
    llm: LlmSettings = LlmSettings()
    semantic: SemanticSettings = SemanticSettings()
    rerank: RerankSettings = RerankSettings()
    retention: RetentionSettings = RetentionSettings()
    backup: BackupSettings = BackupSettings()
    admission: AdmissionSettings = AdmissionSettings()
    hooks: HookSettings = HookSettings()
    windows: WindowSettings = WindowSettings()
    sharing: SharingSettings = SharingSettings()
