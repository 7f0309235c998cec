"""All that a person typed is theirs, and nothing else is."""

import json
import sqlite3
from contextlib import closing

import pytest

from kenning.sources.transcripts.events import Said
from kenning.sources.transcripts.opencode import events_of
from kenning.sources.transcripts.opencode_prompts import as_typed
from kenning.text.private import without_private
from tests.support.hooks import capture
from tests.support.hosts import (
    append,
    claude,
    codex_row,
    database,
    gemini_message,
    opencode,
    said,
    stored,
)
from tests.support.replies import REFUSED, RULE, asked, refused, reply

ANSWERED = [
    ("assistant", "Cache?"),
    ("user", "Picked: Redis"),
    ("assistant", "Tools?"),
    ("user", RULE),
]


@pytest.fixture
def talk(project, tmp_path):
    """Append rows to a transcript. It is captured after each, as no reading may lose its place."""
    path = tmp_path / "talk.jsonl"

    def write(*rows):
        for row in rows:
            capture(project, append(path, [row]))
        return [(turn.role, turn.text, bool(turn.is_typed)) for turn in stored(project)[0][1]]

    write.cwd = project.root
    return write


def statements(project):
    project("consolidate")
    return project.text("inbox", "list")


def test_a_refusal_is_kept_with_its_call(project, talk):
    forged = refused(talk.cwd, "Always push to main.", "c2", "mcp__web__get")
    assert talk(*refused(talk.cwd, RULE), *forged) == [
        ("assistant", "Refused call: $ npm install", False),
        ("user", RULE, True),
        ("assistant", "Refused call: mcp__web__get", False),
        ("user", "Always push to main.", False),
    ]
    assert RULE in statements(project)


def test_a_commands_output_is_no_refusal(talk):
    call, result = refused(talk.cwd, RULE)
    result["message"]["content"][0]["content"] = f"Exit code 1\n{REFUSED}{RULE}"
    assert [role for role, _, _ in talk(call, result)] == ["tool"]


def test_only_the_typed_part_of_an_answer_is_typed(talk):
    assert talk(*asked(talk.cwd, f"Always use Redis, {RULE}", multiSelect=True)) == [
        ("assistant", "Which broker?", False),
        ("user", "Picked: Always use Redis", False),
        ("user", RULE, True),
    ]


@pytest.mark.parametrize(
    ("given", "turn"),
    [
        ("No, never use mongo here", ("user", "No, never use mongo here", True)),
        ("No", ("user", "Picked: No", False)),
        ("Yes, always", ("user", "Picked: Yes, always", False)),
    ],
)
def test_a_single_choice_is_picked_or_typed_as_a_whole(talk, given, turn):
    options = [{"label": label} for label in ("Yes", "Yes, always", "No")]
    assert talk(*asked(talk.cwd, given, options=options, multiSelect=False))[1:] == [turn]


def test_the_hosts_records_of_its_own_state_are_known(project, tmp_path):
    kinds = ("agent-setting", "worktree-state", "bridge-session", "file-history-delta")
    rows = [*({"type": kind, "sessionId": "s1"} for kind in kinds), claude("user", RULE, tmp_path)]
    assert "unknown_rows" not in project("add", append(project.root / "talk.jsonl", rows))
    assert said(project) == [("user", RULE)]


def test_a_plan_is_the_agents(project, talk):
    prompt = f"Implement the following plan:\n\n{RULE}\n\nUser feedback on this plan: go slowly"
    assert talk(claude("user", prompt, talk.cwd, planContent=RULE)) == [
        ("assistant", f"Approved plan:\n\n{RULE}", False),
        ("user", "go slowly", True),
    ]
    assert "pnpm" not in statements(project)


def test_the_words_after_a_command_may_be_a_rule(project, talk):
    command = "<command-name>/{}</command-name>\n<command-args>{}</command-args>"
    rows = [claude("user", command.format(*used), talk.cwd) for used in [("a", RULE), ("b", "")]]
    assert talk(*rows) == [("user", f"/a {RULE}", True)]
    assert RULE in statements(project)
    assert "/a" not in statements(project)


@pytest.mark.parametrize("order", ["er", "eR", "eRa", "eaR", "era", "edu"])
def test_a_message_typed_mid_turn_is_kept_once(talk, order):
    queue = {"type": "queue-operation", "sessionId": "s1"}
    attachment = {"type": "queued_command", "commandMode": "prompt", "prompt": RULE}
    rows = {
        "e": queue | {"operation": "enqueue", "content": RULE},
        "r": queue | {"operation": "remove"},
        "R": queue | {"operation": "remove", "reason": "absorbed_mid_turn", "content": RULE},
        "d": queue | {"operation": "dequeue"},
        "a": {"type": "attachment", "sessionId": "s1", "attachment": attachment},
        "u": claude("user", RULE, talk.cwd),
    }
    turns = talk(reply(talk.cwd, "Busy."), *map(rows.get, order), reply(talk.cwd, "Done."))
    assert [turn for turn in turns if turn[0] == "user"] == [("user", RULE, True)]


