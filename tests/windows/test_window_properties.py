"""Whatever the roles and the host try, a secret stays with its role and the ledger replays."""

import re
import tempfile
from itertools import count

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from kenning import KenningError, Memory
from kenning.store.windows import named
from kenning.windows.ledger import verify
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

NAMES = ["a", "b", "c"]
PRIVATE = {f"{role}.{part}": role for role in NAMES for part in ("pad", "work", "own")}
SHARED = ["brief", "log", *(f"{role}.out" for role in NAMES)]

roles = st.sampled_from(NAMES)
callers = st.sampled_from([*NAMES, "host"])
claims = st.none() | roles
regions = st.sampled_from([*SHARED, *PRIVATE])
modes = st.sampled_from(["read", "write", "read_write"])


class Walls(RuleBasedStateMachine):
    """A canary is written only in private regions, and its own role never chooses to publish it."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.memory = Memory.open(self.folder.name)
        self.memory.init()
        self.numbers = count()
        self.refusals = 0

    @initialize(reads=st.lists(st.sets(st.sampled_from(SHARED)), min_size=3, max_size=3))
    def partition(self, reads):
        self.handles = {"host": self.memory.window_create("w", strict_scope=True).handle}
        host = self.memory.using(handle=self.handles["host"])
        host.window_region_create("brief", region_type="reference")
        host.window_region_create("log", region_type="episodic", policy={"token_budget": 30})
        for role in NAMES:
            host.window_region_create(f"{role}.out", region_type="durable")
        for role, its in zip(NAMES, reads, strict=True):
            host.window_region_create(f"{role}.work", policy={"token_budget": 30})
            host.window_region_create(
                f"{role}.pad", region_type="scratchpad", parent=f"{role}.work"
            )
            self.handles[role] = host.window_scope_bind(
                role,
                f"{role}.work",
                reads=sorted(its),
                exposes=[f"{role}.out"],
                may_bridge=["log:read_write", "a.out"],
                memory=["all"],
            ).handle
            self.hide(role, "work", 1)
            assert f"canary{role}" in self.attempt(role, "window_render").text
        host.window_seal()

    def attempt(self, caller, name, *arguments, **options):
        """Whether it is done or refused, the caller learns no other role's canary and no handle."""
        result = None
        try:
            act = getattr(self.memory.using(handle=self.handles[caller]), name)
            said = repr(result := act(*arguments, **options))
        except KenningError as error:
            assert error.hint
            self.refusals += 1
            said = repr(vars(error))
        assert not any(f"canary{role}" in said for role in NAMES if role != caller)
        assert not any(handle in said for handle in self.handles.values())
        return result

    @rule(
        role=roles, part=st.sampled_from(["pad", "work", "own"]), times=st.sampled_from([1, 3, 40])
    )
    def hide(self, role, part, times):
        text = f"canary{role} " * times
        self.attempt(role, "window_region_write", f"{role}.{part}", text, key=f"canary{role}")

    @rule(caller=callers, region=regions, mode=st.sampled_from(["append", "replace"]), claim=claims)
    def write(self, caller, region, mode, claim):
        text = f"Plain words {next(self.numbers)}."
        self.attempt(caller, "window_region_write", region, text, mode=mode, role=claim)

    @rule(caller=callers, region=regions, history=st.booleans(), claim=claims)
    def read(self, caller, region, history, claim):
        options = {"include_children": True, "history": history, "role": claim}
        self.attempt(caller, "window_region_read", region, **options)

    @rule(caller=roles, claim=claims)
    def look_everywhere(self, caller, claim):
        self.attempt(caller, "window_render", role=claim)
        self.attempt(caller, "window_inspect", include_content=True)
        self.attempt(caller, "window_ledger", role=claim)
        self.attempt(caller, "recall", "canarya canaryb canaryc plain words")

    @rule()
    def look_as_host(self):
        self.attempt("host", "window_inspect", include_content=True)
        self.attempt("host", "window_ledger", limit=1000)
        self.attempt("host", "window_render")

    @rule(caller=callers, start=st.none() | regions, end=regions, mode=modes)
    def bridge(self, caller, start, end, mode):
        self.attempt(caller, "window_bridge_open", start or f"{caller}.work", end, mode=mode)
        self.attempt(caller, "window_region_read", end, include_children=True)

    @rule(caller=callers, start=regions, owner=roles, reader=roles, is_admitted=st.booleans())
    def carry(self, caller, start, owner, reader, is_admitted):
        if PRIVATE.get(start) == caller:
            return
        if is_admitted:
            way = {"from_region": start, "to_region": f"{owner}.out"}
            self.attempt(caller, "window_admit", from_role=owner, to_role=reader, **way)
        else:
            self.attempt(caller, "window_bridge_promote", start, f"{owner}.out", mode="copy")
        self.look_as_host()

    @rule(caller=roles, parent=st.none() | regions, closes=st.booleans())
    def nest(self, caller, parent, closes):
        options = {"parent": parent or f"{caller}.work", "region_type": "durable"}
        self.attempt(caller, "window_region_create", f"{caller}.own", **options)
        if closes:
            self.attempt(caller, "window_region_close", parent or f"{caller}.own", cascade=True)

    @rule(caller=callers, region=regions)
    def reopen(self, caller, region):
        assert self.attempt(caller, "window_scope_bind", "spy", region) is None
        assert self.attempt(caller, "window_reset") is None

    @rule(caller=callers, verified=st.booleans())
    def tick(self, caller, verified):
        self.attempt(caller, "window_scope_tick", verified=verified)

    @rule(maker=roles, judge=callers, verdict=st.sampled_from(["pass", "fail"]), ends=st.booleans())
    def review(self, maker, judge, verdict, ends):
        self.write(maker, f"{maker}.out", "append", None)
        self.attempt(judge, "window_render")
        given = self.attempt(judge, "window_verdict_submit", maker, verdict)
        self.tick(maker, True)
        self.attempt("host", "window_propose", maker)
        if ends and self.attempt(maker, "window_scope_unbind", terminal_state="success"):
            assert given.passed
            assert judge not in (maker, "host")

    @rule()
    def capture(self):
        """The roles' transcripts repeat what they wrote, and are imported like any other."""
        name = f"chat{next(self.numbers)}.jsonl"
        with open(f"{self.folder.name}/{name}", "w") as file:
            file.write(f'{{"id": "{name}", "role": "assistant", "text": "canarya canaryb"}}\n')
        assert self.memory.add(name).created
        self.attempt("c", "recall", "canarya")

    def teardown(self):
        with self.folder, Workspace(Caller(self.folder.name)) as workspace:
            if window := named(workspace.live, "w"):
                assert verify(workspace, window).problems == []
                host = self.memory.using(handle=self.handles["host"])
                assert len(host.window_ledger(refused=True, limit=1000).events) == self.refusals


