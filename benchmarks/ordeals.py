"""The commands that are interrupted, the stores that they start from, and what must hold after.

Everything here works on the project in the current folder.
"""

import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from mishaps import command

from kenning.model.entities import Fact, Page, Proposal, Source
from kenning.model.identity import sha256
from kenning.store import log
from kenning.workspace.caller import Caller
from kenning.workspace.discovery import project_location
from kenning.workspace.location import SHARED_NAMES
from kenning.workspace.workspace import Workspace

#: Every document has this word, so one search lists what the index holds.
MARK = "heron"
ACKNOWLEDGED = "The osprey deploys on Tuesdays."
SECRET = "quillfeather-7731"

State = frozenset[tuple[object, ...]]


class BrokenPromiseError(Exception):
    pass


def require(is_kept: object, problem: object) -> None:
    if not is_kept:
        raise BrokenPromiseError(problem)


def reply(*argv: object) -> dict:
    outcome = command(*argv)
    require(outcome.status == 0, f"{argv} failed: {outcome.err or outcome.out}")
    return json.loads(outcome.out)


def write(name: str, text: str) -> None:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def _write_documents(folder: str, count: int, words: str = "") -> None:
    for number in range(count):
        write(
            f"{folder}/{number}.md", f"# {folder} {number}\n\nThe {MARK} {number} waits. {words}\n"
        )


def _put(key: str, words: str, *flags: str) -> None:
    write("body.txt", f"# {key}\n\nThe {MARK} {words}. See [[{key}]].\n")
    about = ["--summary", f"About {key}", "--provenance", "agent-observed"]
    reply(*flags, "page", "put", key, "--file", "body.txt", *about)


def _furnish() -> None:
    reply("init")
    _write_documents("old", 2)
    reply("add", "old")
    for key in ("kept", "changed", "removed"):
        _put(key, "was here first")


def _before_add() -> None:
    _furnish()
    _write_documents("new", 12)


def _before_rename(files: int) -> None:
    write("notes/hub.md", f"# Hub\n\nThe {MARK} nests here.\n")
    for number in range(1, files):
        write(f"notes/{number % 10}/{number}.md", f"# Note {number}\n\nSee [the hub](../hub.md).\n")
    reply("init", "--pages", "notes")


def _change_pages(*flags: str) -> None:
    for key in ("changed", "added", "added-too"):
        _put(key, "came later", *flags)
    reply(*flags, "page", "remove", "removed")
    reply(*flags, "remember", f"The {MARK} fishes at dawn.")


def _before_commit() -> None:
    _furnish()
    reply("changeset", "begin", "draft")
    _change_pages("--changeset", "draft")


def _before_consolidate() -> None:
    _furnish()
    for tool in ("pip", "yarn", "make", "curl", "rebase", "sudo"):
        turn = {"id": "1", "role": "user", "text": f"Never use {tool} in this repo."}
        write(f"chats/{tool}.jsonl", json.dumps(turn | {"ts": "2026-01-05T10:00:00Z"}) + "\n")
    reply("add", "chats")


def _before_erase() -> None:
    _furnish()
    _write_documents("leaks", 2, f"It knows {SECRET}.")
    reply("add", "leaks")
    _put("changed", f"knows {SECRET}")
    reply("remember", f"The {MARK} has the code {SECRET}.")


def _before_restore() -> None:
    _furnish()
    reply("checkpoint", "create", "earlier")
    _change_pages()
    _write_documents("new", 2)
    reply("add", "new")


def _before_move() -> None:
    _before_commit()
    reply("checkpoint", "create", "earlier")
    reply("erase", "--text", SECRET, "--yes")
    reply("config", "set", "retention.versions_days", "3650")
    reply("backup")


def put_store_in_tree() -> None:
    """Lay the store out as the first release did."""
    store, tree = private_folder(), Path(".kenning")
    (store / "private.toml").rename(store / "config.toml")
    for name in (store / "project.json", tree / ".id", tree / ".gitignore"):
        name.unlink()
    shutil.rmtree(store / "kept", ignore_errors=True)
    shutil.copytree(store, tree, dirs_exist_ok=True)
    shutil.rmtree(store)


