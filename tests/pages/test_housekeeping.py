"""`schema`, `schema validate`, `stats`, `export` and `normalize` on an adopted folder."""

import csv
import io
import json
import shutil
import subprocess

import pytest
import yaml

NOTES = {
    "index": "# Home\n\n[Ops](ops)\n",
    "ops": "---\nstatus: open\nowner: {team: core}\n---\n# Ops\n\n## Parts\n\n[DB](ops/db)\n",
    "ops/db": "---\nstatus: open\n---\n# DB\n\nSee [ops](../ops), [[gone]].\n\n- a\n\n## Risks\n",
    "lone": "---\nstatus: 3\nnote: free text\n---\nNo heading.\n",
}
PROSE = " ".join(f"heron{number} wades" for number in range(40))


def adopt(bare, notes, config=""):
    for key, text in notes.items():
        bare.write(f"{key}.md", text)
    bare("init", "--defaults")
    bare.write(".kenning/config.toml", config)
    return bare


@pytest.fixture
def notes(bare):
    return adopt(bare, NOTES)


def out(project, *argv):
    outcome = project.run(*argv)
    assert outcome.status == 0, outcome.err
    return outcome.out


def content(project, key):
    return (project.root / f"{key}.md").read_bytes()


def test_schema_infers_types_coverage_and_values(notes):
    fields = {each.pop("field"): each for each in json.loads(out(notes, "schema", "-f", "json"))}
    assert list(fields) == ["note", "owner", "owner.team", "status"]
    assert fields["status"]["coverage"] == {"count": 3, "percentage": 75}
    assert [each["type"] for each in fields["status"]["types"]] == ["string", "number"]
    assert fields["status"]["values"] == [{"value": "open", "count": 2}, {"value": "3", "count": 1}]
    assert (fields["note"]["distinct"], fields["note"]["values"]) == (0, [])
    assert [each["field"] for each in notes("schema", "--field", "owner")["fields"]] == [
        "owner",
        "owner.team",
    ]
    assert out(notes, "schema", "--included-by", "ops").splitlines()[2:] == [
        "| status | string (100%) | 1 (100%) | 1        | open (1) |"
    ]


def test_validate_reports_each_violation_with_its_hint(notes):
    assert out(notes, "schema", "validate", "-f", "json") == "[]\n"
    notes.write(".kenning/config.toml", '[schemas.part]\nmatch = ["ops", "ops/**"]')
    schema = "sections: [{sections: [{header: {const: Risks}, description: say what can fail}]}]"
    notes.write(".kenning/schemas/part.yaml", schema)
    assert notes.run("schema", "validate")[:2] == (
        1,
        'ops › Ops: required section "Risks" is missing\n  hint: say what can fail\n',
    )
    [report] = json.loads(notes.run("schema", "validate", "-f", "json").out)
    assert (report["key"], report["schema"]) == ("ops", "part")
    assert report["violations"][0]["keyword"] == "minContains"
    assert notes("schema", "validate", "-k", "ops/db") == {"checked": 1, "reports": []}
    assert notes.code("schema", "validate", "-k", "nowhere") == "page_not_found"
    assert out(notes, "schema", "validate", "--explain", "-k", "ops").splitlines()[:3] == [
        "ops  [schema: part]",
        "# Ops  ->  sections[0]",
        "  ## Parts  ->  additional",
    ]


def test_validate_takes_a_schema_file_and_exits_with_2_for_a_bad_one(notes):
    argv = ["schema", "validate", "--schema-file", "draft.yaml", "-f", "json"]
    assert notes.run(*argv).status == 2
    notes.write("draft.yaml", "frontmatter:\r\n  required: [status]\r\n".encode("utf-16"))
    assert [
        each[:2] for each in notes.memory.schema_validate(schema_file="draft.yaml").reports
    ] == [("index", "draft")]
    notes.write("draft.yaml", "maxDepth: deep")
    outcome = notes.run(*argv)
    assert (outcome.status, outcome.out) == (2, "")
    assert "draft.yaml, at /maxDepth" in outcome.err


