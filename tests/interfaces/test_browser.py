"""`kenning ui` in headless Chromium. These skip without it, unless REQUIRE_PROGRAMS is set."""

import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from kenning.interfaces.web import document_views
from tests.support.furnishing import build_window, furnish, say

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("REQUIRE_PROGRAMS") else pytest.skip)("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, site):
    """No script may fail or break the content policy, and nothing may be asked of another host."""
    with browser.new_context(base_url=f"{site.origin}{site.root}/") as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
        page.on("request", lambda it: it.url.startswith(site.origin) or faults.append(it.url))
        page.on("response", lambda reply: reply.status == 401 and faults.append(reply.url))
        yield page
    assert faults == []


def press(page, *keys):
    """The last key leads to another page."""
    with page.expect_navigation():
        for key in keys:
            page.keyboard.press(key)


def click(page, name, within="main"):
    with page.expect_navigation():
        page.locator(within).get_by_role("button", name=name, exact=True).click()


def standing(project):
    return {fact["statement"] for fact in project("fact", "list", "--status", "active")["facts"]}


def test_accepting_offers_to_share(project, page):
    project("share", project.remember("This store has a team")["id"])
    say(project, "a.jsonl", 1, "Always sign your tags.")
    page.goto("inbox")
    click(page, "Accept")
    click(page, "Share…", within="#notice")
    expect(page.locator("dialog[open] blockquote")).to_have_text("Always sign your tags.")
    click(page, "Share it")
    expect(page.locator("#notice")).to_contain_text("It goes with the next sync")
    assert project("log")["operations"][0]["action"] == "share"
    expect(page.get_by_role("button", name="Share", exact=True)).to_have_count(0)


def test_review_by_keyboard(project, page):
    old, new = "Always deploy on Tuesdays.", "Always deploy on Thursdays."
    project("inbox", "accept", *say(project, "a.jsonl", 1, old))
    say(project, "b.jsonl", 2, new, "Never squash commits here.", "Always sign your tags.")
    page.goto("./")
    press(page, "g", "i")
    left, right = (page.get_by_label(name) for name in ("What stands now", "The proposal"))
    expect(left.locator("mark")).to_have_text(old)
    expect(right.locator("ins")).to_have_text("Thursdays")
    assert left.bounding_box()["y"] == right.bounding_box()["y"]

    press(page, "a")
    assert standing(project) == {new}
    press(page, "j")
    page.keyboard.press("r")
    page.keyboard.type("a passing remark")
    press(page, "Enter")
    [rejected] = project("inbox", "list", "--status", "rejected")["proposals"]
    assert (rejected["statement"], rejected["reason"]) == (
        "Always sign your tags.",
        "a passing remark",
    )

    page.keyboard.press("e")
    page.get_by_label("The words to keep").fill(" ")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("The statement")
    page.get_by_label("The words to keep").fill("Keep every commit.")
    press(page, "Control+Enter")
    assert standing(project) == {new, "Keep every commit."}
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()

    press(page, "u")
    assert standing(project) == {new}
    expect(right).to_contain_text("Never squash commits here.")


def test_undoing_an_accepted_preference_reaches_the_global_store(project, page):
    say(project, "a.jsonl", 1, "I prefer short commit messages")
    page.goto("./inbox")
    press(page, "a")
    assert len(project("--scope", "global", "fact", "list")["facts"]) == 1
    press(page, "g", "f")
    page.get_by_role("link", name="Those for every project").click()
    expect(page.get_by_role("link", name="short commit messages")).to_be_visible()
    page.goto("./log")
    page.get_by_role("button", name="Undo").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("for every project")
    click(page, "Undo it")
    assert project("--scope", "global", "fact", "list")["facts"] == []
    assert len(project("inbox", "list")["proposals"]) == 1


def test_undo_from_a_pages_history(project, page):
    project.put("ferry", "It sails at nine.\n")
    project.put("ferry", "It sails at ten.\n")
    page.goto("./page?name=ferry")
    expect(page.locator(".history del")).to_have_text("nine")
    click(page, "Undo")
    expect(page.locator(".prose")).to_have_text("It sails at nine.")
    assert project.page_file("concepts/ferry").read_text().endswith("nine.\n")

    project.put("ferry", "It sails at noon.\n")
    page.locator("main").get_by_role("button", name="Undo").click()
    expect(page.get_by_role("status")).to_contain_text("has changed since")
    assert project.page_file("concepts/ferry").read_text().endswith("noon.\n")


def test_a_fact_is_corrected_and_forgotten(project, page):
    page.goto(f"./fact?id={project.remember('Retries are capped at 3')['id']}")
    page.keyboard.press("e")
    page.get_by_label("What is true now").fill("Retries are capped at 5")
    click(page, "Replace it")
    assert standing(project) == {"Retries are capped at 5"}
    expect(page.locator(".history ins")).to_have_text("5")
    page.get_by_role("button", name="Forget", exact=True).click()
    click(page, "Forget it")
    assert project.texts("retries") == []


def test_a_correction_keeps_the_terms_that_are_not_cleared(project, page):
    terms = ("--kind", "rule", "--expires", "30d", "--valid-from", "2d", "--reason", "outage")
    old = project.remember("Never deploy on Fridays", *terms)
    page.goto(f"./fact?id={old['id']}")
    page.keyboard.press("e")
    page.get_by_label("What is true now").fill("Never deploy on Fridays or Mondays")
    click(page, "Replace it")
    new = project("fact", "list")["facts"][0]
    assert new["replaces"] == old["id"]
    assert all(new[name] == old[name] for name in ("kind", "expires_at", "valid_from", "rationale"))

    page.keyboard.press("e")
    page.get_by_label("Reason").clear()
    page.get_by_label("It starts").uncheck()
    page.get_by_label("It expires").uncheck()
    click(page, "Replace it")
    last = project("fact", "list")["facts"][0]
    assert (last["statement"], last["kind"]) == (new["statement"], "rule")
    assert not last.keys() & {"expires_at", "valid_from", "rationale"}


def test_a_quote_is_in_sight_after_a_long_turn(project, page):
    report = "\n".join(f"Step {number} went well." for number in range(60))
    turns = [("assistant", report), ("user", "Always sign your tags."), ("assistant", report)]
    project.write_rows("a.jsonl", [{"role": role, "text": text} for role, text in turns])
    project("add", "a.jsonl")
    project("consolidate")
    page.goto("inbox")
    expect(page.locator(".exhibit mark").last).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("button", name="Accept", exact=True)).to_be_in_viewport()


