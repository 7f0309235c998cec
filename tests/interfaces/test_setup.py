"""`setup` and `doctor`. test_clients.py runs the real hosts on what `setup` writes."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from kenning import Memory
from kenning.facts.remember import remember
from kenning.interfaces.agents import jsonc
from kenning.interfaces.agents.setup import setup
from kenning.interfaces.hooks.host_events import REGISTRATIONS
from kenning.interfaces.mcp.tool_sets import tools_in
from kenning.model.errors import RefusedError
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

THEIR_HOOK = '{"hooks": [{"type": "command", "command": "make lint && kenning hook --host x"}]}'
THEIRS = {
    "claude": {
        ".claude/settings.json": f'{{\r\n\t"hooks": {{"Stop": [{THEIR_HOOK}], "Setup": []}},\r\n'
        '\t"permissions": {\r\n\t\t"allow": []\r\n\t}, "size": 1.50, "a": "\\u00e9"\r\n}',
        ".claude.json": '\ufeff{\n    "mcpServers": {},\n    "url": "http://a/*b*/"\n}\n',
    },
    "codex": {
        ".codex/hooks.json": "",
        ".codex/config.toml": "# mine\n[mcp_servers.a]\ncommand = 'a'  # why\n\n[tui]\nx = 1_000",
    },
    "gemini": {".gemini/settings.json": '// mine\n{\n  "theme": "dark" // why\n  /* end */\n}\n'},
    "cursor": {".cursor/hooks.json": '{"version": 1}', ".cursor/mcp.json": "{ // none\n}"},
    "opencode": {".config/opencode/opencode.jsonc": '{\n  "mcp": {\n    "a": {}, // x\n  },\n}'},
    "copilot": {".config/Code/User/mcp.json": '{\n  "servers": {}, // x\n}'},
}
each_host = pytest.mark.parametrize("host", REGISTRATIONS)


def _is_the_stores(path):
    return ".kenning" in path.parts or "/.git/kenning/" in f"{path.as_posix()}/"


def tree(folder):
    paths = (path for path in folder.rglob("*") if not _is_the_stores(path))
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes().decode() for p in paths}


def lay(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def is_subsequence(part, whole):
    characters = iter(whole)
    return all(each in characters for each in part)


def failures(project):
    outcome = project.run("doctor")
    reply = json.loads(outcome.out)
    failed = [check for check in reply["checks"] if not check["ok"]]
    assert (outcome.status, reply["ok"]) == ((1, False) if failed else (0, True))
    return [f"{check['name']}: {check['detail']} {check['remedy']}" for check in failed]


@each_host
@pytest.mark.parametrize("has_settings", [True, False])
def test_it_only_adds_is_idempotent_and_is_undone_by_remove(bare, home, host, has_settings):
    lay(home, THEIRS[host] if has_settings else {})
    before = tree(home)
    planned = bare("setup", host, "--dry-run")["changes"]
    assert tree(home) == before
    assert not bare.store.exists() and not bare.in_tree.exists()

    assert bare("setup", host, "--yes")["changes"] == planned
    after = tree(home)
    assert bare.store.exists()
    assert all(is_subsequence(text, after[name]) for name, text in before.items() if text)
    assert any(name.endswith("skills/kenning-memory/SKILL.md") for name in after)
    assert all("until you trust it" in each for each in failures(bare))
    assert bare("setup", host)["changes"] == []

    bare("setup", host, "--remove", "--yes")
    assert tree(home) == before
    assert not (home / ".kenning/setup").exists()
    assert bare("setup", host, "--remove")["changes"] == []


@each_host
def test_a_projects_settings_leave_the_users_alone(bare, home, host, monkeypatch):
    monkeypatch.setenv("KENNING_HOME", str(home / ".kenning"))
    bare.git("init")
    before = tree(bare.root)
    bare("setup", host, "--project", "--yes")
    assert tree(home) == {}
    assert not any(str(path) in str(tree(bare.root)) for path in (sys.prefix, home, bare.root))
    bare.at("src")("setup", host, "--project", "--remove", "--yes")
    assert tree(bare.root).keys() == {*before, "src"}


def test_a_projects_settings_lose_the_paths_that_they_had(bare):
    server = {"command": "/old/kenning", "env": {"KENNING_HOME": "/old/home", "A": "b"}}
    bare.write(".mcp.json", json.dumps({"mcpServers": {"kenning": server}}))
    bare("setup", "claude", "--project", "--yes")
    written = json.loads((bare.root / ".mcp.json").read_text())["mcpServers"]["kenning"]
    assert written == {"command": "kenning", "args": ["serve"], "env": {"A": "b"}}


def test_with_no_host_named_each_installed_one_is_offered(bare, home, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert "no host was found" in bare.error("setup", "--yes")["message"]
    lay(tmp_path, {"bin/codex": ""})
    (tmp_path / "bin/codex").chmod(0o755)
    lay(home, THEIRS["cursor"])
    before = tree(home)
    assert bare("setup", "--dry-run")["hosts"] == ["codex", "cursor"]

    def ask(question, _):
        return "yes" if question.endswith("for Cursor?") else "no"

    with Workspace(Caller(str(bare.root), ask=ask)) as workspace:
        assert setup(workspace).hosts == ["cursor"]
    assert not (home / ".codex").exists()
    assert "These are set up: Codex, Cursor." in bare.text("setup", "--yes")
    bare("setup", "--remove", "--yes")
    assert tree(home) == before


def test_the_users_own_variables_for_the_server_stay(bare, home):
    server = {"mcpServers": {"kenning": {"env": {"KENNING_TOKEN": "$MINE"}}}}
    lay(home, {".codex/config.toml": "[mcp_servers.kenning]\nenv_vars = ['MINE']\n"})
    lay(home, {".gemini/settings.json": json.dumps(server)})
    for host, name in (("codex", "config.toml"), ("gemini", "settings.json")):
        bare("setup", host, "--yes")
        written = (home / f".{host}" / name).read_text()
        assert "MINE" in written and "KENNING_URL" in written


def test_doctor_tells_when_gemini_doesnt_trust_the_folder(bare, home):
    assert "until you trust it" in bare("setup", "gemini", "--yes")["notes"][0]
    above = {str(bare.root.parent / "other"): "TRUST_PARENT"}
    for rules, faults in (({}, 1), (above, 0), (above | {f"{bare.root}/.": "DO_NOT_TRUST"}, 1)):
        lay(home, {".gemini/trustedFolders.json": json.dumps(rules)})
        assert len(failures(bare)) == faults
    assert "no gate" in bare.error("setup", "copilot", "--windows", "--yes")["message"]


def test_remove_keeps_what_the_user_wrote_since(bare, home):
    bare("setup", "codex", "--yes")
    config, hooks = home / ".codex/config.toml", home / ".codex/hooks.json"
    config.write_text(config.read_text() + "\n# about the next\n[tui]\nx = 1\n")
    settings = json.loads(hooks.read_text())
    settings["hooks"]["Stop"][0]["hooks"].append({"type": "command", "command": "say done"})
    hooks.write_text(json.dumps(settings))
    bare("setup", "codex", "--remove", "--yes")
    assert config.read_text() == "\n# about the next\n[tui]\nx = 1\n"
    assert json.loads(hooks.read_text()) == {
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}
    }


@pytest.mark.parametrize(
    "text",
    [
        "mcp_servers = { a = { command = 'a' } } # mine\n",
        "mcp_servers.a.command = 'a' # mine\n",
        "[mcp_servers.kenning]\r\n# mine\r\nargs = []\r\n[mcp_servers.kenning.env]\r\nA = 'b'\r\n",
        "note = '''\n[mcp_servers.kenning]\nx\n''' # mine\n",
    ],
)
def test_other_spellings_of_toml(bare, home, text):
    lay(home, {".codex/config.toml": text})
    bare("setup", "codex", "--yes", "--tools", "wiki")
    written = (home / ".codex/config.toml").read_text()
    before, after = tomllib.loads(text), tomllib.loads(written)
    assert after.pop("mcp_optional_startup_grace_ms") > 1000
    ours = after["mcp_servers"].pop("kenning")
    assert ours["args"][-3:] == ["serve", "--tools", "wiki"]
    assert ours.get("env") == before.setdefault("mcp_servers", {}).pop("kenning", {}).get("env")
    assert after == before
    assert "# mine" in written
    bare("setup", "codex", "--remove", "--yes")
    written = (home / ".codex/config.toml").read_text()
    assert {"mcp_servers": {}} | tomllib.loads(written) == before
    assert "# mine" in written


def test_the_users_own_patience_with_servers_stands(bare, home):
    lay(home, {".codex/config.toml": "mcp_optional_startup_grace_ms = 0\n"})
    for flags in ([], ["--remove"]):
        bare("setup", "codex", "--yes", *flags)
        settings = tomllib.loads((home / ".codex/config.toml").read_text())
        assert settings["mcp_optional_startup_grace_ms"] == 0


def test_a_program_that_has_moved_is_reported_and_replaced_in_place(bare, home):
    bare("setup", "claude", "--yes", "--command", "'/gone away/kenning'")
    path = home / ".claude/settings.json"
    settings = json.loads(path.read_text())
    settings["hooks"]["Stop"].append(json.loads(THEIR_HOOK))
    path.write_text(json.dumps(settings))
    assert "runs /gone away/kenning, which isn't there. Run `kenning setup" in failures(bare)[0]
    bare("setup", "claude", "--yes")
    assert json.loads(path.read_text())["hooks"]["Stop"][1:] == [json.loads(THEIR_HOOK)]
    assert "gone away" not in str(tree(home))
    assert failures(bare) == []


@pytest.mark.parametrize(
    ("host", "name", "content"),
    [
        ("claude", ".claude.json", b'{"mcpServers": '),
        ("claude", ".claude.json", b"[]"),
        ("claude", ".claude.json", b'{"a": "\xff"}'),
        ("claude", ".claude/settings.json", b'{"hooks": {"Stop": "x"}}'),
        ("claude", ".claude/settings.json", b"// Claude Code would ignore this file\n{}"),
        ("codex", ".codex/config.toml", b"model = \n"),
        ("codex", ".codex/config.toml", b"mcp_servers = 3\n"),
        ("gemini", ".gemini/settings.json", b'{"a": 1,}'),
        ("cursor", ".cursor/mcp.json", b"{/* never closed }"),
        ("opencode", ".config/opencode/opencode.json", b"[" * 100_000),
    ],
    ids=lambda value: str(value)[:24],
)
def test_an_unparsable_file_is_named_and_nothing_changes(bare, home, host, name, content):
    lay(home, {name: ""})
    (home / name).write_bytes(content)
    before = set(home.rglob("*"))
    error = bare.error("setup", host, "--yes")
    assert error["code"] == "invalid_config"
    assert str(home / name) in error["message"]
    assert (set(home.rglob("*")), (home / name).read_bytes()) == (before, content)
    assert not bare.store.exists() and not bare.in_tree.exists()


def test_a_write_that_fails_takes_the_others_back(project, home):
    lay(home, THEIRS["claude"] | {".claude/skills": "a file"})
    before = tree(home)
    assert project.code("setup", "claude", "--yes") == "io_error"
    assert tree(home) == before


def test_links_and_modes_stay_and_a_project_cant_lead_elsewhere(project, home):
    lay(home, {"dotfiles/claude.json": "{}"})
    (home / "dotfiles/claude.json").chmod(0o600)
    (home / ".claude.json").symlink_to("dotfiles/claude.json")
    project("setup", "claude", "--yes")
    assert (home / ".claude.json").is_symlink()
    assert (home / ".claude.json").stat().st_mode & 0o777 == 0o600
    (project.root / ".mcp.json").symlink_to(home / "elsewhere.json")
    assert project.code("setup", "claude", "--project", "--yes") == "project_root_escape"


def test_a_key_in_the_settings_is_neither_shown_nor_copied(bare, home):
    key = "sk-ant-api03-" + "a1B2c3D4" * 8
    lay(home, {".claude.json": f'{{\n  "mcpServers": {{}},\n  "key": "{key}"\n}}'})
    assert key not in bare.text("setup", "claude", "--yes")
    assert not any(key in each.read_text() for each in (home / ".kenning").rglob("*.json"))


def test_variables_move_the_hosts_folders(bare, home, tmp_path, monkeypatch):
    names = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME")
    for name, host in zip(names, ("claude", "codex", "gemini", "opencode"), strict=True):
        monkeypatch.setenv(name, str(tmp_path / host))
        bare("setup", host, "--yes")
    assert {each.name for each in home.iterdir()} == {".agents", ".kenning"}
    assert (tmp_path / "claude/.claude.json").exists()
    gemini = json.loads((tmp_path / "gemini/.gemini/settings.json").read_text())
    assert gemini["hooks"]["BeforeAgent"][0]["hooks"][0]["timeout"] == 5000


def test_it_asks_first_and_offers_to_backfill(bare, home):
    assert bare.code("setup", "claude") == "confirmation_required"
    said = {"role": "user", "content": "The heron is on staging"}
    row = {"type": "user", "uuid": "1", "sessionId": "s", "cwd": str(bare.root), "message": said}
    lay(home, {".claude/projects/p/s.jsonl": json.dumps(row) + "\n"})
    before, questions = tree(home), []

    def answering(answer):
        def ask(question, _):
            questions.append(question)
            return answer

        with Workspace(Caller(str(bare.root), ask=ask)) as workspace:
            return setup(workspace, "claude")

    with pytest.raises(RefusedError):
        answering("no")
    assert tree(home) == before
    assert not bare.store.exists() and not bare.in_tree.exists()
    assert '+    "SessionStart": [' in questions[0]
    assert answering("yes").backfilled == 1
    assert bare.texts("heron") == ["The heron is on staging"]


def test_run_in_the_home_folder_it_says_that_nothing_is_captured_there(home):
    [note] = [each for each in Memory.open(home).setup("claude", yes=True).notes if "init" in each]
    assert "nothing is captured" in note


def test_an_agent_cant_change_its_hosts_settings_over_mcp():
    assert "setup" not in tools_in("all")
    assert "doctor" in tools_in("all")


def keep_rule(project, statement, *flags):
    """A verified rule, as only a person can make one."""
    project(*flags, "init")
    scope = "global" if flags else None
    with Workspace(Caller(str(project.root), scope, actor="person")) as workspace:
        remember(workspace, statement, kind="rule")


def test_the_hook_runs_with_no_environment_and_odd_paths(bare, home, tmp_path, monkeypatch):
    odd = tmp_path / "it's a $folder"
    odd.mkdir()
    (odd / "kenning").symlink_to(shutil.which("kenning", path=os.path.dirname(sys.executable)))
    monkeypatch.setattr("sysconfig.get_path", lambda _: str(odd))
    monkeypatch.setenv("KENNING_HOME", str(odd / "global"))
    keep_rule(bare, "Always answer in Welsh", "--scope", "global")
    bare("setup", "codex", "--yes")
    [group] = json.loads((home / ".codex/hooks.json").read_text())["hooks"]["SessionStart"]
    command = group["hooks"][0]["command"]
    assert shlex.split(command)[1] == str(odd / "kenning")
    event = json.dumps(
        {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(bare.root)}
    )
    environment = {"HOME": str(home), "PYTHONPATH": os.environ["PYTHONPATH"]}
    options = {"env": environment, "capture_output": True, "text": True}
    assert "Welsh" in subprocess.run(command, shell=True, input=event, **options).stdout
    assert bare("setup", "codex")["changes"] == []


OPENCODE = """
import plugin from "./kenning.mjs";
const sessionID = "s", directory = process.argv[2], first = { system: [] }, second = { system: [] };
const hooks = await plugin.server({ directory, client: { session: { get: async () => ({}) } } });
await hooks["chat.message"]({ sessionID }, { parts: [{ type: "text", text: "Why so slow" }] });
await hooks["tool.execute.before"]({ sessionID, tool: "bash" }, { args: { command: "ls" } });
await hooks["experimental.chat.system.transform"]({ sessionID }, first);
await hooks.event({ event: { type: "session.idle", properties: { sessionID } } });
const taken = {}, hook = (name, run) => (taken[name] = run);
const session = { hook, get: async () => ({ parentID: "s" }) };
const event = { subscribe: () => [] };
await plugin.setup({ location: { directory }, session, tool: { hook }, event });
await taken.context({ sessionID: "child", ...second });
console.log(JSON.stringify([first.system.join(), second.system[0].text]));
"""


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_opencode_plugin_passes_on_what_the_hooks_say(bare, home):
    """Node stands in for OpenCode, and calls the plugin as each version's docs say."""
    keep_rule(bare, "Never squash commits")
    bare("setup", "opencode", "--yes")
    bare.write("kenning.mjs", (home / ".config/opencode/plugins/kenning.js").read_text())
    command = ["node", bare.write("host.mjs", OPENCODE), bare.root]
    shown = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert [each.count("Never squash commits") for each in shown] == [1, 1]
    assert failures(bare) == []