@pytest.mark.parametrize(
    "argv",
    [
        ["create", "ops/new", "-c", "# New"],
        ["update", "-k", "ops/db", "--unset", "status"],
        ["update", "-k", "ops/db", "--unset", "status", "--dry-run"],
        ["rename", "index", "ops/index"],
        ["extract", "ops/db", "--section", "Risks"],
    ],
    ids=" ".join,
)
def test_every_command_that_writes_meets_the_schema(notes, argv):
    notes.write(".kenning/config.toml", '[schemas.part]\nmatch = "ops/**"')
    notes.write(".kenning/schemas/part.yaml", "frontmatter: {required: [status]}")
    outcome = notes.run(*argv)
    assert (outcome.status, json.loads(outcome.err)["error"]["code"]) == (2, "schema_violation")
    assert {key: content(notes, key).decode() for key in NOTES} == NOTES


def test_stats_counts_blocks_links_and_paths(notes):
    figures = json.loads(out(notes, "stats", "-f", "json"))
    expected = {
        "totalDocuments": 4,
        "totalSections": 5,
        "inclusionEdges": 2,
        "referenceEdges": 1,
        "orphans": ["lone"],
        "leafDocuments": 2,
        "brokenLinks": [{"sourceKey": "ops/db", "targetKey": "gone"}],
        "rootSections": 1,
        "totalPaths": 5,
        "maxPathDepth": 5,
        "avgPathDepth": 3,
        "bulletLists": 1,
    }
    assert {name: figures[name] for name in expected} == expected
    assert yaml.safe_load(out(notes, "stats", "-f", "yaml")) == figures
    assert "- **Orphaned documents:** 1 (25.0%)" in out(notes, "stats")
    rows = list(csv.DictReader(io.StringIO(out(notes, "stats", "-f", "csv"))))
    assert [(row["key"], row["totalEdgesCount"]) for row in rows] == [
        ("index", "1"),
        ("lone", "0"),
        ("ops", "3"),
        ("ops/db", "3"),
    ]
    assert notes("stats", "-k", "ops") == figures["topReferenced"][0] | {"similarPages": []}
    assert notes.code("stats", "-k", "nowhere") == "page_not_found"


def test_stats_survives_no_pages_cycles_doubling_paths_and_deep_nesting(bare):
    assert adopt(bare, {})("stats")["avgWordsPerDoc"] == 0
    for level in range(60):
        bare.write(f"n{level}.md", f"# N\n\n[[n{level + 1}]]\n\n[[n{level + 1}]]\n")
    bare.write("n60.md", "[[n1]]\n")
    bare.write("deep.md", "> " * 300 + "x")
    figures = bare("stats")
    assert figures["totalPaths"] == 2**60 - 1
    assert "deep.md" in figures["warnings"][0]


def test_similarity_finds_copies_and_not_mere_relatives(bare):
    half = PROSE.replace("heron1", "egret1").replace("heron2", "egret2")
    adopt(bare, {"a": PROSE, "b": PROSE + " on", "c": half, "d": "Short.", "e": "Short."})
    assert out(bare, "stats", "similarity") == "a\tb\n"
    assert out(bare, "stats", "similarity", "-t", "0.3") == "a\tb\na\tc\nb\tc\n"
    assert "- **Similar page:** a (" in out(bare, "stats", "-k", "b")
    assert bare.code("stats", "similarity", "-t", "85") == "invalid_input"


def drawn(project, *flags):
    drawing = project("export", *flags)
    titles = {node["id"]: node["title"] for node in drawing["nodes"]}
    arrows = {(titles[each["from"]], each["kind"], titles[each["to"]]) for each in drawing["edges"]}
    return sorted(titles.values()), arrows


def test_export_follows_inclusions_to_a_depth(notes):
    assert drawn(notes) == (
        ["DB", "Home", "Ops", "lone"],
        {("Home", "inclusion", "Ops"), ("Ops", "inclusion", "DB"), ("DB", "reference", "Ops")},
    )
    assert drawn(notes, "-d", "1")[0] == ["Home", "Ops", "lone"]
    assert drawn(notes, "-k", "ops", "--include-headers")[1] == {
        ("Ops", "section", "Parts"),
        ("Parts", "inclusion", "DB"),
        ("DB", "section", "Risks"),
        ("DB", "reference", "Ops"),
    }


TITLE = 'a"] --> <b> \\N &lt; `c` 部署\\'


@pytest.fixture
def titled(bare):
    return adopt(bare, {"a": f"---\ntitle: '{TITLE}'\n---\ntext\n\n# end\n\n[[b]]\n", "b": "b\n"})


