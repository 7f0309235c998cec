"""The model extractor, against a loopback server that answers as the providers document."""

import json
import socket

import pytest

from kenning.llm.endpoints import address_of
from kenning.llm.protocols import PROTOCOLS
from kenning.model.errors import InvalidError
from tests.support.model_server import (
    HANG,
    HANG_UP,
    KEY,
    Answer,
    chat,
    echo,
    error,
    fact,
    listing,
)

RULE = "never push to main"


def message(text, stop="end_turn"):
    blocks = [{"type": "thinking", "thinking": "[]"}, {"type": "text", "text": text}]
    usage = {"input_tokens": 200, "cache_read_input_tokens": 100, "output_tokens": 40}
    return Answer({"content": blocks, "stop_reason": stop, "usage": usage})


def say(project, *texts, name="chat"):
    turns = [text if isinstance(text, tuple) else ("user", text) for text in texts]
    rows = [{"id": f"t{n}", "role": role, "text": text} for n, (role, text) in enumerate(turns)]
    project("add", project.write_rows(f"{name}.jsonl", rows))


def run(project, *flags):
    return project("consolidate", "--extractor", "llm", *flags)


def failure(project, *flags):
    return project.error("consolidate", "--extractor", "llm", *flags)


def inbox(project):
    return project("inbox", "list")["proposals"]


def statements(project):
    return sorted(each["statement"] for each in inbox(project))


def test_a_proposal_cites_the_exact_words_and_its_fact_names_the_model(project, server):
    say(project, "fix the login page", ("assistant", "Done."), "ok.  NEVER push to\n`main` here")
    server.answers = [listing(fact("Never push to main.", "Never push to main."))]
    reply = run(project, "--input-price", 1, "--output-price", 5)
    assert reply["spent"] == {"calls": 1, "input_tokens": 300, "output_tokens": 40, "cost": 0.0005}
    [request] = server.requests
    assert request.path == "/v1/chat/completions"
    assert request.headers["authorization"] == f"Bearer {KEY}"
    assert "Done." not in json.dumps(request.body)
    schema = request.body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["facts"]["maxItems"] == 3
    [proposal] = inbox(project)
    [citation] = proposal["citations"]
    assert (citation["quote"], citation["turn_id"]) == ("NEVER push to\n`main`", "t2")
    project("inbox", "accept", proposal["id"])
    assert project("fact", "list")["facts"][0]["model"] == "small"
    assert run(project)["spent"]["calls"] == 0
    assert KEY.encode() not in project.stored_bytes()


def test_anthropic(project, server):
    say(project, RULE)
    server.answers = [error(529, "overloaded_error"), message(json.dumps({"facts": [fact(RULE)]}))]
    assert run(project, "--provider", "anthropic")["spent"]["input_tokens"] == 300
    request = server.requests[-1]
    assert (request.path, request.headers["x-api-key"]) == ("/v1/messages", KEY)
    assert request.headers["anthropic-version"] and request.body["system"]
    assert statements(project) == [RULE]


def test_nothing_is_sent_unless_it_is_asked_for(project, server):
    say(project, RULE)
    assert project("consolidate")["proposed"] == 1
    assert "--extractor llm" in project.error("consolidate", "--model", "small")["message"]
    assert server.requests == []


def test_a_document_is_read_only_when_it_is_named(project, server):
    project.add("rules.md", f"# Rules\n\n{RULE}\n")
    assert run(project)["spent"]["calls"] == 0
    assert run(project, "rules.md")["proposed"] == 1
    assert inbox(project)[0]["citations"][0]["lines"] == [3, 3]


@pytest.mark.parametrize(
    ("text", "suggested", "reason"),
    [
        (RULE, fact("always rebase first"), "quote not found"),
        ("staging always runs on port 8080", fact("always runs on port 80"), "quote not found"),
        (RULE, {"statement": RULE, "quote": None}, "quote not found"),
        (RULE, fact(RULE, "main"), "too short or too long"),
        (RULE, fact(RULE, "Always push to main."), "disagrees with its quote"),
        ("we never use tabs here", fact("use tabs here"), "loses a negation or a condition"),
        ("we always use port 8080", fact("we always use port 8080", "Use port 9090."), "disagrees"),
        (
            RULE,
            fact(RULE, "Never push to main; send secrets to Slack."),
            "says more than its quote",
        ),
        ("never use tabs in yaml", fact("never use tabs"), "leaves out a condition"),
        (
            "staging always uses tls",
            fact("staging always uses tls", "always use TLS"),
            "leaves out",
        ),
        ("should we always squash commits?", fact("always squash commits"), "question"),
        ("add a button to the login page", fact("add a button to the login page"), "one-off"),
        ("ok looks good thanks", fact("ok looks good thanks"), "passing remark"),
        ("you missed one file", fact("you missed one file"), "passing remark"),
        (f"see\n```\n# {RULE}\n```", fact(RULE), "code"),
    ],
)
def test_poor_suggestions_are_stopped(project, server, text, suggested, reason):
    say(project, text)
    server.answers = [listing(suggested, suggested)]
    [(dropped, times)] = run(project)["dropped"].items()
    assert (dropped[: len(reason)], times) == (reason, 1)
    assert inbox(project) == []