def test_drafts_are_committed_and_discarded(project, page):
    for name in ("good", "unwanted"):
        project("changeset", "begin", name)
        project.put(name, f"The {name} page.\n", "--changeset", name)
    page.goto("./drafts")
    expect(page.locator(".added").last).to_contain_text("The good page.")
    project.put("good", "Staged after the diff was shown.\n", "--changeset", "good")
    page.keyboard.press("c")
    expect(page.get_by_role("status")).to_contain_text("has changed since it was shown")
    page.reload()
    press(page, "c")
    page.keyboard.press("d")
    project.put("late", "Staged after the draft was shown.\n", "--changeset", "unwanted")
    page.get_by_role("button", name="Discard it").click()
    expect(page.get_by_role("alert")).to_contain_text("has changed since it was shown")
    page.goto("./drafts?name=good")
    expect(page.locator("main")).to_contain_text("There is no draft named “good”")
    page.goto("./drafts")
    page.keyboard.press("d")
    click(page, "Discard it")
    assert [each["slug"] for each in project("page", "list")["pages"]] == ["good"]
    assert project("changeset", "list")["changesets"] == []


def test_an_undo_lists_what_else_goes_and_asks(project, page):
    project("changeset", "begin", "harbour")
    fact = project.remember("The ferry sails at nine", "--changeset", "harbour")
    for name in ("ferry", "tides"):
        project.put(name, f"The {name} page.\n", "--changeset", "harbour")
    project("changeset", "commit", "harbour")
    page.goto(f"./fact?id={fact['id']}")
    page.get_by_role("button", name="Undo").dblclick()
    listed = page.get_by_role("dialog").get_by_role("listitem")
    expect(listed).to_contain_text(["concepts/ferry", "concepts/tides", "sails at nine"])
    assert len(project("page", "list")["pages"]) == 2
    click(page, "Undo it")
    expect(page.get_by_role("status")).to_contain_text("removes 2 pages, removes 1 fact")
    assert project("page", "list")["pages"] == []


def test_a_slow_double_click_accepts_one_proposal(project, page):
    say(project, "a.jsonl", 1, "Never squash commits here.", "Always sign your tags.")
    page.clock.install()
    page.clock.pause_at(4_000_000_000)
    page.goto("./inbox")
    box = page.get_by_role("button", name="Accept", exact=True).bounding_box()
    click(page, "Accept")
    for _ in range(2):
        page.clock.run_for(900)
        page.mouse.click(box["x"] + 9, box["y"] + 9)
        page.keyboard.press("a")
    expect(page.get_by_role("button", name="Accept", exact=True)).to_be_disabled()
    assert len(standing(project)) == 1
    page.clock.run_for(1300)
    press(page, "a")
    assert len(standing(project)) == 2


