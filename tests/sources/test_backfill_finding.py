"""What `backfill` finds beyond plain files in the usual hosts' folders, and names if it can't."""

import gzip
import json
import os
import sys

import pytest

from tests.support import hooks, hosts
from tests.support.hosts import TIME, append, claude, lines, said, stored

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SESSION = "11111111-2222-3333-4444-555555555555"


@pytest.fixture
def api(bare):
    project = bare.at("x/api")
    project.git("init")
    project.git("commit", "--allow-empty", "-m", "Begin")
    project("init")
    return project


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def talk(home, cwd, text, session="s1", **fields):
    row = claude("user", text, cwd, session, **fields)
    return append(home / f".claude/projects/any/{session}.jsonl", [row])


def prompts(project):
    return sorted(text for role, text in said(project) if role == "user")


def talked(project):
    return [turn for turn in said(project) if turn[0] != "commit"]


def is_any_typed(project):
    return any(turn.is_typed for _, turns in stored(project) for turn in turns)


def head(project):
    folder = project.root / ".git"
    return (folder / (folder / "HEAD").read_text().split()[1]).read_text().strip()


def test_a_removed_worktree_is_known_by_its_branch(api, home):
    for name in ("api-retry", "api.worktrees/other"):
        folder = api.root.parent / name
        api.git("worktree", "add", str(folder), "-b", folder.name)
        talk(home, folder, f"said in {name}", folder.name, gitBranch=folder.name)
        api.git("worktree", "remove", str(folder))
    api.git("branch", "-D", "other")
    stranger = talk(home, api.root.parent / "api-gateway", "another project", "s3")
    reply = api("backfill")
    assert prompts(api) == ["said in api-retry", "said in api.worktrees/other"]
    folder = str(api.root.parent / "api-gateway")
    assert reply["unplaced"] == [{"folder": folder, "transcripts": [str(stranger)]}]
    assert folder in api.text("backfill")


def test_a_name_from_before_init_is_known_by_its_commits_or_is_named(api, home):
    made, begun, unknown = (api.root.parent / name for name in ("made", "begun", "unknown"))
    path = talk(home, made, "it made a commit")
    output = [{"type": "tool_result", "content": f"[main {head(api)[:7]}] Begin"}]
    append(path, [claude("user", output, made)])
    rows = hosts.codex(str(begun))
    rows[0]["payload"]["git"] = {"commit_hash": head(api)}
    append(home / ".codex/sessions/a.jsonl", rows)
    by_chance = [{"type": "tool_result", "content": f"[main {head(api)[:7]}] Another subject"}]
    path = talk(home, unknown, "nothing shows it", "s2")
    append(path, [claude("user", by_chance, unknown, "s2")])
    assert [gone["folder"] for gone in api("backfill")["unplaced"]] == [str(unknown)]
    assert prompts(api) == sorted([hosts.RULE, "it made a commit"])
    assert not api("backfill", "--formerly", str(unknown)).get("unplaced")
    assert "nothing shows it" in prompts(api)


def test_a_shared_branch_name_or_starter_commit_brings_in_no_other_project(api, home):
    api.git("branch", "fix-ci")
    api.git("remote", "add", "origin", "git@example.org:us/api.git")
    others = [api.root.parent / name for name in ("api-gateway", "clients/acme/api", "fork")]
    for number, folder in enumerate(others[:2]):
        talk(home, folder, "another project", f"s{number}", gitBranch="fix-ci")
    for folder, owner in ((others[2], "client"), (api.root.parent / "old-name", "us")):
        rows = hosts.codex(str(folder))
        url = f"https://example.org/{owner}/api"
        rows[0]["payload"] |= {
            "id": owner,
            "git": {"commit_hash": head(api), "repository_url": url},
        }
        append(home / f".codex/sessions/{owner}.jsonl", rows)
    assert [gone["folder"] for gone in api("backfill")["unplaced"]] == list(map(str, others))
    assert prompts(api) == [hosts.RULE]


