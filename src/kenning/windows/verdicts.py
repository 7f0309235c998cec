"""Submit and check verdicts. One holds only for the output and the files that its judge read."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from kenning.model.errors import WindowError
from kenning.model.gate import GateTie
from kenning.model.identity import now
from kenning.model.windows import Criterion, Role, Verdict, VerificationPolicy
from kenning.operation import operation
from kenning.store.windows import LedgerEvent, events
from kenning.text.encoding import storable
from kenning.windows.acts import Act, acting
from kenning.windows.criteria import output_hash, regions_of, standard_for
from kenning.windows.disjointness import IDENTITY, REMEDIES, WindowDisjointnessResult, disjointness
from kenning.windows.judged_files import bind_files, changed_files, files_refusal
from kenning.windows.partition import Partition
from kenning.workspace.workspace import Workspace

_MOST_FILES_SHOWN = 20
_UNATTRIBUTED = (
    "The gate did not attribute this verdict: it came with the judge's handle,"
    " which the host has seen too."
)


def _attributed_agent(act: Act, maker: str, verdict: str) -> str | None:
    """Return the agent that the gate saw submit this verdict, and use up that sighting.

    The host has seen every handle, so only the gate can tell who was behind one.
    """
    for tie in act.view.find(GateTie, window=act.window.id, role=act.as_role().name):
        if tie.announced in ((maker, verdict), (verdict,)):  # `window judge` needn't name a maker
            act.put(tie._replace(announced=()))
            return tie.agent
    return None


class VerdictSubmitResult(NamedTuple):
    maker: str
    judge: str
    passed: bool
    reason: str | None
    output_hash: str
    criterion_hash: str | None
    #: All five rules held.
    earned: bool
    #: The output, the criterion and the files are still those that were judged.
    current: bool
    #: The gate saw it come from the judge's own subagent.
    attributed: bool
    #: Its event in the ledger.
    seq: int
    agent: str | None = None
    caveat: str | None = None
    #: The hash of the snapshot of the project's files. Without one, it is about no file.
    files_hash: str | None = None
    #: The first of its files that have changed since.
    changed_files: list[str] | None = None


@operation("window verdict submit", "window", effect="adds", served="write")
def verdict_submit(
    workspace: Workspace,
    maker: str,
    verdict: Literal["pass", "fail"],
    *,
    reason: str | None = None,
    role: str | None = None,
) -> VerdictSubmitResult:
    """As a judge, pass or fail what another role has published. Read it, and its criterion, first.

    Args:
        maker: The role whose work it is.
        verdict: It replaces your earlier one, and lapses if the work or its files change.
        reason: Why. The maker sees this.
        role: Refuse the call unless the handle is this role's.
    """
    with acting(workspace, "verdict.submit", needs_files=lambda act: act.actor) as act:
        partition, judge = act.partition, act.as_role(role)
        judged = partition.role(maker)
        apart = disjointness(partition, judged, judge)
        _check_standing(partition, judged, apart)
        criterion = standard_for(partition, judged)
        check_has_read(partition, judge, judged, criterion)
        given = Verdict(
            act.window.id,
            maker,
            judge.name,
            verdict == "pass",
            reason,
            output_hash(partition, judged),
            criterion.pinned_hash if criterion else None,
            apart.disjoint,
            act.seq,
            now(),
            _attributed_agent(act, maker, verdict),
            files=bind_files(partition, judged, judge),
        )
        if earlier := act.view.get(Verdict, given.id):
            act.detail |= voided(partition, [earlier])
        act.put(given)
        shown = verdict_shown(partition, given)
        act.detail |= {
            "maker": maker,
            "passed": given.passed,
            "earned": given.is_earned,
            "attributed": shown.attributed,
        }
        return shown


def policy_for(partition: Partition, role: Role) -> VerificationPolicy:
    harness = partition.harness_of(role)
    return harness.verification_policy if harness else "disjoint"


def _check_standing(partition: Partition, maker: Role, apart: WindowDisjointnessResult) -> None:
    is_strict = policy_for(partition, maker) == "disjoint"
    if IDENTITY in apart.failed or (is_strict and apart.failed):
        raise WindowError(
            "disjointness_violation",
            f"role {apart.judge} can't judge {maker.name}: {apart.reason}",
            hint=REMEDIES[apart.failed[0]],
            details={"failed": apart.failed},
        )
    if maker.judges and apart.judge not in maker.judges:
        raise WindowError(
            "harness_violation",
            f"role {apart.judge} is not among the judges of {maker.name}",
            hint=f"Leave the verdict to {' or '.join(maker.judges)}.",
        )


def check_has_read(
    partition: Partition, judge: Role, maker: Role, criterion: Criterion | None
) -> None:
    """Require that the judge has read the output and the criterion as they now stand."""
    published = partition.published(maker)
    if not any(map(partition.entries, published)):
        raise WindowError(
            "verdict_violation",
            f"role {maker.name} has published nothing",
            hint=f"It must first write to {' or '.join(maker.exposes)}."
            if maker.exposes
            else "A role that is to be judged must be bound with `exposes`.",
        )
    tops = [*maker.exposes, *([criterion.region] if criterion else [])]
    seen = {read.region: read.revision for read in judge.seen}
    for name in [*published, *(regions_of(partition, criterion) if criterion else [])]:
        if partition.entries(name) and seen.get(name) != partition.regions[name].revision:
            raise WindowError(
                "verdict_violation",
                f"role {judge.name} hasn't read all of {', '.join(tops)} as it now stands",
                hint="Read it whole, with `window render` or `region read`, and then judge it.",
            )


def verdicts_on(partition: Partition, maker: Role) -> list[Verdict]:
    return partition.view.find(Verdict, "seq", window=maker.window, maker=maker.name)


def is_current(partition: Partition, verdict: Verdict) -> bool:
    return _is_on_this_text(partition, verdict) and not _changed(partition, verdict)


def _changed(partition: Partition, verdict: Verdict) -> list[str]:
    if partition.window.status == "closed":  # it is a record of how things stood then
        closings = events(partition.view, verdict.window, types=["window.close"], refused=False)
        return voided_in(closings).get(verdict.seq, [])
    return changed_files(partition, partition.role(verdict.maker), verdict.files)


def voided(partition: Partition, verdicts: Iterable[Verdict]) -> dict[str, object]:
    """Give an event's detail that records the changed files of the verdicts that it ends.

    They can't be worked out later, once the verdict is replaced or its window is closed.
    """
    shown = (verdict_shown(partition, verdict) for verdict in verdicts)
    found = {str(verdict.seq): verdict.changed_files for verdict in shown if verdict.changed_files}
    return {"voided": found} if found else {}


def voided_in(ledger: Iterable[LedgerEvent]) -> dict[int, list[str]]:
    """Map each verdict that these events record as void, by its own event, to its changed files."""
    records = (event.detail.get("voided") for event in ledger)
    return {
        int(seq): names
        for record in records
        if isinstance(record, dict)
        for seq, names in record.items()
    }


def check_files_unchanged(partition: Partition, verdicts: Iterable[Verdict]) -> None:
    """Refuse, with the files' names, if they are all that voids one of these verdicts."""
    for verdict in verdicts:
        if _is_on_this_text(partition, verdict) and (names := _changed(partition, verdict)):
            raise files_refusal(
                "verdict_violation",
                f"the verdict of {verdict.judge} on {verdict.maker} is void, as files have changed",
                names,
                f"Have {verdict.judge} read the work again and give a new verdict, or put the"
                " files back as they were.",
            )


