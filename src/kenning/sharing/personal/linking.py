"""Link a store to its owner's own remote: whose remote it is, the key, and the branch."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress

from kenning.mirrors.branch.branch import Branch
from kenning.mirrors.branch.sealed import (
    BRANCH_PREFIX,
    FOLDER_NAME,
    KEY_BYTES,
    PersonalKey,
    SealedBranch,
    cache_branch,
)
from kenning.mirrors.files import read_file
from kenning.model.errors import InvalidError, NotFoundError, RefusedError, StoreError
from kenning.model.settings_schema import SharingSettings
from kenning.sharing.remotes import default_remote, remote_named, repository_name, shown_address
from kenning.workspace.checkout import find_checkout
from kenning.workspace.location import Location, global_location, registry
from kenning.workspace.sync_links import KEY_NAME, SyncLink, links_of
from kenning.workspace.workspace import Workspace

_COPY_KEY = f"Copy {KEY_NAME} from kenning's folder on your other machine, and name it with --key."
#: Projects that come from one template have these in common too.
_WEAK_CLUES = {"commit": "first commit", "folder": "folder name"}


def open_branch(workspace: Workspace, link: SyncLink) -> SealedBranch:
    path = global_location().inside(KEY_NAME)
    if not os.path.exists(path):
        raise NotFoundError("not_found", f"your personal key {path} is gone", hint=_COPY_KEY)
    key = PersonalKey(_secret_in(path))
    if not link.branch.startswith(key.branch_prefix):
        hint = "Put the earlier key back, or name the remote again to start afresh with this one."
        raise InvalidError(
            "invalid_input", f"{path} has changed since the link was made", hint=hint
        )
    return SealedBranch(workspace.location.inside(FOLDER_NAME), link.branch, key, link.remote)


def new_link(
    workspace: Workspace, remote: str | None, key_file: str | None, name: str | None, insist: bool
) -> SyncLink:
    """Check a remote, see that this machine has the key, and choose the store's branch there."""
    if workspace.is_linked:
        message = "a store in PostgreSQL is the same on every machine already"
        raise InvalidError("scope_not_supported", message)
    earlier = links_of(workspace.location).get("personal")
    address = _address(workspace, remote, earlier)
    probe = cache_branch(workspace.location.inside(FOLDER_NAME), "probe")
    [resolved] = probe.addresses(address)
    is_checked = insist or bool(earlier and earlier.remote == address)
    if not is_checked:
        _refuse_projects_remote(workspace, resolved, {})
    refs = probe.remote_refs(address)
    if not is_checked:
        _refuse_projects_remote(workspace, resolved, refs)
    branches = {ref.removeprefix("refs/heads/") for ref in refs}
    key = _key(
        workspace, key_file, {found for found in branches if found.startswith(BRANCH_PREFIX)}
    )
    names = [f"name {name}"] if name else _names_of_store(workspace)
    candidates = {key.branch_prefix + key.name("store", known)[:16]: known for known in names}
    is_kept = earlier and not name and earlier.branch.startswith(key.branch_prefix)
    if earlier and is_kept:
        candidates = {earlier.branch: candidates.get(earlier.branch, "")}
    if earlier and earlier.remote == address and earlier.branch == next(iter(candidates)):
        branch = earlier.branch
    else:
        branch = _own_branch(workspace, candidates, branches, shown_address(resolved))
    is_used = any(found.startswith(key.branch_prefix) for found in branches)
    if is_used and not is_kept and branch not in branches and workspace.location.root:
        workspace.warn(
            "that remote had no memory of this store, so this is the first. If another machine"
            " has sent it, link both with the same --name"
        )
    is_automatic = bool(earlier and earlier.is_automatic and earlier.remote == address)
    return SyncLink(address, branch, (shown_address(resolved),), is_automatic)


def _own_branch(
    workspace: Workspace, candidates: Mapping[str, str], branches: set[str], address: str
) -> str:
    """Choose a store's branch. One that may be another project's needs the person's word.

    Args:
        candidates: The branches that it may have, each with the name that leads to it.
    """
    ask, doubts = workspace.caller.ask, {}
    for branch, name in candidates.items():
        if home := _other_user_of(workspace, branch, address, is_there=branch in branches):
            doubts[branch] = f"that remote has the memory of {home} under this project's name"
        elif branch not in branches:
            continue
        elif clue := _WEAK_CLUES.get(name.partition(" ")[0]):
            doubts[branch] = f"that remote has the memory of a project with the same {clue}"
        else:
            return branch
        question = f"Careful: {doubts[branch]}. Is that this very project, so that the two merge?"
        if ask and ask(question, ("yes", "no")) == "yes":
            return branch
    if (first := next(iter(candidates))) in doubts:
        raise RefusedError(
            "confirmation_required",
            f"{doubts[first]}, so nothing was merged",
            hint="Give each project a --name of its own, and the same one on all your machines.",
        )
    return first


