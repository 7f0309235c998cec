"""One call against one policy: paths, tools, web hosts and shell commands."""

import os
import shutil
import subprocess
from functools import partial

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from kenning.model.gate import GateGrant
from kenning.windows.gate.confinement import findings
from kenning.windows.gate.path_rules import ProtectedPaths
from kenning.windows.gate.shell import OpaqueError, ShellCommand, steps_of
from kenning.windows.gate.tool_calls import Call

Policy = partial(GateGrant, "window", "role")
OUTSIDE = "path_outside_scope"
OPAQUE = "command_undeterminable"
CONTROL = "gate_control_denied"
POLICY = Policy(
    tools=("Read", "Grep", "Glob", "Edit", "Write", "Bash", "Web*", "mcp__files__*"),
    read_paths=("src", "docs/*.md", "!src/keys/**", "app/[id].tsx"),
    write_paths=("out/**",),
    web_hosts=("example.org", "*.example.net"),
    bash_allow=(
        *(f"{each} *" for each in ("cat", "ls", "grep", "echo", "rm", "cp", "sed", "curl")),
        "git diff *",
        "pytest -q private",
        "make test-*",
        'lint "$(date)" | tee log',
    ),
)


@pytest.fixture
def judge(bare):
    names = "src/a.py src/lib/b.py src/keys/k docs/a.md docs/a.txt private/plan out/x app/[id].tsx"
    for name in [*names.split(), "src-old/a.py", ".kenning/kenning.db", ".claude/settings.json"]:
        bare.write(name, "text")
    (bare.root / "src/link").symlink_to("../private")
    (bare.root / "src/deep").symlink_to("lib/inner")
    (bare.root / "out/dangling").symlink_to("../private/new")
    root = str(bare.root)
    grounds = ProtectedPaths(root, (f"{root}/.kenning",), (f"{root}/.claude/settings.json",))

    def judge(tool, policy=POLICY, **arguments):
        finding = next(findings(Call(tool, arguments, root), policy, grounds), None)
        return finding and finding.reason

    return judge


@pytest.mark.parametrize(
    ("path", "may_read", "may_write"),
    [
        ("src/a.py", True, False),
        ("./src/lib/../a.py", True, False),
        ("docs/a.md", True, False),
        ("app/[id].tsx", True, False),
        ("out/new/file", True, True),
        ("docs/a.txt", False, False),
        ("src-old/a.py", False, False),
        ("src/keys/k", False, False),
        ("src/KEYS/k", False, False),
        ("src/../private/plan", False, False),
        ("src/link/plan", False, False),
        ("src/link/../private/plan", False, False),
        ("src/deep/../../private/plan", False, False),
        ("out/dangling", False, False),
        ("~/notes", False, False),
    ],
)
def test_a_path_is_judged_by_where_it_leads(judge, path, may_read, may_write):
    assert judge("Read", file_path=path) == (None if may_read else OUTSIDE)
    assert judge("Write", file_path=path) == (None if may_write else OUTSIDE)


def test_an_empty_policy_grants_nothing(judge):
    assert judge("Read", Policy(), file_path="src/a.py") == "tool_not_granted"
    assert judge("Read", Policy(tools=("*",)), file_path="src/a.py") == OUTSIDE
    assert judge("Bash", Policy(tools=("*",)), command="true") == "command_not_granted"
    assert judge("ToolSearch", Policy(), query="kenning") is None


def test_no_policy_opens_the_store_or_the_hosts_settings(judge):
    everything = Policy(("*",), write_paths=("/",), bash_allow=("*",))
    assert judge("Write", everything, file_path="private/plan") is None
    assert judge("Read", everything, file_path=".kenning/kenning.db") == CONTROL
    assert judge("Edit", everything, file_path=".claude/settings.json") == CONTROL
    for line in ("cat .kenn*/*", "grep -ra plan .", "grep -ra plan", "rm -r .claude"):
        assert judge("Bash", everything, command=line) == CONTROL


def test_a_search_of_the_whole_project_must_pass_over_the_store(judge, bare):
    everything = Policy(("*",), read_paths=(".",))
    assert judge("Grep", everything, pattern="x") == CONTROL
    bare.git("init")
    assert judge("Grep", everything, pattern="x", glob="**/*.{py,md}") is None
    for glob in ("**/*", ".kenning/wiki/*.md"):
        assert judge("Grep", everything, pattern="x", glob=glob) == CONTROL


def test_relative_paths_start_at_the_workdir(judge):
    policy = Policy(("Read",), read_paths=("lib",), workdir="src")
    assert judge("Read", policy, file_path="src/lib/b.py") is None
    assert judge("Read", policy, file_path="src/a.py") == OUTSIDE


