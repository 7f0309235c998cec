"""`kenning ui` over HTTP. What needs a browser is in test_browser.py."""

import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import webbrowser
from contextlib import closing
from html import unescape
from queue import Queue

import httpx
import pytest

from kenning.commit.change import change
from kenning.interfaces.http_basics import listen
from kenning.interfaces.web import document_views
from kenning.interfaces.web.diff_rows import compare
from kenning.interfaces.web.markdown_html import as_html
from kenning.interfaces.web.running_instance import RunningInstance
from kenning.interfaces.web.site import VIEWS
from kenning.model.entities import Plan
from kenning.model.errors import AccessError, ModelError, StoreError
from kenning.operation.review_queue import new_proposal
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support.furnishing import build_window, furnish, say


def client(**options):
    return httpx.Client(trust_env=False, verify=False, **options)  # certificates are slow to load


@pytest.fixture
def remote_caller(site):
    with client(base_url=site.origin + site.root, headers={"origin": site.origin}) as remote_caller:
        yield remote_caller


def seen(remote_caller, address):
    response = remote_caller.get(address.removeprefix(remote_caller.base_url.path.rstrip("/")))
    assert response.status_code == 200, response.text
    return response.text


def test_the_command_serves_on_loopback_until_it_is_interrupted(project):
    process = project.start("ui", "--no-open")
    try:
        link = re.search(r"http://127\.0\.0\.1:\d+/\?token=\S+", process.stdout.readline())[0]
        with client(follow_redirects=True) as remote_caller:
            response = remote_caller.get(link)
        assert "Nothing is stored yet" in response.text
        assert "An agent or a script started this site" in response.text
    finally:
        process.send_signal(signal.SIGTERM if sys.platform == "win32" else signal.SIGINT)
        _, errors = process.communicate()
    assert errors == ""


def test_it_says_why_it_cannot_start(bare):
    assert "kenning init" in bare.run("ui").err
    bare("init")
    with closing(socket.create_server(("127.0.0.1", 0))) as taken:
        outcome = bare.run("ui", "--port", taken.getsockname()[1])
    assert (outcome.status, "can't listen on 127.0.0.1" in outcome.err) == (1, True)
    assert "from 0 to 65535" in bare.run("ui", "--port", 70000).err


def test_nothing_is_served_without_the_token(site):
    with client(base_url=site.origin) as stranger:
        for address in ("/", "/static/keys.js", "/?token=wrong", "/?token=%C3%A9", "/?token="):
            assert stranger.get(address).status_code == 401
        link = site.link_for_one_use("/inbox")
        assert stranger.get(link).headers["location"] == f"{site.origin}{site.root}/inbox"
        assert not stranger.cookies
        for address in ("/inbox", f"{site.root}x/inbox", f"{site.root[:-1]}/", f"/x{site.root}/"):
            assert stranger.get(address).status_code == 401
        assert stranger.get(link).status_code == 401


def test_another_host_or_origin_is_refused_even_with_the_token(project, site, remote_caller):
    before = project.operations()
    assert remote_caller.get(site.link(), headers={"host": "rebound.example"}).status_code == 421
    assert remote_caller.get("/", headers={"origin": "https://other.example"}).status_code == 403
    del remote_caller.headers["origin"]
    for origin in ("https://other.example", "http://127.0.0.1:1", "null", None):
        headers = {"origin": origin} if origin else {}
        assert (
            remote_caller.post("/do/remember", json={"text": "x"}, headers=headers).status_code
            == 403
        )
    assert project.operations() == before


def test_every_view_of_an_empty_store_says_what_to_do(remote_caller):
    for address in VIEWS.keys() - {
        "/page",
        "/fact",
        "/source",
        "/conversation",
        "/log",
        "/formations",
    }:
        assert 'class="empty"' in seen(remote_caller, address), address


def test_stored_text_is_escaped_in_every_view_and_reading_changes_nothing(project, remote_caller):
    addresses = furnish(project)
    before = project.operations()
    for address in addresses:
        response = remote_caller.get(address)
        assert "&lt;script&gt;" in response.text, address
        assert not re.search(r"<script>|<img src=x|href=.(javascript|data)", response.text, re.I)
        assert "script-src 'self'" in response.headers["content-security-policy"]
        assert response.headers["cache-control"] == "no-store"
    links = {
        unescape(link)
        for address in [*addresses, "/log", "/windows/ledger"]
        for link in re.findall(r'(?:href|src)="(/[^"]*)"', seen(remote_caller, address))
    }
    assert all(link.startswith(remote_caller.base_url.path) for link in links)
    assert all(seen(remote_caller, link) for link in links)
    assert project.operations() == before


