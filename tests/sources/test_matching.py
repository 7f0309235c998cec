"""Cited lines in a later version of their file: what is only layout, and what is a change."""

import pytest

from kenning.sources.tracking.languages import language_of
from kenning.sources.tracking.matching import CitedText, FileVersion
from kenning.sources.tracking.outline import outline_of, parser_for


def versions(extension, before, after):
    """`»` marks the cited lines, and in the later version those that they should lead to."""
    name = f"file.{extension}"
    if language_of(name) not in (None, "prose") and not parser_for(language_of(name)):
        pytest.skip("needs the grammars extra")
    for text in (before, after):
        lines = text.split("\n")
        marked = [number for number, line in enumerate(lines, 1) if "»" in line]
        yield FileVersion(name, [line.replace("»", "") for line in lines])
        yield (marked[0], marked[-1]) if marked else None


def outcome(extension, before, after):
    old, cited, new, expected = versions(extension, before, after)
    match = CitedText(old, cited).find_in(new, is_same_file=True)
    assert (match.lines if match else None) == expected
    return bool(match and match.is_same)


LAYOUT = [
    (
        "py",
        "»def f(a, b):\n»  return g(a,b)",
        "import x\n»def f(\n a,\n b,\n):\n»    return g(a, b)",
    ),
    ("py", "»x = 'it\\'s'", '»x = (\n    "it\'s"\n»)'),
    ("py", "»from a import b, c", "»from a import (\n    b,\n    c,\n»)"),
    ("py", "def f():\n»  return a, b", "def f():\n»    return (a, b)"),
    ("py", "»def f():\n  '''A.\n\n  B.\n»  '''", '»def f():\n    """A.\n\n    B.\n»    """'),
    ("py", "»def f():\n  # one two\n»  g()", "»def f():\n  # one\n  # two\n»  g()  # new"),
    ("py", "»x = g()  # noqa", "»x = g()"),
    ("py", "def f():\n» # one two\n g()", "def f():\n»   # one\n»   # two\n   g()"),
    ("py", "def f():\n a()\n» b(1)\n c()", "def g(): pass\ndef f():\n z()\n a()\n» b( 1 )\n c(2)"),
    ("py", "def f():\n a(1)\n» b()", "def renamed():\n a(1)\n» b()"),
    ("py", "L = [\n 1,\n» 2\n]", "L = [\n 1,\n» 2,\n 3,\n]"),
    ("py", "»A = 1\nB = 2", "B = 2\nimport os\n»A = 1"),
    ("ts", "»const f = x => g('a', {b})", '»const f = (x) =>\n»  g("a", { b, });'),
    ("ts", "»interface A { a: string, b: 1 }", "»interface A {\n  a: string;\n  b: 1;\n»}"),
    ("tsx", "»const a = <p>one two</p>", "»const a = (\n  <p>\n    one\n    two\n  </p>\n»);"),
    (
        "go",
        "package p\n»func f(a int) { g(a) }",
        "package p\n\n»func f(\n\ta int,\n) {\n\tg(a)\n»}",
    ),
    ("rs", "»fn f() { g(1, 2) }", "»fn f() {\n    g(\n        1,\n        2,\n    )\n»}"),
    ("java", "class A {\n»  int f() { return 1; }\n}", "class A\n{\n»int f()\n{\nreturn 1;\n»}\n}"),
    ("cs", "namespace N {\n» class A { int x; }\n}", "namespace N;\n»class A\n{\n  int x;\n»}"),
    ("c", "»int f(void) { return 1; }", "»int\nf(void)\n{\n\treturn 1;\n»}"),
    ("rb", "»def f(a)\n  g(a,1)\n»end", "\n»def f(a)\n    g(a, 1)\n»end"),
    ("php", "<?php\n»function f() { return 1; }", "<?php\n»function f()\n{\n  return 1;\n»}"),
    ("sh", "»f() { a  b; }", "\n»f() {  a b; }"),
    ("yaml", "a:\n»  b: 'x'\n  c: 2", 'z: 0\na:\n    c: 2\n»    b: "x"'),
    ("json", '{\n»"a": [1, 2],\n"b": 1}', '{\n»  "a": [\n    1,\n    2\n»  ],\n  "b": 2\n}'),
    ("md", "# T\n\n»We retry three\n»times.", "# T\n\nNew.\n\n»We retry three times."),
    ("kt", "»fun f() {\n  go(1)\n»}", "\n»fun f() {\n    go(1)\n»}"),
    ("ini", "[a]\n»port = 1\nhost = h", "[z]\n[a]\n»port = 1\nhost = i"),
    ("py", "»def f():\n»  return 1", "def broken(:\n\n»def f():\n»  return 1"),
]

