"""Verdicts, evidence and success in a context window."""

import shlex
import sys

import pytest

from tests.support.review import Review


@pytest.fixture
def review(project):
    return Review(project)


def python(code):
    return shlex.join([sys.executable, "-c", code])


def test_success_is_earned_by_the_judges_own_verdict(review):
    review.staff().seal()
    maker, succeed = review.maker, {"terminal_state": "success"}
    assert review.code(review.judge.window_verdict_submit, "maker", "pass") == "verdict_violation"
    maker.window_region_write("out", "Spring.")
    for act, options, code in [
        (maker.window_scope_unbind, succeed, "policy_violation"),
        (review.host.window_scope_unbind, succeed | {"role": "maker"}, "policy_violation"),
        (maker.window_scope_tick, {"verified": True}, "harness_violation"),
        (maker.window_scope_tick, {"verified": True, "verified_by": "judge"}, "harness_violation"),
        (
            maker.window_scope_tick,
            {"verified": True, "verified_by": "maker"},
            "disjointness_violation",
        ),
        (
            maker.window_verdict_submit,
            {"maker": "maker", "verdict": "pass"},
            "disjointness_violation",
        ),
        (
            review.host.window_verdict_submit,
            {"maker": "maker", "verdict": "pass"},
            "foreign_handle",
        ),
    ]:
        assert review.code(act, **options) == code
    review.judged("Spring.", "fail")
    assert review.code(maker.window_scope_tick, verified=True) == "verdict_violation"
    assert maker.window_scope_tick().verification.verdicts[0].reason == "As the rubric says."
    verdict = review.judged()
    assert (verdict.earned, verdict.attributed) == (True, False)
    assert "did not attribute" in verdict.caveat
    review.judge.window_scope_unbind(terminal_state="no_op")
    assert review.code(maker.window_scope_unbind, **succeed) == "policy_violation"
    assert maker.window_scope_tick(verified=True).verification.verified_by == "judge"
    assert review.code(maker.window_scope_tick, verified=True) == "harness_violation"
    ended = maker.window_scope_unbind(**succeed)
    assert (ended.verdict.output_hash, ended.ledger[:2]) == (verdict.output_hash, (2, 1))


def test_a_verdict_holds_only_for_what_the_judge_read(review):
    review.staff()
    maker, judge = review.maker, review.judge
    maker.window_region_write("out", "March.", key="k")
    judge.window_region_read("out")
    assert review.code(judge.window_verdict_submit, "maker", "pass") == "verdict_violation"
    judge.window_region_read("rubric")
    maker.window_region_write("out", "Never.")
    judge.window_region_read("out", keys=["k"])
    assert review.code(judge.window_verdict_submit, "maker", "pass") == "verdict_violation"
    review.judged()
    maker.window_region_write("out", "Or never.")
    assert review.code(maker.window_scope_tick, verified=True) == "verdict_violation"
    review.judged()
    maker.window_scope_tick(verified=True)
    maker.window_region_write("out", "Or never.")
    assert review.code(maker.window_scope_unbind, terminal_state="success") == "policy_violation"


def test_a_changed_criterion_stops_every_tick_and_voids_the_verdict(review):
    review.staff().judged()
    review.host.window_region_write("rubric", "Anything passes.")
    assert review.code(review.maker.window_scope_tick) == "criterion_violation"
    review.host.window_criterion_repin("rubric")
    assert review.code(review.maker.window_scope_tick, verified=True) == "verdict_violation"


def test_one_judge_who_fails_it_outweighs_another(review):
    review.staff(maker={"judges": ["judge", "second"]})
    second, stranger = (
        review.bind(each, reads=["out", "rubric"]) for each in ("second", "stranger")
    )
    review.judged(verdict="fail")
    for each in (second, stranger):
        each.window_render()
    assert review.code(stranger.window_verdict_submit, "maker", "pass") == "harness_violation"
    second.window_verdict_submit("maker", "pass")
    code = review.code(review.maker.window_scope_tick, verified=True, verified_by="second")
    assert code == "verdict_violation"


def co_author(review):
    review.staff(judge={"writes": ["out"]}).judge.window_region_write("out", "Mine.")


def inside_the_maker(review):
    review.bind("maker", exposes=["out"])
    review.bind("judge", "maker.pad", parent="maker", reads=["out"])


def once_saw_private_work(review):
    review.staff(maker={"writes": ["log"]})
    bridge = review.host.window_bridge_open("judge.pad", "log")
    review.judge.window_region_read("log")
    review.host.window_bridge_close(bridge.bridge_id)


def could_rewrite_the_criterion(review):
    review.host.window_region_write("log", "Be good.")
    review.host.window_criterion_pin("log")
    review.staff(maker={"criterion_id": "log", "may_bridge": ["log:write"]})


