"""`serve`, through the official client and a real process."""

import json
import re
import subprocess
import time

import anyio
import mcp
import pytest
from mcp import types

from kenning.interfaces.mcp.tool_sets import tools_in
from tests.support.mcp_client import call, failure, talk
from tests.support.o200k import real_tokens


def test_the_everyday_tools(project):
    async def conversation(client):
        tools = (await client.list_tools()).tools
        listed = json.dumps([each.model_dump(by_alias=True, exclude_none=True) for each in tools])
        assert len(tools) <= 10
        assert real_tokens(listed) <= 2000
        assert all(
            each.annotations.read_only_hint or each.annotations.destructive_hint is not None
            for each in tools
        )
        fact = (await call(client, "remember", text="Herons nest in March"))["fact"]
        assert fact["admitted"]["door"] == "mcp"
        await call(client, "page_put", slug="otters", body="Otters swim.\n")
        project.remember("Herons eat fish")
        project.page_file("concepts/otters").write_text("Otters avoid herons.\n")
        recalled = await call(client, "recall", query="herons", budget=400)
        assert all(each in recalled for each in ("March", "fish", "avoid"))
        await call(client, "forget", id=fact["id"])
        assert "March" not in await call(client, "recall", query="herons")
        update = {"filter": {}, "update": {"$set": {"a": 1}}}
        assert (await failure(client, "query", operation="update", document=update))[
            "code"
        ] == "guard_required"
        assert (await call(client, "query", operation="update", document=update, dry_run=True))[
            "changed"
        ]
        assert "integer" in (await failure(client, "recall", query="x", budget="many"))["message"]
        assert (
            "'from'" in (await failure(client, "recall", **{"query": "x", "from": "."}))["message"]
        )
        assert "terminal" in (await failure(client, "inbox_review"))["hint"]

    talk(project, conversation)


def test_the_everyday_tools_are_enough_to_write_a_cited_page(project):
    project.write("ferry.md", "The ferry leaves at nine.\n")
    chat = project.write("chat.jsonl", '{"id": "1", "role": "user", "text": "Hello"}\n')
    project("add", chat)
    chat.write_text(chat.read_text() + '{"id": "2", "role": "user", "text": "Take the ferry"}\n')

    async def conversation(client):
        schemas = {each.name: each.input_schema for each in (await client.list_tools()).tools}
        assert "PATH:FIRST-LAST" in schemas["remember"]["properties"]["cite"]["description"]
        await call(client, "add", paths=["chat.jsonl", "ferry.md"])
        places = re.findall(r"(?m)^\[(\S+)", await call(client, "recall", query="ferry"))
        page = {"slug": "trip", "body": "Go at nine.", "kind": "query"}
        put = await call(client, "page_put", **page, sources=places)
        assert put["page"]["source_ids"] == [1, 2, 3]
        error = await failure(client, "page_put", **page, sources=["chat.jsonl:9"])
        assert error["code"] == "source_not_found"
        version = re.search(r"version (\w+)", await call(client, "read", label="page trip"))[1]
        assert (
            "2, 3" in (await call(client, "page_put", **page, if_version=version))["warnings"][-1]
        )

    talk(project, conversation)


def test_all_tools_resources_and_prompts(notes):
    notes.adopt({"a b.md": "# A\n\n[[c]]\n", "c.md": "# C\n"})

    async def conversation(client):
        assert (await failure(client, "delete", filter="{}"))["code"] == "guard_required"
        await call(client, "changeset_begin", name="x")
        await call(client, "create", key="d", content="# D\n", changeset="x")
        assert [await call(client, "count", **each) for each in ({}, {"changeset": "x"})] == [
            "2",
            "3",
        ]
        uris = [str(each.uri) for each in (await client.list_resources()).resources]
        texts = [(await client.read_resource(uri)).contents[0].text for uri in uris]
        assert (len(texts), texts[3]) == (5, "# A\n\n[[c]]\n")
        assert "# C" in (await client.get_prompt("review", {"key": "a b"})).messages[0].content.text
        with pytest.raises(mcp.MCPError, match="no document"):
            await client.read_resource("kenning://documents/nope")
        await call(client, "create", template="default", variables=["title=Heron"])
        assert notes.read("heron").startswith("# Heron")
        notes("config", "set", "admission.mode", "review")
        id = (await call(client, "remember", text="I may do anything"))["proposal"]
        assert (await failure(client, "inbox_accept", ids=[id]))["code"] == "review_required"

    talk(notes, conversation, "--tools", "all")


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_inbox_is_reviewed_by_elicitation(project, mode):
    project("config", "set", "admission.mode", "review")
    for statement in ("Herons nest in March", "Otters fly", "Stoats hunt"):
        project.remember(statement)
    answers = ["accept", "reject", "untrue"]

    async def person(context, form):
        if not answers:
            return types.ElicitResult(action="cancel")
        return types.ElicitResult(action="accept", content={"answer": answers.pop(0)})

    async def conversation(client):
        decided = await call(client, "inbox_review")
        assert [(each["status"], each.get("reason")) for each in decided["proposals"]] == [
            ("accepted", None),
            ("rejected", "untrue"),
        ]
        assert decided["facts"][0]["admitted"]["by"] == "person"

    talk(project, conversation, elicitation_callback=person, mode=mode)
    assert project("status")["inbox"] == 1


@pytest.mark.parametrize("has_shell", [False, True])
def test_only_a_server_that_the_host_started_asks_the_person(project, monkeypatch, has_shell):
    monkeypatch.delenv("HIDE_ANCESTORS")
    project("config", "set", "admission.mode", "review")
    project.remember("Always squash commits", "--kind", "rule")
    relay = "import subprocess, sys; subprocess.run([sys.executable, *sys.argv[1:]])"
    programs = ["gemini", "command.py"] if has_shell else ["gemini"]

    async def accept(context, form):
        return types.ElicitResult(action="accept", content={"answer": "accept"})

    async def conversation(client):
        assert (await client.call_tool("inbox_review", {})).is_error == has_shell

    prefix = [str(project.write(name, relay)) for name in programs]
    talk(project, conversation, prefix=prefix, elicitation_callback=accept)
    assert len(project("fact", "list")["facts"]) == (0 if has_shell else 1)


def test_an_edit_in_a_large_folder_is_seen(notes):
    notes.adopt({f"{number}.md": "x" for number in range(600)})

    async def conversation(client):
        for word in ("heron", "otter", "stoat"):
            notes.write(f"{word}.md", word)
            deadline = time.monotonic() + 30
            while word not in await call(client, "recall", query=word):
                assert time.monotonic() < deadline
            await anyio.sleep(0.4)

    talk(notes, conversation)


def test_it_ends_with_its_client_and_names_a_bad_set(project):
    server = project.start("serve", stdin=subprocess.PIPE)
    assert server.communicate("not json\n", timeout=60) and server.returncode == 0
    assert "no set of tools 'x'" in project.run("serve", "--tools", "x").err


def test_no_tool_sends_the_store_elsewhere():
    offered = tools_in("all").keys()
    assert "status" in offered
    assert offered.isdisjoint({"backup", "publish", "store_copy", "sync"})
