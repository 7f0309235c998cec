"""`doctor`: run the checks of the store, its mirrors and the hosts, in order of dependence."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from kenning.admin.backup import check_backup
from kenning.admin.mirror_checks import MIRROR_CHECKS, REPAIR, check_repair
from kenning.admin.models import check_meaning
from kenning.admin.store_checks import (
    RESTORE,
    check_citations,
    check_erasures,
    check_log,
    check_rows,
    check_secrets,
    check_settings,
    check_store,
    check_texts,
)
from kenning.admin.sync_checks import check_sync
from kenning.interfaces.agents.host_checks import check_hooks, check_hosts
from kenning.model.check import Check
from kenning.model.errors import KenningError, io_error
from kenning.operation import operation
from kenning.workspace.workspace import Workspace

#: A function that raises is a failed check, named for what follows `check_`.
_Checker = Callable[[Workspace], Iterable[Check]]

_OF_THE_STORE: list[_Checker] = [check_log, check_texts, check_rows]
#: These rely on the store and its settings, so they wait until both are sound.
_ON_THE_STORE: list[_Checker] = [
    check_citations,
    check_secrets,
    *MIRROR_CHECKS,
    check_meaning,
    check_backup,
    check_sync,
]


class DoctorResult(NamedTuple):
    ok: bool
    checks: list[Check]


def _text(diagnosis: DoctorResult) -> str:
    width = max(len(check.name) for check in diagnosis.checks)
    lines = []
    for check in diagnosis.checks:
        lines.append(f"{'ok' if check.ok else 'FAIL':4}  {check.name:{width}}  {check.detail}")
        if check.remedy and not check.ok:
            lines.append(f"{'':4}  {'':{width}}  {check.remedy}")
    return "\n".join(lines)


@operation(
    "doctor",
    "setup",
    text=_text,
    fails=lambda diagnosis: not diagnosis.ok,
    is_located=False,
    takes_draft=False,
    effect="reads",
    writes_with=["repair"],
    runs_on_client=True,
)
def doctor(workspace: Workspace, *, repair: bool = False) -> DoctorResult:
    """Check the store, its mirrors, the hooks and each host, and say how to mend what is wrong.

    It never changes the store. The exit status is 1 if anything is wrong.

    Args:
        repair: First build the mirrors again from the store, unless the store itself is damaged.
    """
    checks = _run(workspace, [check_store])
    is_here = workspace.server is None  # a server's store is checked on the server
    if is_here and checks[0].ok:
        checks += _run(workspace, [*_OF_THE_STORE, check_settings])
    if is_here and all(check.ok for check in checks):
        repairs = [check_repair] if repair else []
        checks += _run(workspace, [*repairs, check_erasures, *_ON_THE_STORE])
    # Without the store and its settings, the hooks' check would only repeat why.
    is_readable = all(check.ok for check in checks if check.name in ("store", "settings"))
    checks += _run(workspace, [check_hooks, check_hosts] if is_readable else [check_hosts])
    return DoctorResult(all(check.ok for check in checks), checks)


def _run(workspace: Workspace, checkers: Sequence[_Checker]) -> list[Check]:
    checks: list[Check] = []
    for done, checker in enumerate(checkers):
        name = checker.__name__.removeprefix("check_").replace("_", " ")
        workspace.caller.progress(done, len(checkers), f"checking the {name}")
        try:
            checks += checker(workspace)
        except (KenningError, OSError) as raised:
            error = io_error(raised) if isinstance(raised, OSError) else raised
            is_damage = error.code == "corrupt_store"  # whose hint is to run this command
            remedy = REPAIR if checker in MIRROR_CHECKS else RESTORE if is_damage else None
            hint = None if is_damage else error.hint
            checks.append(Check(name, False, error.message, hint or remedy))
    return checks
