"""`init`: create a store, and adopt a folder of notes or an earlier store where there is one."""

import os
from collections import Counter
from contextlib import suppress
from typing import Annotated, Literal, NamedTuple

from kenning.markdown.conventions import FOAM, OBSIDIAN
from kenning.mirrors.walk import walk_names
from kenning.model.entities import Page
from kenning.model.errors import InvalidError
from kenning.model.settings_schema import LinkFormat
from kenning.operation import CliOption, Path, operation
from kenning.store.links import LinkFollower
from kenning.text.encoding import decode
from kenning.workspace.creation import (
    ExcludeStatus,
    adopt,
    ensure_store,
    folder_to_adopt,
    iwe_workspace,
)
from kenning.workspace.discovery import project_location
from kenning.workspace.link_conventions import conventions_of
from kenning.workspace.location import Location
from kenning.workspace.orphaned_stores import orphaned_stores_of
from kenning.workspace.settings import djot_refusal
from kenning.workspace.settings_editing import write_settings
from kenning.workspace.workspace import Workspace

_SAMPLED_PAGES = 200


class GitExclude(NamedTuple):
    status: ExcludeStatus


class Adopted(NamedTuple):
    folder: str
    pages: int
    #: The tool by whose rules its links are read.
    tool: str
    #: How many files of each kind, by extension, aren't pages.
    passed_over: dict[str, int]


class InitResult(NamedTuple):
    created: bool
    git_exclude: GitExclude
    recommendations: list[str]
    folder: str
    adopted: Adopted | None = None
    #: The backup from which the store was brought back, or the earlier store itself.
    restored: str | None = None
    dry_run: bool | None = None


def _text(result: InitResult) -> str:
    opening = "Made a store in" if result.created else "There is already a store in"
    opening = "Restored the store in" if result.restored else opening
    lines = [f"{'Would use a store in' if result.dry_run else opening} {result.folder}"]
    if result.adopted:
        lines.append(
            f"Its pages are the {result.adopted.pages:,} Markdown files in {result.adopted.folder}"
        )
        lines.append(f"Their links are read as {result.adopted.tool} reads them")
        if kinds := result.adopted.passed_over:
            counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
            lines.append(f"These files there aren't pages: {counts}")
    return "\n".join([*lines, *result.recommendations])


@operation("init", "setup", text=_text, takes_draft=False, effect="adds")
def init(
    workspace: Workspace,
    *,
    pages: Annotated[
        Path | None, CliOption(metavar="DIR", also=("--workspace", "--library"))
    ] = None,
    no_git_exclude: bool = False,
    auto: Annotated[bool, CliOption(also=("-y",))] = False,
    defaults: bool = False,
    link_format: LinkFormat | None = None,
    refs_extension: Annotated[str | None, CliOption(metavar="EXTENSION")] = None,
    date_format: Annotated[str | None, CliOption(metavar="FORMAT")] = None,
    format: Literal["markdown", "djot"] | None = None,
    okf: bool = False,
    dry_run: bool = False,
) -> InitResult:
    """Make a store here, unless this folder or one above it has one.

    The store is private, under `KENNING_HOME`. Its pages are in `.kenning/wiki/`, unless it adopts
    a folder of notes, which changes no byte in that folder. In an IWE workspace, or with any flag
    from --auto to --okf, it adopts this one.

    Args:
        pages: Adopt this folder.
        no_git_exclude: Leave `.kenning/`, with its pages and shared settings, open to Git.
        auto: Write new links in the style that the notes have. Adoption does this anyway.
        defaults: Don't look at the notes' style.
        link_format: The style of new links.
        refs_extension: What a new Markdown link's path ends with, such as .md.
        date_format: The strftime format of dates in keys.
        format: Only Markdown is supported.
        okf: Bind schemas for the Open Knowledge Format.
        dry_run: Say what would be done.
    """
    if format == "djot":
        raise djot_refusal("--format")
    choices = {
        "completion.link_format": link_format,
        "markdown.refs_extension": refs_extension,
        "workspace.date_format": date_format,
    }
    chosen = {name: choice for name, choice in choices.items() if choice is not None}
    folder = _folder(workspace, pages, is_asked=bool(auto or defaults or chosen or format or okf))
    if dry_run:
        return _preview(workspace, folder)
    restored = _offer_earlier_memory(workspace, exclude=not no_git_exclude)
    created, status = ensure_store(workspace, exclude=not no_git_exclude)
    if folder:
        is_new = workspace.adopted is None
        adopt(workspace, folder)
        is_open = is_new and not defaults and len(workspace.config_folders) == 1
        write_settings(workspace.location, _style(workspace) if is_open else {}, keep=True)
        write_settings(workspace.location, chosen)
    if okf:
        from kenning.admin.okf import add_okf

        add_okf(workspace.location.shared)
    recommendations = [
        "Add files and transcripts with `kenning add PATH`.",
        'Then ask with `kenning recall "a question"`.',
    ]
    if workspace.location.root:
        from kenning.sharing.offer import offer_team_memory

        recommendations += filter(None, [offer_team_memory(workspace)])
    if _is_packaged(workspace.location):
        recommendations.append(
            "Add `.kenning/` to the project's .gitignore, or its pages may ship in a package."
        )
    adopted = None
    if workspace.adopted:
        adopted = _survey(workspace.folder.path)._replace(pages=workspace.live.count(Page))
    return InitResult(
        created, GitExclude(status), recommendations, workspace.location.folder, adopted, restored
    )


