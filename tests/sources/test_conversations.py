import json

from kenning.store.conversations import conversation_named, conversations, turns_in
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace


def said(role, text, day):
    return {"role": role, "text": text, "ts": f"2024-03-0{day}T10:00:00Z"}


def test_a_conversation_is_its_sources_in_order(project):
    path = project.write_rows("a.jsonl", [said("user", "heron?", 1)])
    project("add", path, project.write_rows("b.jsonl", [said("user", "otter", 2)]))
    path.write_text(path.read_text() + json.dumps(said("assistant", "Yes.", 3)) + "\n")
    project("add", path, project.write("notes.md", "ferry"))
    with Workspace(Caller(str(project.root))) as workspace:
        view = workspace.view
        latest, other = conversations(view)
        assert (latest.id, latest.host, other.path) == ("a.jsonl", "chat", "b.jsonl")
        assert (latest.started_at[:10], latest.ended_at[:10]) == ("2024-03-01", "2024-03-03")
        assert (len(latest.sources), latest.turns, latest.user_turns) == (2, 2, 1)
        assert [turn.text for _, turn in turns_in(view, latest)] == ["heron?", "Yes."]
        assert conversation_named(view, "a.jsonl") == latest
        assert conversation_named(view, "notes.md") is None