def _is_on_this_text(partition: Partition, verdict: Verdict) -> bool:
    maker = partition.role(verdict.maker)
    standard = partition.criterion(maker.criterion).pinned_hash if maker.criterion else None
    return (verdict.output_hash, verdict.criterion_hash) == (
        output_hash(partition, maker),
        standard,
    )


def passing(partition: Partition, maker: Role) -> list[Verdict]:
    """List the verdicts that pass the current output. Raises if any judge has failed it."""
    current = [
        verdict for verdict in verdicts_on(partition, maker) if is_current(partition, verdict)
    ]
    if against := next((verdict for verdict in current if not verdict.passed), None):
        raise WindowError(
            "verdict_violation",
            f"role {against.judge} has failed the output of {maker.name}",
            hint="Revise it, and have it judged again. `window inspect` shows the reason.",
            details={"judge": against.judge},
        )
    return current


def earned(partition: Partition, maker: Role) -> Verdict:
    """Return the verdict that earns `success`: disjoint, and accepted on the current output."""
    standard_for(partition, maker)
    found = [verdict for verdict in passing(partition, maker) if verdict.is_earned]
    if not found:
        check_files_unchanged(partition, verdicts_on(partition, maker))
    if not found or maker.accepted_hash != output_hash(partition, maker):
        raise WindowError(
            "policy_violation",
            f"role {maker.name} hasn't earned success: no tick was accepted on a disjoint judge's"
            " verdict on its present output",
            hint="Get that verdict and tick with verified, or end as no_op, blocked, stalled or"
            " exhausted.",
        )
    if names := changed_files(partition, maker, maker.accepted_files):
        message = f"files have changed since the last accepted tick of {maker.name}"
        raise files_refusal("policy_violation", message, names, "Tick with verified again.")
    return found[-1]


def verdict_shown(partition: Partition, verdict: Verdict) -> VerdictSubmitResult:
    # Without the files at hand, it is shown by its text alone. It then earns nothing.
    changed = _changed(partition, verdict) if partition.files else []
    return VerdictSubmitResult(
        verdict.maker,
        verdict.judge,
        verdict.passed,
        verdict.reason,
        verdict.output_hash,
        verdict.criterion_hash,
        verdict.is_earned,
        _is_on_this_text(partition, verdict) and not changed,
        verdict.agent is not None,
        verdict.seq,
        verdict.agent,
        _UNATTRIBUTED if verdict.agent is None else None,
        verdict.files.snapshot if verdict.files else None,
        list(map(storable, changed[:_MOST_FILES_SHOWN])) or None,
    )