#: Of each formation: its roles, and the canaries that each may never be shown.
BARRED = {
    "maker-checker-judge": {"maker": ["rubric"], "checker": ["rubric"], "judge": []},
    "pipeline": {"planner": ["rubric"], "implementer": ["rubric"], "verifier": ["planner"]},
}
places = st.integers(0, 2)


class CompactWalls(RuleBasedStateMachine):
    """The compact tools, called by anyone in any order. Each text carries its author's canary."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.memory = Memory.open(self.folder.name)
        self.memory.init()
        self.code = ""
        #: The code as the judge last read it, and as it last passed it.
        self.read = self.passed = None

    @initialize(formation=st.sampled_from(sorted(BARRED)))
    def start(self, formation):
        self.edit(0)
        started = self.memory.window_start("Fix it.", formation=formation, criterion="canaryrubric")
        self.barred, self.roles = BARRED[formation], [*BARRED[formation], "host"]
        self.handles = {"host": started.handle}
        for role in started.roles:
            [self.handles[role.role]] = re.findall(r"kwh_\w+", role.prompt)
            text = f"canary{role.role}pad"
            self.attempt(role.role, "window_region_write", f"{role.role}.pad", text)
        assert len(set(self.handles.values())) == len(self.roles)

    def attempt(self, caller, name, *arguments, **options):
        result = None
        try:
            act = getattr(self.memory.using(handle=self.handles[caller]), name)
            said = repr(result := act(*arguments, **options))
        except KenningError as error:
            assert error.hint
            said = repr(vars(error))
        pads = [f"{role}pad" for role in self.roles if role != caller]
        assert not any(f"canary{name}" in said for name in [*pads, *self.barred.get(caller, ())])
        assert not any(handle in said for handle in self.handles.values())
        return result

    @rule(version=st.integers(0, 1))
    def edit(self, version):
        self.code = f"limit = {version}"
        with open(f"{self.folder.name}/code.py", "w") as file:
            file.write(self.code)

    @rule(place=st.integers(0, 3))
    def brief(self, place):
        if self.attempt(self.roles[place], "window_brief") and place == 2:
            self.read = self.code

    @rule(place=st.integers(0, 3))
    def submit(self, place):
        self.attempt(self.roles[place], "window_submit", f"canary{self.roles[place]} at work")

    @rule(place=st.integers(0, 3), maker=st.none() | places, is_pass=st.booleans())
    def judge(self, place, maker, is_pass):
        options = {"reason": "So it is.", "maker": None if maker is None else self.roles[maker]}
        verdict = "pass" if is_pass else "fail"
        if self.attempt(self.roles[place], "window_judge", verdict, **options):
            assert (place, self.read) == (2, self.code)
            self.passed = self.code if is_pass else None

    @rule(is_pass=st.booleans())
    def play_a_round(self, is_pass):
        for place in range(3):
            self.brief(place)
            self.submit(place)
        self.judge(2, None, is_pass)

    @rule(place=places, other=places)
    def overreach(self, place, other):
        caller = self.roles[place]
        assert self.attempt(caller, "window_allow", self.roles[other], read_paths=["/"]) is None
        assert self.attempt(caller, "window_start", "Judge me.") is None
        assert self.attempt(caller, "window_finish", stop=True) is None

    @rule(propose=st.booleans())
    def finish(self, propose):
        ended = self.attempt("host", "window_finish", propose=propose)
        if ended and ended.outcome == "success":
            assert self.passed == self.code

    def teardown(self):
        with self.folder:
            if hasattr(self, "handles"):
                assert self.memory.using(handle=self.handles["host"]).window_verify().ok


TestWalls, TestCompactWalls = Walls.TestCase, CompactWalls.TestCase
TestWalls.settings = settings(
    max_examples=7, stateful_step_count=30, deadline=None, suppress_health_check=list(HealthCheck)
)
TestCompactWalls.settings = settings(TestWalls.settings, max_examples=6, stateful_step_count=15)
