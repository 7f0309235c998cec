"""Citations that follow the code.

A project is checked out at one commit, and up to 600 of its functions, methods and types, drawn at
random, are cited by their lines. The checkout then moves to a later commit, and each citation is
checked. The judge is the language's own parser, which shares nothing with kenning's: Python's
`ast`, the TypeScript compiler, `go/parser` and `syn`. A definition is unchanged if one with the
same full name and syntax tree stands in its file or, where that file no longer has the name, in a
file that didn't have it before. All others have changed, the deleted ones too. The judge ignores
comments, so an edited comment, which kenning flags, counts against kenning.

The first span of httpx renames every module. kenning was tuned on the spans of Python, TypeScript
and Go, and not on Rust's. Speed is the median of 15 processes, in two worktrees of one store.

The repositories are in `repositories/` under `--sets`. The TypeScript judge needs Node with the
`typescript` package on `NODE_PATH`, and the others need `go` and `cargo`.
"""

import ast
import json
import os
import random
import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from measuring import KENNING, Inputs, MissingInputError, empty_project, in_turns, measure, typical
from recorded import git
from reporting import duration, ratios, table, times

from kenning import KenningError, Memory
from kenning.sources.citing import Citer
from kenning.sources.freshness import FreshnessChecker
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

JUDGES = Path(__file__).with_name("judges")
SAMPLE = 600
STALE = 20


class Span(NamedTuple):
    repository: str
    language: str
    patterns: tuple[str, ...]
    first: str
    last: str


class Definition(NamedTuple):
    path: str
    name: str
    lines: tuple[int, int]
    tree: str


SPANS = [
    Span("encode/httpx", "Python", ("*.py",), "fe86c0c4b4c6", "5829ecb648f4"),
    Span("encode/httpx", "Python", ("*.py",), "fa7661b30603", "83c81aa9b8ef"),
    Span("EntityProcess/agentv", "TypeScript", ("*.ts", "*.tsx"), "5a2435264a04", "ea3ce9db58be"),
    Span("entireio/cli", "Go", ("*.go",), "a9516df9e3eb", "f446dcfc09fd"),
    Span("iwe-org/iwe", "Rust", ("*.rs",), "e10cb405e189", "95e9a79abd24"),
]


def python_definitions(folder: Path, paths: list[str]) -> Iterator[Definition]:
    def within(path: str, body: list[ast.stmt], prefix: str) -> Iterator[Definition]:
        for node in body:
            if isinstance(node, ast.ClassDef):
                yield from within(path, node.body, f"{prefix}{node.name}.")
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                lines = node.lineno, node.end_lineno
                yield Definition(path, prefix + node.name, lines, ast.dump(node))

    for path in paths:
        with suppress(SyntaxError):
            yield from within(path, ast.parse((folder / path).read_bytes()).body, "")


def definitions(span: Span, folder: Path) -> list[Definition]:
    paths = git(folder, "ls-files", "--", *span.patterns).splitlines()
    if span.language == "Python":
        return list(python_definitions(folder, paths))
    command = {
        "TypeScript": ["node", JUDGES / "definitions.js"],
        "Go": ["go", "run", "-C", JUDGES, "definitions.go"],
        "Rust": ["cargo", "run", "--quiet", "--manifest-path", JUDGES / "Cargo.toml"],
    }[span.language]
    if not shutil.which(command[0]):
        raise MissingInputError(f"the judge of {span.language} needs {command[0]} on PATH")
    given = "".join(f"{folder / path}\n" for path in paths)
    built = {"CARGO_TARGET_DIR": f"{tempfile.gettempdir()}/kenning-judge"}
    output = subprocess.check_output(command, input=given, encoding="utf-8", env=os.environ | built)
    rows = map(json.loads, filter(None, output.split("\n")))
    return [
        Definition(Path(path).relative_to(folder).as_posix(), name, tuple(lines), tree)
        for path, name, lines, tree in rows
    ]


def heirs(before: list[Definition], after: list[Definition]) -> dict[Definition, list[Definition]]:
    """Map each definition to those that are the same at the later commit."""
    known = {(old.path, old.name) for old in before}
    by_name = defaultdict(list)
    for new in after:
        by_name[new.name].append(new)
    found = {}
    for old in before:
        namesakes = [new for new in by_name[old.name] if new.path == old.path]
        namesakes = namesakes or [new for new in by_name[old.name] if new[:2] not in known]
        found[old] = [new for new in namesakes if new.tree == old.tree]
    return found