def test_doctor_says_how_to_mend_each_fault(bare, home):
    assert "kenning init" in failures(bare)[0]
    bare("setup", "claude", "--yes")
    assert failures(bare) == []
    settings = json.loads((home / ".claude/settings.json").read_text())
    del settings["hooks"]["Stop"]
    settings |= {"disableAllHooks": True, "enabledPlugins": {"kenning@kenning": True}}
    files = {".claude/settings.json": json.dumps(settings)}
    files |= {".claude.json": "{}", ".claude/skills/kenning-wiki/SKILL.md": "old"}
    lay(home, files | {".gemini/settings.json": "{"})
    expected = [
        "hooks for Stop",
        "MCP server",
        "kenning-wiki",
        "disableAllHooks",
        "twice",
        "Mend that file",
    ]
    assert all(part in each for part, each in zip(expected, failures(bare), strict=True))
    assert bare.process("doctor").status == 1


def test_doctor_tells_when_codex_would_skip_the_plugins_hooks(project, home, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    settings = '[plugins."kenning@kenning"]\nenabled = true\n'
    lay(home, {".codex/config.toml": settings})
    assert ["until you trust it" in each for each in failures(project)] == [True]
    events = "session_start subagent_start user_prompt_submit pre_tool_use post_tool_use stop"
    for event in f"{events} pre_compact session_end".split():
        settings += f'[hooks.state."kenning@kenning:hooks/codex.json:{event}:0:0"]\n'
        settings += 'trusted_hash = "sha256:0"\n'
    lay(home, {".codex/config.toml": settings})
    assert failures(project) == []
    lay(home, {".codex/config.toml": f"{settings}enabled = false\n"})
    assert ["turned off" in each for each in failures(project)] == [True]


def test_doctor_shows_the_hooks_last_work_and_a_fault_until_they_work_again(project):
    def hook(event):
        process = project.start("hook", "--host", "claude", stdin=subprocess.PIPE)
        process.communicate(event)

    keep_rule(project, "Never squash commits")
    hook("not json")
    [fault] = failures(project)
    assert "last error" in fault and "not JSON" in fault
    hook(json.dumps({"hook_event_name": "SessionStart", "session_id": "s"}))
    details = {check["name"]: check["detail"] for check in project("doctor")["checks"]}
    assert "claude SessionStart" in details["last injection"]
    assert (details["last capture"], "not JSON" in details["last error"]) == ("None yet", True)


KEYS = st.sampled_from(["a", "b", "//", '",]'])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 1) | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@given(VALUES, VALUES, st.sampled_from([None, 2, "\t"]), st.sampled_from(["", " // x", " /* , */"]))
@example([None, None], [False, False, None], None, "")
def test_any_json_can_become_any_other_and_leave_the_rest(old, new, indent, comment):
    text = json.dumps({"kept": 1, "it": old}, indent=indent).replace("\n", f"{comment}\n")
    edited = jsonc.updated(text, {"kept": 1, "it": new})
    assert jsonc.loads(edited, last_commas=False) == {"kept": 1, "it": new}
    assert edited.startswith(text.partition('"it"')[0])


@pytest.mark.parametrize(
    ("host", "file"),
    [
        ("claude", ".claude/settings.json"),
        ("gemini", ".gemini/settings.json"),
        ("copilot", ".github/hooks/kenning.json"),
    ],
)
def test_a_committed_hook_succeeds_where_kenning_is_missing(project, host, file):
    project("setup", host, "--project", "--yes", "--command", "kenning-absent")
    [command] = set(re.findall(r'"command": "(.* hook .*)"', (project.root / file).read_text()))
    assert subprocess.run(["sh", "-c", command], capture_output=True).returncode == 0
    assert (
        project("setup", host, "--project", "--yes", "--command", "kenning-absent")["changes"] == []
    )