def test_a_gone_folder_keeps_its_controls(api, bare, home):
    paused, excluded = bare.at("x/paused"), bare.at("x/excluded")
    paused("capture", "pause")
    excluded("capture", "exclude")
    for project in (paused, excluded):
        talk(home, project.root, "private", project.root.name, time="2100-01-01T00:00:00Z")
        project.root.rmdir()
    assert [gone["folder"] for gone in api("backfill")["unplaced"]] == [str(paused.root)]
    api("backfill", "--formerly", str(paused.root), "--formerly", str(excluded.root))
    assert prompts(api) == []


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".zst", zstd)])
def test_compressed_transcripts_count_once_and_damage_is_named(api, home, suffix, module):
    plain = talk(home, api.root, "first")
    api("backfill")
    append(plain, [claude("user", "second", api.root)])
    write(plain.with_name(plain.name + suffix), module.compress(plain.read_bytes()))
    plain.unlink()
    whole, lost = (
        module.compress(lines([claude("user", text, api.root, "s2")]).encode())
        for text in ("before the cut", "after the cut")
    )
    write(plain.with_name(f"cut.jsonl{suffix}"), whole + lost[:15])
    write(plain.with_name(f"junk.jsonl{suffix}"), b"not an archive")
    reasons = " ".join(skipped["reason"] for skipped in api("backfill")["skipped"])
    assert prompts(api) == ["before the cut", "first", "second"]
    assert all(f"{name}.jsonl{suffix} is a damaged" in reasons for name in ("cut", "junk"))
    assert api("backfill")["turns"] == 0


def test_copilot(api, home):
    def row(kind, **data):
        return {"type": kind, "data": data, "timestamp": TIME}

    def tool(name, arguments, output, success=True):
        return [
            row("tool.execution_start", toolCallId="c", toolName=name, arguments=arguments),
            row(
                "tool.execution_complete",
                toolCallId="c",
                success=success,
                result={"content": output},
            ),
        ]

    rows = [
        row("session.start", sessionId="s", context={"cwd": str(api.root), "branch": "main"}),
        row("system.message", content="You are an assistant"),
        row("user.message", content="Fix it", transformedContent="<reminder/>Fix it"),
        row("user.message", content="A skill's body", source="skill-review"),
        *tool("bash", {"command": "make"}, "error: no rule\n<exited with exit code 2>"),
        *tool("bash", {"command": "rm -r src"}, "", success=False),
        *tool("ask_user", {"question": "Which one?"}, "User responded: the small one"),
        *tool("create", {"path": str(api.root / "Makefile")}, "Created"),
        row("assistant.message", content="Done", reasoningText="Hmm"),
    ]
    append(home / ".copilot/session-state/s/events.jsonl", rows)
    assert not api("backfill").get("unknown_rows")
    assert talked(api) == [
        ("user", "Fix it"),
        ("tool", "$ make\nFailed with status 2:\nerror: no rule"),
        ("assistant", "Which one?"),
        ("user", "the small one"),
        ("tool", "Edited Makefile"),
        ("assistant", "Done"),
    ]


def test_qwen(api, home):
    def row(kind, *parts, **fields):
        message = {"role": "model" if kind == "assistant" else "user", "parts": parts}
        return {"type": kind, "sessionId": "s", "cwd": str(api.root), "message": message} | fields

    call = {"id": "c", "name": "run_shell_command"}
    rows = [
        row("user", {"text": "Test it"}),
        row("user", {"text": "A job has ended"}, subtype="notification"),
        row("assistant", {"text": "Hmm", "thought": True}, {"text": "Testing"}),
        row("assistant", {"functionCall": call | {"args": {"command": "make test"}}}),
        row("tool_result", {"functionResponse": call | {"response": {"output": "Exit Code: 0"}}}),
    ]
    append(home / ".qwen/projects/p/chats/s.jsonl", rows)
    api("backfill")
    assert talked(api) == [("user", "Test it"), ("assistant", "Testing"), ("tool", "$ make test")]


