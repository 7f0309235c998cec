"""The index and the vectors are memory-mapped, and a reader of a file that shrinks gets SIGBUS."""

import os
import sys
from contextlib import ExitStack

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="a mapped file can't shrink there")

COMMANDS = [
    ("remember", "A heron ate the otter's fish"),
    ("erase", "--text", "nests in May", "--yes"),
    ("maintenance", "reindex"),
    ("doctor", "--repair"),
    ("gc",),
    ("restore", "saved.zip", "--replace"),
]


@pytest.mark.sqlite
@pytest.mark.parametrize("has_vectors", [False, True])
def test_no_command_changes_bytes_that_a_server_may_have_mapped(project, tmp_path, has_vectors):
    project.add("birds.md", "The heron nests in May.\n")
    if has_vectors:
        from tests.support.tiny_models import embedding_model  # which skips without the extra

        project("models", "pull", embedding_model(tmp_path / "tiny"))
    project("backup", "saved.zip")
    with ExitStack() as stack:
        held = []
        for command in COMMANDS:
            assert project.recall("heron")
            if has_vectors:
                project("embed")
                assert list(project.store.glob("vectors/*/rows"))
            for path in [*project.store.glob("index/*/*"), *project.store.glob("vectors/*/*")]:
                if path.suffix != ".lock":
                    held.append((stack.enter_context(path.open("rb")), path.read_bytes()))
            project(*command)
            assert held
            for file, content in held:
                assert os.pread(file.fileno(), len(content), 0) == content, (command, file.name)