@pytest.mark.parametrize(
    ("markdown", "html"),
    [
        ("[[ferry#Fare Zones|fares]]", '<p><a href="/f#section-fare-zones">fares</a></p>'),
        ("[x](ferry.md)", '<p><a href="/f">x</a></p>'),
        ("# Fare *Zones*", '<h2 id="section-fare-zones">Fare <em>Zones</em></h2>'),
        ("`[[ferry]]` <i>", "<p><code>[[ferry]]</code> &lt;i&gt;</p>"),
        ("3. [x] a", '<ol start="3"><li>☑ a</li></ol>'),
        ("[x](/do/undo.txt)", '<p><span class="inert outside" title="/do/undo.txt">x</span></p>'),
    ],
)
def test_markdown(markdown, html):
    assert as_html(markdown, {"ferry": "/f"}.get) == html


def test_a_diff_keeps_lines_that_look_like_its_own_headers():
    rows = compare("-- a\nsame\nten <b> words\n", "same\nten <b> birds\n")
    assert [(row.kind, row.number, row.text) for row in rows] == [
        ("removed", 1, "-- a"),
        ("same", 1, "same"),
        ("removed", 3, "ten &lt;b&gt; <del>words</del>"),
        ("added", 2, "ten &lt;b&gt; <ins>birds</ins>"),
    ]


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (AccessError("not_served", "not here"), 403),
        (ModelError("model_unavailable", "not now"), 502),
        (StoreError("database_busy", "not yet"), 503),
    ],
)
def test_an_error_has_the_status_that_the_server_gives_it(
    remote_caller, monkeypatch, error, status
):
    def refuse(visit):
        raise error

    monkeypatch.setitem(VIEWS, "/refusing", refuse)
    response = remote_caller.get("/refusing")
    assert (response.status_code, error.message in response.text.lower()) == (status, True)


def test_a_bad_request_gets_its_reason_and_the_site_goes_on(project, remote_caller):
    for address, status, reason in [
        ("/nowhere", 404, "nothing at"),
        ("/page?name=%00%ff", 404, "no page"),
        ("/source?id=" + "9" * 30, 404, "no source"),
        ("/pages?offset=-1", 400, "whole number"),
        ("/facts?status=x", 400, "one of"),
    ]:
        response = remote_caller.get(address)
        assert (response.status_code, reason in response.text) == (status, True), address
    before = project.operations()
    for name, body, status in [
        ("erase", b"{}", 404),
        ("remember", b"\xff[", 400),
        ("remember", b'{"text": 5}', 400),
        ("remember", b'{"text": "x", "cite": ["notes.md"]}', 400),
        ("undo", b'{"operation": 99}', 404),
    ]:
        response = remote_caller.post(f"/do/{name}", content=body)
        assert (response.status_code, bool(response.json()["error"]["message"])) == (status, True)
    assert project.operations() == before


def test_odd_names_and_other_scripts_lead_to_their_pages(project, remote_caller):
    project.page_file("Q3 [draft] #2 & 50%").write_text("数据库迁移必须先备份\n", "utf-8")
    found = seen(remote_caller, "/?q=迁移")
    assert "<mark>迁</mark><mark>移</mark>" in found
    assert "数据库" in seen(
        remote_caller, unescape(re.search(r'href="([^"]*/page\?[^"]*)"', found)[1])
    )


def test_a_global_fact_opens_in_its_own_store(project, remote_caller):
    project("--scope", "global", "init")
    fact = project.remember("Herons wade", "--scope", "global")
    address = f"/fact?scope=global&id={fact['id']}"
    assert address in unescape(seen(remote_caller, "/?q=herons"))
    assert "/do/forget?scope=global" in seen(remote_caller, address)


