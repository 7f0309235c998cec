"""Advice to add an extra fits the way in which kenning was installed."""

import json
import sys
from importlib.metadata import PathDistribution

import pytest

from kenning import installation

WHEEL = {"url": "file:///dist/kenning.whl", "archive_info": {}}
CLONE = {"url": "file:///clone", "dir_info": {"editable": True}}
GIT = {"url": "https://example.org/k", "vcs_info": {"vcs": "git", "requested_revision": "v1"}}
RECEIPT = '[tool]\nrequirements = [{name = "kenning", extras = ["postgres"]}]'


@pytest.mark.parametrize(
    ("installer", "origin", "receipt", "command"),
    [
        ("pip", None, None, "python -m pip install 'kenning[semantic]'"),
        (
            "pip",
            WHEEL,
            None,
            "python -m pip install 'kenning[semantic] @ file:///dist/kenning.whl'",
        ),
        (
            "uv",
            CLONE,
            None,
            "uv pip install --python python --editable 'kenning[semantic] @ file:///clone'",
        ),
        (
            "uv",
            GIT,
            RECEIPT,
            "uv tool install 'kenning[postgres,semantic] @ git+https://example.org/k@v1'",
        ),
    ],
)
def test_the_command_keeps_the_origin_and_the_other_extras(
    tmp_path, monkeypatch, installer, origin, receipt, command
):
    files = {
        "INSTALLER": installer,
        "direct_url.json": origin and json.dumps(origin),
        "uv-receipt.toml": receipt,
    }
    for name, text in files.items():
        if text:
            (tmp_path / name).write_text(text)
    monkeypatch.setattr(installation, "distribution", lambda _: PathDistribution(tmp_path))
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setattr(sys, "executable", "python")
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(installation, "_NEWEST_PYTHON_FOR_ONNX", sys.version_info[:2])
    assert installation.command_to_add("semantic") == command


def test_a_tool_on_too_new_a_python_is_moved_to_one_that_runs_models(tmp_path, monkeypatch):
    (tmp_path / "uv-receipt.toml").write_text(RECEIPT)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setattr(installation, "_NEWEST_PYTHON_FOR_ONNX", (3, 10))
    assert installation.command_to_add("semantic").startswith("uv tool install --python 3.10 ")
    assert "--python" not in installation.command_to_add("postgres")
