import json

import pytest

DRAFT = ["--changeset", "d"]
JUDGED = ["--reason", "checked", "--provenance", "agent-observed"]
WEIGHED = ["--value", 1, *JUDGED]
RELATE = ["graph", "relation", "set", *JUDGED, "--confidence", 1]
SECRET = "ghp_" + "a1" * 18


@pytest.fixture
def draft(project):
    """Two live pages and a live source, with an open draft called d."""
    project.source("live.md", "live evidence\n")
    project.put("old", "old heron [[other]]\n", "--source", 1)
    project.put("other", "other heron\n")
    project("changeset", "begin", "d")
    return project


def slugs(project, *flags):
    return [each["slug"] for each in project("page", "list", *flags)["pages"]]


def body(project, slug, *flags):
    return project("page", "show", slug, *flags)["page"]["body"]


def everything(project, *flags):
    """What the reads of each kind of entity say."""
    reads = [
        ["page", "list"],
        ["source", "list"],
        ["ingest", "list"],
        ["fact", "list"],
        ["tag", "list"],
        ["schema", "show"],
        ["purpose", "show"],
        ["weight", "list", "page", "other"],
        ["graph", "relation", "list"],
        ["graph", "overview"],
        ["lint"],
    ]
    replies = [project(*argv, *flags) | {"changeset": None} for argv in reads]
    return replies, sorted(project.found("heron", *flags)), sorted(project.texts("heron", *flags))


def stage_one_of_each(project):
    project.source("new.md", "new heron\n", *DRAFT)
    project("ingest", "claim", 1, *DRAFT)
    project.put("new", "new heron [[other]]\n", "--source", 2, *DRAFT)
    project("page", "remove", "old", *DRAFT)
    project.remember("A heron fact", "--cite", "new.md:1", *DRAFT)
    project("tag", "set", "t", "new", "--reason", "r", *DRAFT)
    for guide in ("schema", "purpose"):
        project(guide, "set", "-", *DRAFT, stdin=f"New {guide}")
    project("weight", "set", "page", "other", "--value", 1, *JUDGED, *DRAFT)
    project(
        "graph", "relation", "set", "new", "REFINES", "other", *JUDGED, "--confidence", 1, *DRAFT
    )
    project("search", "heron", "--record", *DRAFT)


def files(project):
    return {
        path: path.read_bytes()
        for name in ("wiki", "raw")
        for path in (project.store / name).rglob("*.md")
    }


def test_a_draft_is_private_then_becomes_live_exactly_and_rolls_back_exactly(draft):
    live, live_files = everything(draft), files(draft)
    assert everything(draft, *DRAFT) == live
    stage_one_of_each(draft)
    staged = everything(draft, *DRAFT)
    assert (everything(draft), files(draft)) == (live, live_files)
    assert staged[1] == ["2", "new", "other"]
    shown = draft("changeset", "show", "d")
    assert (shown["staged_operation_count"], shown["committable"]) == (11, True)
    assert shown["lint_issues"] == draft("lint", *DRAFT)["total"]
    committed = draft("changeset", "commit", "d")
    assert everything(draft) == staged
    assert draft.page_file("concepts/new").exists()
    assert [each["action"] for each in draft("log")["operations"][:2]] == [
        "changeset_commit",
        "search",
    ]
    assert draft("changeset", "list")["changesets"] == []
    for _ in range(2):
        assert draft("changeset", "rollback", committed["changeset_id"])["status"] == "rolled_back"
    assert everything(draft) == live


def test_a_draft_sees_later_live_writes_and_no_other_draft(draft):
    draft("changeset", "begin", "e")
    draft.put("theirs", "heron", "--changeset", "e")
    draft.put("later", "heron")
    assert slugs(draft, *DRAFT) == sorted(draft.found("heron", *DRAFT)) == ["later", "old", "other"]


def test_staged_data_survives_a_rebuild_of_the_index(draft):
    draft.put("old", "otter", *DRAFT)
    draft.finish("maintenance", "reindex")
    assert (draft.found("otter", *DRAFT), draft.found("otter")) == (["old"], [])


def test_a_draft_may_supersede_a_live_source_and_bring_one_back(draft):
    draft.source("live.md", "newer evidence\n")
    draft.source("live.md", "live evidence\n", *DRAFT)
    assert draft.found("evidence", *DRAFT) == ["1"]
    assert draft.found("evidence") == ["2"]


