"""`task`: a small list of what is still to do."""

from collections.abc import Iterable
from typing import Annotated, Literal, NamedTuple

from kenning.commit.change import canonical, change
from kenning.model.entities import Task
from kenning.model.errors import ConflictError, InvalidError, NotFoundError
from kenning.model.identity import now, sha256
from kenning.model.limits import MAX_STATEMENT_CHARACTERS, check_not_blank
from kenning.operation import CliOption, Words, operation
from kenning.text.printable import one_line
from kenning.workspace.workspace import Workspace

IfVersion = Annotated[str | None, CliOption(metavar="VERSION", also=("--expected-version",))]


class ListedTask(NamedTuple):
    id: int
    title: str
    status: str
    version: str
    created_at: str
    updated_at: str
    note: str | None = None


class TaskResult(NamedTuple):
    task: ListedTask


class TaskListResult(NamedTuple):
    tasks: list[ListedTask]
    #: It changes with any task, listed or not.
    version: str


def _line(task: ListedTask) -> str:
    box = "[x]" if task.status == "done" else "[ ]"
    line = f"{task.id:>3} {box} {one_line(task.title, 200)}  ({task.version})"
    return f"{line}\n        {one_line(task.note, 400)}" if task.note else line


def _reply_text(reply: TaskResult) -> str:
    return _line(reply.task)


def _list_text(reply: TaskListResult) -> str:
    return "\n".join(map(_line, reply.tasks)) or "No tasks. `kenning task add` makes one."


@operation("task add", "write", text=_reply_text, is_located=False, served="write", searches=False)
def task_add(
    workspace: Workspace, title: Words, *, note: str | None = None, if_version: IfVersion = None
) -> TaskResult:
    """Add a task.

    Args:
        title: What is to be done.
        note: More about it.
        if_version: Add it only if the whole list still has this version, from `task list`.
    """
    view, time = workspace.view, now()
    if if_version is not None and if_version != _version(view.find(Task, "id")):
        raise _stale("the task list", if_version)
    task = Task(view.next_number(Task), title.strip(), "open", time, time, note or None)
    return _commit(workspace, "task_add", None, task)


@operation("task edit", "write", text=_reply_text, is_located=False, served="write", searches=False)
def task_edit(
    workspace: Workspace,
    id: int,
    *,
    title: str | None = None,
    note: str | None = None,
    reopen: bool = False,
    if_version: IfVersion = None,
) -> TaskResult:
    """Reword a task, or open it again.

    Args:
        id: The task's number.
        title: Its new title.
        note: Its new note. An empty one removes it.
        reopen: It isn't done after all.
        if_version: Write only if the task still has this version.
    """
    if title is None and note is None and not reopen:
        raise InvalidError("invalid_input", "give --title, --note or --reopen")
    old = _find(workspace, id, if_version)
    task = old._replace(
        title=old.title if title is None else title.strip(),
        note=old.note if note is None else note or None,
        status="open" if reopen else old.status,
    )
    return _commit(workspace, "task_edit", old, task)


@operation(
    "task finish", "write", text=_reply_text, is_located=False, served="write", searches=False
)
def task_finish(workspace: Workspace, id: int, *, if_version: IfVersion = None) -> TaskResult:
    """Mark a task as done.

    Args:
        id: The task's number.
        if_version: Write only if the task still has this version.
    """
    old = _find(workspace, id, if_version)
    return _commit(workspace, "task_finish", old, old._replace(status="done"))


@operation("task list", "read", text=_list_text, is_located=False, served="read")
def task_list(
    workspace: Workspace, *, status: Literal["open", "done", "all"] = "open"
) -> TaskListResult:
    """List tasks, oldest first.

    Args:
        status: Which of them.
    """
    tasks = workspace.view.find(Task, "id")
    listed = [_listed(task) for task in tasks if status in ("all", task.status)]
    return TaskListResult(listed, _version(tasks))


def _version(tasks: Iterable[Task]) -> str:
    return sha256("\n".join(map(canonical, tasks)).encode())[:12]


def _listed(task: Task) -> ListedTask:
    return ListedTask(**task._asdict(), version=_version([task]))


def _find(workspace: Workspace, id: int, version: str | None) -> Task:
    task = workspace.view.get(Task, id)
    if task is None:
        hint = "See `kenning task list --status all`."
        raise NotFoundError("task_not_found", f"there is no task {id}", hint=hint)
    if version not in (None, _version([task])):
        raise _stale(f"task {id}", version)
    return task


def _stale(name: str, version: str | None) -> ConflictError:
    return ConflictError(
        "entity_conflict",
        f"{name} has changed since version {version}",
        hint="Read it again with `kenning task list --status all`.",
    )


def _commit(workspace: Workspace, action: str, old: Task | None, task: Task) -> TaskResult:
    check_not_blank("the title", task.title)
    if len(task.title) + len(task.note or "") > MAX_STATEMENT_CHARACTERS:
        message = f"a task may have {MAX_STATEMENT_CHARACTERS:,} characters"
        raise InvalidError("input_too_large", message, hint="Put long text in a page.")
    if task != old:
        task = task._replace(updated_at=now())
        workspace.commit(action, str(task.id), [change(old, task)])
    return TaskResult(_listed(task))