def test_accept_decides_only_what_the_inbox_showed(project, page):
    words = "Always deploy on Thursdays."
    say(project, "a.jsonl", 1, words)
    page.goto("./inbox")
    staged = {"title": "Deploys", "key": "deploys", "body": words, "evidence": words}
    project("session", "stage", "a.jsonl", "--content", json.dumps(staged))
    project.remember("Always deploy on Fridays.")
    project.remember("Retries are capped at 3")
    page.keyboard.press("a")
    expect(page.get_by_role("status")).to_contain_text("has changed since it was shown")
    page.reload()
    expect(page.get_by_label("What stands now")).to_contain_text("Fridays")
    expect(page.get_by_role("button", name="Accept all 2")).to_be_visible()
    expect(page.locator(".added").last).to_contain_text(words)

    page.keyboard.press("e")
    page.get_by_label("The words to keep").fill("Retries are capped at 5")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_have_text(
        "In these words it would also replace “Retries are capped at 3”."
        " Accept it again if you mean that."
    )
    click(page, "Accept")
    assert standing(project) == {"Always deploy on Fridays.", "Retries are capped at 5"}


def test_a_disputed_fact_leads_to_its_proposal_and_confirm_settles_it(project, page):
    old, new = "Always deploy on Tuesdays.", "Always deploy on Thursdays."
    [fact] = project("inbox", "accept", *say(project, "a.jsonl", 1, old))["facts"]
    say(project, "b.jsonl", 2, "I told you, never squash commits here.", new)
    page.goto(f"./fact?id={fact['id']}")
    page.get_by_role("link", name="Decide in the inbox").click()
    expect(page.get_by_label("The proposal").get_by_role("heading")).to_have_text(new)
    page.go_back()
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_text(new)
    click(page, "It holds")
    assert standing(project) == {old}
    [rejected] = project("inbox", "list", "--status", "rejected")["proposals"]
    page.goto(f"./inbox?id={rejected['id']}")
    expect(page.locator("article")).to_contain_text("Rejected because")


def test_a_facts_actions_are_refused_once_what_they_showed_has_changed(project, page):
    words = "Retries are capped at 3"
    project.write("net.py", "RETRIES = 3\n")
    project.put("network", f"{words}.\n")
    page.goto(f"./fact?id={project.remember(words, '--cite', 'net.py:1')['id']}")
    project.write("net.py", "RETRIES = 3 * 2\n")
    page.keyboard.press("c")
    expect(page.get_by_role("status")).to_contain_text("has changed since it was shown")

    page.get_by_role("button", name="Forget", exact=True).click()
    expect(page.get_by_role("dialog").get_by_role("link")).to_have_text("concepts/network")
    project.put("limits", f"{words}.\n")
    page.get_by_role("button", name="Forget it").click()
    expect(page.get_by_role("alert")).to_contain_text("has changed since it was shown")
    assert standing(project) == {words}

    (project.root / "net.py").unlink()
    page.reload()
    page.keyboard.press("c")
    page.get_by_role("button", name="It holds").click()
    expect(page.get_by_role("alert")).to_have_text(
        "net.py:1 is gone, and no lines have clearly taken its place."
        " Read the file, then correct the fact or forget it."
    )


def test_stored_text_does_nothing_and_every_view_fits_a_narrow_window(project, page):
    page.set_viewport_size({"width": 360, "height": 700})
    for address in furnish(project):
        page.goto(f".{address}")
        expect(page.locator("main")).to_contain_text("<script>")
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address
        assert page.locator("main :is(script, img, [onclick])").count() == 0
    page.goto("./page?name=heron")
    for label in ("one", "two", "three", "javascript:window.ran=1"):
        page.locator(".prose").get_by_text(label, exact=True).click()
    assert page.evaluate("window.ran") is None
    assert page.url.endswith("/page?name=heron")


def test_the_graph_is_walked_a_neighbourhood_at_a_time(project, page):
    if not os.path.exists(document_views.LIBRARY) and not os.environ.get("REQUIRE_PROGRAMS"):
        pytest.skip("needs a build that could run npm")
    for number in range(6):
        project.page_file(f"p{number}").write_text(f"# Page {number}\n\n[[p{number + 1}]]\n")
    page.goto("./graph?node=page:p0&depth=1")
    drawing = page.locator("#drawing")
    expect(drawing).to_have_attribute("data-drawn", "2")
    where = drawing.evaluate("it => it._cyreg.cy.getElementById('page:p1').renderedPosition()")
    drawing.click(position=where)
    expect(drawing).to_have_attribute("data-drawn", "3")
    assert "p1" in page.url


