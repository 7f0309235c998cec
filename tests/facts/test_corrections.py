"""Confirming or correcting a fact keeps it tracked."""

import pytest

from tests.support.mcp_client import call, talk

NET = "import time\n\nRETRIES = 5\nDELAY = 2\n"
SERVER = "# settings\nPORT = 8080\nDEBUG = False\n"
IMPORTS = "# settings\nimport os\nimport sys\n\nDEBUG = False\n\n"
SAID = {"id": "1", "role": "user", "text": "Remember that gateway retries are capped at 5"}


@pytest.fixture
def fact(project):
    project.write("net.py", NET)
    id = project.remember("Retries are capped at 5", "--cite", "net.py:3")["id"]
    project.write("net.py", "# Networking\n" + NET.replace("= 5", "= 7"))
    return id


def cited(fact):
    return [(old["lines"], old["quote"]) for old in fact["citations"] if "turn_id" not in old]


@pytest.mark.parametrize(
    "line", ["port = int(os.environ.get('PORT', 8080))", "app.run(port=8080)", "BIND = ':8080'"]
)
def test_confirm_cites_the_right_lines_or_refuses(project, line):
    project.write("app.py", SERVER)
    id = project.remember("The server listens on port 8080", "--cite", "app.py:2")["id"]
    project.write("app.py", f"{IMPORTS}{line}\n")
    if project.run("fact", "confirm", id).status:
        assert project.code("fact", "confirm", id) == "evidence_missing"
        project("fact", "confirm", id, "--cite", "app.py:7")
    assert f"app.py:7\n    | {line}" in project.text("fact", "confirm", id)


def test_confirm_refuses_lines_that_the_facts_number_has_left(project):
    project.write("app.py", SERVER)
    id = project.remember("The server listens on port 8080", "--cite", "app.py:2")["id"]
    project.write("app.py", SERVER.replace("8080", "load()") + "FALLBACK = 8080\n")
    assert "line 4" in project.error("fact", "confirm", id)["message"]


def test_confirm_follows_a_renamed_function_but_not_a_lookalike(project):
    code = "def create_event(self) -> BaseEvent:\n    return self.backend.create_event()\n"
    project.write("app.py", code)
    id = project.remember("The backend makes events", "--cite", "app.py::create_event")["id"]
    project.write("app.py", code.replace("event", "lock").replace("Event", "Lock"))
    assert project.code("fact", "confirm", id) == "evidence_missing"
    project.write("app.py", code.replace("create_event", "make_event"))
    assert project("fact", "confirm", id)["freshness"] == "current"


def plugin(name, version):
    return (
        f"<plugin>\n  <artifactId>{name}</artifactId>\n  <version>{version}</version>\n</plugin>\n"
    )


@pytest.mark.parametrize(
    ("reference", "before", "after"),
    [
        ("d.py:2", 'x = 1\nDB_HOST = "db.internal"\n', 'x = 1\nCACHE_HOST = "cache.internal"\n'),
        ("T.java:2", "class T {\nint READ_WAIT = 30;\n}\n", "class T {\nint WRITE_WAIT = 30;\n}\n"),
        ("t.ini:2", "[a]\ntimeout = 30\n", "[a]\nwrite_timeout = 30\n"),
        ("p.properties:2", "a=1\nadmin.port=9090\n", "a=1\nmetrics.port=9100\n"),
        ("pom.xml:2", plugin("guava", 1), plugin("junit", 1)),
        ("pom.xml:3", plugin("maven-jar", 1), plugin("maven-source", 2)),
        ("a.md:2", "# Uses\n- The guava library\n", "# Uses\n- The junit library\n"),
        ("b.gradle:2", "x\nuse('com.acme:guava:1')\n", "x\nuse('com.acme:junit:1')\n"),
        (
            "a.py:3",
            "def f(u):\n if u.admin:\n  grant(u, 'all')\n if u.guest:\n  log(u)\n",
            "def f(u):\n if u.admin:\n  log(u)\n if u.guest:\n  grant(u, 'all')\n",
        ),
    ],
)
def test_the_lines_of_something_else_are_never_cited(project, reference, before, after):
    path = reference.partition(":")[0]
    project.write(path, before)
    id = project.remember("Guava is set up with care", "--cite", reference)["id"]
    project.write(path, after)
    assert project.code("fact", "confirm", id) == "evidence_missing"
    reply = project("remember", "Guava is set up in haste", "--replaces", id)
    assert (cited(reply["fact"]), "isn't checked" in reply["warnings"][0]) == ([], True)


