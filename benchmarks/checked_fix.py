"""A checked fix.

After `setup claude --windows`, the real Claude Code follows a scripted model through a one-line fix
with the compact tools. It loads the skill, a maker edits the file, and a checker reads it, is
denied an edit of its own, and passes it. The host then finishes, and proposes the fact.

The tokens are o200k_base's, counted in the client's requests. Each text is counted once, although a
model reads its context again at every turn, and each subagent gets the schemas too. Left out are
Claude Code's own prompt, tools and wrapping of a subagent's reply, and the reading and editing of
the file. Its tool search is off, so that it sends every schema. With that on, an agent loads only
those that it needs, by one more call.

Then a project of made-up source files, each 4 KB and without Git, is taken through the same calls
in Python, to time what binding a verdict to its files costs.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from measuring import KENNING, Inputs, MissingInputError, empty_project
from reporting import duration, table
from rs_bpe.bpe import openai

from kenning import Memory
from kenning.interfaces.agents.skills import WINDOWS_SKILL, skill_text

sys.path.append(str(Path(__file__).parent.parent))
from tests.clients import checked_fix
from tests.clients.hosts import PROGRAMS, Claude, isolation

PREFIX = "mcp__kenning__"
SIZES = (1_000, 50_000)


def tokens(*values: object) -> int:
    texts = (value if isinstance(value, str) else json.dumps(value) for value in values)
    return sum(map(openai.o200k_base().count, texts))


def played() -> checked_fix.Played:
    if not ((PROGRAMS / "claude").exists() and isolation()):
        raise MissingInputError("needs unshare, and: npm install --prefix tests/clients")
    with empty_project() as project:
        environment = {"HOME": str(project.parent), "PATH": os.defpath}
        environment |= {name: os.environ[name] for name in ("KENNING_HOME", "KENNING_BACKUP")}
        for command in (
            ["git", "init"],
            [KENNING, "setup", "claude", "--windows", "--yes", "--no-model"],
        ):
            subprocess.run(command, cwd=project, env=environment, capture_output=True, check=True)
        claude = Claude(project.parent, project)
        claude.variables = claude.variables | {"ENABLE_TOOL_SEARCH": "false"}
        return checked_fix.play(claude)


def tokens_table() -> str:
    run = played()
    assert run.finish["outcome"] == "success" and run.finish["attributed"], run.finish
    schemas = [tool for tool in run.last["host"].body["tools"] if tool["name"].startswith(PREFIX)]
    compact = [tool for tool in schemas if "context_window" in tool["name"]]
    everyday = [tool for tool in schemas if tool not in compact]
    assert compact and everyday
    exchanges = list(run.exchanges())
    calls = [exchange for exchange in exchanges if exchange[0].startswith(PREFIX)]
    prompts = [arguments for name, arguments, _ in exchanges if name == "Agent"]
    denials = [result for _, _, result in exchanges if "kenning gate" in result]
    parts = {
        "Schemas of the compact tools": (len(compact), tokens(*compact)),
        "Schemas of the everyday tools": (len(everyday), tokens(*everyday)),
        "The skill": (1, tokens(skill_text(WINDOWS_SKILL))),
        "Calls to kenning, with their results": (len(calls), sum(tokens(*call) for call in calls)),
        "Dispatches": (len(prompts), tokens(*prompts)),
        "The gate's denials": (len(denials), tokens(*denials)),
    }
    rows = [[name, count, f"{size:,}"] for name, (count, size) in parts.items()]
    total = sum(size for _, size in parts.values())
    return table(["Part", "Count", "Tokens"], [*rows, ["All", "", f"{total:,}"]])


def timed(times: list[str], act: Callable[[], object]) -> object:
    started = time.perf_counter()
    result = act()
    times.append(duration(time.perf_counter() - started))
    return result


def times_in(files: int) -> list[str]:
    times: list[str] = []
    with empty_project() as project:
        for number in range(files):
            path = project / f"package{number // 50}" / f"module{number}.py"
            path.parent.mkdir(exist_ok=True)
            path.write_text(f"value_{number} = 'forty characters, or so'\n" * 100)
            os.utime(path, (0, 0))  # a file that was written just now is read every time
        memory = Memory.open(project)
        started = timed(times, lambda: memory.window_start("Fix it.", formation="maker-checker"))
        maker, checker = (
            memory.using(handle=re.search(r"kwh_\w+", role.prompt)[0]) for role in started.roles
        )
        path.write_text("value = 30\n")
        maker.window_submit("The value is 30.")
        timed(times, checker.window_brief)
        timed(times, lambda: checker.window_judge("pass", reason="It is."))
        timed(times, memory.using(handle=started.handle).window_finish)
    return times


def figures(inputs: Inputs) -> Iterator[str]:
    yield tokens_table()
    rows = [[f"{files:,}", *times_in(files)] for files in SIZES]
    yield table(["Files", "`start`", "The checker's `brief`", "`judge`", "`finish`"], rows)
