import json

import pytest


@pytest.fixture
def queue(project):
    project.source("a.md", "first source\n")
    project.source("b.md", "second source\n")
    return project


def analyze(project, id=1):
    return project("ingest", "analyze", id, "--file", "-", stdin="It says little.")["job"]


def test_only_new_content_queues_a_job(queue):
    queue.source("copy.md", "first source\n")
    queue.add("c.md", "third source\n")
    queue.write("cited.py", "x = 1\n")
    queue.remember("x is one", "--cite", "cited.py:1")
    jobs = queue("ingest", "list", "--status", "pending")["jobs"]
    assert [job["source_id"] for job in jobs] == [1, 2, 3]
    assert queue.code("ingest", "list", "--status", "done") == "invalid_ingest_status"


def test_next_claims_the_lowest_id_with_what_is_needed_to_do_it(queue):
    queue.put("a", "x")
    reply = queue("ingest", "next", "--source-max-chars", 5)
    job = reply["job"]
    assert (job["source"]["content"], job["status"], job["attempts"]) == ("first", "analyzing", 1)
    assert job["source_window"]["next_offset_chars"] == 5
    assert (reply["schema"], reply["pages"][0]["slug"]) == (queue("schema", "show")["schema"], "a")
    assert queue("ingest", "next")["job"]["source"]["id"] == 2
    assert queue("ingest", "next")["job"] is None


def test_each_step_needs_the_one_before(queue):
    assert queue.code("ingest", "analyze", 1, "--file", "a.md") == "invalid_ingest_state"
    assert queue.code("ingest", "fail", 1, "--message", "x") == "invalid_ingest_state"
    assert queue.code("ingest", "retry", 1) == "invalid_ingest_state"
    assert queue.code("ingest", "claim", 9) == "ingest_job_not_found"
    queue("ingest", "claim", 1)
    assert queue.code("ingest", "claim", 1) == "invalid_ingest_state"
    assert queue.code("ingest", "complete", 1) == "invalid_ingest_state"


def test_completion_needs_a_summary_and_a_derived_page(queue):
    queue("ingest", "claim", 1)
    analyze(queue)
    assert queue.code("ingest", "complete", 1) == "source_summary_missing"
    queue.put("source-1", "x", "--kind", "source", "--source", 1)
    assert queue.code("ingest", "complete", 1) == "ingest_integration_required"
    queue.put("idea", "x", "--source", 1)
    assert queue.code("ingest", "complete", 1, "--no-derived-pages-reason", "x") == "invalid_input"
    assert queue("ingest", "complete", 1)["integration"] == {
        "source_summary_pages": 1,
        "derived_pages": 1,
        "no_derived_pages_reason": None,
    }
    assert queue.code("ingest", "retry", 1) == "invalid_ingest_state"
    queue("page", "remove", "idea")
    assert ("shallow_ingest", None, "1") in queue.issues()


def test_a_reason_stands_in_for_a_derived_page(queue):
    queue("ingest", "claim", 1)
    analyze(queue)
    queue.put("source-1", "x", "--kind", "source", "--source", 1)
    job = queue("ingest", "complete", 1, "--no-derived-pages-reason", "Known")["job"]
    assert (job["status"], job["no_derived_pages_reason"]) == ("completed", "Known")
    assert "shallow_ingest" not in queue("lint")["counts"]


def test_the_analysis_survives_a_failure(queue):
    queue("ingest", "claim", 1)
    analyze(queue)
    assert queue("ingest", "fail", 1, "--message", "timeout")["job"]["last_error"] == "timeout"
    queue("ingest", "retry", 1)
    job = queue("ingest", "next")["job"]
    assert (job["attempts"], job["analysis"]) == (2, "It says little.")


def test_a_claim_expires(queue):
    queue("ingest", "claim", 1, "--claim-seconds", 0)
    job = queue("ingest", "next")["job"]
    assert (job["source"]["id"], job["attempts"]) == (1, 2)
    assert queue("ingest", "next")["job"]["source"]["id"] == 2


def test_processes_never_claim_the_same_job(queue):
    for number in range(4):
        queue.source(f"{number}.md", f"source {number}")
    claims = [
        json.loads(each.communicate()[0])
        for each in [queue.start("ingest", "next") for _ in range(8)]
    ]
    assert sorted(claim["job"]["source"]["id"] for claim in claims if claim["job"]) == [
        1,
        2,
        3,
        4,
        5,
        6,
    ]


def test_a_claim_holds_across_drafts(queue):
    mine, theirs = ["--changeset", "mine"], ["--changeset", "theirs"]
    for _, name in (mine, theirs):
        queue("changeset", "begin", name)
    assert queue("ingest", "next", *mine)["job"]["source"]["id"] == 1
    for place in ([], theirs):
        assert "changeset mine" in queue.error("ingest", "claim", 1, *place)["message"]
    assert queue("ingest", "next", *theirs)["job"]["source"]["id"] == 2
    reply = queue("ingest", "next")
    assert (reply["job"], "changeset theirs" in reply["warnings"][0]) == (None, True)
    queue("changeset", "discard", "mine")
    assert queue("ingest", "next")["job"]["source"]["id"] == 1


def test_an_expired_claim_is_listed_as_pending_and_cannot_displace_the_next(queue):
    queue("ingest", "claim", 1, "--claim-seconds", 0)
    pending = ["ingest", "list", "--status", "pending"]
    assert [job["source_id"] for job in queue(*pending)["jobs"]] == [1, 2]
    assert [job["source_id"] for job in queue(*pending, "--offset", 1)["jobs"]] == [2]
    assert queue("ingest", "next")["job"]["attempts"] == 2
    for step in (["analyze", 1, "--file", "a.md"], ["fail", 1, "--message", "x"]):
        assert queue.code("ingest", *step, "--attempt", 1) == "invalid_ingest_state"
    queue("ingest", "analyze", 1, "--file", "a.md", "--attempt", 2)
    assert queue.code("ingest", "complete", 1, "--attempt", 1) == "invalid_ingest_state"


def test_a_drafts_expired_claim_yields_to_a_live_one(queue):
    queue("changeset", "begin", "d")
    queue("ingest", "claim", 1, "--claim-seconds", 0, "--changeset", "d")
    queue("ingest", "claim", 1)
    error = queue.error("ingest", "analyze", 1, "--file", "a.md", "--changeset", "d")
    assert "the live store" in error["message"]


@pytest.mark.parametrize("place", [[], ["--changeset", "d"]])
@pytest.mark.parametrize("slug", ["source-1", "idea"])
def test_the_completion_rule_is_checked_again_at_the_commit(queue, slug, place):
    queue.put("source-1", "x", "--kind", "source", "--source", 1)
    queue.put("idea", "x", "--source", 1)
    queue("changeset", "begin", "d")
    for step in (["claim", 1], ["analyze", 1, "--file", "a.md"], ["complete", 1]):
        queue("ingest", *step, "--changeset", "d")
    assert queue("ingest", "next")["job"]["source"]["id"] == 2
    queue("page", "remove", slug, *place)
    error = queue.error("changeset", "commit", "d")
    assert (error["code"], error["details"]["entity_type"]) == ("changeset_conflict", "job")
    queue("undo", *place)
    queue("changeset", "commit", "d")