def test_retry_leaves_a_job_that_was_claimed_since_it_was_shown(project, remote_caller):
    source = project.source("heron.md", "Herons wade.\n")
    project("ingest", "claim", source)
    project("ingest", "fail", source, "--message", "Out of time")
    shown = json.loads(re.search("data-arguments='(.*?)'", seen(remote_caller, "/queue"))[1])
    assert remote_caller.post("/do/ingest retry", json=shown).status_code == 200
    project("ingest", "claim", source)
    assert remote_caller.post("/do/ingest retry", json=shown).status_code == 409


def test_a_warning_keeps_its_ids_and_quotes_and_loses_advice_about_flags(project, remote_caller):
    id = project.remember("Builds use --jobs 3")["id"]
    notes = remote_caller.post("/do/remember", json={"text": "Builds use --jobs 5"}).json()["notes"]
    assert notes == [f"{id} says otherwise: 'Builds use --jobs 3'."]


def test_a_conflict_is_shown_with_both_sides(project, remote_caller):
    project.put("ferry", "It sails at ten.\n")
    theirs = project.page_file("concepts/ferry").read_text()
    plan = Plan("replace", "concepts/ferry", text=theirs.replace("ten", "noon"), base=theirs)
    with Workspace(Caller(str(project.root))) as workspace:
        proposal = new_proposal(workspace, "Your edit", "conflict", "sync")._replace(plan=plan)
        workspace.commit("sync", plan.key, [change(None, proposal)])
    sides = seen(remote_caller, "/inbox").split('aria-label="Theirs, which stands now"')[1]
    left, right = sides.split('aria-label="Yours"')
    assert "<del>ten</del>" in left and "noon" not in left and "<ins>noon</ins>" in right


def test_the_visitor_is_a_person(project, remote_caller):
    project("config", "set", "admission.mode", "review")
    [id] = say(project, "talk.jsonl", 1, "Never squash commits here.")
    [fact] = remote_caller.post("/do/inbox accept", json={"ids": [id]}).json()["reply"]["facts"]
    assert (fact["admitted"]["by"], fact["admitted"]["door"]) == ("person", "ui")


def test_the_inbox_shows_one_item_for_a_fact_and_its_page(project, remote_caller):
    words = "I told you, never squash commits here."
    say(project, "talk.jsonl", 1, words)
    page = {
        "title": "History",
        "key": "history",
        "body": "Never squash commits.",
        "evidence": words,
    }
    project("session", "stage", "talk.jsonl", "--content", json.dumps(page))
    inbox = seen(remote_caller, "/inbox")
    assert "1 of 1" in inbox and "the page history" in inbox and 'class="added"' in inbox


def test_a_page_that_waits_for_review_is_shown_as_a_diff_to_edit(project, remote_caller):
    project("config", "set", "admission.mode", "review")
    project.put("ferry", "It sails at nine.\n")
    inbox = seen(remote_caller, "/inbox")
    assert 'class="added"' in inbox
    assert "It sails at nine.\n</textarea>" in inbox


def test_a_removed_page_is_shown_by_its_history(project, remote_caller):
    project.put("ferry", "It sails at nine.\n")
    project("page", "remove", "ferry")
    assert 'class="removed"' in seen(remote_caller, "/page?name=ferry")


def test_looking_at_a_page_does_not_excuse_an_agents_stale_write(project, remote_caller):
    project.put("ferry", "one\n")
    project("page", "show", "ferry")
    with open(project.page_file(os.path.join("concepts", "ferry")), "a") as file:
        file.write("added by hand\n")
    assert "added by hand" in seen(remote_caller, "/page?name=ferry")
    assert project.code("page", "put", "ferry", "--file", "-", stdin="two\n") == "entity_conflict"


@pytest.mark.sqlite
def test_verify_finds_a_changed_ledger_and_a_mistyped_address_is_not_recorded(
    project, remote_caller
):
    build_window(project)
    before = project.operations()
    assert remote_caller.get("/windows?name=other").status_code == 400
    assert remote_caller.get("/windows/role?role=other").status_code == 400
    assert "The chain is whole" in seen(remote_caller, "/windows/ledger?verify=1")
    assert project.operations() == before
    with closing(sqlite3.connect(project.store / "kenning.db")) as database, database:
        database.execute("UPDATE versions SET state = replace(state, 'doubts', 'hopes')")
    assert "has been changed" in seen(remote_caller, "/windows/ledger?verify=1")


