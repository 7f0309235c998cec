"""The location of a project whose store is on a server."""

import os

from kenning.model.identity import sha256
from kenning.sources.projects import project_of
from kenning.workspace.discovery import project_location
from kenning.workspace.location import Location, global_location


def client_location(folder: str) -> Location:
    """Put the hooks' records beside the global store, to write nothing into the project."""
    project = project_of(os.path.abspath(folder))
    root = project.root if project else project_location(folder).root or os.path.realpath(folder)
    name = sha256(os.fsencode(project.home if project else root))
    return Location("project", global_location().inside("clients", name[:16]), root)
