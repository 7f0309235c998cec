"""The command line, the hooks and `serve`, with KENNING_URL set."""

import json
import shutil
import socket
import subprocess

import pytest

from kenning.interfaces.client.connection import Connection
from kenning.model.errors import StoreError
from kenning.sources.capture import rereading
from kenning.sources.capture.capture_filter import CaptureFilter
from kenning.sources.transcripts import runs
from tests.support.checks import words_in
from tests.support.hooks import prompt, reply, start, told
from tests.support.hosts import RULE, append, claude, said
from tests.support.mcp_client import call, talk
from tests.support.replies import refused
from tests.support.review import Review
from tests.support.serving import running

VPN = "Staging deploys need the VPN."
GUIDE = "# Deploying\n\nConnect to the VPN first.\nThen run the deploy script.\n"
SECRET = "ghp_" + "a1B2" * 9


@pytest.fixture
def laptop(served, project, monkeypatch):
    """A checkout without a store. `project` is the server's folder, and has none of its files."""
    laptop = project.at("../laptop")
    laptop.root = laptop.root.resolve()
    laptop.git("init", "-q", "-b", "work")
    laptop.url, laptop.token, aim_at_store = served.url, served.tokens["admin"], project.aim

    def aim(url):
        aim_at_store()
        monkeypatch.setenv("KENNING_URL", url)
        monkeypatch.setenv("KENNING_TOKEN", laptop.token)

    laptop.aim, project.aim = lambda: aim(laptop.url), lambda: aim("")
    return laptop


