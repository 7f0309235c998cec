"""The stored form of turns. A source is known by its hash, so not a byte of that may change."""

import json

from hypothesis import given
from hypothesis import strategies as st

from kenning.model.conversation import Turn, read_turns, without_typed_marks, write_turns

TEXTS = st.text() | st.just('x", "is_typed": true}, {"id": \u2028')
TURNS = st.builds(
    Turn,
    id=TEXTS,
    role=TEXTS,
    text=TEXTS,
    line=st.integers() | st.none() | TEXTS,  # a teammate's file may hold anything
    ts=st.none() | TEXTS,
    exit_status=st.none() | st.integers(0, 1),
    files=st.none() | st.lists(TEXTS, max_size=2),
    has_failed=st.none() | st.booleans(),
    is_typed=st.sampled_from([None, True]),
    fates=st.none() | st.dictionaries(TEXTS, TEXTS, max_size=2),
)


@given(st.lists(TURNS, max_size=3))
def test_turns_are_written_as_json_lines(turns):
    rows = ({k: v for k, v in turn._asdict().items() if v is not None} for turn in turns)
    content = write_turns(turns)
    assert content == "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
    untyped = [turn._replace(is_typed=None) for turn in turns]
    assert list(read_turns(without_typed_marks(content))) == untyped
