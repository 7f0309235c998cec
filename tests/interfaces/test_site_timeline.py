"""The site's timeline, conversations, hiding, activity and stale facts, over HTTP."""

import json
import re
from datetime import UTC, datetime, timedelta
from html import unescape

import httpx
import pytest

from kenning.interfaces.hooks import handlers, journal
from kenning.interfaces.hooks.host_events import read_event, registration_of
from tests.support.furnishing import HOSTILE, say
from tests.support.hosts import claude, claude_tool

ASKED = "Why does the ferry timetable cache expire at midnight?"
WRONG = "The timetable cache expires at midnight because the harbour feed is rebuilt then."
THANKS = "Thanks. Now paint the gangway railings green, with the marine primer underneath."


class Visitor:
    def __init__(self, client, root):
        self.client, self.root = client, root

    def get(self, address):
        response = self.client.get(address.removeprefix(self.root))
        assert response.status_code == 200, response.text.partition("<main")[2]
        return response.text.partition("<main")[2]

    def follow(self, page, label):
        """Open the first link whose text starts so."""
        found = re.search(rf'href="([^"]*)"[^>]*>(?:<[^>]*>)*{re.escape(label)}', page)
        return self.get(unescape(found[1]))

    def press(self, page, operation, **fields):
        pattern = rf"action=\"([^\"]*/do/{operation}[^\"]*)\" data-arguments='([^']*)'"
        address, arguments = re.search(pattern, page).groups()
        address = unescape(address).removeprefix(self.root)
        return self.client.post(address, json=json.loads(arguments) | fields)


@pytest.fixture
def visitor(site):
    options = {"base_url": site.origin + site.root, "headers": {"origin": site.origin}}
    with httpx.Client(trust_env=False, verify=False, timeout=60, **options) as client:
        yield Visitor(client, site.root)


def converse(project, session, began, *steps, gap=timedelta(minutes=1)):
    """The user and the agent speak by turns. A tuple is a tool's name, arguments and error."""
    rows, spoken = [], 0
    for number, step in enumerate(steps):
        time = (datetime.fromisoformat(began) + number * gap).isoformat()
        fields = {"cwd": project.root, "session": session, "time": time}
        if isinstance(step, tuple):
            rows += claude_tool(f"{session}{number}", *step, **fields)
        else:
            rows.append(claude(("user", "assistant")[spoken % 2], step, **fields))
            spoken += 1
    project("add", project.write_rows(f"{session}.jsonl", rows))


def told(project, name, session, **fields):
    root, said = str(project.root), []
    fields |= {"hook_event_name": name, "cwd": root, "session_id": session}
    event = read_event("claude", json.dumps(fields).encode())
    handlers.respond(journal.store_for(root), event, registration_of("claude", name), said.append)
    return "".join(said)


def in_order(page, *texts):
    places = [page.index(text) for text in texts]
    return places == sorted(places)


def test_the_timeline_names_files_and_commits_and_opens_each(project, visitor):
    project.git("init", "-q")
    project.write("cache.py", "TTL = 1\n")
    project.git("add", "cache.py")
    project.git("commit", "-q", "-m", "Keep the cache for a day")
    edit = "Edit", {"file_path": str(project.root / "cache.py")}
    commit = "Bash", {"command": 'git commit -m "Keep the cache for a day"'}
    began = (datetime.now(UTC) - timedelta(minutes=2)).isoformat()
    converse(project, "new", began, f"**Fix** {HOSTILE} caching", edit, commit, f"**Ok** {HOSTILE}")
    converse(project, "old", "2024-03-01T12:00Z", ASKED, WRONG)
    project("backfill", "--host", "git")
    [short] = project("timeline")["episodes"][0]["commits"]

    home = visitor.get("/")
    assert in_order(home, "**Fix**", short, ">cache.py<", "March 2024", ASKED)
    episode = visitor.follow(home, "**Fix**")
    assert in_order(episode, 'typed">**Fix** &lt;script', "1 command", "<strong>Ok</strong>")
    assert re.search(rf"{short}</a> Keep the cache for a day", episode)
    assert "<script" not in home + episode and "<img" not in home + episode
    assert "Keep the cache for a day" in visitor.follow(home, short)
    by_file = visitor.follow(home, "cache.py")
    assert "**Fix**" in by_file and ASKED not in by_file
    assert "**Fix**" not in visitor.get("/conversations?until=2024-04-01")


