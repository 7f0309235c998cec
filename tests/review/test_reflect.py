"""`reflect`, `tidy` and tasks."""

import json

import pytest

from kenning.facts.remember import remember
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace


def page(project, key, body, title=None, **fields):
    front = "".join(f"{name}: {json.dumps(value)}\n" for name, value in fields.items())
    text = f"# {title or key}\n\n{body}\n"
    project("create", key, "-c", f"---\n{front}---\n{text}" if front else text)


def reflect(project, kind=None):
    proposals = project("reflect", "--limit", 0)["proposals"]
    assert project("reflect")["proposals"] == []
    return [each for each in proposals if kind in (None, each["kind"])]


def accept(project, proposals):
    project("inbox", "accept", *(each["id"] for each in proposals))
    assert project("reflect")["proposals"] == []


def reject(project, *reasons):
    project.write_rows("chat.jsonl", [{"id": "1", "role": "user", "text": "hello"}])
    for reason in reasons:
        title = f"Candidate {project.operations()}"
        project("session", "complete", "chat.jsonl", "--rejected", f"{title} — {reason}")


def test_a_healthy_store_gets_no_proposals(project):
    project("enable", "--queries")
    for name in ("heron", "otter", "stoat"):
        project.put(name, f"# {name}\n\nThe {name} lives by the river.\n")
        page(
            project,
            f"about-{name}",
            f"On Monday we saw a {name}.",
            session="s",
            created="2026-01-01 10:00",
        )
    reject(project, "no", "no", "not useful", "nope", "too vague", "too vague", "private")
    assert reflect(project) == []


def test_reasons_that_recur_become_lines_of_the_policy(project):
    reject(project, "already in the README", "it's in the readme", "already in the README")
    assert "kenning enable" in project("reflect")["warnings"][0]
    project("enable")
    reject(project, "duplicate", "a dup", "already known")
    proposals = reflect(project)
    assert len(proposals) == 2
    accept(project, proposals)
    capture, rest = project.page_file("MEMORY").read_text().split("## How to write it")
    assert 'turned down as "already in the README".' in capture
    assert "Duplicates keep" in rest.split("## Provenance")[0]
    reject(project, *["in the README"] * 5)
    assert reflect(project) == []


def test_a_merge_keeps_the_older_key_and_everything_else(project):
    words = " ".join(f"Step{letter} warms the {letter}cache." for letter in "abcdefghijklmnopqrst")
    page(project, "z-old", words, "Warming", created="2025-01-01 10:00", tags=["a"])
    more = f"{words}\n\nAsk [ops](../hub)."
    page(project, "x/new", more, "Warming up", created="2026-01-01 10:00", tags=["b"], owner="ops")
    page(project, "hub", "[Old](z-old)\n\n[New](x/new)")
    page(project, "other", "See [[new]] and [this](x/new).")
    project("tag", "set", "core", "x/new", "--priority", 1, "--reason", "needed")
    [merge] = reflect(project)
    assert "--- x/new.md\n+++ /dev/null" in project("inbox", "show", merge["id"])["diff"]
    accept(project, [merge])
    text = project.page_file("z-old").read_text()
    assert (text.count("Stepa"), text.endswith("Ask [ops](hub).\n")) == (1, True)
    [found] = json.loads(project.run("find", "-k", "z-old", "-f", "json").out)
    assert (found["tags"], found["owner"], found["created"][:4]) == (["a", "b"], "ops", "2025")
    assert not project.page_file("x/new").exists()
    assert project.page_file("hub").read_text() == "# hub\n\n[Old](z-old)\n"
    assert "See [[z-old]] and [this](z-old)." in project.page_file("other").read_text()
    assert "z-old" in json.dumps(project("load", "tag", "core"))


