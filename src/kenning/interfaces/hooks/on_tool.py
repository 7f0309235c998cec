"""Around a command or an edit, give what is known of it, past fixes of its error, and lint
problems.
"""

import os
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from itertools import islice

from kenning.interfaces.hooks.briefing import Briefing
from kenning.interfaces.hooks.host_events import HookEvent, can_speak_before_tools
from kenning.interfaces.hooks.page_files import text_at
from kenning.interfaces.hooks.recalled_items import ItemPresenter
from kenning.mirrors.index.index_schema import Shape
from kenning.model.codec import dig
from kenning.model.entities import Page
from kenning.model.identity import now
from kenning.recall.injections import InjectedItem, Injection, Injections, Reason
from kenning.recall.items import Item
from kenning.sources.transcripts.rows import row_of, string, text_in
from kenning.sources.transcripts.tools import call_of, status_among, status_in, without_status
from kenning.text.encoding import storable
from kenning.text.fences import fenced, without_own_words
from kenning.text.printable import both_ends, one_line
from kenning.workspace.searching import Opened

_MOST_ITEMS = 3
_MOST_PRECEDENTS = 2
_MOST_FILES = 10
_MOST_PROBLEMS = 15
_END_CHARACTERS = 10_000
_COPILOT_STATUS = r"<[^<>\n]* with exit code (-?\d{1,10})>\s*\Z"
_WRITTEN_DOWN = (Shape.FACT, Shape.PAGE)


def advise_on_tool(briefing: Briefing, *, is_done: bool) -> None:
    event = briefing.event
    if briefing.earlier and briefing.earlier[-1].is_compacted and not briefing.earlier[-1].given:
        from kenning.interfaces.hooks.standing_rules import bring_up_to_date

        bring_up_to_date(briefing)  # the context was compacted in the middle of this turn
    call = call_of(None, event.tool, event.arguments)
    if call is None:
        return
    command = storable(call.command or "")
    named = (storable(string(file)) for file in call.files[:_MOST_FILES])
    files = [briefing.workspace.path(file.strip()) for file in named if file.strip()]
    if is_done and command and (error := _error_of(event)):
        _add_past_fixes(briefing, error)
    if is_done and not briefing.workspace.caller.remote_caller:
        for file in files:
            _add_page_problems(briefing, file)
    if not is_done or not can_speak_before_tools(event.host):
        _add_what_is_known(briefing, command, files)
    _add_problems_of_other_writes(briefing, files if is_done else [], is_done=is_done)


def _add_what_is_known(briefing: Briefing, command: str, files: list[str]) -> None:
    presenter = ItemPresenter(briefing, command or " ".join(files))
    for opened in presenter.searchable():
        if command and opened.store is briefing.workspace:
            _add_lessons(briefing, opened, command)
        found = _about_command(opened, command) if command else _about_files(opened, files)
        shown = filter(partial(presenter.may_show, opened.store), found)
        _show(briefing, presenter, islice(shown, _MOST_ITEMS), "command" if command else "file")
        if files and opened.store is briefing.workspace:
            from kenning.interfaces.hooks.before_edit import add_decisions

            add_decisions(briefing, presenter, opened, files)


def _add_lessons(briefing: Briefing, opened: Opened, command: str) -> None:
    if opened.searcher.frequency("shape", int(Shape.FAILURE)) > 1:
        from kenning.interfaces.hooks.command_lessons import add_lessons_about

        add_lessons_about(briefing, opened, command)


def _about_command(opened: Opened, command: str) -> list[Item]:
    from kenning.recall.command_facts import facts_about_command

    return facts_about_command(opened, command)


def _about_files(opened: Opened, files: list[str]) -> Iterator[Item]:
    from kenning.recall.file_history import facts_about_folders, items_about_file

    for file in files:
        yield from items_about_file(opened, file, shapes=_WRITTEN_DOWN)
        yield from facts_about_folders(opened, file)


def _show(
    briefing: Briefing, presenter: ItemPresenter, items: Iterable[Item], reason: Reason
) -> None:
    """Show items unless a tool hook has. So a rule from the start is repeated where it applies."""
    earlier = (injection for injection in briefing.earlier if injection.moment.endswith("-tool"))
    presenter.show(items, reason, earlier)


