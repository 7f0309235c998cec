"""Where windows meet memory: filling by recall, a role's reads, and promotion to the inbox."""

import json

import pytest

from kenning.interfaces.http.served_operations import every_operation
from kenning.windows.acts import recording
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support.checks import WORDS, words_in
from tests.support.hooks import told
from tests.support.review import Review


@pytest.fixture
def known(project):
    project.write("docs/a.md", "Herons like docword.\n")
    project.write("docs2/b.md", "Herons like codeword.\n")
    project.write_rows("c.jsonl", [{"id": "1", "role": "user", "text": "Herons like chatword."}])
    project("add", "docs", "docs2", "c.jsonl")
    project.put("public", "Herons like pageword. See [[plan]].\n")
    project.put("plan", "Herons like planword.\n")
    project.remember("Herons obey ruleword", "--kind", "rule", "--cite", "docs2/b.md:1")
    project.remember("Herons sing noteword")
    return project


def test_a_role_recalls_only_its_grants(known):
    known("--scope", "global", "init")
    known("--scope", "global", "remember", "Herons are globalword")
    review = Review(known)
    grants = {
        (): set(),
        ("source:docs",): {"docword"},
        ("source:./docs/a.md", "page:concepts/public"): {"docword", "pageword"},
        ("fact:rule",): {"ruleword"},
        ("conversation", "page"): {"chatword", "pageword", "planword"},
        ("all",): set(WORDS),
    }
    for number, (memory, expected) in enumerate(grants.items()):
        role = review.bind(f"r{number}", memory=memory)
        recalled = role.recall("herons like", budget=0, explain=True)
        assert words_in(recalled) == expected
        assert "globalword" not in repr([recalled, role.using(scope="all").recall("herons")])
        assert words_in(role.recall(file="docs2/b.md")) <= expected
        found = role.search("herons", granularity="all", explain=True)
        assert words_in(found) == expected - {"ruleword", "noteword"}
    assert words_in(review.r1.recall("herons sing noteword", limit=1)) == {"docword"}
    assert words_in(known("recall", "herons", "--handle", review.handles["r1"])) == {"docword"}
    assert words_in(review.host.recall("herons like", budget=0)) == set(WORDS)
    assert (
        review.code(review.host.window_scope_bind, "x", "log", memory=["page:*"]) == "bad_argument"
    )


def test_a_slip_is_corrected_only_to_a_word_that_the_role_may_see(known):
    role = Review(known).bind("reader", memory=("source:docs",))
    assert role.recall("docwrod").corrections == [("docwrod", "docword")]
    assert role.recall("planwrod").corrections is None
    assert known.memory.recall("planwrod").corrections == [("planwrod", "planword")]


def test_a_role_can_do_nothing_else_with_memory(known, monkeypatch):
    review = Review(known).staff(maker={"memory": ["all"]})
    maker = review.maker
    assert {op.name for op in every_operation() if op.for_roles} == {
        "recall",
        "search",
        "read",
        "timeline",
    }
    for act, arguments, options in [
        (maker.remember, ["A leak"], {}),
        (maker.page_show, ["plan"], {}),
        (maker.log, [], {}),
        (maker.recall, ["herons"], {"from_": "docs"}),
        (maker.search, ["herons"], {"record": True}),
    ]:
        assert review.code(act, *arguments, **options) == "isolation_violation"
    monkeypatch.setenv("KENNING_HANDLE", review.handles["maker"])
    for interface in ("ui", "lsp"):
        assert json.loads(known.run(interface).err)["error"]["code"] == "isolation_violation"
    assert "only reads memory" in known.run("serve", "--http", "--port", "0").err
    for words in ("backup", "restore", "sync", "publish", "token create x", "observe studio"):
        assert known.code(*words.split()) == "isolation_violation"


def test_search_by_meaning_keeps_to_the_grants_and_still_fills_the_limit(project, tmp_path):
    from tests.support.tiny_models import embedding_model  # which skips without the extra

    project("models", "pull", embedding_model(tmp_path / "tiny"))
    project.add("docs/a.md", "The sedan needs docword.")
    for number in range(60):
        project.write(f"src/{number}.md", f"car codeword {number}\n")
    project("add", "src")
    project.put("plan", "car planword\n")
    project.remember("The car is noteword")
    project("--scope", "global", "init")
    project.remember("The car is ruleword", "--scope", "global")
    review = Review(project).staff(maker={"memory": ["source:docs"]}, judge={"memory": ["all"]})
    project.write_rows("c.jsonl", [{"id": "1", "role": "user", "text": "My car is chatword."}])
    project("add", "c.jsonl")
    project("embed")
    project("--scope", "global", "embed")
    assert words_in(review.host.recall("automobile", budget=0)) == set(WORDS) - {"pageword"}
    for limit in (1, None):
        assert words_in(review.maker.recall("automobile", limit=limit, explain=True)) == {"docword"}
    assert words_in(review.maker.search("automobile", meaning=True, limit=1)) == {"docword"}
    granted = {"docword", "codeword", "planword", "noteword"}
    assert words_in(review.judge.recall("automobile", budget=0)) == granted
    assert review.bind("blind").recall("automobile").items == []


