"""Collect and check evidence for a pass. It counts if kenning saw it or another role scored it."""

import hashlib
import os
from typing import Annotated, NamedTuple

from kenning.model.errors import WindowError
from kenning.model.windows import Attestation, EvidenceKind, Harness, Role
from kenning.operation import CliOption, operation
from kenning.windows.access import way_to_read
from kenning.windows.acts import Act, acting, observing
from kenning.windows.criteria import output_hash, standard_for
from kenning.windows.judged_files import as_they_stand, changed_files, named
from kenning.windows.partition import Partition
from kenning.windows.project_files import ProjectFiles
from kenning.windows.verdicts import check_has_read
from kenning.workspace.workspace import Workspace

OBJECTIVE_LEVELS = (1, 2, 3)
_OBJECTIVE_KINDS = ("command", "artifact")


class EvidenceAttestResult(NamedTuple):
    evidence_id: str
    role: str
    kind: EvidenceKind
    subject: str
    witnessed: bool
    output_hash: str
    used: bool
    exit_code: int | None = None
    score: float | None = None
    #: The end of what the command printed. It is shown once, and isn't stored.
    printed: str | None = None


@operation("window evidence attest", "window")
def evidence_attest(
    workspace: Workspace,
    kind: EvidenceKind,
    *,
    role: str | None = None,
    command: str | None = None,
    exit_code: int | None = None,
    artifact: Annotated[str | None, CliOption(metavar="PATH")] = None,
    artifact_sha256: str | None = None,
    score: float | None = None,
    criterion_id: str | None = None,
    approver: str | None = None,
    note: str | None = None,
) -> EvidenceAttestResult:
    """Take evidence on what a role has published. It is good for one tick, while that is unchanged.

    Args:
        kind: command: kenning runs one that the harness declares, with the published text on its
            standard input. artifact: it hashes a file. rubric: a judge's score. human: it asks a
            person.
        role: Whose work it is about. By default, your own.
        command: The declared command's name.
        exit_code: Only report how a command ended. A report meets no evidence policy.
        artifact: The file, within the project.
        artifact_sha256: Only report a file's hash.
        score: The score under the role's criterion.
        criterion_id: Refuse the call unless this is the role's criterion.
        approver: Who approves.
        note: A remark.
    """
    printed = None
    # Others can write while a command runs or a person thinks, so the hash is taken first.
    with observing(workspace, "evidence.attest", host_only=False) as act:
        partition = act.partition
        maker = _subject(act, role)
        blank = (act.window.id, "", maker.name, act.actor, kind, output_hash(partition, maker))
        evidence = Attestation(*blank, False, "", note=note)
        if criterion_id not in (None, maker.criterion):
            message = f"role {maker.name} is not judged by criterion {criterion_id!r}"
            raise WindowError("criterion_violation", message, hint="Leave out criterion_id.")
        work = partition.output(maker)
        evidence = evidence._replace(files=as_they_stand(partition, maker))
        if kind == "command" and exit_code is None:
            evidence, printed = _run(act, maker, evidence, _needed("command", command), work)
        elif kind == "command":
            evidence = evidence._replace(subject=_needed("command", command), exit_code=exit_code)
        elif kind == "artifact" and artifact_sha256 and artifact is None:
            evidence = evidence._replace(result_hash=artifact_sha256[:64])
        elif kind == "artifact":
            evidence = _hashed(workspace, evidence, _needed("artifact", artifact))
        elif kind == "rubric":
            evidence = _scored(act, maker, evidence, score)
        else:
            evidence = _approved(workspace, evidence, _needed("approver", approver), work)
    with acting(workspace, "evidence.attest") as act:
        evidence = evidence._replace(name=f"evidence-{act.seq}")
        act.put(evidence)
        act.detail |= {"evidence": evidence.name, "role": maker.name, "kind": kind}
        act.detail |= {"witnessed": evidence.is_witnessed, "exit_code": evidence.exit_code}
        return attested(evidence)._replace(printed=printed)


def _subject(act: Act, name: str | None) -> Role:
    """Find the role attested. A command may print its output, so the caller must reach that."""
    maker = act.as_role() if name is None else act.partition.role(name)
    if not maker.is_bound:
        message = f"role {maker.name} has ended"
        raise WindowError("attestation_violation", message, hint="Name a role that is bound.")
    for region in maker.exposes:
        way_to_read(act.partition, act.role, region)
    return maker


def _needed(name: str, value: str | None) -> str:
    if not value:
        raise WindowError("bad_argument", f"that kind of evidence needs {name}", hint="Give it.")
    return value