def private_folder() -> Path:
    return Path(project_location(os.getcwd()).folder)


def check_moved() -> None:
    left = {path.name for path in Path(".kenning").iterdir()} - {*SHARED_NAMES, ".id", ".gitignore"}
    require(not left, f"{left} stayed in the tree")
    require(len(reply("store", "list")["stores"]) == 1, "there is a second store")
    require(reply("backup", "list")["backups"], "the backup is lost")
    require(reply("checkpoint", "list")["checkpoints"], "the checkpoint is lost")
    require(reply("erasure", "list")["erasures"], "the erasure is lost")
    require(reply("config", "show")["settings"].get("retention"), "a setting is lost")


class Ordeal(NamedTuple):
    name: str
    prepare: Callable[[], None]
    argv: tuple[str, ...]
    #: It commits in batches, each of which is whole or absent.
    has_batches: bool = False
    #: The store starts in the work tree, and the command moves it: within a disk, or to another.
    move: Literal["within", "across"] | None = None


def ordeals(renamed_files: int) -> list[Ordeal]:
    return [
        Ordeal("add", _before_add, ("add", "new"), has_batches=True),
        Ordeal("rename", lambda: _before_rename(renamed_files), ("rename", "hub", "moved/nest")),
        Ordeal(
            "changeset commit",
            _before_commit,
            ("changeset", "commit", "draft", "--allow-lint-issues", "--reason", "a trial"),
        ),
        Ordeal("consolidate", _before_consolidate, ("consolidate",), has_batches=True),
        Ordeal("erase", _before_erase, ("erase", "--text", SECRET, "--yes")),
        Ordeal("checkpoint restore", _before_restore, ("checkpoint", "restore", "earlier")),
        Ordeal("index rebuild", _furnish, ("maintenance", "reindex")),
        Ordeal("move", _before_move, ("remember", f"The {MARK} has moved."), move="within"),
        Ordeal("move across", _before_move, ("remember", f"The {MARK} has moved."), move="across"),
    ]


def stored() -> State:
    """What the store holds, less times and random ids. No mirror catches up for this."""
    with Workspace(Caller(os.getcwd())) as workspace:
        live = workspace.live
        return frozenset(
            [
                *(("page", each.key, each.content_hash) for each in live.find(Page)),
                *(("source", each.origin, each.content_hash) for each in live.find(Source)),
                *(("fact", each.statement, each.status) for each in live.find(Fact)),
                *(
                    ("proposal", each.statement, len(each.citations))
                    for each in live.find(Proposal)
                ),
                *(("draft", each.intent.target) for each in log.open_drafts(live.database)),
            ]
        )


def found() -> list[str]:
    items = reply("recall", MARK, "--budget", 0, "--limit", 100)["items"]
    return sorted(item["text"] for item in items)


def check_mirrors(state: State) -> None:
    """By `doctor`, and by reading the files. A command has run since the mishap."""
    diagnosis = json.loads(command("doctor").out)
    # The last fault of a hook is a note on the past, and says nothing about the store.
    failed = [
        each for each in diagnosis["checks"] if not each["ok"] and each["name"] != "last error"
    ]
    require(not failed, failed)
    folder = Path("notes" if os.path.isdir("notes") else ".kenning/wiki")
    files = {
        ("page", str(path.relative_to(folder).with_suffix("")), sha256(path.read_bytes()))
        for path in folder.rglob("*.md")
        if path.stem not in ("index", "log", "overview")
    }
    pages = {each for each in state if each[0] == "page"}
    require(files == pages, f"files and pages differ at {sorted(files ^ pages)[:4]}")
    require(not (litter := list(folder.rglob(".kenning-*"))), f"{litter} was left among the pages")


def check_erased() -> None:
    for path in (*Path(".kenning").rglob("*"), *private_folder().rglob("*")):
        is_there = path.is_file() and SECRET.partition("-")[0].encode() in path.read_bytes()
        require(not is_there, f"{path} still holds what was erased")
