"""Each format gives what the person typed and what was done, and none of the host's own words."""

import io
import json
import os
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kenning.sources.transcripts import exports
from tests.support import hosts
from tests.support.hosts import DECOY, ERROR, RULE, TIME, append, database, said, stored

TALK = [("user", RULE), ("assistant", "Done.")]
WORK = [("tool", f"$ pytest\nFailed with status 2:\n{ERROR}"), ("tool", "Edited src/app.py")]
LOGS = [hosts.claude_code, hosts.codex, hosts.older_codex, hosts.pi]


def older_gemini(path):
    header, *messages = hosts.gemini()
    path.write_text(json.dumps(header | {"messages": messages}, indent=2))
    return path


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


AGENTS = {
    "claude": lambda path: append(path, hosts.claude_code()),
    "codex": lambda path: append(path, hosts.codex()),
    "codex older": lambda path: append(path, hosts.older_codex()),
    "gemini": lambda path: append(path, hosts.gemini()),
    "gemini older": older_gemini,
    "pi": lambda path: append(path, hosts.pi()),
    "cursor editor": lambda path: database(path, **hosts.cursor_editor()),
    "opencode": lambda path: database(path, **hosts.opencode()),
    "opencode newer": lambda path: database(path, **hosts.newer_opencode()),
    "opencode files": hosts.opencode_files,
}


@pytest.mark.parametrize("name", AGENTS)
def test_an_agents_transcript_is_known_by_its_content(project, name):
    path = AGENTS[name](project.root / "anything")
    assert project("add", path) | {"duplicates": 0} == {
        "created": 1,
        "duplicates": 0,
        "skipped": [],
    }
    [(conversation, turns)] = stored(project)
    assert (conversation.host, conversation.id) == (name.split()[0], "s1")
    assert said(project) == [TALK[0], *WORK, TALK[1]]
    assert (turns[1].command, turns[1].exit_status, turns[1].error) == ("pytest", 2, ERROR)
    assert (turns[2].files, {turn.ts for turn in turns}) == (["src/app.py"], {TIME})
    assert b"decoy" not in project.stored_bytes()
    assert project("add")["created"] == 0


@pytest.mark.parametrize("rows", LOGS)
def test_a_transcript_read_after_every_line_gives_the_same_turns(project, rows):
    path = project.root / "s.jsonl"
    for row in rows():
        project("add", append(path, [row]))
    assert said(project) == [TALK[0], *WORK, TALK[1]]


def test_a_call_stays_open_across_readings_that_found_other_turns(project):
    call, result = hosts.claude_tool("c1", "Bash", {"command": "pytest"}, f"Exit code 2\n{ERROR}")
    quick = hosts.claude_tool("c2", "Write", {"file_path": "/shop/src/app.py"})
    for rows in ([call, *quick], [hosts.claude("assistant", "Done.")], [result]):
        project("add", append(project.root / "s.jsonl", rows))
    assert said(project) == [WORK[1], TALK[1], WORK[0]]


def test_what_is_typed_while_claude_works_is_kept(project):
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": RULE}
    others = [{"origin": {"kind": "peer"}}, {"commandMode": "task-notification"}]
    attachments = [queued, *(queued | {"prompt": DECOY} | each for each in others)]
    rows = [{"type": "attachment", "sessionId": "s", "attachment": each} for each in attachments]
    project("add", append(project.root / "s.jsonl", rows))
    assert said(project) == [TALK[0]]


def test_a_subagent_is_named_after_its_parent_and_has_no_user(project):
    rows = [
        hosts.claude(role, "Done.", isSidechain=True, agentId="a1")
        for role in ("user", "assistant")
    ]
    project("add", append(project.root / "agent-a1.jsonl", rows))
    assert (stored(project)[0][0].id, said(project)) == ("s1/a1", [TALK[1]])


def test_unknown_rows_are_skipped_and_counted(project):
    novel = {"type": "hologram", "message": {"role": "user", "content": DECOY}}
    odd = hosts.claude("user", [{"type": "tool_result", "tool_use_id": ["c1"]}])
    call = hosts.claude_tool("c1", "Bash", {"command": "ls"})[0]
    rows = [novel, call, odd, hosts.claude("user", RULE), novel]
    reply = project("add", append(project.root / "s.jsonl", rows))
    assert reply["unknown_rows"] == {"claude hologram": 2}
    assert [each["line"] for each in reply["skipped"]] == [3]
    assert said(project) == [TALK[0]]


