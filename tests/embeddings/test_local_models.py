"""`models`, and reranking with a local model or an endpoint."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from kenning.embeddings.model_cache import write_card
from kenning.workspace import vector_access
from tests.support.tiny_models import cross_encoder, embedding_model


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.path, self.headers, body))
        status, content = self.server.reply(self.path, body)
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", f'"{len(content)}"')
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = answer  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def pull_from(server, project, *argv, **variables):
    """The hub's client reads its settings when it is imported, so this takes a process."""
    own = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    own |= {"HF_ENDPOINT": server.url, "NO_PROXY": "127.0.0.1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    outcome = project.process("models", "pull", *argv, env=own | variables)
    return json.loads(outcome.out or outcome.err)


def serve_model(server, folder):
    files = {"onnx/model.onnx": "model.onnx", "tokenizer.json": "tokenizer.json"}
    files["onnx/model_quantized.onnx"] = "model.onnx"

    def reply(path, _):
        if path.startswith("/api/models/"):
            siblings = [{"rfilename": name} for name in files]
            return 200, {"id": "some/model", "sha": "a" * 40, "siblings": siblings}
        name = files.get(path.partition("a" * 40 + "/")[2])
        return (200, (folder / name).read_bytes()) if name else (404, {})

    server.reply = reply


def test_a_model_comes_from_the_hub_by_name_and_can_be_removed(bare, server, tmp_path):
    serve_model(server, embedding_model(tmp_path / "tiny"))
    model = pull_from(server, bare, "some/model")["model"]
    assert (model["name"], model["revision"]) == ("some/model", "a" * 40)
    assert bare("models", "list")["models"] == [model]
    assert bare("models", "remove", "some/model")["models"] == []
    assert not bare.store.exists() and not bare.in_tree.exists()


def test_the_default_model_is_pinned(bare, server, tmp_path):
    serve_model(server, embedding_model(tmp_path / "tiny"))
    assert pull_from(server, bare)["error"]["code"] == "model_damaged"
    assert any("/revision/751bff37" in path for path, _, _ in server.requests)
    assert bare("models", "list")["models"] == []


def test_offline_it_says_what_to_do(bare, server):
    error = pull_from(server, bare, HF_HUB_OFFLINE="1")["error"]
    assert error["code"] == "model_unavailable"
    assert "all-MiniLM-L6-v2" in error["message"]
    assert "models pull FOLDER" in error["hint"]


@pytest.mark.parametrize(
    ("file", "content", "said"),
    [
        ("model.onnx", None, "has no .onnx file"),
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("model.onnx", b"\x08", "can't be loaded"),
        ("tokenizer.json", b"{", "can't be loaded"),
        ("config.json", b"[]", "isn't a JSON object"),
    ],
)
def test_a_bad_folder_leaves_the_model_that_was_there(bare, tmp_path, file, content, said):
    folder = embedding_model(tmp_path / "tiny")
    model = bare("models", "pull", folder)["model"]
    (folder / file).write_bytes(content) if content else (folder / file).unlink()
    assert said in bare.error("models", "pull", folder)["message"]
    assert bare("models", "list")["models"] == [model]


def test_the_list_names_a_model_whose_card_is_broken(bare, tmp_path):
    folder = bare("models", "pull", embedding_model(tmp_path / "tiny"))["model"]["path"]
    Path(folder, "kenning.json").write_text("{")
    assert folder in bare("models", "list")["warnings"][0]


def test_a_model_of_the_wrong_kind_is_refused(bare, tmp_path):
    assert "--rerank" in bare.error("models", "pull", cross_encoder(tmp_path / "c", "car"))["hint"]
    error = bare.error("models", "pull", embedding_model(tmp_path / "e"), "--rerank")
    assert "without --rerank" in error["hint"]
    assert bare.code("models", "pull", "./nowhere") == "invalid_input"
    assert bare.code("models", "remove", "..") == "model_missing"


BEST, CLOSE, WEAK = "ferry times today", "ferry times at the port", "ferry port port"


@pytest.fixture
def ferries(project):
    project("--scope", "global", "init")
    for number, text in enumerate([BEST, CLOSE, WEAK]):
        project.add(f"{number}.txt", text)
    return project


def test_a_cross_encoder_is_blended_with_the_first_stage(ferries, tmp_path):
    assert "models pull --rerank" in ferries("recall", "ferry", "--rerank")["warnings"][0]
    ferries("models", "pull", cross_encoder(tmp_path / "cross", "port"), "--rerank")
    assert ferries.texts("ferry times") == [BEST, CLOSE, WEAK]
    assert ferries.texts("ferry times", "--rerank") == [CLOSE, BEST, WEAK]
    ferries("--scope", "global", "config", "set", "rerank.always", "true")
    assert ferries.recall("ferry times", "--explain")[0]["reasons"][-1]["text"].count("reranker")


def test_an_endpoint_reranks(ferries, server, monkeypatch):
    def reply(_, body):
        scores = [each.count("port") for each in json.loads(body)["documents"]]
        results = [{"index": at, "relevance_score": score} for at, score in enumerate(scores)]
        return 200, {"results": results[::-1]}

    server.reply = reply
    monkeypatch.setenv("KENNING_RERANK_API_KEY", "made-up")
    for name, value in {"base_url": f"{server.url}/v1", "model": "m"}.items():
        ferries("--scope", "global", "config", "set", f"rerank.{name}", value)
    assert ferries.texts("ferry times") == [BEST, CLOSE, WEAK]
    assert ferries.texts("ferry times", "--rerank") == [CLOSE, BEST, WEAK]
    [(path, headers, body)] = server.requests
    assert (path, headers["Authorization"]) == ("/v1/rerank", "Bearer made-up")
    assert (json.loads(body)["query"], json.loads(body)["model"]) == ("ferry times", "m")


@pytest.mark.parametrize(
    "answer",
    [
        (401, {}),
        (200, b"<html>"),
        (200, []),
        (200, {"results": [{"index": 0}]}),
        *[
            (
                200,
                {"results": [{"index": at, "relevance_score": (at - 1) * huge} for at in range(3)]},
            )
            for huge in (1.7e308, 10**400)
        ],
    ],
)
def test_an_endpoint_that_fails_leaves_the_order(ferries, server, answer):
    server.reply = lambda *_: answer
    ferries("--scope", "global", "config", "set", "rerank.base_url", server.url)
    reply = ferries("recall", "ferry times", "--rerank")
    assert [item["text"] for item in reply["items"]] == [BEST, CLOSE, WEAK]
    assert server.url in reply["warnings"][0]


def test_an_endpoints_refusal_comes_with_its_reason_and_never_the_key(ferries, server, monkeypatch):
    monkeypatch.setenv("KENNING_RERANK_API_KEY", "made-up")
    server.reply = lambda *_: (400, {"error": {"message": "made-up must name\na model"}})
    ferries("--scope", "global", "config", "set", "rerank.base_url", server.url)
    [warning] = ferries("recall", "ferry times", "--rerank")["warnings"]
    assert "must name a model" in warning
    assert "made-up" not in warning


def test_a_card_that_cannot_be_written_leaves_the_old_one(project, tmp_path):
    folder = project("models", "pull", embedding_model(tmp_path / "tiny"))["model"]["path"]
    card = vector_access.model_cache().card("tiny", "embedding")
    with pytest.raises(TypeError):
        write_card(folder, card._replace(origin=object()))
    assert vector_access.model_cache().card("tiny", "embedding") == card


def test_a_folder_has_no_revision_to_choose(project, tmp_path):
    folder = embedding_model(tmp_path / "tiny")
    assert project.code("models", "pull", folder, "--revision", "v2") == "invalid_input"


def test_a_projects_settings_cannot_send_its_text_anywhere(ferries, server):
    (ferries.in_tree / "config.toml").write_text(
        f'[rerank]\nalways=true\nbase_url="{server.url}"\n'
    )
    ferries("recall", "ferry", "--rerank")
    assert server.requests == []
    assert ferries.code("config", "set", "rerank.always", "true") == "scope_not_supported"
