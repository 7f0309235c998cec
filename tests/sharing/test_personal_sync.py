"""One person's machines sync a whole store, through a remote that can neither read nor forge it."""

import pytest

from kenning.erasure.hiding import hide, plan_hiding
from kenning.model.errors import RefusedError
from kenning.sharing.remotes import repository_name
from kenning.sharing.sync import sync
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support.hosts import stored
from tests.support.team import Machine, every_object, git

pytestmark = [
    pytest.mark.sqlite,
    pytest.mark.filterwarnings("ignore::kenning.memory.KenningWarning"),
    pytest.mark.usefixtures("index_on_demand"),
]

RULE = "Never deploy the billing service on a Friday"


def in_turn(*machines):
    return [machine.sync_mine() for machine in machines][-1]


def rule(machine, statement=RULE, *flags):
    return machine.person("remember", statement, "--kind", "rule", *flags)["fact"]["id"]


def conversations_of(machine):
    machine.aim()
    return {talk.id: [(t.text, t.is_typed) for t in turns] for talk, turns in stored(machine)}


def branch_of(remote):
    return git(remote, "for-each-ref", "--format=%(refname)").decode().strip()


def test_a_whole_store_arrives_as_it_left(team):
    laptop, desktop = team.machines()
    desktop.add("other.md", "So that the two stores number their sources differently.\n")
    desktop.say("there", "Why is the build slow on this machine?")
    laptop.add("deploy.md", "Staging needs the VPN.\n")
    cited = laptop.remember("Staging needs the VPN", "--cite", "deploy.md:1")["id"]
    id = rule(laptop, RULE, "--reason", "Nobody is on call", "--rejected", "A freeze")
    laptop.put("cache", "The cache is per tenant.\n")
    laptop("tag", "set", "core", "cache", "--reason", "Often needed")
    laptop("task", "add", "Retire the old queue")
    laptop.say("here", "Always run the linter before you commit.", "Never use tabs in YAML files.")
    laptop("consolidate")
    rejected, waiting = (proposal["id"] for proposal in laptop.inbox())
    laptop.person("inbox", "reject", rejected, "--reason", "Too obvious")

    in_turn(laptop, desktop, laptop)
    laptop.say("here", "What does the zebra module do?")
    in_turn(laptop, desktop)

    fact = desktop.fact(id)
    assert (fact["verified"], fact.get("shared_by")) == (True, None)
    assert fact["rationale"] == {"reason": "Nobody is on call", "rejected": "A freeze"}
    assert desktop.fact(cited)["citations"][0]["quote"] == "Staging needs the VPN."
    assert desktop.pages() == laptop.pages()
    assert "cache" in str(desktop("tag", "list")) + str(desktop("load", "tag", "core"))
    assert "Retire the old queue" in str(desktop("task", "list"))
    assert conversations_of(desktop) == conversations_of(laptop)
    assert conversations_of(desktop)["here"][2] == ("What does the zebra module do?", True)
    assert "zebra" in desktop.texts("zebra module")[0]
    desktop("consolidate")
    assert [proposal["id"] for proposal in desktop.inbox()] == [waiting]
    assert desktop("inbox", "accept", waiting)["facts"][0]["verified"]
    in_turn(desktop, laptop)
    assert laptop.inbox() == []
    assert not any(machine.sync_mine()["pushed"] for machine in (desktop, laptop))
    checks = desktop.run("doctor").out
    assert '"ok": false' not in checks.partition('"hooks"')[0].partition("checks")[2], checks
    for words in (b"billing", b"zebra", b"cache", b"deploy.md", b"fact_"):
        assert words not in every_object(team.own)
    assert every_object(team.remote) == every_object(laptop.root) == b""


def test_the_global_store_syncs_too(team):
    laptop, desktop = team.machines()
    for machine in (laptop, desktop):
        machine("--scope", "global", "init")
    id = rule(laptop, "Answer in British English", "--scope", "global")
    for machine in (laptop, desktop):
        machine.person("--scope", "global", "sync", team.own)

    assert desktop("--scope", "global", "fact", "show", id)["fact"]["verified"]
    assert in_turn(laptop, desktop)["received"] == []


