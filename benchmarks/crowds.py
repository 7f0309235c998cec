"""Crowds.

Sixteen processes are released together in a folder that has no store, and write without a pause for
a minute. Six run commands, each starting with `init`. Four are conversations that fire hooks, three
drive an MCP server each, and three are editors that save page files. Commands and servers raise one
counter with `--if-version`. Commands also append to one page, to whose file an editor appends too.

Afterwards every acknowledged fact, line and save must be in the store, the counter must equal the
raises, each turn must have been captured once, and `doctor` must pass. No command, tool or hook may
have shown an error, other than a refused `--if-version`. A hook that is ended at its deadline
leaves its turns to the next, and is counted apart.
"""

import argparse
import importlib
import itertools
import json
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from multiprocessing.synchronize import Barrier
from pathlib import Path
from typing import NamedTuple

from measuring import KENNING, Inputs, MissingInputError
from mishaps import command
from ordeals import BrokenPromiseError, check_mirrors, reply, require, stored, write
from reporting import table

from kenning.interfaces.hooks import hook_command as hook
from kenning.interfaces.hooks import journal
from kenning.model.conversation import read_turns
from kenning.model.entities import Fact, Page, Source
from kenning.model.identity import now
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

WIKI = Path(".kenning/wiki")
_EDITORS_PAUSE_SECONDS = 0.2
_REFUSAL = "has changed since version"
_LATE = "the hook ran out of time"
_TOKEN = re.compile(r"\b(?:fact|line|save|turn)x\d+x\d+\b")


class Record(NamedTuple):
    """What one process was told."""

    #: Words that must be in the store, and `raise` for each raise of the counter.
    acknowledged: list[str]
    errors: list[str]


#: Given its number, it gets ready, and then does one round of writes at each `next`.
Member = Callable[[int, Record], Iterator[None]]


def _attempt(record: Record, token: str, *argv: object) -> None:
    outcome = command(*argv)
    if outcome.status == 0:
        record.acknowledged.append(token)
    elif token != "raise" or _REFUSAL not in outcome.err:
        record.errors.append(outcome.err)


def _counter() -> tuple[int, str] | None:
    with Workspace(Caller(os.getcwd())) as workspace, workspace.database.reading():
        if page := workspace.live.first(Page, key="counter"):
            return int(workspace.live.content(page.content_hash).split()[-1]), page.content_hash
    return None


def commands(number: int, record: Record) -> Iterator[None]:
    yield
    reply("init")
    for key, text in (("counter", "0"), ("shared", "# Shared")):
        outcome = command("create", key, "--content", text)
        require(outcome.status == 0 or "exists" in outcome.err, outcome.err)
    for turn in itertools.count():
        fact, line = f"factx{number}x{turn}", f"linex{number}x{turn}"
        _attempt(record, fact, "remember", f"Someone saw {fact}.")
        block = json.dumps({"$header": "Shared", "content": line})
        _attempt(record, line, "update", "-k", "shared", "--append", block)
        count, version = _counter()
        _attempt(
            record, "raise", "update", "-k", "counter", "-c", count + 1, "--if-version", version
        )
        yield


def tools(number: int, record: Record) -> Iterator[None]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([KENNING, "serve"], text=True, bufsize=1, **pipes) as server:

        def send(method: str, **fields: object) -> None:
            print(json.dumps({"jsonrpc": "2.0", "method": method, **fields}), file=server.stdin)

        def call(token: str, name: str, **arguments: object) -> None:
            send("tools/call", id=1, params={"name": name, "arguments": arguments})
            result = json.loads(server.stdout.readline())["result"]
            if not result.get("isError"):
                record.acknowledged.append(token)
            elif token != "raise" or _REFUSAL not in str(result):
                record.errors.append(str(result))

        client = {"name": "crowd", "version": "1"}
        greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        send("initialize", id=0, params=greeting)
        server.stdout.readline()
        send("notifications/initialized")
        yield
        _wait_for(Path(".kenning/wiki"))
        for turn in itertools.count():
            fact = f"factx{number}x{turn}"
            call(fact, "remember", text=f"Someone saw {fact}.")
            if counter := _counter():
                call(
                    "raise",
                    "page_put",
                    slug="counter",
                    body=f"{counter[0] + 1}\n",
                    if_version=counter[1],
                )
            yield


def _fire(number: int, event: str, **fields: object) -> str | None:
    """The fault that `doctor` would now show for this conversation, if there is one."""
    started = now()
    content = {"hook_event_name": event, "session_id": f"s{number}", "cwd": os.getcwd()}
    content |= {"transcript_path": str(_transcript(number)), **fields}
    with tempfile.TemporaryFile("w+") as given, tempfile.TemporaryFile("w+") as said:
        json.dump(content, given)
        given.seek(0)
        if (pid := os.fork()) == 0:
            for target, file in enumerate((given, said, said)):
                os.dup2(file.fileno(), target)
            sys.stdin, sys.stdout = open(0), open(1, "w")  # noqa: SIM115
            os._exit(hook.main(["hook", "--host", "claude"]))
        require(os.waitpid(pid, 0)[1] == 0, "a hook failed")
    location = journal.store_for(os.getcwd())
    fault = location and journal.last(location, "error")
    is_own = fault and (fault.conversation, fault.event) == (f"s{number}", event)
    return fault.summary if is_own and fault.at >= started else None


def _transcript(number: int) -> Path:
    return Path.home() / f"s{number}.jsonl"