def test_an_unknown_format_is_named_as_such(project):
    database(project.root / "a.db", birds=[{"name": "heron"}])
    project.write("b.zip", zipped({"notes.txt": "heron"}))
    project.write("c.zip", zipped({"conversations.json": "[]"})[:40])
    project.write("d.db", b"SQLite format 3\0" + b"x" * 5000)
    project.write_rows("e.jsonl", [{"bird": "heron"}])
    reply = project("add", "a.db", "b.zip", "c.zip", "d.db", "e.jsonl")
    a, b, c, d = (each["reason"] for each in reply["skipped"])
    assert a == "a.db is a SQLite database in an unknown format"
    assert b == "b.zip is a zip archive in an unknown format"
    assert ("can't be unzipped" in c, "damaged" in d) == (True, True)
    assert "e.jsonl is in an unknown format" in reply["warnings"][0]


CHAT = [{"role": "user", "content": RULE}, {"role": "assistant", "content": "Done."}]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("chat", [CHAT, {"model": "m", "messages": CHAT}])
def test_a_chat_array_found_in_a_folder_is_stored_as_text_with_a_warning(project, chat, indent):
    (project.root / "data").mkdir()
    (project.root / "data/chat.json").write_text(json.dumps(chat, indent=indent))
    [warning] = project("add", "data")["warnings"]
    assert "chat.json looks like a chat" in warning
    assert "name the file itself" in warning


def test_other_json_with_roles_gets_no_warning(project):
    staff = [{"role": "admin", "text": "Ada"}, {"role": "user", "name": "Bo"}]
    assert "warnings" not in project.add("staff.json", json.dumps(staff))
    assert "warnings" not in project.add("cut.json", json.dumps(CHAT)[:-9])


def test_gemini_amends_rewinds_and_summarises(project):
    message, path = hosts.gemini_message, project.root / "s.jsonl"
    rows = [hosts.gemini()[0], message("a", "user", RULE), message("b", "gemini", "Do")]
    rows += [message("b", "gemini", "Done."), {"$set": {"lastUpdated": TIME}}]
    project("add", append(path, [*rows, message("c", "user", "heron")]))
    project("add", append(path, [message("d", "gemini", "otter")]))
    assert len(stored(project)[0][0].sources) == 2
    summary = message("e", "user", f"<state_snapshot>{DECOY}</state_snapshot>")
    project("add", append(path, [{"$rewindTo": "c"}, {"$set": {"messages": [summary]}}]))
    assert (said(project), project.texts("heron otter")) == (TALK, [])
    assert project.recall("pip")[0]["place"] == "s.jsonl:2"
    project("add", append(path, [{"$set": {"messages": [message("f", "user", "ferry")]}}]))
    assert said(project) == [("user", "ferry")]


def test_cursors_transcript_has_work_without_results(project):
    project("add", append(project.root / "s1.jsonl", hosts.cursor()))
    assert said(project) == [*TALK, ("tool", "$ pytest"), WORK[1]]
    [(conversation, turns)] = stored(project)
    assert (conversation.id, conversation.ended_at) == ("s1", "2024-03-01T10:00:00.000Z")
    assert (len({turn.id for turn in turns}), turns[2].has_failed) == (4, None)


def test_a_database_is_read_as_it_is_written_and_is_left_as_it_was(project):
    path = database(project.root / "data/opencode.db", **hosts.opencode())
    before = path.read_bytes()
    project("add", path)
    assert (os.listdir(path.parent), path.read_bytes()) == (["opencode.db"], before)
    with closing(sqlite3.connect(path)) as host:
        host.execute("SELECT * FROM session").fetchall()
        database(path, **hosts.opencode(id="s2"))
        assert project("add")["created"] == 1
    paths = {conversation.path for conversation, _ in stored(project)}
    assert paths == {"data/opencode.db#s1", "data/opencode.db#s2"}


def altered(project, tables, *statements):
    path = database(project.root / "host.db", **tables)
    with closing(sqlite3.connect(path)) as connection, connection:
        for statement in statements:
            connection.execute(statement)
    return path