def test_view_as_a_role(project, page):
    build_window(project)
    before = project.operations()
    page.goto("./windows")
    pad = page.get_by_role("row").filter(has_text="maker.pad")
    expect(pad.get_by_role("cell")).to_have_text(["none 1 refused", "read, write its own wrote"])

    page.get_by_role("link", name="maker", exact=True).click()
    expect(page.locator("article")).to_contain_text("private doubts")
    with page.expect_navigation():
        page.get_by_label("Roles").get_by_text("checker").click()
    expect(page.locator("article")).to_contain_text("public work")
    assert "private doubts" not in page.content()

    for _ in range(4):
        press(page, ",")
    expect(page.get_by_text("as it was after event")).to_be_visible()
    assert "public work" not in page.content()
    with page.expect_navigation():
        page.get_by_role("link", name="Latest").click()

    press(page, "3")
    expect(page.get_by_text("isolation violation")).to_be_visible()
    press(page, "v")
    expect(page.get_by_text("The chain is whole")).to_be_visible()
    assert project.operations() == before


def test_the_editor_saves_a_formation_only_once_its_walls_hold(project, page):
    page.goto("./formations?name=maker-checker-judge")
    text, save = page.get_by_label("in TOML"), page.get_by_role("button", name="Save")
    own = text.input_value().replace("maker-checker-judge", "own")
    leaky = own.replace('reads = ["task"]', 'reads = ["task", "rubric"]')
    text.fill(leaky)
    expect(page.get_by_role("cell", name="breach")).to_be_visible()
    expect(save).to_be_disabled()
    page.reload()
    expect(text).to_have_value(leaky)

    text.fill(own)
    click(page, "Save")
    expect(page.get_by_role("heading", name="own")).to_be_visible()
    assert project("loops", "show", "own")["toml"] == own

    mine, theirs = f"{own}# Mine.\n", f"{own}# Theirs.\n"
    text.fill(mine)
    expect(save).to_be_enabled()
    project.write(".kenning/formations/own.toml", theirs)
    save.click()
    expect(page.get_by_text("own.toml has changed since you began")).to_be_visible()
    page.reload()
    expect(text).to_have_value(mine)
    expect(page.locator("#check .removed")).to_contain_text("Theirs")
    expect(save).to_be_disabled()
    click(page, "Replace it with my text")
    assert project("loops", "show", "own")["toml"] == mine


@pytest.fixture
def neighbour():
    """Another server on 127.0.0.1, with the path and the headers of each request that it gets."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append((self.path, dict(self.headers)))
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()
            self.wfile.write(b"<h1>Next door</h1>")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


def test_another_local_server_receives_nothing_that_opens_the_site(
    project, browser, site, neighbour
):
    address, received = neighbour
    project.put("ferry", f"# Ferry\n\nSee [the preview]({address}/linked).")
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(site.link("/pages"))
        page.get_by_role("link", name="Ferry").click()
        page.reload()
        expect(page.get_by_role("link", name="the preview")).to_be_visible()
        tab = context.new_page()
        tab.goto(page.url)
        with context.expect_event("response", lambda reply: reply.url.endswith("/linked")):
            tab.get_by_role("link", name="the preview").click()
        page.goto(f"{address}/typed")
        assert context.cookies() == []
    assert {"/linked", "/typed"} <= {path for path, _ in received}
    assert site.root[1:] not in str(received)
    for _, headers in received:
        del headers["Host"]
        assert httpx.get(site.origin, headers=headers, trust_env=False).status_code == 401


def test_a_turn_is_hidden_from_its_conversation_and_brought_back(project, page):
    wrong = "The harbour feed is rebuilt at midnight."
    say(project, "talk.jsonl", 1, "When does the timetable cache expire?", wrong)
    page.goto("./")
    press(page, "j", "Enter")
    page.locator(".turn", has_text=wrong).get_by_role("link", name="Hide…").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Hide 1 turn?")
    click(page, "Hide")
    expect(page.locator("#wanted")).to_contain_text("A turn is hidden here")
    assert project.recall("harbour feed") == []
    click(page, "Undo the hiding")
    expect(page.locator("#wanted")).to_contain_text(wrong)
