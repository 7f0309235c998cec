"""Keep a fact from the team until the work that it was learnt in has reached a trunk.

The memory branch records no branches, so a teammate would take such a fact as current.
"""

from collections.abc import Mapping

from kenning.mirrors.branch.branch_files import fact_name, split_name
from kenning.model.entities import Fact, Share
from kenning.sharing.marking import successors
from kenning.workspace.workspace import Workspace

AWAITS_MERGE = "its branch hasn't reached a trunk. `kenning share` sends it now"


def facts_awaiting_merge(workspace: Workspace, shares: Mapping[str, Share]) -> dict[str, Fact]:
    """Find the unmerged facts that would leave without having been named to `share`."""
    view = workspace.live
    unmarked = (name for name in shares if view.get(Share, name) is None)
    found = (view.get(Fact, id) for kind, id in map(split_name, unmarked) if kind == "fact")
    waiting = {fact.id: fact for fact in found if fact and workspace.branches.awaits_trunk(fact)}
    return {
        fact_name(id): fact
        for id, fact in waiting.items()
        if all(
            successor.id in waiting or fact_name(successor.id) not in shares
            for successor in successors(view, fact)
        )
    }
