"""Users' patterns mean what they do in RE2."""

import pytest

from kenning.text.patterns import compile_pattern


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        (r"^\w+$", "a_1", "é"),
        (r"^[\w-]+$", "a-b", "é"),
        (r"\d", "3", "٣"),
        (r"\s", " ", "\u00a0"),
        (r"^[^\W\d]$", "a", "1"),
        (r"\bcat\b", "écat", "cats"),
        (r"\pL", "é", "1"),
        (r"\p{^Greek}", "a", "α"),
        (r"\Qa.b[\E+$", "a.b[[", "axb["),
        (r"{{name}}", "{{name}}", "{name}"),
        (r"^a{2}b{,2}", "aab{,2}", "aabb"),
        (r"\<b\>", "<b>", "b"),
        (r"[[a&&b]", "&", "c"),
        (r"[]a]", "]", "b"),
        (r"[+--]", ",", "."),
        (r"[[:upper:]\x61-\x63]", "b", "d"),
        (r"\101\x{42}", "AB", "ab"),
        (r"(?i)(?P<word>heron)$", "a HERON", "heron\n"),
    ],
)
def test_syntax(pattern, matching, other):
    search = compile_pattern(pattern).search
    assert (search(matching), search(other)) == (True, False)


@pytest.mark.parametrize("pattern", ["(?=a)", r"(a)\1", "(", "[a", "[z-a]", "a\\", "\ud800"])
def test_a_pattern_that_cannot_be_used_is_refused(pattern):
    with pytest.raises(ValueError, match="supported"):
        compile_pattern(pattern)


def test_a_pattern_that_would_backtrack_for_ever_ends():
    assert not compile_pattern("^(a+)+$").search("a" * 100_000 + "b")
