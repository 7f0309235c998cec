"""What people typed outside their prompts.

The histories are Claude Code and Codex transcripts of four public projects, in `histories/` under
`--sets`. The expected words are taken from the raw rows by the benchmark's own code, which shares
none with the importers. Each counts as found if `recall`, asked for those words with its default
settings, returns them (or 30 in a row) in a turn of the user's. A first `backfill` of each history
is timed against the first release's, in turns, and the times are sums of medians of five runs.
`KENNING_RELEASE` names that release's program.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from measuring import Inputs, MissingInputError, Run, environment, in_turns, measure, typical
from recorded import histories_in
from reporting import duration, table

ROUNDS = 5
#: `recall` shows an excerpt of a long turn, so this many words in a row are enough.
RUN = 30
PROGRAM = Path(sys.executable).with_name("kenning")


def expected(transcript: Path) -> Iterator[tuple[str, str]]:
    """Yield the kind and the words of all that was typed outside a prompt."""
    for line in transcript.read_text("utf-8").split("\n"):
        try:
            row = json.loads(line)
        except ValueError:
            continue
        if row.get("operation") == "enqueue" and row.get("content", "<")[0] not in "{</":
            yield "Messages typed mid-turn", row["content"]
        if isinstance(details := row.get("toolUseResult"), dict):
            yield from (("Answers", answer) for answer in details.get("answers", {}).values())
        if row.get("type") not in ("user", "system") or row.get("isMeta"):
            continue
        content = row.get("message", row).get("content") or ""
        for block in [{"text": content}] if isinstance(content, str) else content:
            if block.get("is_error") and "the user said:\n" in str(block["content"]):
                yield "Reasons for refusals", block["content"].partition("the user said:\n")[2]
            if words := re.search(r"(?s)<command-args>(.+)</command-args>", block.get("text", "")):
                yield "Command arguments", words[1]


def withdrawn(transcript: Path) -> set[str]:
    """The queued messages that were taken back into the editor, and so were never sent."""
    lines = transcript.read_text("utf-8").split("\n")
    return {json.loads(line)["content"] for line in lines if '"operation":"popAll"' in line}


def backfilled(program: Path, history: Path, scratch: Path) -> tuple[Path, Run]:
    """Make a project in which the history took place, and fill its store."""
    project = Path(tempfile.mkdtemp(dir=scratch), "project").resolve()
    transcripts = project.parent / ".claude/projects/history"
    rollouts = project.parent / ".codex/sessions"
    for folder in (project, transcripts, rollouts):
        folder.mkdir(parents=True)
    for path in history.glob("*.jsonl"):
        text = re.sub(r'"cwd": ?"[^"]*"', f'"cwd":"{project}"', path.read_text("utf-8"))
        folder = rollouts if '"session_meta"' in text[:200] else transcripts
        (folder / path.name).write_text(text, "utf-8")
    measure([program, "init"], project)
    return project, measure([program, "backfill"], project)


def is_found(words: str, project: Path) -> bool:
    command = [PROGRAM, "--json", "recall", "--", words]
    done = subprocess.run(command, cwd=project, env=environment(project), capture_output=True)
    items = json.loads(done.stdout)["items"]
    said = " ".join(item["text"] for item in items if item.get("author") == "user")
    said, wanted = " ".join(said.split()), words.split()
    starts = range(max(1, len(wanted) - RUN + 1))
    return any(" ".join(wanted[start : start + RUN]) in said for start in starts)


def figures(inputs: Inputs) -> Iterator[str]:
    histories = [history / "corpus" for history in histories_in(inputs.sets)]
    if "KENNING_RELEASE" not in os.environ:
        raise MissingInputError("KENNING_RELEASE must name the first release's program")
    programs = {"This version": PROGRAM, "The release": Path(os.environ["KENNING_RELEASE"])}
    os.environ["KENNING_BACKUP"] = "off"  # its process would outlast the folder
    os.environ.pop("KENNING_HOME", None)
    wanted, found, seconds, cpu_seconds = Counter(), Counter(), Counter(), Counter()
    for history in histories:
        with tempfile.TemporaryDirectory() as scratch:
            projects = {}

            def run(name: str, history: Path = history, projects: dict = projects) -> Run:
                projects[name], timed = backfilled(programs[name], history, Path(scratch))
                return timed

            work = {name: lambda _, name=name: run(name) for name in programs}
            for name, runs in in_turns(work, ROUNDS).items():
                seconds[name] += typical(runs).seconds
                cpu_seconds[name] += typical(runs).cpu_seconds
            for path in sorted(history.glob("*.jsonl")):
                unsent = withdrawn(path)
                for kind, words in expected(path):
                    if words in unsent:
                        continue
                    wanted[kind] += 1
                    if is_found(words, projects["This version"]):
                        found[kind] += 1
                    else:
                        print(f"missed in {path}: {words[:80]!r}", file=sys.stderr)
    counts = ([kind, wanted[kind], found[kind]] for kind in sorted(wanted))
    yield table(["", "In the histories", "Found by their own words"], counts)
    times = [[name, duration(seconds[name]), duration(cpu_seconds[name])] for name in programs]
    ratios = [
        f"{sums['This version'] / sums['The release']:.2f}" for sums in (seconds, cpu_seconds)
    ]
    yield table(["First `backfill`", "Time", "CPU time"], [*times, ["Ratio", *ratios]])