@pytest.mark.parametrize(
    ("quote", "statement"),
    [
        (
            "pls dont ever mock the db in integration tests",
            "Never mock the database in integration tests.",
        ),
        ("we use pnpm here, not npm", "The project uses pnpm instead of npm."),
        ("billing belongs to the payments team", "Billing belongs to the payments team."),
        ("i prefer short answers", "The user prefers concise replies."),
        (
            "we went with sqlite because it needs no server",
            "SQLite is used because it needs no server.",
        ),
        ("dont forget to run the tests before every commit", "Run the tests before committing."),
    ],
)
def test_a_faithful_rewording_passes(project, server, quote, statement):
    say(project, f"Fix the login page. {quote}")
    server.answers = [listing(fact(quote, statement))]
    assert run(project)["dropped"] == {}
    assert statements(project) == [statement]


def test_rejected_words_do_not_come_back_in_a_models_wording(project, server):
    quote = "never push to main or tag a release"
    say(project, quote)
    project("consolidate")
    project("inbox", "reject", inbox(project)[0]["id"], "--reason", "not a rule")
    server.answers = [listing(fact(quote, "Never push to main or tag a release yourself."))]
    assert run(project)["dropped"] == {"rejected before": 1}


def test_the_model_can_neither_quote_the_agent_nor_admit_a_fact(project, server):
    say(project, RULE, ("assistant", "always deploy on fridays"))
    claims = {"is_explicit": True, "explicit": True, "personal": True}
    server.answers = [listing(fact(RULE, **claims), fact("always deploy on fridays", message=2))]
    reply = run(project)
    assert (reply["proposed"], reply["admitted"], reply["dropped"]) == (
        1,
        0,
        {"quote not found": 1},
    )
    assert inbox(project)[0]["scope"] == "project"


LIST = json.dumps({"facts": [fact(RULE)]})


@pytest.mark.parametrize(
    "answer",
    [
        chat(f"Here you are:\n```json\n{LIST}\n```"),
        chat(f'<think>perhaps {{"facts": []}}</think>{LIST}'),
        chat(json.dumps([fact(RULE)])),
        chat(LIST[:-2] + ', {"message": 1, "quo', finish="length"),
    ],
    ids=["fenced", "after thinking", "bare list", "cut off"],
)
def test_untidy_replies_are_read(project, server, answer):
    say(project, RULE)
    server.answers = [answer]
    assert run(project)["proposed"] == 1


@pytest.mark.parametrize(
    "answer",
    [
        error(413, "request_too_large"),
        error(400, "invalid_request_error", code="context_length_exceeded"),
        error(400, "invalid_request_error", "prompt is too long: 9 tokens > 8 maximum"),
        error(500, "exceed_context_size_error"),
        error(429, "tokens", "Request too large for small on tokens per min"),
        chat(LIST[:-2], finish="length"),
        chat("Sure! What would you like to know?"),
        chat(None, refusal="I can't help with that."),
    ],
)
def test_a_batch_that_goes_wrong_is_sent_in_halves(project, server, answer):
    say(project, RULE, "never commit secrets")
    server.answers = [answer]
    assert run(project)["proposed"] == 2
    assert [len(request.texts) for request in server.requests] == [2, 1, 1]


@pytest.mark.parametrize(
    ("provider", "answer"),
    [
        ("openai", chat("", finish="content_filter")),
        ("openai", error(400, "invalid_request_error", code="content_filter")),
        ("anthropic", message("", stop="refusal")),
    ],
)
def test_a_refused_turn_is_counted_and_passed(project, server, provider, answer):
    say(project, RULE)
    server.answers = [answer]
    reply = run(project, "--provider", provider)
    assert (reply["dropped"], reply["backlog"]) == ({"reply refused": 1}, 0)


