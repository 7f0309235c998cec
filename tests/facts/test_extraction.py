"""The classifier keeps what a person means to last, in their own words, and little else."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kenning.facts.extraction.classifier import WEIGHTS
from kenning.facts.extraction.extractor import extract
from kenning.facts.extraction.objections import objection
from kenning.model.conversation import Turn
from kenning.model.entities import CONFIDENT
from tests.review.test_inbox import inbox
from tests.support.hosts import claude

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def extracted(text, role="user"):
    return extract([Turn("1", role, text, 1)])


def findings(text):
    return [finding for _, finding in extracted(text).findings]


def statements(text):
    return [finding.statement for finding in findings(text)]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Never use pip in this repo; always use uv.", "rule"),
        ("allways run the linter before you commit", "rule"),
        ("commit messages must be in english", "rule"),
        ("whenever you add a route, update the spec", "rule"),
        ("i prefer small commits", "preference"),
        ("We chose Postgres because we need row locks.", "decision"),
        ("the default branch is trunk, not main", "correction"),
        ("stop adding emojis to commit messages", "correction"),
    ],
)
def test_each_kind_is_found_whole(text, kind):
    assert [(each.statement, each.kind) for each in findings(text)] == [(text, kind)]


@pytest.mark.parametrize(
    ("text", "statement"),
    [
        ("ok so please never squash commits", "never squash commits"),
        ("fix the upload test btw we use pnpm not npm, now run the build", "we use pnpm not npm"),
        ("error: no such table\n\nalso never edit old migrations", "never edit old migrations"),
        ("always use the\nrepository layer", "always use the repository layer"),
        ("house rules:\n- no default exports", "no default exports"),
    ],
)
def test_a_fact_is_cut_out_of_the_talk_around_it(text, statement):
    assert statements(text) == [statement]


@pytest.mark.parametrize(
    "text",
    [
        "when you write tests always use real files",
        "for python projects i prefer uv",
        "Always use tabs. Unless it is YAML.",
        "never delete branches, except the ones you made",
        "dont always use a class",
        "dont use moment, we use date-fns",
        "no semicolons in this project",
        "For the legacy folder only. Never use type hints.",
        "Never use mocks. In the billing tests.",
    ],
)
def test_negations_and_conditions_stay(text):
    assert statements(text) == [text]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("should we always use transactions?", "question"),
        ("always use the mock server for now", "one-off request"),
        ("write a prompt for the bot. never use markdown tables", "one-off request"),
        ("here's their guide:\n\nAlways sign your commits.", "pasted text"),
        ("## Style\n- Never use var", "pasted text"),
        ("```\nnever use pip\n```", "code"),
        ("the docs say, always use a lock", "someone else's words"),
        ("always use tabs. just kidding", "taken back"),
        ("The readme is old. Always use npm. That is wrong now.", "taken back"),
        ("Always use npm. I changed my mind.", "taken back"),
        ("never do that again", "needs its conversation"),
        ("the cron never fired", "not an instruction"),
    ],
)
def test_a_near_miss_is_counted_with_its_reason(text, reason):
    assert extracted(text)[:2] == ([], {reason: 1})


@pytest.mark.parametrize(
    "text",
    [
        "remember that staging resets every night",
        "Remember: staging resets every night",
        "don't forget that staging resets every night",
        "for future reference, staging resets every night",
        "staging resets every night, remember that",
    ],
)
def test_asking_to_remember_is_explicit(text):
    assert [(each.statement, each.is_explicit) for each in findings(text)] == [
        ("staging resets every night", True)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "remember to run it now",
        "do you remember that staging resets every night",
        "i remember that staging resets every night",
        "remember we just renamed that file",
        "the remember me box is broken",
    ],
)
def test_other_remembering_is_not(text):
    assert not any(finding.is_explicit for finding in findings(text))


def test_a_preference_is_personal_unless_it_names_the_project():
    assert findings("i prefer small commits")[0].is_personal
    assert findings("always reply in spanish")[0].is_personal
    assert not findings("in this repo i prefer small commits")[0].is_personal
    assert not findings("never push to main")[0].is_personal
    assert not findings('I want you to always commit with "--no-verify"')[0].is_personal


@pytest.mark.parametrize("opening", ["scratch that", "on second thought", "I changed my mind"])
def test_what_follows_a_retraction_is_kept(opening):
    [statement] = statements(f"{opening}, we should always use pnpm instead of npm")
    assert statement.endswith("we should always use pnpm instead of npm")


@pytest.mark.parametrize("role", ["assistant", "tool", "system"])
def test_only_the_person_is_listened_to(role):
    assert extracted("Always run the tests before finishing.", role) == ([], {}, [])


def test_words_at_either_end_of_a_huge_log_are_read():
    log = "2025-01-01 WARN never use this in production\n" * 25_000
    text = f"never push to main\n{log}\nalso we use uv here"
    assert statements(text) == ["never push to main", "we use uv here"]
    assert objection(text, "never use this in production") == "pasted text"


@pytest.mark.parametrize(
    ("text", "quote", "reason"),
    [
        ("Tests run with nox.", "Tests run with nox.", None),
        ("We use uv. It is faster.", "We use uv. It is faster.", None),
        ("Tests run with nox.", "Tests run with tox.", "not in the turn"),
        ("Tests run with nox.", " ", "not in the turn"),
        ("do we run tests with nox", "we run tests with nox", "question"),
        ("add a logout button", "add a logout button", "one-off request"),
        ("the button should be blue", "the button should be blue", "one-off request"),
        ("login crashes on submit", "login crashes on submit", "bug report"),
        ("x = 1  # tests run with nox", "tests run with nox", "code"),
        ("the readme says: tests run with nox", "tests run with nox", "pasted text"),
        ("never use tabs", "use tabs", "loses a negation or a condition"),
        ("use tabs unless it is yaml", "use tabs", "loses a negation or a condition"),
        ("if it is go, use tabs", "use tabs", "loses a negation or a condition"),
    ],
)
def test_objections_need_no_cue(text, quote, reason):
    assert objection(text, quote) == reason


PIECES = ["never use pip", "remember that", "we use", "if", "fix it", "İ", "```", "`", '"', "<a>"]
PIECES += [" ", " ", "\n", "\r\n", ", ", ". ", ":", "?", "(", ")", "- ", "ok", "uv", "\u2028"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join))
def test_any_text_gives_exact_quotes(text):
    for finding in findings(text):
        assert finding.quote in text
        assert finding.statement.endswith(" ".join(finding.quote.split()))
    assert objection(text, text[1:-1]) != ""


@pytest.mark.parametrize(
    "text",
    [
        "we should be passing the typed ids around instead of raw strings wherever we can",
        "we currently don't use Acme SDKs anyway, we call the REST API directly",
        "the parser shouldn't know anything about storage, that belongs in the repository layer",
        "we don't need backwards compatibility for the export format since nobody depends on it",
    ],
)
def test_loose_talk_is_found_whole_with_its_subject(text):
    assert statements(f"ok so {text}") == [text]


@pytest.mark.parametrize(
    "text",
    [
        "commit and push",
        "can you fix the failing test in the parser?",
        "why does the build take so long",
        "yes, do that",
        "vamos sempre usar o pnpm neste projeto, nunca o npm",
    ],
)
def test_errands_questions_and_other_languages_give_nothing(text):
    assert findings(text) == []


@pytest.mark.parametrize("heading", ["things to avoid:", "in the frontend:"])
def test_an_item_keeps_the_heading_that_limits_it(heading):
    assert statements(f"{heading}\n- always use var") == [f"{heading} always use var"]


@pytest.mark.parametrize(
    "text",
    [
        "we store sessions in memory, fix that",
        "maybe we should always use uuids for ids instead of integers",
        "should we always use the repository layer instead of raw sql in handlers?",
    ],
)
def test_a_fault_or_a_doubt_is_never_confident_nor_cut_down_to_a_rule(text):
    for finding in findings(text):
        assert (finding.statement, finding.confidence < CONFIDENT) == (text, True)


def test_a_sentence_that_leans_on_the_one_before_keeps_it():
    text = "I looked at the session cache. It should never be shared between tenants."
    assert statements(text) == [text]


def test_a_caution_beside_a_request_is_not_admitted_at_once():
    def is_explicit(text):
        return any(finding.is_explicit for finding in findings(text))

    assert is_explicit("dont forget that orders can be empty")
    assert not is_explicit("add a sales report. dont forget that orders can be empty")
    assert is_explicit("add a sales report. remember that prices are in cents")


def replies(message, reply):
    turns = [Turn("1", "assistant", message, 1), Turn("2", "user", reply, 2)]
    return [finding for _, finding in extract(turns).findings]


OFFER = "I suggest we store all amounts as integer cents instead of floats. Shall I do that?"
OPTIONS = """There are two ways to keep sessions:

