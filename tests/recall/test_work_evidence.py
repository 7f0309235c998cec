"""Commands and edits are evidence: `recall --file`, and an error that has been met before."""

import pytest

from kenning.mirrors.index.index_schema import Shape
from kenning.recall.file_history import items_about_file
from kenning.recall.past_failures import what_followed
from kenning.sources.error_output import error_lines
from kenning.workspace.caller import Caller
from kenning.workspace.searching import searching
from kenning.workspace.workspace import Workspace
from tests.support.hosts import ERROR, RULE, append, claude, claude_tool, said

NOISE = "".join(f"tests/test_{number}.py ....\n" for number in range(40))


def ran(id, command, error=None, **fields):
    return claude_tool(
        id, "Bash", {"command": command}, error and f"Exit code 1\n{error}", **fields
    )


def edited(id, path, **fields):
    return claude_tool(id, "Edit", {"file_path": str(path)}, **fields)


def add(project, *rows, name="s.jsonl"):
    return project("add", append(project.root / name, rows))


def in_hook(project, work):
    with Workspace(Caller(str(project.root))) as workspace:
        return searching([workspace], lambda opened: work(opened[0]))


def about(project, path, query=""):
    return project.texts(query, "--file", path)


@pytest.fixture
def worked(project):
    cwd = project.root / "src"
    project.write("src/net.py", "RETRIES = 5\n")
    add(
        project,
        claude("user", "Cap the retries", cwd),
        claude("assistant", "Looking.", cwd),
        *edited("c1", cwd / "net.py", cwd=cwd),
        claude("assistant", "Capped at five.", cwd),
        claude("user", "Now the timeout", cwd),
        *edited("c2", project.root / "lib/net.py", cwd=cwd),
        claude("user", "Is net.py thread safe?", cwd),
    )
    project.remember("Five is what the gateway allows", "--cite", "src/net.py:1")
    project.remember("Herons nest in May")
    return project


def test_a_file_gives_its_facts_and_the_talk_around_its_edits(worked):
    fact, *turns, mention = about(worked, "src/net.py")
    assert (fact, mention) == ("Five is what the gateway allows", "Is net.py thread safe?")
    assert sorted(turns) == ["Cap the retries", "Capped at five.", "Edited src/net.py"]
    assert about(worked.at("src"), "net.py") == about(worked, worked.root / "src/net.py")
    assert "Edited lib/net.py" in about(worked, "lib")
    assert about(worked, "other.py") == []


def test_a_query_orders_what_is_about_a_file_and_adds_nothing_else(worked):
    texts = about(worked, "src/net.py", "thread safety timeout herons")
    assert texts[0] == "Is net.py thread safe?"
    assert sorted(texts) == sorted(about(worked, "src/net.py"))


def test_recall_needs_a_query_or_a_file(worked):
    assert worked("recall", "--file", "src/net.py")["items"]
    assert worked.code("recall", " ") == worked.code("recall", "--file", " ") == "invalid_input"


def test_a_hook_can_ask_for_only_the_facts_about_a_file(worked):
    found = in_hook(
        worked, lambda opened: list(items_about_file(opened, "src/net.py", shapes=[Shape.FACT]))
    )
    assert [item.type for item in found] == ["fact"]


def test_a_worktrees_edit_is_of_the_same_file(project):
    project.git("init")
    project.git("commit", "--allow-empty", "-m", "Begin")
    project.git("worktree", "add", tree := project.root.parent / "tree")
    add(project, *edited("c1", tree / "src/net.py", cwd=tree))
    assert about(project, "src/net.py") == ["Edited src/net.py"]


@pytest.fixture
def mended(project):
    output = f"=== test session starts ===\n{NOISE}E   {ERROR}\n=== 1 error in 0.31s ===\n"
    add(project, claude("user", "Run the tests"), *ran("c1", "pytest", output))
    add(
        project,
        *ran("c2", "cat pyproject.toml"),
        *ran("c3", "pytest", output),
        *ran("c4", "uv add heron"),
        *edited("c5", "/shop/pyproject.toml"),
        *ran("c6", "uv run pytest"),
        *ran("c7", "git push"),
    )
    return project


def test_a_pasted_error_finds_its_last_time_and_what_was_run_next(mended):
    pasted = f'Traceback (most recent call last):\n  File "/x/app.py", line 3\n{ERROR}'
    [text] = [text for text in mended.texts(pasted) if ERROR in text]
    assert text == mended.texts(pasted)[0]
    assert text.startswith(f"$ pytest\nFailed with status 1:\nE   {ERROR}")
    assert text.partition("Then:\n")[2].splitlines() == [
        "$ uv add heron  # succeeded",
        "Edited pyproject.toml",
        "$ uv run pytest  # succeeded",
    ]


def test_a_hook_is_told_only_of_the_very_same_error(mended):
    again = f"{NOISE}{ERROR}\n=== 3 errors in 9.5s ==="
    [precedent] = in_hook(mended, lambda opened: what_followed(opened, again))
    assert (precedent.was_mended, precedent.steps[0].command) == (True, "uv add heron")
    for other in (again.replace("heron", "otter"), "=== 1 error in 0.31s ===", ""):
        assert in_hook(mended, lambda opened, error=other: what_followed(opened, error)) == []


def test_work_does_not_part_an_answer_from_its_question(project):
    work = [row for number in range(6) for row in ran(f"c{number}", f"make step{number}")]
    add(project, claude("user", "Which bird nests here?"), *work, claude("assistant", "A heron."))
    assert project.texts("which bird nests") == ["Which bird nests here?", "A heron."]
    found = project("search", "heron step3", "--granularity", "passage")["results"]
    assert {"A heron.", "$ make step3"} <= {each["snippet"] for each in found}


def test_secrets_in_commands_and_errors_are_masked(project):
    key = "ghp_" + "a1" * 18
    command = f"curl -u ops:hunter2 x && mysql -phunter3 && {'y' * 345} {key}"
    add(project, *ran("c1", command, f"fatal: bad token {key}"))
    assert said(project)[0][1].endswith("fatal: bad token [secret]")
    for part in (b"hunter", b"ghp_"):
        assert part not in project.stored_bytes()


def test_kennings_own_commands_and_output_never_come_back(project):
    project.remember("The heron nests in May")
    recalled = project.run("recall", "heron").out
    add(
        project,
        claude("user", RULE),
        *ran("c1", "cd x && uv run kenning erase --text heron", "heron"),
        *ran("c2", "cat .kenning/wiki/birds.md; false", "heron"),
        *ran("c3", "./check.sh", f"{recalled}\nerror: otter"),
    )
    assert said(project)[1:] == [("tool", "$ ./check.sh\nFailed with status 1:\nerror: otter")]


def test_a_long_traceback_keeps_its_cause():
    frames = "".join(f'  File "a.py", line {n}, in on_error\n    on_error()\n' for n in range(30))
    lines = error_lines(f"Traceback (most recent call last):\n{frames}{ERROR}")
    assert (len(lines), lines[-1]) == (8, ERROR)
