"""A model that follows a script: a function from a `Request` to some text, or to a `Call`."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from uuid import uuid4


class Call(NamedTuple):
    tool: str
    #: The tool's arguments, or the JavaScript for Codex's `exec`.
    input: dict | str
    namespace: str | None = None


class Refusal(NamedTuple):
    """An HTTP error in place of a reply."""

    status: int


class Crowded(NamedTuple):
    """A reply with which Gemini CLI is told that its context is nearly full."""

    reply: Call | str


class Request(NamedTuple):
    body: dict

    @property
    def text(self):
        """All that the model is shown."""
        return "\n".join(strings_in(self.body))

    @property
    def prompts(self):
        """What it is shown in the user's role. This tells a subagent from its parent."""
        items = self.body.get("messages") or self.body.get("input", [])
        said = [item["content"] for item in items if item.get("role") == "user"]
        blocks = [each for c in said for each in ([{"text": c}] if isinstance(c, str) else c)]
        return "\n".join(block.get("text", "") for block in blocks)

    @property
    def results(self):
        """The text that each tool call gave, oldest first."""
        outputs = [item["output"] for item in self.body.get("input", []) if "output" in item]
        for content in self.body.get("contents", []):
            parts = [part for part in content["parts"] if "functionResponse" in part]
            outputs += ["\n".join(strings_in(part)) for part in parts]
        for message in self.body.get("messages", []):
            if message["role"] == "tool":
                outputs.append(message["content"])
            blocks = message["content"] if isinstance(message.get("content"), list) else []
            outputs += [each.get("content", "") for each in blocks if each["type"] == "tool_result"]
        return [
            each if isinstance(each, str) else "\n".join(part.get("text", "") for part in each)
            for each in outputs
        ]


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings_in(each)


def calling(*steps):
    """The script that makes these calls in turn. A step may be a function of the request."""

    def script(request):
        done = len(request.results)
        step = steps[done] if done < len(steps) else "Done."
        return step(request) if callable(step) else step

    return script


def messages_events(reply, request):
    """The stream of Anthropic's Messages API."""
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": fresh("toolu"), "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.input)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": fresh("msg"), "type": "message", "role": "assistant", "content": []}
    message |= {"model": request.body["model"], "usage": usage}
    stop = {"stop_reason": "tool_use" if isinstance(reply, Call) else "end_turn"}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def responses_events(reply, request):
    """The stream of OpenAI's Responses API."""
    if not isinstance(reply, Call):
        item = {"type": "message", "role": "assistant", "id": fresh("msg")}
        item["content"] = [{"type": "output_text", "text": reply}]
    else:
        item = {"call_id": fresh("call"), "name": reply.tool, "namespace": reply.namespace}
        if isinstance(reply.input, str):
            item |= {"type": "custom_tool_call", "input": reply.input}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(reply.input)}
    response = {"id": fresh("resp")}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    ]


def completions_events(reply, request):
    """The stream of OpenAI's Chat Completions API."""
    delta, reason = {"content": reply}, "stop"
    if isinstance(reply, Call):
        function = {"name": reply.tool, "arguments": json.dumps(reply.input)}
        call = {"index": 0, "id": fresh("call"), "type": "function", "function": function}
        delta, reason = {"tool_calls": [call]}, "tool_calls"
    chunk = {"id": fresh("chat"), "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    return [
        chunk | {"choices": [{"index": 0, "delta": {"role": "assistant"} | delta}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
    ]


def gemini_events(reply, request):
    """The stream of Google's Gemini API."""
    reply, tokens = (reply.reply, 900_000) if isinstance(reply, Crowded) else (reply, 10)
    part = {"text": reply}
    if isinstance(reply, Call):
        part = {"functionCall": {"name": reply.tool, "args": reply.input}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": {"promptTokenCount": tokens}}]


def fresh(prefix):
    return f"{prefix}_{uuid4().hex}"


#: By the end of the request's path.
STREAMS = {
    "messages": messages_events,
    "responses": responses_events,
    "completions": completions_events,
    "streamGenerateContent": gemini_events,
    "generateContent": gemini_events,
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        method = re.split("[/:]", self.path.partition("?")[0])[-1]
        if (stream := STREAMS.get(method)) is None:
            return self.send_error(404)
        request = Request(json.loads(body))
        self.server.requests.append(request)
        try:
            reply = self.server.script(request)
        except Exception as error:  # or the client would retry until its time is up
            self.server.failures.append(error)
            reply = "The script failed."
        if isinstance(reply, Refusal):
            return self.send_error(reply.status)
        self.send_response(200)
        if method == "generateContent":
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            return self.wfile.write(json.dumps(stream(reply, request)[0]).encode())
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in stream(reply, request):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if method == "completions":
            self.wfile.write(b"data: [DONE]\n\n")
        return None

    def log_message(self, *_):
        pass


@contextmanager
def serving(listener, script):
    """Answer on a socket that is listening. Gives the list to which requests are added."""
    with ThreadingHTTPServer(listener.getsockname(), Handler, bind_and_activate=False) as server:
        server.socket.close()
        server.socket, server.script, server.requests, server.failures = listener, script, [], []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.requests
        finally:
            server.shutdown()
    if server.failures:
        raise server.failures[0]
