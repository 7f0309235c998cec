"""Plain headings and front matter are read without a parser, exactly as the parser reads them."""

import random

from kenning.markdown import frontmatter, parser
from kenning.markdown.yaml_reader import read_yaml
from kenning.markdown.yaml_values import Plain


def mixtures(common, rare, count=4000):
    chance = random.Random(0)
    for _ in range(count):
        pieces = chance.choices(common, k=chance.randint(1, 5))
        for piece in chance.choices(rare, k=chance.randint(0, 2)):
            pieces.insert(chance.randint(0, len(pieces)), piece)
        yield "".join(pieces)


def test_plain_headings_are_the_parsers():
    common = ["# One\n", "## Two (2), it's: a-b.  \n", "###### Été", "\n", "words\n", "- item\n"]
    rare = [
        *"#>-=*_`\\|[]\t\r\x0b\x0c\xa0 ",
        *("    ", "```\n", "~~~\n", "<div>\n", "---\n", "===\n", "1. ", "- ", "[^a]: ", " #\n"),
        *('[a]: b "c\n', '"\n', "a|b\n-|-\n", "[[a", "]]", "[a](b", ")", "&amp;", "#tag", "\ufeff"),
    ]
    taken = 0
    for text in mixtures(common, rare):
        assert parser.headings(text) == parser._parsed_headings(text), text
        taken += bool(parser._plain_headings(text))
    assert taken > 500


def with_types(value):
    if isinstance(value, list):
        return [with_types(element) for element in value]
    return value, isinstance(value, Plain)


def test_plain_front_matter_is_the_parsers():
    common = ["a: b c\n", "n-1: 1.10\n", "t: [x, y z]\n", "t: []\n", "l:\n  - x\n  - 2031-04-09\n"]
    common += ["k: ", "v", "\n", "p: a/b.md\n"]
    rare = [*" \t\r#:,[]-~'\"é", "null", "Null", ": null\n", "  - ", "  more\n", ", ", "k: [a, ]\n"]
    taken = 0
    for source in mixtures(common, rare):
        if plain := frontmatter._plain_fields(source):
            fields, entries, _ = read_yaml(source)
            assert list(plain[0]) == list(fields), source
            assert with_types([*plain[0].values()]) == with_types([*fields.values()]), source
            assert plain[1] == entries, source
            taken += 1
    assert taken > 300
