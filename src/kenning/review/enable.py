"""`enable`: write a MEMORY page, with the templates and schemas that go with it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from typing import Annotated, Any, NamedTuple

from kenning.markdown.frontmatter import read_front_matter, set_field, set_fields
from kenning.markdown.yaml_values import for_display
from kenning.mirrors.files import read_file, replace_file
from kenning.model.entities import OWN_WIKI, Page
from kenning.model.errors import GuardError, InvalidError
from kenning.operation import CliOption, Path, operation
from kenning.operation.review_queue import hold, new_proposal, warn_of_waiting
from kenning.pages.query.syntax import read_mapping
from kenning.pages.rewrites import PageRewrite, page_changes
from kenning.review.policy import COOKBOOK_KEY, KEY, MemoryPolicy
from kenning.review.policy_check import knob_problems, missing_sections
from kenning.text.encoding import decode
from kenning.workspace.creation import adopt_iwe_workspace, ensure_store, iwe_workspace
from kenning.workspace.schema_bindings import named_schema
from kenning.workspace.settings import read_table
from kenning.workspace.settings_editing import config_path
from kenning.workspace.workspace import Workspace

FileText = Annotated[str | None, CliOption(from_file=True)]

_TYPES = ("learning", "decision", "gotcha", "topic")
_SUMMARIES = {KEY: "What is remembered, and how.", COOKBOOK_KEY: "Queries over what is remembered."}


class EnableResult(NamedTuple):
    pages: list[str]
    #: The config and the schemas that were written.
    files: list[str]


class _Kit(NamedTuple):
    """TOML to add to the config, and schemas by their file names."""

    config: str
    schemas: dict[str, str]


def _text(enabled: EnableResult) -> str:
    lines = [f"wrote page {key}" for key in enabled.pages]
    lines += [f"wrote {path}" for path in enabled.files]
    return "\n".join([*lines, f"Fit {KEY} to this project, then check it with `kenning policy`."])


@operation("enable", "setup", text=_text, takes_draft=False, bare_output=True)
def enable(
    workspace: Workspace,
    root: Path | None = None,
    *,
    typed: bool = False,
    queries: bool = False,
    body: FileText = None,
    knobs: FileText = None,
    config: FileText = None,
    schemas: Annotated[Sequence[Path], CliOption("--schema", "FILE")] = (),
) -> EnableResult:
    """Write the MEMORY page, which says what agents capture and what they are told at the start.

    It makes the store if there is none. The exit status is 2 if the page exists.

    Args:
        root: The project's folder. By default, this one.
        typed: Sort pages into learnings, decisions, gotchas and topics, each with a template and a
            schema.
        queries: Also write a page of example queries.
        body: A policy of your own, in place of the starter.
        knobs: YAML for the page's front matter.
        config: TOML to add to the store's config, such as the bindings for --schema.
        schemas: A document schema to install under its file's name.
    """
    if typed and (body is not None or config is not None or schemas):
        raise InvalidError(
            "invalid_input",
            "--typed brings its own policy, config and schemas, and takes no others",
        )
    own = _Kit(config or "", dict(_schema_file(workspace, path) for path in schemas))
    policy = _policy_text(workspace, body, knobs, is_typed=typed)
    _open(workspace, root)
    if workspace.view.first(Page, key=KEY):
        raise GuardError(
            "already_enabled",
            f"the page {KEY} exists, so memory is enabled already",
            hint=f"Read it with `kenning retrieve -k {KEY}`.",
        )
    texts = {KEY: policy}
    if queries and not workspace.view.first(Page, key=COOKBOOK_KEY):
        texts[COOKBOOK_KEY] = _starter("queries.md")
    is_starter = body is None and not any(own) and "memory" not in workspace.settings.schemas
    kit = _typed_kit(workspace) if typed else _starter_kit() if is_starter else own
    installed = dict(_files(workspace, kit))
    with _installing(workspace, installed):
        _write(workspace, texts)
    return EnableResult(list(texts), list(installed))


def _starter(name: str) -> str:
    return files(__package__).joinpath(f"starters/{name}").read_text("utf-8")


def _starter_kit() -> _Kit:
    return _Kit('[schemas.memory]\nmatch = "**"\n', {"memory.yaml": _starter("memory.yaml")})


def _typed_kit(workspace: Workspace) -> _Kit:
    config = "\n".join(_starter("type.toml").replace("TYPE", type) for type in _TYPES)
    if "daily" not in workspace.settings.actions:
        config += "\n" + _starter("daily.toml")
    if workspace.settings.markdown.time_format is None:
        config += '\n[markdown]\ntime_format = "%Y-%m-%d %H:%M"\n'
    schema = _starter("type.yaml")
    return _Kit(config, {f"{type}.yaml": schema.replace("TYPE", type) for type in _TYPES})


def _schema_file(workspace: Workspace, path: Path) -> tuple[str, str]:
    text = decode(read_file(workspace.path(path), str(path)), str(path)).text
    return os.path.splitext(os.path.basename(path))[0] + ".yaml", text


def _policy_text(
    workspace: Workspace, body: str | None, knobs: str | None, *, is_typed: bool
) -> str:
    layout = _starter("typed-layout.md" if is_typed else "flat-layout.md").strip()
    text = _starter("policy.md").replace("LAYOUT", layout) if body is None else body
    for source in (_starter("typed-knobs.yaml") if is_typed else None, knobs):
        for name, node in read_mapping(source or "", "--knobs").entries().items():
            text = set_field(text, (name,), node.value, f"{KEY}.md")
    front = read_front_matter(text)
    problem = (front.problem.line, front.problem.message) if front.problem else None
    policy = MemoryPolicy(for_display(front.fields), text[front.body_start :], problem)
    if problems := knob_problems(policy):
        raise InvalidError("invalid_policy", "\n".join(problems))
    workspace.warnings += missing_sections(policy)
    return text


def _open(workspace: Workspace, root: Path | None) -> None:
    if root is not None:
        if not os.path.isdir(workspace.path(root)):
            raise InvalidError("invalid_input", f"{root} is not a folder")
        workspace.act_as(workspace.caller._replace(folder=workspace.path(root)))
    if workspace.location.exists:
        workspace.absorb()
        return
    if iwe_workspace(workspace.caller.folder):
        adopt_iwe_workspace(workspace)
    ensure_store(workspace)


def _files(workspace: Workspace, kit: _Kit) -> Iterator[tuple[str, bytes]]:
    """The files to write for a kit. Refuses to replace a schema or setting that the store has."""
    import tomlkit

    path = config_path(workspace.location)
    file = decode(read_file(path, path) if os.path.exists(path) else b"", path)
    try:
        document, added = tomlkit.parse(file.text), tomlkit.parse(kit.config)
    except tomlkit.exceptions.TOMLKitError as error:
        raise InvalidError("invalid_config", f"--config: {error}") from None
    clashes = [
        f"schemas/{name}"
        for name, text in kit.schemas.items()
        for folder in workspace.config_folders
        if _differs(os.path.join(folder, "schemas", name), text)
    ]
    for folder in workspace.config_folders:
        clashes += _clashes(read_table(folder), added.unwrap())
    if clashes:
        raise InvalidError(
            "invalid_config",
            f"this store already defines {', '.join(dict.fromkeys(clashes))}",
            hint="Describe what it has in a policy of your own, and give that with --body.",
        )
    for name, text in kit.schemas.items():
        yield workspace.location.path_of(f"schemas/{name}"), text.encode()
    if added:
        _add(document, added)
        yield path, file.encode(document.as_string())


def _differs(path: str, text: str) -> bool:
    return os.path.exists(path) and read_file(path, path) != text.encode()


def _clashes(old: Mapping[str, Any], new: Mapping[str, Any], place: str = "") -> Iterator[str]:
    """The settings whose values differ. An equal one is no clash, so `enable` can follow `undo`."""
    for name in sorted(old.keys() & new.keys()):
        if isinstance(old[name], dict) and isinstance(new[name], dict):
            yield from _clashes(old[name], new[name], f"{place}{name}.")
        elif old[name] not in (new[name], [new[name]]):
            yield place + name


def _add(table: Any, added: Any) -> None:
    for name, value in added.items():
        if name not in table:
            table[name] = value
        elif isinstance(value, dict):
            _add(table[name], value)


@contextmanager
def _installing(workspace: Workspace, contents: Mapping[str, bytes]) -> Iterator[None]:
    """Write config files, and restore the old ones if they won't load or the pages are refused."""
    before = {path: read_file(path, path) for path in contents if os.path.exists(path)}
    known = set(workspace.settings.schemas)
    try:
        for path, content in contents.items():
            replace_file(path, content)
        workspace.reopen()
        given = {os.path.basename(path)[:-5] for path in contents if path.endswith(".yaml")}
        for name in sorted(given | (set(workspace.settings.schemas) - known)):
            named_schema(workspace.config_folders, name)
        yield
    except BaseException:
        for path in filter(os.path.exists, contents):
            if path in before:
                replace_file(path, before[path])
            else:
                os.remove(path)
        raise


def _write(workspace: Workspace, texts: Mapping[str, str]) -> None:
    rewrites = [PageRewrite(key, _described(workspace, key, text)) for key, text in texts.items()]

    def commit() -> None:
        workspace.commit("enable", KEY, page_changes(workspace, rewrites))

    workspace.act_as(workspace.caller)
    if workspace.must_wait(page_changes(workspace, rewrites)):
        hold(workspace, new_proposal(workspace, "", "change", "enable"), commit)
        warn_of_waiting(workspace)
    else:
        commit()


def _described(workspace: Workspace, key: str, text: str) -> str:
    """Add the summary and provenance that lint asks of every page in kenning's own wiki."""
    fields = {"summary": _SUMMARIES[key], "provenance": "user-provided"}
    given = read_front_matter(text).fields
    lacking = {name: value for name, value in fields.items() if name not in given}
    return set_fields(text, lacking, f"{key}.md") if workspace.view.tree == OWN_WIKI else text
