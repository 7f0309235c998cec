import json

import pytest

from kenning.sources.transcripts import runs

RULE = "Never use pip here; always use uv."
DECOY = "Always feed the decoy."


def turn(number, text, **fields):
    return {"id": f"t{number}", "role": "user", "text": text, "ts": "2024-03-01T10:00:00Z"} | fields


def append(path, text):
    with open(path, "a", encoding="utf-8") as file:
        file.write(text)


def matching(project, word):
    return [item for item in project.recall(word, "--budget", 0) if word in item["text"]]


def claude(type, content, **fields):
    message = {"role": type, "content": content}
    time = "2024-03-01T10:00:00.000Z"
    return {"type": type, "sessionId": "s", "timestamp": time, "message": message} | fields


def codex(role, text, kinds=None, **fields):
    message = {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}
    if kinds:
        message["internal_chat_message_metadata_passthrough"] = {"content_item_kinds": kinds}
    return {
        "timestamp": "2024-03-01T10:00:00Z",
        "type": "response_item",
        "payload": message,
    } | fields


def test_a_turn_says_who_when_and_where(project):
    project.write_rows("any.name", [turn(1, "hello"), turn(2, "I saw a heron", speaker="Ada")])
    project("add", "any.name")
    item = project.recall("heron")[0]
    assert (item["author"], item["date"]) == ("Ada", "2024-03-01T10:00:00.000Z")
    assert item["freshness"] is None
    assert item["citations"] == [
        {"source_id": 1, "path": "any.name", "lines": [2, 2], "turn_id": "t2", "role": "user"}
    ]


def test_claude_code_gives_what_was_typed_and_not_what_was_injected(project):
    rows = [
        {"type": "queue-operation", "sessionId": "s", "content": RULE},
        claude("user", f"{RULE}<system-reminder>{DECOY}</system-reminder>", uuid="u1"),
        {"type": "api-request-blob", "message": {"role": "user", "content": DECOY}},
        claude(
            "assistant", [{"type": "thinking", "thinking": DECOY}, {"type": "text", "text": "Ok."}]
        ),
        claude("user", [{"type": "tool_result", "content": DECOY}]),
        claude("user", DECOY, isMeta=True),
        claude("user", DECOY, isCompactSummary=True),
        claude("user", DECOY, isSidechain=True),
        claude("user", DECOY, promptSource="system"),
        claude("user", f"<bash-stdout>{DECOY}</bash-stdout>"),
        claude("user", None),
    ]
    project("add", project.write_rows("session.jsonl", rows))
    assert project.texts("pip") == [RULE, "Ok."]
    assert project.recall("pip")[0]["citations"][0]["turn_id"] == "u1"
    assert b"decoy" not in project.stored_bytes()


def test_codex_gives_each_typed_turn_once(project):
    rows = [
        {"type": "session_meta", "payload": {"id": "s", "cwd": "/shop"}},
        codex("developer", DECOY),
        codex("user", f"# AGENTS.md instructions for /shop\n{DECOY}"),
        codex("user", DECOY, kinds=["unknown"]),
        codex("user", RULE, kinds=["user.text"]),
        {"type": "event_msg", "payload": {"type": "user_message", "message": RULE}},
        codex("user", DECOY, metadata={"inherited_user_message": True}),
        codex("assistant", DECOY, metadata={"compaction_output": True}),
        {
            "type": "compacted",
            "payload": {"replacement_history": [codex("user", DECOY)["payload"]]},
        },
    ]
    project("add", project.write_rows("rollout.jsonl", rows))
    assert project.texts("pip") == [RULE]
    assert b"decoy" not in project.stored_bytes()


def test_a_transcript_that_grew_adds_only_its_new_turns(project):
    path = project.write_rows("chat.jsonl", [turn(1, "which bird nests here?")])
    project("add", path)
    append(path, json.dumps(turn(2, "A heron.")) + "\n")
    assert project("add", path)["created"] == 1
    assert project("add", path)["duplicates"] == 1
    question, answer = project.recall("which bird nests")
    assert (question["id"], question["place"]) == ("1", "chat.jsonl:1")
    assert (answer["id"], answer["place"], answer["text"]) == ("2", "chat.jsonl:2", "A heron.")


def test_a_rewritten_transcript_replaces_all_of_the_old_one(project):
    path = project.write_rows("chat.jsonl", [turn(1, "port 8080")])
    project("add", path)
    append(path, json.dumps(turn(2, "port is open")) + "\n")
    project("add", path)
    project.write_rows("chat.jsonl", [turn(1, "port 9090"), turn(2, "port is open")])
    project("add", path)
    assert sorted(project.texts("port")) == ["port 9090", "port is open"]


def test_a_torn_line_is_picked_up_once_it_is_whole(project):
    whole = json.dumps(turn(2, "the otter came"))
    path = project.write("chat.jsonl", json.dumps(turn(1, "heron")) + "\n" + whole[:20])
    assert "unfinished" in project("add", path)["skipped"][0]["reason"]
    append(path, whole[20:])
    project("add", path)
    append(path, "\n" + json.dumps(turn(3, "the otter left")) + "\n")
    assert project("add", path)["skipped"] == []
    assert sorted(item["place"] for item in matching(project, "otter")) == [
        "chat.jsonl:2",
        "chat.jsonl:3",
    ]


