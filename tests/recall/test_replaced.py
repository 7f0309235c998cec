"""What was rejected, replaced, refused or rewound is found, and nothing else is."""

import re
from datetime import date, timedelta

import httpx
import pytest

from kenning.model.entities import Source
from kenning.recall.replaced import OutdatedTurns
from kenning.recall.restatements import StatementChange, Wording
from kenning.store.redactions import turns_of
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support.hooks import capture, prompt, start
from tests.support.hosts import append, claude, claude_tool

FOUR = "Always use 4 spaces for indentation."
TWO = "Always use 2 spaces for indentation."
ECHO = "Got it, four-space indents from now on."
REFUSAL = "The user doesn't want to proceed with this tool use. To proceed, the user said:\n{}"


def store(project, session, rows):
    capture(project, append(project.root.parent / f"{session}.jsonl", rows))


def talk(project, session, *texts, day="2024-03-01"):
    """Store turns, the person's and the agent's by turns, and propose facts from them."""
    rows = [
        claude(role, text, project.root, session, f"{day}T10:00:00Z", uuid=f"{session}{text}")
        for role, text in zip(("user", "assistant") * len(texts), texts, strict=False)
    ]
    store(project, session, rows)
    project("consolidate")


def proposal(project, words):
    proposals = project("inbox", "list")["proposals"]
    return next(waiting["id"] for waiting in proposals if words in waiting["statement"])


def outdated(project):
    """Map the text of each outdated turn to how it is, its current facts and what is left."""
    with Workspace(Caller(str(project.root))) as workspace:
        turns = OutdatedTurns.of(workspace)
        return {
            turn.text: (found.how, [fact.statement for fact in found.facts], found.rest)
            for source in workspace.view.find(Source)
            for turn in turns_of(workspace.view, source)
            if (found := turns.of_turn(source, turn))
        }


def test_a_rejected_proposal_and_its_echo_give_way_to_the_accepted_one(project):
    talk(project, "a", FOUR, ECHO, "How full is the disk?", "It has 4 GB of space left.")
    talk(project, "b", TWO, "I'll indent with 2 spaces instead of 4.", day="2024-03-02")
    assert outdated(project) == {}
    project.person("inbox", "reject", proposal(project, "4"))
    assert outdated(project) == dict.fromkeys([FOUR, ECHO], ("rejected", [], ""))
    project.person("inbox", "accept", proposal(project, "2"))
    assert outdated(project) == dict.fromkeys([FOUR, ECHO], ("rejected", [TWO], ""))

    given = prompt(project, "How many spaces do we use for indentation?")
    assert (TWO in given, FOUR in given, ECHO in given) == (True, False, False)
    items = {item["text"]: item for item in project.recall("4 spaces for indentation")}
    [fact] = project("fact", "list")["facts"]
    assert (items[FOUR]["outdated"], items[FOUR]["replaced_by"]) == ("rejected", fact["id"])
    assert f"REJECTED, see {fact['id']}" in project.run("recall", "4 spaces").out


def test_a_later_fact_of_the_persons_replaces_what_still_waits_in_the_inbox(project):
    talk(project, "a", FOUR, ECHO, "Is it 8 spaces for indentation in the kernel?")
    project.remember("Always use 3 spaces for indentation")
    assert outdated(project) == {}  # an agent's word overrules no one's
    project.person("remember", TWO)
    assert outdated(project) == dict.fromkeys([FOUR, ECHO], ("replaced", [TWO], ""))


def test_an_echo_that_forgetting_does_not_hide_is_outdated(project):
    echo = "Saved: requests to the API time out after 30 seconds."
    talk(project, "a", "Remember that the API timeout is 30s.", echo)
    project.person("forget", project("fact", "list")["facts"][0]["id"])
    assert outdated(project) == {echo: ("rejected", [], "")}


def test_an_echo_of_the_value_alone_is_not_handed_over_at_the_start(project):
    talk(project, "a", "Always use yarn for installing packages.", "Will do. I'll stick to yarn.")
    assert "yarn" in start(project)
    project.person("inbox", "reject", proposal(project, "yarn"))
    assert "yarn" not in start(project, session="next")


def test_a_rejected_sentence_is_in_no_title_even_where_the_title_would_cut_it(project):
    request = "The formatter makes a mess of deeply nested blocks in the billing module."
    rule = "Always use 4 spaces for indentation in every source file of this repository."
    yesterday = date.today() - timedelta(1)
    talk(project, "a", f"{request} {rule}", "The blocks are tidy now.", day=yesterday)
    project.person("inbox", "reject", proposal(project, "4"))
    for reply in (prompt(project, "What did I do yesterday?"), project.text("timeline")):
        assert (request in reply, "4 spaces" in reply) == (True, False)