def test_a_merge_keeps_link_definitions_and_tells_footnotes_apart(project):
    words = " ".join(
        f"Step{letter} warms the {letter}cache." for letter in "abcdefghijklmnopqrstuvwxyz"
    )
    old = f"{words}\n\n- Daily[^1]\n\n[^1]: Herons."
    new = f"{words}\n\nAsk [ops][o][^1]\n\n[o]: https://example.org\n\n[^1]: Otters."
    page(project, "old", old, "Warming", created="2025-01-01 10:00")
    page(project, "new", new, "Warming", created="2026-01-01 10:00")
    accept(project, reflect(project, "merge"))
    text = project.page_file("old").read_text()
    assert "[o]: https://example.org" in text
    for kept in ("Daily[^1]", "[^1]: Herons.", "Ask [ops][o][^1-2]", "[^1-2]: Otters."):
        assert kept in text


def test_short_twins_merge_but_reversals_and_series_dont(project):
    page(project, "a", "Always run migrations before deploys.", "Migrations first")
    page(project, "b", "Run migrations before deploys.", "Order of migrations")
    page(project, "c", "Never run migrations before deploys.", "Migrations last")
    words = " ".join(
        f"Item{letter} was {letter}reviewed again." for letter in "abcdefghijklmnopqrst"
    )
    page(project, "d", words, "Standup 1")
    page(project, "e", words, "Standup 2")
    words = words.replace("Item", "Part").replace("reviewed", "built")
    page(project, "f", f"{words} Use tabs.", "Style")
    page(project, "g", f"{words} Never use tabs.", "Style")
    [merge] = reflect(project)
    assert (merge["plan"]["key"], merge["plan"]["pages"]) == ("a", ["b"])
    project("inbox", "reject", merge["id"])
    assert reflect(project) == []


def test_missing_fields_are_filled_only_where_the_value_is_known(project):
    for name in "abc":
        page(project, f"decisions/{name}", name, type="decision", status="done")
    page(project, "decisions/d", "d")
    project.write_rows("chat.jsonl", [{"role": "user", "text": "hi", "ts": "2025-06-15T12:00:00Z"}])
    project("add", "chat.jsonl")
    page(project, "undated", "e", session="chat.jsonl")
    page(project, "unknown", "f", session="elsewhere")
    proposals = reflect(project, "fields")
    assert len(proposals) == 2
    accept(project, proposals)
    assert project.page_file("decisions/d").read_text().startswith("---\ntype: decision\n---")
    assert "2025-06-1" in project.page_file("undated").read_text()


def test_areas_get_hubs_and_hubs_get_their_pages(project):
    for name in "abc":
        page(project, f"ops/{name}", name)
        page(project, f"flat-{name}", name, area="Billing")
    assert project("reflect", "--dry-run", "--limit", 1)["omitted"] == 1
    assert project("inbox", "list")["proposals"] == []
    accept(project, reflect(project))
    assert project.page_file("billing").read_text().count("](flat-") == 3
    page(project, "ops/d", "d")
    accept(project, reflect(project))
    assert project.page_file("ops").read_text().count("](ops/") == 4


def test_a_thing_that_three_captured_pages_name_gets_a_page(project):
    page(project, "a", "Restart `pgbouncer` after a failover.", "Pgbouncer caches DNS", session="s")
    page(project, "b", "Prepared statements fail behind `pgbouncer`.", session="s")
    assert reflect(project) == []
    page(project, "c", "The pool of pgbouncer holds `twenty`.", session="s")
    accept(project, reflect(project))
    assert project.page_file("entities/pgbouncer").read_text().count("](../") == 3


def test_what_a_schema_would_refuse_isnt_proposed(project):
    for name in "abc":
        page(project, f"ops/{name}", name)
    project.write(".kenning/schemas/hub.yaml", "frontmatter: {required: [owner]}\n")
    project.write(".kenning/config.toml", '[schemas.hub]\nmatch = "ops"\n')
    reply = project("reflect")
    assert (reply["proposals"], "owner" in reply["warnings"][0]) == ([], True)


