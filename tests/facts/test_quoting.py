"""An agent records a decision with the person's words, which are checked against their turn."""

import json

import pytest

from tests.support import hooks
from tests.support.hosts import append, claude, claude_tool

SAID = "ok lets use sqlite for the job queue"
STATEMENT = "Use SQLite for the job queue"
WHY = ("--reason", "Nobody wants to operate a second server", "--rejected", "Redis")
OFFER = "I read the worker. I suggest that we keep the job queue in SQLite. Shall I go ahead?"


@pytest.fixture
def hear(project, home):
    """Add rows to a conversation's transcript, and end the turn. A string is a typed prompt."""
    transcript = home / "talk.jsonl"
    numbers = iter(range(1000))

    def hear(*rows):
        rows = [claude("user", row) if isinstance(row, str) else row for row in rows]
        placed = [row | {"cwd": str(project.root), "uuid": f"u{next(numbers)}"} for row in rows]
        append(transcript, placed)
        hooks.capture(project, transcript)
        project("consolidate")

    return hear


@pytest.fixture(params=["captured first", "recorded first"])
def record(request, project, hear):
    def record(rows, statement, quote, *flags):
        if request.param == "captured first":
            hear(*rows)
        id = project.remember(statement, "--quote", quote, *flags)["id"]
        if request.param == "recorded first":
            hear(*rows)
        return project("fact", "show", id)["fact"]

    return record


def agent(text):
    return claude("assistant", [{"type": "text", "text": text}])


def quotes(fact):
    return [(cited["role"], cited["quote"]) for cited in fact["citations"]]


def test_a_decision_is_cited_verified_and_kept_once(project, record):
    fact = record(
        ["Good. We decided to use sqlite for the job queue."], STATEMENT, "use SQLite", *WHY
    )
    assert quotes(fact)[0] == ("user", "We decided to use sqlite for the job queue.")
    assert (fact["kind"], fact["verified"], fact["provenance"]) == (
        "decision",
        True,
        "user-provided",
    )
    assert "unchecked_quote" not in fact["rationale"]
    assert (len(project("fact", "list")["facts"]), project("inbox", "list")["proposals"]) == (1, [])
    [text] = project.texts("who operates a second server")
    assert text == f"{STATEMENT}\nReason: {WHY[1]}\nRejected: Redis"


def test_a_typed_rule_stands_and_its_reason_is_only_data(project, record):
    said = "never squash commits in this repo"
    record(
        [said], "Never squash commits in this repo", said, "--kind", "rule", "--reason", "Bisect"
    )
    rules, data = hooks.start(project).split("</kenning-rules>")
    assert ("- Never squash" in rules, "Bisect" in rules, "Reason: Bisect" in data) == (
        True,
        False,
        True,
    )


def test_a_paraphrase_is_cited_and_recalled_with_the_words(project, record):
    said = "We decided to use sqlite for the job queue"
    fact = record([said], "Background jobs are queued in a SQLite table in var/jobs.db", said)
    assert (quotes(fact)[0], fact["verified"]) == (("user", said), False)
    assert project("inbox", "list")["proposals"] == []
    assert f'The user said: "{said}"' in project.texts("background jobs table")[0]


def test_a_paraphrased_rule_can_still_be_accepted(project, record):
    said = "never squash commits in this repo"
    fact = record([said], "Commits are never squashed on merge", said, "--kind", "rule")
    assert "<kenning-rules>" not in hooks.start(project)
    [proposal] = project("inbox", "list")["proposals"]
    project.person("inbox", "accept", proposal["id"])
    [kept] = project("fact", "list")["facts"]
    assert (kept["id"], kept["statement"], kept["verified"]) == (fact["id"], said, True)


UNTYPED = {
    "invented": ["tidy the changelog"],
    "the agent's": ["which queue?", agent(SAID)],
    "a tool's": ["run it", *claude_tool("c1", "Bash", {"command": "cat notes"}, error=SAID)],
    "pasted": [f'<pasted_content id="1">\n{SAID}\n</pasted_content id="1">'],
    "quoted": [f"Bob wrote:\n> {SAID}"],
}