def test_a_formation_that_breaches_a_wall_is_not_saved_whatever_the_page_sends(
    project, remote_caller
):
    toml = project("loops", "show", "maker-checker-judge")["toml"]
    leaky = toml.replace('reads = ["task"]', 'reads = ["task", "rubric"]')
    refusal = remote_caller.post("/do/loops save", json={"definition": leaky})
    assert (refusal.status_code, refusal.json()["error"]["code"]) == (422, "containment_failed")
    assert project("loops", "show", "maker-checker-judge")["layer"] == "shipped"


def test_the_studio_opens_for_the_person_and_tells_the_agent_no_token(project, site, monkeypatch):
    opened = Queue()
    monkeypatch.setattr(webbrowser, "open", opened.put)
    monkeypatch.setattr(webbrowser, "get", lambda: "a browser")
    monkeypatch.setenv("BROWSER", "a browser")
    with client(follow_redirects=True) as remote_caller:
        remote_caller.get(site.origin)  # once it answers this, it answers the bell
        assert project("observe", "studio")["url"] == f"{site.origin}/windows"
        assert "No window yet" in seen(remote_caller, opened.get(timeout=30))
    assert site.link().partition("=")[2].encode() not in project.stored_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")
def test_the_studio_starts_a_site_only_if_there_is_a_browser(project, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"):
        monkeypatch.delenv(name, raising=False)
    assert project("observe", "studio") == {
        "url": None,
        "start_command": "kenning ui --view windows",
    }

    # This browser ends the site that opened it, which the test has no other hold on.
    browser = project.write("browser", '#!/bin/sh\necho "$1" > opened; kill $PPID\n')
    browser.chmod(0o755)
    os.mkfifo(project.root / "opened")
    monkeypatch.setenv("BROWSER", str(browser))
    url = json.loads(project.process("observe", "studio").out)["url"]
    link = subprocess.check_output(["cat", project.root / "opened"], text=True, timeout=60)
    assert link.startswith(f"{url}?token=")


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_a_persons_studio_is_not_the_site_that_an_agent_started(project, monkeypatch):
    # The site is a process of its own, and must not find an agent among the suite's ancestors.
    patch = "from kenning.workspace import presence\npresence.agent_sign = lambda: None\n"
    monkeypatch.setenv("PYTHONPATH", str(project.write("patch/sitecustomize.py", patch).parent))
    browser = project.write("browser", '#!/bin/sh\necho "$PPID $1" > opened\n')
    browser.chmod(0o755)
    os.mkfifo(project.root / "opened")
    monkeypatch.setenv("BROWSER", str(browser))
    project.memory.window_start("Name a heron.", formation="maker-checker")
    ours, terminal = os.openpty()
    with Workspace(Caller(str(project.root))) as workspace:
        agents = RunningInstance(workspace.location, "agent")
    with agents.registered("http://127.0.0.1:1"), open(ours), open(terminal):
        command = [sys.executable, "-m", "kenning", "observe", "studio"]
        subprocess.run(command, stdin=terminal, stdout=terminal, cwd=project.root, check=True)
        opened = subprocess.check_output(["cat", project.root / "opened"], text=True, timeout=60)
        pid, link = opened.split()
        try:
            with client(follow_redirects=True) as browsing:
                assert "Name a heron." in browsing.get(f"{browsing.get(link).url}/role").text
        finally:
            os.kill(int(pid), signal.SIGKILL)


def test_an_idle_site_stops(project):
    outcome = project.run("ui", "--no-open", "--idle", 0.001)
    assert (outcome.status, "?token=" in outcome.out) == (0, True)


def test_a_build_without_the_graph_library_lists_the_neighbourhood(
    project, remote_caller, monkeypatch
):
    monkeypatch.setattr(document_views, "LIBRARY", str(project.root / "absent.js"))
    project.put("heron", "See [[otter]].")
    project.put("otter", "It swims.")
    shown = seen(remote_caller, "/graph?node=page:heron")
    assert "draw graphs" in shown and "page:otter" in shown and "cytoscape.min.js" not in shown


def test_a_connection_sends_a_replys_body_without_waiting():
    with listen("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        connection, _ = listener.accept()
        with connection:
            assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
