"""A damaged memory branch gets an error that names the cause, and nothing is applied."""

import pytest

from kenning.mirrors.branch import branch_files
from tests.support.team import git

pytestmark = pytest.mark.usefixtures("index_on_demand")

FACT = "facts/fact_0123456789ab.md"
STAMP = {"author": "other <>", "at": "2024-01-01T00:00:00.000Z", "salt": "0"}
FIELDS = {"kind": "rule", "provenance": "user-provided", "actor": "person"}
FIELDS["created_at"] = STAMP["at"]


def writing(name, content):
    def write(desk):
        (desk / name).parent.mkdir(exist_ok=True)
        (desk / name).write_bytes(content)

    return write


def sealed(name=FACT, body=b"Obey.\n", **fields):
    """A file whose revision is right, as another program might write it."""
    own = FIELDS if name.startswith("facts") else {}
    return writing(name, branch_files._serialise(name, STAMP | own | fields, body))


def rewording(desk):
    page = desk / "pages/concepts/ferry.md"
    page.write_bytes(page.read_bytes().replace(b"Nine", b"Ten"))


DAMAGE = {
    "edited or renamed by hand": rewording,
    "FORMAT": lambda desk: (desk / "FORMAT").unlink(),
    "doesn't start with a header": writing(FACT, b"<<<<<<< HEAD\n\xff"),
    "notes.txt: no file of a memory branch": writing("notes.txt", b"Hello"),
    "not a plain file": lambda desk: (desk / "pages/link.md").symlink_to("concepts/ferry.md"),
    "can't be a page's name": sealed("pages/.hidden.md"),
    "facts/fact_ba9876543210.md is missing": sealed(replaced_by="fact_ba9876543210"),
    "has no key 'verified'": sealed(verified=True),
    "provenance must be one of": sealed(provenance="divine"),
    "isoformat": sealed(expires_at="soon"),
    "author must be one line": sealed(author="a\nb"),
    "leads out of the project": sealed(quotes=[{"path": "../x", "lines": [1, 1], "text": "x"}]),
    "not a range of lines": sealed(quotes=[{"path": "x", "lines": [2, 1], "text": "x"}]),
    "a turn is not JSON": sealed(
        "sources/source_0123456789ab.md", path="x", title="x", format="conversation"
    ),
}


def test_each_kind_of_damage_is_named_and_a_revert_mends_it(team):
    one, two = team.join("one"), team.join("two")
    one.put("ferry", "Nine.\n")
    one.sync()
    two.put("otter", "Mine.\n")
    for cause, damage in DAMAGE.items():
        desk = team.edit_by_hand(damage)
        error = two.error("sync")
        assert (error["code"], cause in error["message"]) == ("invalid_branch", True), error
        git(desk, "revert", "--no-edit", "HEAD")
    assert (list(two.pages()), two.git("branch").stdout) == (["otter"], "")
    git(desk, "push")
    two.sync()
    assert sorted(two.pages()) == ["ferry", "otter"]


def test_a_file_that_was_deleted_by_hand_comes_back(team):
    one = team.join("one")
    one.put("ferry", "Nine.\n")
    one.sync()
    team.edit_by_hand(lambda desk: (desk / "pages/concepts/ferry.md").unlink())
    assert [each["id"] for each in one.sync()["sent"]] == ["concepts/ferry"]


@pytest.mark.parametrize(
    ("forgery", "cause"),
    [
        (sealed("pages/memory.md"), "policy page"),
        (sealed("pages/index.md"), "isn't a page"),
        (sealed(body=b"Use ghp_" + b"a1B2c3D4e5" * 3 + b"f6G7h8\n"), "seems to hold"),
        (sealed(body=b"x" * 10_001), "characters"),
    ],
)
def test_a_sound_file_with_something_unwelcome_is_refused(team, forgery, cause):
    one = team.join("one")
    one.put("ferry", "Nine.\n")
    one.sync()
    team.edit_by_hand(forgery)
    reply = one.sync()
    assert (reply["received"], cause in reply["refused"][0]["reason"]) == ([], True)


def test_someone_elses_branch_of_that_name_is_left_alone(team):
    one = team.join("one")
    one.write("code.py", "zebracorn = 1\n")
    one.git("add", "code.py")
    one.git("commit", "-m", "Code")
    one.git("branch", "memory")
    before = one.git("rev-parse", "memory").stdout
    assert "sharing.branch" in one.error("publish")["hint"]
    assert one("erase", "--text", "zebracorn", "--yes")["complete"]
    assert one.git("rev-parse", "memory").stdout == before