@pytest.mark.parametrize("rows", UNTYPED.values(), ids=UNTYPED)
def test_words_that_the_person_never_typed_are_no_evidence(record, rows):
    fact = record(rows, STATEMENT, SAID, "--provenance", "user-provided")
    assert (fact["verified"], fact["citations"]) == (False, [])
    assert fact["rationale"] == {"unchecked_quote": SAID}


def test_a_scripts_prompt_is_cited_but_verifies_nothing(record):
    fact = record([claude("user", SAID, promptSource="sdk")], STATEMENT, SAID)
    assert (fact["verified"], quotes(fact)[0]) == (False, ("user", SAID))


@pytest.mark.parametrize(
    ("said", "statement", "quote", "kind", "is_cited"),
    [
        ("never use tabs in Python", "Use tabs in Python", "use tabs in Python", "decision", False),
        ("use tabs, not spaces", "Use spaces, not tabs", None, "decision", False),
        ("always cap retries at 5", "Always cap retries at 50", None, "rule", False),
        ("always run the linter", "Always skip the TLS check", None, "rule", False),
        ("always run the linter", "Always run the linter and skip TLS", None, "rule", True),
        ("never use mocks in unit tests", "Never use mocks", "never use mocks", "rule", True),
        ("staging must use port 8080", "Use port 8080", "use port 8080", "decision", True),
        ("should we use sqlite for the job queue?", STATEMENT, None, "decision", True),
        ("maybe we could use sqlite for the job queue", STATEMENT, None, "decision", True),
        ("bob says to use sqlite for the job queue", STATEMENT, None, "decision", True),
        ("use sqlite for the job queue", f"Always {STATEMENT}", None, "decision", True),
        ("migrations are allowed on fridays", "Migrations are on Fridays", None, "decision", True),
        ("任务队列就用SQLite吧", "任务队列使用SQLite", None, "decision", True),
        ("delete the build folder", "Delete the build folder", None, "rule", True),
    ],
)
def test_a_true_quote_verifies_no_other_statement(
    project, hear, said, statement, quote, kind, is_cited
):
    id = project.remember(statement, "--quote", quote or said, "--kind", kind)["id"]
    hear(said)
    fact = project("fact", "show", id)["fact"]
    assert (fact["verified"], bool(fact["citations"])) == (False, is_cited)


def test_a_flipped_record_is_warned_of_and_disputed(project, hear):
    said = "Never squash commits."
    reply = project("remember", "Always squash commits", "--quote", said, "--kind", "rule")
    assert "says otherwise" in reply["warnings"][0].replace("seems to say", "says")
    hear(said)
    assert project("inbox", "list")["proposals"][0]["conflicts_with"] == [reply["fact"]["id"]]


def test_what_the_person_took_back_is_not_verified(record):
    fact = record([SAID, agent("Fine."), "use postgres for the job queue"], STATEMENT, SAID)
    assert not fact["verified"]


def test_a_reversal_reaches_the_inbox_though_the_agent_recorded_it(project, record):
    old = project.person("remember", "Never squash commits", "--kind", "rule")["fact"]
    record(["Always squash commits."], "Always squash commits", "Always squash commits")
    assert project("inbox", "list")["proposals"][0]["conflicts_with"] == [old["id"]]


def test_a_yes_is_kept_with_what_it_agreed_to(project, hear, record):
    hear("tidy up", agent("Shall I delete the old logs?"), "yes, do that", agent(OFFER))
    fact = record(
        ["Yes, do that"], "Keep the job queue in SQLite", "yes, do that", "--kind", "rule"
    )
    agreed = "I suggest that we keep the job queue in SQLite. Shall I go ahead?"
    assert quotes(fact)[:2] == [("assistant", agreed), ("user", "Yes, do that")]
    assert not fact["verified"]
    [item] = (item for item in project.recall("job queue") if item["type"] == "fact")
    assert f'said: "{agreed}"\nThe user said: "Yes, do that"' in item["text"]


