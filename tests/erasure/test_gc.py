import shutil

import pytest

OLD = "2020-01-01T00:00:00Z"


def chat(project, name, *texts, ts=OLD):
    rows = [{"id": text, "role": "user", "text": text, "ts": ts} for text in texts]
    project.write_rows(name, rows)
    return project("add", name)


@pytest.fixture
def brief(project):
    """A store that keeps no old version, and keeps transcripts for a month."""
    project("config", "set", "retention.versions_days", 0)
    project("config", "set", "retention.transcripts_days", 30)
    return project


def test_by_default_everything_is_kept(project):
    chat(project, "a.jsonl", "Herons nest in May.")
    project.put("p", "One.\n")
    project.put("p", "Two.\n")
    assert project("gc")["bytes"] == 0
    assert "for ever" in project.text("gc")
    project("config", "set", "retention.versions_days", 1)
    assert project("gc")["bytes"] == 0
    assert project.code("config", "set", "retention.versions_days", "soon") == "invalid_config"


@pytest.mark.sqlite
def test_only_old_transcripts_that_nothing_cites_go(brief):
    chat(brief, "old.jsonl", "Herons nest in May.")
    chat(brief, "new.jsonl", "Herons are grey.", ts=None)
    chat(brief, "cited.jsonl", "Herons eat fish.")
    chat(brief, "cited.jsonl", "Herons eat fish.", "Herons stand still.")
    chat(brief, "proposed.jsonl", "Always feed the herons before you deploy.")
    chat(brief, "paged.jsonl", "Herons fly.")
    brief.remember("Fish", "--cite", "cited.jsonl:1")
    brief.put("p", "Flight.\n", "--source", 6)
    assert brief("consolidate")["proposed"] == 1
    assert brief("gc", "--dry-run")["transcripts"] == ["old.jsonl"]
    assert b"nest in May" in brief.stored_bytes()
    assert brief("gc")["transcripts"] == ["old.jsonl"]
    assert brief.recall("nest") == []
    assert b"nest in May" not in (brief.store / "kenning.db").read_bytes()
    assert brief.code("source", "show", 1) == "version_gone"
    assert brief("gc")["transcripts"] == []


def test_what_was_collected_does_not_come_back_and_new_turns_come_in(brief):
    chat(brief, "a.jsonl", "Herons nest in May.")
    brief("gc")
    shutil.copy(brief.root / "a.jsonl", brief.root / "moved.jsonl")
    assert brief("add", ".")["created"] == 0
    chat(brief, "fork.jsonl", "Herons nest in May.", "Herons are tall.")
    chat(brief, "a.jsonl", "Herons nest in May.", "Herons are grey.")
    assert set(brief.texts("herons")) == {"Herons are tall.", "Herons are grey."}
    brief.remember("Grey", "--cite", "a.jsonl:2")


def test_undo_history_and_checkpoints_say_that_a_version_is_gone(brief):
    brief.put("p", "One.\n")
    brief.add("a.md", "Herons.\n")
    brief("checkpoint", "create", "c")
    brief.put("p", "Two.\n")
    rewriting = brief("log")["operations"][0]["id"]
    brief.add("a.md", "Otters.\n")
    assert brief("gc")["old_versions"] == 2
    assert brief.code("undo") == brief.code("undo", rewriting) == "version_gone"
    assert brief.code("checkpoint", "restore", "c") == "version_gone"
    for name in ("p", "a.md"):
        assert [each.get("is_collected") for each in brief("history", name)["versions"]] == [
            True,
            None,
        ]
    assert "(collected)" in brief.text("history", "p")
    assert [path.name for path in brief.store.glob("raw/sources/*")] == ["2--a.md"]
    assert brief("ingest", "next")["job"]["source"]["id"] == 2
    brief.add("a.md", "Herons.\n")
    assert brief.texts("herons") == ["Herons."]


def test_drafts_and_waiting_changes_keep_what_they_need(brief):
    brief.add("a.md", "Herons.\n")
    brief.add("b.md", "Voles.\n")
    brief("changeset", "begin", "d")
    brief.put("staged", "Staged.\n", "--changeset", "d", "--source", 2)
    brief("config", "set", "admission.mode", "review")
    brief.put("p", "Waiting.\n", "--source", 1)
    brief.add("a.md", "Otters.\n")
    brief.add("b.md", "Mice.\n")
    assert brief("gc")["bytes"] == 0
    [proposal] = brief("inbox", "list")["proposals"]
    brief("inbox", "accept", proposal["id"])
    assert "Waiting." in brief.page_file("concepts/p").read_text()