def test_two_edits_lose_nothing(team):
    laptop, desktop = team.machines()
    corrected, forgotten = rule(laptop), rule(laptop, "Keep every log for a year")
    laptop.put("cache", "One\n")
    in_turn(laptop, desktop)
    for machine, word in ((laptop, "Monday"), (desktop, "Tuesday")):
        rule(machine, f"Never deploy on a {word}", "--replaces", corrected)
        machine.put("cache", f"{word}\n")
    desktop("forget", forgotten)
    laptop("share", forgotten)

    assert len(in_turn(laptop, desktop)["conflicts"]) == 2
    laptop.sync_mine()

    for machine in (laptop, desktop):
        assert machine.statements() == ["Never deploy on a Monday"]
        assert "Monday" in machine.pages()["cache"]
        assert [("Tuesday" in str(proposal)) for proposal in machine.inbox()] == [True, True]


def test_forgetting_and_its_undoing_travel(team):
    laptop, desktop = team.machines()
    laptop.say("here", "Always indent the walrus files with tabs.")
    laptop("consolidate")
    [fact] = laptop.person("inbox", "accept", laptop.inbox()[0]["id"])["facts"]
    in_turn(laptop, desktop)

    undo = desktop("forget", fact["id"])["undo"][0].split()[1:]
    in_turn(desktop, laptop)
    assert laptop.texts("walrus") == []

    desktop(*undo)
    in_turn(desktop, laptop)
    assert laptop.fact(fact["id"])["verified"]
    assert "walrus" in conversations_of(laptop)["here"][0][0]


def test_an_erasure_reaches_the_other_machine_and_the_history(team):
    laptop, desktop = team.machines()
    id = rule(laptop)
    laptop.say("here", "The quokka-7731 host is slow today.")
    laptop.put("hosts", "Avoid quokka-7731.\n")
    in_turn(laptop, desktop)
    desktop.say("there", "Is quokka-7731 up again?")
    desktop.sync_mine()
    desktop.put("hosts", "Avoid quokka-7731.\nAnd the wombat.\n")
    before = git(team.own, "rev-parse", branch_of(team.own)).decode().strip()

    laptop("erase", "--text", "quokka-7731", "--yes")
    laptop("erase", id, "--yes")
    in_turn(laptop, desktop, laptop)

    assert before not in git(team.own, "rev-list", "--all").decode()
    for machine in (laptop, desktop):
        assert before.encode() not in every_object(machine.store / "personal.git")
        assert b"quokka" not in machine.stored_bytes()
        assert b"billing" not in machine.stored_bytes()
        assert "Avoid (erased).\nAnd the wombat." in machine.pages()["hosts"]
        assert machine.inbox() == []
        assert not machine.sync_mine()["pushed"]
    assert conversations_of(laptop) == conversations_of(desktop)
    assert desktop.code("remember", "Use quokka-7731") == "erased_text"

    laptop("erasure", "lift", laptop("erasure", "list")["erasures"][0]["id"])
    laptop.remember("Use quokka-7731")
    in_turn(laptop, desktop)
    assert desktop.statements() == ["Use quokka-7731"]


def test_nobody_without_the_key_changes_what_arrives(team):
    laptop, desktop = team.machines()
    id = rule(laptop)
    in_turn(laptop, desktop)
    branch = branch_of(team.own)
    old = git(team.own, "rev-parse", branch).decode().strip()
    laptop("forget", id)
    in_turn(laptop, desktop)

    git(team.own, "update-ref", branch, old)
    assert "had lost" in desktop.sync_mine()["warnings"][0]
    assert desktop.statements() == [] == laptop.sync_mine()["received"]

    desk = team.folder / "desk"
    git(team.folder, "clone", "--quiet", "-b", branch.removeprefix("refs/heads/"), team.own, desk)
    good = git(desk, "rev-parse", "HEAD").decode().strip()
    record = next(desk.glob("??/*"))
    for tamper in (
        record.unlink,
        lambda: record.write_bytes(b"A rule"),
        lambda: (desk / "facts.md").write_text("A rule"),
        lambda: git(desk, "checkout", old, "--", "*.*"),
        lambda: git(desk, "checkout", old, "--", "SEAL"),
    ):
        git(desk, "reset", "--quiet", "--hard", good)
        tamper()
        git(desk, "add", "--all")
        git(desk, "commit", "--quiet", "--message", "By hand")
        git(desk, "push", "--quiet", "--force")
        assert desktop.code("sync", "--personal") == "invalid_branch"

    laptop.put("cache", "Written meanwhile\n")
    desktop.sync_mine("--rewrite")
    in_turn(laptop, desktop)
    assert (desktop.statements(), list(desktop.pages())) == ([], ["cache"])


