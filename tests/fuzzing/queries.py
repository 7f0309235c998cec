"""Any query is answered or refused by name, and a filter and its negation divide the pages."""

import json
import warnings
from contextlib import contextmanager
from random import Random

from kenning import Memory
from kenning.markdown.yaml_reader import read_yaml
from kenning.markdown.yaml_values import YamlError, meaning
from kenning.model.errors import GuardError, InvalidError, RefusedError
from kenning.pages.query.query_command import query
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.fuzzing.shapes import reshape

_PAGES = {
    "a": "---\nstatus: open\nn: 3\ntags: [x, 1.10]\nowner: {name: x}\n---\n# A\n\n[B](b)\n\n"
    "## Risks\n\n- [ ] disk\n  - fills\n\n> quoted [[c]]\n",
    "b": "---\nn: 2.5\ndue: 2031-04-09\nstatus: null\n---\n# B\n\n| a |\n|---|\n| é |\n\n[[c]]\n",
    "c": "# C\n\n```sh\nrun\n```\n\n<!-- note -->\n\n---\n\n[A](a)\n",
}
#: The first byte picks the operation.
_OPERATIONS = ("find", "count", "update", "delete")
SEEDS = [
    b"0filter: {status: {$ne: done}, n: {$gte: 3, $not: {$in: [4]}}}\nsort: {n: -1}\nlimit: 2",
    b"0{search: {lexical: disk, fuzzy: a}, addFields: {b: {$blocks: {$item: {}}}, t: $title}}",
    b"0{project: {m: {$matches: 'd.sk'}, c: {$content: {$section: Risks}}, o: owner.name}}",
    b"0{sort: {status: {order: 1, collation: binary}}, project: {i: $includedBy, n: 1}}",
    b"1filter: {$or: [{tags: {$all: [x], $size: {$gt: 1}}}, {due: {$type: [date]}}]}",
    b"1filter: {$includes: {match: {$key: {$in: [c]}}, minDepth: 1, maxDepth: 0, $size: 1}}",
    b"1filter: {$content: {$within: {$list: {}}, $text: {$eq: fills}}, owner: {$exists: true}}",
    b"1filter: {$nor: [{$referencedBy: a}, {$content: {$contains: {$references: c}}}]}",
    b"2{filter: {}, update: {$set: {a.b: [1]}, $unset: {n: 1}}, expect: {min: 1, max: 3}}",
    b"2{filter: {$key: a}, update: {$replaceText: {$task: open, from: disk, to: x, nth: 1}}}",
    b"2{filter: {}, update: {$append: {$header: Risks, content: more, expect: 1}}}",
    b"3{filter: {$key: {$startsWith: b}}, expect: 1}",
]
_NAMES = """
    $eq $ne $gt $gte $lt $lte $in $nin $exists $type $all $size $not $and $or $nor $key $startsWith
    $content $includes $includedBy $references $referencedBy match minDepth maxDepth minDistance
    maxDistance $text $matches pattern $header $paragraph $item $code $table $html $ref $hr $section
    $list $quote $within $contains $comment $task $set $unset $replace $replaceText $insertBefore
    $insertAfter $append $delete $blocks $title $titleSlug $frontmatter $version nth expect n tags
"""
WORDS = [*_NAMES.split(), '"\\0"', '"\\ud83d"', "&x ", "*x", "1e99", "9" * 18, "\\.", "🦉"]
_VALUES = [None, True, 0, -1, 1.5, 1e99, 10**18 - 1, "", " ", "\0", "a", "a\0.md", "../x.md", "("]
_VALUES += [[], {}, [None], [{}], [[1]], "a" * 300 + ".md", "\\C", "%", "\n", *_NAMES.split()[-9:]]


def data_in(text):
    try:
        return meaning(read_yaml(text).value)
    except YamlError:
        return None


def mutated(data, seed):
    document = data_in(data[1:].decode("utf-8", "ignore"))
    if not isinstance(document, dict):
        return None
    reshape(document, Random(seed), _VALUES, _NAMES.split())
    return data[:1] + json.dumps(document, ensure_ascii=False).encode()


@contextmanager
def target(folder):
    for key, text in _PAGES.items():
        (folder / f"{key}.md").write_text(text, encoding="utf-8")
    with warnings.catch_warnings(action="ignore"):
        Memory.open(folder).init(pages=".")

    def check(data):
        # A command line gives bytes that aren't UTF-8 in this way too.
        operation, text = (
            _OPERATIONS[sum(data[:1]) % 4],
            data[1:].decode("utf-8", "surrogateescape"),
        )
        workspace.warnings.clear()
        try:
            query(workspace, operation, text, dry_run=True)
            if operation != "count" or not (filter := (data_in(text) or {}).get("filter")):
                return
            counts = [
                query(workspace, "count", json.dumps({"filter": each}, ensure_ascii=False)).matched
                for each in (filter, {"$nor": [filter]})
            ]
        except (GuardError, InvalidError, RefusedError):
            return
        assert sum(counts) == len(_PAGES)

    with Workspace(Caller(str(folder), scans=False)) as workspace:
        yield check