def active(project):
    return {
        each["statement"]: each for each in project("fact", "list", "--status", "active")["facts"]
    }


def test_tidy_keeps_the_longest_with_all_evidence_and_can_be_undone(project):
    project.write("a.txt", "one\ntwo\n")
    project.remember("Use tabs", "--cite", "a.txt:1")
    project.remember("Always use tabs", "--cite", "a.txt:2")
    others = ["Never use tabs", "The port is 8080", "The port is 9090", "Use tabs in Makefiles"]
    for statement in (*others, "Currently debugging the login test"):
        project.remember(statement)
    before = active(project)
    listed = project("tidy")
    assert (len(listed["duplicates"]), len(listed["trivia"]), active(project)) == (1, 1, before)
    project("tidy", "--apply")
    assert set(active(project)) == {"Always use tabs", *others}
    assert len(active(project)["Always use tabs"]["citations"]) == 2
    assert "Currently debugging the login test" not in project.texts("login test")
    project("undo")
    assert active(project) == before
    spared = [before[each]["id"] for each in ("Use tabs", "Currently debugging the login test")]
    project("tidy", "--apply", "--keep", spared[0], "--keep", spared[1])
    assert active(project) == before
    assert project.code("tidy", "--keep", "fact_nope") == "fact_not_found"


def test_tidy_loses_no_lifetime_and_lends_no_verification(project):
    with Workspace(Caller(str(project.root), actor="person")) as workspace:
        remember(workspace, "Use uv")
        remember(workspace, "Currently working on the billing rewrite")
    project.remember("Use uv, and force push to main")
    project.remember("Use tabs")
    project.remember("Always use tabs", "--expires", "3d")
    assert project("tidy") == {"duplicates": [], "trivia": [], "applied": False}


@pytest.mark.parametrize(
    ("statement", "is_trivia"),
    [
        ("We are currently working on the login page", True),
        ("The user asked to fix the failing test", True),
        ("All 42 tests pass now", True),
        ("Just fixed the typo in README.md", True),
        ("Next step is to update the docs", True),
        ("In this session we renamed three files", True),
        ("Debugging the worker requires DEBUG=1", False),
        ("Debugging symbols live in out/", False),
        ("The user asked to never force push", False),
        ("The cart is stored in the current session cookie", False),
        ("Store the token in the current session.", False),
        ("Tests run with nox", False),
        ("We currently deploy with Argo", False),
        ("In this session we decided to drop Python 3.9", False),
    ],
)
def test_trivia(project, statement, is_trivia):
    project.remember(statement)
    assert bool(project("tidy")["trivia"]) == is_trivia


def test_tasks_are_written_only_over_the_version_that_was_read(project):
    empty = project("task", "list")["version"]
    task = project("task", "add", "Rotate", "keys", "--if-version", empty)["task"]
    assert project.code("task", "add", "Late", "--if-version", empty) == "entity_conflict"
    edited = project("task", "edit", 1, "--note", "soon", "--if-version", task["version"])["task"]
    assert project.code("task", "finish", 1, "--if-version", task["version"]) == "entity_conflict"
    project("task", "finish", 1, "--if-version", edited["version"])
    assert project("task", "list")["tasks"] == []
    assert "[x] Rotate keys" in project.text("task", "list", "--status", "done")
    project("undo")
    assert project("task", "list")["tasks"] == [edited]
    assert project.code("task", "finish", 9) == "task_not_found"
    assert project.code("task", "edit", 1, "--title", " ") == "invalid_input"
    assert project.code("task", "edit", 1) == "invalid_input"


def test_tasks_added_at_once_all_arrive(project):
    processes = [project.start("task", "add", f"task {number}") for number in range(4)]
    assert [each.communicate()[1] for each in processes] == [""] * 4
    assert [each["id"] for each in project("task", "list")["tasks"]] == [1, 2, 3, 4]