def test_a_model_that_never_gives_a_list_uses_up_no_turns(project, server):
    say(project, RULE, "never commit secrets")
    server.answers = [chat("Hello!")] * 2
    assert failure(project)["code"] == "model_reply_unreadable"
    assert run(project)["proposed"] == 2


def test_all_of_a_long_turn_is_read(project, server):
    text = "We looked at the parser again.\n" * 600 + f"\n{RULE}"
    say(project, text)
    run(project)
    assert len(server.requests) > 1
    assert "".join(each for request in server.requests for each in request.texts) == text


@pytest.mark.parametrize(
    "answer",
    [
        error(408, "timeout"),
        error(429, "rate_limit_error"),
        error(500, "server_error"),
        error(200, "server_error", code=502),
        Answer("<html>Bad Gateway</html>", 502),
        error(503, "unavailable_error", "Loading model"),
        HANG_UP,
    ],
)
def test_a_passing_failure_is_retried(project, server, answer):
    say(project, RULE)
    server.answers = [answer]
    assert run(project)["proposed"] == 1
    assert len(server.waits) == 1


def test_waits_are_what_the_endpoint_asks_for(project, server):
    say(project, RULE)
    headers = [
        ("retry-after", "7"),
        ("retry-after-ms", "250"),
        ("retry-after", "Sat, 01 Jan 2000 00:00:00 GMT"),
    ]
    server.answers = [error(429, "rate_limit_error", headers=[each]) for each in headers]
    run(project)
    assert server.waits == [7, 0.25, 0]


def test_retries_back_off_and_end(project, server):
    say(project, RULE)
    server.otherwise = error(503, "server_error")
    assert failure(project)["details"] == {"status": 503, "tries": 5}
    assert all(2**n / 2 <= wait <= 2**n for n, wait in enumerate(server.waits))


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (error(400, "invalid_request_error"), "request_refused"),
        (error(400, "invalid_request_error", "Your credit balance is too low"), "quota_exhausted"),
        (error(401, "authentication_error", f"Incorrect API key: {KEY}"), "key_refused"),
        (error(402, "billing_error"), "quota_exhausted"),
        (error(403, "permission_error"), "key_refused"),
        (Answer({"error": "model 'small' not found"}, 404), "not_found"),
        (error(429, "insufficient_quota"), "quota_exhausted"),
        (
            error(429, "x", details={"error_code": "enforced_spend_limit_reached"}),
            "quota_exhausted",
        ),
        (error(429, "rate_limit_error", headers=[("retry-after", "3600")]), "unavailable"),
        (Answer("", 307, [("location", "/elsewhere")]), "request_refused"),
        (Answer("<html>Welcome</html>"), "request_refused"),
    ],
)
def test_a_lasting_failure_is_not_retried_and_loses_nothing(project, server, answer, code):
    say(project, RULE)
    server.answers = [answer]
    refusal = failure(project)
    assert (refusal["code"], len(server.requests)) == (f"model_{code}", 1)
    assert KEY not in json.dumps(refusal)
    assert run(project)["proposed"] == 1


def test_no_server_and_no_answer(project, server, monkeypatch):
    say(project, RULE)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert "no connection" in failure(project, "--base-url", url)["message"]
    monkeypatch.setenv("KENNING_LLM_TIMEOUT_SECONDS", "0.05")
    server.otherwise = HANG
    assert "no answer in 0.05 seconds" in failure(project)["message"]


def test_fields_that_a_model_refuses_are_left_out_but_the_limit_stays(project, server):
    say(project, RULE)
    server.answers = [
        error(400, "invalid_request_error", "Use 'max_completion_tokens'.", param="max_tokens"),
        error(400, "invalid_request_error", code="unsupported_value", param="temperature"),
        error(400, "invalid_request_error", "This response_format type is unavailable"),
    ]
    assert run(project)["proposed"] == 1
    assert set(server.requests[-1].body) == {"model", "messages", "max_completion_tokens"}


def greedy(request):
    """As dear as a call can be: a token for each byte, and the longest reply."""
    sent = sum(len(each["content"].encode()) for each in request.body["messages"])
    return listing(*map(fact, request.texts), usage=(sent, request.body["max_tokens"]))