def test_cline(api, home):
    def row(type, kind, text):
        text = text if isinstance(text, str) else json.dumps(text)
        return {"ts": hosts.MILLISECONDS, "type": type, type: kind, "text": text}

    for task, folder in (("1", api.root), ("2", home)):
        rows = [
            row("say", "text", f"Task {task}"),
            row(
                "say",
                "api_req_started",
                {"request": f"# Current Working Directory ({folder}) Files"},
            ),
            row("say", "reasoning", "Hmm"),
            row("ask", "command", "rm -r srcREQ_APP"),
            row("say", "user_feedback", "Keep src"),
            row("ask", "followup", {"question": "And docs?"}),
            row("say", "tool", {"tool": "newFileCreated", "path": "a.py"}),
            row("say", "completion_result", "Done"),
        ]
        write(home / f".cline/data/tasks/{task}/ui_messages.json", json.dumps(rows))
    write(home / ".cline/data/tasks/3/ui_messages.json", json.dumps(rows)[:-9])
    assert "3/ui_messages.json is damaged" in api("backfill")["skipped"][0]["reason"]
    texts = [text for _, text in talked(api)]
    assert texts == ["Task 1", "Keep src", "And docs?", "Edited a.py", "Done"]
    assert prompts(api) == ["Keep src", "Task 1"]


AIDER = "\n".join(
    [
        "\n# aider chat started at 2024-03-01 10:00:00\n",
        "> Aider v0.80  \n\n#### /add a.py  \n> Added a.py  \n",
        "#### /ask why?  \n\n#### why?  \n\nBecause.\n#### A heading\n> a quote\n",
        "> Tokens: 3 sent  \n\n#### Rename it  \n#### everywhere  \n\nRenamed.\n",
        "> Applied edit to a.py  \n\n# aider chat started at 2024-03-02 10:00:00\n",
        "#### Another day  \n",
    ]
)


def test_aider(api):
    write(api.root / ".aider.chat.history.md", AIDER)
    api("backfill")
    assert talked(api) == [
        ("user", "Another day"),
        ("user", "why?"),
        ("assistant", "Because.\n#### A heading\n> a quote"),
        ("user", "Rename it\neverywhere"),
        ("assistant", "Renamed."),
        ("tool", "Edited a.py"),
    ]
    assert (is_any_typed(api), api("backfill")["turns"]) == (False, 0)


@pytest.mark.parametrize("ending", ["  \r\n", "\n"])
def test_an_aider_history_keeps_its_speakers_as_editors_save_it(api, ending):
    history = ["# aider chat started at 2024-03-01 10:00:00", "#### Rename it", "> Tokens: 2k"]
    write(api.root / ".aider.chat.history.md", ending.join(history) + ending + "Renamed.\n")
    api("backfill")
    assert talked(api) == [("user", "Rename it"), ("assistant", "Renamed.")]


def test_a_chat_without_times_that_may_have_run_into_a_pause_is_left_out(api):
    api("capture", "pause")
    api("capture", "resume")
    os.utime(write(api.root / ".aider.chat.history.md", AIDER), (4e9, 4e9))
    assert api("backfill")["excluded"] == 1
    assert prompts(api) == ["Rename it\neverywhere", "why?"]


def specstory(project, name, prompt, session=None):
    header = f"<!-- Claude Code Session {session} (2024-03-01 10:00Z) -->\n" if session else ""
    text = (
        f"<!-- Generated by SpecStory -->\n\n{header}# A title\n\n_**User**_\n\n{prompt}\n\n---\n\n"
        '_**Agent (model x)**_\n\n<think>Hmm</think>\n<tool-use data-tool-name="Read">a file'
        "</tool-use>\n\nAgreed.\n\n---\n"
    )
    return write(project.root / f".specstory/history/{name}.md", text)


def test_specstory_copies_count_once_and_are_not_typed(api, home, tmp_path):
    specstory(api, "a", "Always use tabs", "theirs")
    outside = specstory(api, "link", "another project's").rename(tmp_path / "outside.md")
    (api.root / ".specstory/history/link.md").symlink_to(outside)
    api("backfill")
    assert talked(api) == [("user", "Always use tabs"), ("assistant", "Agreed.")]
    assert not is_any_typed(api)
    own = talk(home, api.root, "my own", "mine")
    specstory(api, "b", "my own", "mine")
    specstory(api, "c", "my own")
    specstory(api, "d", "kept out", "excluded")
    api("capture", "exclude", "excluded")
    api("backfill")
    own.unlink()
    assert api("backfill")["turns"] == 0
    assert prompts(api) == ["Always use tabs", "my own"]


