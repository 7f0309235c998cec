"""Any page can be read. Setting a field is refused, or leaves the body and the other fields."""

import json
from contextlib import contextmanager

from kenning.markdown.frontmatter import Absent, read_front_matter, set_field
from kenning.markdown.parsed_page import parse_page, title_of
from kenning.markdown.yaml_values import for_display, meaning
from kenning.model.errors import KenningError

#: A page, a dotted field and its new text, with NULs between them.
SEEDS = [
    b"---\ntitle: A # kept\ntags: [404, no, 1.10]\n---\n# Heron\n\0title\0B: c",
    b"---\r\nowner:\r\n  name: x\r\n  teams:\r\n    - ops\r\n---\r\nbody\r\n\0owner.name\0y",
    b"---\na: &x {b: 1}\nc: *x\nd: |\n  text\n\n? e\n: !!str f\n...\n\0d\0two\nlines",
    "---\n'é': \"\\u00e9\"\nsummary: >-\n  folded\n---\0tags\0部署".encode(),
    b"---\rtitle: A\r---\rbody\r\0kind\0note",
    b"---\ntitle: Cache: why\n---\n\0a\0b",
    b"+++\na = 1\n+++\n\0a\0b",
    b"---\nA divider\n---\n\0a.b\0",
]
WORDS = [
    "---\n",
    "...\n",
    ": ",
    "\n  ",
    "- ",
    "&x ",
    "*x",
    "? ",
    "|+\n",
    ">-\n",
    " #",
    "!!",
    "\r\n",
]
WORDS += ["\ufeff", "\x85", "\u2028", "🦉", "<<: ", "%YAML 1.2\n", "null", "1e99", '"\\0"', "\t"]


def check(data):
    text, field, value, *_ = [*data.decode("utf-8", "ignore").split("\0"), "a", "b"]
    front = parse_page(text).front
    title_of(text)
    assert 0 <= front.opening <= front.closing <= front.body_start <= len(text)
    for shown in (meaning, for_display):
        json.dumps(shown(front.fields), allow_nan=False, ensure_ascii=False).encode()
    path = tuple(field.split(".")[:4])
    for new in (value, [value, None], {value: value}, Absent.ABSENT):
        try:
            edited = set_field(text, path, new, "page.md")
        except KenningError:
            continue
        after = read_front_matter(edited)
        assert edited.endswith(text[front.body_start :])
        assert edited[after.body_start :] == text[front.body_start :]
        assert others(after.fields, path[0]) == others(front.fields, path[0])
        assert set_field(edited, path, new, "page.md") == edited


def others(fields, name):
    return {key: value for key, value in fields.items() if key != name}


@contextmanager
def target(folder):
    yield check
