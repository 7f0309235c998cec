"""The quick named tuple must be as good as the standard one."""

import copy
import pickle
import typing

import pytest

from kenning.model import records


class Standard(typing.NamedTuple):
    id: int
    name: str = "heron"


class Quick(records.NamedTuple):
    id: int
    name: str = "heron"


@pytest.mark.parametrize(("kind", "uses"), [(Standard, 0), (Quick, 0), (Quick, 200)])
def test_both_kinds_behave_alike_however_much_they_are_used(kind, uses):
    assert [kind(number).id for number in range(uses)] == list(range(uses))
    made = kind(1)
    assert made == kind(1, "heron") == kind(name="heron", id=1) == kind._make([1, "heron"])
    assert (made.id, made.name, made._asdict()) == (1, "heron", {"id": 1, "name": "heron"})
    assert (kind._fields, kind._field_defaults) == (("id", "name"), {"name": "heron"})
    assert repr(made._replace(id=2)) == f"{kind.__name__}(id=2, name='heron')"
    assert pickle.loads(pickle.dumps(made)) == copy.deepcopy(made) == made
    with pytest.raises(AttributeError):
        made.id = 2
    for misuse in (kind, lambda: kind(1, 2, 3), lambda: kind(1, id=1), lambda: made._replace(x=1)):
        with pytest.raises((TypeError, ValueError)):
            misuse()


def test_a_quick_literal_reads_like_the_standard_one():
    colour = records.Literal["red", "green"]
    assert (typing.get_origin(colour), typing.get_args(colour)) == (
        typing.Literal,
        ("red", "green"),
    )
    assert typing.get_args(records.Literal["red"]) == ("red",)
    assert typing.get_args(colour | None) == (colour, type(None))