def changed(project, path, before, after, statement):
    """Remember a fact that cites line 2, and then replace that line."""
    head, tail = ("func f() {\n", "\n}\n") if path.endswith(".go") else ("\n", "\n# end\n")
    project.write(path, head + before + tail)
    id = project.remember(statement, "--cite", f"{path}:2")["id"]
    project.write(path, head + after + tail)
    return id


@pytest.mark.parametrize(
    ("path", "before", "after", "statement"),
    [
        ("a.py", "PORT = 8080", "DEFAULT_PORT = 8080", "The server listens on port 8080"),
        ("a.py", "RETRIES = 5  # capped", "RETRIES = 5", "Retries are capped at 5"),
        ("a.py", "r = get(url, timeout=5)", "show(get(url, timeout=5))", "The timeout is 5"),
        ("a.go", "port := 8080", "var port int = 8080", "It listens on 8080"),
        ("a.txt", "httpx==0.2", "httpx>=0.2", "We need httpx 0.2"),
    ],
)
def test_confirm_takes_the_same_setting_in_other_words(project, path, before, after, statement):
    id = changed(project, path, before, after, statement)
    assert cited(project("fact", "confirm", id)["fact"]) == [([2, 2], after)]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("timeout = 30", "write_timeout = 45"),
        ("timeout = 30", "write_timeout = 30\nread_timeout = 10"),
        ("timeout = 30\nwrite_timeout = 10", "write_timeout = 30"),
    ],
)
def test_a_longer_name_with_another_value_or_a_rival_is_no_heir(project, before, after):
    id = changed(project, "a.ini", before, after, "The timeout is 30")
    assert project.code("fact", "confirm", id) == "evidence_missing"


@pytest.mark.parametrize(
    ("path", "before", "after", "correction"),
    [
        ("a.py", "PORT = 8080", "HTTP_PORT = 9090", "The server listens on port 9090"),
        ("a.py", 'ENGINE = "postgres"', 'ENGINE = "mysql"', "We no longer use postgres"),
        ("a.md", "- Retries are capped at 5", "- Retries stop at 7", "Retries are capped at 7"),
    ],
)
def test_a_correction_keeps_its_own_setting(project, path, before, after, correction):
    id = changed(project, path, before, after, "It is set with care")
    assert cited(project("remember", correction, "--replaces", id)["fact"]) == [([2, 2], after)]


def test_confirm_takes_a_retitled_record_unless_the_fact_is_about_the_title(project):
    project.write("ci.yml", "- name: Linux\n  run: pytest -q\n")
    of_lines, of_title = (
        project.remember(statement, "--cite", "ci.yml:2")["id"]
        for statement in ("CI runs pytest", "The Linux job is only pytest")
    )
    project.write("ci.yml", "- name: Unit checks\n  run: pytest -q\n")
    assert cited(project("fact", "confirm", of_lines)["fact"]) == [([2, 2], "  run: pytest -q")]
    assert project.code("fact", "confirm", of_title) == "evidence_missing"


def test_confirm_finds_a_field_in_its_own_record(project):
    project.write("pom.xml", plugin("jar", "3.1") + plugin("source", "2.0"))
    id = project.remember("The jar plugin is pinned", "--cite", "pom.xml:3")["id"]
    project.write("pom.xml", plugin("source", "3.1") + plugin("jar", "4.0"))
    assert cited(project("fact", "confirm", id)["fact"]) == [([7, 7], "  <version>4.0</version>")]


@pytest.mark.parametrize(
    ("line", "correction"),
    [
        ('LOG_LEVEL = "info"', "The log level is info, not debug"),
        ('LOG_DEPTH = "debug"', "Log depth is debug"),
    ],
)
def test_a_correction_cites_the_name_or_value_that_it_gives(project, line, correction):
    project.write("app.py", 'import os\nLOG_LEVEL = "debug"\n')
    id = project.remember("The log level is debug", "--cite", "app.py:2")["id"]
    project.write("app.py", f"import os\n{line}\n")
    assert project.code("fact", "confirm", id) == "evidence_missing"
    assert cited(project("remember", correction, "--replaces", id)["fact"]) == [([2, 2], line)]


