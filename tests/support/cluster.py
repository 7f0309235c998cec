"""A throwaway PostgreSQL server on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing
from glob import glob
from pathlib import Path

from kenning.store.schema import open_shared


def programs():
    """The folder of PostgreSQL's programs, which Debian keeps off the PATH."""
    found = [*sorted(glob("/usr/lib/postgresql/*/bin/initdb")), shutil.which("initdb")]
    return next((Path(each).parent for each in reversed(found) if each), None)


class Cluster:
    def __init__(self, *, fsync=False):
        self.folder = Path(tempfile.mkdtemp(prefix="kenning-postgres-"))
        # It refuses to run as root.
        self._user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self.folder, self._user)
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        self.url = f"postgresql://kenning@127.0.0.1:{self.port}/postgres"
        self._options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync={fsync}"

    def __enter__(self):
        self._run("initdb", "--no-sync", "--auth=trust", "--encoding=UTF8", "--username=kenning")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "-o", self._options)

    def crash(self):
        """Stop without a checkpoint, so that the next start has to recover."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def _run(self, program, *arguments):
        command = [programs() / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self._user, cwd=self.folder, check=True, capture_output=True)


class Schemas:
    """Lends each folder an empty store. Emptying one is far quicker than making one."""

    def __init__(self, cluster):
        self._cluster = cluster
        self._lent = {}

    def url_for(self, folder):
        url = f"{self._cluster.url}?schema=lent_{len(self._lent)}"
        return self._lent.setdefault(folder, url)

    def take_back(self):
        while self._lent:
            with closing(open_shared(self._lent.popitem()[1], create=True)) as database:
                database.rows(
                    "; ".join(f"DELETE FROM {each}" for each in reversed(database.tables()))
                )
