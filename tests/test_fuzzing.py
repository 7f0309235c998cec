"""The fuzz targets hold for their seeds, and for each input that once broke them."""

from importlib import import_module

import pytest

from tests.fuzzing import TARGETS
from tests.support import hosts

_HEADER, _, _PROMPT, *_POLLED, _, _, _ANSWER = hosts.older_codex()
_MOVE = hosts.codex_row("turn_context", cwd="/elsewhere")

FINDINGS = {
    "front_matter": [],
    "transcripts": [
        # An answer that was read later than its prompt had no time.
        hosts.lines([hosts.cursor()[0], hosts.cursor_row("assistant", "Done.")]).encode(),
        # Nor did it know that Codex had moved to another folder.
        hosts.lines([_HEADER, _MOVE, _PROMPT, _ANSWER]).encode(),
        # A poll that had its result went on standing for its command.
        hosts.lines([_HEADER, *_POLLED, *[_PROMPT] * 3, _POLLED[0], _POLLED[3]]).encode(),
    ],
    "queries": [
        b'1filter: {$key: "a\\0.md"}',
        b"2{filter: {}, update: {$set: {n: 1e99}}}",
    ],
    "block_edits": [],
}


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_holds(name, bare):
    bare.aim()
    module = import_module(f"tests.fuzzing.{name}")
    with module.target(bare.root) as check:
        for data in module.SEEDS + FINDINGS[name]:
            check(data)
