"""`retrieve`: order, filters, exclusion and hard budgets."""

import json

import pytest

from tests.support.o200k import real_tokens

FILLER = "The ferry leaves at nine and is back by noon. " * 30


@pytest.fixture
def notes(notes):
    return notes.adopt(
        {
            "a.md": f"---\nopen: true\n---\n# A\n\n[[kid]]\n\n[[secret]]\n\n[[gone]]\n\n{FILLER}\n",
            "b.md": f"---\nopen: true\n---\n# B\n\n{FILLER} See [[a]].\n",
            "kid.md": f"---\nopen: true\n---\n# Kid\n\n{FILLER}\n\n`````\nfence\n`````\n",
            "secret.md": "# Hidden\n\nAbout [[a]].\n\n[[under]]\n",
            "under.md": "# Under\n",
            "step.md": "# Step\n\n[[kid]]\n",
        }
    )


def test_each_seed_is_followed_by_its_neighbours(notes):
    both = ("--expand-includes", "--expand-included-by")
    assert notes.keys("retrieve", "-k", "a", "-k", "b", *both) == [
        "a",
        "kid",
        "secret",
        "step",
        "b",
    ]
    assert notes.run("retrieve", "-f", "keys", stdin="b\na\n").out == "b\na\n"
    assert notes.code("retrieve", "-k", "nope") == "page_not_found"


def test_seeds_come_first_in_the_budget(notes):
    flags = ("retrieve", "-k", "a", "-k", "b", "--expand-includes")
    assert notes.keys(*flags, "--max-documents", "2") == ["a", "b"]
    assert notes.keys(*flags, "--max-tokens", "1150") == ["a", "b"]


@pytest.mark.parametrize(
    "flags", [("-e", "secret"), ("--filter", "open: true", "--filter-expansions")]
)
def test_what_is_left_out_appears_in_no_list(notes, flags):
    argv = ("retrieve", "-k", "a", "--expand-includes", "0", "--children", "-f", "json", *flags)
    documents = json.loads(notes.run(*argv).out)
    assert [each["key"] for each in documents] == ["a", "kid"]
    assert "secret" not in json.dumps([each | {"content": ""} for each in documents])


@pytest.mark.parametrize("format", ["markdown", "json", "yaml"])
@pytest.mark.parametrize("budget", [5, 60, 150, 400, 900])
def test_budgets_are_hard(notes, format, budget):
    for command in (("retrieve", "--children"), ("find", "--add-fields", "$content")):
        outcome = notes.run(*command, "--filter", "{}", "-f", format, "--max-tokens", budget)
        assert real_tokens(outcome.out) <= budget
        assert "truncated" in outcome.err
        assert budget < 400 or "ferry" in outcome.out


def test_a_clip_says_what_it_left_out(notes):
    [document] = notes("retrieve", "-k", "b", "--max-document-tokens", "40")["documents"]
    assert document["content"].endswith("tokens omitted)")
    assert real_tokens(document["content"]) <= 40


def test_a_document_cannot_close_its_fence(notes):
    assert notes.run("retrieve", "-k", "kid").out.startswith("``````markdown #kid\n")
