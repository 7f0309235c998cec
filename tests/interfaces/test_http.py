"""The HTTP server: who gets in, what is offered, and what a bad request gets."""

import json
from base64 import b64encode

import anyio
import httpx2
import jsonschema_rs
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from kenning.interfaces.http import served_operations
from kenning.interfaces.http.messages import route_of
from kenning.interfaces.mcp.tool_sets import tools_in
from kenning.operation import OPERATIONS, Path, operation

VPN = "Staging deploys need the VPN."
MCP_HEADERS = {"Accept": "application/json, text/event-stream"}


def rpc(served, headers, method, **params):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return served.http.post("/mcp", json=message, headers=MCP_HEADERS | headers)


def tool_error(served, access, name, arguments):
    reply = rpc(served, served.headers(access), "tools/call", name=name, arguments=arguments).json()
    assert reply["result"]["isError"], name
    return json.loads(reply["result"]["content"][0]["text"])["error"]["code"]


def required_by(tool):
    """Arguments that are well formed, so that only the token can be what is refused."""
    samples = {"string": "x", "integer": 1, "number": 1, "boolean": True, "array": ["x"]}
    schema = tool.schema
    return {
        name: samples[schema["properties"][name]["type"]] for name in schema.get("required", ())
    }


def needs(served):
    """Each route of the OpenAPI document, with the access that it says it needs."""
    paths = served.http.get("/openapi.json", headers=served.headers("read")).json()["paths"]
    posts = {path: each["post"] for path, each in paths.items() if path != "/health"}
    return {path: each["security"][0]["token"][0] for path, each in posts.items()}


def encoded(text):
    return b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    ("token", "code"),
    [("missing", "token_required"), ("revoked", "token_revoked"), ("foreign", "token_unknown")],
)
def test_every_route_and_tool_refuses_a_token_that_is(served, project, token, code):
    routes = {
        *needs(served),
        *(route_of(each.name) for each in served_operations.every_operation()),
    }
    headers = {}
    if token == "revoked":
        headers = served.headers("admin")
        project("token", "revoke", "admin")
    elif token == "foreign":
        other = project.at("../other")
        other("init")
        secret = other("token", "create", "admin", "--access", "admin")["secret"]
        headers = {"Authorization": f"Bearer {secret}"}
    before = project.operations()
    responses = [
        *(served.http.post(path, json={}, headers=headers) for path in routes),
        *(served.http.get(path, headers=headers) for path in ("/openapi.json", "/mcp", "/nothing")),
        *(rpc(served, headers, "tools/call", name=name) for name in tools_in("all")),
        *(rpc(served, headers, f"{each}/list") for each in ("tools", "resources", "prompts")),
    ]
    assert {(each.status_code, each.json()["error"]["code"]) for each in responses} == {(401, code)}
    assert project.operations() == before


@pytest.mark.parametrize(
    ("access", "beyond"), [("read", ("write", "admin")), ("write", ("admin",))]
)
def test_every_route_and_tool_refuses_a_token_with_too_little(served, project, access, beyond):
    before = project.operations()
    routes = [path for path, needed in needs(served).items() if needed in beyond]
    assert {"/v1/erase", "/v1/token/create", "/v1/inbox/accept"} <= set(routes)
    responses = [served.http.post(path, headers=served.headers(access)) for path in routes]
    answers = {(each.status_code, each.json()["error"]["code"]) for each in responses}
    assert answers == {(403, "token_insufficient")}

    listed = rpc(served, served.headers(access), "tools/list").json()["result"]["tools"]
    unlisted = tools_in("all").keys() - {each["name"] for each in listed}
    for name, tool in tools_in("all").items():
        needed = tool.operation.served
        assert (name in unlisted) == (needed in (None, *beyond))
        if name in unlisted:
            code = tool_error(served, access, name, required_by(tool))
            assert code == ("token_insufficient" if needed else "not_served"), name
    assert project.operations() == before