def test_a_title_stays_text_in_mermaid(titled):
    assert out(titled, "export", "-f", "mermaid").splitlines() == [
        "flowchart LR",
        '  n0["a#34;#93; --#62; #60;b#62; #92;N #38;lt#59; #96;c#96; 部署#92;"]',
        '  n1["b"]',
        "  n0 --> n1",
    ]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_a_title_stays_text_in_graphviz(titled):
    source = out(titled, "export", "--include-headers").encode()
    laid_out = json.loads(
        subprocess.run(["dot", "-Tjson"], input=source, capture_output=True).stdout
    )
    steps = [step for each in laid_out["objects"] for step in each.get("_ldraw_", ())]
    assert {step["text"] for step in steps if "text" in step} == {TITLE, "end", "b"}


def test_normalize_is_one_operation_on_the_files_that_need_it(bare):
    typed = {
        "clean": b"# Clean\n",
        "windows": "\ufeff---\r\nv: 1.10 # keep\r\n---\r\n* a\r\n".encode(),
        "western": "* café au lait\n".encode("cp1252"),
        "wide": "\ufeff* 部署\n".encode("utf-16-le"),
        "merging": b"* a\n<<<<<<< ours\nb\n=======\nc\n>>>>>>> theirs\n",
        "mixed": "* café au lait ".encode() + b"caf\xe9\n",
    }
    adopt(bare, typed)
    stamp = (bare.root / "clean.md").stat().st_mtime_ns
    preview = bare("normalize", "--dry-run")
    assert {key: content(bare, key) for key in typed} == typed
    assert bare("normalize") == preview | {"dry_run": False}
    assert preview["updates"] == ["western", "wide", "windows"]
    assert [each["key"] for each in preview["skipped"]] == ["merging", "mixed"]
    assert {key: content(bare, key) for key in typed} == typed | {
        "windows": "\ufeff---\r\nv: 1.10 # keep\r\n---\r\n\r\n- a\r\n".encode(),
        "western": "- café au lait\n".encode("cp1252"),
        "wide": "\ufeff- 部署\n".encode("utf-16-le"),
    }
    assert (bare.root / "clean.md").stat().st_mtime_ns == stamp
    again = bare.run("normalize")
    assert again.out == "Normalized 0 document(s)\n"
    assert "merging.md is left as it is: Git's conflict markers start on line 2" in again.err
    bare("undo")
    assert {key: content(bare, key) for key in typed} == typed
    assert bare("normalize", "-k", "wide")["updates"] == ["wide"]
    assert bare.code("normalize", "-k", "nowhere") == "page_not_found"


KEPT = " [x](gone.md) [y](LICENSE) ![z](b/db.png) `[c](../b/db)`\n"


@pytest.mark.parametrize(
    ("setting", "links"),
    [
        ("", '[a](../b/db.md#top "t") [b](/b/My%20Note) [[db|c]] [[b/db]]'),
        ('refs_extension = ""', '[a](../b/db#top "t") [b](/b/My%20Note) [[db|c]] [[b/db]]'),
        (
            'refs_extension = ".md"',
            '[a](../b/db.md#top "t") [b](/b/My%20Note.md) [[db|c]] [[b/db]]',
        ),
        ('refs_path = "absolute"', '[a](/b/db.md#top "t") [b](/b/My%20Note) [[db|c]] [[b/db]]'),
        ('refs_path = "relative"', '[a](../b/db.md#top "t") [b](../b/My%20Note) [[db|c]] [[b/db]]'),
        (
            'refs_text = "normalize"',
            r'[DB \[1\]](../b/db.md#top "t") [b](/b/My%20Note) [[db|c]] [[b/db]]',
        ),
        (
            'wiki_link_path = "full"',
            '[a](../b/db.md#top "t") [b](/b/My%20Note) [[b/db|c]] [[b/db]]',
        ),
        ('wiki_link_path = "short"', '[a](../b/db.md#top "t") [b](/b/My%20Note) [[db|c]] [[db]]'),
    ],
)
def test_normalize_restyles_links_as_the_settings_ask(bare, setting, links):
    typed = '[a](../b/db.md#top "t") [b](/b/My%20Note) [[db|c]] [[b/db]]' + KEPT
    notes = {"a/from": typed, "b/db": "# DB [1]\n", "b/My Note": "untitled\n"}
    adopt(bare, notes, f"[markdown]\n{setting}")("normalize")
    assert content(bare, "a/from").decode() == links + KEPT
    assert bare("normalize")["updates"] == []