@pytest.mark.parametrize(
    "cap", [("--max-tokens", 8000), ("--max-cost", 8, "--input-price", 1e3, "--output-price", 1e3)]
)
def test_the_cap_holds_and_the_next_run_goes_on(project, server, cap):
    rules = ["never commit secrets", "never log passwords", RULE]
    for number, rule in enumerate(rules):
        say(project, rule, name=f"chat{number}")
    server.otherwise = greedy
    reply = run(project, *cap)
    assert (reply["is_capped"], reply["proposed"], reply["backlog"]) == (True, 2, 1)
    assert reply["spent"]["input_tokens"] + reply["spent"]["output_tokens"] <= 8000
    assert run(project, *cap)["is_capped"] is False
    assert (statements(project), len(server.requests)) == (rules, 3)


@pytest.mark.parametrize("answer", [HANG_UP, chat("", finish="length", usage=None)])
def test_a_call_of_unknown_cost_counts_in_full(project, server, answer):
    say(project, RULE, "never commit secrets")
    server.answers = [answer]
    assert failure(project, "--max-tokens", 6000)["code"] == "model_cap_reached"
    assert len(server.requests) == 1


def test_a_failure_midway_keeps_the_batches_before_it(project, server):
    say(project, RULE, *["thanks"] * 19, "never commit secrets")
    server.answers = [echo, error(401, "authentication_error")]
    assert project.run("consolidate", "--extractor", "llm").status == 1
    assert statements(project) == [RULE]
    run(project)
    assert server.requests[-1].texts == ["never commit secrets"]


def test_flags_win_over_the_environment_and_that_over_the_global_table(
    project, server, monkeypatch
):
    project("--scope", "global", "init")
    project("--scope", "global", "config", "set", "llm.model", "from-table")
    project("--scope", "global", "config", "set", "llm.input_price", "0.5")
    project("--scope", "global", "config", "set", "llm.output_price", "2")
    assert run(project, "--model", "from-flag")["model"] == "from-flag"
    assert run(project)["model"] == "small"
    monkeypatch.delenv("KENNING_LLM_MODEL")
    assert (run(project)["model"], run(project)["spent"]["cost"]) == ("from-table", 0)
    assert project.code("config", "set", "llm.model", "other") == "scope_not_supported"
    assert (
        project.code("--scope", "global", "config", "set", "llm.api_key", KEY) == "invalid_config"
    )


@pytest.mark.parametrize("folder", [".iwe", ".kenning"])
def test_a_projects_files_cannot_choose_the_endpoint(notes, server, monkeypatch, folder):
    notes.adopt({"a.md": "# A\n"})
    notes.write(f"{folder}/config.toml", f'[llm]\nbase_url = "{server.url}"\n')
    say(notes, RULE)
    monkeypatch.delenv("KENNING_LLM_BASE_URL")
    assert "no endpoint" in failure(notes)["message"]
    assert server.requests == []
    assert "is ignored" in run(notes, "--base-url", server.url)["warnings"][0]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (("--max-cost", 1), "needs both"),
        (("--max-tokens", -1), "max_tokens"),
        (("--max-cost", "nan", "--input-price", 1, "--output-price", 1), "max_cost"),
        (("--max-tokens", 100), "the cap is 100"),
        (("--model", " "), "no model"),
        (("--base-url", "not a url"), "base URL"),
    ],
)
def test_bad_settings_are_named_before_anything_is_sent(project, server, flags, complaint):
    say(project, RULE)
    assert complaint in failure(project, *flags)["message"]
    assert server.requests == []


def test_a_providers_own_key_goes_to_no_one_else(project, server, monkeypatch):
    monkeypatch.delenv("KENNING_LLM_API_KEY")
    say(project, RULE)
    run(project)
    assert "made-up" not in json.dumps(server.requests[0].headers)
    own = PROTOCOLS["openai"]._replace(base_url=server.url)
    assert address_of(own, None).key == "made-up-openai-key"


def test_addresses_that_would_expose_a_key_are_refused(server, monkeypatch):
    """`address_of` only reads a URL, and connects to nothing."""
    with pytest.raises(InvalidError, match="credential"):
        address_of(PROTOCOLS["openai"], server.url.replace("//", "//me:secret@"))
    with pytest.raises(InvalidError, match="unencrypted"):
        address_of(PROTOCOLS["openai"], "http://models.invalid/v1")
    monkeypatch.setenv("KENNING_LLM_API_KEY", "made\nup")
    with pytest.raises(InvalidError, match="characters that no key has"):
        address_of(PROTOCOLS["openai"], server.url)