def _error_of(event: HookEvent) -> str | None:
    """What a command printed, if it failed."""
    from kenning.sources.error_output import tells_of_failure

    fields = row_of(event.response)
    names = ("llmContent", "output", "stdout", "stderr", "error")
    parts = [*map(fields.get, names), dig(fields, "error", "message")]
    output = "\n".join(filter(None, map(string, parts))) or text_in(event.response, "text")
    output = both_ends(output, _END_CHARACTERS)
    status = status_among(fields, "exit_code", "exitCode")
    status = status_in(output) if status is None else status
    if event.host == "copilot" and (ending := re.search(_COPILOT_STATUS, output)):
        output, status = output[: ending.start()], int(ending[1])
    if status is None and event.host in (
        "codex",
        "copilot",
    ):  # they may give the output alone
        status = tells_of_failure(output)
    has_failed = event.has_failed or status or fields.get("error")
    return storable(without_own_words(without_status(output))) if has_failed else None


def _add_past_fixes(briefing: Briefing, error: str) -> None:
    from kenning.recall.past_failures import what_followed
    from kenning.recall.query import parse_query
    from kenning.recall.relevance import relevant
    from kenning.sources.error_output import error_lines

    presenter = ItemPresenter(briefing, error)
    for opened in presenter.searchable():
        may_show = partial(presenter.may_show, opened.store)
        precedents = (
            precedent.item for precedent in what_followed(opened, error, 3 * _MOST_PRECEDENTS)
        )
        question = parse_query("\n".join(error_lines(error)), opened.searcher)
        written = relevant(opened, question, may_show, _WRITTEN_DOWN)
        found = [*written[:_MOST_ITEMS], *islice(filter(may_show, precedents), _MOST_PRECEDENTS)]
        _show(briefing, presenter, found, "error")


def _add_problems_of_other_writes(briefing: Briefing, told: list[str], *, is_done: bool) -> None:
    """Report problems in pages that shell commands have written, by asking the folder.

    This runs before a tool too, since not every host reports a command that has succeeded.
    """
    from kenning.pages.edited import keys_edited_since

    workspace, event = briefing.workspace, briefing.event
    looks = [injection.at for injection in briefing.earlier if injection.moment.endswith("-tool")]
    since = looks[-1] if looks else next((injection.at for injection in briefing.earlier), None)
    if since is None or workspace.caller.remote_caller or workspace.caller.role:
        return  # a role mustn't learn of pages that it wasn't granted
    looked_at = now()
    keys = keys_edited_since(workspace, datetime.fromisoformat(since).timestamp())
    told_keys = {_key_of(briefing, file) for file in told}
    keys = [key for key in keys if key not in told_keys]
    for key in keys[:_MOST_FILES]:
        _add_page_problems(briefing, workspace.folder.path_of(key), "after a recent write")
    if len(keys) > _MOST_FILES:
        briefing.add(f"{len(keys) - _MOST_FILES} more page(s) have changed: see `kenning lint`.")
    if keys and not briefing.given:  # or they would be read again at every call
        moment = "after-tool" if is_done else "before-tool"
        look = Injection(looked_at, event.host, moment, event.agent, False, ())
        Injections(workspace.location).append(event.conversation, look)


def _add_page_problems(briefing: Briefing, file: str, when: str = "after this edit") -> None:
    workspace = briefing.workspace
    key = _key_of(briefing, file) if file.endswith((".md", ".mdx")) else None
    if key is None or (text := text_at(workspace, file)) is None:
        return
    from kenning.pages.lint.located import file_problems

    if problems := file_problems(workspace, key, text):
        lines = [one_line(problem, 300) for problem in problems[:_MOST_PROBLEMS]]
        if more := len(problems) - len(lines):
            lines.append(f"and {more} more: see `kenning lint`")
        page = workspace.view.first(Page, key=key)
        given = InjectedItem(
            "page", page.id if page else "new", workspace.location.scope, "problem"
        )
        label = f"[page {one_line(key, 300)} | problems {when}]"
        briefing.add(f"{label}\n{fenced(chr(10).join(lines))}", given)


def _key_of(briefing: Briefing, file: str) -> str | None:
    """The key that a Markdown file has, or will have once it is absorbed."""
    from kenning.mirrors.scanning import is_left_out

    workspace = briefing.workspace
    top, path = os.path.realpath(workspace.folder.path) + os.sep, os.path.realpath(file)
    key = workspace.conventions.key_of_file(path.removeprefix(top).replace(os.sep, "/"))
    if key is None or not path.startswith(top) or "/." in f"/{key}":
        return None
    return None if workspace.adopted and is_left_out(key, workspace.local) else key