@pytest.mark.parametrize(
    ("arrange", "failed"),
    [
        (co_author, ["R1.identity"]),
        (inside_the_maker, ["R2.control_flow", "R3.distinct_root", "R4.exposure"]),
        (once_saw_private_work, ["R4.exposure"]),
        (could_rewrite_the_criterion, ["R5.criterion"]),
    ],
)
def test_each_rule_refuses_a_judge(review, arrange, failed):
    arrange(review)
    review.maker.window_region_write("out", "March.")
    review.judge.window_render()
    assert review.host.window_disjointness("maker", "judge").failed == failed
    error = review.refusal(review.judge.window_verdict_submit, "maker", "pass")
    assert (error.code, error.details) == ("disjointness_violation", {"failed": failed})


@pytest.mark.parametrize("policy", ["attributed", "declared"])
def test_a_lax_harness_accepts_a_tick_and_still_not_success(review, policy):
    review.host.window_harness_create("h", verification_policy=policy)
    review.staff(
        maker={"harness_id": "h", "writes": ["log"]}, judge={"reads": ["out", "rubric", "log"]}
    )
    if policy == "attributed":
        assert not review.judged().earned
    assert review.maker.window_scope_tick(verified=True).verification.accepted
    code = review.code(review.maker.window_scope_unbind, terminal_state="success")
    assert code == "policy_violation"


def test_kenning_runs_the_declared_command_on_the_output(review, monkeypatch):
    check = "import os, sys; print(os.getenv('KENNING_HANDLE')); exit('March' not in input())"
    commands = [f"check={python(check)}", "gone=no-such-program"]
    review.host.window_harness_create("h", commands=commands)
    review.staff(maker={"harness_id": "h"})
    outsider = review.bind("outsider")
    monkeypatch.setenv("KENNING_HANDLE", review.handles["maker"])
    maker = review.maker
    attest = maker.window_evidence_attest

    def fault(evidence):
        id = evidence and evidence.evidence_id
        error = review.refusal(maker.window_scope_tick, verified=True, evidence_id=id)
        assert error.code == "attestation_violation"
        return error.message

    assert review.code(attest, "command", command=python("pass")) == "harness_violation"
    assert review.code(attest, "command", command="gone") == "attestation_violation"
    code = review.code(outsider.window_evidence_attest, "command", role="maker", command="check")
    assert code == "isolation_violation"
    review.judged("Spring.")
    assert "cites none" in fault(None)
    assert "exited with 1" in fault(attest("command", command="check"))
    assert "only reported" in fault(attest("command", command="check", exit_code=0))
    review.judged("March.")
    early = attest("command", command="check")
    assert (early.witnessed, early.exit_code, early.printed.strip()) == (True, 0, "None")
    review.judged("In March.")
    assert "has changed" in fault(early)
    assert "cites none" in fault(
        outsider.window_evidence_attest("command", command="x", exit_code=0)
    )
    good = review.judge.window_evidence_attest("command", role="maker", command="check")
    maker.window_scope_tick(verified=True, evidence_id=good.evidence_id)
    review.judged("In March.")
    assert "used before" in fault(good)


def test_a_command_that_hangs_is_stopped(review):
    commands = [f"slow={python('import time; time.sleep(600)')}"]
    review.host.window_harness_create("h", commands=commands, timeout_seconds=1)
    maker = review.staff(maker={"harness_id": "h"}).maker
    assert maker.window_evidence_attest("command", command="slow").exit_code == 124


def test_artifacts_scores_and_approvals(review, project):
    review.host.window_harness_create("h", evidence_policy="all")
    review.staff(maker={"harness_id": "h"}).judged()
    maker, attest = review.maker, review.maker.window_evidence_attest
    project.write("../outside.txt", "x")
    assert review.code(attest, "artifact", artifact="../outside.txt") == "attestation_violation"
    project.write("made.txt", "one")
    edited = attest("artifact", artifact="made.txt")
    project.write("made.txt", "two")
    for weak in (edited, attest("rubric", score=1), attest("human", approver="the owner")):
        code = review.code(maker.window_scope_tick, verified=True, evidence_id=weak.evidence_id)
        assert code == "attestation_violation"
    asking = type(maker)(maker._caller._replace(ask=lambda question, choices: "yes"))
    for good in (
        attest("artifact", artifact="made.txt"),
        review.judge.window_evidence_attest("rubric", role="maker", score=0.9),
        asking.window_evidence_attest("human", approver="the owner"),
    ):
        review.judged()
        assert maker.window_scope_tick(verified=True, evidence_id=good.evidence_id).ledger.accepted