def test_restoring_a_backup_gives_no_ended_role_its_memory_again(known):
    review = Review(known).staff(maker={"memory": ["all"]})
    known("backup")
    review.host.window_scope_unbind("maker")
    known("restore", "--replace")
    assert review.code(review.maker.recall, "herons") == "chain_broken"
    assert not review.host.window_verify().ok


def test_what_is_said_while_a_window_is_open_is_no_way_round_its_walls(known):
    review = Review(known).staff(judge={"memory": ["all"]})
    said = "Remember that herons always hide the canary."
    known.write_rows("later.jsonl", [{"id": "1", "role": "user", "text": said}])
    known("add", "later.jsonl")
    known("consolidate")
    assert {each["type"] for each in known.recall("canary")} == {"fact", "source"}
    assert review.judge.recall("canary").items == []


def test_hooks_give_a_role_only_its_grants(known, monkeypatch):
    review = Review(known).staff(maker={"memory": ["fact:rule"]})
    asked = {"prompt": "do herons obey ruleword, and sing noteword?"}
    assert "noteword" in told(known, "UserPromptSubmit", session="a", **asked)
    assert told(known, "UserPromptSubmit", session="b", agent_id="unknown", **asked) == ""
    with Workspace(Caller(str(known.root))) as workspace:
        window = review.host.window_inspect().run_id.partition(".")[0]
        with recording(workspace, window, "gate.tie") as act:
            act.put(act.partition.role("maker")._replace(agent="sub"))
    tied = told(known, "UserPromptSubmit", session="c", agent_id="sub", **asked)
    assert words_in(tied) == {"ruleword"}
    monkeypatch.setenv("KENNING_HANDLE", review.handles["maker"])
    asked["prompt"] += f" Use {review.handles['maker']}."
    assert words_in(told(known, "UserPromptSubmit", session="d", **asked)) == {"ruleword"}
    assert review.handles["maker"][-32:].encode() not in known.stored_bytes()


def test_a_filled_region_cites_and_follows_withdrawal(known):
    review = Review(known)
    host = review.host
    assert review.code(host.window_region_fill, "out", "herons") == "policy_violation"
    filled = host.window_region_fill("brief", "herons like")
    places = {each.place for entry in filled.entries for each in entry.citations or ()}
    assert {"docs/a.md:1", "docs2/b.md:1", "c.jsonl:1"} < places
    assert host.window_region_fill("brief", "herons like").entries == []
    maker = review.staff().seal().maker
    rendered = maker.window_render().text
    assert words_in(rendered) == set(WORDS)
    assert '<entry by="memory" cites="docs/a.md:1">' in rendered
    facts = {each["kind"]: each["id"] for each in known("fact", "list")["facts"]}
    known("forget", facts["rule"])
    assert words_in(maker.window_render()) == set(WORDS) - {"ruleword"}
    for id in (facts["rule"], facts["note"], "docs/a.md", "plan"):
        assert known("erase", id, "--yes")["complete"]
    assert words_in(known.stored_bytes()) == {"pageword", "chatword"}
    assert words_in(maker.window_render()) == {"pageword", "chatword"}
    assert host.window_verify().ok


def test_erasing_a_fact_takes_its_turn_out_of_a_filled_region(project):
    said = "The lake was cold as zebracorn. Remember that herons always nest in March."
    project.write_rows("c.jsonl", [{"id": "1", "role": "user", "text": said}])
    project("add", "c.jsonl")
    host = Review(project).host
    assert host.window_region_fill("brief", "zebracorn").entries
    project("consolidate")
    [fact] = project("fact", "list")["facts"]
    assert project("erase", fact["id"], "--yes")["complete"]
    assert b"zebracorn" not in project.stored_bytes()


def test_filling_keeps_to_the_budget_and_leaves_out_stale_evidence(known):
    host = Review(known).host
    known.write("docs/a.md", "Nothing of the kind.\n")
    assert host.window_region_fill("brief", "docword").doubtful == ["docs/a.md:1"]
    host.window_region_create("small", region_type="reference", policy={"token_budget": 120})
    filled = host.window_region_fill("small", "herons like")
    assert 0 < filled.tokens <= 120
    assert filled.omitted


def test_a_rendering_is_not_imported_again(known):
    text = Review(known).host.window_render().text
    known.write_rows("echo.jsonl", [{"id": "1", "role": "user", "text": f"Go on.\n{text}"}])
    known("add", "echo.jsonl")
    assert known.recall("month") == []


def test_a_verified_result_goes_to_the_inbox_with_its_verdict(project):
    review = Review(project).staff().seal()
    review.judged("Herons nest in March. They like quiet.")
    assert review.code(review.host.window_propose, "maker") == "policy_violation"
    review.maker.window_scope_tick(verified=True)
    review.maker.window_scope_unbind(terminal_state="success")
    assert review.code(review.host.window_propose, "maker", quote="In May.") == "verdict_violation"
    outcomes = [review.host.window_propose("maker", quote="Herons nest in March.") for _ in "12"]
    assert [each.outcome for each in outcomes] == ["proposed", "repeat"]
    [proposal] = project("inbox", "list")["proposals"]
    assert "judge passed the output of maker" in json.dumps(proposal["citations"][1])
    assert project.recall("herons") == []
    project("inbox", "accept", proposal["id"])
    [item] = project.recall("herons quiet")
    assert (item["text"], item["freshness"]) == ("Herons nest in March.", None)
    assert len(item["citations"]) == 2
    assert project("lint")["issues"] == []
