"""Generate the plugin's manifests from what `setup` registers. Run it with `python -m`."""

import json
import os
from importlib.metadata import metadata

from kenning.interfaces.agents.registration import NAME, STORE_VARIABLES, memory_kit, named_program
from kenning.interfaces.agents.settings_entries import grouped_hooks
from kenning.mirrors.files import replace_file

FOLDER = os.path.join(os.path.dirname(__file__), "plugin")


def manifests() -> dict[str, str]:
    """Return the text of each file by its path. Each host has its own manifest and hooks file."""
    package, program = metadata(NAME), named_program(NAME)
    about = {"name": NAME, "version": package["Version"], "description": package["Summary"]}
    contents: dict[str, object] = {}
    for host in ("claude", "codex"):
        kit = memory_kit(host, program)
        contents[f".{host}-plugin/plugin.json"] = about | {"hooks": f"./hooks/{host}.json"}
        contents[f"hooks/{host}.json"] = {"hooks": grouped_hooks(kit).entries}
    contents[".mcp.json"] = {"mcpServers": {NAME: kit.server() | {"env_vars": STORE_VARIABLES}}}
    return {name: json.dumps(content, indent=2) + "\n" for name, content in contents.items()}


if __name__ == "__main__":
    for name, text in manifests().items():
        replace_file(os.path.join(FOLDER, name), text.encode())
