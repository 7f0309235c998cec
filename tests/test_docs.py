"""The manual's examples run, its links lead somewhere, and its reference is current."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from kenning.interfaces.catalog import ALIASES
from kenning.interfaces.cli.arguments import COMMON_OPTIONS
from kenning.interfaces.reference import reference
from kenning.model.settings_schema import Settings

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
PAGES = [README, ROOT / "CONTRIBUTING.md", ROOT / "SECURITY.md", *sorted(ROOT.glob("docs/**/*.md"))]
GUIDE_WORDS = 15_000


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page, language):
    fenced = re.findall(rf"^(```+){language}\n(.*?)^\1$", page.read_text("utf-8"), re.S | re.M)
    return [text for _, text in fenced]


def steady(output):
    """Without what differs by the day, or between a terminal and the pipe that tests have."""
    output = re.sub(r"fact_[0-9a-f]+|\d{4}-\d\d-\d\d|\b(person|agent)\b", "_", output)
    return output.removeprefix("error: ").replace('\\"', '"')


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings}


def links(page):
    """The file and the anchor of each link that stays within the repository."""
    prose = re.sub(r"(?ms)^```.*?^```$|`[^`\n]*`", "", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / name if name else page
        yield Path(os.path.normpath(target)), anchor


@pytest.fixture
def example(project):
    """The small project that the examples are written about."""
    project.write("docs/deploy.md", "# Deploys\n\nStaging deploys need a VPN.\n")
    project.write("src/net.py", "import time\n\nRETRIES = 5\n")
    project.write_rows("chat.jsonl", [{"id": "t1", "role": "user", "text": "Use uv."}])
    return project


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "console")], ids=name_of)
def test_shell_examples_run(example, page):
    lines = "".join(blocks(page, "console")).splitlines()
    script = "\n".join(line[2:] for line in lines if line.startswith(("$ ", "> ")))
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=example.root,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    output = steady(done.stdout + done.stderr)
    shown = [line for line in lines if not line.startswith(("$ ", ">"))]
    assert [line for line in shown if steady(line) not in output] == []


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=name_of)
def test_python_examples_run(example, page):
    command = [sys.executable, "-c", "".join(blocks(page, "python"))]
    done = subprocess.run(command, cwd=example.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{name_of(target)} has no #{anchor}"


def test_every_page_is_listed_in_its_folders_readme_or_else_the_projects():
    for page in PAGES[1:]:
        index = page.with_name("README.md")
        if index == page or not index.exists():
            index = README
        assert page in dict(links(index)), f"{name_of(index)} doesn't list {name_of(page)}"


def test_the_guide_is_short_enough_to_read_through():
    words = sum(len(page.read_text("utf-8").split()) for page in ROOT.glob("docs/guide/*.md"))
    assert 0 < words <= GUIDE_WORDS


def test_the_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text("utf-8") == reference() + "\n"


def test_the_commands_and_flags_that_are_not_run_exist():
    entries = dict(re.findall(r"(?ms)^### (.*?)\n(.*?)(?=^##|\Z)", reference()))
    known = [name.split() for name in (*entries, *ALIASES)]
    wrong = []
    for page in (page for page in PAGES if page.name != "commands.md"):
        lines = re.findall(r"`kenning ([a-z][^`]*)`", page.read_text("utf-8"))
        lines += re.findall(r"(?m)^kenning ([a-z][^#\n]*)", "".join(blocks(page, "sh")))
        for words in map(str.split, lines):
            names = [name for name in known if name[: len(words)] == words[: len(name)]]
            text = "".join(entries.get(" ".join(name), "") for name in names)
            flags = {*re.findall(r"--[\w-]+", text), *COMMON_OPTIONS, "--help"}
            if not names or {word for word in words if word.startswith("--")} - flags:
                wrong.append((name_of(page), " ".join(words)))
    assert wrong == []


def test_every_table_of_settings_and_every_variable_is_listed():
    page = (ROOT / "docs/reference/settings.md").read_text("utf-8")
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("src/**/*.py"))
    variables = set(re.findall(r'"(KENNING_[A-Z_]*[A-Z])"', source))
    assert [name for name in (*Settings._fields, *variables) if f"`{name}`" not in page] == []
