"""`serve --http` on a project, from a thread, and a checkout elsewhere that uses it."""

import threading
from contextlib import contextmanager

import httpx

from kenning.interfaces.http.http_server import HttpServer, Listening
from kenning.interfaces.mcp.tool_sets import tools_in
from kenning.model.limits import MEBIBYTE


class Served:
    def __init__(self, project, server, http):
        self.project = project
        self.url = server.url
        self.http = http
        self.tokens = {
            access: project.memory.token_create(access, access=access).secret
            for access in ("read", "write", "admin")
        }

    def headers(self, access="admin"):
        return {"Authorization": f"Bearer {self.tokens[access]}"}

    def post(self, name, /, access="admin", headers=(), **body):
        path = "/v1/" + name.replace(" ", "/")
        return self.http.post(path, json=body, headers=self.headers(access) | dict(headers))

    def __call__(self, name, /, access="admin", headers=(), **body):
        """The result of a request that must succeed."""
        response = self.post(name, access, headers, **body)
        assert response.status_code == 200, response.text
        return response.json()["result"]

    def fault(self, name, /, access="admin", headers=(), **body):
        """The status and code of a request that must fail, and must change nothing."""
        before = self.project.memory.log(limit=1)
        response = self.post(name, access, headers, **body)
        assert self.project.memory.log(limit=1) == before
        return response.status_code, response.json()["error"]["code"]


@contextmanager
def running(project, **options):
    listening = Listening("127.0.0.1", 0, MEBIBYTE)._replace(**options)
    server = HttpServer(str(project.root), tools_in("all"), listening)
    thread = threading.Thread(target=server.run, args=[[server.socket]])
    thread.start()
    try:
        yield server
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def serving(project):
    with (
        running(project) as server,
        httpx.Client(base_url=server.url, trust_env=False, verify=False, timeout=60) as http,
    ):
        yield Served(project, server, http)