def test_undoing_a_rejection_or_stating_the_fact_after_all_lifts_it(project):
    talk(project, "a", FOUR, ECHO)
    project.person("inbox", "reject", proposal(project, "4"))
    project.person("undo")
    assert outdated(project) == {}
    project.person("inbox", "reject", proposal(project, "4"))
    project.person("remember", "Indentation uses 4 spaces")
    assert outdated(project) == {}


@pytest.mark.parametrize(
    ("edit", "is_outdated"),
    [("Indent Python with 2 spaces", True), ("Indent Python with 4 spaces", False)],
)
def test_an_edit_on_acceptance_replaces_the_quote_if_it_changes_the_value(
    project, edit, is_outdated
):
    talk(project, "a", FOUR, ECHO)
    project.person("inbox", "accept", proposal(project, "4"), "--edit", edit)
    expected = dict.fromkeys([FOUR, ECHO], ("replaced", [edit], "")) if is_outdated else {}
    assert outdated(project) == expected


@pytest.mark.parametrize("decision", ["accept", "reject"])
def test_a_conflict_outdates_the_side_that_lost(project, decision):
    old, new = "Remember that we host on aws", "We moved from aws to gcp"
    talk(project, "a", old, "Noted: hosting is on AWS.")
    talk(project, "b", new, "Understood, GCP it is.", day="2024-03-02")
    assert outdated(project) == {}
    project.person("inbox", decision, proposal(project, "gcp"))
    lost = (
        [old, "Noted: hosting is on AWS."]
        if decision == "accept"
        else [new, "Understood, GCP it is."]
    )
    assert list(outdated(project)) == lost
    assert all(len(facts) == 1 for _, facts, _ in outdated(project).values())


def test_only_the_outdated_sentence_of_a_long_turn_goes(project):
    asked = f"The parser drops the last row. {FOUR} The fixture is in rows.csv."
    reply = "The loop ended one row early. I indented the fix with 4 spaces."
    talk(project, "a", asked, reply)
    project.person("inbox", "reject", proposal(project, "4"))
    assert [rest for _, _, rest in outdated(project).values()] == [
        "The parser drops the last row. […] The fixture is in rows.csv.",
        "The loop ended one row early. […]",
    ]
    recalled = project.run("recall", "parser drops the last row").out
    assert "PARTLY REJECTED]" in recalled
    assert f"No longer holds: {FOUR}" in recalled
    given = prompt(project, "Why does the parser drop the last row of the fixture?")
    assert ("The parser drops the last row." in given, "4 spaces" in given) == (True, False)


def test_an_echo_is_found_in_a_later_part_of_the_conversation_and_in_another(project):
    talk(project, "a", FOUR)
    store(project, "a", [claude("assistant", "Sure, 4 spaces.", project.root, "a")])
    project.person("inbox", "reject", proposal(project, "4"))
    later = "This project uses 4 spaces for indentation."
    talk(project, "b", "What is the style here?", later, day="2099-01-01")
    assert list(outdated(project)) == [FOUR, "Sure, 4 spaces.", later]


def test_what_a_person_says_again_after_the_decision_stands_with_its_echo(project):
    talk(project, "a", FOUR)
    project.person("inbox", "reject", proposal(project, "4"))
    again = "Use 4 spaces for indentation after all."
    talk(project, "b", again, "I'll use 4 spaces for indentation.", day="2099-01-01")
    assert list(outdated(project)) == [FOUR]


def test_a_turn_that_a_corrected_fact_misread_stands(project):
    rows = [{"id": "a", "role": "user", "text": TWO, "ts": "2024-03-01"}]
    project("add", project.write_rows("a.jsonl", rows))
    wrong = project.remember(FOUR, "--cite", "a.jsonl:1")
    project.remember("Indent with 2 spaces", "--replaces", wrong["id"])
    assert outdated(project) == {}


