"""The site's views of context windows: finished runs, damage, paging, and the formation editor."""

import json
import re
import sqlite3
from contextlib import closing
from html import unescape

import pytest
from starlette.testclient import TestClient

from kenning import Memory
from kenning.interfaces.gate import gate_request
from kenning.interfaces.web.site import site
from kenning.model.windows import WINDOW_KINDS
from kenning.store.windows import named
from kenning.windows.replay import Replay
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support.formations import EXAM
from tests.support.review import Review

VIEWS = ("/windows", "/windows/role?role=judge", "/windows/ledger", "/windows/gate")


class Studio:
    def __init__(self, project, actor="person"):
        self.client = TestClient(site(Caller(str(project.root), actor=actor, interface="ui")))

    def html(self, address):
        response = self.client.get(address)
        assert response.status_code == 200, (address, words(response.text))
        return response.text

    def text(self, address):
        return words(self.html(address))

    def cell(self, role, region, query=""):
        rows = re.findall(r"(?s)<tr>(.*?)</tr>", self.html(f"/windows?{query}"))
        head, *body = (
            [words(cell) for cell in re.findall(r"(?s)<t[hd]\b.*?</t[hd]>", row)] for row in rows
        )
        column = [title.split()[0] for title in head].index(role)
        return next(row[column] for row in body if row[0].split()[0] == region)

    def check(self, definition, **query):
        return self.client.post("/check", params=query, content=definition).text

    def save(self, definition, **arguments):
        return self.client.post("/do/loops save", json={"definition": definition, **arguments})


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html.split("<main")[-1])).split())


def gate_call(project, agent, tool="Read", **arguments):
    event = {"hook_event_name": "PreToolUse", "cwd": str(project.root), "session_id": "s"}
    call = {"tool_name": tool, "tool_input": arguments, "agent_id": agent}
    gate_request.judge(["gate", "--host", "claude"], json.dumps(event | call).encode())


def as_person(project):
    return Memory(Caller(str(project.root), actor="person"))


def last_event(review):
    return review.host.window_verify().events


@pytest.fixture
def studio(project):
    return Studio(project)


@pytest.fixture
def finished(project):
    """A closed window, whose judge read the maker's log over a bridge that has since expired."""
    review = Review(project).staff(
        maker={"exposes": ["out", "log"], "memory": ["fact:rule"]},
        judge={"may_bridge": ["log", "brief"]},
    )
    review.host.observe_gate_mode("enforce")
    review.host.observe_gate_policy("judge", tools=["Read"])
    review.host.window_assert_cannot_read("maker", "judge.pad")
    review.seal()
    gate_call(project, "j", "mcp__kenning__context_window_render", handle=review.handles["judge"])
    gate_call(project, "j", "Bash", command="make")
    gate_call(project, "stranger", file_path="a.py")
    review.maker.window_region_write("maker.pad", "Private doubts.")
    review.maker.window_region_write("log", "First notes.")
    review.before_bridge = last_event(review)
    review.judge.window_bridge_open("judge.pad", "log")
    review.judged(verdict="fail")
    review.judged("Herons nest in April.")
    review.with_bridge = last_event(review)
    review.judge.window_scope_tick()
    review.code(review.judge.window_region_read, "maker.pad")
    review.maker.window_region_write("log", "Later notes.")
    review.host.window_close()
    return review


def test_access_shows_what_ended_roles_could_reach_and_did(finished, studio):
    assert studio.cell("maker", "maker.pad") == "could read, write its own wrote"
    assert studio.cell("maker", "brief") == "could read by a bridge not read"
    assert studio.cell("maker", "judge.pad") == "none probed"
    assert studio.cell("judge", "log") == "could read by a bridge read 2 times"
    assert studio.cell("judge", "brief") == "none could have opened a bridge"
    assert studio.cell("judge", "maker.pad") == "none 1 refused"
    assert studio.cell("judge", "log", f"at={finished.before_bridge}") == "none may open a bridge"
    assert studio.cell("judge", "log", f"at={finished.with_bridge}").startswith("read by a bridge")
    verdicts = studio.text("/windows").partition("Verdicts")[2]
    assert re.search("lapsed.*passed.*replaced.*failed", verdicts)
    [judge, _] = finished.host.observe_traces().roles
    assert judge.may_read == ["judge.pad", "log", "out", "rubric"]