def _run(
    act: Act, maker: Role, evidence: Attestation, name: str, work: str
) -> tuple[Attestation, str]:
    from kenning.windows import evidence_commands

    harness = act.partition.harness_of(maker)
    declared = {command.name: command.value for command in harness.commands} if harness else {}
    if harness is None or name not in declared:
        raise WindowError(
            "harness_violation",
            f"the host has declared no command {name!r} for role {maker.name}",
            hint=f"There are: {', '.join(declared)}."
            if declared
            else "The host declares them with `harness create`, before the seal.",
        )
    folder = act.workspace.location.on_disk(".")
    ran = evidence_commands.run(declared[name], folder, work, harness.timeout_seconds)
    if before := act.partition.files:
        # What the command has added, such as a report, is taken as it left it.
        after = ProjectFiles(act.view, before.location, before.window)
        snapshot = before.keep({**after.now, **before.now})
        evidence = evidence._replace(files=as_they_stand(act.partition, maker, snapshot))
    evidence = evidence._replace(is_witnessed=True, subject=name, exit_code=ran.exit_code)
    return evidence._replace(result_hash=ran.printed_hash, result_bytes=ran.printed_bytes), ran.tail


def _hashed(workspace: Workspace, evidence: Attestation, path: str) -> Attestation:
    real = os.path.realpath(workspace.path(path)) if "\0" not in path else ""
    name = workspace.location.tracked(real) if os.path.isfile(real) else None
    if name is None or os.path.isabs(name):
        message = f"{path} is not a file within the project"
        raise WindowError("attestation_violation", message, hint="Name the file that was made.")
    with open(real, "rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        size = file.tell()
    return evidence._replace(is_witnessed=True, subject=name, result_hash=digest, result_bytes=size)


def _scored(act: Act, maker: Role, evidence: Attestation, score: float | None) -> Attestation:
    criterion = standard_for(act.partition, maker)
    if criterion is None or score is None or not abs(score) < float("inf"):
        raise WindowError(
            "bad_argument",
            "a rubric needs a score, and a role that has a criterion",
            hint="Give score. The host gives criterion_id when it binds the role.",
        )
    scorer = act.role if act.actor != maker.name else None
    if scorer:
        check_has_read(act.partition, scorer, maker, criterion)
    return evidence._replace(is_witnessed=bool(scorer), subject=criterion.name, score=float(score))


def _approved(workspace: Workspace, evidence: Attestation, approver: str, work: str) -> Attestation:
    ask = workspace.caller.ask
    question = f"{work}\n\nDo you, {approver}, approve this work of role {evidence.role}?"
    if ask and ask(question, ["yes", "no"]) != "yes":
        message = f"{approver} did not approve the work"
        raise WindowError("attestation_violation", message, hint="Revise it, and ask again.")
    return evidence._replace(is_witnessed=ask is not None, subject=approver)


def attested(evidence: Attestation) -> EvidenceAttestResult:
    about = (evidence.name, evidence.role, evidence.kind, evidence.subject, evidence.is_witnessed)
    return EvidenceAttestResult(
        *about, evidence.output_hash, evidence.is_used, evidence.exit_code, evidence.score
    )


def spend_evidence(act: Act, role: Role, name: str | None) -> None:
    """Validate the evidence that a passing tick cites, and mark it as used."""
    harness = act.partition.harness_of(role)
    demanding = harness if harness and _demands_evidence(harness, role) else None
    if name is None and demanding is None:
        return
    evidence = act.view.get(Attestation, f"{act.window.id}/{name}")
    if evidence is None or evidence.role != role.name:
        fault: str | None = "it cites none of this role's"
    else:
        fault = _fault(act, role, evidence) or (demanding and _weakness(demanding, evidence))
    if evidence is None or fault:
        names = [command.name for command in harness.commands] if harness else []
        call = f'kind="command", command="{names[0]}"' if names else "kind=..."
        raise WindowError(
            "attestation_violation",
            f"the pass of {role.name} lacks good evidence: {fault}",
            hint=f"Call context_evidence_attest({call}), and tick with its evidence_id.",
        )
    act.put(evidence._replace(is_used=True))


def _demands_evidence(harness: Harness, role: Role) -> bool:
    """Whether a pass needs evidence. A role with no declared level counts as objective."""
    is_objective = role.verification_level in (None, *OBJECTIVE_LEVELS)
    return harness.evidence_policy == "all" or (harness.evidence_policy != "none" and is_objective)


def _fault(act: Act, role: Role, evidence: Attestation) -> str | None:
    if evidence.is_used:
        return "it has been used before"
    if evidence.exit_code:
        return f"the command exited with {evidence.exit_code}"
    if _is_stale(act.workspace, act.partition, role, evidence):
        return "the work has changed since it was taken"
    if names := changed_files(act.partition, role, evidence.files):
        return f"files have changed since it was taken: {named(names)}"
    return None


def _is_stale(
    workspace: Workspace, partition: Partition, role: Role, evidence: Attestation
) -> bool:
    if evidence.kind == "artifact" and evidence.is_witnessed:
        path = workspace.location.on_disk(evidence.subject)
        if not os.path.isfile(path) or _hashed(workspace, evidence, path) != evidence:
            return True
    return evidence.output_hash != output_hash(partition, role)


def _weakness(harness: Harness, evidence: Attestation) -> str | None:
    if not evidence.is_witnessed:
        return "it was only reported"
    if harness.commands and evidence.kind != "command":
        return "the harness declares commands, and one of them must pass"
    if harness.evidence_policy == "objective" and evidence.kind not in _OBJECTIVE_KINDS:
        return "it is an opinion, and the harness wants a command or an artifact"
    return None