@pytest.mark.parametrize(
    ("tool", "arguments", "reason"),
    [
        ("Grep", {"pattern": "x", "path": "src/lib"}, None),
        ("Glob", {"pattern": "*"}, OUTSIDE),
        ("Grep", {"pattern": "x", "path": "src"}, OUTSIDE),  # it holds what is excluded
        ("Grep", {"pattern": "x", "path": "docs"}, OUTSIDE),  # only some of it is granted
        ("Glob", {"pattern": "src/lib/**/*.py"}, None),
        ("Glob", {"pattern": "../private/*", "path": "out"}, OUTSIDE),
        ("Glob", {"pattern": "*/../../private/*", "path": "out"}, "path_undeterminable"),
        ("Read", {}, "path_undeterminable"),
        ("Read", {"file_path": "src/a\0"}, "path_undeterminable"),
        ("NotebookEdit", {"notebook_path": "src/a.py"}, OUTSIDE),
        ("read_file", {"absolute_path": "src/a.py"}, None),
        ("read", {"filePath": "private/plan"}, OUTSIDE),
        ("apply_patch", {"command": "*** Update File: out/x\n@@\n+a"}, None),
        ("apply_patch", {"command": "*** Update File: out/x\n*** Move to: src/x"}, OUTSIDE),
        ("apply_patch", {"command": "nonsense"}, "path_undeterminable"),
        ("mcp__files__read", {"options": {"paths": ["src/a.py", "private/plan"]}}, OUTSIDE),
        ("mcp__files__read", {"path": "src/a.py"}, None),
        ("mcp__files__write_file", {"path": "src/a.py"}, OUTSIDE),
        ("mcp__files__open", {"uri": "file:///elsewhere/plan"}, OUTSIDE),
        ("mcp__files__open", {"link": "https://example.com/"}, "host_not_granted"),
        ("mcp__other__read", {}, "tool_not_granted"),
        ("mcp__kenning__add", {"paths": ["private/plan"]}, OUTSIDE),
        ("WebSearch", {"query": "x", "allowed_domains": ["example.org"]}, None),
        ("WebSearch", {"query": "x"}, "host_not_granted"),
        ("WebFetch", {}, "host_not_granted"),
    ],
)
def test_each_kind_of_tool(judge, tool, arguments, reason):
    assert judge(tool, **arguments) == reason


@pytest.mark.parametrize(
    ("url", "is_granted"),
    [
        ("https://EXAMPLE.org.:8443/a?b=https://example.com", True),
        ("docs.example.net/a", True),
        ("https://example.net", False),
        ("https://example.org.example.com", False),
        ("https://example.org@example.com", False),
        ("https://example.com\\@example.org", False),
        ("https://example.com#.example.net", False),
        ("https://[", False),
    ],
)
def test_web_hosts(judge, url, is_granted):
    assert judge("WebFetch", url=url) == (None if is_granted else "host_not_granted")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("cat src/a.py 'docs/a.md' | grep -v 'a; b' >out/log 2>&1", None),
        ("cd src/lib && cat b.py 2>/dev/null", None),
        ("cat docs/*.md \\\n  src/a.py  # both", None),
        ("cat <<'END' >out/new\n$(anything)\nEND", None),
        ("echo private/plan", None),
        ("pytest -q private", None),
        ("make test-fast", None),
        ("git diff", None),
        ("cp src/a.py out/a.py; sed -i s/a/b/ out/x", None),
        ("curl -s https://example.org/a", None),
        ('lint "$(date)" | tee log', None),
        ("make test-fast install", "command_not_granted"),
        ("git push", "command_not_granted"),
        ("cat src/a.py; whoami", "command_not_granted"),
        ("cat src/a.py\nwhoami", "command_not_granted"),
        ("PAGER=whoami git diff", "command_not_granted"),
        ("curl https://example.com", "host_not_granted"),
        ("cat private/plan", OUTSIDE),
        ("cat pri'vate'/pl\\an", OUTSIDE),
        ("cat priv*/*", OUTSIDE),
        ("cat <private/plan", OUTSIDE),
        ("cd out && cat ../private/plan", OUTSIDE),
        ("cd private", OUTSIDE),
        ("grep -fprivate/plan src/a.py", OUTSIDE),
        ("git diff HEAD:private/plan", OUTSIDE),
        ("grep -r plan docs", OUTSIDE),
        ("ls", OUTSIDE),
        ("echo a >>src/a.py", OUTSIDE),
        ("rm src/a.py", OUTSIDE),
        ("cp out/x src/new", OUTSIDE),
        ("sed -i s/a/b/ src/a.py", OUTSIDE),
        ("cat $(echo private/plan)", OPAQUE),
        ('cat "`echo a`"', OPAQUE),
        ("cat $HOME/a", OPAQUE),
        ("cat {src,private}/plan", OPAQUE),
        ("cat <(whoami)", OPAQUE),
        ("cat <<END\n$(whoami)\nEND", OPAQUE),
        ("for a in b; do cat a; done", OPAQUE),
        ("cat priv\\\nate/plan", OPAQUE),
        ("ls out\n\\\nwhoami", OPAQUE),
        ("cat >out/x private/plan", OPAQUE),
        ("cat 'never closed", OPAQUE),
        ("cd -", OPAQUE),
        ("", OPAQUE),
    ],
)
def test_shell_lines(judge, line, reason):
    assert judge("Bash", command=line) == reason


PIECES = [*"ab  ;|&'\"\\\n#=$!{},()<>2-\té", "&&", " a ", "\\\n", "<<b\n", "<<'b'\n", "\nb\n"]
#: There are no programs, so Bash hands each command to this.
RECORDER = (
    'command_not_found_handle() { IFS=$\'\\1\'; printf "%s\\2" "$*" >>"$RECORD"; }; PATH=none\n'
)


@pytest.mark.skipif(not shutil.which("bash"), reason="needs Bash")
@settings(
    max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map(lambda each: "a " + "".join(each)))
@example('a \'b c\'\\ d "e\\"\\f" && b')
@example("a &&\\ a")
@example("a b\\\n#;b")
@example("a -<<'b'\n\nb\n")
def test_bash_runs_nothing_that_the_gate_did_not_read(tmp_path, line):
    try:
        steps = steps_of(line)
    except OpaqueError:
        return
    record = tmp_path / "record"
    record.write_bytes(b"")
    subprocess.run(
        [shutil.which("bash"), "--norc", "-c", RECORDER + line],
        cwd=tmp_path,
        env={"RECORD": os.fspath(record)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    read = [each.texts for each in steps if isinstance(each, ShellCommand)]
    for command in record.read_bytes().decode().split("\2")[:-1]:
        words = command.split("\1")
        # Assignments may stand before the program.
        assert any(
            each[-len(words) :] == words and all("=" in word for word in each[: -len(words)])
            for each in read
        )
