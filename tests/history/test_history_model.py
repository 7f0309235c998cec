"""Commits, drafts, rollback and undo, in any order, against a model made of dictionaries.

Set MODEL_EXAMPLES to search for longer than the suite does.
"""

import itertools
import os
import shutil
import warnings
from dataclasses import dataclass, field
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from kenning import Memory
from kenning.model.errors import KenningError

NAMES = st.sampled_from("abc")
PICK = st.integers(0, 5)


class State(NamedTuple):
    """A page or, without a name, a fact. Each write has a serial number of its own."""

    name: str | None
    word: str
    serial: int


@dataclass
class Operation:
    number: int
    #: Each entity's state before and after. None is absence.
    edits: dict
    #: Whether a bare `undo` would take it.
    is_deliberate: bool
    reversals: list = field(default_factory=list)

    @property
    def is_undone(self):
        return any(not each.is_undone for each in self.reversals)


@dataclass
class Layer:
    """Live data, or a draft."""

    memory: Memory
    name: str | None = None
    operations: list = field(default_factory=list)

    @property
    def touched(self):
        """Each entity as it was first seen, and as it is now."""
        net = {}
        for operation in self.operations:
            for id, (before, after) in operation.edits.items():
                net[id] = (net[id][0] if id in net else before, after)
        return net

    @property
    def edits(self):
        return {id: edit for id, edit in self.touched.items() if edit[0] != edit[1]}


def applied(states, edits):
    changed = states | {id: after for id, (_, after) in edits.items()}
    return {id: state for id, state in changed.items() if state}


def has_namesakes(states):
    names = [state.name for state in states.values() if state.name]
    return len(set(names)) < len(names)


def fits(states, edits):
    is_fresh = all(states.get(id) == before for id, (before, _) in edits.items())
    return is_fresh and not has_namesakes(applied(states, edits))


def inverse(operation):
    return {id: (after, before) for id, (before, after) in operation.edits.items()}


def one_of(choices, pick):
    """Small numbers pick the newest."""
    return choices[-1 - pick % len(choices)]


