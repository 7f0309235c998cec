import os
import subprocess
import threading
import time
from contextlib import chdir, suppress
from importlib.util import find_spec
from pathlib import Path

import pytest

from kenning.model.errors import KenningError
from kenning.workspace import presence
from kenning.workspace.caller import Caller
from kenning.workspace.checkout import find_checkout
from kenning.workspace.discovery import project_location
from kenning.workspace.workspace import Workspace
from tests.support.cluster import Cluster, Schemas, programs
from tests.support.projects import Notes, Project

pytest_plugins = ["tests.support.model_server"]

HOST_VARIABLES = (
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "PI_CODING_AGENT",
    "APPDATA",
)


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="keep projects' stores in PostgreSQL")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "sqlite: about its file or imports, or several stores at once"
    )


@pytest.fixture(scope="session", autouse=True)
def outside_any_project(tmp_path_factory):
    """Leave the checkout, and refuse a temporary folder from which a real store could be found.

    kenning looks for a store upward from its working folder, and a test would then write to it.
    """
    base = tmp_path_factory.getbasetemp()
    for folder in base.parents:
        if (folder / ".kenning").exists() or find_checkout(str(folder)):
            pytest.fail(
                f"{base} is below a store or in a Git checkout. Choose another with --basetemp.",
                pytrace=False,
            )
    with chdir(base):
        yield


@pytest.fixture(scope="session")
def cluster():
    if not (programs() and find_spec("psycopg")) and not os.environ.get("REQUIRE_PROGRAMS"):
        pytest.skip("needs PostgreSQL, and the postgres extra")
    with Cluster() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def schemas(cluster):
    return Schemas(cluster)


@pytest.fixture(autouse=True)
def engine(request, home, tmp_path, monkeypatch):
    """With --postgres, each project that a test uses has its store in a schema of its own."""
    if not request.config.getoption("--postgres"):
        return
    if request.node.get_closest_marker("sqlite"):
        pytest.skip("is for SQLite only")
    schemas = request.getfixturevalue("schemas")
    schemas.take_back()

    def aim(project):
        with suppress(KenningError):
            folder = project_location(str(project.root)).shared
            monkeypatch.setenv("KENNING_DATABASE_URL", schemas.url_for(folder))

    monkeypatch.setattr(Project, "aim", aim)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the checkout, the real home, or a sign of the person or agent running it."""
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(
            ("KENNING_", "LWC_", "GIT_", "CLAUDE_PROJECT_DIR", "XDG_", *HOST_VARIABLES)
        ):
            monkeypatch.delenv(name)
    for name in presence.AGENT_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(presence, "ancestors", list)
    monkeypatch.setenv("HIDE_ANCESTORS", "1")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.setenv("KENNING_DEBUG", "1")
    monkeypatch.setenv("KENNING_BACKUP", "off")
    monkeypatch.setenv("KENNING_EMBED", "off")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv(
        "PYTHONPATH", str(Path(__file__).with_name("support") / "unhurried"), os.pathsep
    )
    return home


@pytest.fixture
def bare(tmp_path, capsys, monkeypatch):
    """A folder without a store."""
    return Project(Path(os.path.realpath(tmp_path)) / "project", capsys, monkeypatch)


@pytest.fixture
def project(bare):
    bare("init")
    return bare


@pytest.fixture
def unprivileged():
    """The command prefix under which file permissions bind, even for root."""
    if not hasattr(os, "geteuid"):
        pytest.skip("needs POSIX permissions")
    if os.geteuid() != 0:
        return ()
    prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    try:
        subprocess.run([*prefix, "true"], check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("root needs setpriv to give up its right to ignore permissions")
    return prefix


@pytest.fixture
def notes(bare, capsys, monkeypatch):
    return Notes(bare.root, capsys, monkeypatch)


@pytest.fixture
def site(project):
    """`kenning ui` on the project, served from a thread."""
    from kenning.interfaces.web.web_server import SiteServer

    server = SiteServer(Caller(str(project.root), actor="person", interface="ui"))
    thread = threading.Thread(target=server.serve_until_stopped)
    thread.start()
    yield server.guard
    server.should_exit = True
    thread.join()


@pytest.fixture
def served(project):
    """`kenning serve --http` on the project, with a token of each access."""
    from tests.support.serving import serving

    with serving(project) as served:
        yield served


@pytest.fixture
def index_on_demand(monkeypatch):
    """The index follows when it is searched, and not after each write, which costs far more."""
    opening = Workspace.__init__

    def open_deferring(workspace, caller):
        opening(workspace, caller)
        workspace.index_later = lambda: None

    monkeypatch.setattr(Workspace, "__init__", open_deferring)


@pytest.fixture
def team(tmp_path, capsys, monkeypatch):
    """A bare repository, of which `team.join` makes clones."""
    from tests.support.team import Team

    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return Team(Path(os.path.realpath(tmp_path)), capsys, monkeypatch)


@pytest.fixture(scope="session", autouse=True)
def utc():
    """Days are local, so the tests' dates need one zone wherever they run."""
    os.environ["TZ"] = "UTC0"
    if hasattr(time, "tzset"):
        time.tzset()


@pytest.fixture
def set_zone():
    """A function that moves this process to another time zone, until the test ends."""
    if not hasattr(time, "tzset"):
        pytest.skip("this system can't change a process's time zone")

    def move_to(zone):
        os.environ["TZ"] = zone
        time.tzset()

    yield move_to
    move_to("UTC0")