def test_only_what_reads_is_open_to_a_read_token(served):
    opened = [each for each in served_operations.every_operation() if each.served == "read"]
    assert {each.effect for each in opened} == {"reads"}
    assert served.fault("search", "read", query="x", record=True) == (403, "token_insufficient")
    assert served.fault("lint", "read", record=True) == (403, "token_insufficient")


def test_nothing_is_offered_until_its_declaration_says_so(monkeypatch):
    def draw(workspace, title: str, *, to: Path | None = None) -> None:
        """Write a picture."""

    monkeypatch.setitem(OPERATIONS, "draw", None)
    assert operation("draw", "read")(draw).served is None
    assert served_operations.offered_arguments(operation("draw", "read", served="read")(draw)) == (
        "title",
    )
    assert not [
        each for each in served_operations.every_operation() if each.served and each.mode == "setup"
    ]


def test_the_servers_own_files_and_global_store_are_out_of_reach(served, project):
    private = project.write("private.txt", "The heron nests by the weir.\n")
    project("--scope", "global", "init")
    personal = project("--scope", "global", "remember", "The heron is my own.")["fact"]["id"]
    for name, arguments in [
        ("add", {"paths": ["private.txt"]}),
        ("source add", {"file": "private.txt"}),
        ("writeback", {}),
        ("window harness create", {"harness_id": "h", "commands": ["true"]}),
        ("config set", {"name": "a", "value": "b"}),
        ("recall", {"query": "heron", "from": ["private.txt"]}),
        ("schema validate", {"schema_file": "private.txt"}),
        ("consolidate", {"base_url": served.url}),
    ]:
        assert served.fault(name, **arguments) == (403, "not_served"), name
    assert tool_error(served, "admin", "schema_validate", {"schema_file": "a"}) == "not_served"
    for path in ("private.txt", str(private)):
        assert served.fault("remember", text="It nests.", cite=[path]) == (400, "invalid_citation")
    assert served("recall", query="heron")["items"] == []
    assert served.fault("forget", id=personal)[0] == 404
    assert "error" in rpc(served, served.headers(), "resources/read", uri="kenning://config").json()


def test_replies_are_as_the_openapi_document_says(served):
    document = served.http.get("/openapi.json", headers=served.headers("read")).json()
    files = {"a.md": encoded("Use the VPN.\n")}
    for name, body in [
        ("remember", {"text": VPN, "cite": ["a.md:1"], "client": {"files": files}}),
        ("page put", {"slug": "vpn", "body": "# VPN\n\nSee [[keys]].\n"}),
        ("recall", {"query": "VPN", "explain": True, "client": {"judges": True}}),
        ("search", {"query": "VPN"}),
        ("client holdings", {"paths": ["."]}),
        *((name, {}) for name in ("find", "tree", "lint", "log", "stats", "status", "token list")),
    ]:
        described = document["paths"][route_of(name)]["post"]
        response = served.post(name, **body)
        for part, value in [
            (described["requestBody"], body),
            (described["responses"]["200"], response.json()),
        ]:
            schema = part["content"]["application/json"]["schema"]
            jsonschema_rs.validate(schema | {"components": document["components"]}, value)
    assert "/v1/setup" not in document["paths"]
    assert served.http.get("/health").json() == {"ok": True}


def test_a_request_is_applied_once_for_each_key_and_token(served):
    key = {"Idempotency-Key": "one"}
    first = served("task add", "write", key, title="Rotate the keys")
    assert served("task add", "write", key, title="Rotate the keys") == first
    assert served.fault("task add", "write", key, title="Other") == (409, "request_conflict")
    assert served("task add", "admin", key, title="Other") != first
    assert len(served("task list")["tasks"]) == 2


def test_only_an_admin_is_believed_to_be_a_person(served):
    for access, is_verified in [("write", False), ("admin", True)]:
        said = served("remember", access, text=f"Ask {access} first.", client={"at_terminal": True})
        assert said["fact"]["verified"] is is_verified