def test_unrelated_live_writes_neither_conflict_nor_roll_back(draft):
    staged = draft.source("staged.md", "staged\n", *DRAFT)
    draft.put("new", "x", "--source", staged, *DRAFT)
    live = draft.source("meanwhile.md", "meanwhile\n")
    draft.put("other", "edited\n")
    id = draft("changeset", "commit", "d")["changeset_id"]
    assert draft("page", "show", "new")["page"]["source_ids"] == [staged] != [live]
    draft.put("later", "x")
    draft("changeset", "rollback", id)
    assert (slugs(draft), body(draft, "other")) == (["later", "old", "other"], "edited\n")


@pytest.mark.parametrize(
    ("staged", "live", "entity"),
    [
        (
            ["page", "put", "old", "--file", "a"],
            ["page", "put", "old", "--file", "b"],
            ["page", "old"],
        ),
        (["page", "put", "old", "--file", "a"], ["page", "remove", "old"], ["page", "old"]),
        (
            ["page", "put", "n", "--file", "a"],
            ["page", "put", "n", "--file", "b", "--kind", "query"],
            ["page", "n"],
        ),
        (["page", "put", "n", "--file", "a", "--source", 2], ["source", "remove", 2], ["source"]),
        (
            ["source", "remove", 2],
            ["page", "put", "n", "--file", "a", "--source", 2],
            ["source", "2"],
        ),
        (["tag", "set", "t", "old", "--reason", "r"], ["page", "remove", "old"], ["page"]),
        (["schema", "set", "a"], ["schema", "set", "b"], ["guide", "schema"]),
        (["ingest", "claim", 1, "--claim-seconds", 0], ["ingest", "claim", 1], ["job", "1"]),
        (["page", "remove", "old"], ["tag", "set", "t", "old", "--reason", "r"], ["page", "old"]),
        (["page", "remove", "old"], ["weight", "set", "page", "old", *WEIGHED], ["page", "old"]),
        (["page", "remove", "old"], [*RELATE, "other", "REFINES", "old"], ["page", "old"]),
        (["source", "remove", 2], ["weight", "set", "source", 2, *WEIGHED], ["source", "2"]),
        (["source", "remove", 2], [*RELATE, "old", "REFINES", "source:2"], ["source", "2"]),
    ],
)
def test_show_foretells_each_conflict_and_commit_writes_nothing(draft, staged, live, entity):
    draft.source("spare.md", "spare\n")
    draft.write("a", "one")
    draft.write("b", "two")
    draft(*staged, *DRAFT)
    assert draft("changeset", "show", "d")["conflict"] is False
    draft(*live)
    shown = draft("changeset", "show", "d")
    assert (shown["conflict"], shown["committable"]) == (True, False)
    error = draft.error("changeset", "commit", "d")
    assert (error["code"], "hint" in error) == ("changeset_conflict", True)
    assert [error["details"]["entity_type"], error["details"]["identifier"]][
        : len(entity)
    ] == entity
    assert draft("changeset", "discard", "d")["status"] == "discarded"


def test_an_edit_to_the_file_conflicts_too(draft):
    draft.put("other", "staged\n", *DRAFT)
    draft.page_file("concepts/other").write_text("typed\n")
    assert (
        json.loads(draft.run("changeset", "commit", "d").err)["error"]["code"]
        == "changeset_conflict"
    )
    assert body(draft, "other") == "typed\n"


def test_only_errors_that_the_draft_introduces_block_it(draft):
    draft.put("debt", "[[ghost]]\n")
    draft.put("debt", "Edited, and still [[ghost]]\n", *DRAFT)
    draft.put("orphan", "[[phantom]]\n", *DRAFT)
    [issue] = draft("changeset", "show", "d")["new_errors"]
    assert (issue["page"], issue["target"]) == ("orphan", "phantom")
    assert draft.code("changeset", "commit", "d") == "changeset_lint_failed"
    draft.put("phantom", "x", *DRAFT)
    assert draft("changeset", "commit", "d")["lint_issues"] == 0


def test_a_removal_is_blocked_by_a_link_made_since(draft):
    draft("page", "remove", "old", *DRAFT)
    draft.put("later", "[[old]]\n")
    assert draft.code("changeset", "commit", "d") == "changeset_lint_failed"


def test_the_override_needs_its_reason_and_logs_it(draft):
    draft.put("new", "[[ghost]]\n", *DRAFT)
    for half in (
        ["--allow-lint-issues"],
        ["--reason", "x"],
        ["--allow-lint-issues", "--reason", " "],
    ):
        assert draft.code("changeset", "commit", "d", *half) == "changeset_lint_override_invalid"
    assert (
        draft("changeset", "commit", "d", "--allow-lint-issues", "--reason", "soon")["lint_issues"]
        == 1
    )
    assert draft("log")["operations"][0]["detail"]["lint_override_reason"] == "soon"


