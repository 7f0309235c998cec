"""Pin criteria by their hash to detect drift, and hash the output that a role is judged on."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from kenning.model.errors import WindowError
from kenning.model.identity import sha256
from kenning.model.windows import Criterion, Role
from kenning.operation import operation
from kenning.windows.acts import Act, acting, check_new
from kenning.windows.partition import Partition
from kenning.workspace.workspace import Workspace


class CriterionResult(NamedTuple):
    criterion_id: str
    label: str
    region: str
    signature: str
    #: Its region no longer has the text that was pinned.
    drifted: bool


@operation("window criterion pin", "window", effect="adds", served="write")
def criterion_pin(
    workspace: Workspace, region: str, *, criterion_id: str | None = None, label: str | None = None
) -> CriterionResult:
    """Pin a region's text as the standard by which a role is judged. A change then stops the role.

    Args:
        region: The region, best a reference region.
        criterion_id: The name to give when binding that role. By default, the region's.
        label: What it measures.
    """
    with acting(workspace, "criterion.pin", region=region, host_only=True) as act:
        act.check_unsealed("pin a criterion")
        name = criterion_id or act.partition.region(region).name
        check_new("criterion", name, name in act.partition.criteria)
        return _pin(act, Criterion(act.window.id, name, label or name, region, ""))


@operation("window criterion repin", "window", served="write")
def criterion_repin(workspace: Workspace, criterion_id: str) -> CriterionResult:
    """Accept a criterion's changed text, before the seal. Verdicts under the old text lapse.

    Args:
        criterion_id: The criterion.
    """
    with acting(workspace, "criterion.repin", host_only=True) as act:
        act.check_unsealed("repin a criterion")
        return _pin(act, act.partition.criterion(criterion_id))


def _pin(act: Act, criterion: Criterion) -> CriterionResult:
    act.partition.region(criterion.region)
    regions = regions_of(act.partition, criterion)
    if not any(map(act.partition.entries, regions)):
        message = f"region {criterion.region} is empty"
        raise WindowError("criterion_violation", message, hint="Write the criterion first.")
    criterion = criterion._replace(pinned_hash=hash_of(act.partition, regions))
    act.put(criterion)
    act.detail["criterion"] = criterion.name
    return pinned(act.partition, criterion)


def pinned(partition: Partition, criterion: Criterion) -> CriterionResult:
    has_drifted = hash_of(partition, regions_of(partition, criterion)) != criterion.pinned_hash
    about = (criterion.name, criterion.label, criterion.region)
    return CriterionResult(*about, criterion.pinned_hash, has_drifted)


def regions_of(partition: Partition, criterion: Criterion) -> list[str]:
    return list(partition.subtree(criterion.region, bridged=True))


def standard_for(partition: Partition, role: Role) -> Criterion | None:
    """Return the role's criterion, if any. Raises if its text has changed since it was pinned."""
    if role.criterion is None:
        return None
    criterion = partition.criterion(role.criterion)
    if pinned(partition, criterion).drifted:
        raise WindowError(
            "criterion_violation",
            f"criterion {criterion.name} has changed since it was pinned",
            hint="Restore its text. Before the seal, the host can also use `criterion repin`.",
        )
    return criterion


def output_hash(partition: Partition, role: Role) -> str:
    return hash_of(partition, partition.published(role))


def hash_of(partition: Partition, regions: Iterable[str]) -> str:
    texts = [(name, entry.key, entry.text) for name in regions for entry in partition.entries(name)]
    return sha256(json.dumps(texts).encode())
