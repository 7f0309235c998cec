"""The normal form of Markdown: what it changes, and what it must keep."""

import re

import pyromark
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kenning.markdown.normal_form import normalized
from kenning.model.errors import RefusedError
from kenning.model.settings_schema import Formatting

PLAIN = Formatting()


@pytest.mark.parametrize(
    ("typed", "normal"),
    [
        ("", ""),
        ("\n\nA\n=\n### B ##\ntext  \n on\n\n\n## C", "# A\n\n## B\n\ntext on\n\n## C\n"),
        ("_a_ __b__ snake_case_ *c*_d_\n", "*a* **b** snake_case_ *c*_d_\n"),
        ("* a\n\n* b\n    * c\n+ d\n", "- a\n- b\n  - c\n- d\n"),
        ("1) a\n1) b\n\n   c\n", "1. a\n\n2. b\n\n   c\n"),
        ("7. a\n7. b\n1) c\n", "7. a\n8. b\n\n1) c\n"),
        ("    code\n\n~~~py x\n```\n~~~\n", "```\ncode\n```\n\n```` py x\n```\n````\n"),
        ("***\n", "-" * 72 + "\n"),
        (">a\nlazy\n>\n>\n>>b\n", "> a lazy\n>\n> > b\n"),
        ("> [!note] Title\n> one\n> two\n", "> [!note] Title\n> one two\n"),
        (
            "a|b|c|d\n:-|:-:|-:|-\n`x\\|y`|_e_|3\n1|2|3|4|five\n",
            "| a      |  b  |   c | d   |\n|:-------|:---:|----:| --- |\n"
            "| `x\\|y` | *e* |   3 |     |\n| 1      |  2  |   3 | 4   | five\n",
        ),
        ("---\nv:  1.10 # keep\n---\n## A\n", "---\nv:  1.10 # keep\n---\n\n# A\n"),
        ("---\r\na: b: c\r\n---\r\n* x\r\n* y", "---\r\na: b: c\r\n---\r\n\r\n- x\r\n- y\r\n"),
    ],
)
def test_what_changes(typed, normal):
    assert normalized(typed, PLAIN) == normal


@pytest.mark.parametrize(
    "text",
    [
        "<details>\n  <summary>_a_</summary>\n\nb <kbd>c</kbd> <!-- d -->\n\n</details>\n",
        '![[map.png|300]] [[a#b|c]] [d](<e f> "title") ![g](h) <https://example.org>\n',
        "\\# no \\*heading\\* &amp; &#35; ~~gone~~\n",
        "a[^1] [b][] [_c_]\n\n[^1]: one\n    two\n\n    three\n\n[b]: x 'y'\n[_c_]: z\n[idle]: u\n",
        "- [a]\n\n[a]: x\n[b]: y\n",
        "> [a]\n>\n> [a]: <x>\n\n- b\n\n  [c]: y\n",
        "- [ ] open\n- [x] done\n- [/] half\n- - x\n-\n",
        "- ``` sh\n  if [[ -f x ]]\n\n  \ttab\n  ```\n",
        "$a _b_ c$ and {{ _d_ }}\n\n$$\nx \\\\\n=\n+ y_{1}\n\n* z\n$$\n",
        "!!! note\n    one\n    two\n\n    three\n\n:::tip\nfour\n:::\n",
        "+++\na = 1\nb = 2\n+++\n\nterm\n: meaning\n\ndue:: today\nowner:: ops\n",
        "".join(f"Paragraph {number}.\n\n" for number in range(2000)) + "End.\n",
    ],
    ids=lambda text: text[:20],
)
def test_what_stays(text):
    assert normalized(f"Title\n=\n{text}" if text[0] != "+" else text, PLAIN).endswith(text)


@pytest.mark.parametrize(
    ("options", "typed", "normal"),
    [
        ({"emphasis_token": "_", "strong_token": "__"}, "*a* **b** c*d*e", "_a_ __b__ c*d*e"),
        ({"list_token": "+", "bullet_list_content_indent": 4}, "- a\n  - b", "+   a\n    +   b"),
        ({"ordered_list_token": ")", "ordered_list_content_indent": 4}, "1. a", "1)  a"),
        ({"increment_ordered_list_bullets": False}, "1. a\n2. b", "1. a\n1. b"),
        ({"code_block_token": "~", "code_block_token_count": 4}, "```\na\n```", "~~~~\na\n~~~~"),
        ({"rule_token": "*", "rule_token_count": 1}, "___", "***"),
        ({"preserve_newlines": True}, "a\n b  \nc\n    - d", "a\nb\nc\n    - d"),
        ({"preserve_line_breaks": True}, "a\nb  \nc", "a b\\\nc"),
        ({"preserve_line_breaks": True, "line_break_style": "spaces"}, "a\\\nb", "a  \nb"),
        (
            {"wrap_column": 20},
            "- one two three four `five and six` seven eight nine ten - eleven",
            "- one two three four\n  `five and six`\n  seven eight nine\n  ten - eleven",
        ),
        ({"wrap_column": 5}, "one two three", "one two three"),
    ],
)
def test_each_setting(options, typed, normal):
    assert normalized(typed, Formatting(**options)) == normal + "\n"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("a\n<<<<<<< ours\nb\n=======\nc\n>>>>>>> theirs\n", "line 2"),
        ("* * +\n", "read the same"),  # with one marker throughout, it would be a rule
    ],
)
def test_a_text_that_would_suffer_is_refused(text, reason):
    with pytest.raises(RefusedError, match=reason):
        normalized(text, PLAIN)