CHANGES = [
    ("kt", "fun f() {\n» go(1)\n}", "fun f() {\n if (a) {\n»  go(1)\n }\n}"),
    ("py", "class A:\n»  def f(s): go(s, 1)\n  x = 1", "class B:\n»  def f(s): go(s, 1)\n  x = 1"),
    ("py", "»def f():\n» a()", "»def f():\n a()\n» b()"),
    ("py", "»def f():\n» a()", "»@cache\ndef f():\n» a()"),
    ("py", "@retry(3)\n»def f():\n» a()", "»@retry(5)\ndef f():\n» a()"),
    ("py", "»def f():\n if a:\n  b()\n»  c()", "»def f():\n if a:\n  b()\n» c()"),
    ("py", "def f():\n if a:\n  b()\n»  fire()", "def f():\n if a:\n  b()\n» fire()"),
    ("py", "»DEBUG = True", "if dev:\n»    DEBUG = True"),
    ("py", "class A:\n x = 1\n» def go(self): pass", "class A:\n x = 1\n»def go(self): pass"),
    ("py", "»s = 'a b'", "»s = 'a  b'"),
    ("py", "»s = '''\n a\n»'''", "»s = '''\n  a\n»'''"),
    ("py", "»s = 'a'", "»s = b'a'"),
    ("py", "»t = (a,)", "»t = (a)"),
    ("py", "»t = m[a,]", "»t = m[a]"),
    ("py", "»x = (a + b) * c", "»x = a + b * c"),
    ("py", "def f():\n» wait = 5", "def f():\n» wait = 5 * 60"),
    ("py", "def f():\n» sleep(5)", "def f():\n» never and sleep(5)"),
    ("py", "»def f():\n # safe\n» g()", "»def f():\n # not safe\n» g()"),
    ("py", "def f():\n» return None", "def f():\n» return 0\ndef g():\n return None"),
    ("py", "def fetch(url):\n download(url)\n» return None", "def stop():\n return None"),
    ("py", "class A:\n» n = 3\nclass B:\n n = 5", "class A:\n» n = 5\nclass B:\n n = 3"),
    ("py", "»def f():\n» return work(1)", "»def g():\n» return work(1)"),
    ("py", "»def f():\n» go(1)", "»def f():\n» go(2)\nOLD = '''\ndef f():\n go(1)\n'''"),
    ("py", "x = 1\n»PORT = 8080\ny = 2", "x = 1\nimport os\ny = 2\n»app = App(port=8080)"),
    ("py", "x = 1\n»PORT = 8080\ny = 2", "x = 1\nimport os\ny = 2\n# the port was 8080"),
    ("py", "»MAX_RETRIES = 5\ny = 2", "MAX_WORKERS = 5\ny = 2"),
    ("py", "»def f():\n»  return 1", "def broken(:\n»def f():\n»    return 1"),
    ("py", "»def f():\n»  a()", "def broken(:\n»def f():\n»  a()\n  b()"),
    ("js", "»function f() { return a }", "»function f() { return\n» a }"),
    ("js", "»const a = `x ${y}`", "»const a = `x  ${y}`"),
    ("js", "»const a = [1,,]", "»const a = [1,]"),
    ("tsx", "»const a = <p>a <b/></p>", "»const a = <p>a<b/></p>"),
    ("go", "package p\n»func (a A) F() {}", "package p\n»func (a *A) F() {}"),
    ("rs", "»struct A;", "»#[derive(Debug)]\n»struct A;"),
    ("rb", "»A = '#{b}'", '»A = "#{b}"'),
    ("yaml", "a:\n  b: 1\n»  c: 2", "a:\n  b: 1\n»c: 2"),
    ("yaml", "a:\n»  on: true\nb:\n  on: false", "a:\n»  on: false\nb:\n  on: true"),
    ("yaml", "- n: a\n»  on: true\n- n: b\n  on: no", "- n: a\n»  on: no\n- n: b\n  on: true"),
    ("yaml", "»a: '1'", "»a: 1"),
    ("md", "»We retry.", "»Never say We retry."),
    ("md", "```\n»a  b\n```", "```\n»a b\n```"),
    ("ini", "[a]\n»on = 1\n[b]\non = 0", "[a]\n»on = 0\n[b]\non = 1"),
    ("ini", "x = 1\n»port = 8080\ny = 2", "x = 1\nimport os\ny = 2"),
]


