"""What the gate keeps in a window: its mode, each role's grants, and who plays each role."""

from kenning.model.records import Literal, NamedTuple

GateMode = Literal["enforce", "observe", "off"]

#: Shell grants for looking at files, which some hosts have no other tool for.
READING_COMMANDS = tuple(
    f"{program} *" for program in ("ls", "cat", "head", "tail", "wc", "nl", "grep", "rg", "sed -n")
)
#: These show files that they don't name, so they are no grant for a role from which any is kept.
READING_GIT_COMMANDS = ("git diff *", "git status *")


class GateSetting(NamedTuple):
    window: str
    mode: GateMode

    @property
    def id(self) -> str:
        return self.window


class GateGrant(NamedTuple):
    """A role's policy. What isn't listed isn't granted, so a role without one has the empty one."""

    window: str
    role: str
    tools: tuple[str, ...] = ()
    read_paths: tuple[str, ...] = ()
    #: These may be read too.
    write_paths: tuple[str, ...] = ()
    web_hosts: tuple[str, ...] = ()
    bash_allow: tuple[str, ...] = ()
    #: Where its relative paths start, itself from the top of the project.
    workdir: str = "."
    note: str = ""

    @property
    def id(self) -> str:
        return f"{self.window}/{self.role}"


class GateTie(NamedTuple):
    """An agent, and the one role that it plays in a window."""

    window: str
    agent: str
    role: str
    #: It has stopped, or the host has dispatched the role again, so another agent may take it.
    is_released: bool = False
    #: The words of the verdict that the gate last let it submit, until that verdict arrives.
    announced: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return f"{self.window}/{self.agent}"
