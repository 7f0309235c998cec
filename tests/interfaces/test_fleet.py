"""Two servers on one PostgreSQL, under load and through failures."""

import time
from contextlib import closing, suppress

import httpx
import pytest

from kenning.interfaces.client.connection import Connection
from kenning.model.errors import AccessError
from tests.support.fleet import CLIENTS, Load, two_servers


def ask(node, token, route, **body):
    with closing(Connection(node.url, token, lock_timeout=30)) as connection:
        return connection.post(f"/v1/{route}", body).result


def health(node):
    return httpx.get(f"{node.url}/health", trust_env=False, timeout=60).status_code


def holds(folder, text):
    for path in folder.rglob("*"):
        with suppress(OSError):  # a folder, or a file that has just been removed
            if text.encode() in path.read_bytes():
                return True
    return False


def test_no_acknowledged_write_is_lost_or_applied_twice(tmp_path, cluster):
    with two_servers(tmp_path, f"{cluster.url}?schema=fleet") as (nodes, token):
        with Load(nodes, token) as load:
            load.wait_for(2 * CLIENTS)
            nodes[0].kill()
            with load.paused():
                nodes[0].start()
            load.wait_for(CLIENTS)
            cluster.crash()
            try:
                assert health(nodes[1]) == 503
            finally:
                cluster.start()
            load.wait_for(CLIENTS)

        assert load.tasks
        assert load.unseen == []
        for node in nodes:
            assert health(node) == 200
            facts = ask(node, token, "fact/list")["facts"]
            assert sorted(each["statement"].split()[2] for each in facts) == sorted(load.facts)
            tasks = ask(node, token, "task/list")["tasks"]
            assert sorted(each["title"] for each in tasks) == sorted(load.tasks)
            found = ask(node, token, "recall", query="nightly job", budget=0)["items"]
            assert {each["id"] for each in found} >= {each["id"] for each in facts}

        [store] = tmp_path.glob("global/projects/two-*")
        assert holds(store, "runs nightly")
        ask(nodes[0], token, "erase", text="runs nightly", yes=True)
        deadline = time.monotonic() + 60
        while holds(store, "runs nightly"):  # although nobody asks that server anything
            assert time.monotonic() < deadline
            time.sleep(0.2)

        ask(nodes[0], token, "token/revoke", name="load")
        with pytest.raises(AccessError, match="revoked"):
            ask(nodes[1], token, "status")
