"""A store that the release filled gains what it dropped, and nothing that was taken out."""

import pytest

from kenning.model.identity import now
from tests.support import hooks
from tests.support import release as first_release
from tests.support.hosts import append, claude, said
from tests.support.replies import RULE, refused, reply

KEPT = "Always run the linter before a commit."
FORGOTTEN = "Never deploy the walrus service on Fridays."


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return first_release.unpack(tmp_path_factory.mktemp("release"))


def talk(project, home, session, prompt, reason, answer="Understood.", **fields):
    cwd, fields = project.root, fields | {"session": session}
    rows = [claude("user", prompt, cwd, **fields), *refused(cwd, reason, **fields)]
    path = home / f".claude/projects/any/{session}.jsonl"
    return append(path, [*rows, reply(cwd, answer, **fields)])


def test_hooks_read_the_releases_transcripts_again(bare, home, release):
    release(bare, "init")
    talk(bare, home, "collected", "An old remark.", "about ocelots", time="2001-01-01T00:00:00Z")
    recent = {"time": now()}
    kept = talk(bare, home, "kept", f"Remember that {KEPT}", RULE, **recent)
    append(kept, [claude("user", "Never commit to main. Token zebrafinch.", bare.root, "kept")])
    restated = "The walrus service won't deploy on Fridays, never."
    talk(bare, home, "forgotten", f"Remember that {FORGOTTEN}", "use bun", restated, **recent)
    talk(bare, home, "excluded", "Hello.", "about narwhals", **recent)
    talk(bare, home, "erased", "Good day.", "no zebrafinch please", **recent)
    gone = talk(bare, home, "gone", "This file will go.", "about lemurs", **recent)
    release(bare, "backfill")
    release(bare, "consolidate")
    gone.unlink()
    facts = {fact["statement"]: fact for fact in bare("fact", "list")["facts"]}
    bare.person("forget", facts[FORGOTTEN]["id"])
    bare.person("erase", "--text", "zebrafinch", "--yes")
    bare.person("config", "set", "retention.transcripts_days", "30")
    assert len(bare.person("gc")["transcripts"]) == 1
    bare.person("capture", "exclude", "excluded")
    before = said(bare)

    for _ in range(8):  # each does what it has the time for
        hooks.reply(bare, "Stop")
        if ("user", RULE) in said(bare):
            break
    assert ("user", RULE) in said(bare)
    bare("backfill")
    bare("consolidate")

    after = said(bare)
    assert [turn for turn in before if turn[1] and after.count(turn) != before.count(turn)] == []
    assert ("user", "use bun") in after
    for word in ("walrus", "zebrafinch", "ocelots", "narwhals"):
        assert word not in str(after)
    assert b"zebrafinch" not in bare.stored_bytes()
    assert "".join(bare.texts("commit to main")).count("Never commit to main") == 1
    proposals = bare("inbox", "list")["proposals"]
    assert sorted((found["statement"], len(found["citations"])) for found in proposals) == [
        ("Never commit to main.", 1),
        (RULE, 1),
    ]
    (fact,) = [item for item in bare.recall("linter") if item["type"] == "fact"]
    assert (len(fact["citations"]), fact.get("freshness")) in [(1, None), (1, "fresh")]
    operations = bare.operations()
    bare("backfill")
    assert bare.operations() == operations


def test_what_was_said_in_a_pause_stays_out(bare, home, release):
    release(bare, "init")
    path = talk(bare, home, "s1", "Hello.", RULE)
    release(bare, "capture", "pause")
    append(path, refused(bare.root, "about narwhals", "c2", time=now()))
    release(bare, "capture", "resume")
    append(path, [reply(bare.root, "Back again.", time=now())])
    release(bare, "backfill")
    bare("backfill")
    assert [text for role, text in said(bare) if role == "user"] == ["Hello.", RULE]
    append(path, [claude("user", "One more.", bare.root, time=now())])
    assert bare("backfill")["turns"] == 1
