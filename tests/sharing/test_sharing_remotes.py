"""`sync` over Git's own protocol, and in the shallow clones that CI jobs make."""

import socket
import subprocess
import threading

import pytest

from tests.support.team import git, in_turn


@pytest.fixture
def address(team):
    """Of the team's remote, behind a `git daemon` for each connection."""
    command = ["git", "daemon", "--inetd", "--log-destination=none", "--export-all"]
    command += ["--enable=receive-pack", f"--base-path={team.folder}"]
    is_over = threading.Event()

    def serve():
        while True:
            with listener.accept()[0] as connection:
                if is_over.is_set():
                    return
                subprocess.run(command, stdin=connection, stdout=connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve)
        thread.start()
        yield f"git://127.0.0.1:{listener.getsockname()[1]}/{team.remote.name}"
        is_over.set()
        socket.create_connection(listener.getsockname()).close()
        thread.join()


def test_a_shallow_clone_sees_what_was_erased_beyond_its_depth(team, address):
    one = team.join("one")
    for message in ("First", "Second"):
        one.git("commit", "--allow-empty", "--message", message)
    one.git("push", "origin", "HEAD")
    one.put("vault", "The zebracorn vault.\n")
    one.sync()
    one("erase", "--text", "zebracorn", "--yes")
    one.sync(address)

    two = team.clone("two", "--depth=1", "--no-single-branch", address)
    assert "--rewrite" in two.sync()["warnings"][0]
    two.put("ferry", "Nine.\n")
    two.sync("--rewrite")
    assert b"zebracorn" not in git(team.remote, "log", "-p", "memory")
    assert "warnings" not in in_turn(one, two)
    assert sorted(one.pages()) == sorted(two.pages()) == ["ferry", "vault"]
    assert two.git("rev-list", "--count", "HEAD").stdout == "1\n"  # the code stays shallow
    two.git("fsck", "--strict")


def test_a_remote_that_is_shallow_itself_is_named(team):
    one = team.join("one")
    for body in ("Nine.\n", "Ten.\n"):
        one.put("ferry", body)
        one.sync()
    git(team.folder, "clone", "--bare", "--depth=1", "-b", "memory", team.remote.as_uri(), "cut")
    error = team.join("two").error("sync", team.folder / "cut")
    assert (error["code"], "shallow" in error["message"]) == ("git_failed", True)