def _is_packaged(location: Location) -> bool:
    """Whether a Python build would ship `.kenning/`.

    Build back ends read only the `.gitignore` at the top, which isn't ours to edit.
    """
    if location.root is None or not os.path.exists(location.on_disk("pyproject.toml")):
        return False
    with suppress(OSError), open(location.on_disk(".gitignore"), "rb") as file:
        return b".kenning" not in file.read()
    return True


def _offer_earlier_memory(workspace: Workspace, *, exclude: bool) -> str | None:
    """Offer a person an earlier store or backup, and return its path if they take it.

    Any other caller gets a new store, and a warning.
    """
    location, ask = workspace.location, workspace.caller.ask
    if ask is None or location.exists or location.url:
        return None
    from kenning.admin.backup import bring_back, restore_from
    from kenning.backups.backup_folder import BackupFolder

    for record in orphaned_stores_of(location):
        question = f"The memory of {record.home} is still there, and that checkout is gone. Use it?"
        if ask(question, ["yes", "no"]) == "yes":
            return bring_back(workspace, record).backup
    for backup in BackupFolder.of(location).backups()[:1]:
        question = f"The store that was here is gone, but there is {backup}. Restore it?"
        if ask(question, ["yes", "no"]) == "yes":
            return restore_from(workspace, backup.path, exclude=exclude).backup
    return None


def _folder(workspace: Workspace, pages: Path | None, *, is_asked: bool) -> str | None:
    if pages is not None:
        return folder_to_adopt(workspace, workspace.path(pages))
    location = workspace.location
    if location.exists and workspace.adopted:
        return workspace.folder.path
    top = iwe_workspace(workspace.caller.folder) if location.root else None
    if top and not location.exists:
        workspace.location = project_location(top)
    if is_asked and not location.root:
        raise InvalidError("invalid_input", "name the global store's folder of notes with --pages")
    is_free = not location.exists or not workspace.live.count(Page)
    if is_asked or (top and is_free):
        return folder_to_adopt(workspace, top or workspace.caller.folder)
    return None


def _preview(workspace: Workspace, folder: str | None) -> InitResult:
    adopted = _survey(folder) if folder else None
    return InitResult(
        False, GitExclude("disabled"), [], workspace.location.folder, adopted, dry_run=True
    )


def _survey(folder: str) -> Adopted:
    """Count a folder's pages, and its other files by their kind."""
    conventions, pages, kinds = conventions_of(folder), 0, Counter[str]()
    for name in walk_names(folder):
        if conventions.key_of_file(name):
            pages += 1
        elif os.path.isfile(os.path.join(folder, name)):
            kinds[os.path.splitext(name)[1].lower() or "without an extension"] += 1
    return Adopted(folder, pages, conventions.tool.name, dict(kinds.most_common()))


def _style(workspace: Workspace) -> dict[str, str]:
    """Infer the settings under which new links look like the notes' own."""
    sample = workspace.live.find(Page, "content_hash", _SAMPLED_PAGES)
    links = LinkFollower(workspace.live).leaving([page.key for page in sample])
    styles = [found.link.style for found in links if found.link.standing != "tentative"]
    texts = (decode(workspace.live.content(page.content_hash)).text for page in sample)
    with_extension = sum(text.count(".md)") + text.count(".md#") for text in texts)
    style = {}
    is_vault = workspace.conventions.tool in (OBSIDIAN, FOAM)
    if styles.count("wiki") > styles.count("markdown") or (is_vault and not styles):
        style["completion.link_format"] = "wiki"
    if 2 * with_extension > styles.count("markdown"):
        style["markdown.refs_extension"] = ".md"
    return style