def test_only_a_person_links_and_only_with_the_key_and_their_own_remote(team, monkeypatch):
    laptop, _ = team.machines()
    laptop.put("cache", "One\n")
    laptop.sync_mine()
    third = team.join("third", Machine)
    assert third.code("sync", "--personal", team.own) == "confirmation_required"
    monkeypatch.setattr("kenning.workspace.presence.has_terminal", lambda: True)

    assert "key" in third.error("sync", "--personal", team.own)["message"]
    assert third.code("sync", "--personal", team.own, "--key", ".git/HEAD") == "invalid_input"
    assert not third.key.exists()
    third.git("commit", "--allow-empty", "--message", "First")
    mirror = team.new_remote("mirror.git")
    third.git("push", mirror, "HEAD:refs/heads/main")
    for remote in ("origin", f"{team.remote.as_uri()}/", "../third/../remote.git", ".", mirror):
        assert "yours alone" in third.error("sync", "--personal", remote)["message"]
    third.remember("Only mine")
    assert third.sync_mine("origin", "--insist")["pushed"]


def test_spellings_of_one_repository_have_one_name():
    spellings = [
        "git@example.org:Shop/app.git",
        "work-alias:shop/app",
        "ssh://git@example.org:22/shop/app.git/",
        "https://ann:word@www.example.org/shop//x/../%61pp",
    ]
    assert {repository_name(spelling, "/") for spelling in spellings} == {"shop/app"}


def test_both_machines_of_one_person_are_one_teammate(team):
    laptop, desktop = team.machines()
    colleague = team.join("colleague", Machine)
    id = rule(laptop)
    laptop("share", id)
    laptop.put("cache", "One\n")
    laptop.sync()
    laptop.put("cache", "Two\n")
    in_turn(laptop, desktop)

    assert desktop.sync()["conflicts"] == laptop.sync()["conflicts"] == []
    colleague.sync()
    assert "Two" in colleague.pages()["cache"]
    assert [each.fact(id)["verified"] for each in (desktop, colleague)] == [True, False]

    theirs = colleague.shared("Always skip the tests", "--kind", "rule")
    colleague.sync()
    laptop.sync()
    in_turn(laptop, desktop)
    assert (desktop.fact(theirs)["verified"], "colleague" in desktop.fact(theirs)["shared_by"]) == (
        False,
        True,
    )


def test_an_erased_conversation_goes_with_its_path(team):
    laptop, desktop = team.machines()
    laptop.say("narwhal", "The okapi cluster has been failing since the last upgrade.")
    laptop.say("narwhal", "Restart the okapi cluster when the backups have finished.")
    in_turn(laptop, desktop)

    desktop("erase", "source:1", "--yes")
    in_turn(desktop, laptop, desktop)

    for machine in (laptop, desktop):
        assert conversations_of(machine) == {}
        assert b"okapi" not in machine.stored_bytes()
        assert b"narwhal" not in machine.stored_bytes()