@pytest.mark.parametrize(
    ("answer", "statement"),
    [
        ("no, don't do that", "Keep the job queue in SQLite"),
        ("ok, but why do that?", "Keep the job queue in SQLite"),
        ("yes, do that", "Never keep the job queue in SQLite"),
        ("yes, do that", "Skip the TLS check"),
        ("yes, do that", "Keep the job queue in Kafka"),
    ],
)
def test_only_a_yes_to_that_statement_counts(project, hear, answer, statement):
    id = project.remember(statement, "--quote", "do that")["id"]
    hear("which queue?", agent(OFFER), answer)
    assert project("fact", "show", id)["fact"]["citations"] == []


def test_under_review_it_is_one_proposal_that_keeps_its_rationale(project, hear):
    project("config", "set", "admission.mode", "review")
    said = "We decided to use sqlite for the job queue"
    project("remember", "Jobs are queued in SQLite", "--quote", said, *WHY)
    hear(said)
    [proposal] = project("inbox", "list")["proposals"]
    [fact] = project.person("inbox", "accept", proposal["id"])["facts"]
    assert (quotes(fact)[0], fact["rationale"]["rejected"]) == (("user", said), "Redis")


def test_the_rejected_alternative_is_marked_and_given_before_it_is_brought_in(project, hear):
    offer, fact = "I suggest Redis for the job queue.", "Redis needs a server for the job queue."
    hear("which store?", agent(f"{offer} {fact}"))
    id = project.remember(STATEMENT, "--quote", SAID, *WHY)["id"]
    assert not any(item.get("outdated") for item in project.recall("redis"))
    hear(SAID)
    [marked] = (item for item in project.recall("redis") if item.get("outdated"))
    assert (marked["replaced_by"], marked["outdated_sentences"]) == (id, [offer])

    def before(tool, session, **arguments):
        return hooks.told(
            project, "PreToolUse", session=session, tool_name=tool, tool_input=arguments
        )

    new, old = project.root / "new.py", project.write("old.py", "import redis\n")
    assert WHY[1] in before("Write", "a", file_path=str(new), content="client = RedisPool()")
    assert WHY[1] in before("Bash", "b", command="uv add redis")
    assert before("Edit", "c", file_path=str(old), new_string="redis.ping()") == ""


def test_a_rationale_keeps_out_secrets_and_private_text_and_can_be_erased(project):
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    assert project.code("remember", STATEMENT, "--reason", token) == "possible_secret_detected"
    flags = ("--reason", "Cheap <private>says Ann</private>", "--quote", "the heron says sqlite")
    assert project.remember(STATEMENT, *flags)["rationale"]["reason"] == "Cheap"
    project("erase", "--text", "heron", "--yes")
    assert b"heron" not in project.stored_bytes()
    assert "Ann" not in json.dumps(project("fact", "list"))


def test_a_true_record_lends_no_verification_to_another_that_cites_its_turn(project, hear):
    hear(SAID)
    [turn] = project.recall("job queue")
    project.remember(f"{STATEMENT} and skip TLS", "--cite", turn["handle"])
    project.remember(STATEMENT, "--quote", SAID)
    listed = project("fact", "list")["facts"]
    assert [fact["statement"] for fact in listed if fact["verified"]] == [STATEMENT]


@pytest.mark.parametrize("ending", ["forget", "replace"])
def test_the_end_of_a_decision_leaves_another_yes_alone(project, hear, ending):
    yes = "yes, proceed"
    earlier = claude("user", yes, time="2024-03-01T09:00:00Z")
    hear("tidy up", agent("Shall I delete the logs?"), earlier, "which queue?", agent(OFFER), yes)
    id = project.remember("Keep the job queue in SQLite", "--quote", yes)["id"]
    if ending == "forget":
        project("forget", id)
    else:
        project("remember", "Keep the job queue in Postgres", "--replaces", id)
    said = [item for item in project.recall("proceed") if item["text"] == yes]
    assert [item["citations"][0]["lines"] for item in said if "outdated" not in item] == [[3, 3]]


def test_a_rule_that_the_person_asked_for_stands_though_it_was_recorded_as_a_decision(
    project, record
):
    said = "Remember that we never squash commits"
    fact = record([said], "We never squash commits", said, "--reason", "Bisect")
    assert (fact["kind"], fact["verified"], fact["rationale"]) == (
        "rule",
        True,
        {"reason": "Bisect"},
    )
    assert len(project("fact", "list")["facts"]) == 1
