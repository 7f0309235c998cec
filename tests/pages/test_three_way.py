"""Two edits of one page are merged."""

import random

import pytest

from kenning.pages.three_way import merge_texts


def page(*fields, body="Text.\n"):
    return "\n".join(["---", *fields, "---", body])


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        ("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n"),
        ("a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"),
        ("a\nb\nc\n", "a\nc\n", "a\nb\nC\n", "a\nC\n"),
        ("a\nb\nc\n", "a\nc\n", "A\nb\nc\n", "A\nc\n"),
        ("a\nb\n", "a\nnew\nb\n", "a\nB\n", "a\nnew\nB\n"),
        ("a\n\nb", "A\n\nb", "a\n\nb\nc", "A\n\nb\nc"),
        ("a\n\nb\n", "A\r\n\r\nb\r\n", "a\n\nB\n", "A\r\n\r\nB\r\n"),
        ("<<<<<<<\n-\né\n", ">>>>>>>\n-\né\n", "<<<<<<<\n-\nü\n", ">>>>>>>\n-\nü\n"),
        (page("a: 1"), page("a: 1", "b: 2"), page("a: 1", "c: 3"), page("a: 1", "c: 3", "b: 2")),
        ("Text.\n", page("a: 1"), page("b: 2"), page("b: 2", "a: 1")),
        ("Text.\n", page("a: 1"), "Other.\n", page("a: 1", body="Other.\n")),
        (
            page("a: 1", "b: 2"),
            page("# Why", "a: 5", "b: 2"),
            page("a: 1", "b: 7"),
            page("# Why", "a: 5", "b: 7"),
        ),
        (
            page("tags: [a, b]"),
            page("tags: [b, c]"),
            page("tags: [a, b, d]"),
            page("tags:", "  - b", "  - d", "  - c"),
        ),
    ],
)
def test_edits_that_dont_overlap_are_both_kept(base, ours, theirs, merged):
    assert merge_texts(base, ours, theirs) == (merged, merged)


def test_each_side_of_a_conflict_has_the_other_edits():
    merged = merge_texts("a\nb\nc\n", "A\nours\nc\n", "a\ntheirs\nC\n")
    assert merged == ("A\nours\nC\n", "A\ntheirs\nC\n")


def test_one_field_added_in_two_places_is_a_conflict_and_stays_single():
    fields = ["a: 1", "b: 2"]
    merged = merge_texts(page(*fields), page("owner: me", *fields), page(*fields, "owner: you"))
    assert [text.count("owner") for text in merged] == [1, 1]
    assert "owner: me" in merged.ours and "owner: you" in merged.theirs


def test_no_new_line_is_lost_or_doubled():
    choices = random.Random(0)
    base = ["one", "", "two", "three", "", "four", "five", ""]

    def edited(name):
        lines = list(base)
        for number in range(3):
            at = choices.randrange(len(lines))
            lines[at : at + choices.randrange(3)] = [f"{name}{number}"][: choices.randrange(3)]
        return lines

    for _ in range(25):
        sides = edited("ours"), edited("theirs")
        merged = merge_texts(*map("\n".join, (base, *sides)))
        for lines, text in zip(sides, merged, strict=True):
            assert all(text.split("\n").count(line) == 1 for line in set(lines) - set(base))
            assert not (set(base) - set(lines)) & set(text.split("\n")) - {""}