def test_the_timeline_and_a_long_episode_come_in_pages(project, visitor):
    requests = [f"Rename alpha{number} to beta{number} in gamma{number}" for number in range(35)]
    steps = [text for request in requests for text in (request, "Done.")]
    converse(project, "many", "2024-03-01T12:00Z", *steps, gap=timedelta(hours=3))
    first = visitor.get("/")
    both = first + visitor.follow(first, "Earlier")
    assert re.findall(r">(Rename [^<]*)</a>", both) == requests[::-1]
    assert "episode 35 of 35" in visitor.follow(first, "Rename")

    calls = [("Bash", {"command": f"make part{number}"}) for number in range(420)]
    converse(project, "long", "2025-03-01T12:00Z", ASKED, *calls, WRONG)
    opening = visitor.get("/conversation?id=long")
    assert WRONG not in opening and WRONG in visitor.follow(opening, "Next")
    found = visitor.follow(visitor.get("/?q=harbour+feed+rebuilt"), "long")
    assert re.search(rf'id="wanted">(?:(?!</article>).)*{WRONG}', found, re.S)


def test_a_brief_stands_after_its_prompt_and_hiding_it_stops_the_hook(project, visitor):
    converse(project, "old", "2024-03-01T12:00Z", ASKED, WRONG)
    question = "why does the timetable cache expire at midnight"
    assert "harbour feed" in told(project, "UserPromptSubmit", "new", prompt=question)
    assert "been captured" in visitor.get("/conversation?id=new")
    began = (datetime.now(UTC) - timedelta(minutes=2)).isoformat()
    converse(project, "new", began, "Good morning", "Hello there.", "Now, the puzzle", "Got it.")

    page = visitor.get("/conversation?id=new").partition('class="dialogue"')[2]
    assert in_order(page, "Hello there.", "Now, the puzzle", "Brief for a prompt", WRONG, "Got it.")
    assert re.search(r"\d+ tokens", page)
    asking = visitor.follow(page, "Hide this brief")
    assert "Hide 2 turns?" in asking and ASKED in asking and WRONG in asking
    done = visitor.press(asking, "hide").json()

    assert told(project, "UserPromptSubmit", "third", prompt=question) == ""
    assert project.recall("harbour feed timetable") == []
    for address in ("/", "/activity", "/log", "/conversation?id=new", "/conversation?id=old"):
        assert "harbour" not in visitor.get(address) and "ferry" not in visitor.get(address)
    project("undo", done["undo"]["operation"])
    assert "harbour feed" in told(project, "UserPromptSubmit", "fourth", prompt=question)


def test_hiding_a_turn_shows_all_that_goes_and_does_no_more(project, visitor):
    rule = "Always deploy the ferry timetable on Tuesdays."
    project("inbox", "accept", *say(project, "rule.jsonl", 1, rule))
    converse(project, "one", "2024-03-01T12:00Z", rule, "Fine.", THANKS, "Painted.")
    project.put("releases", f"{rule}\n")
    page = visitor.get("/conversation?id=one")
    asking = visitor.follow(page, "Hide…")
    assert in_order(asking, "Hide 2 turns?", "will still be given", "releases", "What repeats it")

    converse(project, "two", "2024-03-02T12:00Z", "Hi", "Hi", f"{rule} The gulls are loud.")
    before = project.operations()
    assert visitor.press(asking, "hide").status_code == 409
    assert project.operations() == before
    asking = visitor.follow(page, "Hide…")
    assert "cut sentences from 1 turn" in asking and "gulls" not in asking
    assert visitor.press(asking, "hide").status_code == 200
    assert {item["type"] for item in project.recall("deploy Tuesdays")} <= {"fact", "page"}
    assert "gulls" in visitor.get("/conversation?id=two")
    assert "nothing left to hide" in visitor.follow(page, "Hide…")

    page = visitor.get("/conversation?id=one")
    assert "A turn is hidden here" in page and rule not in page
    assert visitor.press(page, "undo").status_code == 200
    assert rule in visitor.get("/conversation?id=one")


def test_activity_counts_warnings_and_a_hidden_lesson_is_given_no_more(project, visitor):
    for day in range(1, 5):
        error = "Exit code 2\nerror: unrecognized subcommand 'bun'"
        failure = "Bash", {"command": f"wrap bun run test part{day}"}, error
        success = "Bash", {"command": f"bun run test part{day}"}
        converse(project, f"s{day}", f"2024-03-0{day}T12:00Z", "Carry on", failure, success)
    assert "[lesson" in told(project, "SessionStart", "new")
    project("changeset", "begin", "rewrite")
    page = visitor.get("/activity?only=warnings")
    assert "<b>1</b>warning of a failing command" in page and "<b>1</b> open draft" in page
    assert int(re.search(r"<b>(\d+)</b>tokens", page)[1]) > 50
    assert "wrap bun" in visitor.follow(page, "See it in its conversation")
    asking = visitor.get(unescape(re.search(r'href="([^"]*/hide\?[^"]*lesson=[^"]*)"', page)[1]))
    assert "Hide 4 turns?" in asking
    visitor.press(asking, "hide").raise_for_status()
    assert "[lesson" not in told(project, "SessionStart", "next")


