"""A clock that is briefly fast or slow doesn't change the order of things."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from kenning.model import identity

OLD, NEW = "Always indent with tabs.", "Never indent with tabs."


@pytest.fixture
def clock(monkeypatch):
    @contextmanager
    def off_by(days):
        class Skewed(datetime):
            @classmethod
            def now(cls, zone=None):
                return datetime.now(zone) + timedelta(days=days)

        with monkeypatch.context() as patch:
            patch.setattr(identity, "datetime", Skewed)
            yield

    return off_by


def say(project, name, text, at=None):
    project.write_rows(
        name, [{"id": name, "role": "user", "text": text, "ts": at or identity.now()}]
    )
    project("add", name)


def accept_all(project):
    project("consolidate")
    if waiting := [proposal["id"] for proposal in project("inbox", "list")["proposals"]]:
        project("inbox", "accept", *waiting)


def recalled(project, query, *flags):
    return [item["text"] for item in project.recall(query, *flags) if item["type"] == "fact"]


@pytest.mark.parametrize("skews", [(1, 0, 0), (0, 1, 0), (0, 0, 1), (0, -1, 0), (0, 0, -1)])
def test_the_last_correction_is_the_one_in_force(project, clock, skews):
    replaces = []
    for days, count in zip(skews, ("three", "five", "nine"), strict=True):
        with clock(days):
            replaces = ["--replaces", project.remember(f"Retries are {count}", *replaces)["id"]]
    assert recalled(project, "retries") == ["Retries are nine"]
    assert recalled(project, "retries", "--as-of", identity.now()[:10]) == ["Retries are nine"]
    listed = [fact["statement"].split()[-1] for fact in project("fact", "list")["facts"]]
    assert listed == ["nine", "five", "three"]


def test_a_fact_from_a_fast_clock_is_known_at_once(project, clock):
    with clock(1):
        fact = project.remember("Retries are five")
    assert project.remember("Retries are five")["id"] == fact["id"]


def test_a_fact_that_is_dated_ahead_still_waits(project, clock):
    old = project.remember("Retries are five")["id"]
    start = (datetime.now(UTC) + timedelta(days=5)).date().isoformat()
    project.remember("Retries are nine", "--replaces", old, "--valid-from", start)
    assert recalled(project, "retries") == ["Retries are five"]
    with clock(7):
        assert recalled(project, "retries") == ["Retries are nine"]


@pytest.mark.parametrize("accepted", ["at once", "once it is right", "together"])
@pytest.mark.parametrize("skews", [(1, 0), (0, -1)])
def test_a_spoken_correction_wins(project, clock, skews, accepted):
    for days, name, text in zip(skews, ("a.jsonl", "b.jsonl"), (OLD, NEW), strict=True):
        with clock(days):
            say(project, name, text)
            if accepted == "at once":
                accept_all(project)
            elif accepted == "once it is right":
                project("consolidate")
        if accepted == "once it is right":
            accept_all(project)
    accept_all(project)
    assert recalled(project, "indent tabs") == [NEW]


def test_a_conversation_is_read_in_its_own_order(project):
    rows = [
        {"id": "1", "role": "user", "text": OLD, "ts": "2024-03-02T09:00:00Z"},
        {"id": "2", "role": "user", "text": NEW, "ts": "2024-03-01T09:05:00Z"},
    ]
    project.write_rows("chat.jsonl", rows)
    project("add", "chat.jsonl")
    accept_all(project)
    assert recalled(project, "indent tabs") == [NEW]


def test_an_old_transcript_still_does_not_unsettle_a_fact_from_a_fast_clock(project, clock):
    with clock(1):
        say(project, "new.jsonl", NEW)
        accept_all(project)
    say(project, "old.jsonl", OLD, at="2024-03-01T09:00:00Z")
    accept_all(project)
    assert recalled(project, "indent tabs") == [NEW]


def test_a_teammates_fast_clock_does_not_delay_a_correction(team, clock):
    one, two = team.join("one"), team.join("two")
    old = one.shared("Retries are five")
    with clock(1):
        one.remember("Retries are nine", "--replaces", old)
        one.sync()
    two.sync()
    assert recalled(two, "retries") == ["Retries are nine"]


def test_a_slow_clock_ages_nothing_for_gc(project, clock):
    project("config", "set", "retention.transcripts_days", 30)
    project("config", "set", "retention.versions_days", 30)
    project.add("notes.md", "First.\n")
    with clock(-400):
        project.add("notes.md", "Second.\n")
        say(project, "chat.jsonl", "The build is slow on Mondays.")
    reply = project("gc", "--dry-run")
    assert (reply["transcripts"], reply["old_versions"]) == ([], 0)
