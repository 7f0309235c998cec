"""The start of a conversation, of a subagent, or of what is left after a compaction.

The introduction and the rules take their room first, then what is short, and whole pages get what
remains.
"""

from kenning.interfaces.hooks.briefing import Briefing, size_of
from kenning.interfaces.hooks.command_lessons import add_lessons_and_commands
from kenning.interfaces.hooks.deadline import print_if_cut_short
from kenning.interfaces.hooks.handoff import add_last_task, add_open_tasks
from kenning.interfaces.hooks.host_events import context_reply
from kenning.interfaces.hooks.introduction import introduce_memory
from kenning.interfaces.hooks.page_files import text_now
from kenning.interfaces.hooks.standing_rules import bring_up_to_date, has_started
from kenning.interfaces.hooks.syncing import sync_notices
from kenning.markdown.frontmatter import read_front_matter
from kenning.model.entities import Guide, Page, Tag
from kenning.model.errors import InvalidError
from kenning.pages.wiki.tags import members_of
from kenning.recall.injections import InjectedItem
from kenning.review.start_text import opening
from kenning.store import pages
from kenning.store.facts import standing_rules
from kenning.store.shares import teammate_of
from kenning.store.waiting import count_waiting
from kenning.text.fences import fenced
from kenning.text.printable import one_line, printable
from kenning.workspace.workspace import Workspace

#: A conversation that these resume still holds what hooks gave it.
_HOSTS_THAT_REPLAY = ("claude", "codex")

#: With more confident proposals than this, nobody reviews them, and they are of use as they are.
_MOST_IF_TENDED = 10
_LONGEST_PURPOSE = 1200
_LONGEST_LABEL = 300
_POLICY_TOKENS = 1200
_FEWEST_POLICY_TOKENS = 40


def open_conversation(briefing: Briefing) -> None:
    event = briefing.event
    if event.cause == "resume" and event.host in _HOSTS_THAT_REPLAY and has_started(briefing):
        bring_up_to_date(briefing)
        return
    introduce_memory(briefing)
    briefing.add_rules(
        [(store, fact) for store in briefing.stores() for fact in standing_rules(store.view)]
    )
    if briefing.text:
        print_if_cut_short(context_reply(event, briefing.text))
    with briefing.workspace.database.reading():
        is_role = briefing.workspace.caller.role is not None
        if not (is_role or event.agent):
            for notice in sync_notices(briefing.workspace.location):
                briefing.add(notice)
        if briefing.workspace.location.scope == "project" and not is_role:
            _add_purpose(briefing)
            _add_inbox(briefing)
            add_lessons_and_commands(briefing)
            add_last_task(briefing)
            add_open_tasks(briefing)
            _add_policy(briefing)
        _add_autoloaded(briefing)


def _add_purpose(briefing: Briefing) -> None:
    if purpose := briefing.workspace.view.get(Guide, "purpose"):
        text = purpose.text.strip()
        if len(text) > _LONGEST_PURPOSE:
            text = f"{text[:_LONGEST_PURPOSE]}… see `kenning purpose show`"
        given = InjectedItem("guide", "purpose", "project", "purpose")
        briefing.add(f"[the wiki's purpose]\n{fenced(printable(text))}", given)


def _add_inbox(briefing: Briefing) -> None:
    """Mention what needs a decision, and what is worth one while the inbox is being tended."""
    needed, confident = count_waiting(briefing.workspace.view)
    if count := needed + (confident if confident <= _MOST_IF_TENDED else 0):
        briefing.add(f"[inbox | {count} proposal(s) wait for the user: `kenning inbox review`]")


def _add_policy(briefing: Briefing) -> None:
    workspace = briefing.workspace
    tokens = _POLICY_TOKENS
    while tokens >= _FEWEST_POLICY_TOKENS:
        opened = opening(workspace, tokens)
        if opened.problems:
            hint = "`kenning policy` lists all that is wrong."
            briefing.fault = InvalidError("invalid_policy", "the MEMORY page has faults", hint=hint)
        listed = pages.at_keys(workspace.view, opened.keys)
        gone = [page for page in listed if text_now(workspace, page) is None]
        lines = opened.text.splitlines()
        kept = [line for line in lines if not any(f"({page.key})" in line for page in gone)]
        text = "[pages, from the memory policy | `kenning read KEY` gives one]\n"
        if not kept or briefing.add(text + fenced("\n".join(kept))):
            there = (page for page in listed if page not in gone)
            briefing.given += [InjectedItem("page", page.id, "project", "policy") for page in there]
            return
        tokens //= 2


def _add_autoloaded(briefing: Briefing) -> None:
    """Add the pages of autoloaded tags whole, and name those that don't fit."""
    tags = [(store, tag) for store in briefing.stores() for tag in store.view.find(Tag, "id")]
    tags = [(store, tag) for store, tag in tags if tag.autoload]
    tags.sort(key=lambda pair: -pair[1].autoload_priority)
    loaded: set[str] = set()
    left_out: list[str] = []
    reserved = 2 * _LONGEST_LABEL
    for store, tag in tags:
        characters = tag.autoload_max_chars
        for _, page in members_of(store.view, tag.id)[: tag.autoload_limit]:
            if page.id in loaded or (body := _body(store, page)) is None:
                continue
            loaded.add(page.id)
            teammate = teammate_of(store.view, page)
            shared = f" | shared by {teammate}" if teammate else ""
            label = one_line(f"page {page.key} | tag {tag.id}{shared}", _LONGEST_LABEL)
            text = f"[{label}]\n{fenced(printable(body))}"
            given = InjectedItem("page", page.id, store.location.scope, "autoload")
            has_room = len(body) <= characters and size_of(text) + reserved <= briefing.room
            if has_room and briefing.add(text, given):
                characters -= len(body)
            else:
                left_out.append(page.key)
    if left_out:
        keys = one_line(", ".join(left_out), _LONGEST_LABEL)
        briefing.add(
            f"[{len(left_out)} tagged page(s) didn't fit; see `kenning page show` | {keys}]"
        )


def _body(store: Workspace, page: Page) -> str | None:
    text = text_now(store, page)
    return None if text is None else text[read_front_matter(text).body_start :].strip()
