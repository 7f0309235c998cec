"""Three clones edit and sync in random order. They converge, and no acknowledged write is lost."""

import os
import random

import pytest

from tests.support.team import every_object

pytestmark = [
    pytest.mark.filterwarnings("ignore::kenning.memory.KenningWarning"),
    pytest.mark.usefixtures("index_on_demand"),
]

SEEDS = range(int(os.environ.get("CONVERGENCE_SEEDS", "2")))
STEPS = 70


class Trial:
    """Every write has a word of its own. Only a clone that can see a word may do away with it."""

    def __init__(self, team, seed):
        self.random = random.Random(seed)
        self.clones = [team.join(name) for name in ("one", "two", "three")]
        self.written, self.given_up, self.erased = set(), set(), set()

    def word(self):
        self.written.add(word := f"word{len(self.written):03}x")
        return word

    def give_up(self, text):
        self.given_up.update(word for word in self.written if word in text)

    def pick(self, items):
        return self.random.choice(items) if items else None

    def a_fact(self, clone):
        facts = clone.memory.fact_list(status="active").facts
        return self.pick(sorted(facts, key=lambda fact: fact.statement)[:3])

    def append(self, clone):
        slug = self.random.choice("ab")
        clone.memory.page_put(slug, body=f"{clone.pages().get(slug, '')}{self.word()}\n")

    def remove(self, clone):
        if slug := self.pick(sorted(clone.pages())):
            self.give_up(clone.pages()[slug])
            clone.memory.page_remove(slug)

    def rename(self, clone):
        pages, new = sorted(clone.pages()), self.random.choice("abc")
        if (old := self.pick(pages)) and new not in pages:
            clone.memory.rename(f"concepts/{old}", f"concepts/{new}")

    def remember(self, clone):
        clone.memory.share([clone.memory.remember(self.word()).fact.id])

    def correct(self, clone):
        if fact := self.a_fact(clone):
            self.give_up(fact.statement)
            clone.memory.share([clone.memory.remember(self.word(), replaces=fact.id).fact.id])

    def forget(self, clone):
        if fact := self.a_fact(clone):
            self.give_up(fact.statement)
            clone.memory.forget(fact.id)

    def erase(self, clone):
        if not self.erased and (fact := self.a_fact(clone)):
            self.give_up(fact.statement)
            self.erased.add(fact.id)
            clone.memory.erase(fact.id, yes=True)

    def decide(self, clone):
        proposals = sorted(clone.memory.inbox_list().proposals, key=words_in)
        if (proposal := self.pick(proposals)) is None:
            return
        if self.random.random() < 0.3:
            self.give_up(words_in(proposal))
            clone.memory.inbox_reject([proposal.id])
            return
        detail = clone.memory.inbox_show(proposal.id)
        self.give_up(" ".join(fact.statement for fact in detail.conflicts))
        self.give_up(" ".join(x for x in (detail.diff or "").split("\n") if x.startswith("-")))
        clone.memory.inbox_accept([proposal.id])

    def publish(self, clone):
        clone.memory.publish()

    def sync(self, clone):
        reply = clone.memory.sync()
        assert (reply.refused, reply.kept_back) == ([], [])
        return reply

    def step(self):
        weights = {self.append: 5, self.remove: 1, self.remember: 2, self.correct: 4}
        weights |= {self.forget: 1, self.erase: 0.3, self.decide: 2, self.publish: 1, self.sync: 7}
        weights |= {self.rename: 2}
        [act] = self.random.choices(list(weights), list(weights.values()))
        act(self.random.choice(self.clones))


def words_in(proposal):
    return proposal.plan.text if proposal.plan else proposal.statement


def state_of(clone):
    facts = clone.memory.fact_list(status="active").facts
    return clone.pages(), sorted((each.id, each.statement, each.kind) for each in facts)


@pytest.mark.parametrize("seed", SEEDS)
def test_three_clones_converge(team, seed):
    trial = Trial(team, seed)
    for _ in range(STEPS):
        trial.step()
    for clone in trial.clones * 2:
        trial.sync(clone)

    for clone in trial.clones:
        reply = trial.sync(clone)
        assert (reply.sent, reply.received, reply.pushed) == ([], [], False)
    first, *others = map(state_of, trial.clones)
    assert others == [first, first]
    waiting = [words_in(each) for one in trial.clones for each in one.memory.inbox_list().proposals]
    assert {
        word for word in trial.written - trial.given_up if word not in f"{first}{waiting}"
    } == set()
    for clone in trial.clones:
        assert not trial.erased & {each.id for each in clone.memory.fact_list().facts}
        objects = every_object(clone.root)
        assert not any(f"{id}.md".encode() in objects for id in trial.erased)
