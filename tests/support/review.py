"""A window with a maker and a judge, for the tests of windows."""

import pytest

from kenning import KenningError
from kenning.store import windows
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

REGIONS = {
    "brief": "reference",
    "rubric": "reference",
    "out": "durable",
    "log": "episodic",
    "maker.pad": "scratchpad",
    "judge.pad": "scratchpad",
}


class Review:
    def __init__(self, project, name="review", **limits):
        self.project = project
        self.name = name
        self.handles = {"host": project.memory.window_create(name, **limits).handle}
        for region, type in REGIONS.items():
            self.host.window_region_create(region, region_type=type)
        self.host.window_region_write("brief", "Say when herons nest.")
        self.host.window_region_write("rubric", "It names a month.")
        self.host.window_criterion_pin("rubric")

    def __getattr__(self, role):
        return self.project.memory.using(handle=self.handles[role])

    def bind(self, role, region=None, **options):
        if region is None:
            region = f"{role}.pad"
            if region not in REGIONS:
                self.host.window_region_create(region, region_type="scratchpad")
        self.handles[role] = self.host.window_scope_bind(role, region, **options).handle
        return getattr(self, role)

    def staff(self, maker=(), judge=()):
        own = {"reads": ["brief"], "exposes": ["out"], "criterion_id": "rubric"}
        self.bind("maker", **own | dict(maker))
        self.bind("judge", **{"reads": ["out", "rubric"]} | dict(judge))
        return self

    def seal(self):
        self.host.window_seal()
        return self

    def judged(self, text="Herons nest in March.", verdict="pass"):
        self.maker.window_region_write("out", text, mode="replace")
        self.judge.window_render()
        return self.judge.window_verdict_submit("maker", verdict, reason="As the rubric says.")

    def refusal(self, act, *arguments, **options):
        """The error of an act that must be refused with a hint, be recorded and change nothing."""
        with Workspace(Caller(str(self.project.root))) as workspace:
            view = workspace.live
            window = windows.named(view, self.name)
            before = [window, *windows.parts_of(view, window.id)]
            seq = windows.last_seq(view, window.id)
            with pytest.raises(KenningError) as raised:
                act(*arguments, **options)
            assert raised.value.hint
            [event] = windows.events(view, window.id, since=seq)
            assert event.error == raised.value.code
            assert [windows.named(view, self.name), *windows.parts_of(view, window.id)] == before
        return raised.value

    def code(self, act, *arguments, **options):
        return self.refusal(act, *arguments, **options).code

    def advice(self):
        return {(each.code, each.subject) for each in self.host.window_inspect().advisories}