def test_a_real_client_speaks_mcp_over_http(served):
    async def run():
        async with (
            httpx2.AsyncClient(headers=served.headers("write"), trust_env=False) as http,
            mcp.Client(streamable_http_client(f"{served.url}/mcp", http_client=http)) as client,
        ):
            assert not (await client.call_tool("remember", {"text": VPN})).is_error
            return await client.call_tool("recall", {"query": "staging deploys"})

    assert VPN in anyio.run(run).content[0].text


def test_a_bad_request_names_its_cause_and_changes_nothing(served, project):
    def upload(*files, **more):
        good = {"path": "good.md", "content": encoded("Fine.\n")}
        return json.dumps({"action": "add", "target": "x", "files": [good, *files]} | more)

    def run(content):
        mark = {"offset": 1, "lines": 1, "turns": 1, "prefix_hash": ""}
        return upload({"path": "talk.jsonl", "content": encoded(content), "bookmark": mark})

    secret = encoded("ghp_" + "a1B2" * 9)
    before = project.operations()
    for path, content, status, cause in [
        ("remember", '{"text": ', 400, "not JSON"),
        ("remember", "[]", 400, "a JSON object"),
        ("remember", b'{"text": "\xff"}', 400, "not valid Unicode"),
        ("remember", '{"text": "\\ud800"}', 400, "not valid Unicode"),
        ("remember", "[" * 100_000, 400, "nested too deeply"),
        ("remember", "", 400, "text must be given"),
        ("remember", '{"text": 1}', 400, "text must be of type string"),
        ("remember", '{"text": "a", "txet": "b"}', 400, "no argument 'txet'"),
        ("remember", '{"text": "a", "client": {"judges": 1}}', 400, "client.judges"),
        ("remember", '{"text": "a", "client": {"files": {"a": "!"}}}', 400, "not base64"),
        ("remember?text=a", "", 400, "no query parameter 'text'"),
        ("remember", json.dumps({"text": "a" * 2**20}), 413, "limit of 1 MiB"),
        ("remember", iter([b" " * 2**19] * 3), 413, "limit of 1 MiB"),
        ("stats/similarity", '{"threshold": NaN}', 400, "NaN is no number"),
        ("recall", '{"query": "a", "budget": 1e99}', 400, "budget must be of type integer"),
        ("remembre", "", 404, "no route /v1/remembre"),
        ("client/briefing", '{"event": {}, "earlier": []}', 400, "required property"),
        ("client/upload", upload(action="erase"), 400, "request.action"),
        ("client/upload", upload({"path": "../a", "content": ""}), 400, "can't name a file"),
        ("client/upload", upload({"path": "a", "content": ""}), 400, "a is blank"),
        ("client/upload", upload({"path": "a", "content": secret}), 422, "secret"),
        ("client/upload", run("{"), 400, "line 1 is not JSON"),
        ("client/upload", run('{"id": "1", "role": "user", "text": 5, "line": 1}'), 400, ".text"),
    ]:
        response = served.http.post(f"/v1/{path}", content=content, headers=served.headers())
        assert response.status_code == status, response.text
        assert cause in response.json()["error"]["message"]
    assert served.http.get("/v1/recall", headers=served.headers()).status_code == 405
    broken = served.http.post(
        "/mcp",
        content="{",
        headers=served.headers() | MCP_HEADERS | {"Content-Type": "application/json"},
    )
    assert (broken.status_code, broken.json()["error"]["code"]) == (400, -32700)
    page = {"Origin": "https://example.org"}
    assert served.fault("remember", headers=page, text=VPN) == (403, "origin_refused")
    assert project.operations() == before


def test_serve_says_what_is_wrong_with_its_options(bare, served):
    taken = served.url.rpartition(":")[2]
    for flags, status, cause in [
        (["--port", "1"], 2, "--port needs --http"),
        (["--http", "--scope", "global"], 2, "never the global one"),
        (["--http", "--port", taken], 1, "can't listen on 127.0.0.1"),
        (["--http", "--port", "0", "--tls-cert", "none.pem"], 1, "TLS certificate"),
        (["--http", "--port", "0", "--project", bare.at("../empty").root], 1, "there is no store"),
    ]:
        outcome = bare.run("serve", *flags)
        assert outcome.status == status
        assert cause in outcome.err
