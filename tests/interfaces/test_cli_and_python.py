"""The command line and the Python API, which both come from the declared operations."""

import ast
import inspect
import json
import os
import pydoc
import re
import subprocess
import sys

import pytest

import kenning
from kenning import KenningError, Memory
from kenning.interfaces.catalog import (
    COMMANDS,
    PROTOCOLS,
    TWINS,
    listed_operations,
    operations_under,
)
from kenning.interfaces.mcp.tool_sets import tools_in
from kenning.interfaces.stub_generator import STUB, stub
from kenning.model import errors
from kenning.operation import OPERATIONS


def on_terminal(project, *argv):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    process = project.start(*argv, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    output = b""
    try:
        while chunk := os.read(ours, 4096):
            output += chunk
    except OSError:  # how Linux says that the other end has closed
        pass
    os.close(ours)
    process.wait()
    return output.decode()


def test_every_operation_is_behind_both_doors_and_is_documented():
    assert {name for word in COMMANDS for name in operations_under(word)} == set(OPERATIONS)
    assert listed_operations() == {name: op.function.__module__ for name, op in OPERATIONS.items()}
    for name, operation in OPERATIONS.items():
        method = getattr(Memory, name.replace(" ", "_").replace("-", "_"))
        assert method.__wrapped__ is operation.function
        assert operation.summary.endswith(".")
        assert all(parameter.help for parameter in operation.parameters), name


def test_help_starts_with_the_everyday_commands(bare):
    text = bare.run("--help").out
    places = [text.index(f"\n  {word} ") for word in ("init", "recall", "ui", "page", "status")]
    assert places == sorted(places)
    assert "confirm" in bare.run("fact", "--help").out
    assert "--budget N" in bare.run("help", "recall").out


def test_bare_help_fits_a_screen_and_the_full_help_has_every_command(bare):
    short = bare.run("--help").out
    assert len(short.splitlines()) <= 24
    assert max(map(len, short.splitlines())) <= 80
    assert "page put" in short and "--help-all" in short
    own, _, apart = bare.run("--help-all").out.partition("lwc's spellings:")
    twins = {*TWINS["lwc"], *TWINS["IWE"]}
    assert set(re.findall(r"(?m)^  (\w+) ", own)) == {*COMMANDS, *PROTOCOLS} - twins
    assert all(f"\n  {name} " in apart for name in twins)


def test_a_reading_tool_lacks_only_the_arguments_that_are_declared_to_write():
    tools = tools_in("all")
    assert "from" in tools["graph_path"].schema["required"]
    assert "from" not in tools["recall"].arguments
    assert "repair" not in tools["doctor"].arguments
    assert not {"base_url", "provider"} & set(tools["consolidate"].arguments)


def test_the_package_exports_the_errors_and_the_result_types():
    results = {
        result
        for word in COMMANDS
        for operation in operations_under(word).values()
        for result in operation.result_types
    }
    raised = {
        value
        for value in vars(errors).values()
        if inspect.isclass(value) and issubclass(value, KenningError)
    }
    expected = {Memory, kenning.memory.KenningWarning, *results, *raised}
    assert {getattr(kenning, name) for name in kenning.__all__} >= expected
    assert {"Item", "Fact", "Citation", "Page", "Proposal"} <= set(kenning.__all__)
    assert set(kenning.__all__) <= set(dir(kenning))


def test_the_stub_for_type_checkers_is_current():
    """`python -m kenning.interfaces.stub_generator` writes it."""
    assert ast.dump(ast.parse(STUB.read_text("utf-8"))) == ast.dump(ast.parse(stub()))


def test_help_shows_a_methods_name_and_a_readable_signature():
    text = pydoc.render_doc(Memory.recall, renderer=pydoc.plaintext)
    assert re.search(r"(?m)^recall\(\s*self,\s+query: str", text)
    assert "-> RecallResult" in text
    assert not re.search(r"Annotated|CliOption|Workspace|collections\.", text)
    assert "base_url" in inspect.signature(Memory.open().consolidate).parameters


def test_memory_loads_an_operation_only_when_it_is_used():
    script = """
import sys
from kenning import KenningWarning, Memory, NotFoundError
assert "kenning.operation" not in sys.modules
Memory.window_render
from kenning.operation import OPERATIONS
assert "window render" in OPERATIONS and "backup" not in OPERATIONS
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "argv",
    [["recal"], ["page"], ["page", "pt"], ["recall"], ["log", "--nope"], ["--scope", "x", "log"]],
)
def test_a_usage_error_exits_with_2(project, argv):
    outcome = project.run(*argv)
    assert (outcome.status, outcome.out) == (2, "")
    assert "kenning" in outcome.err


def test_common_options_stand_anywhere(project):
    assert project("page", "--scope", "project", "list") == project(
        "page", "list", "--scope=project"
    )


def test_a_terminal_gets_words_and_a_pipe_gets_json(project):
    assert "Tabs [bold]win" in on_terminal(project, "remember", "Tabs [bold]win")
    [fact] = project("fact", "list")["facts"]
    assert (fact["provenance"], fact["verified"]) == ("user-provided", True)
    assert "{" not in on_terminal(project, "status")
    assert on_terminal(project, "page", "show", "x").startswith("error: there is no page x")
    assert json.loads(project.process("status").out)["facts"] == 1


def test_utf8_whatever_the_locale(project):
    locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    project.write("部署.md", "数据库迁移必须先备份")
    assert project.process("add", "部署.md", env=locale).status == 0
    assert "部署.md:1" in project.process("recall", "迁移", env=locale).out
    assert "MISSING" not in project.process("recall", "迁移", env=locale).out


def test_the_python_api_gives_typed_results(bare):
    bare.write("a.py", "RETRIES = 5\n")
    memory = Memory.open(bare.root)
    assert memory.init().created
    fact = memory.remember("Retries are capped", cite="a.py:1").fact
    assert fact.citations[0].lines == (1, 1)
    assert memory.recall("capped", budget=200).items[0].id == fact.id
    with pytest.raises(KenningError) as raised:
        memory.fact_list(status="nope")
    assert raised.value.code == "invalid_input"


@pytest.mark.sqlite
def test_recall_imports_nothing_heavy(project):
    project.add("a.md", "heron\n")
    command = [sys.executable, "-X", "importtime", "-m", "kenning", "recall", "heron"]
    lines = subprocess.run(command, cwd=project.root, capture_output=True, text=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in lines.splitlines()}
    assert "tantivy" in imported
    assert not imported & {"yaml", "pyromark", "rich", "inspect", "dataclasses", "subprocess"}