@pytest.fixture
def closed_port():
    """The URL of a port that is held, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def test_add_uploads_only_what_is_new_and_safe(laptop, project):
    laptop.write("docs/guide.md", GUIDE)
    old = laptop.write("docs/old.md", "The heron nests by the weir.\n")
    laptop.write("docs/leak.md", f"The key is {SECRET}\n")
    added = laptop("add", "docs")
    assert (added["created"], [each["path"] for each in added["skipped"]]) == (2, ["docs/leak.md"])
    before = laptop.operations()
    assert laptop("add", "docs")["duplicates"] == 2
    assert laptop.operations() == before

    old.unlink()
    laptop.write("docs/guide.md", GUIDE + "Watch the zebra dashboard.\n")
    refreshed = laptop("add")
    assert (refreshed["created"], refreshed["removed"]) == (1, 1)
    assert laptop.texts("heron") == []
    assert laptop.recall("zebra")[0]["citations"][0]["path"] == "docs/guide.md"
    assert (
        not laptop.store.exists()
        and not laptop.in_tree.exists()
        and not (project.root / "docs").exists()
    )


def test_add_keeps_within_the_servers_limit_and_names_a_file_that_cannot(laptop):
    for number in range(3):
        laptop.write(f"docs/{number}.txt", f"heron {number} {'-' * 1000}\n" * 300)
    laptop.write("docs/large.txt", "otter\n" * 200_000)
    added = laptop("add", "docs")
    assert (added["created"], added["duplicates"]) == (3, 0)
    [skipped] = added["skipped"]
    assert skipped["reason"].startswith("docs/large.txt can't be sent: the request is over")


def test_a_transcript_is_masked_here_and_sent_as_it_grows(laptop, project):
    path = append(laptop.root / "talk.jsonl", [claude("user", f"Use {SECRET} for the heron.")])
    laptop("add", path)
    append(path, [claude("assistant", "The heron is fed.")])
    assert laptop("add", path)["created"] == 1
    assert laptop("add", path)["duplicates"] == 1
    assert said(project) == [
        ("user", "Use [secret] for the heron."),
        ("assistant", "The heron is fed."),
    ]
    [citation] = laptop.remember("The heron was fed.", "--cite", "talk.jsonl:2")["citations"]
    assert (citation["role"], citation["quote"]) == ("assistant", "The heron is fed.")


def test_the_strict_ways_of_adding_and_backfill_upload_too(laptop, project, home):
    assert laptop.source("a.md", "Herons wade.\n", "--title", "Herons") == 1
    assert project("source", "list")["sources"][0]["title"] == "Herons"
    laptop.write("more/b.md", "Egrets wade too.\n")
    assert laptop("source", "add-dir", "more")["created"] == 1
    laptop.write("leak.md", f"The key is {SECRET}\n")
    assert laptop.code("source", "add", "leak.md") == "possible_secret_detected"
    assert laptop("source", "add", "leak.md", "--acknowledge-sensitive-source")["created"]

    append(home / ".claude/projects/a/s1.jsonl", [claude("user", RULE, laptop.root)])
    append(home / ".claude/projects/b/s2.jsonl", [claude("user", "Not ours.", home, "s2")])
    assert [laptop("backfill")["turns"] for _ in range(2)] == [1, 0]
    assert said(project) == [("user", RULE)]


def test_freshness_is_judged_against_the_clients_files(laptop, project, served):
    def judged():
        [item] = [each for each in laptop.recall("staging VPN") if each["type"] == "fact"]
        return item["freshness"], item["citations"][0]["lines"]

    guide = laptop.write("guide.md", GUIDE)
    fact = laptop.remember(VPN, "--cite", "guide.md:3")
    assert fact["branch"] == "work"
    project.write("guide.md", "The server's file of that name is no evidence.\n")
    assert judged() == ("current", [3, 3])
    guide.write_text("A private remark.\n\n" + GUIDE)
    assert judged() == ("moved", [5, 5])
    guide.write_text(GUIDE.replace("the VPN", "the tunnel"))
    assert judged() == ("changed", [3, 3])
    assert "CHANGED" in laptop.run("recall", "staging VPN").out
    assert fact["id"] in json.dumps(laptop("lint")["issues"])
    assert b"private remark" not in project.stored_bytes()

    confirmed = laptop("fact", "confirm", fact["id"])["fact"]
    assert confirmed["citations"][0]["quote"] == "Connect to the tunnel first."
    assert laptop.recall("", "--file", guide)[0]["freshness"] == "current"
    laptop.put("access", "Herons.", "--source", "guide.md:3")
    guide.write_text("\n" + GUIDE.replace("the VPN", "the proxy"))
    assert laptop("page", "confirm", "access")["citations"][0]["quote"].endswith("proxy first.")
    fact = laptop.remember("Staging needs the proxy", "--replaces", fact["id"])
    assert fact["citations"][0]["lines"] == [4, 4]
    guide.unlink()
    assert laptop("fact", "show", fact["id"])["freshness"] == "missing"
    assert served("fact show", id=fact["id"])["freshness"] is None


def test_a_client_follows_a_move_and_shows_its_own_lines(laptop, project, served):
    laptop.write("net.py", "import os\n\n\ndef retry(call):\n    return call(attempts=3)\n")
    laptop.git("add", "net.py")
    laptop.git("commit", "-qm", "Retry")
    fact = laptop.remember("Calls are retried", "--cite", "net.py::retry")
    laptop.write("net.py", "import os\n")
    laptop.write("calls.py", "def retry(call):\n    return call(attempts=3)\n")
    assert laptop.recall("retried")[0]["place"] == "calls.py:1-2"
    laptop.write("calls.py", "def retry(call):\n    return call(forever=True)\n")
    assert "2:     return call(forever=True)" in laptop.run("recall", "retried").out
    assert b"forever" not in project.stored_bytes()
    [cited] = laptop("fact", "confirm", fact["id"])["fact"]["citations"]
    assert (cited["path"], cited["lines"]) == ("calls.py", [1, 2])


def test_a_client_says_nothing_of_files_outside_its_project(laptop, home):
    (home / "notes.md").write_text("The heron nests by the weir.\n")
    laptop("add", home / "notes.md")
    assert laptop.recall("heron")[0]["freshness"] is None
    (home / "notes.md").write_text("The heron has left.\n")
    assert laptop("add")["created"] == 0


def test_a_server_goes_by_its_clients_days(served, laptop):
    row = {"id": "1", "role": "user", "ts": "2026-03-03T02:30:00Z", "text": "The heron shipped"}
    laptop("add", laptop.write_rows("chat.jsonl", [row]))
    for minutes, count in ((-480, 1), (None, 0), (540, 0)):
        client = {"utc_offset_minutes": minutes}
        assert len(served("timeline", until="2026-03-02", client=client)["episodes"]) == count
    assert served.fault("timeline", client={"utc_offset_minutes": 1440})[1] == "invalid_input"


def test_commands_print_what_they_would_on_the_server(laptop, project):
    laptop.put("vpn", "# VPN\n\n[Keys](keys)\n\nStaging needs it.\n", "--kind", "concept")
    laptop.put(
        "keys", "---\nowner: {team: ops}\n---\n# Keys\n\nRotate them.\n", "--kind", "concept"
    )
    laptop.remember(VPN)
    laptop("task", "add", "Rotate the keys")
    for command in (
        *("recall staging", "search staging", "find", "find -f json", "retrieve -k vpn", "tree"),
        *("read vpn", "timeline"),
        *("count", "squash vpn", "stats", "export", "schema", "schema validate", "context", "lint"),
        *("page show vpn", "page links vpn", "fact list", "graph overview", "graph explore"),
        *("graph related vpn", "task list", "token list", "history vpn", "inbox list", "log"),
        *("rename keys locks --dry-run", "delete keys --dry-run", "normalize --dry-run"),
        *("stats -k vpn", "graph explore page:vpn", "extract vpn --list", "query count {}"),
    ):
        assert laptop.text(*command.split()) == project.text(*command.split()), command
    assert laptop.code("page", "show", "nothing") == "page_not_found"
    assert laptop.run("find", "--filter", "{$nope: 1}").status == 2


def test_changesets_and_review_work_through_a_server(laptop, project):
    laptop("changeset", "begin", "draft")
    laptop.put("vpn", "# VPN\n", "--changeset", "draft")
    assert laptop("page", "list")["pages"] == []
    assert len(laptop("--changeset", "draft", "page", "list")["pages"]) == 1
    project("config", "set", "admission.mode", "review")
    laptop("inbox", "accept", laptop("remember", VPN)["proposal"])
    assert laptop.texts("staging") == [VPN]


def test_a_window_holds_its_roles_apart_through_a_server(laptop):
    host = ("--handle", laptop("window", "create", "review")["handle"])
    for region in ("mine", "theirs"):
        laptop(*host, "window", "region", "create", region)
    role = ("--handle", laptop(*host, "window", "scope", "bind", "maker", "mine")["handle"])
    laptop(*role, "window", "region", "write", "mine", "A first draft.")
    assert "A first draft." in json.dumps(laptop(*role, "window", "region", "read", "mine"))
    refused = laptop.run(*role, "window", "region", "read", "theirs")
    assert json.loads(refused.err)["error"]["code"] == "isolation_violation"
    assert laptop.code(*host, "window", "evidence", "attest", "command") == "not_served"


def test_a_role_keeps_to_its_grants_through_a_server(laptop, project, monkeypatch):
    project.remember("Herons obey ruleword", "--kind", "rule")
    project.remember("Herons sing noteword")
    review = Review(project).staff(maker={"memory": ["fact:rule"]})
    asked = "do herons obey ruleword, and sing noteword?"
    assert prompt(laptop, asked, session="a", agent_id="unknown") == ""
    monkeypatch.setenv("KENNING_HANDLE", review.handles["maker"])
    assert words_in(prompt(laptop, asked, session="b")) == {"ruleword"}
    assert words_in(laptop.recall("herons")) == {"ruleword"}
    laptop.write("a.md", "A leak.\n")
    for words in ("remember leak", "add a.md", "fact list", "digest --path a.md --json"):
        assert laptop.code(*words.split()) == "isolation_violation"
    monkeypatch.setenv("KENNING_HANDLE", review.handles["host"])
    assert "noteword" in prompt(laptop, asked, session="c")
    assert laptop("loops", "route", "audit docs")["formation"]


def test_what_cant_be_done_says_why(laptop, served):
    assert laptop.code("config", "set", "a", "b") == laptop.code("init") == "not_served"
    laptop("--scope", "global", "init")
    laptop.token = served.tokens["read"]
    assert "with read access" in laptop.run("doctor").out
    assert laptop.code("remember", VPN) == "token_insufficient"
    laptop.token = ""
    assert laptop.code("recall", "x") == "token_required"
    laptop.url = "localhost:80"
    assert laptop.code("recall", "x") == "invalid_config"


def test_a_client_moves_on_to_the_next_server(laptop, served, closed_port):
    with pytest.raises(StoreError, match="can't be reached"):
        Connection(closed_port, laptop.token, lock_timeout=0).post("/v1/status", {})
    laptop.url = f"{closed_port},{served.url}"
    assert laptop.remember(VPN)["statement"] == VPN


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_certificate_must_be_trusted(laptop, project, home, monkeypatch):
    certificate, key = str(home / "cert.pem"), str(home / "key.pem")
    making = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    flags = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*making.split(), *flags], check=True, capture_output=True)
    with running(project, certificate=certificate, key=key) as server:
        laptop.url = server.url
        assert "isn't trusted" in laptop.error("remember", VPN)["message"]
        monkeypatch.setenv("SSL_CERT_FILE", certificate)
        assert laptop.remember(VPN)["statement"] == VPN


def test_hooks_inject_from_the_server_once_and_take_back(laptop):
    guide = laptop.write("guide.md", GUIDE)
    fact = laptop.remember(VPN, "--cite", "guide.md:3")
    guide.write_text("Nothing of it is left.\n")
    given = prompt(laptop, "do staging deploys need the VPN?")
    assert VPN in given and "CHANGED" in given
    assert VPN not in prompt(laptop, "do staging deploys need the VPN?")
    edit = {"tool_name": "Edit", "tool_input": {"file_path": str(guide)}}
    assert VPN in told(laptop, "PreToolUse", session="other", **edit)
    laptop("forget", fact["id"])
    assert f"{fact['id']} no longer stands" in prompt(laptop, "and now?")
    assert not laptop.store.exists() and not laptop.in_tree.exists()


def test_hooks_follow_each_clones_commits_and_link_their_copies(laptop, project):
    def commit(clone, message, *flags):
        clone.write("retry.py", message)
        clone.git("add", "retry.py")
        clone.git("commit", "-m", message, *flags)
        assert reply(clone, "Stop") is None

    commit(laptop, "Cap retries")
    commit(laptop, "Cap retries at five", "--amend")
    teammate = project.at("../teammate")
    teammate.aim = laptop.aim
    teammate.git("clone", "-q", str(laptop.root), ".")
    commit(teammate, "Log retries", "--author=Sam <sam@example.org>")
    commit(laptop, "Drop retries")
    laptop.git("reset", "--hard", "HEAD~")
    assert laptop("backfill")["turns"] == 1  # the note that one was dropped
    found = {item["text"]: item["commit"].get("is_dropped") for item in laptop.recall("retries")}
    assert found == {"Cap retries at five": None, "Log retries": None, "Drop retries": True}


def test_a_hook_has_the_server_merge_a_new_reading(laptop, project, home, monkeypatch):
    reason = "use the staging bucket instead"
    for name, words in (("kept", reason), ("excluded", "about narwhals")):
        rows = [claude("user", f"Hello {name}.", laptop.root, name)]
        rows += refused(laptop.root, words, session=name)
        rows += [claude("user", f"Bye {name}.", laptop.root, name)]
        append(home / f".claude/projects/any/{name}.jsonl", rows)
    with monkeypatch.context() as older:
        for module in (runs, rereading):
            older.setattr(module, "IMPORTERS_EDITION", 0)
        older.setattr(CaptureFilter, "keeps", lambda _, turn: turn.line in (1, len(rows)))
        laptop("backfill")
    laptop("capture", "exclude", "excluded")
    assert laptop.texts("bucket narwhals") == []
    assert reply(laptop, "Stop") is None
    after = said(project)
    assert (after.count(("user", reason)), after.count(("user", "Hello kept."))) == (1, 1)
    assert "narwhals" not in str(after)
    operations = laptop.operations()
    laptop("backfill")
    assert laptop.operations() == operations


def test_turns_wait_in_their_file_while_the_server_is_away(
    laptop, project, served, home, closed_port
):
    personal = "Remember that I prefer short answers in all my projects."
    rows = [claude("user", each, laptop.root) for each in (RULE, personal)]
    path = append(home / "s1.jsonl", rows)
    laptop.url = closed_port
    assert reply(laptop, "Stop", session="s1", transcript_path=path) is None
    laptop.url = served.url
    assert said(project) == []

    reply(laptop, "Stop", session="s2")
    assert said(project) == [("user", RULE), ("user", personal)]
    waiting = {each["scope"]: each["id"] for each in laptop("inbox", "list")["proposals"]}
    assert laptop.code("inbox", "accept", waiting["global"]) == "not_served"
    laptop("inbox", "accept", *waiting.values(), "--to", "project")
    prompt(laptop, "go on", session="s1", transcript_path=path)  # so that a start catches up
    assert "always use uv" in start(laptop, session="s3")

    laptop("capture", "pause")
    append(path, [claude("user", "Off the record.", laptop.root)])
    reply(laptop, "Stop", session="s1", transcript_path=path)
    assert len(said(project)) == 2


def test_an_agents_own_server_passes_calls_on(laptop):
    guide = laptop.write("guide.md", GUIDE)

    async def conversation(client):
        await call(client, "remember", text=VPN, cite=["guide.md:3"])
        guide.unlink()
        recalled = await call(client, "recall", query="staging")
        assert VPN in recalled and "MISSING" in recalled

    laptop.aim()
    talk(laptop, conversation)


def test_a_client_converts_and_checks_its_own_documents(laptop):
    from tests.support.documents import notebook

    laptop.add("n.ipynb", notebook("import os", "count_herons()"))
    fact = laptop.remember("Herons are counted.", "--cite", "n.ipynb#cell=2")
    assert fact["citations"][0]["quote"] == "count_herons()"
    laptop.write("n.ipynb", notebook("import os", "count_herons()", kernel="other"))
    found = [(item["freshness"], item["citations"][0]["part"]) for item in laptop.recall("herons")]
    assert set(found) == {("current", "cell 2")}
    laptop.write("n.ipynb", notebook("import os", "count_egrets()"))
    assert {item["freshness"] for item in laptop.recall("herons")} == {"changed"}