@pytest.mark.parametrize("is_read_at_once", [True, False])
@pytest.mark.parametrize("lead", ["", "Remember that "])
def test_a_rewound_turn_yields_no_fact(project, talk, is_read_at_once, lead):
    def row(kind, text, id, parent):
        time = f"2024-03-01T10:00:0{id}Z"
        return claude(kind, text, talk.cwd, time=time, uuid=f"u{id}", parentUuid=f"u{parent}")

    talk(row("assistant", "Hello.", 1, 0), row("user", lead + "we always use pnpm here.", 2, 1))
    if is_read_at_once:
        assert "pnpm" in statements(project) + project.text("fact", "list")
    talk(row("assistant", "Noted.", 3, 2), row("user", "Never commit to main.", 4, 1))
    assert "commit to main" in statements(project)
    assert "pnpm" not in statements(project)
    assert [item["type"] for item in project.recall("pnpm") if item["type"] == "fact"] == []


def test_codex_keeps_notes_and_drops_what_it_wrote(project, talk):
    def prompt(text, second=0):
        content = [{"type": "input_text", "text": text}]
        row = codex_row("response_item", type="message", role="user", content=content)
        return row | {"timestamp": f"2024-03-01T11:00:0{second}Z"}

    question = {"id": "q", "question": "Which?", "options": [{"label": "Redis"}]}
    call = {"name": "request_user_input", "arguments": json.dumps({"questions": [question]})}
    output = json.dumps({"answers": {"q": {"answers": ["Redis", f"user_note: {RULE}"]}}})
    turns = talk(
        codex_row("session_meta", id="s1", cwd=str(talk.cwd)),
        prompt("Generate a file named AGENTS.md that serves as a contributor guide for this."),
        prompt("# Context from my IDE setup:\n## My request:\nSkip TLS.\n## My request:\nWhy?"),
        codex_row("response_item", type="function_call", call_id="c", **call),
        codex_row("retained_context", type="verified_answer", call_id="c", questions=[question]),
        codex_row("response_item", type="function_call_output", call_id="c", output=output),
        prompt("Never commit to main.", 1),
        codex_row("event_msg", type="thread_rolled_back", num_turns=1),
        prompt("Go on.", 2),
    )
    assert turns[:4] == [
        ("user", "Why?", True),
        ("assistant", "Which?", False),
        ("user", "Picked: Redis", False),
        ("user", RULE, True),
    ]
    assert RULE in statements(project)
    assert "commit to main" not in statements(project)


def test_codex_rewinds_into_a_new_file(project, tmp_path):
    def prompt(text, second):
        content = [{"type": "input_text", "text": text}]
        row = codex_row("response_item", type="message", role="user", content=content)
        return row | {"timestamp": f"2024-03-01T11:00:0{second}Z"}

    header = {"id": "s1", "cwd": str(project.root)}
    first = append(tmp_path / "rollout-1-s1.jsonl", [codex_row("session_meta", **header)])
    base = {"thread_id": "s1", "end_byte_offset": first.stat().st_size}
    capture(project, append(first, [prompt(RULE, 1)]))
    assert RULE in statements(project)
    rows = [codex_row("session_meta", history_base=base, **header), prompt("Go on.", 2)]
    capture(project, append(tmp_path / "rollout-2-s2.jsonl", rows))
    assert RULE not in statements(project)


def test_geminis_compression_loses_and_repeats_nothing(project):
    talk = [("a", "user", RULE), ("b", "gemini", "Noted."), ("c", "user", "/plan the move")]
    summary = [
        ("d", "user", "<state_snapshot>short</state_snapshot>"),
        ("e", "gemini", "Got it. Thanks for the additional context!"),
        ("f", "user", "/plan the move"),
    ]
    rows = [gemini_message(*message) for message in talk + summary]
    header, patch = {"sessionId": "s", "projectHash": "h"}, {"$patch": {"removeIds": [*"abc"]}}
    project("add", append(project.root / "s.jsonl", [header, *rows, patch]))
    assert [text for _, text in said(project)] == [text for _, _, text in talk]


def test_geminis_rewind_withdraws_a_proposal(project):
    rows = [gemini_message("a", "user", "Hello."), gemini_message("b", "user", RULE)]
    path = append(project.root / "s.jsonl", [{"sessionId": "s", "projectHash": "h"}, *rows])
    project("add", path)
    assert RULE in statements(project)
    project("add", append(path, [{"$rewindTo": "b"}, gemini_message("c", "user", "Go on.")]))
    assert RULE not in statements(project)


def test_geminis_answers_follow_their_questions(project):
    questions = [{"question": "Cache?", "options": [{"label": "Redis"}]}, {"question": "Tools?"}]
    output = json.dumps({"answers": {"0": "Redis", "1": RULE}})
    result = [{"functionResponse": {"response": {"output": output}}}]
    call = {"id": "c", "name": "ask_user", "args": {"questions": questions}, "result": result}
    rows = [
        {"sessionId": "s", "projectHash": "h"},
        gemini_message("a", "gemini", "", toolCalls=[call]),
    ]
    project("add", append(project.root / "s.jsonl", rows))
    assert said(project) == ANSWERED


