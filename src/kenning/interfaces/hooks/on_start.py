"""The start of a conversation, of a subagent, or of what is left after a compaction.

The rules take their room first, then what is short, and whole pages get what remains.
"""

from kenning.interfaces.hooks.briefing import Briefing, size_of
from kenning.interfaces.hooks.page_files import text_now
from kenning.interfaces.hooks.standing_rules import bring_up_to_date, has_started
from kenning.markdown.frontmatter import read_front_matter
from kenning.model.conversation import Turn
from kenning.model.entities import Guide, Page, Proposal, Source, Tag
from kenning.model.errors import InvalidError
from kenning.pages.wiki.tags import members_of
from kenning.recall.injections import InjectedItem
from kenning.review.start_text import opening, reminder
from kenning.store import pages
from kenning.store.conversations import latest_on_branch
from kenning.store.facts import standing_rules
from kenning.store.redactions import unmasked_turns_of
from kenning.store.shares import teammate_of
from kenning.text.fences import fenced
from kenning.text.printable import one_line, printable
from kenning.text.secrets import mask_secrets
from kenning.workspace.location import current_branch
from kenning.workspace.workspace import Workspace

#: A conversation that these resume still holds what hooks gave it.
_HOSTS_THAT_REPLAY = ("claude", "codex")

_LONGEST_PURPOSE = 1200
_LONGEST_TURN = 500
#: Only this much of a turn is searched for secrets, since no more is shown.
_MASKED_CHARACTERS = 900
_LONGEST_LABEL = 300
_MOST_FILES = 8
_POLICY_TOKENS = 1200
_FEWEST_POLICY_TOKENS = 40


def open_conversation(briefing: Briefing) -> None:
    event = briefing.event
    if event.cause == "resume" and event.host in _HOSTS_THAT_REPLAY and has_started(briefing):
        bring_up_to_date(briefing)
        return
    briefing.add_rules(
        [(store, fact) for store in briefing.stores() for fact in standing_rules(store.view)]
    )
    with briefing.workspace.database.reading():
        is_role = briefing.workspace.caller.role is not None
        if briefing.workspace.location.scope == "project" and not is_role:
            _add_purpose(briefing)
            _add_waiting_work(briefing)
            _add_last_conversation(briefing)
            _add_policy(briefing)
        _add_autoloaded(briefing)


def _add_purpose(briefing: Briefing) -> None:
    if purpose := briefing.workspace.view.get(Guide, "purpose"):
        text = purpose.text.strip()
        if len(text) > _LONGEST_PURPOSE:
            text = f"{text[:_LONGEST_PURPOSE]}… see `kenning purpose show`"
        given = InjectedItem("guide", "purpose", "project", "purpose")
        briefing.add(f"[the wiki's purpose]\n{fenced(printable(text))}", given)


def _add_waiting_work(briefing: Briefing) -> None:
    workspace, event = briefing.workspace, briefing.event
    if count := workspace.view.count(Proposal, status="pending"):
        briefing.add(f"[inbox | {count} proposal(s) wait for the user: `kenning inbox review`]")
    # A subagent can't ask the user, and would use the reminder up.
    # A server doesn't offer the commands that it speaks of.
    is_able = not event.agent and not workspace.caller.remote_caller
    if is_able and (line := reminder(workspace, event.conversation)):
        briefing.add(f"[backlog | {line}]")


def _add_last_conversation(briefing: Briefing) -> None:
    workspace = briefing.workspace
    branch = current_branch(workspace.location)
    last = latest_on_branch(workspace.view, branch, briefing.event.conversation)
    turns = [
        (source, turn)
        for source in (last.sources if last else ())
        for turn in unmasked_turns_of(workspace.view, source)
        if turn.text
    ]
    asked = [at for at, (_, turn) in enumerate(turns) if turn.role == "user"]
    if last is None or not asked:
        return
    ending = turns[asked[-1] :]
    answers = [(source, turn) for source, turn in ending if turn.role == "assistant"]
    place = f"the last conversation on {last.branch}" if last.branch else "the last conversation"
    if briefing.add(f"[where {one_line(place, _LONGEST_LABEL)} left off | {last.host}]"):
        for source, turn in [ending[0], *answers[-1:]]:
            _add_turn(briefing, last.path, source, turn)
        files = dict.fromkeys(file for _, turn in reversed(turns) for file in turn.files or ())
        if edited := [one_line(file, _LONGEST_LABEL) for file in files][:_MOST_FILES]:
            briefing.add(f"[the files that it edited last]\n{fenced(', '.join(edited))}")


def _add_turn(briefing: Briefing, path: str, source: Source, turn: Turn) -> None:
    label = [f"{path}:{turn.line}", turn.speaker or turn.role, (turn.ts or source.created_at)[:10]]
    opening = turn.text[:_MASKED_CHARACTERS]
    if opening != turn.text:
        opening = opening.rpartition(" ")[0] or opening  # half a secret would go unrecognised
    briefing.add_masked(
        f"[{one_line(' | '.join(label), _LONGEST_LABEL)}]\n"
        + fenced(one_line(mask_secrets(opening), _LONGEST_TURN)),
        InjectedItem("source", str(source.id), "project", "left-off", turn.line),
    )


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
        text = "[pages, from the memory policy | `kenning page show KEY` gives one]\n"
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