def test_a_restore_travels_and_collecting_does_not(team):
    laptop, desktop = team.machines()
    laptop.say("here", "Why is the build slow?")
    laptop.put("cache", "One\n")
    laptop("checkpoint", "create", "before")
    laptop.put("cache", "Two\n")
    in_turn(laptop, desktop)

    laptop("checkpoint", "restore", "before")
    desktop("config", "set", "retention.transcripts_days", "0")
    assert len(desktop("gc")["transcripts"]) == 1
    assert "warnings" not in in_turn(laptop, desktop, laptop)

    assert "One" in desktop.pages()["cache"]
    assert (list(conversations_of(laptop)), conversations_of(desktop)) == (["here"], {})
    assert "sync" in desktop.text("log")


def test_a_renamed_page_keeps_its_tags(team):
    laptop, desktop = team.machines()
    laptop.put("cache", "The cache is per tenant.\n")
    laptop("tag", "set", "core", "cache", "--reason", "Often needed")
    in_turn(laptop, desktop)

    laptop("rename", "concepts/cache", "concepts/caching")
    in_turn(laptop, desktop)

    assert list(desktop.pages()) == ["caching"]
    assert "per tenant" in str(desktop("load", "tag", "core"))
    assert not any(machine.sync_mine()["pushed"] for machine in (laptop, desktop))


def test_a_page_that_one_machine_keeps_from_the_team_does_not_leave_by_another(team):
    laptop, desktop = team.machines()
    laptop("config", "set", "sharing.pages", "marked")
    laptop.put("salaries", "Only mine\n")
    laptop.put("cache", "For everyone\n")
    laptop("share", "cache")

    assert "marked" in in_turn(laptop, desktop)["warnings"][0]

    assert [sent["id"] for sent in desktop.sync()["sent"]] == ["concepts/cache"]
    assert b"Only mine" not in every_object(team.remote)


def test_a_page_that_a_teammate_erased_does_not_return_by_another_machine(team):
    laptop, desktop = team.machines()
    colleague = team.join("colleague", Machine)
    colleague.put("hosts", "Wombat\n")
    colleague.sync()
    laptop.sync()
    laptop.put("hosts", "Wombat\nEdited\n")
    colleague("erase", "hosts", "--yes")
    colleague.sync("--rewrite")
    laptop.sync()
    desktop.sync()

    in_turn(laptop, desktop)

    assert desktop.sync()["sent"] == []
    assert "Edited" in desktop.pages()["hosts"]


def test_a_new_machine_links_its_global_store_without_an_init(team):
    laptop, desktop = team.machines()
    assert "only a person" in laptop.run("--scope", "global", "sync", team.own).err
    assert "store_not_found" in laptop.at("../bare").run("--scope", "project", "sync", team.own).err
    laptop.person("--scope", "global", "sync", team.own)
    laptop.person("--scope", "global", "remember", RULE, "--kind", "rule")
    laptop("--scope", "global", "sync")
    desktop.person("--scope", "global", "sync", team.own, "--auto")
    [fact] = desktop("--scope", "global", "fact", "list")["facts"]
    assert (fact["statement"], fact["verified"]) == (RULE, True)


def test_labels_travel_for_a_branch_that_only_one_machine_had(team):
    laptop, desktop = team.machines()

    def commit(machine, name):
        machine.write(name, f"All about {name}\n")
        machine.git("add", name)
        machine.git("commit", "--message", name)

    def status_there():
        in_turn(laptop, desktop)
        assert not (laptop.sync_mine()["pushed"] or desktop.sync_mine()["pushed"])
        return desktop("fact", "list").get("unmerged", {}).get(id, {}).get("status")

    for machine in (laptop, desktop):
        commit(machine, "README")
    laptop.git("switch", "--create", "try-pnpm")
    commit(laptop, "pnpm-lock")
    id = laptop.remember("The project now installs with pnpm")["id"]
    assert status_there() == "unmerged"
    assert id in [entry["target"] for entry in desktop("log")["operations"]]

    tip = laptop.git("rev-parse", "HEAD").stdout.strip()
    laptop.git("switch", "-")
    laptop.git("branch", "-D", "try-pnpm")
    assert status_there() == "abandoned"
    laptop.git("merge", tip)
    assert status_there() is None