def dependency(name, *fields):
    inner = [f"<artifactId>{name}</artifactId>", *fields]
    return "<dependency>\n" + "".join(f"  {line}\n" for line in inner) + "</dependency>\n"


SCOPE = "<scope>test</scope>"
WINDOWS = "- Windows 10 and later, on x86 and Arm"
EMAIL = "  email varchar(255) NOT NULL UNIQUE,"

#: What encloses the lines is edited, or they have twins, and they are still its own.
AT_HOME = [
    (
        "xml",
        dependency("guava", f"»{SCOPE}") + dependency("truth", SCOPE),
        dependency("truth", SCOPE) + dependency("guava", "<groupId>g</groupId>", f"»{SCOPE}"),
    ),
    ("xml", '<project v="1">\n» <skip>1</skip>\n</project>', '<project v="2">\n» <skip>1</skip>'),
    (
        "yaml",
        "- name: a\n»  on: 1\n- name: b\n  on: 1",
        "- name: b\n  on: 1\n- name: a\n  x: 2\n»  on: 1",
    ),
    ("yaml", "- uses: java@v3\n  with:\n»    v: 11", "- uses: java@v4\n  with:\n»    v: 11"),
    ("md", f"# Old\n## Supported\n»{WINDOWS}", f"# New\n### Supported\n- BSD\n»{WINDOWS}"),
    ("kt", "fun f(a: A) {\n» go(1)\n}", "fun f(\n a: A,\n b: B,\n) {\n» go(1)\n}"),
    ("docker", "FROM a:1\n»USER nobody\nCMD y", "FROM a:2\n»USER nobody\nCMD y"),
    ("py", "def f():\n if a in ('x',):\n»  go()", 'def f(b):\n if (a in ("x",)):\n»  go()\n  z()'),
    (
        "h",
        "#ifndef A_H\n»int f() { return 1; }\n#endif",
        "#ifndef B_H\n»int f() { return 1; }\n#endif",
    ),
    (
        "java",
        "class A {\n»  int f() { return 1; }\n}",
        "class A extends B {\n»int f() { return 1; }\n}",
    ),
]

#: The same text stands in the later version, and belongs to something else.
REHOMED = [
    (
        "xml",
        dependency("guava", "»<version>31.1.0-jre</version>") + dependency("truth"),
        dependency("truth", "<version>31.1.0-jre</version>"),
    ),
    (
        "xml",
        dependency("guava", "»<version>1</version>") + dependency("truth", "<version>2</version>"),
        dependency("truth", "<version>1</version>") + dependency("guava", "»<version>3</version>"),
    ),
    (
        "sql",
        f"CREATE TABLE users (\n  id int,\n»{EMAIL}\n  x int\n);",
        f"CREATE TABLE users (\n  id int\n);\nCREATE TABLE leads (\n{EMAIL}\n  x int\n);",
    ),
    ("md", f"# Supported\n\n»{WINDOWS}\n- Linux", f"# Supported\n- Linux\n# Not so\n\n{WINDOWS}"),
    ("md", f"# Yes\n## PC\n»{WINDOWS}\n# No", f"# Yes\n- Mac\n# No\n## PC\n»{WINDOWS}"),
    ("rst", f"Yes\n===\n\n»{WINDOWS}\n\nNo\n==", f"Yes\n===\n\n- Mac\n\nNot\n===\n\n{WINDOWS}"),
    (
        "docker",
        "FROM a AS build\nRUN x\nFROM b\n»USER nobody:nogroup\nCMD y",
        "FROM a AS build\nUSER nobody:nogroup\nRUN x\nFROM b\nCMD y",
    ),
    (
        "kt",
        "package a\n»const val WAIT = 30\nval x = 1",
        "package a\n/*\nconst val WAIT = 30\n*/\n»const val WAIT = 90\nval x = 1",
    ),
    (
        "kt",
        "fun f() {\n if (a) {\n»  go(1)\n }\n}",
        "fun f() {\n if (a) {\n  x()\n } else {\n  go(1)\n }\n}",
    ),
    (
        "py",
        "import os\n»MAX = 5\nX = 1",
        "import os\n<<<<<<< a\nMAX = 5\n=======\n>>>>>>> b\nX = 1",
    ),
    (
        "py",
        "def f(u):\n if u.is_admin:\n  log(u)\n»  grant(u)\n if u.is_guest:\n  log(u)",
        "def f(u):\n if u.is_admin:\n  log(u)\n if u.is_guest:\n  log(u)\n  grant(u)",
    ),
    (
        "java",
        "class A { void f() {\nif (a) {\nlog();\n»grant();\n} else {\nlog();\n}\n} }",
        "class A { void f() {\nif (a) {\nlog();\n} else {\nlog();\ngrant();\n}\n} }",
    ),
    (
        "go",
        "package p\nfunc f() {\nswitch k {\ncase A:\nlog()\n»grant()\ncase B:\nlog()\n}\n}",
        "package p\nfunc f() {\nswitch k {\ncase A:\nlog()\ncase B:\nlog()\ngrant()\n}\n}",
    ),
    (
        "js",
        "get('/a', () => {\nlog()\n»grant()\n})\nget('/b', () => {\nlog()\n})",
        "get('/a', () => {\nlog()\n})\nget('/b', () => {\nlog()\n»grant()\n})",
    ),
    (
        "json",
        '[{"id": "a", "x": 1,\n»"on": 1\n}, {"id": "b", "x": 1,\n"on": 0\n}]',
        '[{"id": "a", "x": 1,\n»"on": 0\n}, {"id": "b", "x": 1,\n"on": 1\n}]',
    ),
]


