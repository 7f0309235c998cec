"""Notice that a clone's remote has a memory branch, and offer it to the person."""

from contextlib import suppress

from kenning.mirrors.branch.branch import Branch
from kenning.model.errors import KenningError
from kenning.sharing.remotes import default_remote, is_local
from kenning.sharing.sync import sync
from kenning.workspace.sync_links import claim_report, links_of
from kenning.workspace.workspace import Workspace


def offer_team_memory(workspace: Workspace, *, may_ask: bool = True) -> str | None:
    """Ask a person once whether to sync. Return what is left to tell them, if anything."""
    location, caller = workspace.location, workspace.caller
    if workspace.server or location.url or "team" in links_of(location):
        return None
    ask = caller.ask if may_ask and caller.actor == "person" else None
    remote = None
    with suppress(KenningError):
        if branch := workspace.branch:
            remote = _remote_with_memory(branch, may_connect=ask is not None)
    if remote is None:
        return None
    found = f"{remote} has your team's memory."
    question = (
        f"{found} Take it in, and sync at each conversation's start and end? That sends your"
        " wiki's pages, and the facts that you share."
    )
    if ask and claim_report(location, "team", "offer") and ask(question, ("yes", "no")) == "yes":
        try:
            received = sync(workspace, remote, auto=True).received
        except KenningError as error:
            workspace.warn(f"the team's memory couldn't be fetched: {error}")
        else:
            return f"Took in {len(received):,} document(s) from {remote}, and sync is automatic."
    return f"{found} `kenning sync --auto {remote}`, in your own terminal, keeps you in step."


def _remote_with_memory(branch: Branch, *, may_connect: bool) -> str | None:
    """Look among the refs that the clone has. Only a clone of one branch has to ask its remote."""
    default = default_remote(branch)
    for remote in sorted(branch.remotes, key=lambda name: name != default):
        if (tip := branch.fetched(remote)) and branch.is_memory(tip):
            return remote
    if default is None:
        return None
    fetches_all = (
        b"*" in branch.git.attempt("config", "--get-all", f"remote.{default}.fetch").stdout
    )
    if not (is_local(branch.addresses(default)[0]) or (may_connect and not fetches_all)):
        return None
    probe = Branch(branch.git.top, branch.name)
    probe.git.is_unattended = True
    return default if branch.ref in probe.remote_refs(default, branch.ref) else None
