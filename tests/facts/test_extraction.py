"""The rules keep what a person means to last, in their own words, and little else."""

import runpy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kenning.facts.extraction.objections import objection
from kenning.facts.extraction.rules import extract
from kenning.model.conversation import Turn

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "extraction.py"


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
    ],
)
def test_negations_and_conditions_stay(text):
    assert statements(text) == [text]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("should we always use transactions?", "question"),
        ("always use the mock server for now", "one-off request"),
        ("add an endpoint. it should return 204 and never log the token", "one-off request"),
        ("write a prompt for the bot. never use markdown tables", "one-off request"),
        ("here's their guide:\n\nAlways sign your commits.", "pasted text"),
        ("## Style\n- Never use var", "pasted text"),
        ("```\nnever use pip\n```", "code"),
        ("the docs say, always use a lock", "someone else's words"),
        ("always use tabs. just kidding", "taken back"),
        ("never do that again", "needs its conversation"),
        ("things to avoid:\n- always use var", "loses a negation or a condition"),
        ("in the frontend:\n- always use tabs", "loses a negation or a condition"),
        ("the cron never fired", "not an instruction"),
    ],
)
def test_a_near_miss_is_counted_with_its_reason(text, reason):
    assert extracted(text) == ([], {reason: 1})


@pytest.mark.parametrize(
    ("lasting", "of_the_moment"),
    [
        ("we use green for success", "make it the same green we use for success"),
        ("we never merge on fridays", "we never validate the address, add that"),
        ("we keep fixtures in spec/data", "if its enabled, we keep minimum height"),
        ("we never return entities from controllers", "we never await the call in the handler"),
        ("we store dates in utc", "we store sessions in memory, fix that"),
        ("always enable strict mode", "always reproducible with two tabs"),
        ("we use valibot", "we use a queue here, is that the slow part"),
        ("never write temp files", "never write temp files in that mode"),
        ("use descriptive names", "use better names"),
        ("keep secrets out of logs in this repo", "store the font in our repo"),
        ("use zod for new endpoints", "add a route that returns an id for new order"),
        ("branch names should start with a ticket", "components should rerender on resize"),
        ("i told you not to add comments", "i told you not to move the footer"),
        ("i like small commits", "i like you to write tests"),
        ("we agreed on trunk based development", "we agreed on the mockup so start"),
        ("dont add comments that restate the code", "dont add that comment"),
        ("claude should never read .env", "the importer should never read it"),
        ("never `git push -f` to main", "never `is_ready` after a restart"),
    ],
)
def test_like_wordings_are_told_apart(lasting, of_the_moment):
    assert (statements(lasting), statements(of_the_moment)) == ([lasting], [])


def test_a_caution_beside_a_request_is_not_admitted_as_a_note():
    assert statements("dont forget that orders can be empty") == ["orders can be empty"]
    assert statements("add a sales report. dont forget that orders can be empty") == []
    assert statements("add a sales report. remember that prices are in cents") != []


def test_a_bare_ban_beside_a_request_belongs_to_the_request():
    assert statements("dont add comments") == ["dont add comments"]
    assert statements("refactor this function. dont add comments") == []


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
    assert findings(text) == []


def test_a_preference_is_personal_unless_it_names_the_project():
    assert findings("i prefer small commits")[0].is_personal
    assert findings("always reply in spanish")[0].is_personal
    assert not findings("in this repo i prefer small commits")[0].is_personal
    assert not findings("never push to main")[0].is_personal


@pytest.mark.parametrize("role", ["assistant", "tool", "system"])
def test_only_the_person_is_listened_to(role):
    assert extracted("Always run the tests before finishing.", role) == ([], {})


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
        assert finding.statement.split() == finding.quote.split()
    assert objection(text, text[1:-1]) != ""


def test_the_labelled_turns_meet_the_targets(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARK.parent)
    benchmark = runpy.run_path(str(BENCHMARK))
    for part in benchmark["PARTS"]:
        rows = benchmark["rows_of"](part)
        verdicts = [each.verdict for row in rows for each in benchmark["judge"](**row)]
        assert "flipped" not in verdicts
        assert verdicts.count("right") >= 9 * verdicts.count("junk")
        assert verdicts.count("found") >= 3 * verdicts.count("missed")
