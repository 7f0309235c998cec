"""Before a file's first edit, the hook gives the decisions about it, and otherwise nothing."""

import pytest

from kenning.text.rationale import ENOUGH, weight_of_message, without_trailers
from tests.support.hooks import capture, prompt, told
from tests.support.hosts import append, claude, claude_tool

RETRY = "net/retry.py"
CAPPED = (
    "Cap retries at 7\n\nAn eighth attempt trips the upstream's limiter, because its window"
    " resets after 13 seconds. Keep MAX_ATTEMPTS at 7."
)
MERGING = (
    "Contacts are duplicated after each sync when the email differs in case.",
    "I'll key duplicates on the lowercased email.",
    "Right. When two records collide, keep the newer contact.",
    "Settled: merge_records keys on the lowercased email, and on a collision the newer wins.",
)
AMENDED = (
    "The sync now sends stripped contacts, and they wipe the fuller duplicate on a collision.",
    "Then the fuller record should survive.",
    "Exactly, the fuller contact must win, with the lowercased email as the key.",
    "Amended: on a collision the fuller record wins, and no longer the newer.",
)


@pytest.fixture
def repository(project):
    project.git("init", "--quiet")
    return project


def commit(project, message, *files):
    for file in files:
        project.write(file, f"# {len(message)} {message[:20]}\n")
    project.git("add", *files)
    project.git("commit", "--quiet", "--message", message)
    return project.git("rev-parse", "--short=7", "HEAD").stdout.strip()


def store(project, session, rows):
    capture(project, append(project.root.parent / f"{session}.jsonl", rows))


def talk(project, session, texts, day="2024-03-01"):
    roles, time = ("user", "assistant") * len(texts), f"{day}T10:00:00Z"
    said = zip(roles, texts, strict=False)
    store(project, session, [claude(*turn, project.root, session, time) for turn in said])


def edit(project, file, old="", **fields):
    arguments = {"file_path": project.root / file, "old_string": old}
    return told(project, "PreToolUse", tool_name="Edit", tool_input=arguments, **fields)


def test_a_commit_with_a_reason_comes_whole_and_once_with_the_changes_since(repository):
    commit(repository, "Add retries and logging", RETRY, "net/log.py")
    commit(repository, f"{CAPPED}\n\nCo-Authored-By: Sam <sam@example.org>", RETRY)
    simplified = commit(repository, "Simplify", RETRY, "net/log.py")
    repository("add", ".git")
    given = edit(repository, RETRY)
    assert (CAPPED in given, simplified in given) == (True, True)
    assert ("Add retries" in given, "Co-Authored-By" in given) == (False, False)
    assert edit(repository, RETRY) == ""
    assert edit(repository, "net/log.py") == ""
    assert "about the file being edited" in repository.text("why")
    [explained] = repository("why")["injections"][0]["items"]
    assert f"[commit {explained['handle']} |" in given
    assert CAPPED in edit(repository, RETRY, agent_id="helper")

    patch = {"command": f"*** Begin Patch\n*** Update File: {RETRY}\n-x\n*** End Patch"}
    fields = {"tool_name": "apply_patch", "tool_input": patch, "session": "other"}
    assert CAPPED in told(repository, "PreToolUse", host="codex", **fields)


def test_a_later_commit_that_says_what_was_since_replaced_is_not_listed(repository):
    commit(repository, CAPPED, RETRY)
    commit(repository, "Indent with 4 spaces", RETRY, "net/log.py")
    simplified = commit(repository, "Simplify", RETRY, "net/log.py")
    repository("add", ".git")
    old = repository.person("remember", "Indent with 4 spaces")["fact"]["id"]
    repository.person("remember", "Indent with 2 spaces", "--replaces", old)
    given = edit(repository, RETRY)
    assert (simplified in given, "4 spaces" in given) == (True, False)


def test_what_a_prompt_was_given_is_not_given_again(repository):
    commit(repository, CAPPED, RETRY)
    repository("add", ".git")
    assert CAPPED in prompt(repository, "Why does an eighth attempt trip the upstream's limiter?")
    assert edit(repository, RETRY) == ""


def test_a_revert_and_a_later_change_follow_what_they_undo_through_a_move(repository):
    commit(repository, "Start", "retry.py")
    commit(repository, CAPPED, "retry.py")
    commit(repository, "Raise MAX_ATTEMPTS to 9", "retry.py")
    commit(repository, "Add jitter\n\nClients must not wake together.", "retry.py")
    repository.git("revert", "--no-edit", "HEAD")
    (repository.root / "net").mkdir()
    repository.git("mv", "retry.py", RETRY)
    repository.git("commit", "--quiet", "--message", "Move it")
    repository("add", ".git")
    given = edit(repository, RETRY)
    order = [CAPPED, "```\nRaise MAX_ATTEMPTS to 9\n```", "REVERTED by", "This reverts commit"]
    assert sorted(order, key=given.index) == order


