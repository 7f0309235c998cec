"""Tell a person's other machines which of this one's branches are unmerged or abandoned.

Their repositories may never have had those branches, and would take the facts for merged. Each
machine writes one record. It is derived from Git, so it is cached where it arrives, and not stored.
"""

import os
from collections.abc import Sequence

from kenning.mirrors.branch.sealed import PersonalKey, SealedContent, SealedRecord
from kenning.model.entities import Fact
from kenning.store import facts, log
from kenning.workspace.workspace import Workspace

KIND = "branches"


def exchange_labels(
    workspace: Workspace, key: PersonalKey, records: Sequence[SealedRecord]
) -> SealedRecord | None:
    """Keep the other machines' verdicts, and return this machine's record if that has changed."""
    name = key.name(KIND, log.lineage(workspace.database))
    verdicts = {record.name: record.content.fields or {} for record in records}
    sent = verdicts.pop(name, {})
    workspace.branches.keep_foreign_verdicts(
        {branch: verdict for told in verdicts.values() for branch, verdict in told.items()}
    )
    names = {fact.branch for fact in workspace.live.find(Fact)}
    names |= {proposal.branch for proposal in facts.proposals(workspace.live, "pending")}
    own = workspace.branches.verdicts_from_trunk(filter(None, names))
    if own == sent:
        return None
    return SealedRecord(name, (os.urandom(8).hex(),), SealedContent(KIND, own))
