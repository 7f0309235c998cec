"""Tokens: kept hashed, and outside the reach of undo and checkpoints."""

import pytest


def test_a_secret_is_shown_once_and_stored_nowhere(project):
    command = ("--request-id", "once", "token", "create", "ci", "--access", "write")
    made = project(*command)
    assert made["secret"].startswith("knt_")
    assert project("token", "list")["tokens"] == [made["token"]]
    assert project(*command)["secret"] == "[secret]"
    assert made["secret"].encode() not in project.stored_bytes()
    assert project.code("remember", f"Use {made['secret']}") == "possible_secret_detected"


def test_going_back_neither_revives_a_token_nor_ends_one(project):
    project("token", "create", "old")
    project("checkpoint", "create", "before")
    project.remember("Deploys go out on Tuesdays")
    project("token", "revoke", "old")
    revocation = project("log")["operations"][0]["id"]
    project("token", "create", "new")
    expected = project("token", "list")
    assert [bool(each["revoked_at"]) for each in expected["tokens"]] == [True, False]

    assert project.code("undo", revocation) == "not_undoable"
    project("undo")
    project("checkpoint", "restore", "before")
    assert project("token", "list") == expected


def test_a_name_is_free_again_once_revoked(project):
    first = project("token", "create", "ci")["token"]
    assert project.code("token", "create", "ci") == "token_exists"
    revoked = project("token", "revoke", first["id"])
    assert project("token", "revoke", "ci") == revoked
    assert project("token", "create", "ci")["token"]["id"] > first["id"]
    assert project.code("token", "revoke", "nobody") == "token_not_found"


@pytest.mark.parametrize("name", [" ", "12", "two\nlines", "x" * 200])
def test_a_bad_name_is_refused(project, name):
    assert project.code("token", "create", name) == "invalid_input"


def test_a_name_can_be_erased(project):
    project("token", "create", "laptop of zanzibar-quill")
    project("erase", "--text", "zanzibar-quill", "--yes")
    assert b"zanzibar-quill" not in project.stored_bytes()
    assert len(project("token", "list")["tokens"]) == 1