def test_a_copy_gives_way_to_the_original_and_stays_out_once_that_is_erased(api, home):
    specstory(api, "a", "the heron job", "mine")
    api("backfill")
    own = talk(home, api.root, "the heron job", "mine")
    api("backfill")
    assert talked(api) == [("user", "the heron job")]
    assert api("backfill")["turns"] == 0
    later = talk(home, api.root, "the egret job", "later")
    api("backfill")
    [source] = next(found.sources for found, _ in stored(api) if found.id == "later")
    api("erase", f"source:{source.id}", "--yes")
    specstory(api, "b", "the egret job", "later")
    own.unlink()
    later.unlink()
    api("backfill")
    assert talked(api) == [("user", "the heron job")]


def commit_checkpoints(project, *checkpoints):
    project.git("checkout", "--orphan", "entire/checkpoints/v1")
    for number, (session, *parts) in enumerate(checkpoints):
        folder = project.root / f"ab/{number:010}/0"
        write(folder / "metadata.json", json.dumps({"session_id": session}))
        for suffix, part in zip(("", ".001"), parts, strict=False):
            write(folder / f"full.jsonl{suffix}", part)
    project.git("add", "ab")
    project.git("commit", "-m", "Checkpoint")
    project.git("checkout", "--orphan", "work")
    project.git("rm", "-rf", "ab")


def test_the_entire_branch_gives_each_session_once_and_nothing_typed(api, home):
    def log(session, *texts):
        return lines(claude("user", text, "/home/ada/api", session) for text in texts)

    commit_checkpoints(
        api,
        (SESSION, log(SESSION, "one").strip(), log(SESSION, "two")),
        (SESSION, log(SESSION, "one")),
        ("mine", log("mine", "my own")),
        ("novel", "a format\nof its own\n"),
    )
    talk(home, api.root, "my own", "mine")
    reply = api("backfill", "--host", "entire")
    assert (prompts(api), is_any_typed(api)) == (["one", "two"], False)
    assert "novel.jsonl is in an unknown format" in reply["skipped"][0]["reason"]
    api("backfill")
    assert prompts(api) == ["my own", "one", "two"]


@pytest.mark.parametrize("form", ["lines", "array", "messages"])
def test_a_chat_of_roles_and_contents(api, form):
    rows = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "Because."}]
    forms = {"array": json.dumps(rows, indent=1), "messages": json.dumps({"messages": rows})}
    write(api.root / "chat.json", forms.get(form, lines(rows)))
    api("add", "chat.json")
    assert said(api) == [("user", "Why?"), ("assistant", "Because.")]


def claude_note(home, project, name, text):
    folder = "".join(letter if letter.isalnum() else "-" for letter in str(project.root))
    return write(home / f".claude/projects/{folder}/memory/{name}.md", text)


def recalled(project, query):
    return project.text("recall", query)


def test_hosts_notes_are_read_for_this_project_alone(api, bare, home):
    note = claude_note(home, api, "deploy", "The heron job runs at midnight.\n")
    claude_note(home, bare.at("y/api"), "deploy", "The heron job belongs to a stranger.\n")
    groups = {home: "The heron is a stranger.", api.root: "The heron eats the queue."}
    groups["."] = groups["several repositories"] = groups[home]
    text = "".join(
        f"# Task Group: birds\napplies_to: cwd={folder}; reuse_rule=any\n\n{words}\n\n"
        for folder, words in groups.items()
    )
    shared = write(home / ".codex/memories/MEMORY.md", text)
    api("capture", "exclude")
    assert not api("backfill").get("notes")
    api("capture", "include")
    assert api("backfill")["notes"] == 2
    api("add")
    found = recalled(api, "heron")
    assert ("midnight" in found, "queue" in found, "stranger" in found) == (True, True, False)
    assert (shared.read_text(), os.listdir(note.parent)) == (text, ["deploy.md"])
    note.unlink()
    api("backfill")
    assert "midnight" not in recalled(api, "heron")


def test_a_hook_keeps_notes_fresh_except_during_a_pause(api, home):
    transcript = talk(home, api.root, "hello")

    def note_then_recall(text):
        claude_note(home, api, "deploy", text)
        hooks.reply(api, "Stop", transcript_path=transcript)
        return recalled(api, "heron")

    assert "midnight" in note_then_recall("The heron job runs at midnight.")
    found = note_then_recall("The heron job runs at noon<private>, for Zelda</private>.")
    assert ("noon" in found, "midnight" in found, "Zelda" in found) == (True, False, False)
    api("capture", "pause")
    assert "dawn" not in note_then_recall("The heron job runs at dawn.")