def reasons(reply):
    return [each["reason"] for each in reply["skipped"]]


@pytest.mark.parametrize(
    ("tables", "statement"),
    [
        (hosts.opencode, "UPDATE session SET title = CAST(x'41ff' AS TEXT)"),
        (hosts.opencode, "UPDATE part SET id = NULL WHERE rowid = 1"),
        (hosts.opencode, "UPDATE message SET time_created = 'soon' WHERE rowid = 3"),
        (hosts.opencode, "ALTER TABLE part ADD COLUMN size AS (length(data))"),
        (hosts.newer_opencode, "UPDATE session_message SET seq = x'00' WHERE rowid = 2"),
        (hosts.cursor_editor, "INSERT INTO cursorDiskKV VALUES ('composerData:' || x'e9', NULL)"),
    ],
)
def test_an_odd_cell_in_a_database_costs_no_turn(project, tables, statement):
    assert reasons(project("add", altered(project, tables(), statement))) == []
    assert sorted(said(project)) == sorted(TALK + WORK)


@pytest.mark.parametrize("cell", ["'{not json'", "x'ff00'", "7"])
@pytest.mark.parametrize(
    ("tables", "column"),
    [
        (hosts.opencode, "message SET data"),
        (hosts.opencode, "part SET data"),
        (hosts.newer_opencode, "session_message SET data"),
        (hosts.cursor_editor, "cursorDiskKV SET value"),
    ],
)
def test_a_record_that_is_not_json_is_named_and_the_rest_are_kept(project, tables, column, cell):
    reply = project("add", altered(project, tables(), f"UPDATE {column} = {cell} WHERE rowid = 1"))
    assert reasons(reply) == ["host.db has a record that is not a JSON object, in s1"]
    assert ("unknown_rows" in reply, sorted(said(project))) == (False, sorted(TALK[1:] + WORK))


@pytest.mark.parametrize(
    ("tables", "statement"),
    [
        (hosts.opencode, "DROP TABLE part"),
        (hosts.opencode, "ALTER TABLE message RENAME session_id TO owner"),
        (hosts.newer_opencode, "ALTER TABLE session_message DROP data"),
        (hosts.cursor_editor, "ALTER TABLE cursorDiskKV RENAME value TO body"),
    ],
)
def test_a_database_without_a_table_or_column_is_in_an_unknown_format(project, tables, statement):
    reply = project("add", altered(project, tables(), statement))
    assert reasons(reply) == ["host.db is a SQLite database in an unknown format"]


@pytest.mark.parametrize("has_wal", [False, True])
def test_a_cut_off_database_is_called_by_its_own_name(project, has_wal):
    path = altered(project, hosts.opencode())
    path.write_bytes(path.read_bytes()[:5000])
    if has_wal:
        project.write("host.db-wal", b"")
    assert reasons(project("add", path))[0].startswith("host.db is damaged")


def test_a_hosts_unfinished_transaction_is_not_read(project):
    path = altered(project, hosts.opencode())
    with closing(sqlite3.connect(path, isolation_level=None)) as host:
        host.execute("PRAGMA journal_mode = DELETE")
        host.execute("PRAGMA cache_size = 1")  # so that its changes reach the file
        host.execute("BEGIN EXCLUSIVE")
        host.execute("DELETE FROM part")
        host.executemany("INSERT INTO session (title) VALUES (?)", [("x" * 5000,)] * 100)
        assert project.process("add", path).status == 0
    assert sorted(said(project)) == sorted(TALK + WORK)


@pytest.mark.parametrize("record", [hosts.chatgpt, hosts.claude_ai])
@pytest.mark.parametrize("form", ["plain", "utf-16", "split", "nested"])
def test_an_export_gives_the_shown_branch_of_each_conversation(project, record, form, monkeypatch):
    monkeypatch.setattr(exports, "MEBIBYTE", 100)
    records = [record(), record("s2", "cut \ud83d heron \0 otter")]
    parts = {f"conversations-00{n}.json": json.dumps([each]) for n, each in enumerate(records)}
    content = {
        "plain": json.dumps(records),
        "utf-16": json.dumps(records, indent=2).encode("utf-16"),
        "split": zipped(parts | {"user.json": DECOY}),
        "nested": zipped({"export/conversations-000.zip": zipped(parts)}),
    }
    assert project.add("export", content[form]) == {"created": 1, "duplicates": 0, "skipped": []}
    found = {
        each.path: (each.title, [(t.role, t.text) for t in turns])
        for each, turns in stored(project)
    }
    assert found["export#s1"] == ("Packaging", TALK)
    assert project.recall("heron otter")[0]["place"].startswith("export#s2:")
    assert b"decoy" not in project.stored_bytes()