@pytest.mark.parametrize("grown", ["alice\nbob\nmallory\n", "mallory\nalice\nbob\n"])
def test_a_whole_file_changes_when_lines_are_added(project, grown):
    project.git("init", "-qb", "main")
    project.write("allow.txt", "alice\nbob\n")
    project.git("add", "--all")
    project.git("commit", "-qm", "Allow two")
    id = project.remember("Few people may deploy", "--cite", "allow.txt")["id"]
    project.write("allow.txt", "alice\nbob\n\n")
    assert project("fact", "show", id)["freshness"] == "current"
    project.write("allow.txt", grown)
    assert project("fact", "show", id)["freshness"] == "changed"
    linted = project.run("lint", "--since", "HEAD")
    assert (linted.status, "+mallory" in linted.out) == (1, True)
    assert cited(project("fact", "confirm", id)["fact"]) == [([1, 3], grown.strip())]


def test_confirm_warns_when_the_lines_have_another_number(project, fact):
    assert "says 5, and net.py:4 no longer does" in project("fact", "confirm", fact)["warnings"][0]


def test_a_correction_cites_todays_lines_and_notices_the_next_change(project, fact):
    new = project.person("remember", "Retries are capped at 7", "--replaces", fact)["fact"]
    assert (cited(new), new["provenance"]) == ([([4, 4], "RETRIES = 7")], "user-provided")
    project.write("net.py", NET.replace("= 5", "= 9"))
    assert project("fact", "show", new["id"])["freshness"] == "changed"


def test_a_correction_says_when_it_cites_nothing_or_is_ahead_of_the_code(project, fact):
    project.write("net.py", NET)
    reply = project("remember", "Retries are capped at 7", "--replaces", fact)
    assert reply["warnings"] == ["net.py:3 still says 5"]
    (project.root / "net.py").unlink()
    reply = project("remember", "Retries are capped at 8", "--replaces", reply["fact"]["id"])
    assert (cited(reply["fact"]), "isn't checked" in reply["warnings"][0]) == ([], True)


def test_a_correction_from_the_inbox_cites_todays_lines(project, fact):
    said = {"id": "1", "role": "user", "text": "Remember that retries are capped at 7"}
    project("add", project.write_rows("talk.jsonl", [said]))
    project("consolidate")
    [proposal] = project("inbox", "list")["proposals"]
    [new] = project.person("inbox", "accept", proposal["id"])["facts"]
    assert (new["replaces"], cited(new)) == (fact, [([4, 4], "RETRIES = 7")])


def test_forgetting_a_correction_hides_the_turns_behind_the_original(project):
    project.write("net.py", NET)
    project.write_rows("talk.jsonl", [SAID])
    id = project.remember("Gateway retries are capped at 5", "--cite", "talk.jsonl:1")["id"]
    project("fact", "confirm", id, "--cite", "net.py:3")
    for cap in (7, 9):
        id = project.remember(f"Gateway retries are capped at {cap}", "--replaces", id)["id"]
    project("forget", id)
    assert "capped" not in str(project.texts("gateway retries capped"))
    project("undo")
    assert SAID["text"] in project.texts("gateway retries capped")


def test_the_everyday_tools_confirm_and_correct_facts_and_pages(project, fact):
    project.put("retries", "They are capped.", "--source", "net.py::RETRIES")
    project.write("net.py", NET.replace("= 5", "= 5 + 0"))

    async def conversation(client):
        same = await call(client, "remember", text="Retries are capped at 5", replaces=fact)
        assert (same["fact"]["id"], same["freshness"]) == (fact, "current")
        page = await call(client, "page_put", slug="retries", confirm=True)
        assert cited(page) == [([3, 3], "RETRIES = 5 + 0")]
        project.write("net.py", NET.replace("= 5", "= 7"))
        new = await call(client, "remember", text="Retries are capped at 7", replaces=fact)
        assert cited(new["fact"]) == [([3, 3], "RETRIES = 7")]

    talk(project, conversation)


def test_a_correction_has_its_own_terms_and_warns_of_an_expiry_left_behind(project):
    old = project.remember("The branch is frozen", "--expires", "14d", "--reason", "a release")
    reply = project("remember", "The branch is open again", "--replaces", old["id"])
    assert not reply["fact"].keys() & {"expires_at", "rationale"}
    assert any(f"{old['id']} was to expire" in warning for warning in reply["warnings"])
