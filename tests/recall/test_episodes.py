"""Cutting conversations into pieces of work."""

import pytest

from kenning.model.conversation import Turn
from kenning.recall.episodes import cut_into_episodes
from kenning.text.narration import is_narration
from kenning.text.terms import query_terms, terms_among, terms_of

COMMIT = ("tool", '$ git commit -m "Cap the backoff"')
BACKOFF = [
    ("user", "The uploader hammers the gateway. Cap its backoff."),
    ("assistant", "Let me start by reading the files."),
    ("tool", "Edited net/retry.py", {"files": ["net/retry.py"]}),
    ("assistant", "The backoff is now capped at 30 seconds, under the gateway's idle limit."),
]
SIDEBAR = [("user", "The sidebar icons are blurry on retina screens."), ("assistant", "Sharp.")]


def episodes(*rows):
    turns = [
        Turn(str(line), role, text, line, **{"ts": "2026-03-02T10:00:00Z", **(more or [{}])[0]})
        for line, (role, text, *more) in enumerate(rows, 1)
    ]
    return list(cut_into_episodes((None, turn) for turn in turns))


@pytest.mark.parametrize(
    "asked",
    ["die tie lying skies", "retry policies cafe", "max retries backoff", "noverify 東京 c++ 429"],
)
def test_picking_terms_out_of_a_text_agrees_with_analysing_all_of_it(asked):
    text = "dying, tying sky. (Retried) policy café maxRetries back_off --no-verify 東京 C++ 429"
    terms = query_terms(asked)
    assert terms_among(terms, text) == set(terms) & set(terms_of(text)) != set()
    assert terms_among(terms, "dig the reeds") == set()


def test_an_episode_has_a_title_a_request_an_outcome_files_and_commits():
    [episode] = episodes(*BACKOFF, ("user", "commit this"), COMMIT, ("assistant", "Committed."))
    assert episode.title == episode.request[1].text == BACKOFF[0][1]
    assert episode.outcome[1].text == BACKOFF[3][1]
    assert episode.files == ["net/retry.py"]
    assert [turn.line for _, turn in episode.commit_commands] == [6]
    assert [turn.line for _, turn in episode.dialogue] == [1, 4, 5, 7]


@pytest.mark.parametrize(
    ("between", "change"),
    [([COMMIT], {}), ([], {"ts": "2026-03-03T09:00:00Z"})],
    ids=["commit", "pause"],
)
def test_a_new_subject_after_closed_work_starts_an_episode(between, change):
    found = episodes(*BACKOFF, *between, (*SIDEBAR[0], change), SIDEBAR[1])
    assert [episode.title for episode in found] == [BACKOFF[0][1], SIDEBAR[0][1]]


@pytest.mark.parametrize(
    "words",
    ["push it and open a PR", "Cap the uploader's backoff at 20", "No, keep sidebar icons as SVG"],
)
def test_a_follow_up_stays_in_its_episode(words):
    assert len(episodes(*BACKOFF, COMMIT, ("assistant", "Committed."), ("user", words))) == 1


def test_a_short_discussion_is_never_cut():
    assert len(episodes(*BACKOFF, *SIDEBAR)) == 1


def test_a_plan_gives_its_heading_and_each_commit_stands_alone():
    plan = ("assistant", "Approved plan:\n\n# Plan: One log for each worktree\n\nBecause…")
    assert episodes(plan, ("user", "commit"))[0].title == "One log for each worktree"
    commits = episodes(("commit", "Cap the backoff\n\nWhy."), ("commit", "Cap it lower"))
    assert [episode.title for episode in commits] == ["Cap the backoff", "Cap it lower"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("All 12 tests pass. Now let me run the linter:", True),
        ("I’m checking whether the release workflow still points at the old tag.", True),
        ("I'll keep the lock, because two hooks can write the same file at once.", False),
        ("The converter drops the new field on every save, so it is always blank.", False),
        ("変換処理が保存のたびに新しいフィールドを落としています。", False),
    ],
)
def test_narration_announces_steps_and_a_finding_does_not(text, expected):
    assert is_narration(text) is expected


def test_many_matching_files_leave_room_for_the_reason(project):
    for number in range(70):
        project.write(f"src/retry_limit_{number}.py", f"RETRY_LIMIT_{number} = {number * 7}\n")
    reason = "We keep the retry limit low since the gateway bans clients after eight attempts."
    project.write("chat.jsonl", f'{{"id": "1", "role": "user", "text": "{reason}"}}\n')
    project("add", "src", "chat.jsonl")
    assert reason in project.texts("why that retry limit", "--limit", "5")