def test_an_ended_role_is_shown_what_it_was_given_and_what_it_had_read(finished, studio):
    shown = studio.text("/windows/role?role=judge")
    given, _, earlier = shown.partition("Read earlier")
    assert "Herons nest in April." in given
    assert "First notes." in earlier
    assert "Later notes." not in shown and "Private doubts." not in shown
    assert "First notes." not in studio.text(
        f"/windows/role?role=judge&at={finished.before_bridge}"
    )
    assert "Private doubts." in studio.text("/windows/role?role=maker")


def test_a_verdict_that_a_change_voided_stays_void_when_replaced_or_closed(project, studio):
    project.write("net.py", "CAP = 30\n")
    review = Review(project).staff().seal()
    review.judged()
    assert "void" not in studio.text("/windows")
    project.write("net.py", "CAP = 300\n")
    void = "Changed after it was given: net.py void"
    assert void in studio.text("/windows")
    review.judged()
    assert studio.text("/windows").count(void) == 1
    project.write("net.py", "CAP = 3000\n")
    review.host.window_close()
    assert studio.text("/windows").count(void) == 2
    assert review.host.window_inspect().verdicts[0].changed_files == ["net.py"]


def test_a_compact_run_is_shown_whole(project, studio):
    started = project.memory.window_start("Name a heron.", formation="maker-checker")
    maker, checker = (
        project.memory.using(handle=re.search(r"kwh_\w+", role.prompt)[0]) for role in started.roles
    )
    maker.window_brief()
    maker.window_submit("The grey heron.")
    checker.window_brief()
    checker.window_judge("pass", reason="It is one.")
    project.memory.using(handle=started.handle).window_finish()
    project.write("later.py", "")
    assert studio.cell("checker", "maker.out") == "could read by a bridge read 1 time"
    assert not re.search("void|lapsed|verify", studio.text("/windows"))
    assert "The grey heron." in studio.text("/windows/role?role=checker")


def test_the_past_shows_nothing_that_was_erased(finished, studio, project):
    project("erase", "--text", "First notes", "--yes")
    shown = studio.text(f"/windows/role?role=judge&at={finished.with_bridge}")
    assert "(erased)" in shown and "First notes" not in shown and "verify" not in shown


def test_every_point_can_be_shown_and_a_reset_starts_afresh(project, studio):
    review = Review(project).staff()
    review.judged()
    judged = last_event(review)
    review.host.window_reset()
    assert "It has no regions" in studio.text("/windows")
    assert studio.cell("judge", "out", f"at={judged}").endswith("read 1 time")
    for point in (1, 2, judged - 3, judged + 1, 10**9):
        for view in VIEWS:
            assert "verify." not in studio.text(f"{view}{'&' if '?' in view else '?'}at={point}")


@pytest.mark.parametrize("actor", ["person", "agent"])
def test_looking_writes_no_event_whoever_started_the_site(finished, project, actor):
    studio, before = Studio(project, actor), project.operations()
    for view in (*VIEWS, "/windows/ledger?verify=1", "/formations"):
        studio.html(view)
    for query in ("name=x", "role=x", "at=x", "region=x", "offset=-1"):
        assert studio.client.get(f"/windows/ledger?{query}").status_code == 400
    assert "data-holds" in studio.check(EXAM)
    assert project.operations() == before


def test_a_site_that_an_agent_started_shows_structure_and_no_roles_words(project):
    review = Review(project).staff(maker={"goal": "Canary goal."})
    review.host.observe_gate_mode("enforce")
    review.host.observe_gate_policy("judge", tools=["Read", "Bash"])
    review.seal()
    gate_call(project, "j", "mcp__kenning__context_window_render", handle=review.handles["judge"])
    gate_call(project, "j", "Bash", command="canary --command")
    review.maker.window_region_write("maker.pad", "Canary doubts.")
    review.maker.window_region_read("maker.pad")
    review.code(review.maker.window_region_read, "canary-region")
    review.judged("Canary work.")
    review.judge.window_verdict_submit("maker", "fail", reason="Canary reason.")
    review.code(review.judge.window_region_read, "maker.pad")
    while_open = last_event(review)
    review.host.window_close()

    agents, persons = Studio(project, "agent"), Studio(project)
    for view in (*VIEWS, "/windows/role?role=maker"):
        assert "canary" in persons.html(view).lower()
        for point in (while_open, 0):
            html = agents.html(f"{view}{'&' if '?' in view else '?'}at={point}")
            assert "canary" not in html.lower() and "is left out" in html
    for view in ("/", "/log", "/activity", "/conversations", "/inbox"):
        assert "canary" not in agents.html(view).lower()
    assert "No event fits" in agents.text("/windows/ledger?text=canary")
    assert "No call fits" in agents.text("/windows/gate?text=canary")
    assert agents.cell("judge", "maker.pad") == "none 1 refused"