def conversation(number: int, record: Record) -> Iterator[None]:
    yield
    for turn in itertools.count():
        token = f"turnx{number}x{turn}"
        shown = [_fire(number, "UserPromptSubmit", prompt=f"Who saw factx0x{turn}?")]
        row = {"type": "user", "uuid": token, "sessionId": f"s{number}", "cwd": os.getcwd()}
        row |= {"timestamp": "2026-01-05T10:00:00.000Z"}
        with _transcript(number).open("a") as file:
            print(
                json.dumps(row | {"message": {"role": "user", "content": f"Look at {token}."}}),
                file=file,
            )
        record.acknowledged.append(token)
        shown.append(_fire(number, "Stop"))
        record.errors.extend(filter(None, shown))
        yield


def editor(number: int, record: Record) -> Iterator[None]:
    """One saves in place, one by rename, and one appends to the page that the others write."""
    yield
    way, own, text = number % 3, WIKI / f"editor-{number}.md", ""
    _wait_for(WIKI / ("shared.md" if way == 2 else "index.md"))
    for turn in itertools.count():
        token = f"savex{number}x{turn}"
        text += f"{token}\n"
        if way == 0:
            own.write_text(text)
        elif way == 1:
            write(f"{own}~", text)
            os.replace(f"{own}~", own)
        else:
            with open(WIKI / "shared.md", "a") as file:
                file.write(f"\n{token}\n")
        record.acknowledged.append(token)
        time.sleep(_EDITORS_PAUSE_SECONDS)
        yield


def _wait_for(path: Path) -> None:
    deadline = time.monotonic() + 120
    while not path.exists():
        require(time.monotonic() < deadline, f"{path} never came")
        time.sleep(0.01)


MEMBERS: list[Member] = [*[commands] * 6, *[conversation] * 4, *[tools] * 3, *[editor] * 3]


def _take_part(number: int, start: Barrier, seconds: float) -> None:
    record = Record([], [])
    rounds = MEMBERS[number](number, record)
    try:
        next(rounds)
        start.wait(300)
        end = time.monotonic() + seconds
        for _ in rounds:
            if time.monotonic() > end:
                break
    except Exception as error:
        record.errors.append(repr(error))
    rounds.close()
    (Path.home() / f"record-{number}").write_text(json.dumps(record))


def _tokens_in_store() -> Counter[str]:
    with Workspace(Caller(os.getcwd())) as workspace:
        live = workspace.live
        texts = [each.statement for each in live.find(Fact)]
        texts += [live.content(each.content_hash).decode() for each in live.find(Page)]
        for source in live.find(Source):
            texts += [turn.text for turn in read_turns(live.content(source.content_hash))]
    return Counter(_TOKEN.findall("\n".join(texts)))


def _capture_the_rest(said: set[str]) -> None:
    """A hook that runs out of time leaves its turns to the next."""
    for _ in range(5):
        for number in {int(token.split("x")[1]) for token in said - _tokens_in_store().keys()}:
            _fire(number, "Stop")


def crowd(home: Path, seconds: float) -> dict:
    os.environ.clear()
    os.environ.update(HOME=str(home), PATH=os.defpath, KENNING_BACKUP="off")
    (home / "rehearsal").mkdir()
    os.chdir(home / "rehearsal")
    list(itertools.islice(commands(0, Record([], [])), 2))  # so that a fork has little to import
    for name in ("on_stop", "handlers", "on_prompt", "hook_request"):
        importlib.import_module(f"kenning.interfaces.hooks.{name}")
    (home / "project").mkdir()
    os.chdir(home / "project")
    forking = multiprocessing.get_context("fork")
    start = forking.Barrier(len(MEMBERS))
    processes = [
        forking.Process(target=_take_part, args=(number, start, seconds))
        for number in range(len(MEMBERS))
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    records = [Record(*json.loads((home / f"record-{n}").read_text())) for n in range(len(MEMBERS))]
    tokens = [token for each in records for token in each.acknowledged]
    errors = [error for each in records for error in each.errors]
    reply("status")
    _capture_the_rest({token for token in tokens if token.startswith("turn")})
    held = _tokens_in_store()
    lost = [token for token in tokens if token != "raise" and not held[token]]
    lost += ["raise"] * abs(tokens.count("raise") - _counter()[0])
    errors += [
        f"{token} was captured twice"
        for token in held
        if token.startswith("turn") and held[token] > 1
    ]
    try:
        check_mirrors(stored())
    except BrokenPromiseError as error:
        errors.append(str(error))
    late = errors.count(_LATE)
    errors = [each for each in errors if each != _LATE]
    return {
        "acknowledged": _by_kind(tokens),
        "lost": _by_kind(lost),
        "errors": errors,
        "late": late,
    }


def _by_kind(tokens: list[str]) -> Counter[str]:
    return Counter(token.partition("x")[0] for token in tokens)


def figures(inputs: Inputs) -> Iterator[str]:
    if sys.platform != "linux":
        raise MissingInputError("it needs Linux")
    done = subprocess.run([sys.executable, __file__], stdout=subprocess.PIPE, check=True)
    result = json.loads(done.stdout)
    names = {
        "fact": "Facts",
        "line": "Appended lines",
        "raise": "Raises of the counter",
        "save": "Editors' saves",
        "turn": "Turns",
    }
    rows = [
        [name, *(f"{result[column].get(kind, 0):,}" for column in ("acknowledged", "lost"))]
        for kind, name in names.items()
    ]
    yield table(["Write", "Acknowledged", "Lost"], rows)
    yield (
        f"Errors and failed checks: {len(result['errors'])}."
        f" Hooks that were ended at their deadline: {result['late']}."
    )
    print(*result["errors"], sep="\n", file=sys.stderr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Print what came of one crowd, as JSON.")
    parser.add_argument("--seconds", type=float, default=60)
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(crowd(Path(folder).resolve(), parser.parse_args().seconds)))
