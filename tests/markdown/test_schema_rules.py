"""The schema language: what loads, what a page must hold, and which keys a glob binds."""

import pytest

from kenning.markdown.schema_loading import load_schema
from kenning.markdown.schema_validation import findings
from kenning.model.errors import GuardError
from kenning.text.globs import GlobError, matches


def violations(schema, text):
    return [each.violation for each in findings(load_schema(schema, "s.yaml"), text)]


def broken(schema, text):
    return [(" > ".join(each.breadcrumb), each.schemaPath) for each in violations(schema, text)]


ORDERED = "sections: [{header: {const: A}}, {header: {const: B}}]\nadditionalSections: false"
DAYS = r"sections: [{header: {pattern: '^\d+$'}, minContains: 2, maxContains: 2}]"
ITEMS = "blocks: [{type: bullet-list, maxItems: 2, items: {text: {maxLength: 3}}}]"


@pytest.mark.parametrize(
    ("schema", "text", "expected"),
    [
        ("", "# Any\n", []),
        (ORDERED, "# A\n# A\n# *B*\n", []),
        (ORDERED, "A\r\n=\r\n\r\n# `B`\r\n", []),
        (ORDERED, "# B\n# A\n", [("", "/sections/0/minContains"), ("A", "/additionalSections")]),
        (ORDERED, "# A\n# B\n#\n", [("sections[2]", "/additionalSections")]),
        (DAYS, "# 1\n# other\n# 2\n", []),
        (DAYS, "# 1\n", [("", "/sections/0/minContains")]),
        (DAYS, "# 1\n# 2\n# other\n# 3\n", [("", "/sections/0/maxContains")]),
        ("sections: [{header: {const: 1.10}}]", "# 1.10\n", []),
        ("sections: [{header: {const: Cafe\u0301}}]", "# Caf\xe9\n", []),
        ("sections: [{header: {const: Caf\xe9}}]", "# Cafe\u0301\n", []),
        ("maxDepth: 2", "## A\n###### B\n", []),
        ("maxDepth: 1", "# A\n## B\n> # quoted\n", [("A > B", "/maxDepth")]),
        (
            "sections: [{maxDepth: 1}]",
            "# A\n## B\n### C\n",
            [("A > B > C", "/sections/0/maxDepth")],
        ),
        ("maxTokens: 9", "---\nlong: " + "word " * 50 + "\n---\nshort\n", []),
        (
            "allSections: {maxTokens: 15}",
            "# A\n" + ("word " * 7 + "\n## B\n") * 3,
            [("A", "/allSections/maxTokens")],
        ),
        (
            "sections: [{header: {const: A, minLength: 2}}]",
            "# A\n",
            [("A", "/sections/0/header/minLength")],
        ),
        (
            "additionalSections: {header: {enum: [A]}}",
            "# A\n# B\n## C\n",
            [("B", "/additionalSections/header/enum")],
        ),
        (ITEMS, "- [x] one\n- two\n", []),
        (ITEMS, "1. one\n", [("", "/blocks/0/minContains")]),
        (
            ITEMS,
            "- one\n- two\n- three\n",
            [
                ("blocks[0]", "/blocks/0/maxItems"),
                ("blocks[0] > items[2]", "/blocks/0/items/text/maxLength"),
            ],
        ),
        (
            "allBlocks: {text: {maxLength: 3}}",
            "# A\n> - one\n>   - three\n",
            [
                (
                    "A > blocks[0] > blocks[0] > items[0] > blocks[0] > items[0]",
                    "/allBlocks/text/maxLength",
                )
            ],
        ),
        ("blocks: [{type: code, lang: {const: py}}]", "``` py\n```\n", []),
        ("blocks: [{type: code, lang: {const: py}}]", "    py\n", [("", "/blocks/0/minContains")]),
        ("blocks: [{type: [rule, table], text: {const: a b}}]", "a|b\n-|-\n", []),
        ("blocks: [{type: paragraph, text: {const: B}}]", "[B](b)\n", []),
        ("blocks: [{type: quote, blocks: [{type: rule}]}]", "> # h\n> ***\n", []),
        ("additionalBlocks: false", "<!-- note -->\n\n[a]: b\n\n# A\ntext\n", []),
        ("additionalBlocks: false", "text\n", [("blocks[0]", "/additionalBlocks")]),
        ("frontmatter: {required: [a]}", "text\n", [("frontmatter", "/frontmatter/required")]),
        ("frontmatter: {}", "---\na: b: c\n---\n", [("frontmatter", "/frontmatter")]),
        (
            "frontmatter: {additionalProperties: {type: string}}",
            "---\na: no\nb: 2031-04-09\n$c: 1\n---\n",
            [],
        ),
        (
            "frontmatter: {properties: {d: {$ref: '#/$defs/d'}}, $defs: {d: {format: date}}}",
            "---\nd: 2031-13-09\n---\n",
            [("frontmatter > d", "/frontmatter/$defs/d/format")],
        ),
        ("frontmatter: {properties: {a: {$ref: '#'}}}", "---\na: {a: {}}\n---\n", []),
        ("maxDepth: 1", "> " * 300 + "deep\n", [("", "")]),
    ],
)
def test_what_a_schema_finds(schema, text, expected):
    assert broken(schema, text) == expected


