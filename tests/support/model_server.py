"""A loopback server that answers as the providers of language models do."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

from kenning.llm import client

KEY = "made-up-key-123"


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def texts(self):
        rows = self.body["messages"][-1]["content"].split("\n")
        return [json.loads(row)["text"] for row in rows]


class Answer(NamedTuple):
    body: object
    status: int = 200
    headers: tuple = ()


HANG, HANG_UP = object(), object()


def fact(quote, statement=None, **fields):
    return {"message": 1, "quote": quote, "statement": statement or quote, "kind": "rule"} | fields


def chat(content, finish="stop", usage=(300, 40), **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish}
    counts = usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
    return Answer({"choices": [choice], "usage": counts})


def listing(*facts, **options):
    return chat(json.dumps({"facts": facts}), **options)


def error(status, type, text="no", headers=(), **fields):
    return Answer({"error": {"type": type, "message": text, **fields}}, status, headers)


def echo(request):
    """A model that takes every line that starts with "never" for a rule."""
    lines = [line for text in request.texts for line in text.splitlines()]
    return listing(*(fact(line) for line in lines if line.startswith("never")))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.requests.append(request)
        answer = self.server.answers.pop(0) if self.server.answers else self.server.otherwise
        if answer is HANG:
            self.server.closing.wait()
        if answer in (HANG, HANG_UP):
            return
        answer = answer(request) if callable(answer) else answer
        data = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
        self.send_response(answer.status)
        for name, value in (*answer.headers, ("content-length", len(data))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    """It gives its `answers` in turn, and then `otherwise`. Waits are noted and not taken."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answers, server.otherwise, server.waits = [], [], echo, []
        server.closing = threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        monkeypatch.setattr(client, "sleep", server.waits.append)
        monkeypatch.setenv("KENNING_LLM_BASE_URL", server.url)
        monkeypatch.setenv("KENNING_LLM_MODEL", "small")
        monkeypatch.setenv("KENNING_LLM_API_KEY", KEY)
        monkeypatch.setenv("OPENAI_API_KEY", "made-up-openai-key")
        monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-anthropic-key")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()