def test_bad_characters_and_bad_lines_cost_only_themselves(project):
    lines = [
        r'{"id": 1, "role": "USER", "text": "cut \ud83d heron \u0000 otter", "ts": "soon"}',
        "not json",
        "[" * 100_000,
        json.dumps(turn(4, "ferry", ts=1709287200000)),
    ]
    reply = project.add("chat.jsonl", "\n".join(lines) + "\n")
    assert [each["line"] for each in reply["skipped"]] == [1, 2, 3]
    assert matching(project, "heron")[0]["citations"][0]["role"] == "user"
    assert matching(project, "otter")
    assert matching(project, "ferry")[0]["date"] == "2024-03-01T10:00:00.000Z"


def test_a_huge_line_is_cut_and_reported(project):
    huge = claude("user", [{"type": "tool_result", "content": "x" * 20_000_000}])
    path = project.write_rows("s.jsonl", [claude("user", "heron"), huge, claude("user", "otter")])
    [skipped] = project("add", path)["skipped"]
    assert (skipped["line"], "cut" in skipped["reason"]) == (2, True)
    assert {item["place"] for item in project.recall("heron otter")} == {"s.jsonl:1", "s.jsonl:3"}


def test_a_long_transcript_streams_into_several_sources(project, monkeypatch):
    monkeypatch.setattr(runs, "_RUN_CHARACTERS", 1000)
    path = project.write_rows("chat.jsonl", [turn(n, f"heron {n}") for n in range(40)])
    assert project("add", path)["created"] == 1
    assert project("status")["sources"] == 8
    assert len(matching(project, "heron")) == 40


def test_two_adds_of_one_growing_transcript_store_each_turn_once(project):
    path = project.write_rows("a.jsonl", [turn(1, "heron 1")])
    project("add", path)
    append(path, json.dumps(turn(2, "heron 2")) + "\n")
    project.write("b.md", "otter")

    def overtake(done, total, step):
        if step.endswith("b.md"):
            append(path, json.dumps(turn(3, "heron 3")) + "\n")
            project("add", path)

    project.memory.using(progress=overtake).add(["a.jsonl", "b.md"])
    assert sorted(project.texts("heron")) == ["heron 1", "heron 2", "heron 3"]


@pytest.mark.parametrize(
    "secret",
    [
        "AKIA" + "Q7" * 8,
        "sk-ant-api03-" + "x9" * 20,
        "-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEA7\n-----END RSA PRIVATE KEY-----",
        "postgres://app:s3cr3tpw@db",
        'PASSWORD   = "hunter2hunter2"',
        "export DB_PASSWORD=hunterTwo",
        "mysql --password hunterTwo",
        "Authorization: Bearer abc123def456ghi789",
    ],
)
def test_secrets_are_masked_before_anything_is_stored(project, secret):
    project("add", project.write_rows("chat.jsonl", [turn(1, f"heron {secret} otter")]))
    [text] = project.texts("heron")
    assert "[secret]" in text
    assert text.endswith(" otter")
    for part in ("Q7Q7", "x9x9", "MIIEow", "s3cr3t", "hunter", "abc123"):
        assert part.encode() not in project.stored_bytes()


def test_recalled_text_that_comes_back_is_not_new_evidence(project):
    project.remember("The heron nests in May")
    recalled = project.run("recall", "heron").out
    rows = [turn(1, recalled), turn(2, f"{recalled}\nand the otter?")]
    project("add", project.write_rows("chat.jsonl", rows))
    assert [item["type"] for item in project.recall("heron")] == ["fact"]
    assert project.texts("otter") == ["and the otter?"]
    assert project.code("remember", recalled) == "invalid_input"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_chat_in_other_encodings(project, encoding):
    line = json.dumps(turn(1, "the café heron"), ensure_ascii=False) + "\r\n"
    project.add("chat.jsonl", line.encode(encoding))
    assert project.texts("heron") == ["the café heron"]


def test_other_json_lines_are_an_ordinary_file(project):
    project("add", project.write_rows("data.jsonl", [{"bird": "heron"}]))
    assert "turn_id" not in project.recall("heron")[0]["citations"][0]


@pytest.mark.parametrize(
    "row",
    [{"type": "click", "sessionId": "heron"}, {"role": "admin", "content": "x", "of": "heron"}],
)
def test_json_that_only_resembles_a_transcript_is_kept_whole(project, row):
    project("add", project.write_rows("data.json", [row]))
    assert project.texts("heron") == [json.dumps(row)]


def test_each_matching_piece_of_a_long_turn_is_given_and_marked_as_cut(project):
    text = "alpha " + "filler words here. " * 300 + "\x1b[31m\x1b]8;;a:b\x07omega\x1b[0m"
    project("add", project.write_rows("chat.jsonl", [turn(1, text)]))
    first, last = sorted(project.texts("alpha omega"))
    assert (first[:5], first[-1], last[0], last[-6:]) == ("alpha", "…", "…", " omega")


def test_a_transcript_that_moved_and_grew_gives_each_turn_once(project):
    project("add", project.write_rows("a.jsonl", [turn(1, "heron one")]))
    project("add", project.write_rows("b.jsonl", [turn(1, "heron one"), turn(2, "heron two")]))
    assert sorted(project.texts("heron")) == ["heron one", "heron two"]