def test_a_wide_commit_counts_only_for_the_file_that_its_reason_names(repository):
    message = "Tidy the client\n\n- Rename helpers\n- retry.py must never sleep past 30 seconds"
    commit(repository, message, RETRY, *(f"net/{name}.py" for name in "abcde"))
    repository("add", ".git")
    assert edit(repository, "net/a.py") == ""
    assert message in edit(repository, RETRY)


def test_a_talk_about_its_function_comes_with_the_amendment_that_names_neither(project):
    project.write("crm/dedupe.py", "def merge_records(rows):\n    return rows\n")
    talk(project, "first", MERGING)
    talk(project, "other", ["Which font is the logo in?", "Futura.", "No, we must use Inter."])
    talk(project, "later", AMENDED, day="2024-04-01")
    given = edit(project, "crm/dedupe.py", "return rows")
    assert sorted([*MERGING, *AMENDED], key=given.index) == [*MERGING, *AMENDED]
    assert "Futura" not in given
    assert MERGING[0] not in edit(project, "crm/dedupe.py", session="first")


@pytest.mark.parametrize(
    ("cwd", "path"),
    [
        ("/elsewhere/shop", "/elsewhere/shop/src/net/retry.py"),
        ("/elsewhere/shop/src", "/elsewhere/shop/src/net/retry.py"),
        ("/elsewhere/shop", "/elsewhere/shop.worktrees/fix/src/net/retry.py"),
    ],
)
def test_a_correction_is_found_however_another_machine_named_the_file(project, cwd, path):
    correction = "No, the backoff should stay below the gateway timeout."
    rows = [
        claude("user", "Add a backoff", cwd),
        *claude_tool("a", "Edit", {"file_path": path}, cwd=cwd),
        *claude_tool("b", "Edit", {"file_path": f"{cwd}/net/log.py"}, cwd=cwd),
        claude("assistant", "It now doubles without a limit.", cwd),
        claude("user", correction, cwd),
        *claude_tool("c", "Edit", {"file_path": path}, cwd=cwd),
        claude("assistant", "Shall I stop at 60 seconds?", cwd),
        claude("user", "Make it 30", cwd),
        *claude_tool("d", "Edit", {"file_path": path}, cwd=cwd),
        claude("assistant", "It stops at 30 seconds.", cwd),
    ]
    project("add", project.write_rows("old.jsonl", rows))
    project.write("src/net/retry.py", "def backoff(timeout):\n    return min(timeout, 30)\n")
    given = edit(project, "src/net/retry.py")
    assert (correction in given, "It stops at 30 seconds." in given) == (True, True)
    assert "without a limit" not in given
    assert edit(project, "src/net/log.py") == ""


def test_the_reason_for_refusing_an_edit_is_given_and_rejected_words_are_not(project):
    where = {"cwd": project.root, "session": "a"}
    refusal = "The user doesn't want to proceed with this tool use. To proceed, the user said:\n"
    reason = "Use the logging framework for warnings. Always use 4 spaces for indentation."
    arguments = {"file_path": str(project.root / RETRY)}
    rows = [
        claude("user", "Warn about slow retries", **where),
        *claude_tool("a", "Edit", arguments, refusal + reason, **where),
        *claude_tool("b", "Edit", arguments, **where),
        claude("assistant", "Slow retries are now logged as warnings.", **where),
    ]
    store(project, "a", rows)
    project("consolidate")
    [proposal] = [p for p in project("inbox", "list")["proposals"] if "4" in p["statement"]]
    project.person("inbox", "accept", proposal["id"], "--edit", "Indent with 2 spaces")
    given = edit(project, RETRY)
    assert ("logging framework" in given, "2 spaces" in given) == (True, True)
    assert "4 spaces" not in given


@pytest.mark.parametrize(
    ("message", "explains"),
    [
        (CAPPED, True),
        ("Do not cache the token", True),
        ("Pin the parser to 2.1, because 2.2 rejects our headers", True),
        (
            "fix: apply percentages first\n\nFinance asked for percentage discounts ahead of the"
            " fixed ones when several of them stack on an order.",
            True,
        ),
        (
            "Limita as tentativas\n\nO servidor bloqueia clientes que passam de sete tentativas"
            " dentro da mesma janela de treze segundos.",
            True,
        ),
        ("chore: release v4.2", False),
        ("Fix typo", False),
        (
            "Add a re-run button\n\nUsers can start an evaluation again from the summary page"
            " instead of going back to the home page.",
            False,
        ),
        ("Add flags\n\n- Add `--never` and `--must`\n- Update the help", False),
    ],
)
def test_whether_a_message_explains_anything(message, explains):
    assert (weight_of_message(message) >= ENOUGH) == explains


def test_only_trailers_are_left_out_of_a_message():
    message = "Cap it\n\nRate-limit: 7 a minute\nBREAKING-CHANGE: no more retries"
    assert without_trailers(f"{message}\n\nSigned-off-by: Sam\nChange-Id: I12") == message