def test_the_hint_is_the_nearest_description():
    schema = """
        description: page
        maxDepth: 0
        frontmatter: {properties: {a: {type: string, description: field}}}
        sections:
          - description: entry
            header: {maxLength: 0, description: header}
            sections: [{header: {const: B}}]
    """
    found = violations(schema, "---\na: 1\n---\n# A\n")
    assert [each.hint for each in found] == ["field", "page", "header", "entry"]
    assert found[-1].line("k") == 'k › A: required section "B" is missing'


def test_a_pattern_never_backtracks():
    schema = """
        allSections: {header: {pattern: '^(a+)+$'}}
        frontmatter: {properties: {a: {pattern: '^(a+)+$'}}}
    """
    text = "a" * 5000 + "!"
    assert len(violations(schema, f"---\na: {text}\n---\n# {text}\n")) == 2


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
REFERENCES = "frontmatter:\n $defs:\n  a60: {}\n" + "".join(
    f"  a{n}: {{allOf: [{{$ref: '#/$defs/a{n + 1}'}}, {{$ref: '#/$defs/a{n + 1}'}}]}}\n"
    for n in range(60)
)


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ("a: [", "line 2"),
        ("- a", "at the top level: expected a mapping"),
        ("maxtokens: 1", "did you mean maxTokens?"),
        ("$schema: other", "at /$schema: expected https://"),
        ("maxDepth: -1", "at /maxDepth: expected a whole number"),
        ("maxDepth: true", "at /maxDepth: expected a whole number"),
        ("sections: {}", "at /sections: expected a list"),
        ("sections: [{header: A}]", "at /sections/0/header: expected a mapping of pattern"),
        ("sections: [{minContains: 2, maxContains: 1}]", "minContains (2) is above"),
        ("sections: [{maxContains: 0}]", "minContains must be set to 0"),
        ("sections: [{header: {maxLength: 5}}, {header: {const: A}}]", "must be the last"),
        ("blocks: [{type: code}, {type: [code]}]", "at /blocks/1: no block can reach it"),
        ("allSections: {minContains: 1}", "at /allSections: 'minContains' is no keyword"),
        ("additionalBlocks: {type: code}", "at /additionalBlocks: 'type' is no keyword"),
        ("additionalBlocks: no", "expected true, false or a mapping, not"),
        ("allBlocks: {text: {const: a, enum: [a]}}", "not both"),
        ("allBlocks: {text: {enum: []}}", "at least one"),
        ("allBlocks: {text: {pattern: '('}}", "at /allBlocks/text/pattern"),
        ("allBlocks: {text: {pattern: '(a{1000}){1000}'}}", "at /allBlocks/text/pattern"),
        ("blocks: [{type: list}]", "at /blocks/0/type: expected one or a list of paragraph"),
        ("blocks: [{type: [bullet-list, code], minItems: 1}]", "needs the type bullet-list or"),
        ("blocks: [{lang: {const: c}}]", "lang needs the type code"),
        ("frontmatter: text", "at /frontmatter: expected a JSON Schema"),
        ("frontmatter: {type: text}", "at /frontmatter/type: expected one or a list of string"),
        ("frontmatter: {required: a}", "at /frontmatter/required"),
        ("frontmatter: {pattern: '(?=a)'}", "look around"),
        ("frontmatter: {$ref: other.json}", "at /frontmatter/$ref: expected a place in this"),
        ("frontmatter: {not: {$ref: '#/$defs/a'}}", "at /frontmatter/not/$ref"),
        pytest.param(ALIASES, "aliases expand", id="aliases"),
        pytest.param(REFERENCES, "references expand", id="references"),
        pytest.param("sections: [{" * 60 + "}]" * 60, "100 levels", id="nesting"),
    ],
)
def test_a_bad_schema_names_the_place_and_the_form(schema, words):
    with pytest.raises(GuardError) as raised:
        load_schema(schema, "s.yaml")
    assert raised.value.code == "invalid_schema"
    assert raised.value.message.startswith("s.yaml, ")
    assert words in raised.value.message


@pytest.mark.parametrize(
    ("globs", "bound"),
    [
        (["*"], "notes index [x]"),
        (["/notes/*"], "notes/a notes/index"),
        (["notes/**"], "notes/a notes/index notes/old/b"),
        (["**/index"], "index notes/index"),
        (["notes/**", "!**/index", "!notes/old/*", "**/b"], "notes/a notes/old/b"),
        (["{index,notes/{a,old/?}}"], "index notes/a notes/old/b"),
        (["notes/[^i]*", r"\[x]"], "notes/a [x]"),
        (["Notes/**", "**/" * 50 + "*a" * 50], ""),
    ],
)
def test_which_keys_globs_bind(globs, bound):
    keys = ["notes", "index", "notes/a", "notes/index", "notes/old/b", "[x]"]
    assert [key for key in keys if matches(globs, key)] == bound.split()


@pytest.mark.parametrize("glob", ["a[", "{a", "a}", "a\\", "{a,b}" * 30])
def test_a_bad_glob_is_refused(glob):
    with pytest.raises(GlobError):
        matches([glob], "a")