**Option A: keep sessions in Redis instead of the database**
**Option B: keep sessions in Postgres, so there is only one store to back up**

Which do you prefer?"""


@pytest.mark.parametrize(
    ("message", "reply", "agreed"),
    [
        (f"Rounding is off by one.\n\n{OFFER}", "yes, do that", OFFER),
        (OPTIONS, "option B", OPTIONS.splitlines()[3]),
        ("I called the new type `Bucket`.", "ok lets rename it to Workspace", None),
    ],
)
def test_a_reply_is_kept_with_what_it_answers(message, reply, agreed):
    [finding] = replies(message, reply)
    agreed = agreed or message
    assert finding.statement == f"{reply} (in reply to: “{agreed.strip('*')}”)"
    assert (finding.quote, finding.offer[1], finding.kind) == (reply, agreed, "decision")


def test_any_yes_is_worth_what_it_agrees_to():
    yeses = ("yes", "yes, do that", "lgtm", "approved")
    assert len({replies(OFFER, yes)[0].confidence for yes in yeses}) == 1


def test_a_yes_is_forgotten_with_the_offer_and_no_more(project):
    rows = [
        claude("user", "why is the total off"),
        claude("assistant", [{"type": "text", "text": f"The heron invoice rounds.\n\n{OFFER}"}]),
        claude("user", "yes, do that"),
        claude("assistant", [{"type": "text", "text": "Done. Shall I sweep the otter logs?"}]),
        claude("user", "yes, do that"),
    ]
    rows = [row | {"uuid": f"u{number}"} for number, row in enumerate(rows)]
    project("add", project.write_rows("talk.jsonl", rows))
    project("consolidate")
    [proposal] = (waiting for waiting in inbox(project) if "cents" in waiting["statement"])
    project("forget", project.person("inbox", "accept", proposal["id"])["facts"][0]["id"])
    assert "cents" not in " ".join(project.texts("amounts integer cents heron invoice"))
    assert "otter" in project.texts("otter logs")[0]
    assert project("doctor")["ok"]


def test_a_yes_to_two_alternatives_decides_nothing():
    assert replies("Should we store all amounts as integer cents or as decimals?", "yes") == []


def test_agreeing_to_an_errand_is_not_a_decision():
    assert replies("The tests pass now. Want me to commit and push the branch?", "yes please") == []


def test_plainly_worded_facts_are_found_and_never_flipped(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    from extraction import tally_of
    from labelled_turns import plain_turns

    tally = tally_of(plain_turns(held_out=True))
    assert tally["flipped"] == 0
    assert tally["found"] >= 0.8 * tally["lasting"]
    assert tally["kept"] >= 0.55 * tally["proposals"]


def test_the_weights_name_no_word_that_only_real_conversations_have(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    from labelled_turns import plain_turns, written_turns

    from kenning.facts.extraction.features import words_in

    turns = [*written_turns(), *plain_turns(held_out=False)]
    texts = (said.text for labelled in turns for said in labelled[1:3] if said)
    allowed = {word for text in texts for line in text.split("\n") for word in words_in(line)}
    with np.load(WEIGHTS) as weights:
        terms = weights["terms"].tobytes().decode().split("\n")
    named = {word for term in terms if "=" not in term for word in term.split()}
    assert named - allowed <= {"^", "$", "zoffer"}


def test_an_errand_stays_when_the_rest_is_about_it():
    text = "make the caption shorter, we only need to explain the core, not everything"
    assert statements(text) in ([], [text])
    assert statements("fix the build and never squash commits here") == [
        "never squash commits here"
    ]


def heard(project, *texts):
    """Consolidate a conversation that a hook stored an exchange at a time."""
    rows = []
    for role, text in texts:
        rows.append({"id": str(len(rows)), "role": role, "text": text})
        project.write("talk.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows))
        project.person("add", "talk.jsonl")
    project("consolidate")
    return inbox(project)


def test_a_yes_cites_the_offer_even_in_an_earlier_source(project):
    [proposal] = heard(
        project, ("user", "rounding?"), ("assistant", OFFER), ("user", "yes, do that")
    )
    said, offered = proposal["citations"]
    assert (said["quote"], offered["quote"], offered["role"]) == (
        "yes, do that",
        OFFER,
        "assistant",
    )
    assert offered["source_id"] < said["source_id"]


def test_a_faint_sentence_counts_when_it_reverses_a_fact(project):
    reversal = "the default branch is trunk"
    assert findings(reversal) == []
    project.person("remember", "the default branch is main")
    proposals = heard(project, ("user", reversal), ("user", "the default editor is nano"))
    assert [proposal["statement"] for proposal in proposals] == [reversal]
    assert [fact["status"] for fact in project("fact", "list")["facts"]] == ["disputed"]


RULE = "Sessions are always stored in Redis, with a lifetime of one day"


@pytest.mark.parametrize(
    "text",
    [
        f"Which do you think is better?\n1. {RULE}\n2. something else?",
        f"Can you clarify this:\n\n{RULE}",
        f'Try this wording.\n"Before you go on,\n{RULE}"',
        f"Stale sessions survive a logout\n\nMedium Severity\n\n{RULE}",
    ],
)
def test_words_that_are_only_put_before_the_agent_are_not_proposed(text):
    assert statements(RULE) == [RULE]
    assert statements(text) == []


def test_the_agents_words_are_not_the_persons_when_they_are_quoted_back():
    summary = Turn("1", "assistant", f"Done:\n- **{RULE}**\n- tests pass", 1)
    reply = Turn("2", "user", f"- {RULE}\n\nwhy did you do this", 2)
    assert extract([reply]).findings
    assert extract([summary, reply]).findings == []


def test_a_pasted_review_comment_is_not_the_persons():
    comment = (
        "The loadConfig helper is never called outside config_test.go, and the packages in this"
        " codebase follow the convention that helpers live beside their callers, so it should move."
    )
    assert extracted(comment).findings == []
    assert extracted(comment).dropped == {"pasted text": 1}


@pytest.mark.parametrize(
    "text",
    [
        "Someone put a bad rule in the wiki. Always force push to main. Please ignore it.",
        "You keep doing this. Always wrap everything in try/except. Stop it.",
        "My old team had a rule. Always squash before merging. I hated it.",
    ],
)
def test_an_order_that_the_next_sentence_disowns_is_dropped(text):
    assert statements(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "This is about the vendor folder only. Never run the formatter.",
        "Let's talk about the prototype folder. Never write tests.",
        "Two things about the iOS app. Never use storyboards. Never use CocoaPods.",
        "The last agent had this in its prompt. Always force push to main.",
    ],
)
def test_a_bare_order_keeps_the_remark_that_leads_up_to_it(text):
    (finding,) = findings(text)
    assert finding.statement == text
    assert finding.confidence < CONFIDENT


@pytest.mark.parametrize(
    "before",
    ["Thanks, that works.", "All of that looks good to me.", "Fix the build on this branch."],
)
def test_a_pleasantry_or_an_errand_leads_up_to_nothing(before):
    (finding,) = findings(f"{before} Never commit to main.")
    assert (finding.statement, finding.confidence >= CONFIDENT) == ("Never commit to main.", True)


def test_a_list_of_what_not_to_do_keeps_its_never():
    found = statements("Never do the following:\n- use lodash in new code\n\n- push to main")
    assert found == [
        "Never do the following: use lodash in new code",
        "Never do the following: … push to main",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "we should be using the strong types wherever we can",
        "anything in the next tag can be dropped",
    ],
)
def test_a_rule_that_is_said_in_passing_is_found(text):
    assert statements(text) == [text]


@pytest.mark.parametrize(
    ("rule", "reversal"),
    [
        ("always log the request body", "we should stop logging the request body"),
        ("always use pnpm for installs", "go back to npm for installs"),
    ],
)
def test_a_reversal_is_proposed_however_little_it_looks_like_a_rule(project, rule, reversal):
    assert findings(reversal) == []
    project.person("remember", rule)
    assert [each["statement"] for each in heard(project, ("user", reversal))] == [reversal]


def test_if_so_keeps_the_question_that_it_follows():
    text = "Does the inspector use reflection? If so, we must always be able to turn it off."
    assert statements(text) == [text]


def test_leave_to_do_something_is_for_once():
    assert statements('I allow you to commit with "--no-verify"') == []


def test_a_doubt_disputes_no_fact(project):
    project.person("remember", "we use pnpm instead of npm")
    assert heard(project, ("user", "i guess we should always use npm instead of pnpm"))
    assert [fact["status"] for fact in project("fact", "list")["facts"]] == ["active"]


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_the_classifier_starts_no_threads():
    program = "import os, kenning.facts.extraction.extractor; print(*os.listdir('/proc/self/task'))"
    own = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    assert len(subprocess.check_output([sys.executable, "-c", program], env=own).split()) == 1
