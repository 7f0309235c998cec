"""A server leaves its store open between reads, and still sees all that happens to it."""

import shutil

import pytest

from kenning.interfaces.folder_watcher import Watcher
from kenning.recall.recall import recall
from kenning.workspace.caller import Caller


@pytest.fixture
def read(project):
    watcher = Watcher()
    caller = Caller(str(project.root))

    def read():
        with watcher.workspace(caller, only_reads=True) as workspace:
            return [item.text for item in recall(workspace, "heron").items], workspace.database

    project.remember("The heron nests in May")
    read(), read()
    yield read
    with watcher.workspace(caller, only_reads=False):
        pass  # a write closes what was kept


def test_an_unchanged_store_is_not_opened_again(read):
    assert read()[1] is read()[1]


def test_the_next_read_sees_a_commit_and_an_erasure(project, read):
    project.remember("A heron ate the otter's fish")
    assert len(read()[0]) == 2
    project("erase", "--text", "heron nests", "--yes")
    assert read()[0] == ["A heron ate the otter's fish"]


def test_an_index_that_is_cut_short_meanwhile_is_rebuilt(project, read):
    for path in project.store.glob("index/*/*.idx"):
        # Cutting the mapped file itself races with tantivy's first reload, and could kill pytest.
        path.unlink()
        path.write_bytes(b"")
    assert read()[0] == ["The heron nests in May"]


def test_a_store_that_is_made_anew_meanwhile_is_the_one_that_is_read(project, read):
    shutil.rmtree(project.store)
    project("init")
    project.remember("This heron is another")
    assert "This heron is another" in read()[0]