def _other_user_of(
    workspace: Workspace, branch: str, address: str, *, is_there: bool
) -> str | None:
    """Find the folder of another project on this machine whose store is linked to a branch."""
    known = registry()
    for record in known.records():
        other = Location("project", known.folder_of(record.name), None)
        link = links_of(other).get("personal")
        uses_it = link and link.branch == branch and (is_there or address in link.addresses)
        if uses_it and not os.path.samefile(other.folder, workspace.location.folder):
            return record.home
    return None


def _address(workspace: Workspace, remote: str | None, earlier: SyncLink | None) -> str:
    if remote is None:
        if known := earlier or links_of(global_location()).get("personal"):
            return known.remote
        hint = "Name an empty Git repository that only you use, by its address or path."
        raise NotFoundError("remote_not_found", "this store has no personal remote", hint=hint)
    branch = workspace.branch or next((found for found in _repositories(workspace)), None)
    address = remote_named(workspace, branch, remote)
    if branch and address in branch.remotes:
        address = branch.addresses(address)[0]
        path = os.path.join(branch.git.top, address)
        return os.path.normpath(path) if os.path.exists(path) else address
    return address


def _repositories(workspace: Workspace) -> Iterator[Branch]:
    """The repository that the caller is in, and that of every project which has a store."""
    folders = [workspace.caller.folder, *(record.home for record in registry().records())]
    checkouts = (find_checkout(folder) for folder in folders if os.path.isdir(folder))
    for top in dict.fromkeys(checkout.top for checkout in checkouts if checkout):
        yield Branch(top, SharingSettings().branch)


def _refuse_projects_remote(workspace: Workspace, address: str, refs: Mapping[str, str]) -> None:
    """Refuse a project's repository or any of its remotes, by its address or by what it holds."""
    name = repository_name(address, workspace.caller.folder)
    team = links_of(workspace.location).get("team")
    reason = None
    if any(ref == f"refs/heads/{SharingSettings().branch}" for ref in refs):
        reason = "it has a team's memory branch"
    for branch in _repositories(workspace):
        top = branch.git.top
        with suppress(StoreError):  # another project's repository may be damaged
            known = [found for remote in branch.remotes for found in branch.addresses(remote)]
            known += [top, *(team.addresses if team else ())]
            if name in (repository_name(found, top) for found in known):
                reason = f"it is a remote of {top}"
            elif refs and branch.git.objects(refs.values(), "--no-walk", "--filter=tree:0"):
                reason = f"it has commits of {top}"
    if reason:
        raise RefusedError(
            "confirmation_required",
            f"{shown_address(address)} doesn't seem to be yours alone: {reason}",
            hint="Name an empty repository that only you use, or add --insist.",
        )


def _key(workspace: Workspace, key_file: str | None, branches: set[str]) -> PersonalKey:
    """Read this machine's key. Without one, keep the given key, or make one for a new remote."""
    path = global_location().inside(KEY_NAME)
    own = _secret_in(path) if os.path.exists(path) else None
    given = _secret_in(key_file) if key_file else None
    if own and given and own != given:
        hint = "If no other store here syncs with it, delete that file first."
        raise InvalidError("invalid_input", f"this machine has another key, {path}", hint=hint)
    secret = own or given or os.urandom(KEY_BYTES)
    key = PersonalKey(secret)
    if branches and not any(branch.startswith(key.branch_prefix) for branch in branches):
        message = "that remote's memory was written with a key that this machine doesn't have"
        raise RefusedError("confirmation_required", message, hint=_COPY_KEY)
    if own is None:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(f"{secret.hex()}\n".encode())
            file.flush()
            os.fsync(file.fileno())
    if not (own or given):
        workspace.warn(
            f"made the key {path}. Give a copy to your other machines with --key, and keep one"
            " somewhere safe: without it, nobody can read the remote"
        )
    return key


def _secret_in(path: str) -> bytes:
    with suppress(ValueError):
        if len(secret := bytes.fromhex(read_file(path, path).decode())) == KEY_BYTES:
            return secret
    raise InvalidError("invalid_input", f"{path} is not a personal key", hint=_COPY_KEY)


def _names_of_store(workspace: Workspace) -> list[str]:
    """What a store may be known by on another machine, the surest first."""
    root, branch = workspace.location.root, workspace.branch
    if root is None:
        return ["global"]
    names = []
    if branch:
        top = branch.git.top
        if remote := default_remote(branch):
            names.append(f"remote {repository_name(branch.addresses(remote)[0], top)}")
        roots = branch.git.attempt("rev-list", "--max-parents=0", "--first-parent", "HEAD", "--")
        names += [f"commit {commit}" for commit in roots.stdout.decode().split()]
        within = os.path.relpath(root, top).replace(os.sep, "/")
        names = [f"{name} {within}" for name in names]
    return names or [f"folder {os.path.basename(root)}"]
