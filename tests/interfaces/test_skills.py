"""The skills, and the plugin that carries them."""

import os
import re
import shlex
from pathlib import Path

import pytest
import yaml

from kenning.interfaces.agents.plugin_manifests import FOLDER, manifests
from kenning.interfaces.agents.skills import SKILLS, WINDOWS_SKILL, skill_text
from kenning.interfaces.catalog import operations_under
from kenning.interfaces.cli.arguments import parse, word_positions
from kenning.interfaces.mcp.tool_sets import tools_in

NAMES = [*sorted(os.listdir(Path(FOLDER, "skills"))), WINDOWS_SKILL]


@pytest.mark.parametrize("name", NAMES)
def test_each_command_line_parses(name):
    lines = re.findall(r"(?m)(?:^ *|`)kenning ([^`\n]+)", skill_text(name))
    assert lines
    for line in lines:
        argv = shlex.split(line.partition(" <<")[0])
        positions = word_positions(argv)
        typed = " ".join(argv[each] for each in positions) + " "
        operations = operations_under(typed.split()[0])
        command = max((each for each in operations if typed.startswith(each + " ")), key=len)
        taken = positions[: len(command.split())]
        parse(operations[command], [each for at, each in enumerate(argv) if at not in taken])


@pytest.mark.parametrize("name", NAMES)
def test_front_matter_is_what_every_host_requires(name):
    fields = yaml.safe_load(skill_text(name).split("---\n")[1])
    assert fields["name"] == name
    assert 0 < len(fields["description"]) <= 1024
    assert name in (*SKILLS, WINDOWS_SKILL)


def test_the_windows_skill_names_only_tools_that_come_with_it():
    named = set(re.findall(r"`((?:context|observe|loops)_\w+)`", skill_text(WINDOWS_SKILL)))
    assert {"context_window_start", "context_window_finish"} <= named & tools_in(
        "formations"
    ).keys()
    assert named - tools_in("windows").keys() == set()


@pytest.mark.parametrize("name", ["init", "distill", "reflect"])
def test_iwes_command_prints_a_skill_without_a_store(bare, name):
    printed = bare.run("internal", "claude", "prompt", name).out
    assert printed.startswith("# ")
    assert skill_text(f"kenning-{name}").endswith(printed)


def test_the_plugins_manifests_are_current():
    """`python -m kenning.interfaces.agents.plugin_manifests` writes them."""
    assert {name: Path(FOLDER, name).read_text() for name in manifests()} == manifests()


def test_following_the_wiki_skill_gives_a_clean_wiki(project):
    from tests.support.documents import pdf

    pytest.importorskip("pypdfium2")
    project.write("docs/deploy.md", "Staging needs the VPN.\n")
    project.write("docs/runbook.pdf", pdf("Roll back with the last tag."))
    project.write("analysis.md", "It is all new.\n")
    project.write("summary.md", "It says what [[staging]] needs.\n")
    project.write("staging.md", "It needs the VPN.\n")
    script = skill_text("kenning-wiki").split("## Ingest")[1].split("```")[1]
    for line in script.splitlines()[1:]:
        project(*shlex.split(line.replace(" 12", " 1").replace(" 7", " 2"))[1:])
    assert project.issues() == []
    project.put("stray", "Nothing leads here.", "--summary", "Stray", "--source", "1")
    assert project.issues() == [("orphan_page", "stray", None)]