def test_a_cut_off_export_keeps_its_whole_conversations(project):
    text = json.dumps([hosts.claude_ai(), hosts.claude_ai("s2")])[:-50]
    [skipped] = project.add("export.json", text)["skipped"]
    assert ("after 1 conversations" in skipped["reason"], said(project)) == (True, TALK)


def test_one_conversation_of_an_export_can_be_cited_and_checked(project):
    project.add("export.json", json.dumps([hosts.chatgpt(), hosts.chatgpt("s2", "heron")]))
    [citation] = project.remember("We use uv", "--cite", "export.json#s1:1")["citations"]
    assert citation["quote"] == RULE
    assert "export.json#s1" in project.error("remember", "x y", "--cite", "export.json:1")["hint"]
    assert project.code("remember", "x y", "--cite", "export.json#s3:1") == "invalid_citation"
    checks = project("source", "status", "--all")["checks"]
    assert [each["filesystem_state"] for each in checks] == ["current", "current"]


@pytest.mark.parametrize("is_printed", [False, True])
def test_commit_messages_are_nobodys_instructions(project, is_printed):
    project.git("init")
    project.write("src/app.py", "1")
    project.git("add", "src")
    project.git("commit", "-m", "Never use pip\n\nIt ignores the lock file.")
    project.git("commit", "--allow-empty", "-m", "Release")
    path = project.write("log", project.git("log", "--stat").stdout) if is_printed else ".git"
    project("add", path)
    [item] = project.recall("pip")
    assert item["text"] == "Never use pip\n\nIt ignores the lock file."
    assert (item["author"], item["citations"][0]["role"]) == ("test", "commit")
    assert all(turn.ts for turn in stored(project)[0][1])
    assert project("consolidate")["proposed"] == 0


def test_a_refresh_takes_new_commits_with_their_files(project):
    project.git("init")
    project.git("commit", "--allow-empty", "-m", "Begin")
    project("add", ".git")
    project.write("src/é x.py", "1")
    project.git("add", "src")
    project.git("commit", "-m", "Cap retries")
    project("add")
    assert project.texts("", "--file", "src/é x.py") == ["Cap retries"]
    assert len(stored(project)[0][0].sources) == 2


CALENDAR = """BEGIN:VCALENDAR
VERSION:2.0
BEGIN:VEVENT
UID:e1
DTSTART;TZID=Europe/Oslo:20240301T110000
SUMMARY:Release freeze\\, always on Fri
 days
LOCATION:Café
ORGANIZER;CN=Ops:mailto:ops@example.org
BEGIN:VALARM
DESCRIPTION:Always feed the decoy.
END:VALARM
END:VEVENT
BEGIN:VEVENT
DTSTART:soon
SUMMARY:Heron count
END:VEVENT
END:VCALENDAR
"""


def test_a_calendar_gives_its_events(project):
    project.add("team", CALENDAR.replace("\n", "\r\n"))
    [item] = project.recall("freeze")
    assert (
        item["text"]
        == "Release freeze, always on Fridays\nWhen: 2024-03-01T11:00:00+01:00\nWhere: Café"
    )
    assert (item["date"], item["author"], item["place"]) == (
        "2024-03-01T10:00:00.000Z",
        "Ops",
        "team:3",
    )
    assert said(project)[1] == ("event", "Heron count")
    assert "calendar" in project.add("cut.ics", CALENDAR[:120])["skipped"][0]["reason"]


WEBVTT = """WEBVTT

NOTE Always feed the decoy.

intro
00:01.000 --> 00:02.000 align:start
<v Host>We never deploy

00:02.000 --> 00:03.000
<v Host>We never deploy
on <i>Fridays</i>.

00:03.000 --> 00:04.000
<v Guest>Q&amp;A next
"""
SUBRIP = """1
00:00:01,000 --> 00:00:02,000
We never deploy
2
00:00:02,000 --> 00:00:03,000
{\\an8}on <i>Fridays</i>.

3
00:00:03,000 --> 00:00:04,000
Q&A next
"""