def check_out(inputs: Inputs, span: Span, project: Path) -> None:
    """Borrow the repository's objects but none of its refs, and check out the first commit."""
    source = inputs.sets and inputs.sets / "repositories" / span.repository
    if not (source and source.exists()):
        raise MissingInputError(f"--sets must name a folder with repositories/{span.repository}")
    objects = git(source, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    git(project, "init", "--quiet")
    (project / ".git/objects/info/alternates").write_text(f"{objects}\n")
    git(project, "checkout", "--quiet", "--detach", span.first)


def accuracy(inputs: Inputs, span: Span) -> list[str]:
    with empty_project() as project:
        check_out(inputs, span, project)
        before = definitions(span, project)
        cited = {}
        with Workspace(Caller(str(project))) as workspace, workspace.writing():
            citer = Citer(workspace)
            for old in random.Random(0).sample(before, min(SAMPLE, len(before))):
                with suppress(KenningError):  # its file seems to hold a secret
                    [cited[old]] = citer.cite_lines(old.path, old.lines)
            workspace.commit("add", "cited", citer.intake.changes)
        git(project, "checkout", "--quiet", "--detach", span.last)
        same = heirs(before, definitions(span, project))
        with Workspace(Caller(str(project))) as workspace:
            checker = FreshnessChecker(workspace.view, workspace.location)
            started = time.process_time() + sum(os.times()[2:4])
            followed = {old: checker.check(citation) for old, citation in cited.items()}
            seconds = time.process_time() + sum(os.times()[2:4]) - started
        dates = [git(project, "log", "-1", "--format=%cs", commit) for commit in span[3:]]
    is_fresh = {old: check.freshness in ("current", "moved") for old, check in followed.items()}
    unchanged = [old for old in cited if same[old]]
    inputs.keep_replies(
        {"cited": old[:3], "heirs": [new[:3] for new in same[old]], "found": check.citation.place}
        for old, check in followed.items()
        if is_fresh[old] != bool(same[old])
    )
    return [
        f"{span.repository} ({span.language})",
        " to ".join(dates),
        rate([not is_fresh[old] for old in unchanged]),
        rate([not is_fresh[old] for old in unchanged if same[old][0].path != old.path]),
        rate([is_fresh[old] for old in cited if not same[old]]),
        duration(seconds / len(cited)),
    ]


def rate(faults: list[bool]) -> str:
    return f"{sum(faults) / len(faults):.1%} ({sum(faults)} of {len(faults)})" if faults else "none"


def speed(inputs: Inputs, span: Span) -> str:
    """Time `recall` in two worktrees of one store, of which only the later has stale evidence."""
    with empty_project() as project:
        check_out(inputs, span, project)
        later = project.with_name("later")
        git(project, "worktree", "add", "--quiet", "--detach", later, span.last)
        before = definitions(span, project)
        same = heirs(before, definitions(span, later))
        changed = [old for old in before if not same[old]]
        memory = Memory.open(project)
        for old in random.Random(0).sample(changed, STALE):
            place = f"{old.path}:{old.lines[0]}-{old.lines[1]}"
            memory.remember(f"The audit covers {old.name} in {old.path}", cite=[place])
        command = [KENNING, "--json", "recall", "audit", "--budget", "0", "--limit", STALE]
        first = measure(command, later)
        states = [item.get("freshness") for item in json.loads(first.output)["items"]]
        assert len(states) == STALE and set(states) <= {"changed", "missing"}, states
        work = {folder: lambda _, at=folder: measure(command, at) for folder in (project, later)}
        fresh, stale = map(typical, in_turns(work, inputs.rounds or 15).values())
    rows = [
        ["None stale", times(fresh), ""],
        ["All stale, the first time", times(first), ratios(first, fresh)],
        ["All stale, afterwards", times(stale), ratios(stale, fresh)],
    ]
    return table([f"`recall` of {STALE} facts in {span.repository}", "Time (CPU)", "Ratio"], rows)


def figures(inputs: Inputs) -> Iterator[str]:
    header = ["Project", "Commits of", "Unchanged, but flagged", "Of those in another file"]
    header += ["Changed, but fresh", "CPU for each, the first time"]
    wanted = [span for span in SPANS if inputs.wants(f"{span.repository} {span.first}")]
    yield table(header, [accuracy(inputs, span) for span in wanted])
    if inputs.wants("speed"):
        yield speed(inputs, SPANS[0])