class Store(RuleBasedStateMachine):
    def __init__(self, project):
        super().__init__()
        self.project = project
        project.aim()
        self.live = Layer(Memory.open(project.root))
        self.live.memory.init()
        self.drafts = []
        #: Each committed draft's id, with its operation.
        self.published = []
        self.serials = itertools.count(1)

    def states(self, layer):
        return applied(applied({}, self.live.edits), layer.touched)

    def layer(self, pick):
        """Somewhere to write. A draft with two pages of one name is only fit to be discarded."""
        sound = [each for each in self.drafts if not has_namesakes(self.states(each))]
        return one_of([self.live, *sound], pick)

    def page(self, layer, name):
        found = (each for each in self.states(layer).items() if each[1].name == name)
        return next(found, (None, None))

    def fresh(self, name):
        serial = next(self.serials)
        return State(name, f"heron{serial}x", serial)

    def file(self, name):
        return self.project.page_file(f"concepts/{name}")

    def record(self, layer, edits, *, is_deliberate=True, reverses=None):
        operation = Operation(layer.memory.log(limit=1).operations[0].id, edits, is_deliberate)
        assert all(operation.number > each.number for each in layer.operations)
        layer.operations.append(operation)
        if reverses:
            reverses.reversals.append(operation)
        return operation

    def refused(self, call, *arguments):
        """The error's code. Nothing reaches the log."""
        before = self.live.memory.status().operations
        with pytest.raises(KenningError) as raised:
            call(*arguments)
        assert self.live.memory.status().operations == before
        return raised.value.code

    @initialize()
    def start(self):
        self.put(0, "a")
        self.begin()

    @rule(where=PICK, name=NAMES)
    def put(self, where, name):
        layer = self.layer(where)
        (id, old), new = self.page(layer, name), self.fresh(name)
        if old:
            layer.memory.page_show(name)
        layer.memory.page_put(name, body=f"{new.word}\n", summary="A bird.")
        self.record(layer, {id or new.serial: (old, new)})

    @rule(where=PICK, name=NAMES, new_name=NAMES)
    def rename_or_remove(self, where, name, new_name):
        layer = self.layer(where)
        id, old = self.page(layer, name)
        keys = f"concepts/{name}", f"concepts/{new_name}"
        if old and name == new_name:
            layer.memory.page_remove(name)
            self.record(layer, {id: (old, None)})
        elif old and not self.page(layer, new_name)[1]:
            layer.memory.rename(*keys)
            self.record(layer, {id: (old, self.fresh(new_name)._replace(word=old.word))})
        else:
            self.refused(layer.memory.rename, *keys)

    @rule(where=PICK)
    def remember(self, where):
        layer, new = self.layer(where), self.fresh(None)
        layer.memory.remember(new.word)
        self.record(layer, {new.serial: (None, new)})

    @rule(name=NAMES, deletes=st.booleans())
    def edit_the_file(self, name, deletes):
        (id, old), path = self.page(self.live, name), self.file(name)
        if old:
            new = None if deletes else self.fresh(name)
            if new:
                path.write_text(path.read_text().replace(old.word, new.word))
            else:
                path.unlink()
            self.record(self.live, {id: (old, new)}, is_deliberate=False)

    @precondition(lambda self: len(self.drafts) < 2)
    @rule()
    def begin(self):
        name = f"draft-{next(self.serials)}"
        self.live.memory.changeset_begin(name)
        self.drafts.append(Layer(self.live.memory.using(changeset=name), name))

    @precondition(lambda self: any(each.operations for each in self.drafts))
    @rule(which=PICK)
    def commit_or_else_discard(self, which):
        draft, memory = one_of(self.drafts, which), self.live.memory
        can_commit = bool(draft.operations) and fits(self.states(self.live), draft.touched)
        assert memory.changeset_show(draft.name).committable == can_commit
        if can_commit:
            id = memory.changeset_commit(draft.name).changeset_id
            operation = self.record(self.live, draft.edits, is_deliberate=bool(draft.edits))
            self.published.append((id, operation))
        else:
            code = self.refused(memory.changeset_commit, draft.name)
            assert code == ("changeset_conflict" if draft.operations else "changeset_empty")
            memory.changeset_discard(draft.name)
        self.drafts.remove(draft)

    @precondition(lambda self: self.published)
    @rule(which=PICK)
    def roll_back(self, which):
        (id, operation), roll_back = (
            one_of(self.published, which),
            self.live.memory.changeset_rollback,
        )
        if operation.is_undone:
            roll_back(id)  # which changes nothing, so a retry is safe
        elif fits(self.states(self.live), edits := inverse(operation)):
            roll_back(id)
            self.record(self.live, edits, is_deliberate=bool(edits), reverses=operation)
        else:
            assert self.refused(roll_back, id) == "changeset_rollback_conflict"

    @rule(where=PICK)
    def undo_the_last(self, where):
        layer = self.layer(where)
        standing = [each for each in layer.operations if each.is_deliberate and not each.is_undone]
        if standing:
            self.undo(layer, standing[-1], None)
        else:
            self.refused(layer.memory.undo)

    @rule(where=PICK, which=PICK)
    def undo_by_number(self, where, which):
        if (layer := self.layer(where)).operations:
            operation = one_of(layer.operations, which)
            self.undo(layer, operation, operation.number)

    def undo(self, layer, operation, number):
        edits = inverse(operation)
        if edits and not operation.is_undone and fits(self.states(layer), edits):
            assert layer.memory.undo(number).undone.id == operation.number
            self.record(layer, edits, is_deliberate=False, reverses=operation)
        else:
            self.refused(layer.memory.undo, number)

    @invariant()
    def reads_and_files_agree_with_the_model(self):
        words = " ".join(f"heron{serial}x" for serial in range(next(self.serials))[-48:])
        for layer in (self.live, *self.drafts):
            states = [each for each in self.states(layer).values() if each.word in words]
            items = layer.memory.recall(words, budget=0).items
            found = [(item.id if item.type == "page" else "", item.text.strip()) for item in items]
            assert sorted(found) == sorted((each.name or "", each.word) for each in states)
        files = {
            path.stem: path.read_text().split()[-1] for path in self.file("a").parent.glob("*")
        }
        pages = self.states(self.live).values()
        assert files == {each.name: each.word for each in pages if each.name}

    def teardown(self):
        is_sound = self.live.memory.doctor().ok
        shutil.rmtree(self.project.root)
        assert is_sound


def test_the_store_does_what_the_model_does(bare):
    folders = itertools.count()
    search = settings(
        max_examples=int(os.environ.get("MODEL_EXAMPLES", 6)),
        stateful_step_count=25,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    with warnings.catch_warnings(action="ignore"):
        run_state_machine_as_test(lambda: Store(bare.at(str(next(folders)))), settings=search)


def test_a_draft_cannot_link_to_a_page_that_only_its_own_undo_keeps_in_view(project):
    project.put("ferry", "It leaves at noon.")
    project("changeset", "begin", "draft")
    staging = ["--changeset", "draft"]
    project(*staging, "page", "put", "ferry", "--file", "-", stdin="It leaves at one.")
    project(*staging, "undo")
    project(*staging, "page", "put", "trip", "--file", "-", stdin="Take the [[ferry]].")
    assert project("changeset", "show", "draft")["committable"]
    project("page", "remove", "ferry")
    assert project.code("changeset", "commit", "draft") == "changeset_conflict"