def reading(text):
    """The words and the links of the rendered HTML."""
    names = ["TABLES", "FOOTNOTES", "STRIKETHROUGH", "TASKLISTS", "WIKILINKS"]
    options = pyromark.Options(sum(pyromark.Options[f"ENABLE_{name}"] for name in names))
    html = pyromark.html(text.removesuffix("\n") + "\n", options=options)
    words = re.sub(r"</?(?:p|li|[ou]l|h\d|br|code)\b[^<>]*>|<!--", " ", html)
    return re.sub(r"<\w[^<>]*>", "", words).split(), re.findall(r'(?:href|src)="([^"]*)"', html)


WORDS = st.sampled_from(
    [
        *["heron", "数据", "é", "-", "+", "1.", "#", ">", "=", "\\*", "&amp;", "snake_case", "2*3"],
        *["*a b*", "_c_", "__d__", "***e***", "f*g*h", "~~i~~", "`j  k`", "``l`m``", "$n_1 o_2$"],
        *["[p q](r.md)", '[s](<t u> "v w")', "[[x|y z]]", "![[a.png]]", "[ref]", "[ref][]", "[^1]"],
        *["<b>", "<https://example.org>", "<!-- c d -->"],
    ]
)
PHRASES = st.lists(WORDS, max_size=8).map(lambda words: " ".join(["so", *words]))
BREAKS = st.sampled_from(["\n", "  \n", "\\\n", "\n  "])
LEAVES = st.one_of(
    PHRASES,
    st.tuples(PHRASES, BREAKS, PHRASES).map("".join),
    st.tuples(st.sampled_from(["# ", "### ", "###### "]), PHRASES).map("".join),
    PHRASES.map("{}\n---".format),
    PHRASES.map("a | b\n:-|-:\n{} | c".format),
    st.sampled_from(
        [
            "___",
            "~~~ py\n```\n\n  x\n~~~",
            "<div>\n x\n</div>",
            "[ref]: there",
            "[!tip] A\nb",
            "[x] c",
        ]
    ),
)


def contained(marker, blocks):
    indent = marker if marker.startswith(">") else " " * len(marker)
    return marker + "\n\n".join(blocks).replace("\n", "\n" + indent)


MARKERS = st.sampled_from(["- ", "*   ", "+ ", "1. ", "9) ", "> "])
BLOCKS = st.recursive(
    LEAVES,
    lambda inner: st.builds(contained, MARKERS, st.lists(inner, min_size=1, max_size=3)),
    max_leaves=6,
)
DOCUMENTS = st.lists(BLOCKS | st.just("[^1]: note"), max_size=5).map("\n\n".join)
NOISE = st.lists(
    st.sampled_from([*"\n\n\n   \t*_-+>#`|\\[]()<$=:a1.", "\n\n", "- ", "1. ", "```", "[a]: b"])
    | WORDS,
    max_size=30,
).map("".join)
FORMATTINGS = st.builds(
    Formatting,
    emphasis_token=st.sampled_from("*_"),
    strong_token=st.sampled_from(["**", "__"]),
    list_token=st.sampled_from("-*+"),
    ordered_list_token=st.sampled_from(".)"),
    code_block_token=st.sampled_from("`~"),
    code_block_token_count=st.integers(0, 5),
    rule_token_count=st.integers(0, 5),
    rule_token=st.sampled_from("-*_"),
    increment_ordered_list_bullets=st.booleans(),
    ordered_list_content_indent=st.sampled_from([None, 4]),
    bullet_list_content_indent=st.sampled_from([None, 4]),
    wrap_column=st.sampled_from([None, 20, 40]),
    preserve_newlines=st.booleans(),
    preserve_line_breaks=st.booleans(),
    line_break_style=st.sampled_from(["backslash", "spaces"]),
)


@settings(deadline=None, derandomize=True, max_examples=300)
@given(DOCUMENTS, FORMATTINGS)
def test_a_document_reads_the_same_and_changes_only_once(text, formatting):
    normal = normalized(text, formatting)
    assert reading(normal) == reading(text)
    assert normalized(normal, formatting) == normal


@settings(deadline=None, derandomize=True, max_examples=500)
@given(NOISE, FORMATTINGS)
def test_noise_does_too_unless_it_is_refused(text, formatting):
    try:
        normal = normalized(text, formatting)
    except RefusedError:
        return
    assert reading(normal) == reading(text)
    assert normalized(normal, formatting) == normal