@pytest.mark.parametrize(("text", "line", "speaker"), [(WEBVTT, 7, "Host"), (SUBRIP, 3, None)])
def test_subtitles_are_joined_into_sentences(project, text, line, speaker):
    project.add("talk", text)
    assert said(project) == [("caption", "We never deploy on Fridays."), ("caption", "Q&A next")]
    first = stored(project)[0][1][0]
    assert (first.line, first.speaker) == (line, speaker)


def test_editor_events_are_commands_with_their_results(project):
    events = [
        {"id": "1", "ts": TIME, "command": "cargo test", "result": "3 passed"},
        {"id": "2", "ts": TIME, "command": "pytest", "result": f"Exit code 2\n{ERROR}"},
    ]
    project.add("day.ide.json", json.dumps({"events": events}, indent=2))
    assert said(project) == [("tool", "$ cargo test\n3 passed"), WORK[0]]


def places_in(value, place=()):
    inside = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    return [place, *(each for key, field in inside for each in places_in(field, (*place, key)))]


@settings(max_examples=120, deadline=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_a_value_of_the_wrong_type_never_stops_an_import(project, data):
    makers = [*LOGS, hosts.gemini, hosts.cursor, hosts.chatgpt, hosts.claude_ai]
    holder = whole = data.draw(st.sampled_from(makers))()
    *keys, last = data.draw(st.sampled_from(places_in(whole)[1:]))
    for key in keys:
        holder = holder[key]
    holder[last] = data.draw(st.sampled_from([None, 7, True, "", "x", [], [[]], {}, {"a": {}}]))
    text = hosts.lines(whole) if isinstance(whole, list) else json.dumps([whole])
    reply = project.add(f"odd-{os.urandom(4).hex()}", text)
    assert reply["created"] + reply["duplicates"] + len(reply["skipped"]) >= 1


IMPORTER = """
from kenning.sources.transcripts.events import Dialogue, Said

def recognise(file):
    if not file.start.startswith("IRC"):
        return None
    lines = file.text().splitlines()[1:]
    return [Dialogue("irc", file.stem, (Said(None, "user", line.split("> ")[1]) for line in lines))]
"""


@pytest.fixture
def add_with_importer(project, tmp_path):
    site = tmp_path / "site"
    (site / "irc-1.dist-info").mkdir(parents=True)
    (site / "irc-1.dist-info/METADATA").write_text("Name: irc\nVersion: 1\n")
    (site / "irc-1.dist-info/entry_points.txt").write_text(
        "[kenning.importers]\nirc = irc:recognise\n"
    )
    (site / "irc.py").write_text(IMPORTER)

    def add(*paths):
        command = [sys.executable, "-X", "importtime", "-m", "kenning", "add", *paths]
        environment = os.environ | {"PYTHONPATH": str(site)}
        done = subprocess.run(
            command, cwd=project.root, env=environment, capture_output=True, text=True
        )
        return json.loads(done.stdout), "importlib.metadata" in done.stderr

    return add


def test_an_installed_importer_reads_its_format_and_its_fault_costs_one_file(
    project, add_with_importer
):
    project.write("good.irc", "IRC\n<a> heron password=hunter22\n")
    project.write("bad.irc", "IRC\nno nick\n")
    reply, has_looked = add_with_importer("bad.irc", "good.irc")
    assert has_looked
    assert "the importer irc failed on bad.irc" in reply["skipped"][0]["reason"]
    assert said(project) == [("user", "heron password=[secret]")]


@pytest.mark.sqlite
def test_built_in_formats_and_ordinary_files_cost_no_look_for_importers(project, add_with_importer):
    names = ["a.md", "b.py", "Makefile"]
    paths = [project.write(name, f"IRC {name}") for name in names]
    paths += [project.write("c.json", "{}"), append(project.root / "d.jsonl", hosts.pi())]
    reply, has_looked = add_with_importer(*paths)
    assert (reply["created"], has_looked) == (5, False)