@pytest.mark.parametrize(
    ("later", "is_replaced"),
    [
        ("def f(): return 2", True),
        ("class f: pass", True),
        ("def f(): return 1", False),
        ("@f.register\ndef f(): return 2", False),
        ("if old:\n def f(): return 2", False),
        ("class A:\n def f(): return 2", False),
    ],
)
def test_a_python_function_changes_when_a_later_one_replaces_it(later, is_replaced):
    old = ["def f(): return 1", "x = 1"]
    new = FileVersion("a.py", old + later.split("\n"))
    match = CitedText(FileVersion("a.py", old), (1, 1)).find_in(new, is_same_file=True)
    assert match[:2] == (((3, 3), False) if is_replaced else ((1, 1), True))


@pytest.mark.parametrize("case", AT_HOME)
def test_lines_are_followed_within_what_they_belong_to(case):
    assert outcome(*case)


@pytest.mark.parametrize("case", REHOMED)
def test_text_that_belongs_to_something_else_is_flagged(case):
    assert not outcome(*case)


@pytest.mark.parametrize("case", LAYOUT)
def test_layout_is_no_change(case):
    assert outcome(*case)


@pytest.mark.parametrize("case", CHANGES)
def test_a_change_is_flagged_and_leads_to_its_heir_or_nowhere(case):
    assert not outcome(*case)


@pytest.mark.parametrize(
    ("extension", "text", "names"),
    [
        ("py", "X = 1\nclass A:\n  @p\n  def f(self):\n    y = 1", "X A A.f"),
        ("ts", "export const f = () => { const y = 1 }\nclass A { g() {} }", "f A A.g"),
        ("go", "package p\ntype A struct{}\nfunc (a *A[T]) F() {}\nconst (\nB = 1\n)", "A A.F B"),
        ("rs", "struct A;\nimpl<T> B for A<T> { fn f() {} }\nmod m { fn g() {} }", "A A A.f g"),
        ("java", "class A { int x = 1; void f() { int y; } }", "A A.x A.f"),
        ("java", "@interface A { boolean on() default true; }", "A A.on"),
        ("cs", "class A { int x = 1; int P { get; } void F() {} }", "A A.x A.P A.F"),
        ("cpp", "int *A::f() { return 0; }\nstruct B { int x; };\n#define C 1", "A.f B B.x C"),
        ("rb", "module M\n  def self.f; end\nend", "M M.f"),
        ("php", "<?php class A { function f() {} }", "A A.f"),
        ("yaml", "a:\n  'b': 1", "a a.b"),
    ],
)
def test_definitions_have_their_full_names(extension, text, names):
    version, *_ = versions(extension, text, "")
    outline = outline_of(version.lines, language_of(version.path))
    assert [".".join(definition.name) for definition in outline.definitions] == names.split()