class Damaging:
    """Runs statements on the store's database, and takes them back."""

    def __init__(self, project):
        self.database = sqlite3.connect(project.store / "kenning.db", isolation_level=None)
        self.whole = sqlite3.connect(":memory:")
        self.database.backup(self.whole)

    def each_of(self, scripts):
        for script in scripts:
            self.database.executescript(script)
            yield script
            self.whole.backup(self.database)

    def close(self):
        self.database.close()
        self.whole.close()


@pytest.fixture
def damaging(finished, project):
    with closing(Damaging(project)) as damaging:
        yield damaging


@pytest.mark.sqlite
def test_verify_names_a_change_to_any_column_of_any_derived_table(project):
    review = Review(project).staff(maker={"memory": ["fact:rule"]})
    review.host.observe_gate_mode("enforce")
    review.host.observe_gate_policy("judge", tools=["Read"])
    review.judged()
    with Workspace(Caller(str(project.root))) as workspace:
        database = workspace.database
        replay = Replay(workspace.live, named(workspace.live, "review").id)
        for table in (f"{kind}_rows" for kind in (*WINDOW_KINDS, "role_grant")):
            for column in database.columns(table) if database.count(table) else ():
                with database.rehearsing():
                    last = f"(SELECT max(rowid) FROM {table})"
                    database.rows(f"UPDATE {table} SET \"{column}\" = 'x' WHERE rowid = {last}")
                    assert table in next(replay.table_problems()), column
    assert review.host.window_verify().ok


@pytest.mark.sqlite
def test_a_changed_table_hides_nothing_from_the_views(damaging, studio):
    for _ in damaging.each_of(["UPDATE window_event_rows SET version = 0 WHERE error NOT NULL"]):
        shown = studio.text("/windows/ledger?show=refused&verify=1")
        assert "isolation violation" in shown and "window_event_rows: version" in shown
        assert studio.cell("judge", "maker.pad") == "none 1 refused"


@pytest.mark.sqlite
def test_no_damage_gives_an_error_page_or_an_event(damaging, studio, project):
    first = "(SELECT min(id) FROM operations WHERE nature = 'window')"
    scripts = [
        "UPDATE operations SET detail = '[' WHERE nature = 'window'",
        "UPDATE operations SET detail = '7' WHERE nature = 'window' AND target = ''",
        "UPDATE operations SET created_at = x'ff' WHERE nature = 'window'",
        "UPDATE operations SET detail = CAST(x'ff' AS TEXT) WHERE nature = 'window'",
        "UPDATE operations SET target = 'x' WHERE nature = 'window'",
        f"DELETE FROM operations WHERE id = {first}",
        f"DELETE FROM versions WHERE operation = {first}",
        "DELETE FROM versions WHERE kind = 'context_window'",
        "DELETE FROM versions WHERE kind = 'region' AND entity LIKE '%/out'",
        "DELETE FROM versions WHERE kind = 'role' AND entity LIKE '%/maker'",
        "UPDATE versions SET state = '{' WHERE kind = 'window_event'",
        "UPDATE versions SET kind = 'x' WHERE kind = 'criterion'",
        "DELETE FROM window_event_rows WHERE seq = 1",
        "DELETE FROM region_rows; DELETE FROM role_rows; DELETE FROM context_window_rows",
        "UPDATE window_event_rows SET error = NULL WHERE \"window\" = ''",
        "DROP TABLE verdict_rows",
    ]
    count = "SELECT count(*) FROM operations"
    for script in damaging.each_of(scripts):
        before = damaging.database.execute(count).fetchone()
        for view in VIEWS:
            shown = studio.text(view)
            assert "doesn't verify" in shown and "Held" not in shown, (script, view)
        assert not as_person(project).window_verify("review").ok
        assert damaging.database.execute(count).fetchone() == before