def test_rollback_refuses_what_changed_again_or_is_now_cited(draft):
    draft.put("other", "staged\n", *DRAFT)
    source = draft.source("new.md", "new\n", *DRAFT)
    id = draft("changeset", "commit", "d")["changeset_id"]
    for later in (["other", "again\n"], ["citing", "x", "--source", source]):
        draft.put(*later)
        assert draft.code("changeset", "rollback", id) == "changeset_rollback_conflict"
        draft("undo")
    assert draft("changeset", "rollback", id)["status"] == "rolled_back"


def test_undo_works_inside_a_draft_and_on_its_commit(draft):
    draft.put("a", "x", *DRAFT)
    draft.put("b", "x", *DRAFT)
    draft("undo", *DRAFT)
    draft("changeset", "commit", "d")
    assert slugs(draft) == ["a", "old", "other"]
    draft("undo")
    assert slugs(draft) == ["old", "other"]


def test_discard_leaves_nothing_and_frees_the_name(draft):
    draft.put("new", "otter", *DRAFT)
    draft("changeset", "discard", "d")
    assert draft.code("page", "list", *DRAFT) == "changeset_not_found"
    draft("changeset", "begin", "d")
    assert draft.found("otter", *DRAFT) == []
    assert "new" not in [each["target"] for each in draft("log")["operations"]]


def test_a_commit_whose_files_cannot_be_written_says_that_it_stands(draft):
    draft.put("new", "x", "--kind", "query", *DRAFT)
    blocker = draft.write(".kenning/wiki/queries", "in the way")
    error = json.loads(draft.run("changeset", "commit", "d").err)["error"]
    assert error["code"] == "changeset_committed_materialization_failed"
    assert error["details"]["committed"] is True
    blocker.unlink()
    draft.finish(*error["details"]["recovery_command"].split()[1:])
    assert draft.page_file("queries/new").exists()


@pytest.mark.parametrize(
    ("argv", "code"),
    [
        (["changeset", "begin", "d"], "changeset_exists"),
        (["changeset", "begin", "a/b"], "changeset_name_invalid"),
        (["changeset", "begin", "x" * 81], "changeset_name_invalid"),
        (["changeset", "commit", "d"], "changeset_empty"),
        (["changeset", "show", "e"], "changeset_not_found"),
        (["changeset", "rollback", "0" * 64], "changeset_not_found"),
        (["changeset", "begin", "e", "--scope", "all"], "scope_not_supported"),
        (["search", "x", "--scope", "all", *DRAFT], "scope_not_supported"),
        (["init", *DRAFT], "changeset_command_unsupported"),
        (["maintenance", "reindex", *DRAFT], "changeset_command_unsupported"),
        (["checkpoint", "list", *DRAFT], "changeset_command_unsupported"),
        (["changeset", "list", *DRAFT], "changeset_command_unsupported"),
        (["config", "show", *DRAFT], "changeset_command_not_supported"),
    ],
)
def test_bad_input(draft, argv, code):
    assert draft.code(*argv) == code


def commit(project):
    return project("changeset", "commit", "d")["changeset_id"]


@pytest.mark.parametrize("live", ["one\ntwo\ntheirs\n", "one\n", "two\none\n"])
def test_a_staged_put_never_reverses_a_live_change_made_since_the_page_was_shown(draft, live):
    draft.put("other", "one\ntwo\n")
    shown = body(draft, "other", *DRAFT)
    draft.put("other", live)
    body(draft, "other")
    error = draft.error("page", "put", "other", "--file", "-", *DRAFT, stdin=shown + "mine\n")
    assert (error["code"], "--changeset d page show" in error["hint"]) == ("entity_conflict", True)
    assert "warnings" not in draft.put("other", body(draft, "other", *DRAFT) + "mine\n", *DRAFT)
    assert "warnings" not in draft.put("other", "second thoughts\n", *DRAFT)


def test_a_staged_put_warns_of_a_live_change_made_since_the_draft_began(draft):
    draft.put("other", "theirs\n")
    assert "replaced an edit" in draft.put("other", "mine\n", *DRAFT)["warnings"][0]
    assert "replaced an edit" not in str(draft.put("old", "mine\n", *DRAFT))


def test_deleting_a_tag_conflicts_with_a_page_put_in_it_since(draft):
    draft("tag", "set", "t", "old", "--reason", "r")
    draft("tag", "delete", "t", *DRAFT)
    draft("tag", "set", "t", "other", "--reason", "r")
    assert "page other" in draft.error("changeset", "commit", "d")["message"]


