"""Boilerplate sinks, and one section leaves room for others."""

import pytest

TOPICS = "heron otter badger falcon marten walrus gecko bison lemur tapir okapi ibis".split()  # noqa: SIM905
HEADER = "Checklist {}: write a rollback plan for each deploy. Ask for a second reviewer as well."
ANSWER = (
    "After a long talk about the many things that went wrong on Tuesday night, and about who was"
    " awake for them, we agreed that a rollback of a deploy means restoring the old snapshot."
)


def add_texts(project, texts, form):
    for number, text in enumerate(texts):
        if form == "files":
            project.write(f"texts/{number}.md", text)
        else:
            project.write_rows(f"texts/{number}.jsonl", [{"role": "user", "text": text}])
    project("add", "texts")


@pytest.mark.parametrize(("form", "copies"), [("files", 5), ("files", 70), ("turns", 12)])
def test_a_match_in_a_template_comes_after_one_of_its_own(project, form, copies):
    filled = [f"{HEADER.format(n)}\nFeed the {TOPICS[n % 12]}." for n in range(copies)]
    add_texts(project, [*filled, ANSWER], form)
    assert project.texts("deploy rollback")[0] == ANSWER
    assert "Tuesday" in project("search", "deploy rollback")["results"][0]["snippet"]
    assert "otter" in project.texts("otter checklist")[0]
    assert project.texts("checklist 3")[0] == filled[3]
    assert project.texts("write a rollback plan for each deploy")[0] in filled
    sunk = project.recall("deploy rollback", "--explain")[1]
    assert any("many passages repeat" in reason["text"] for reason in sunk["reasons"])


def test_a_rule_that_a_person_keeps_repeating_is_not_boilerplate(project):
    rule = "Never rollback a deploy on Fridays."
    add_texts(project, [*(f"{rule} Feed the {topic}." for topic in TOPICS[:5]), ANSWER], "turns")
    items = project.recall("deploy rollback", "--explain")
    assert any(rule in item["text"] for item in items)
    assert "many passages repeat" not in repr(items)


def test_a_long_section_leaves_room_for_another(project):
    paragraphs = [f"Set the quota for {topic}. " + f"{topic} " * 130 for topic in TOPICS[:5]]
    other = "The quota is reset. " + "daily " * 160
    project.add("a.md", "# One\n\n" + "\n\n".join(paragraphs) + f"\n\n# Two\n\n{other}")
    assert "reset" in project.texts("quota", "--budget", 0)[1]
