"""Local days, periods, and the named days of a question."""

from datetime import date

import pytest

from kenning.text.periods import period_of_work_question


def say(project, *rows):
    turns = [{"id": ts, "role": "user", "ts": ts, "text": text} for ts, text in rows]
    project("add", project.write_rows("chat.jsonl", turns))


def test_days_follow_the_users_zone_when_a_store_moves(project, set_zone):
    set_zone("PST8")
    say(project, ("2026-03-02T18:30:00-08:00", "heron shipped"), ("2026-03-05", "otter shipped"))
    for zone, day, other in (
        ("PST8", "2026-03-02", "2026-03-03"),
        ("JST-9", "2026-03-03", "2026-03-02"),
    ):
        set_zone(zone)
        assert day in project.text("recall", "heron")
        assert project.texts("shipped", "--since", day, "--until", day) == ["heron shipped"]
        assert not project.texts("shipped", "--since", other, "--until", other)
        assert project.texts("shipped", "--as-of", day) == ["heron shipped"]
        # A date without a time is that date everywhere.
        assert "2026-03-05" in project.text("recall", "otter")
        assert "otter shipped" not in project.texts("otter", "--as-of", "2026-03-04")
        assert project.texts("otter", "--since", "2026-03-05") == ["otter shipped"]
    assert not project.texts("heron", "--until", "2026-03-03T11:00")
    assert project.texts("heron", "--until", "2026-03-03T11:00Z")


def test_a_period_covers_facts_and_files_too(project):
    say(project, ("2020-01-01T10:00Z", "heron talk"))
    project.add("a.md", "heron file\n")
    project.remember("heron fact")
    project.remember("heron nested long ago", "--valid-from", "2020-01-01")
    for since in ("7d", "yesterday", "last week"):
        assert set(project.texts("heron", "--since", since)) == {"heron file", "heron fact"}
    assert set(project.texts("heron", "--until", "1w")) == {"heron talk", "heron nested long ago"}
    assert len(project.texts("heron", "--since", "0001-01-01", "--until", "9999-12-31")) == 4
    for flags in (("--since", "soon"), ("--until", ""), ("--since", "1d", "--until", "2d")):
        assert project.code("recall", "heron", *flags) == "invalid_input"


@pytest.mark.parametrize(
    ("question", "days"),
    [
        ("What did I do last week?", "02-23 03-01"),
        ("what have we been working on this week", "03-02 03-08"),
        ("summarise what I worked on in the last 3 days", "03-01 03-04"),
        ("what happened over the past week", "02-25 03-04"),
        ("what did we get done yesterday", "03-03 03-03"),
        ("what changed since Monday", "03-02 03-04"),
        ("what's happened since February", "02-01 03-04"),
        ("what did I do two days ago", "03-02 03-02"),
        ("what did we ship last month", "02-01 02-28"),
        ("what did I do on Feb 3rd, 2026", "02-03 02-03"),
        ("what did we do between 2026-01-05 and 9 January", "01-05 01-09"),
        ("what did I work on in January", "01-01 01-31"),
        ("what did I do on 31 February", None),
        ("what did I do about the cache last week", None),
        ("what did you do", None),
        ("do what we did yesterday again and commit", None),
        ("what should I do today", None),
        ("ship it today", None),
    ],
)
def test_which_questions_ask_what_was_done(question, days):
    period = period_of_work_question(question, date(2026, 3, 4))
    assert (period and " ".join(day.strftime("%m-%d") for day in period)) == days