def test_two_drafts_may_make_the_same_tag_unless_one_sets_its_policy(draft):
    for name in "ef":
        draft("changeset", "begin", name)
    draft.put("third", "x")
    for name, slug in (("d", "old"), ("e", "other"), ("f", "third")):
        draft("tag", "set", "t", slug, "--reason", name, "--changeset", name)
    draft("tag", "autoload", "t", "--enable", "--reason", "r", "--changeset", "f")
    commit(draft)
    draft("changeset", "commit", "e")
    assert draft("load", "tag", "t")["returned"] == 2
    assert draft.code("changeset", "commit", "f") == "changeset_conflict"


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        (["page", "put", "later", "--file", "link"], "later to new would lead nowhere"),
        (["page", "remove", "other"], "old to other would lead nowhere"),
        (["page", "put", "old", "--file", "plain", "--kind", "query"], "queries/old"),
        (["weight", "set", "page", "new", *WEIGHED], "a weight"),
        (["tag", "set", "t", "new", "--reason", "r"], "tag t"),
        ([*RELATE, "other", "REFINES", "new"], "a REFINES relation"),
    ],
)
def test_rollback_refuses_to_break_what_was_written_since(draft, later, cause):
    draft.write("link", "[[new]]")
    draft.write("plain", "x")
    draft.put("new", "x", *DRAFT)
    draft("page", "remove", "old", *DRAFT)
    id = commit(draft)
    draft(*later)
    error = draft.error("changeset", "rollback", id)
    assert error["code"] == "changeset_rollback_conflict"
    assert cause in error["message"]
    draft("undo")
    draft("changeset", "rollback", id)
    assert slugs(draft) == ["old", "other"]


def test_rollback_may_bring_back_a_fault_that_the_changeset_mended(draft):
    draft.put("debt", "[[ghost]]\n")
    draft.put("ghost", "x", *DRAFT)
    id = commit(draft)
    draft.put("debt", "Edited, and still [[ghost]]\n")
    draft("changeset", "rollback", id)
    assert ("dangling_link", "debt", "ghost") in draft.issues()


def test_bare_undo_takes_a_rollback_back_and_then_the_commit(draft):
    draft.put("new", "x", *DRAFT)
    draft("changeset", "rollback", commit(draft))
    assert draft("undo")["undone"]["action"] == "changeset_rollback"
    assert "new" in slugs(draft)
    assert draft("undo")["undone"]["action"] == "changeset_commit"


def test_a_live_operation_is_not_undone_in_a_draft(draft):
    error = draft.error("undo", draft("log")["operations"][0]["id"], *DRAFT)
    assert (error["code"], error["hint"]) == ("not_undoable", "Leave out --changeset.")


def test_no_reason_takes_a_secret_into_the_log(draft):
    draft(*RELATE, "old", "REFINES", "other")
    draft.put("new", "[[ghost]]\n", *DRAFT)
    for argv in (
        ["changeset", "commit", "d", "--allow-lint-issues"],
        ["graph", "relation", "retract", "old", "REFINES", "other"],
    ):
        assert draft.code(*argv, "--reason", f"see\n{SECRET}") == "possible_secret_detected"
    assert SECRET.encode() not in draft.stored_bytes()


def test_drafts_in_two_worktrees_may_each_add_their_own_copy_of_a_path(draft):
    draft.git("init")
    draft.git("add", "live.md")
    draft.git("commit", "-m", "First")
    draft.git("worktree", "add", "../branch")
    branch = draft.at("../branch")
    branch("changeset", "begin", "e")
    draft.source("live.md", "trunk evidence\n", *DRAFT)
    branch.source("live.md", "branch evidence\n", "--changeset", "e")
    commit(draft)
    branch("changeset", "commit", "e")
    assert (draft.found("evidence"), branch.found("evidence")) == (["2"], ["3"])
    draft.git("worktree", "add", "../third")
    assert len(draft.at("../third").found("evidence")) == 1
    branch("source", "remove", 3)
    assert draft.found("evidence") == ["2"]


def test_a_terminal_is_told_what_is_staged_and_what_blocks_it(draft):
    put = draft.text("page", "put", "new", "--file", "-", *DRAFT, stdin="[[ghost]]")
    assert put == "Staged concepts/new in changeset d\n"
    verdict, id, operation, error = draft.text("changeset", "show", "d").splitlines()
    assert verdict == "Changeset d: 1 staged operation, blocked by lint errors"
    assert id == f"id {draft('changeset', 'show', 'd')['changeset_id']}"
    assert operation.endswith("page_put new")
    assert error.startswith("error: dangling_link  new -> ghost")
    draft.put("ghost", "x", *DRAFT)
    assert draft.text("changeset", "list").endswith("2 staged operations, ready to commit\n")