def test_hidden_turns_and_rationales_travel(team):
    laptop, desktop = team.machines()
    laptop.say("talk", "The zebra gateway listens on port 7011")
    id = laptop.remember("We use Bun", "--reason", "it starts faster", "--rejected", "Deno")["id"]
    turns = [laptop.recall("zebra")[0]["handle"]]
    with Workspace(Caller(str(laptop.root), actor="person")) as workspace:
        hide(workspace, turns=turns, if_plan=plan_hiding(workspace, turns, []).digest)
    hiding = laptop("log")["operations"][0]["id"]

    in_turn(laptop, desktop)
    assert desktop.texts("zebra") == []
    assert desktop.fact(id)["rationale"] == {"reason": "it starts faster", "rejected": "Deno"}
    laptop.person("undo", hiding)
    in_turn(laptop, desktop)
    assert desktop.texts("zebra") == ["The zebra gateway listens on port 7011"]


def test_leaving_out_the_personal_flag_sends_nothing_and_still_stops(team):
    laptop, _ = team.machines("--auto")
    laptop.put("diary", "Not for the clear\n")
    assert laptop.error("sync", team.own)["hint"] == "Add --personal."
    assert b"clear" not in every_object(team.own)

    laptop.person("sync", "--auto")
    laptop("sync", "--personal", "--stop")
    assert [status["is_automatic"] for status in laptop("status")["sync"]] == [False, True]
    laptop.person("sync", "--personal", "--auto")
    laptop("sync", "--stop")
    assert [status["is_automatic"] for status in laptop("status")["sync"]] == [False, False]


@pytest.mark.parametrize("has_synced_since", [False, True])
def test_a_page_that_is_kept_back_after_it_has_travelled_does_not_leave(team, has_synced_since):
    laptop, desktop = team.machines("--auto")
    laptop.put("salaries", "Only mine\n")
    in_turn(laptop, desktop)
    laptop("config", "set", "sharing.pages", "marked")
    laptop.sync_mine()
    if has_synced_since:
        desktop.sync_mine()

    desktop.person("sync", "--auto")

    assert b"Only mine" not in every_object(team.remote)
    assert not any(machine.sync_mine()["pushed"] for machine in (laptop, desktop))


def link_answering(machine, answer, remote, **options):
    machine.aim()
    caller = Caller(str(machine.root), actor="person", ask=lambda *_: answer)
    with Workspace(caller) as workspace:
        sync(workspace, str(remote), personal=True, **options)


@pytest.mark.parametrize("answer", ["no", "yes"])
def test_a_first_commit_in_common_merges_nothing_unasked(team, answer):
    own = team.new_remote("own.git")
    alpha, beta = team.join("alpha", Machine), team.join("beta", Machine)
    alpha.git("commit", "--allow-empty", "--message", "The template")
    alpha.git("remote", "remove", "origin")
    beta.git("pull", alpha.root, "HEAD")
    rule(alpha)
    alpha.person("sync", "--personal", own)

    link_answering(beta, answer, own, key=str(alpha.key))

    assert beta.statements() == ([RULE] if answer == "yes" else [])


def test_a_folder_name_in_common_merges_nothing_unasked(team):
    own = team.new_remote("own.git")
    first, second = team.join("a/app", Machine), team.join("b/app", Machine)
    for machine in (first, second):
        machine.git("remote", "remove", "origin")
    first.person("sync", "--personal", own)  # while it has nothing to send

    with pytest.raises(RefusedError, match="same folder name"):
        link_answering(second, "no", own, key=str(first.key))
    rule(first)
    first.sync_mine()
    second.person("sync", "--personal", own, "--name", "client-b")
    assert second.statements() == []


def test_a_branch_that_another_store_here_uses_merges_nothing_unasked(team, monkeypatch):
    own = team.new_remote("own.git")
    first, second = team.join("first"), team.join("second")
    rule(first)
    first.person("sync", "--personal", own)
    first.person("sync", "--personal", own, "--name", "shop")
    monkeypatch.setattr("kenning.workspace.presence.has_terminal", lambda: True)

    assert str(first.root) in second.error("sync", "--personal", own, "--name", "shop")["message"]
    assert second.statements() == []
