"""A bare `undo` takes only the caller's own write."""

import pytest

from kenning import Memory
from kenning.commit.change import change
from kenning.commit.path import commit
from kenning.model.entities import Fact
from kenning.model.errors import RefusedError
from kenning.model.log import Intent
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support.mcp_client import call, failure, talk

SESSION = "CLAUDE_CODE_SESSION_ID"


@pytest.fixture(autouse=True)
def no_session(monkeypatch):
    for name in (SESSION, "CODEX_THREAD_ID"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def side(project):
    project.git("init", "-q")
    project.git("commit", "-q", "--allow-empty", "-m", "Start")
    project.git("worktree", "add", "-q", "-b", "side", "../side")
    return project.at("../side")


def statements(project):
    return [fact["statement"] for fact in project("fact", "list")["facts"]]


def person(project, interface="cli"):
    return Memory(Caller(str(project.root), actor="person", interface=interface))


def test_another_worktrees_write_is_named_and_goes_only_by_number(project, side):
    side.remember("Ferries leave at nine")
    error = project.error("undo")
    assert error["code"] == "not_your_write"
    assert "by another agent through cli in the checkout side" in error["message"]
    number = error["details"]["operation"]
    assert f"kenning undo {number}" in error["hint"]
    project("undo", number)
    assert statements(project) == []


def test_it_passes_over_another_worktrees_write_and_says_so(project, side):
    project.remember("Retries are five")
    side.remember("Ferries leave at nine")
    assert "in the checkout side" in project("undo")["warnings"][0]
    assert statements(project) == ["Ferries leave at nine"]


@pytest.mark.parametrize("variable", [SESSION, "CODEX_THREAD_ID"])
def test_two_agents_in_one_checkout_each_take_their_own(project, monkeypatch, variable):
    for name in ("first", "second"):
        monkeypatch.setenv(variable, name)
        project.remember(f"The {name} agent was here")
    person(project).remember("A person was here")
    monkeypatch.setenv(variable, "first")
    project("undo")
    assert statements(project) == ["A person was here", "The second agent was here"]
    assert project.code("undo") == "not_your_write"


def test_a_person_is_not_given_an_older_write_in_place_of_their_agents(project):
    person(project, "ui").remember("A person was here")
    project.remember("An agent was here")
    with pytest.raises(RefusedError, match="by an agent through cli in this checkout"):
        person(project).undo()
    project("undo")
    assert "by a person" in project.error("undo")["message"]
    person(project).undo()
    assert statements(project) == []


def test_each_mcp_server_stands_for_its_own_agent(project):
    async def first(client):
        await call(client, "remember", text="Retries are five")
        await call(client, "remember", text="A slip")
        await call(client, "undo")

    async def second(client):
        assert "not_your_write" in str(await failure(client, "undo"))

    talk(project, first)
    talk(project, second)
    assert statements(project) == ["Retries are five"]


def test_an_agents_shell_takes_back_what_its_tool_wrote(project, monkeypatch):
    async def conversation(client):
        await client.call_tool("remember", {"text": "A slip"}, meta={"threadId": "t1"})

    talk(project, conversation)
    monkeypatch.setenv("CODEX_THREAD_ID", "t1")
    project("undo")
    assert statements(project) == []


def test_a_server_tells_tokens_and_sessions_apart(project, served):
    served("remember", text="Retries are five", headers={"Kenning-Session": "a"})
    served("remember", text="Ferries leave at nine", access="write")
    assert served.fault("undo")[1] == "not_your_write"
    assert served.fault("undo", headers={"Kenning-Session": "b"})[1] == "not_your_write"
    served("undo", headers={"Kenning-Session": "a"})
    assert statements(project) == ["Ferries leave at nine"]


def test_projects_keep_their_own_writes_to_the_global_store(project, side):
    project("--scope", "global", "init")
    side.remember("I like tabs", "--scope", "global")
    assert project.code("--scope", "global", "undo") == "not_your_write"
    side("--scope", "global", "undo")


def test_an_entry_that_names_no_writer_goes_only_by_number(project):
    fact = project.remember("Retries are five")
    with Workspace(Caller(str(project.root))) as workspace:
        old = workspace.live.get(Fact, fact["id"])
        intent = Intent("fact_confirm", old.id, {}, "agent")
        entry = commit(workspace.live, intent, [change(old, old._replace(kind="decision"))])
    assert project.error("undo")["details"] == {"operation": entry.id}
    project("undo", entry.id)
    project("undo")
    assert statements(project) == []