def test_a_page_in_a_brief_is_ranked_lower_and_the_screen_says_only_that(project, visitor):
    project.put("cache", f"{WRONG}\n")
    assert "harbour" in told(project, "UserPromptSubmit", "new", prompt=ASKED)
    asking = visitor.follow(visitor.get("/activity"), "Rank lower")
    assert "but not hidden" in asking and "stop giving" not in asking
    visitor.press(asking, "hide").raise_for_status()
    assert project("weight", "list", "page", "cache")["effective"]["weight"] == -2


def test_stale_facts_are_counted_compared_confirmed_and_corrected(project, visitor):
    project.write("net.py", "import os\n\nRETRIES = 5\n\nPAUSE = sleep(2)\n\nHOST = 'quay'\n")
    for statement, line in (("The host is quay", 7), ("It pauses", 5), ("Retries stop at 5", 3)):
        project.remember(statement, "--cite", f"net.py:{line}")
    project.write("net.py", "import os\n\nRETRIES = 8\n\nPAUSE = sleep(3)\n\nHOST = 'quay'\n")
    assert "<b>2</b> stale facts" in visitor.get("/")
    listed = visitor.follow(visitor.get("/facts"), "Stale 2")
    assert "It pauses" in listed and "The host" not in listed

    screen = visitor.follow(visitor.get("/lint"), "Retries stop at 5")
    assert in_order(screen, '"number">3<', "<del>5</del>", "<ins>8</ins>")
    corrected = visitor.press(screen, "remember", text="Retries stop at 8").json()["reply"]["fact"]
    assert [citation["quote"] for citation in corrected["citations"]] == ["RETRIES = 8"]
    assert "/do/" not in visitor.get(f"/stale?id={corrected['id']}")
    visitor.press(visitor.get("/stale"), "fact%20confirm").raise_for_status()
    assert "No fact is stale" in visitor.get("/stale")

    (project.root / "net.py").unlink()
    screen = visitor.get("/stale")
    assert "The file is gone" in screen and "fact%20confirm" not in screen


def test_the_log_shows_statements_but_not_forgotten_ones(project, visitor):
    project("inbox", "accept", *say(project, "talk.jsonl", 1, "Never squash commits here."))
    project("forget", project.remember("Herons wade at dusk")["id"])
    page = visitor.get("/log")
    assert in_order(page, "Forget", "a fact that is forgotten", "Inbox accept", "Never squash")
    assert "Herons" not in page


@pytest.mark.parametrize("removal", [["forget"], ["erase", "--yes"]])
def test_the_log_shows_an_undone_statement_until_its_words_are_removed(project, visitor, removal):
    project("changeset", "begin", "birds")
    project.remember("Herons wade at dusk", "--changeset", "birds")
    project("changeset", "commit", "birds")
    project("undo")
    page = visitor.get("/log")
    assert re.search(r"Remember</b>\s*Herons wade at dusk <[^>]*>undone", page)
    assert "/fact?id=" not in page
    project.person(*removal, project.remember("Herons wade at dusk")["id"])
    assert "Herons" not in visitor.get("/log")


def test_the_log_leaves_out_an_undone_proposal_whose_turn_is_hidden(project, visitor):
    say(project, "talk.jsonl", 1, "Never squash commits here.")
    project("undo", project("log")["operations"][0]["id"])
    assert "Never squash" in visitor.get("/log")
    visitor.press(visitor.get("/hide?turn=t1.1"), "hide").raise_for_status()
    assert "Never squash" not in visitor.get("/log")


def test_an_error_names_each_field_and_leaves_what_was_typed(visitor):
    said = visitor.client.get("/conversations?since=2026-03-01&until=2026-01-01").text
    assert "“Since” 2026-03-01 is after “Until” 2026-01-01" in said
    assert "a --b c" in visitor.client.get("/conversations?since=a --b c").text