def test_a_fact_in_the_global_store_outdates_the_turn_that_it_came_from(project, site):
    talk(project, "a", FOUR, ECHO)
    accepted = project.person("inbox", "accept", proposal(project, "4"), "--to", "global")
    project.person("remember", TWO, "--replaces", accepted["facts"][0]["id"], "--scope", "global")
    assert outdated(project) == dict.fromkeys([FOUR, ECHO], ("replaced", [TWO], ""))
    assert project.texts("indentation")[0] == TWO
    assert FOUR not in prompt(project, "Do we use 4 spaces for indentation?")

    with httpx.Client(trust_env=False, verify=False, base_url=site.origin) as browser:
        for view in ("?q=indentation", "source?id=1"):
            shown = browser.get(f"{site.root}/{view}").text
            assert '<span class="badge bad">replaced</span>' in shown
            link = re.search('href="([^"]+)">See what holds now', shown)[1]
            assert TWO in browser.get(link).text


def test_a_fact_that_has_expired_or_was_replaced_ahead_of_time(project):
    talk(project, "a", FOUR)
    [fact] = project.person("inbox", "accept", proposal(project, "4"))["facts"]
    project.person("remember", TWO, "--replaces", fact["id"], "--valid-from", "2099-01-01")
    assert outdated(project) == {}
    frozen = "Never deploy the billing service."
    talk(project, "b", frozen)
    project.person("inbox", "accept", proposal(project, "billing"), "--expires", "2024-04-01")
    assert outdated(project) == {frozen: ("expired", [], "")}


def test_rewound_turns_are_outdated_and_those_around_them_are_not(project):
    def row(minute, role, text, parent):
        time = f"2024-03-01T10:0{minute}:00Z"
        return claude(role, text, project.root, "a", time, uuid=str(minute), parentUuid=parent)

    before = [row(0, "user", "Add a cache", None), row(1, "assistant", "Which kind?", "0")]
    store(project, "a", [*before, row(2, "user", "Redis", "1"), row(3, "assistant", "Added.", "2")])
    store(project, "a", [row(4, "user", "In memory", "1"), row(5, "assistant", "Done.", "4")])
    assert outdated(project) == dict.fromkeys(["Redis", "Added."], ("rewound", [], ""))


def test_a_refused_plan_or_call_is_outdated_and_the_reason_is_not(project):
    where = {"cwd": project.root, "session": "a"}
    plan, finding = "My plan is to shard the orders table.", "The index on orders is corrupt."
    rows = [
        claude("user", "Speed up orders", **where),
        claude("assistant", plan, **where),
        *claude_tool("p", "ExitPlanMode", {"plan": plan}, REFUSAL.format("No shards"), **where),
        claude("assistant", f"{finding} I'll drop the table.", **where),
        *claude_tool("c", "Bash", {"command": "db drop"}, REFUSAL.format("Reindex it"), **where),
        claude("assistant", "I'll reindex it.", **where),
    ]
    store(project, "a", rows)
    assert {text: rest for text, (_, _, rest) in outdated(project).items()} == {
        plan: "",
        "Refused call: ExitPlanMode": "",
        f"{finding} I'll drop the table.": f"{finding} […]",
        "Refused call: $ db drop": "",
    }


@pytest.mark.parametrize(
    ("old", "new", "sentence", "is_old"),
    [
        (FOUR, TWO, "Indentation is four spaces.", True),
        (FOUR, TWO, "No problem, I'll use 4 spaces for indentation, not tabs.", True),
        (FOUR, "Indent Python with 2 spaces", "I'll indent Python with 4 spaces.", True),
        (FOUR, TWO, "Don't use 4 spaces for indentation.", False),
        (FOUR, TWO, "I changed the indentation from 4 spaces to 2.", False),
        (FOUR, TWO, "Indentation uses spaces.", False),
        (FOUR, None, "4 tests of indentation use a space.", False),
        ("Use npm", "Use pnpm to install packages", "I'll use npm to install packages.", True),
        ("Use npm", "Use pnpm to install packages", "Use pnpm instead of npm.", False),
        ("Use npm", "Use pnpm", "Use npm, not pnpm.", True),
        ("Paginate when fetching PR comments", None, "Let me fetch the PR comments.", False),
        ("Always use npm", None, "The npm registry is down.", False),
        ("Never mock the database", "Mock the database", "I won't mock the database.", True),
        ("Never mock the database", "Mock the database", "I'll mock the database.", False),
        ("Mock the database", "Never mock the database", "We avoid mocking the database.", False),
        ("缩进使用四个空格", None, "好的，缩进使用四个空格。", True),
    ],
)
def test_whether_a_sentence_says_the_old_statement(old, new, sentence, is_old):
    replacement, said = StatementChange(Wording(old), new), Wording(sentence)
    says_old = replacement.states_old(said, is_reply=False)
    assert (says_old and not replacement.states_new(said)) == is_old
