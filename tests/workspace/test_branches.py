"""Facts and episodes from other branches, and episodes whose code has gone."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from kenning import KenningWarning, Memory
from kenning.workspace import patches
from tests.support import hooks
from tests.support.hosts import claude, claude_tool

PNPM, NPM = "We build with pnpm now", "We build with npm"
QUESTION = "Which tool do we build with, pnpm or npm?"
BUILD = "pnpm install --frozen-lockfile\npnpm run build --filter storefront\n"
RETRY = """def retry_upload(request, attempts):
    for attempt in range(attempts):
        delay = backoff_seconds(attempt) + random_jitter()
        if send_with_timeout(request, delay):
            return True
"""


class Repository:
    """A project in Git, whose clock starts a day ago and gains a minute at each step."""

    def __init__(self, project, monkeypatch, *options):
        self.project, self._monkeypatch = project, monkeypatch
        self.time = datetime.now(UTC) - timedelta(days=1)
        self.git("init", "-b", "main", *options)
        project.write(".git/info/exclude", ".kenning\n*.jsonl\nAGENTS.md\n")
        self.commit("Start", {"build.sh": "npm ci\n", "app.py": "print('shop')\n"})
        project("init")

    def tick(self):
        self.time += timedelta(minutes=1)
        return self.time.isoformat()

    def git(self, *argv):
        for role in ("AUTHOR", "COMMITTER"):
            self._monkeypatch.setenv(f"GIT_{role}_DATE", self.tick())
        return self.project.git(*argv).stdout.strip()

    def commit(self, message, files):
        for name, text in files.items():
            self.project.write(name, text)
        self.git("add", "-A")
        self.git("commit", "-m", message)

    def start_pnpm(self):
        self.git("switch", "-c", "pnpm")
        self.commit("Move to pnpm", {"build.sh": BUILD})
        self.commit("wip", {"pnpm-workspace.yaml": "packages: [storefront, checkout]\n"})

    def abandon(self, branch="pnpm"):
        self.git("switch", "main")
        self.git("branch", "-D", branch)

    def talk(self, request, answer, branch, edited=None, session="s1"):
        def where():
            return {"cwd": self.project.root, "session": session, "gitBranch": branch}

        rows = [claude("user", request, time=self.tick(), **where())]
        if edited:
            arguments = {"file_path": str(self.project.root / edited)}
            rows += claude_tool("c1", "Edit", arguments, time=self.tick(), **where())
        rows.append(claude("assistant", answer, time=self.tick(), **where()))
        self.project.write_rows(f"{session}.jsonl", rows)
        self.project("add", f"{session}.jsonl")

    def statuses(self, query="build"):
        items = self.project.recall(query)
        return {item["text"]: item.get("unmerged", {}).get("status") for item in items}

    def hook(self, event, session="now", **fields):
        return hooks.told(self.project, event, session=session, **fields)


@pytest.fixture
def repo(bare, monkeypatch):
    return Repository(bare, monkeypatch)


def test_a_fact_is_labelled_until_merged_and_not_injected_once_abandoned(repo):
    project = repo.project
    old = project.person("remember", NPM, "--kind", "rule")["fact"]["id"]
    project.person("writeback")
    repo.start_pnpm()
    new = project.person("remember", PNPM, "--kind", "rule", "--replaces", old)["fact"]["id"]
    assert repo.statuses() == {PNPM: None}
    assert PNPM in project.root.joinpath("AGENTS.md").read_text()

    repo.git("switch", "main")
    assert repo.statuses() == {NPM: None, PNPM: "unmerged"}
    started = repo.hook("SessionStart")
    assert NPM in started and "NOT MERGED from pnpm]" in started
    block = project.root.joinpath("AGENTS.md").read_text()
    assert NPM in block and PNPM not in block

    repo.git("branch", "-D", "pnpm")
    assert "ABANDONED with pnpm" in project.text("recall", "build")
    assert project.text("fact", "list").splitlines() == [
        f"{new} (ABANDONED with pnpm)  {PNPM}",
        f"{old}  {NPM}",
    ]
    told = repo.hook("UserPromptSubmit", prompt=QUESTION)
    assert f"{new} no longer stands" in told and PNPM not in told and old not in told
    started = repo.hook("SessionStart", session="next")
    assert NPM in started and PNPM not in started

    repo.git("reflog", "expire", "--expire=all", "--all")
    repo.git("gc", "--prune=now")
    repo.commit("Later work", {"app.py": "print('till')\n"})
    assert repo.statuses() == {NPM: None, PNPM: "abandoned"}

    project.remember(PNPM)
    assert repo.statuses() == {PNPM: None}


def merge(repo):
    repo.git("merge", "--no-ff", "pnpm")


def squash(repo):
    repo.git("merge", "--squash", "pnpm")
    repo.git("commit", "-m", "Speed up installs")


def rebase(repo):
    repo.git("cherry-pick", "main..pnpm")


def squash_after_review(repo):
    reviewed = BUILD.replace("pnpm ", "corepack pnpm ")
    workspace = "packages: [storefront, checkout, admin]\n"
    repo.commit("Faster installs (#12)", {"build.sh": reviewed, "pnpm-workspace.yaml": workspace})


def squash_under_other_names(repo):
    repo.commit("Faster installs", {"scripts/make.sh": BUILD})


@pytest.mark.parametrize(
    "land", [merge, squash, rebase, squash_after_review, squash_under_other_names]
)
def test_merging_clears_the_label_even_if_the_code_changes_again(repo, land):
    old = repo.project.remember(NPM)["id"]
    repo.start_pnpm()
    repo.project.remember(PNPM, "--replaces", old)
    repo.git("switch", "main")
    repo.commit("Other work", {"app.py": "print('till')\n"})
    assert repo.statuses()[PNPM] == "unmerged"
    land(repo)
    assert repo.statuses() == {PNPM: None}
    repo.git("branch", "-D", "pnpm")
    repo.commit("Build in a container", {"build.sh": "docker build .\n"})
    shutil.rmtree(repo.project.store / "git-cache")
    assert repo.statuses() == {PNPM: None}


def test_a_squash_that_arrives_after_the_branch_was_deleted_counts(repo):
    repo.start_pnpm()
    repo.project.remember(PNPM)
    repo.git("switch", "--detach", "main")
    squash(repo)
    squashed = repo.git("rev-parse", "HEAD")
    repo.abandon()
    assert repo.statuses() == {PNPM: "abandoned"}
    repo.git("update-ref", "refs/remotes/origin/main", squashed)
    assert repo.statuses() == {PNPM: "unmerged"}
    repo.git("merge", "origin/main")
    assert repo.statuses() == {PNPM: None}


def test_other_changes_to_its_files_and_one_picked_commit_are_no_merge(repo):
    repo.git("switch", "-c", "pnpm")
    repo.commit("Mend the greeting of the shop", {"app.py": "print('welcome')\n"})
    repo.commit("Move to pnpm", {"build.sh": BUILD})
    repo.project.remember(PNPM)
    repo.git("switch", "main")
    repo.git("cherry-pick", "pnpm~1")
    repo.commit("Use yarn (#3)", {"build.sh": "yarn --immutable\n"})
    repo.abandon()
    assert repo.statuses() == {PNPM: "abandoned"}


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({"docs.md": "How to run the shop\n"}, "abandoned"),
        ({"build.sh": "corepack enable\n"}, None),
        ({"tools/build.sh": "corepack enable\n"}, None),
        ({"Makefile": "all: ; pnpm install --frozen-lockfile && pnpm -r build\n"}, None),
    ],
)
def test_the_same_subject_alone_is_no_merge(repo, files, status):
    repo.git("switch", "-c", "pnpm")
    repo.commit("Update dependencies", {"build.sh": BUILD})
    repo.project.remember(PNPM)
    repo.abandon()
    repo.project.root.joinpath("tools").mkdir()
    repo.commit("Update dependencies", files)
    assert repo.statuses() == {PNPM: status}


def test_work_that_was_reset_away_is_abandoned_with_its_branch(repo):
    repo.start_pnpm()
    repo.talk("Move the build", "The build uses pnpm.", "pnpm")
    repo.git("reset", "--hard", "HEAD~1")
    repo.git("reset", "--hard", "main")
    repo.talk("Put the build back", "The build stays on npm.", "pnpm", session="s2")
    repo.git("switch", "main")
    assert set(repo.statuses().values()) == {None}
    repo.abandon()
    statuses = repo.statuses()
    assert statuses["The build uses pnpm."] == "abandoned"
    assert statuses["The build stays on npm."] is None


@pytest.mark.parametrize("is_rewritten", [True, False])
def test_a_reset_before_or_after_a_merge_abandons_nothing(repo, is_rewritten):
    repo.start_pnpm()
    repo.talk("Move the build", "The build uses pnpm.", "pnpm")
    if is_rewritten:
        repo.git("reset", "--hard", "main")
        repo.commit("Start afresh", {"package.json": '{"packageManager": "pnpm@9"}\n'})
    repo.git("switch", "main")
    (merge if is_rewritten else squash)(repo)
    if not is_rewritten:
        repo.git("switch", "pnpm")
        repo.git("reset", "--hard", "main")
    repo.abandon()
    assert set(repo.statuses().values()) == {None}


def test_a_branch_on_top_of_another_shares_its_fate(repo):
    repo.start_pnpm()
    repo.git("switch", "-c", "tidy")
    repo.project.remember(PNPM)
    repo.git("switch", "pnpm")
    repo.commit("Pin it", {".npmrc": "engine-strict=true\n"})
    repo.abandon("tidy")
    assert repo.statuses() == {PNPM: "unmerged"}
    tip = repo.git("rev-parse", "pnpm")
    repo.abandon()
    assert repo.statuses() == {PNPM: "abandoned"}
    repo.git("merge", "--squash", tip)
    repo.git("commit", "-m", "Speed up installs")
    assert repo.statuses() == {PNPM: None}


def test_a_branch_that_was_only_looked_at_is_not_abandoned(repo):
    repo.project.write("build.sh", BUILD)
    repo.git("add", "-A")
    theirs = repo.git("commit-tree", repo.git("write-tree"), "-p", "HEAD", "-m", "Move to pnpm")
    repo.git("switch", "-c", "pnpm", theirs)
    repo.project.remember(PNPM)
    repo.abandon()
    assert repo.statuses() == {PNPM: "unmerged"}


@pytest.mark.parametrize(
    "keep",
    [
        ("branch", "-m", "pnpm", "tooling"),
        ("update-ref", "refs/remotes/origin/pnpm", "pnpm"),
        ("tag", "parked", "pnpm"),
    ],
)
def test_work_that_is_kept_elsewhere_is_not_abandoned(repo, keep):
    repo.start_pnpm()
    repo.project.remember(PNPM)
    repo.git("switch", "main")
    repo.git(*keep)
    repo.git("update-ref", "-d", "refs/heads/pnpm")
    assert repo.statuses() == {PNPM: "unmerged"}


def test_what_git_cannot_show_gets_no_label(repo, monkeypatch):
    repo.git("switch", "-c", "idea")
    repo.project.remember("The build takes ten minutes")
    repo.abandon("idea")
    repo.talk("Cache the build", "The build is cached.", "merged-long-ago")
    repo.start_pnpm()
    repo.project.remember(PNPM)
    repo.abandon()
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        assert set(repo.statuses().values()) == {None}
    repo.project.write(".git/shallow", repo.git("rev-parse", "HEAD") + "\n")
    assert repo.statuses()[PNPM] == "unmerged"
    repo.project.root.joinpath(".git/shallow").unlink()
    repo.git("reflog", "expire", "--expire=all", "--all")
    repo.git("gc", "--prune=now")
    assert set(repo.statuses().values()) == {None}


def test_a_name_that_is_used_again_is_judged_each_time(repo):
    repo.git("switch", "-c", "pnpm")
    repo.talk("Log each build", "The build is logged.", "pnpm")
    repo.commit("Log", {"log.sh": "tee build.log\n"})
    repo.git("switch", "main")
    squash(repo)
    repo.abandon()
    repo.git("switch", "-c", "pnpm")
    repo.talk("Move the build to pnpm", "The build uses pnpm.", "pnpm", session="s2")
    repo.commit("Move to pnpm", {"build.sh": BUILD})
    repo.abandon()
    statuses = repo.statuses()
    assert statuses["The build is logged."] is None
    assert statuses["The build uses pnpm."] == "abandoned"


def test_a_removed_worktree_leaves_its_branch_known(repo, tmp_path):
    repo.git("worktree", "add", "-b", "pnpm", tmp_path / "other")
    other = repo.project.at(tmp_path / "other")
    other.write("build.sh", BUILD)
    other.git("commit", "-am", "Move to pnpm")
    other.remember(PNPM)
    repo.git("worktree", "remove", "--force", tmp_path / "other")
    repo.git("branch", "-D", "pnpm")
    assert repo.statuses() == {PNPM: "abandoned"}


def test_what_a_person_wants_of_the_agent_outlives_the_branch(repo):
    repo.start_pnpm()
    said = {
        "Keep answers about pnpm short": "preference",
        "I prefer small commits": "note",
        "Never push without asking": "rule",
        "Always install with pnpm": "rule",
    }
    for statement, kind in said.items():
        repo.project.person("remember", statement, "--kind", kind)
    repo.abandon()
    listed = repo.project("fact", "list")
    labelled = [fact["statement"] for fact in listed["facts"] if fact["id"] in listed["unmerged"]]
    assert labelled == ["Always install with pnpm"]


def test_an_abandoned_conversation_with_its_commits_and_proposals_is_not_injected(repo):
    project = repo.project
    project.person("remember", "We use npm for the build.")
    repo.git("switch", "-c", "pnpm")
    request = (
        "We use pnpm for the build. Never call npm in build.sh, because it breaks the lockfile."
    )
    repo.talk(request, "The build now uses pnpm, with a frozen lockfile.", "pnpm", "build.sh")
    repo.commit(
        "Use pnpm for the build\n\nnpm must not run, because it breaks the lockfile.",
        {"build.sh": BUILD},
    )
    project("backfill")
    project("consolidate")
    edit = {"tool_name": "Edit", "tool_input": {"file_path": str(project.root / "build.sh")}}
    question = "Why did we use pnpm for the build, and what about the lockfile?"
    repo.git("switch", "main")
    assert "NOT MERGED from pnpm" in repo.hook("UserPromptSubmit", prompt=question)
    assert "NOT MERGED from pnpm" in repo.hook("PreToolUse", session="b", **edit)

    repo.git("branch", "-D", "pnpm")
    assert "pnpm" not in repo.hook("UserPromptSubmit", session="c", prompt=question)
    assert "pnpm" not in repo.hook("PreToolUse", session="d", **edit)
    for command in (["inbox", "list"], ["timeline"]):
        assert "ABANDONED with pnpm" in project.text(*command)
    fact, *others = sorted(project.recall("build"), key=lambda item: item["type"])
    assert "status" not in fact and "unmerged" not in fact
    assert {item["unmerged"]["status"] for item in others} == {"abandoned"}
    assert any("commit" in item for item in others)


def test_search_evidence_and_the_site_show_the_label(repo, site):
    project = repo.project
    repo.start_pnpm()
    repo.talk("Build with pnpm.", "The build now uses pnpm.", "pnpm")
    id = project.remember(PNPM, "--cite", "build.sh:1")["id"]
    repo.abandon()
    for command in (
        ["search", "pnpm", "--granularity", "sentence"],
        ["evidence", "fact", id],
        ["evidence", "source", "1", "--line", "1"],
    ):
        assert "ABANDONED with pnpm" in project.text(*command)
    assert project("fact", "show", id)["warnings"] == [f"{id} is ABANDONED with pnpm"]
    with pytest.warns(KenningWarning):
        fact, freshness = Memory.open(project.root).fact_show(id)
    assert (fact.id, freshness) == (id, "changed")
    with httpx.Client(base_url=site.origin + site.root, trust_env=False, verify=False) as browser:
        for address in ("/facts", f"/fact?id={id}"):
            assert "ABANDONED with pnpm" in browser.get(address).text


@pytest.mark.parametrize("is_merged", [True, False])
def test_teammates_get_a_fact_only_once_its_work_reaches_a_trunk(team, monkeypatch, is_merged):
    ann, bob = team.join("ann"), team.join("bob")
    ann.git("symbolic-ref", "HEAD", "refs/heads/main")
    repo = Repository(ann, monkeypatch)
    old = ann.shared(NPM)
    ann.sync()
    repo.start_pnpm()
    new = ann.remember(PNPM, "--replaces", old)["id"]
    assert [held["id"] for held in ann.sync()["kept_back"]] == [new]
    bob.sync()
    assert bob.statements() == [NPM]

    repo.git("switch", "main")
    if is_merged:
        squash(repo)
    repo.git("branch", "-D", "pnpm")
    assert ann.sync()["kept_back"] == []
    bob.sync()
    assert bob.statements() == [PNPM if is_merged else NPM]

    assert ("warnings" in ann("share", new)) is not is_merged
    ann.sync()
    bob.sync()
    assert bob.statements() == [PNPM]


def test_verdicts_are_kept_until_a_ref_moves(repo, monkeypatch):
    repo.start_pnpm()
    repo.project.remember(PNPM)
    repo.abandon()
    repo.statuses()
    monkeypatch.setattr(patches, "read_git", None)
    assert repo.statuses() == {PNPM: "abandoned"}


def test_erasing_a_branch_name_reaches_the_cache(repo):
    repo.git("switch", "-c", "zanzibar-deal")
    repo.project.remember(PNPM)
    cached = repo.project.store / "git-cache/branch-lives.json"
    assert "zanzibar-deal" in json.loads(cached.read_text())
    repo.abandon("zanzibar-deal")
    repo.project.person("erase", "--text", "zanzibar-deal", "--yes")
    assert b"zanzibar" not in repo.project.stored_bytes()


def test_an_episode_says_when_its_code_is_gone_but_not_when_it_moved(repo):
    def label():
        return repo.project.text("recall", "why do uploads retry with jitter")

    repo.talk("Make uploads retry", "Uploads retry with jitter.", "main", "net.py")
    repo.commit("Retry", {"net.py": RETRY})
    assert "changed net.py" in label() and "CODE SINCE" not in label()
    repo.commit("Split", {"net.py": "import http\n", "retry.py": RETRY.replace(", ", ",\n  ")})
    assert "CODE SINCE" not in label()
    repo.commit("Use the queue", {"net.py": "import queue\n", "retry.py": ""})
    assert "CODE SINCE REWRITTEN" in label()
    repo.git("rm", "net.py")
    assert "CODE SINCE DELETED" in label()


@pytest.mark.parametrize("steps", [0, 1, 2], ids=["plain mv", "staged", "committed"])
def test_what_is_known_of_a_file_follows_it_to_its_new_name(repo, steps):
    project = repo.project
    repo.talk("Uploads must never retry for ever in net.py", "They stop.", "main", "net.py")
    reason = "Uploads must not retry for ever, because the gateway bans us."
    repo.commit(f"Cap retries\n\n{reason}", {"net.py": RETRY})
    project.remember("Uploads back off between attempts", "--cite", "net.py:3")
    project("backfill")
    (project.root / "shop").mkdir()
    (project.root / "net.py").rename(project.root / "shop/uploads.py")
    for command in [("add", "-A"), ("commit", "-m", "Move")][:steps]:
        repo.git(*command)
    edit = {"file_path": str(project.root / "shop/uploads.py")}
    told = repo.hook("PreToolUse", tool_name="Edit", tool_input=edit)
    for text in (told, project.text("recall", "--file", "shop/uploads.py")):
        assert reason in text and "back off between" in text and "never retry for ever" in text
