"""A server watches a large folder, and scans it only if a page may have come or gone."""

import os
import threading
import time
from functools import partial

import pytest
import watchfiles

from kenning.interfaces import folder_watcher
from kenning.mirrors import folder
from kenning.store import pages
from kenning.workspace.caller import Caller


class Reader:
    def __init__(self, project, monkeypatch):
        self.watcher, self.caller, self.scans = (
            folder_watcher.Watcher(),
            Caller(str(project.root)),
            0,
        )
        scan = folder.scan_adopted

        def counted(*arguments):
            self.scans += 1
            return scan(*arguments)

        monkeypatch.setattr(folder, "scan_adopted", counted)

    def pages(self):
        with self.watcher.workspace(self.caller, only_reads=True) as workspace:
            return dict(pages.contents(workspace.view, pages.all_keys(workspace.view)))

    def wait_until(self, holds):
        deadline = time.monotonic() + 30
        while not holds():
            assert time.monotonic() < deadline, self.pages()
            time.sleep(0.02)

    def is_quiet(self):
        before = self.scans
        self.pages()
        return self.scans == before


@pytest.fixture
def reader(bare, monkeypatch):
    monkeypatch.setattr(folder_watcher, "_LARGE_FOLDER", 2)
    stop, threads = threading.Event(), set(threading.enumerate())
    monkeypatch.setattr(watchfiles, "watch", partial(watchfiles.watch, stop_event=stop))
    bare.write("a.md", "one")
    bare.write("sea/b.md", "two")
    bare("init", "--pages", ".")
    reader = Reader(bare, monkeypatch)
    reader.wait_until(reader.is_quiet)
    reader.scans = 0
    yield reader
    stop.set()
    with reader.watcher.workspace(reader.caller, only_reads=False):
        pass  # a write closes what was kept
    for thread in set(threading.enumerate()) - threads:
        thread.join()


def test_a_save_is_absorbed_without_a_scan(bare, reader):
    bare.write("main.py", "pass")
    bare.write("a.md.tmp", "saved")
    os.replace(bare.root / "a.md.tmp", bare.root / "a.md")
    reader.wait_until(lambda: reader.pages() == {"a": b"saved", "sea/b": b"two"})
    assert reader.scans == 0


def test_pages_that_come_and_go_are_noticed(bare, reader, tmp_path):
    for step, keys in (
        (lambda: os.rename(bare.root / "sea", tmp_path / "away"), {"a"}),
        (lambda: os.rename(tmp_path / "away", bare.root / "lake"), {"a", "lake/b"}),
        (lambda: bare.write("c.md", "three"), {"a", "lake/b", "c"}),
        (lambda: bare.write(".gitignore", "c.md"), {"a", "lake/b"}),
        (lambda: os.remove(bare.root / "a.md"), {"lake/b"}),
    ):
        step()
        reader.wait_until(lambda keys=keys: set(reader.pages()) == keys)
