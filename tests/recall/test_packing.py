"""What recall does with its budget."""

import pytest

from kenning.text.tokens import count_tokens

NOTE = (
    "The staging database listens on port 5432. It is restored from the nightly backup every"
    " Monday morning, and whoever is on call checks that the restore has finished before the"
    " team arrives and starts to run the slow integration suite against it."
)


def chat(project, name, *turns):
    rows = [
        {"id": f"{name}{number}", "role": "user", "speaker": who, "text": text, "ts": "2024-03-01"}
        for number, (who, text) in enumerate(turns)
    ]
    project("add", project.write_rows(f"{name}.jsonl", rows))


def filler(seed, words):
    return " ".join(f"w{seed}x{number}" for number in range(words))


@pytest.mark.parametrize(
    ("old", "new", "count"),
    [
        ("slow", "long", 1),
        ("against it.", "against it.\n\n(copied)", 1),
        ("5432", "6543", 2),
        ("is restored", "is not restored", 2),
        ("The staging", "> A staging", 1),
    ],
)
def test_a_near_duplicate_goes_unless_it_differs_where_it_matters(project, old, new, count):
    project.add("a.md", NOTE)
    project.add("b.md", NOTE.replace(old, new))
    assert len(project.recall("staging database port")) == count


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Migrate before you deploy", "Migrate after you deploy"),
        ("Deploy 3 workers and 5 queues", "Deploy 5 workers and 3 queues"),
        ("if deploy.tries < limit:", "if deploy.tries <= limit:"),
    ],
)
def test_a_small_word_an_order_or_a_comparison_makes_a_difference(project, one, other):
    project.add("a.md", f"{NOTE}\n{one}")
    project.add("b.md", f"{NOTE}\n{other}")
    assert len(project.recall("deploy")) == 2


def test_two_people_may_say_the_same(project):
    chat(project, "a", ("Ada", NOTE), ("Bo", NOTE), ("Ada", NOTE))
    assert sorted(item["author"] for item in project.recall("staging")) == ["Ada", "Bo"]


def test_adjacent_turns_share_a_label_in_the_order_that_they_were_said(project):
    chat(project, "a", ("Ada", "Which one?"), ("Bo", "The heron.\nAda: I agree"))
    assert project.texts("heron") == ["The heron.\nAda: I agree", "Which one?"]
    assert project.run("recall", "heron").out.splitlines()[1:-1] == [
        "[a.jsonl:1-2 | 2024-03-01]",
        "```",
        "Ada: Which one?",
        "Bo: The heron.",
        "  Ada: I agree",
        "```",
    ]


def test_the_pieces_of_a_long_turn_are_in_the_order_that_they_were_said(project):
    steps = [f"Step{n} {filler(n, 130)}{' heron' * (n + 1)}" for n in range(3)]
    chat(project, "a", ("Ada", "\n\n".join(steps)))
    assert [item["piece"] for item in project.recall("heron", "--budget", 0)] != [1, 2, 3]
    text = project.run("recall", "heron", "--budget", 0).out
    assert text.index("Step0") < text.index("Step1") < text.index("Step2")


@pytest.mark.parametrize("budget", range(60, 600, 45))
def test_the_budget_holds_as_turns_join(project, budget):
    said = [(f"P{n % 3}", "heron " * (n % 4) + filler(n, n * 7 % 30)) for n in range(1, 30)]
    chat(project, "a", *said)
    reply = project("recall", "heron", "--budget", budget)
    text = project.run("recall", "heron", "--budget", budget).out
    assert 0 < count_tokens(text) == reply["tokens"] <= budget
    assert all(item["text"] in text for item in reply["items"])


def test_long_passages_are_cut_so_that_others_have_room(project):
    for number in range(8):
        project.write(f"d/{number}.md", f"{filler(number, 80)} heron {filler(-number, 80)}")
    project("add", "d")
    texts = project.texts("heron", "--budget", 1000)
    assert len(texts) >= 5
    assert all("heron" in text and "…" in text for text in texts)


def test_a_fact_that_does_not_fit_leaves_the_room_to_passages(project):
    project.remember(f"heron heron heron {filler(1, 150)}")
    project.add("a.md", f"{filler(2, 70)} heron {filler(3, 70)}")
    assert project.recall("heron", "--budget", 0)[0]["type"] == "fact"
    [text] = project.texts("heron", "--budget", 400)
    assert "heron" in text


def test_a_cut_finds_a_name_inside_a_long_call(project):
    call = "self._connection_pool.acquire_timeout(seconds)"
    project.add("a.txt", f"{filler(1, 100)} {call} {filler(2, 40)}")
    [text] = project.texts("acquire", "--budget", 120)
    assert "acquire_timeout" in text


def test_code_is_cut_between_its_lines(project):
    lines = [f"    total_{n} = add(left, {'heron' if n == 20 else n})" for n in range(32)]
    project.add("a.py", "\n".join(["def f():", *lines, ""]))
    [text] = project.texts("heron", "--budget", 200)
    first, *shown, last = text.splitlines()
    assert first == last == "…"
    assert lines[20] in shown
    assert set(shown) <= set(lines)


def test_a_long_passage_stays_whole_if_there_is_room(project):
    text = f"{filler(1, 60)} heron {filler(2, 60)}"
    project.add("a.md", text)
    assert project.texts("heron", "--budget", 1000) == [text]


@pytest.mark.parametrize("cite", [("--cite", "a.jsonl:1"), ()])
def test_the_current_fact_comes_before_the_talk_that_it_replaced(project, cite):
    chat(project, "a", ("Ada", "We deploy the shop with Heroku, always"))
    old = project.remember("We deploy the shop with Heroku", *cite)
    between = project.remember("The shop runs on Render", "--replaces", old["id"])
    new = project.remember("Everything is hosted on Fly", "--replaces", between["id"])
    fact, talk = project.recall("does Ada deploy with Heroku")
    assert (fact["id"], talk["replaced_by"]) == (new["id"], new["id"])
    assert f"REPLACED by {new['id']}" in project.run("recall", "Heroku").out
    assert [item["id"] for item in project.recall("Heroku hosted")].count(new["id"]) == 1

    assert project("recall", "--file", "a.jsonl")["omitted"] == 0

    project("forget", new["id"])
    assert not any("Fly" in text for text in project.texts("Heroku"))


def test_the_talk_that_announces_a_change_is_not_marked(project):
    chat(project, "a", ("Ada", "We used to deploy the shop with Heroku, and now with Fly"))
    old = project.remember("We deploy the shop with Heroku")
    project.remember("We deploy the shop with Fly", "--replaces", old["id"])
    assert not any("replaced_by" in item for item in project.recall("deploy the shop"))


def test_a_short_turn_that_joins_two_runs_is_kept(project):
    chat(project, "a", ("Ada", "A heron, a heron"), ("Bo", "So?"), ("Ada", "The heron again"))
    assert project.texts("heron")[-1] == "So?"
