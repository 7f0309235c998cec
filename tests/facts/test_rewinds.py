"""A rewind withdraws what was drawn from it, in the global store too."""

from tests.support.hosts import append, claude


def test_a_rewind_expires_a_global_fact_that_rests_only_on_it(project, home):
    def say(kind, text, id, parent):
        ids = {"uuid": f"u{id}", "parentUuid": f"u{parent}"}
        row = claude(kind, text, project.root, time=f"2024-03-01T10:00:0{id}Z", **ids)
        append(home / ".claude/projects/any/talk.jsonl", [row])
        project("backfill")
        project("consolidate")

    def personal_facts():
        listed = project("--scope", "global", "fact", "list")["facts"]
        return [fact["statement"] for fact in listed if fact["status"] == "active"]

    say("user", "Remember that I prefer British spelling in all my projects.", 1, 0)
    say("assistant", "Noted.", 2, 1)
    say("user", "Remember that I prefer short answers in all my projects.", 3, 2)
    assert len(personal_facts()) == 2
    say("user", "Go on.", 4, 2)
    [kept] = personal_facts()
    assert "British" in kept


def test_a_rewind_ends_a_decision_that_an_agent_recorded_from_it(project, home):
    def say(kind, text, id, parent):
        ids = {"uuid": f"u{id}", "parentUuid": f"u{parent}"}
        row = claude(kind, text, project.root, time=f"2024-03-01T10:00:0{id}Z", **ids)
        append(home / ".claude/projects/any/talk.jsonl", [row])

    def status_after_capture():
        project("backfill")
        project("consolidate")
        return project("fact", "show", fact["id"])["fact"]["status"]

    fact = project.remember("Jobs are queued in SQLite", "--quote", "use sqlite for the jobs")
    say("user", "Which queue?", 1, 0)
    say("assistant", "Any will do.", 2, 1)
    say("user", "use sqlite for the jobs", 3, 2)
    assert status_after_capture() == "active"
    say("user", "Go on.", 4, 2)
    assert status_after_capture() == "expired"
