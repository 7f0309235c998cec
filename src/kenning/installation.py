"""Detect how kenning was installed, to print a command that adds an extra."""

import json
import os
import shlex
import sys
import tomllib
from importlib.metadata import Distribution, distribution

#: ONNX Runtime, which the `semantic` extra needs, has no wheel for a later one.
_NEWEST_PYTHON_FOR_ONNX = (3, 14)


def command_to_add(extra: str | None) -> str:
    """Build the shell command that installs an extra or, without one, mends this installation.

    It installs from where this copy came: on an index, the bare name may be another project.
    """
    installed = distribution("kenning")
    extras = _extras_as_a_tool()
    named = sorted(set(filter(None, [extra, *(extras or ())])))
    wanted = f"kenning[{','.join(named)}]" if named else "kenning"
    if extras is not None:
        installer = ["uv", "tool", "install"]
        if extra == "semantic" and sys.version_info[:2] > _NEWEST_PYTHON_FOR_ONNX:
            installer += ["--python", ".".join(map(str, _NEWEST_PYTHON_FOR_ONNX))]
    elif (installed.read_text("INSTALLER") or "").strip() == "uv":
        installer = ["uv", "pip", "install", "--python", sys.executable]
    else:
        installer = [sys.executable, "-m", "pip", "install"]
    if extra is None:
        installer.append("--reinstall" if installer[0] == "uv" else "--force-reinstall")
    words = [*installer, *_requirement(wanted, installed)]
    if sys.platform == "win32":
        return " ".join(f'"{word}"' if " " in word else word for word in words)
    return shlex.join(words)


def _extras_as_a_tool() -> list[str] | None:
    """List the extras that `uv tool` installed, or None if it didn't make this environment.

    It drops those that aren't named again.
    """
    try:
        with open(os.path.join(sys.prefix, "uv-receipt.toml"), "rb") as receipt:
            requirements = tomllib.load(receipt)["tool"]["requirements"]
        return list(requirements[0].get("extras", ()))
    except (OSError, ValueError, LookupError, AttributeError):
        return None


def _requirement(wanted: str, installed: Distribution) -> list[str]:
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if not (url := origin.get("url")):
        return [wanted]
    if repository := origin.get("vcs_info"):
        revision = repository.get("requested_revision")
        url = f"{repository['vcs']}+{url}" + (f"@{revision}" if revision else "")
    flags = ["--editable"] if origin.get("dir_info", {}).get("editable") else []
    return [*flags, f"{wanted} @ {url}"]