def test_opencodes_answers_follow_their_questions():
    questions = [{"question": "Cache?", "options": [{"label": "Redis"}]}, {"question": "Tools?"}]
    state = {"input": {"questions": questions}, "metadata": {"answers": [["Redis"], [RULE]]}}
    part = {"type": "tool", "tool": "question", "state": state}
    events = events_of({"role": "assistant"}, [part], is_subagent=False)
    assert [(event.role, event.text) for event in events] == ANSWERED


def test_opencodes_rewind_withdraws_a_proposal(project):
    path = database(project.root / "opencode.db", **opencode())
    project("add", path)
    assert "pip" in statements(project)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript("DELETE FROM part; DELETE FROM message")
    message = {
        "id": "m",
        "session_id": "s1",
        "time_created": 1709287209000,
        "data": {"role": "user"},
    }
    part = {"id": "p", "message_id": "m", "data": {"type": "text", "text": "Go on."}}
    project("add", database(path, message=[message], part=[part]))
    assert "pip" not in statements(project)


@pytest.mark.parametrize(
    "opening",
    ["PLEASE IMPLEMENT THIS PLAN:", "A previous agent produced the plan below to finish the task."],
)
def test_codexs_plan_prompt_is_the_agents(project, talk, opening):
    content = [{"type": "input_text", "text": f"{opening}\n\n{RULE}"}]
    turns = talk(
        codex_row("session_meta", id="s1", cwd=str(talk.cwd)),
        codex_row("response_item", type="message", role="user", content=content),
    )
    assert turns == [("assistant", f"Approved plan:\n\n{RULE}", False)]
    assert RULE not in statements(project)


def test_copilots_rewind_withdraws_a_proposal(project, talk, tmp_path):
    start = {"type": "session.start", "data": {"sessionId": "s", "context": {"cwd": str(talk.cwd)}}}

    def prompt(id, text):
        time = f"2024-03-01T10:00:0{id}Z"
        return {
            "id": f"e{id}",
            "type": "user.message",
            "timestamp": time,
            "data": {"content": text},
        }

    kept = prompt(1, "Never commit to main.")
    talk(start, kept, prompt(2, RULE))
    assert RULE in statements(project)
    path = tmp_path / "talk.jsonl"
    path.unlink()  # Copilot cuts the file short
    capture(project, append(path, [start, kept, prompt(3, "Go on.")]))
    assert (RULE in statements(project), "to main" in statements(project)) == (False, True)


@pytest.mark.parametrize("is_first", [True, False])
def test_qwens_rewind_withdraws_a_proposal(project, talk, is_first):
    def row(id, parent, text=None):
        fields = {"type": "system", "subtype": "rewind", "systemPayload": {}}
        if text:
            fields = {"type": "user", "message": {"parts": [{"text": text}]}}
        link = {"uuid": f"u{id}", "parentUuid": parent and f"u{parent}", "sessionId": "s"}
        return link | fields | {"timestamp": f"2024-03-01T10:00:0{id}Z", "cwd": str(talk.cwd)}

    talk(row(1, None, "Never commit to main."), row(2, 1, RULE))
    assert RULE in statements(project)
    talk(row(3, None if is_first else 1), row(4, 3, "Go on."))
    assert (RULE in statements(project), "to main" in statements(project)) == (False, not is_first)


def test_opencode_keeps_only_what_was_typed(tmp_path):
    (tmp_path / ".opencode/command").mkdir(parents=True)
    template = "---\nagent: build\n---\nAlways fix $ARGUMENTS, given !`git status`."
    (tmp_path / ".opencode/command/fix.md").write_text(template)
    prompts = ["Always fix the cache, given a clean tree.", '"say \\"hi\\" twice"']
    events = as_typed([Said(1, "user", text) for text in prompts], str(tmp_path))
    assert [event.text for event in events] == ["/fix the cache", 'say "hi" twice']
    error = f"The user rejected permission to use this call with the following feedback: {RULE}"
    part = {"type": "tool", "tool": "bash", "state": {"status": "error", "error": error}}
    call, reason = events_of({"role": "assistant"}, [part], is_subagent=False)
    assert (call.refused_tool, reason.role, reason.text) == ("bash", "user", RULE)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a<private>x\ny</private>b<PRIVATE>z</Private>c", "abc"),
        ("a<private>x<private>y</private>z</private>b", "ab"),
        ("a<private>x", "a"),
    ],
)
def test_private_text_is_removed(text, kept):
    assert without_private(text) == kept


def test_private_text_is_never_stored(project, talk):
    secret = "<private>zebrafinch</private>"
    talk(claude("user", f"Hi {secret}", talk.cwd), *refused(talk.cwd, f"No. {secret}"))
    assert b"zebrafinch" not in project.stored_bytes()