def test_each_action_says_if_it_reaches_the_team(project, visitor):
    def previewed(action, **arguments):
        return visitor.client.post(f"/preview/{action}", json=arguments).text

    def screens():
        return [
            visitor.get(f"/fact?id={id}"),
            visitor.get("/stale"),
            visitor.get("/drafts"),
            previewed("forget", id=id),
            previewed("fact confirm", id=id),
            previewed("undo", operation=made),
        ]

    project.write("net.py", "import os\n\nRETRIES = 5\n")
    id = project.remember("Retries stop at 5", "--cite", "net.py:3")["id"]
    project.write("net.py", "import os\n\nRETRIES = 8\n")
    project.put("ferry", "It sails at nine.\n")
    made = project("log")["operations"][0]["id"]
    project("changeset", "begin", "tides")
    project.put("tides", "They turn.\n", "--changeset", "tides")
    alone = fact, stale, draft, forgetting, _, undoing = screens()
    assert not any("whole team" in screen for screen in alone)

    project.person("share", id)
    assert all("whole team" in screen for screen in screens())
    assert "data-is-single" in undoing and "data-is-single" not in screens()[-1]
    shown = [re.search(r'"shown" value="(\w+)', screen)[1] for screen in (forgetting, undoing)]
    for refusal in (
        visitor.press(fact, "remember", text="Retries stop at 8"),
        visitor.press(stale, "fact%20confirm"),
        visitor.press(draft, "changeset%20commit"),
        visitor.client.post("/do/forget", json={"id": id, "shown": shown[0]}),
        visitor.client.post("/do/undo", json={"operation": made, "shown": shown[1]}),
    ):
        assert "changed since it was shown" in refusal.text

    private = project.remember("Herons wade at dusk")["id"]
    assert "whole team" not in visitor.get(f"/fact?id={private}") + previewed("forget", id=private)
    project.person("share", private)
    unmarking = project.person("undo")["operation"]["id"]
    assert "whole team" in previewed("undo", operation=unmarking)


def test_the_inbox_says_what_accepting_does_for_the_team(project, visitor):
    def accept():
        page = visitor.get("/inbox")
        visitor.press(page, "inbox%20accept").raise_for_status()
        return "whole team" in page, "stays private" in page

    host, port = (project.remember(it)["id"] for it in ("The db host is alpha", "The port is 80"))
    project.person("share", host, port)
    say(project, "talk.jsonl", 1, "From now on the db host is not alpha, it is beta.")
    assert accept() == (False, True)
    project.person("config", "set", "admission.mode", "review")
    project.remember("The port is 81", "--replaces", port)
    assert accept() == (True, False)
    project.remember("Herons wade at dusk")
    assert accept() == (False, False)
    project.put("ferry", "It sails at nine.\n")
    assert accept() == (True, False)
    kept = ["team keeps this one" in visitor.get(f"/fact?id={id}") for id in (host, port)]
    assert kept == [True, False]


def test_a_search_hit_opens_at_its_line(project, visitor):
    filler = "".join(f"Paragraph {number} is about nothing much.\n\n" for number in range(300))
    project.add("notes.md", f"# Notes\n\n{filler}The cormorant dives.\n\n{filler}")
    project.put("birds", f"# Birds\n\n{filler}- An egret\n- The cormorant dives.\n\n{filler}")
    for mode in ("search", "recall"):
        found = visitor.get(f"/?q=cormorant&mode={mode}")
        source, page = (
            visitor.get(unescape(re.search(rf'href="([^"]*/{view}\?[^"]*)"', found)[1]))
            for view in ("source", "page")
        )
        assert "cormorant" in source and 'class="quoted"' in source and 'id="wanted"' in page
        if mode == "search":
            assert "<mark>The cormorant dives.</mark>" in source
            assert '<li id="wanted">The cormorant dives.' in page


def test_a_search_hit_in_a_conversation_is_named_by_its_episode(project, visitor):
    look = ("Bash", {"command": "ls"}, None)
    converse(project, "a", "2024-03-01T10:00:00+00:00", ASKED, look, WRONG)
    found = visitor.get("/?q=harbour&mode=search")
    assert "a.jsonl" not in found
    opened = visitor.follow(found.replace("#wanted", ""), "Why does the ferry")
    assert "harbour feed" in opened.partition('id="wanted"')[2]
    assert "ferry" not in opened.partition('id="wanted"')[2].partition("harbour feed")[0]
    assert "“Since” must be" in visitor.client.get("/conversations?since=soonish").text


def test_hiding_says_that_the_team_keeps_a_shared_conversation(project, visitor):
    converse(project, "a", "2024-03-01T10:00:00+00:00", ASKED, WRONG)
    assert "is shared" not in visitor.get("/hide?turn=t1.2")
    project.person("share", 1)
    assert "is shared" in visitor.get("/hide?turn=t1.2")


def test_an_address_that_names_nothing_gets_its_reason(project, visitor):
    source = project.source("notes.md", "Herons wade.\n")
    for address, status in [
        ("/conversation?at=t99.1", 404),
        (f"/conversation?at=t{source}.1", 404),
        ("/conversation?at=abcdef1", 404),
        ("/conversation?id=none", 404),
        ("/conversations?since=soonish", 400),
        ("/hide?turn=words", 400),
        (f"/hide?turn=t{source}.1", 404),
        ("/hide?document=page:none", 404),
    ]:
        assert visitor.client.get(address).status_code == status, address