def test_the_gate_view_counts_no_denial_of_another_window(project, studio):
    strict, _ = Review(project, "strict").staff(), Review(project, "lax").staff()
    strict.host.observe_gate_mode("enforce")
    gate_call(project, "stranger", file_path="a.py")
    assert "Held" in studio.text("/windows/gate?name=strict")
    lax = studio.text("/windows/gate?name=lax")
    assert "Untried" in lax and "a.py" not in lax


def test_calls_and_refusals_are_paged_and_filtered(project, studio, monkeypatch):
    monkeypatch.setattr("kenning.interfaces.web.window_views.PAGE_SIZE", 3)
    review = Review(project).staff()
    gate_call(project, "j", "mcp__kenning__context_window_render", handle=review.handles["judge"])
    for number in range(4):
        gate_call(project, "j", file_path=f"file{number}.py")
    review.code(review.maker.window_region_read, "judge.pad")
    first = studio.html("/windows/gate")
    assert "1 to 3 of 5 calls" in words(first) and "file0" not in first
    assert "file0" in studio.text(unescape(re.search(r'href="([^"]*)">Next', first)[1]))
    assert "of 4 calls" in studio.text("/windows/gate?outcome=flagged&role=judge")
    assert "of 1 call" in studio.text("/windows/gate?text=FILE2")
    assert "No call fits" in studio.text("/windows/gate?role=maker")
    assert "4 to 5 of 5 events" in studio.text("/windows/ledger?show=refused&offset=3")
    for query in ("role=maker", "region=judge.pad", "type=region"):
        assert "of 1 event" in studio.text(f"/windows/ledger?show=refused&{query}")


def opened(studio, query):
    """The text in the editor, and the arguments with which it would be saved."""
    html = studio.html(f"/formations?{query}")
    text = unescape(re.search(r"(?s)<textarea[^>]*>\n(.*)</textarea>", html)[1])
    return text, json.loads(re.search(r"data-arguments='([^']*)'", html)[1])


@pytest.mark.parametrize(
    ("content", "query"),
    [
        (EXAM, "name=exam"),
        (EXAM.replace('goal = "', 'aim = "'), "name=exam"),
        ("[formations.", "name=Odd name.toml"),
        (b"\0\xff", "name=Odd name.toml"),
        (EXAM + EXAM[EXAM.index("[formations") :].replace(".exam", ".quiz"), "name=exam"),
    ],
)
def test_the_editor_mends_a_file_in_place_whatever_its_name(project, studio, content, query):
    project.write(".kenning/formations/Odd name.toml", content)
    text, arguments = opened(studio, query)
    mended = f"# Mended.\n{text if 'quiz' in text else EXAM}"
    assert text == content or isinstance(content, bytes)
    assert "data-holds" in studio.check(mended, **arguments)
    assert studio.save(mended, **arguments).status_code == 200
    [file] = (project.in_tree / "formations").iterdir()
    assert (file.name, file.read_text()) == ("Odd name.toml", mended)


def test_a_save_never_overwrites_another_formation_or_leaves_the_library(project, studio):
    project.write(".kenning/formations/quiz.toml", EXAM)
    _, arguments = opened(studio, "name=exam")
    assert studio.save(EXAM.replace(".exam", ".quiz"), **arguments).status_code == 200
    assert project("loops", "show", "exam")["toml"] == EXAM
    assert project("loops", "show", "quiz")["file"].endswith("quiz-2.toml")
    assert studio.save(EXAM, origin="../config.toml").status_code == 400


def test_the_editor_advises_only_what_the_page_can_do(project, studio):
    project("loops", "save", "--file", project.write("exam.toml", EXAM))
    shipped = project("loops", "show", "debate")["toml"]
    project.write(".kenning/formations/cloned.toml", shipped)
    said = [
        studio.save(EXAM).json()["error"]["hint"],
        studio.save(EXAM, origin="exam.toml", if_version="old").json()["error"]["hint"],
        studio.save("[").json()["error"]["hint"],
        words(studio.check("")),
        words(studio.check(EXAM + "# Mine.\n")),
        studio.text("/formations?name=cloned.toml"),
    ]
    assert not [advice for advice in said if re.search(r"--\w|kenning loops", advice)]
    assert "exam.toml is already there" in said[4]
