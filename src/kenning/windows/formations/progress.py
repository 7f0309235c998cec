"""Work out how far a started formation has got: which roles are due, and how each may end."""

from collections.abc import Collection, Sequence
from typing import Any

from kenning.model.errors import WindowCode, WindowError
from kenning.model.windows import Role, TerminalState, Verdict
from kenning.store.windows import events
from kenning.windows.formations.definitions import MOST_ROUNDS, Formation
from kenning.windows.partition import Partition
from kenning.windows.verdicts import check_files_unchanged, is_current, verdicts_on

#: The type of the ledger's event that holds the `schedule_of` a window's formation.
START = "window.start"
SUBMIT = "window.submit"


def schedule_of(formation: Formation) -> dict[str, Any]:
    """Describe a formation's order of work. Roles in one step don't wait for each other."""
    roles, depths = formation.roles, dict[str, int]()
    for name in formation.order:
        above = (depths[source] + 1 for source in roles[name].reads if source in roles)
        depths[name] = max(above, default=0)
    steps = [
        [name for name in depths if depths[name] == depth] for depth in sorted({*depths.values()})
    ]
    judged = [name for name in roles if formation.judges_of(name)]
    are_rivals = len({roles[name].agent for name in judged}) == 1 and all(
        other in roles[name].never for name in judged for other in judged if other != name
    )
    return {"steps": steps, "rounds": formation.rounds, "rivals": are_rivals}


class Progress:
    """The state of a window that `window start` made."""

    def __init__(self, partition: Partition) -> None:
        self._partition = partition
        found = events(partition.view, partition.window.id, types=[START], refused=False, limit=1)
        if not found:
            raise WindowError(
                "policy_violation",
                f"window {partition.window.name} wasn't made by `window start`",
                hint="Use `window render`, `region write`, `verdict submit` and `scope tick`.",
            )
        self._schedule: dict[str, Any] = dict(found[0].detail)
        self._steps: list[list[str]] = self._schedule["steps"]
        #: As in the formation's `FileAccess`.
        self.quotable: dict[str, list[str]] = self._schedule.get("quotable", {})
        self.roles = [partition.role(name) for step in self._steps for name in step]

    def makers_of(self, judge: Role) -> list[Role]:
        return [role for role in self.roles if judge.name in role.judges]

    def sources_of(self, role: Role) -> list[Role]:
        """The roles of earlier steps whose output it reads."""
        place = next(number for number, step in enumerate(self._steps) if role.name in step)
        earlier = (self._partition.role(name) for step in self._steps[:place] for name in step)
        reads = self._partition.reach(role).reads
        return [source for source in earlier if not reads.keys().isdisjoint(source.exposes)]

    def check_ready(self, role: Role) -> None:
        """Refuse a role whose sources have yet to do their part."""
        due = self._due()
        if waiting := [source.name for source in self.sources_of(role) if source.name in due]:
            raise WindowError(
                "policy_violation",
                f"role {role.name} waits for {', '.join(waiting)}",
                hint=f"Stop, and tell the host to dispatch {', '.join(waiting)} first.",
            )

    def endings(self, *, is_stopped: bool) -> dict[str, TerminalState]:
        """Say how each role ends. Unless the run `is_stopped`, refuse while it can go on."""
        verdicts = {role.name: self._current(role) for role in self.roles if role.judges}
        endings: dict[str, TerminalState] = {}
        for role in self.roles:
            given = verdicts.get(role.name)
            if given is None:
                endings[role.name] = "no_op"
            elif len(given) == len(role.judges) and all(verdict.passed for verdict in given):
                endings[role.name] = "success"
            else:
                is_last_round = role.ticks + 1 == role.max_iterations
                endings[role.name] = "exhausted" if is_last_round else "blocked"
        if not is_stopped:
            self._check_done(verdicts, endings)
        return endings

    def has_succeeded(self, endings: Collection[TerminalState]) -> bool:
        """Whether all judged work has passed. Among rivals, one pass is enough."""
        has_failure = "blocked" in endings or "exhausted" in endings
        return "success" in endings and (self._schedule["rivals"] or not has_failure)

    def refusal(
        self, code: WindowCode, message: str, first: Collection[str], **details: object
    ) -> WindowError:
        """Refuse to finish, and name the roles to dispatch: `first`, and all that follow them."""
        due = self._due(first)
        steps = [[name for name in step if name in due] for step in self._steps]
        order = ", then ".join(" and ".join(step) for step in steps if step)
        return WindowError(
            code,
            message,
            hint=f"Dispatch {order}, each with its own prompt as before, and finish again."
            " Or end the run as it stands, with stop.",
            details={"next": [step for step in steps if step], **details},
        )

    def _check_done(
        self, verdicts: dict[str, list[Verdict]], endings: dict[str, TerminalState]
    ) -> None:
        if due := self._due():
            raise self.refusal("policy_violation", f"there is work left for {', '.join(due)}", due)
        for maker in self.roles:
            given = {verdict.judge for verdict in verdicts.get(maker.name, ())}
            if absent := [judge for judge in maker.judges if judge not in given]:
                try:
                    check_files_unchanged(self._partition, verdicts_on(self._partition, maker))
                except WindowError as error:
                    details = dict(error.details or {})
                    raise self.refusal(error.code, error.message, absent, **details) from None
                message = f"{maker.name} has no verdict from {', '.join(absent)}"
                raise self.refusal("verdict_violation", message, absent)
        failed = [name for name, ending in endings.items() if ending == "blocked"]
        if failed and not self.has_succeeded(endings.values()):
            against = (verdict for name in failed for verdict in verdicts[name])
            reasons = [verdict.reason for verdict in against if not verdict.passed]
            message = f"the work of {', '.join(failed)} has failed"
            raise self.refusal("verdict_violation", message, failed, reasons=reasons)
        if short := [role.name for role in self.roles if self._lacks_a_round(role)]:
            message = f"this formation takes {self._schedule['rounds']} rounds"
            raise self.refusal("policy_violation", message, short)

    def _current(self, maker: Role) -> list[Verdict]:
        verdicts = verdicts_on(self._partition, maker)
        return [verdict for verdict in verdicts if is_current(self._partition, verdict)]

    def _due(self, first: Collection[str] = ()) -> Sequence[str]:
        """List the roles that haven't published since their sources, or whose sources are due."""
        written = {role.name: self._written_at(role) for role in self.roles}
        due: list[str] = []
        for role in self.roles:
            sources = [source.name for source in self.sources_of(role)]
            is_behind = any(name in due or written[name] > written[role.name] for name in sources)
            if is_behind or role.name in first or not written[role.name]:
                due.append(role.name)
        return due

    def _written_at(self, role: Role) -> int:
        entries = (entry for name in role.exposes for entry in self._partition.entries(name))
        return max((entry.used for entry in entries), default=0)

    def _lacks_a_round(self, role: Role) -> bool:
        rounds = self._schedule["rounds"]
        if rounds == 1 or self.makers_of(role):
            return False
        view = self._partition.view
        submitted = events(
            view, role.window, role=role.name, types=[SUBMIT], refused=False, limit=MOST_ROUNDS
        )
        return bool(len(submitted) < rounds)
