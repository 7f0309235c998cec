"""Two real servers on one PostgreSQL database, and clients that keep them busy."""

import json
import os
import subprocess
import sys
import threading
import time
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from unittest import mock

from kenning import Memory
from kenning.interfaces.client.connection import Connection
from kenning.workspace.caller import Caller

CLIENTS = 32
KENNING = [sys.executable, "-m", "kenning"]


class Node:
    """A server with a folder of its own."""

    def __init__(self, folder, database_url, program=KENNING):
        folder.mkdir()
        self._program = program
        home = {"HOME": str(folder.parent), "KENNING_HOME": str(folder.parent / "global")}
        self._options = {
            "cwd": folder,
            "env": {"PATH": os.environ["PATH"], "KENNING_DATABASE_URL": database_url} | home,
            "text": True,
        }
        self.url = ":0"
        self.process = None
        self.run("init")

    def run(self, *arguments):
        command = [*self._program, *arguments]
        return subprocess.run(command, check=True, capture_output=True, **self._options).stdout

    @contextmanager
    def memory(self):
        with mock.patch.dict(os.environ, self._options["env"], clear=True):
            yield Memory(Caller(str(self._options["cwd"])))

    def start(self):
        """On the port that it had before."""
        command = [*self._program, "serve", "--http", "--port", self.url.rpartition(":")[2]]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, **self._options)
        self.url = self.process.stdout.readline().split()[-1]

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.communicate()
        self.process = None


@contextmanager
def two_servers(folder, database_url, program=KENNING):
    """Gives the nodes, and a token that was made on the first."""
    nodes = [Node(folder / name, database_url, program) for name in ("one", "two")]
    made = nodes[0].run("token", "create", "load", "--access", "admin", "--json")
    token = json.loads(made)["secret"]
    try:
        for node in nodes:
            node.start()
        yield nodes, token
    finally:
        for node in nodes:
            node.kill()


class Load:
    """Each client remembers through one server, recalls through the other, and adds a task.

    Nothing but its request id keeps a task that is sent again from being added again.
    """

    def __init__(self, nodes, token, clients=CLIENTS):
        self._urls = [node.url for node in nodes]
        self._token = token
        self._clients = clients
        self._stop = threading.Event()
        self._pause = threading.Lock()
        #: The words that were written, once that was acknowledged.
        self.facts, self.tasks = [], []
        #: Those that a recall, begun after the acknowledgement, didn't find.
        self.unseen = []
        self.seconds = defaultdict(list)

    def __enter__(self):
        self._pool = ThreadPoolExecutor(self._clients)
        self._futures = [self._pool.submit(self._client, each) for each in range(self._clients)]
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._pool.shutdown()
        for future in self._futures:
            future.result()

    def paused(self):
        """Each client ends the round that it is in, and waits."""
        return self._pause

    def wait_for(self, writes):
        """Until so many more have been acknowledged, or a client has failed."""
        goal = len(self.facts) + len(self.tasks) + writes
        while len(self.facts) + len(self.tasks) < goal:
            for future in self._futures:
                if future.done():
                    future.result()
            time.sleep(0.1)

    def _client(self, number):
        urls = self._urls if number % 2 else self._urls[::-1]
        while not self._stop.is_set():
            with self._pause:
                pass
            word = f"w{uuid.uuid4().hex[:12]}"
            self._ask(urls, "remember", word, text=f"The job {word} runs nightly.")
            self.facts.append(word)
            items = self._ask(urls[::-1], "recall", None, query=word)["items"]
            if not any(word in item["text"] for item in items):
                self.unseen.append(word)
            if self._stop.is_set():
                return
            self._ask(urls, "task/add", f"task-{word}", title=word)
            self.tasks.append(word)

    def _ask(self, urls, route, key, **body):
        """Connected anew, as a command is, so that it returns to a server that has come back."""
        headers = {"Idempotency-Key": key} if key else {}
        started = time.perf_counter()
        with closing(Connection(",".join(urls), self._token, lock_timeout=120)) as connection:
            result = connection.post(f"/v1/{route}", body, headers).result
        self.seconds[route].append(time.perf_counter() - started)
        return result
