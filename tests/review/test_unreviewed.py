"""What waiting proposals are good for, and how the inbox orders and groups them."""

from collections import Counter

import pytest

from kenning.facts.consolidate import Consolidation, RuleExtractor
from kenning.model.extraction import Extracted, Finding
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.review.test_inbox import inbox, say


class Scored(RuleExtractor):
    """Finds the given statements, each with its confidence, in the turns that hold them."""

    def __init__(self, confidences, kind):
        self._confidences, self._kind = confidences, kind

    def extract(self, batch, *_):
        findings = [
            (turn, Finding(words, words, self._kind, confidence=confidence))
            for turn in batch
            for words, confidence in self._confidences.items()
            if turn.role == "user" and words in turn.text
        ]
        return Extracted(findings, Counter())


def extract(project, confidences, kind="decision"):
    project.aim()
    with Workspace(Caller(str(project.root))) as workspace:
        return Consolidation(workspace, Scored(confidences, kind)).run()


def hear(project, confidences, kind="decision", **options):
    say(project, *confidences, **options)
    return extract(project, confidences, kind)


@pytest.mark.parametrize(("confidence", "admitted"), [(0.3, 0), (0.95, 1), (None, 1)])
def test_auto_admits_nothing_that_its_extractor_is_unsure_of(project, confidence, admitted):
    project.person("config", "set", "admission.mode", "auto")
    result = hear(project, {"ok lets rename it to heron": confidence})
    assert (result.admitted, result.proposed) == (admitted, 1 - admitted)


def test_a_repeat_keeps_the_higher_confidence(project):
    for confidence in (0.4, 0.95, 0.5):
        hear(project, {"we should be using the strong types": confidence})
    [proposal] = inbox(project)
    assert (proposal["confidence"], len(proposal["citations"])) == (0.95, 3)
    assert project("doctor")["ok"]
