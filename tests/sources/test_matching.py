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
    ("yaml", "- n: a\n»  on: true\n- n: b\n  on: no", "- n: a\n  on: no\n- n: b\n  on: true"),
    ("yaml", "»a: '1'", "»a: 1"),
    ("md", "»We retry.", "»Never say We retry."),
    ("md", "```\n»a  b\n```", "```\n»a b\n```"),
    ("ini", "[a]\n»on = 1\n[b]\non = 0", "[a]\n»on = 0\n[b]\non = 1"),
    ("ini", "x = 1\n»port = 8080\ny = 2", "x = 1\nimport os\ny = 2"),
]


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
